"""A run's failures whose baseline passes, and how many went the other way."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from manyturn.core.case import Score
from manyturn.core.hashing import digest
from manyturn.core.job import Job
from manyturn.core.messages import Flag
from manyturn.stats.intervals import Interval, clustered, difference_interval
from manyturn.store.reader import Reader

# With partial credit, a failure is a fall by this share of the other score, and by this much.
_SHARE, _POINTS = 0.25, 0.1
_ROUNDING = 1e-9


class Played(NamedTuple):
    job: Job
    score: Score

    @property
    def value(self) -> float:
        return self.score.value or 0.0


class Pairing(NamedTuple):
    tested: Played
    baseline: Played


@dataclass
class Group:
    """One agent's scores in one task, each beside its baseline's of the same repeat."""

    agent: str
    task: str
    pairs: list[Pairing] = field(default_factory=list)

    def failures(self) -> list[Pairing]:
        """In a fixed random order, with one of each cluster before a second of any."""
        failed = [it for it in self.pairs if falls_short(it.tested.value, it.baseline.value)]
        failed.sort(key=lambda it: digest(it.tested.job.id, it.tested.score.unit))
        taken: Counter[str] = Counter()

        def place(failure: Pairing) -> int:
            taken[failure.tested.score.unit.cluster] += 1
            return taken[failure.tested.score.unit.cluster]

        return sorted(failed, key=place)

    def reversals(self) -> int:
        return sum(falls_short(it.baseline.value, it.tested.value) for it in self.pairs)

    def overflows(self) -> int:
        return sum(Flag.OVERFLOW in it.tested.score.flags for it in self.failures())

    def gap(self) -> Interval:
        differences = (
            (it.tested.score.unit.cluster, it.tested.value - it.baseline.value) for it in self.pairs
        )
        return difference_interval(clustered(differences))


def falls_short(value: float, other: float) -> bool:
    return other - value >= max(_POINTS, _SHARE * other) - _ROUNDING


def groups(store: Reader, under_test: Callable[[Job], bool]) -> Iterator[Group]:
    baseline = store.definition()["baseline"]
    twins: dict[object, Played] = {}
    tested: dict[tuple[str, str], list[Played]] = defaultdict(list)
    for state, scores in store.scored_jobs():
        job = state.job
        for score in (it for it in scores if it.value is not None):
            if job.setting == baseline:
                twins[job.agent, job.repeat, score.task, score.pairs_on] = Played(job, score)
            elif under_test(job):
                tested[job.agent or "", score.task].append(Played(job, score))
    for (agent, task), played in tested.items():
        found = ((it, twins.get((agent, it.job.repeat, task, it.score.pairs_on))) for it in played)
        if pairs := [Pairing(it, twin) for it, twin in found if twin]:
            yield Group(agent, task, pairs)
