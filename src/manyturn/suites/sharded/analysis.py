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
_BINS = 5
_FIGURES = ("performance", "best", "aptitude", "unreliability", "retention")
_MEAN = (Column("mean", "Score", "percent"), interval_column("percent"))
_PAPER = Column("published", "Paper", "percent")
_PAPER_NOTE = "Paper is the figure in Lost in Conversation, for its own models and cases."
_SCORES = (*_MEAN, Column("conversations", "Conversations", "count"), _PAPER)


class ScoredConversation(NamedTuple):
    task: str
    case: str
    setting: str
    value: float
    best: float
    first_attempt: float | None
    """The share of the turns up to its first answer attempt. None for one message or a recap."""
    reply_length: float | None
    """The mean length of its replies. None for one message or a recap."""


@dataclass
class TurnTotals:
    """Totals over all the turns in one task and setting."""

    labels: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """How many turns had each value of the details `type`, `read_by` and `user`."""
    answers: Counter[tuple[int, bool]] = field(default_factory=Counter)
    """Answers, counted by the attempt's number and whether it was right."""
    characters: Counter[tuple[int, bool]] = field(default_factory=Counter)
    citations: dict[int, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, details: Mapping[str, Any], attempts: Sequence[Mapping[str, Any]]) -> None:
        for key in ("type", "read_by", "user"):
            self.labels[key].update(turn[key] for turn in details.get("turns", ()) if turn.get(key))
        for number, turn in enumerate(attempts, 1):
            if length := turn["answer_length"]:
                self.answers[kind := (min(number, LATE_ATTEMPT), turn["score"] == 1)] += 1
                self.characters[kind] += length
        for turn_number, counts in enumerate(details.get("citations", ()), 1):
            self.citations[turn_number].update(dict(enumerate(counts, 1)))


Totals = Mapping[tuple[str, str], TurnTotals]


def gather(scored: Iterable[tuple[Job, Score]]) -> tuple[list[ScoredConversation], Totals, bool]:
    """The conversations, totals in place of their many turns, and whether any is imported."""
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
    return results, totals, logged


def by_case(results: Iterable[ScoredConversation]) -> list[list[float]]:
    cases = group_by(results, lambda run: run.case)
    return [[result.value for result in runs] for runs in cases.values()]


def performance(results: Iterable[ScoredConversation]) -> float:
    """The paper's P: each case's mean, averaged."""
    return fmean(map(fmean, by_case(results)))


def score_cells(results: Sequence[ScoredConversation]) -> dict[str, Any]:
    mean, low, high = mean_interval(by_case(results))
    return {"mean": mean, "interval": (low, high), "conversations": len(results)}


def retention(results: Sequence[ScoredConversation]) -> Table:
    cells = group_by(results, lambda run: (run.task, run.setting))
    rows = [
        {"task": task, "setting": setting, **_figures(runs, cells.get((task, "full"), []))}
        for (task, setting), runs in cells.items()
    ]
    if len({row["task"] for row in rows}) > 1:
        rows += [
            {"task": "overall", "setting": setting} | {key: _mean(group, key) for key in _FIGURES}
            for setting, group in group_by(rows, lambda row: row["setting"]).items()
        ]
    headings = ("P", "Best", "A90", "U90-10", "Retention")
    columns = (Column(*pair, "percent") for pair in zip(_FIGURES, headings, strict=True))
    note = (
        "P is the mean score, and Best the mean of each conversation's best answer. A90 (aptitude) "
        "is the 90th percentile of a case's repeats, and U90-10 (unreliability) the 90th less the "
        "10th. Retention is P divided by the P of full, on the same cases. Overall is the plain "
        "mean of the tasks."
    )
    return Table(
        "retention", "Retention", (TASK, SETTING, *columns), rows, note, detail=True, paper=True
    )


