"""Scored conversations, in the form that the analyses read."""

from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from manyturn.core.job import Job
from manyturn.core.score import Score
from manyturn.stats.intervals import mean_interval
from manyturn.suites.sharded import settings

T = TypeVar("T")
K = TypeVar("K")


class Result(NamedTuple):
    task: str
    case: str
    setting: str
    value: float
    details: dict[str, Any]

    @property
    def turns(self) -> list[dict[str, Any]]:
        return list(self.details.get("turns", ()))

    @property
    def attempts(self) -> list[dict[str, Any]]:
        return [turn for turn in self.turns if "score" in turn]

    @property
    def over_turns(self) -> bool:
        """A recap's turns are those of its `sharded` parent, and are counted there."""
        recap = self.setting.startswith("recap")
        return bool(self.turns) and not (recap or settings.is_one_message(self.setting))


def results_of(scored: Sequence[tuple[Job, Score]]) -> list[Result]:
    return [
        Result(score.task, score.case, job.setting, score.value, score.details)
        for job, score in scored
        if score.value is not None
    ]


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def by_case(results: Iterable[Result]) -> list[list[float]]:
    cases = grouped(results, lambda it: it.case)
    return [[result.value for result in runs] for runs in cases.values()]


def performance(results: Iterable[Result]) -> float:
    """The paper's P: each case's mean, averaged."""
    return fmean(map(fmean, by_case(results)))


def score_cells(results: Sequence[Result]) -> dict[str, Any]:
    mean, low, high = mean_interval(by_case(results))
    return {"mean": mean, "interval": (low, high), "conversations": len(results)}
