"""The paper's analyses, as report tables for one agent."""

import bisect
import math
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from manyturn.core.case import Score
from manyturn.core.config import Config
from manyturn.core.job import Job
from manyturn.core.table import SETTING, TASK, Column, Table, collect, group_by, interval_column
from manyturn.stats.agreement import reliability
from manyturn.stats.intervals import mean_interval
from manyturn.suites.sharded import paper, settings
from manyturn.suites.sharded.task import ReplyType
from manyturn.suites.sharded.tasks import TASKS

LATE_ATTEMPT = 8


class ScoredConversation(NamedTuple):
    task: str
    case: str
    setting: str
    value: float
    best: float
    first_attempt: float | None
    """The share of the turns by which it had tried an answer. This and the next are over turns."""
    reply_length: float | None


@dataclass
class TurnTotals:
    """Of all the turns in one task and setting."""

    marks: Counter[tuple[str | None, str | None, str | None]] = field(default_factory=Counter)
    """By the reply's type, who read it, and how the user's message came about."""
    answers: Counter[tuple[int, bool]] = field(default_factory=Counter)
    """By the attempt's number, and whether it was right."""
    characters: Counter[tuple[int, bool]] = field(default_factory=Counter)
    citations: dict[int, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, details: Mapping[str, Any], attempts: Sequence[Mapping[str, Any]]) -> None:
        turns = details.get("turns", ())
        self.marks.update([(it.get("type"), it.get("read_by"), it.get("user")) for it in turns])
        for number, turn in enumerate(attempts, 1):
            if length := turn["answer_length"]:
                self.answers[kind := (min(number, LATE_ATTEMPT), turn["score"] == 1)] += 1
                self.characters[kind] += length
        for turn_number, counts in enumerate(details.get("citations", ()), 1):
            self.citations[turn_number].update(dict(enumerate(counts, 1)))


Totals = Mapping[tuple[str, str], TurnTotals]


class Gathered(NamedTuple):
    results: list[ScoredConversation]
    totals: Totals
    logged: bool
    """Some score is another tool's."""


def gather(scored: Iterable[tuple[Job, Score]]) -> Gathered:
    """A few figures of each conversation, and only totals of their turns, which are many."""
    results, logged = [], False
    totals: dict[tuple[str, str], TurnTotals] = defaultdict(TurnTotals)
    for job, score in scored:
        logged |= score.grader == "logged"
        if score.value is None:
            continue
        turns = score.details.get("turns", ())
        tried = [at for at, turn in enumerate(turns) if "score" in turn]
        attempts = [turns[at] for at in tried]
        # A recap's turns are those of its `sharded` parent, and are counted there.
        counted = not job.setting.startswith("recap")
        if counted:
            totals[score.task, job.setting].add(score.details, attempts)
        over_turns = counted and turns and not settings.is_one_message(job.setting)
        results.append(
            ScoredConversation(
                sys.intern(score.task),
                sys.intern(score.case),
                sys.intern(job.setting),
                score.value,
                max([score.value, *(turn["score"] or 0 for turn in attempts)]),
                (tried[0] + 1) / len(turns) if over_turns and tried else None,
                sum(turn["length"] for turn in turns) / len(turns) if over_turns else None,
            )
        )
    return Gathered(results, totals, logged)


def by_case(results: Iterable[ScoredConversation]) -> list[list[float]]:
    cases = group_by(results, lambda it: it.case)
    return [[result.value for result in runs] for runs in cases.values()]


def performance(results: Iterable[ScoredConversation]) -> float:
    """The paper's P: each case's mean, averaged."""
    return fmean(map(fmean, by_case(results)))


def score_cells(results: Sequence[ScoredConversation]) -> dict[str, Any]:
    mean, low, high = mean_interval(by_case(results))
    return {"mean": mean, "interval": (low, high), "conversations": len(results)}


_FIGURES = ("performance", "best", "aptitude", "unreliability", "retention")


def retention(results: Sequence[ScoredConversation]) -> Table:
    cells = group_by(results, lambda it: (it.task, it.setting))
    rows = [
        {"task": task, "setting": setting, **_figures(runs, cells.get((task, "full"), []))}
        for (task, setting), runs in cells.items()
    ]
    if len({row["task"] for row in rows}) > 1:
        rows += [
            {"task": "overall", "setting": setting, **{it: _mean(group, it) for it in _FIGURES}}
            for setting, group in group_by(rows, lambda row: row["setting"]).items()
        ]
    headings = ("P", "Best", "A90", "U90-10", "Retention")
    columns = (Column(*pair, "percent") for pair in zip(_FIGURES, headings, strict=True))
    note = (
        "Best takes each conversation's best attempt. Retention is P over full's P on the same "
        "cases. Overall is the plain mean of the tasks."
    )
    return Table("retention", "Retention", (TASK, SETTING, *columns), rows, note, detail=True)


