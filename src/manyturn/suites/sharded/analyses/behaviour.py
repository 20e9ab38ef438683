"""How the agent went about it, and how the helpers fared."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean
from typing import Any

from manyturn.core.table import Column, Table
from manyturn.suites.sharded import paper, settings
from manyturn.suites.sharded.analyses.results import Result, grouped, score_cells
from manyturn.suites.sharded.reading import ReplyType
from manyturn.suites.sharded.tasks import TASKS

_BINS = 5
_LATE_ATTEMPT = 8
_TASK, _SETTING = Column("task", "Task"), Column("setting", "Setting")
_SCORES = (
    Column("mean", "Score", "percent"),
    Column("interval", "95% interval", "percent"),
    Column("conversations", "Conversations", "count"),
    Column("published", "Paper", "percent"),
)


def first_attempt(results: Sequence[Result]) -> Table:
    def position(result: Result) -> int:
        """The fifth of the conversation in which the first attempt's turn ends."""
        turn = next(n for n, it in enumerate(result.turns, 1) if "score" in it)
        return -(-_BINS * turn // len(result.turns)) - 1

    scripted = {name for name, task in TASKS.items() if not task.answer_form}
    chosen = (it for it in results if it.over_turns and it.attempts and it.task not in scripted)
    labels = [f"{20 * n}–{20 * n + 20}%" for n in range(_BINS)]
    rows = _binned(
        ((position(it), it) for it in chosen), labels, paper.BY_FIRST_ATTEMPT, ("code", "math")
    )
    columns = (_TASK, _SETTING, Column("bin", "First attempt at"), *_SCORES)
    note = "A conversation ends once it is solved, which puts early successes in late bins."
    return Table("first-attempt", "Score by first attempt", columns, rows, note, detail=True)


def verbosity(results: Sequence[Result]) -> Table:
    """Repeats of a case are ranked among themselves, so a hard case cannot pass for wordiness."""
    ranked = []
    for runs in grouped(filter(_over_turns, results), lambda it: (it.case, it.setting)).values():
        lengths = [fmean(turn["length"] for turn in it.turns) for it in runs]
        for result, length in zip(runs, lengths, strict=True):
            middle_rank = sum(it < length for it in lengths) + lengths.count(length) / 2
            ranked += [(int(_BINS * middle_rank / len(runs)), result)] * (len(runs) > 1)
    labels = ("shortest", "short", "middling", "long", "longest")
    columns = (_TASK, _SETTING, Column("bin", "Replies"), *_SCORES)
    rows = _binned(ranked, labels, paper.BY_VERBOSITY, {task for task, _ in paper.SCORES})
    return Table("verbosity", "Score by length of replies", columns, rows, detail=True)


def _binned(
    binned: Iterable[tuple[int, Result]],
    labels: Sequence[str],
    published: Sequence[float],
    tasks: Collection[str],
) -> list[dict[str, Any]]:
    cells = grouped(binned, lambda pair: (pair[1].task, pair[1].setting, pair[0]))
    return [
        {
            "task": task,
            "setting": setting,
            "bin": labels[number],
        }
        | {"published": published[number] if setting == "sharded" and task in tasks else None}
        | score_cells([result for _, result in cells[task, setting, number]])
        for task, setting, number in sorted(cells)
    ]


def bloat(results: Sequence[Result]) -> Table:
    attempts = [
        ((it.task, it.setting, min(number, _LATE_ATTEMPT)), turn)
        for it in results
        if it.over_turns or settings.is_one_message(it.setting)
        for number, turn in enumerate(it.attempts, 1)
        if turn["answer_length"]
    ]
    rows = []
    for (task, setting, number), pairs in sorted(grouped(attempts, lambda it: it[0]).items()):
        right = [turn["answer_length"] for _, turn in pairs if turn["score"] == 1]
        rows.append(
            {"task": task, "setting": setting, "attempt": number, "answers": len(pairs)}
            | {"length": fmean(turn["answer_length"] for _, turn in pairs)}
            | {"length_if_right": fmean(right) if right else None}
        )
    columns = (
        _TASK,
        _SETTING,
        Column("attempt", "Attempt", "count"),
        Column("length", "Characters", "count"),
        Column("length_if_right", "If right", "count"),
        Column("answers", "Answers", "count"),
    )
    note = f"Attempt {_LATE_ATTEMPT} includes all later ones."
    return Table("bloat", "Length of answers", columns, rows, note, detail=True)


def citations(results: Sequence[Result]) -> Table:
    cited: dict[tuple[str, int], Counter[int]] = {}
    for result in filter(_over_turns, results):
        for turn, counts in enumerate(result.details.get("citations", ()), 1):
            cited.setdefault((result.setting, turn), Counter()).update(dict(enumerate(counts, 1)))
    sources = range(1, max((turn for _, turn in cited), default=0) + 1)
    rows = [
        {"setting": setting, "turn": turn}
        | {f"from_{n}": counts[n] / counts.total() if n <= turn else None for n in sources}
        for (setting, turn), counts in cited.items()
        if counts.total()
    ]
    shares = (Column(f"from_{n}", f"From {n}", "percent") for n in sources)
    columns = (_SETTING, Column("turn", "Turn", "count"), *shares)
    title = "Each turn's citations, by the turn that brought the document"
    return Table("citations", title, columns, rows, detail=True)


def reply_types(results: Sequence[Result]) -> Table:
    rows = []
    for place, turns in _turns_by_place(filter(_over_turns, results)):
        if types := Counter(turn["type"] for turn in turns if "type" in turn):
            shares = {kind.value: types[kind.value] / types.total() for kind in ReplyType}
            rows.append({**place, "replies": types.total(), **shares})
    headings = ("Attempt", "Clarify", "Interrogate", "Discuss", "Hedge", "Refuse", "Missing")
    kinds = (
        Column(kind.value, it, "percent") for kind, it in zip(ReplyType, headings, strict=True)
    )
    columns = (_TASK, _SETTING, *kinds, Column("replies", "Replies", "count"))
    return Table("reply-types", "Types of reply", columns, rows, detail=True)


def helpers(results: Sequence[Result]) -> Table:
    counted = {
        "reworded": ("user", "reworded", "User: first try"),
        "retried": ("user", "retried", "retried"),
        "verbatim": ("user", "fallback", "fell back"),
        "read_by_rules": ("read_by", "rules", "Read: by rules"),
        "read_by_helper": ("read_by", "helper", "by helper"),
        "unreadable": ("read_by", "fallback", "fell back"),
    }
    rows = []
    for place, turns in _turns_by_place(it for it in results if not it.setting.startswith("recap")):
        counts = {
            key: sum(turn.get(field) == value for turn in turns)
            for key, (field, value, _) in counted.items()
        }
        if sum(counts.values()) > counts["read_by_rules"]:
            rows.append({**place, **counts})
    columns = (Column(key, heading, "count") for key, (_, _, heading) in counted.items())
    return Table("helpers", "Turns that helpers took part in", (_TASK, _SETTING, *columns), rows)


def _over_turns(result: Result) -> bool:
    return result.over_turns


def _turns_by_place(
    results: Iterable[Result],
) -> Iterable[tuple[dict[str, Any], list[dict[str, Any]]]]:
    for (task, setting), runs in grouped(results, lambda it: (it.task, it.setting)).items():
        yield {"task": task, "setting": setting}, [turn for it in runs for turn in it.turns]
