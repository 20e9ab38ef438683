"""A run's scores, each paired with its baseline's, and the failures among those pairs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from manyturn.core.case import Score, Unit
from manyturn.core.hashing import digest
from manyturn.core.job import Job
from manyturn.core.messages import Flag
from manyturn.engine.definition import agent_key
from manyturn.stats.intervals import Interval, clustered, difference_interval
from manyturn.stats.pairing import Baselines, falls_short
from manyturn.store.reader import Reader


class PlayedScore(NamedTuple):
    job: Job
    score: Score

    @property
    def agent(self) -> str:
        return self.job.agent or ""

    @property
    def task(self) -> str:
        return self.score.task

    @property
    def pairs_on(self) -> Unit | str:
        return self.score.pairs_on

    @property
    def repeat(self) -> int:
        return self.job.repeat

    @property
    def value(self) -> float:
        return self.score.value or 0.0


class Pairing(NamedTuple):
    tested: PlayedScore
    baseline: PlayedScore


@dataclass
class Group:
    """One agent's scores in one task, each beside its baseline's."""

    agent: str
    task: str
    pairs: list[Pairing] = field(default_factory=list)
    imported: bool = False
    """The pairs are replays of imported chats, and each one's cluster is its chat's id."""
    unversioned: bool = False
    """The agent is a bot or Python code with no `version`, so it may have changed since."""

    def failures(self) -> list[Pairing]:
        """The pairs that fall short, in a fixed random order that takes the clusters in turn."""
        failed = [
            pair for pair in self.pairs if falls_short(pair.tested.value, pair.baseline.value)
        ]
        failed.sort(key=lambda pair: digest(pair.tested.job.id, pair.tested.score.unit))
        taken: Counter[str] = Counter()

        def place(failure: Pairing) -> int:
            taken[failure.tested.score.unit.cluster] += 1
            return taken[failure.tested.score.unit.cluster]

        return sorted(failed, key=place)

    def reversals(self) -> int:
        return sum(falls_short(pair.baseline.value, pair.tested.value) for pair in self.pairs)

    def overflows(self) -> int:
        return sum(Flag.OVERFLOW in pair.tested.score.flags for pair in self.failures())

    def gap(self) -> Interval:
        differences = ((own.score.unit.cluster, own.value - twin.value) for own, twin in self.pairs)
        return difference_interval(clustered(differences))


def groups(store: Reader, under_test: Callable[[Job], bool]) -> Iterator[Group]:
    """The run's paired scores, for each agent and task."""
    definition = store.definition()
    baselines: Baselines[PlayedScore] = Baselines()
    tested: dict[tuple[str, str], list[PlayedScore]] = defaultdict(list)
    for state, scores in store.scored_jobs():
        graded = (score for score in scores if score.value is not None)
        for played in (PlayedScore(state.job, score) for score in graded):
            if played.job.setting == definition["baseline"]:
                baselines.add(played)
            elif under_test(played.job):
                tested[played.agent, played.task].append(played)
    for (agent, task), own in tested.items():
        if pairs := [Pairing(played, twin) for played in own if (twin := baselines.twin(played))]:
            identity = definition.get(agent_key(agent), {})
            unversioned = "version" in identity and identity["version"] is None
            yield Group(agent, task, pairs, unversioned=unversioned)