def _figures(
    runs: Sequence[ScoredConversation], full: Sequence[ScoredConversation]
) -> dict[str, float | None]:
    aptitude, unreliability = reliability(by_case(runs)) or (None, None)
    shared = {it.case for it in runs} & {it.case for it in full}
    before, after = (
        performance(it for it in side if it.case in shared) if shared else 0
        for side in (full, runs)
    )
    bests = (it._replace(value=it.best) for it in runs)
    return {
        "performance": performance(runs),
        "best": performance(bests),
        "aptitude": aptitude,
        "unreliability": unreliability,
        "retention": after / before if before else None,
    }


def _mean(rows: Sequence[dict[str, Any]], key: str) -> float | None:
    values = [row[key] for row in rows if row[key] is not None]
    return fmean(values) if values else None


def by_shard_count(results: Sequence[ScoredConversation]) -> Table:
    """Only cases that were played at every count, or a trend could be a change of cases."""
    rows = []
    gradual = (it for it in results if settings.shard_count(it.setting))
    for task, runs in group_by(gradual, lambda it: it.task).items():
        counts = group_by(runs, lambda it: settings.shard_count(it.setting) or 0)
        shared = set.intersection(*({it.case for it in group} for group in counts.values()))
        rows += [
            {"task": task, "shards": count, "cases": len(shared)}
            | score_cells([it for it in counts[count] if it.case in shared])
            for count in sorted(counts)
            if shared
        ]
    columns = (
        TASK,
        Column("shards", "Shards", "count"),
        Column("mean", "Score", "percent"),
        interval_column("percent"),
        Column("cases", "Cases", "count"),
    )
    return Table("shard-count", "Score by shard count, on the same cases", columns, rows)


def beside_the_paper(results: Sequence[ScoredConversation]) -> Table:
    cells = group_by(results, lambda it: (it.task, it.setting))
    ours = {key: performance(runs) for key, runs in cells.items()}
    published = dict(paper.SCORES)
    for setting, score in paper.REPETITION.items():
        if all((task, setting) in ours for task in paper.BINARY_TASKS):
            ours["pass-or-fail tasks", setting] = fmean(
                ours[task, setting] for task in paper.BINARY_TASKS
            )
            published["pass-or-fail tasks", setting] = ("GPT-4o-mini", score)
    rows = [
        {"task": key[0], "setting": key[1], "performance": score}
        | {"published": published[key][1], "model": published[key][0]}
        for key, score in ours.items()
        if key in published
    ]
    columns = (
        TASK,
        SETTING,
        Column("performance", "P", "percent"),
        Column("published", "Paper", "percent"),
        Column("model", "For"),
    )
    note = "These compare only on the whole published data, with --preset paper."
    return Table("published", "Beside the paper", columns, rows, note, detail=True)


_BINS = 5
_TYPE, _READ_BY, _USER = range(3)
_SCORES = (
    Column("mean", "Score", "percent"),
    interval_column("percent"),
    Column("conversations", "Conversations", "count"),
    Column("published", "Paper", "percent"),
)


def first_attempt(results: Sequence[ScoredConversation]) -> Table:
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


def verbosity(results: Sequence[ScoredConversation]) -> Table:
    """Repeats of a case are ranked among themselves, so a hard case cannot pass for wordiness."""
    labels = ("shortest", "short", "middling", "long", "longest")
    columns = (TASK, SETTING, Column("bin", "Replies"), *_SCORES)
    over_turns = (it for it in results if it.reply_length is not None)
    repeated = group_by(over_turns, lambda it: (it.case, it.setting)).values()
    ranked = (pair for runs in repeated if len(runs) > 1 for pair in _by_length(runs))
    rows = _binned(ranked, labels, paper.BY_VERBOSITY, {task for task, _ in paper.SCORES})
    return Table("verbosity", "Score by length of replies", columns, rows, detail=True)


def _by_length(runs: Sequence[ScoredConversation]) -> Iterator[tuple[int, ScoredConversation]]:
    lengths = sorted(it.reply_length or 0 for it in runs)
    for it in runs:
        ties = (find(lengths, it.reply_length or 0) for find in (bisect.bisect_left, bisect.bisect))
        yield int(_BINS * sum(ties) / 2 / len(runs)), it


def _binned(
    binned: Iterable[tuple[int, ScoredConversation]],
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


def analyse(config: Config, scored: Iterable[tuple[Job, Score]]) -> Iterator[Table]:
    results, totals, logged = gather(scored)
    yield retention(results)
    yield by_shard_count(results)
    if config.data or logged:
        yield beside_the_paper(results)
    yield first_attempt(results)
    yield bloat(totals)
    yield verbosity(results)
    yield citations(totals)
    yield reply_types(totals)
    yield helpers(totals)