def _figures(
    runs: Sequence[ScoredConversation], full: Sequence[ScoredConversation]
) -> dict[str, float | None]:
    aptitude, unreliability = reliability(by_case(runs)) or (None, None)
    shared = {run.case for run in runs} & {run.case for run in full}
    before = performance(run for run in full if run.case in shared) if shared else 0
    after = performance(run for run in runs if run.case in shared) if shared else 0
    bests = (run._replace(value=run.best) for run in runs)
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
    """Scores of the cases played at every shard count, so that a trend compares like with like."""
    rows = []
    gradual = (run for run in results if settings.shard_count(run.setting))
    for task, runs in group_by(gradual, lambda run: run.task).items():
        counts = group_by(runs, lambda run: settings.shard_count(run.setting) or 0)
        shared = set.intersection(*({run.case for run in group} for group in counts.values()))
        rows += [
            {"task": task, "shards": count, "cases": len(shared)}
            | score_cells([run for run in counts[count] if run.case in shared])
            for count in sorted(counts)
            if shared
        ]
    columns = (TASK, Column("shards", "Shards", "count"), *_MEAN, Column("cases", "Cases", "count"))
    return Table("shard-count", "Score by shard count, on the same cases", columns, rows)


def beside_the_paper(results: Sequence[ScoredConversation]) -> Table:
    cells = group_by(results, lambda run: (run.task, run.setting))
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
    columns = (TASK, SETTING, Column("performance", "P", "percent"), _PAPER, Column("model", "For"))
    note = "These compare only on the whole published data, with --preset paper."
    return Table("published", "Beside the paper", columns, rows, note, detail=True, paper=True)


def first_attempt(results: Sequence[ScoredConversation]) -> Table:
    scripted = {name for name, task in TASKS.items() if not task.answer_form}
    # The fifth of the conversation in which the first attempt's turn ends.
    fifths = (
        (math.ceil(round(_BINS * run.first_attempt, 9)) - 1, run)
        for run in results
        if run.first_attempt and run.task not in scripted
    )
    labels = [f"{20 * n}–{20 * n + 20}%" for n in range(_BINS)]
    rows = _binned(fifths, labels, paper.BY_FIRST_ATTEMPT, ("code", "math"))
    columns = (TASK, SETTING, Column("bin", "First attempt at"), *_SCORES)
    note = (
        "Conversations are grouped by how far into them the first answer came. A right answer "
        "ends a conversation, so those that are right at the first attempt are all in the last "
        f"group. {_PAPER_NOTE}"
    )
    return Table(
        "first-attempt", "Score by first attempt", columns, rows, note, detail=True, paper=True
    )


def verbosity(results: Sequence[ScoredConversation]) -> Table:
    """Scores by reply length, ranked within each case so that its difficulty has no effect."""
    labels = ("shortest", "short", "middling", "long", "longest")
    columns = (TASK, SETTING, Column("bin", "Replies"), *_SCORES)
    over_turns = (run for run in results if run.reply_length is not None)
    repeated = group_by(over_turns, lambda run: (run.case, run.setting)).values()
    ranked = (pair for runs in repeated if len(runs) > 1 for pair in _by_length(runs))
    rows = _binned(ranked, labels, paper.BY_VERBOSITY, {task for task, _ in paper.SCORES})
    title = "Score by length of replies"
    return Table("verbosity", title, columns, rows, _PAPER_NOTE, detail=True, paper=True)


def _by_length(runs: Sequence[ScoredConversation]) -> Iterator[tuple[int, ScoredConversation]]:
    lengths = sorted(run.reply_length or 0 for run in runs)
    for run in runs:
        length = run.reply_length or 0
        rank = (bisect.bisect_left(lengths, length) + bisect.bisect_right(lengths, length)) / 2
        yield int(_BINS * rank / len(runs)), run


def _binned(
    binned: Iterable[tuple[int, ScoredConversation]],
    labels: Sequence[str],
    published: Sequence[float],
    tasks: Collection[str],
) -> list[dict[str, Any]]:
    cells = collect(((run.task, run.setting, number), run) for number, run in binned)
    return [
        {"task": task, "setting": setting, "bin": labels[number]}
        | {"published": published[number] if setting == "sharded" and task in tasks else None}
        | score_cells(cells[task, setting, number])
        for task, setting, number in sorted(cells)
    ]


