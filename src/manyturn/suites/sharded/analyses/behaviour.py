"""How the agent went about it, and how the helpers fared."""

import bisect
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from manyturn.core.table import SETTING, TASK, Column, Table, collect, group_by, interval_column
from manyturn.suites.sharded import paper, settings
from manyturn.suites.sharded.analyses.results import (
    LATE_ATTEMPT,
    Result,
    Totals,
    TurnTotals,
    score_cells,
)
from manyturn.suites.sharded.reading import ReplyType
from manyturn.suites.sharded.tasks import TASKS

_BINS = 5
_TYPE, _READ_BY, _USER = range(3)
_SCORES = (
    Column("mean", "Score", "percent"),
    interval_column("percent"),
    Column("conversations", "Conversations", "count"),
    Column("published", "Paper", "percent"),
)


def first_attempt(results: Sequence[Result]) -> Table:
    scripted = {name for name, task in TASKS.items() if not task.answer_form}
    # The fifth of the conversation in which the first attempt's turn ends.
    fifths = (
        (math.ceil(round(_BINS * it.first_attempt, 9)) - 1, it)
        for it in results
        if it.first_attempt and it.task not in scripted
    )
    labels = [f"{20 * n}–{20 * n + 20}%" for n in range(_BINS)]
    rows = _binned(fifths, labels, paper.BY_FIRST_ATTEMPT, ("code", "math"))
    columns = (TASK, SETTING, Column("bin", "First attempt at"), *_SCORES)
    note = "A conversation ends once it is solved, which puts early successes in late bins."
    return Table("first-attempt", "Score by first attempt", columns, rows, note, detail=True)


def verbosity(results: Sequence[Result]) -> Table:
    """Repeats of a case are ranked among themselves, so a hard case cannot pass for wordiness."""
    labels = ("shortest", "short", "middling", "long", "longest")
    columns = (TASK, SETTING, Column("bin", "Replies"), *_SCORES)
    over_turns = (it for it in results if it.reply_length is not None)
    repeated = group_by(over_turns, lambda it: (it.case, it.setting)).values()
    ranked = (pair for runs in repeated if len(runs) > 1 for pair in _by_length(runs))
    rows = _binned(ranked, labels, paper.BY_VERBOSITY, {task for task, _ in paper.SCORES})
    return Table("verbosity", "Score by length of replies", columns, rows, detail=True)


def _by_length(runs: Sequence[Result]) -> Iterator[tuple[int, Result]]:
    lengths = sorted(it.reply_length or 0 for it in runs)
    for it in runs:
        ties = (find(lengths, it.reply_length or 0) for find in (bisect.bisect_left, bisect.bisect))
        yield int(_BINS * sum(ties) / 2 / len(runs)), it


def _binned(
    binned: Iterable[tuple[int, Result]],
    labels: Sequence[str],
    published: Sequence[float],
    tasks: Collection[str],
) -> list[dict[str, Any]]:
    cells = collect(((it.task, it.setting, number), it) for number, it in binned)
    return [
        {"task": task, "setting": setting, "bin": labels[number]}
        | {"published": published[number] if setting == "sharded" and task in tasks else None}
        | score_cells(cells[task, setting, number])
        for task, setting, number in sorted(cells)
    ]


def bloat(totals: Totals) -> Table:
    rows = []
    for (task, setting), it in sorted(totals.items()):
        for number in sorted({number for number, _ in it.answers}):
            right, wrong = (number, True), (number, False)
            answers = it.answers[right] + it.answers[wrong]
            if_right = it.characters[right] / it.answers[right] if it.answers[right] else None
            rows.append(
                {"task": task, "setting": setting, "attempt": number, "answers": answers}
                | {"length": (it.characters[right] + it.characters[wrong]) / answers}
                | {"length_if_right": if_right}
            )
    columns = (
        TASK,
        SETTING,
        Column("attempt", "Attempt", "count"),
        Column("length", "Characters", "count"),
        Column("length_if_right", "If right", "count"),
        Column("answers", "Answers", "count"),
    )
    note = f"Attempt {LATE_ATTEMPT} includes all later ones."
    return Table("bloat", "Length of answers", columns, rows, note, detail=True)


def citations(totals: Totals) -> Table:
    cited: dict[tuple[str, int], Counter[int]] = {}
    for place, it in _over_turns(totals):
        for turn, counts in it.citations.items():
            cited.setdefault((place["setting"], turn), Counter()).update(counts)
    sources = range(1, max((turn for _, turn in cited), default=0) + 1)
    rows = [
        {"setting": setting, "turn": turn}
        | {f"from_{n}": counts[n] / counts.total() if n <= turn else None for n in sources}
        for (setting, turn), counts in cited.items()
        if counts.total()
    ]
    shares = (Column(f"from_{n}", f"From {n}", "percent") for n in sources)
    columns = (SETTING, Column("turn", "Turn", "count"), *shares)
    title = "Each turn's citations, by the turn that brought the document"
    return Table("citations", title, columns, rows, detail=True)


def reply_types(totals: Totals) -> Table:
    rows = []
    for place, it in _over_turns(totals):
        if types := _tally(it, _TYPE):
            shares = {kind.value: types[kind.value] / types.total() for kind in ReplyType}
            rows.append({**place, "replies": types.total(), **shares})
    headings = ("Attempt", "Clarify", "Interrogate", "Discuss", "Hedge", "Refuse", "Missing")
    kinds = (
        Column(kind.value, it, "percent") for kind, it in zip(ReplyType, headings, strict=True)
    )
    columns = (TASK, SETTING, *kinds, Column("replies", "Replies", "count"))
    return Table("reply-types", "Types of reply", columns, rows, detail=True)


def helpers(totals: Totals) -> Table:
    counted = {
        "reworded": (_USER, "reworded", "User: first try"),
        "retried": (_USER, "retried", "retried"),
        "verbatim": (_USER, "fallback", "fell back"),
        "read_by_rules": (_READ_BY, "rules", "Read: by rules"),
        "read_by_helper": (_READ_BY, "helper", "by helper"),
        "unreadable": (_READ_BY, "fallback", "fell back"),
    }
    rows = []
    for (task, setting), it in totals.items():
        counts = {key: _tally(it, mark)[value] for key, (mark, value, _) in counted.items()}
        if sum(counts.values()) > counts["read_by_rules"]:
            rows.append({"task": task, "setting": setting, **counts})
    columns = (Column(key, heading, "count") for key, (_, _, heading) in counted.items())
    return Table("helpers", "Turns that helpers took part in", (TASK, SETTING, *columns), rows)


def _over_turns(totals: Totals) -> Iterator[tuple[dict[str, Any], TurnTotals]]:
    for (task, setting), it in totals.items():
        if not settings.is_one_message(setting):
            yield {"task": task, "setting": setting}, it


def _tally(totals: TurnTotals, mark: int) -> Counter[str]:
    tally: Counter[str] = Counter()
    for marks, turns in totals.marks.items():
        if value := marks[mark]:
            tally[value] += turns
    return tally
