"""Means and gaps, from scores."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from manyturn.core.job import Job
from manyturn.core.messages import Flag
from manyturn.core.score import Score
from manyturn.stats.intervals import difference_interval, mean_interval
from manyturn.stats.reliability import reliability


class Row(Struct, frozen=True, kw_only=True):
    """The figures are None where nothing was scored."""

    agent: str
    suite: str
    task: str
    setting: str
    cases: int
    scored: int
    unscored: int
    mean: float | None
    low: float | None
    high: float | None
    aptitude: float | None
    unreliability: float | None
    truncated: int
    flags: dict[str, int]
    """How many of the scores carry each flag."""


class Gap(Struct, frozen=True, kw_only=True):
    agent: str
    suite: str
    task: str
    baseline: str
    setting: str
    difference: float
    low: float
    high: float
    cases: int
    """How many were scored in both settings."""


_Unit = tuple[str, str, int | None]
"""A cluster, a case and a turn: what repeats repeat, and what gaps pair."""


class Pair(NamedTuple):
    """One unit's mean over its repeats."""

    baseline: float
    setting: float


@dataclass
class _Cell:
    values: dict[_Unit, list[float]] = field(default_factory=dict)
    twins: dict[_Unit, str] = field(default_factory=dict)
    cases: set[str] = field(default_factory=set)
    flags: Counter[str] = field(default_factory=Counter)
    unscored: int = 0

    def pairs_on(self, unit: _Unit) -> _Unit | str:
        return self.twins.get(unit, unit)


class Figures:
    def __init__(self, suite: str, baseline: str) -> None:
        self._suite, self.baseline = suite, baseline
        self._cells: dict[tuple[str, str], dict[str, _Cell]] = {}

    def add(self, job: Job, score: Score) -> None:
        settings = self._cells.setdefault((job.agent or "", score.task), defaultdict(_Cell))
        cell = settings[job.setting]
        cell.cases.add(score.case)
        cell.flags.update(flag.value for flag in set(score.flags))
        if score.value is None:
            cell.unscored += 1
        else:
            unit = (score.cluster or score.case, score.case, score.turn)
            cell.values.setdefault(unit, []).append(score.value)
            if score.twin:
                cell.twins[unit] = score.twin

    def rows(self) -> list[Row]:
        return [self._row(*place) for place in self._places()]

    def gaps(self) -> list[Gap]:
        gaps = (self._gap(*place) for place in self._places() if place[2] != self.baseline)
        return [gap for gap in gaps if gap]

    def agents(self) -> list[str]:
        return list(dict.fromkeys(agent for agent, _ in self._cells))

    def tasks(self) -> list[str]:
        return list(dict.fromkeys(task for _, task in self._cells))

    def pairs(self, agent: str, task: str, setting: str) -> dict[_Unit, Pair]:
        """The units that were scored both in this setting and at the baseline."""
        cells = self._cells.get((agent, task), {})
        baseline, cell = cells.get(self.baseline, _Cell()), cells.get(setting, _Cell())
        before = {baseline.pairs_on(unit): values for unit, values in baseline.values.items()}
        return {
            unit: Pair(fmean(before[cell.pairs_on(unit)]), fmean(values))
            for unit, values in cell.values.items()
            if cell.pairs_on(unit) in before
        }

    def _places(self) -> Iterator[tuple[str, str, str]]:
        """Agent, task and setting, in the order first met, with the baseline leading."""
        agents = self.agents()
        for agent, task in sorted(self._cells, key=lambda key: agents.index(key[0])):
            for setting in sorted(self._cells[agent, task], key=lambda it: it != self.baseline):
                yield agent, task, setting

    def _row(self, agent: str, task: str, setting: str) -> Row:
        cell = self._cells[agent, task][setting]
        clusters = _clustered(cell.values.items())
        mean, low, high = mean_interval(clusters) if clusters else (None, None, None)
        aptitude, unreliability = reliability(cell.values.values()) or (None, None)
        return Row(
            agent=agent,
            suite=self._suite,
            task=task,
            setting=setting,
            cases=len(cell.cases),
            scored=sum(map(len, clusters)),
            unscored=cell.unscored,
            mean=mean,
            low=low,
            high=high,
            aptitude=aptitude,
            unreliability=unreliability,
            truncated=cell.flags[Flag.TRUNCATED],
            flags=dict(sorted(cell.flags.items())),
        )

    def _gap(self, agent: str, task: str, setting: str) -> Gap | None:
        paired = self.pairs(agent, task, setting).items()
        pairs = {unit: [it.setting - it.baseline] for unit, it in paired}
        if not pairs:
            return None
        difference, low, high = difference_interval(_clustered(pairs.items()))
        return Gap(
            agent=agent,
            suite=self._suite,
            task=task,
            baseline=self.baseline,
            setting=setting,
            difference=difference,
            low=low,
            high=high,
            cases=len({case for _, case, _ in pairs}),
        )


def _clustered(units: Iterable[tuple[_Unit, list[float]]]) -> list[list[float]]:
    clusters: dict[str, list[float]] = defaultdict(list)
    for (cluster, _, _), values in units:
        clusters[cluster] += values
    return list(clusters.values())