def bloat(totals: Totals) -> Table:
    rows = []
    for (task, setting), total in sorted(totals.items()):
        for number in sorted({number for number, _ in total.answers}):
            right, wrong = (number, True), (number, False)
            solved = total.answers[right]
            answers = solved + total.answers[wrong]
            rows.append(
                {"task": task, "setting": setting, "attempt": number, "answers": answers}
                | {"length": (total.characters[right] + total.characters[wrong]) / answers}
                | {"length_if_right": total.characters[right] / solved if solved else None}
            )
    columns = (
        TASK,
        SETTING,
        Column("attempt", "Attempt", "count"),
        Column("length", "Characters", "count"),
        Column("length_if_right", "If right", "count"),
        Column("answers", "Answers", "count"),
    )
    note = "The length is that of the answer itself, without the rest of the reply."
    if any(row["attempt"] == LATE_ATTEMPT for row in rows):
        note += f" Attempt {LATE_ATTEMPT} includes all later ones."
    return Table("bloat", "Length of answers", columns, rows, note, detail=True, paper=True)


def citations(totals: Totals) -> Table:
    cited: dict[tuple[str, int], Counter[int]] = {}
    for (_, setting), total in totals.items():
        for turn, counts in total.citations.items():
            cited.setdefault((setting, turn), Counter()).update(counts)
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
    return Table("citations", title, columns, rows, detail=True, paper=True)


def reply_types(totals: Totals) -> Table:
    rows = []
    for (task, setting), total in totals.items():
        if types := total.labels["type"]:
            shares = {kind.value: types[kind.value] / types.total() for kind in ReplyType}
            rows.append({"task": task, "setting": setting, "replies": types.total(), **shares})
    headings = ("Attempt", "Clarify", "Interrogate", "Discuss", "Hedge", "Refuse", "Missing")
    kinds = (Column(*pair, "percent") for pair in zip(map(str, ReplyType), headings, strict=True))
    columns = (TASK, SETTING, *kinds, Column("replies", "Replies", "count"))
    note = "An attempt gives an answer. A template with blanks to fill in is not an attempt."
    return Table("reply-types", "Types of reply", columns, rows, note, detail=True, paper=True)


def helpers(totals: Totals) -> Table:
    counted = {
        "reworded": ("user", "reworded", "User: first try"),
        "retried": ("user", "retried", "retried"),
        "verbatim": ("user", "fallback", "fell back"),
        "read_by_rules": ("read_by", "rules", "Read: by rules"),
        "read_by_helper": ("read_by", "helper", "by helper"),
        "unreadable": ("read_by", "fallback", "fell back"),
    }
    rows = []
    for (task, setting), total in totals.items():
        counts = {key: total.labels[detail][value] for key, (detail, value, _) in counted.items()}
        if sum(counts.values()) > counts["read_by_rules"]:
            rows.append({"task": task, "setting": setting, **counts})
    columns = (Column(key, heading, "count") for key, (_, _, heading) in counted.items())
    note = (
        "The user's columns count the turns that a helper model worded at its first try, after a "
        "retry, or not at all, so that the shard was sent as it is. The others count the replies "
        "whose answer was found by rules, by a helper, or by rules after the helper failed."
    )
    title = "Turns that helpers took part in"
    return Table("helpers", title, (TASK, SETTING, *columns), rows, note)


def analyse(config: Config, scored: Iterable[tuple[Job, Score]]) -> Iterator[Table]:
    results, totals, logged = gather(scored)
    yield retention(results)
    yield by_shard_count(results)
    if config.data or logged:
        yield beside_the_paper(results)
    yield first_attempt(results)
    yield bloat(totals)
    yield verbosity(results)
    over_turns = {key: totals[key] for key in totals if not settings.is_one_message(key[1])}
    yield citations(over_turns)
    yield reply_types(over_turns)
    yield helpers(totals)
