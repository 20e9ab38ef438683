"""Scored conversations, in the form that the analyses read."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from manyturn.core.case import Score
from manyturn.core.job import Job
from manyturn.core.table import group_by
from manyturn.stats.intervals import mean_interval
from manyturn.suites.sharded import settings

LATE_ATTEMPT = 8


class Result(NamedTuple):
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
    results: list[Result]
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
            Result(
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


def by_case(results: Iterable[Result]) -> list[list[float]]:
    cases = group_by(results, lambda it: it.case)
    return [[result.value for result in runs] for runs in cases.values()]


def performance(results: Iterable[Result]) -> float:
    """The paper's P: each case's mean, averaged."""
    return fmean(map(fmean, by_case(results)))


def score_cells(results: Sequence[Result]) -> dict[str, Any]:
    mean, low, high = mean_interval(by_case(results))
    return {"mean": mean, "interval": (low, high), "conversations": len(results)}
