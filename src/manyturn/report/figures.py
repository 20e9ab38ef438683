"""Means and gaps from scores, for each agent, task and setting."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple, Self

from msgspec import Struct

from manyturn.core.case import CAN_ONLY_FAIL, Score, Unit
from manyturn.core.job import Job
from manyturn.core.messages import Flag
from manyturn.core.table import collect
from manyturn.core.tokens import by_size
from manyturn.stats.agreement import pass_k, reliability
from manyturn.stats.intervals import (
    Interval,
    clustered,
    difference_interval,
    mean_interval,
    undecided_range,
)
from manyturn.stats.pairing import Baselines
from manyturn.store.reader import Reader

ALL_TASKS = "all tasks"
_FAILURES_KEPT = 500


class Row(Struct, frozen=True, kw_only=True):
    """One agent's figures for a task in a setting. They are None if nothing was scored."""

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
    k: int
    """The fewest repeats that any case has."""
    pass_k: float | None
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
    """How many cases were scored in both settings."""
    unsure: int = 0
    """How many of the scores on either side rest on a reply that no rule could grade."""
    unsure_range: tuple[float, float] | None = None
    """The lowest and highest that the gap could be, with each of those scored either way."""


class Headline(Struct, frozen=True, kw_only=True):
    """One agent's figures in one setting, over all tasks together."""

    agent: str
    setting: str
    under_test: bool
    """False for a control, such as the baseline."""
    planned: int
    """How many cases it was due to be scored on."""
    cases: int
    """How many cases `gap` rests on. With no gap, how many `mean` does."""
    clusters: int
    """How many independent groups those cases make."""
    scored: int
    unscored: int
    mean: float | None
    interval: Interval | None
    baseline: float | None = None
    """The baseline's mean, over the cases that were scored both there and here."""
    paired_mean: float | None = None
    """This setting's mean over those same cases."""
    gap: Interval | None = None
    undecided: int = 0
    """How many of the unscored lack only a judge's verdict."""
    undecided_range: tuple[float, float] | None = None
    """The mean if all of those failed, and if all passed."""
    can_only_fail: int = 0
    """How many of the scored are failures that would have been unscored, had no rule failed."""


def cases_tested(headlines: Sequence[Headline]) -> int:
    """The most cases that a setting under test has. A baseline may split each into several."""
    tested = [each for each in headlines if each.under_test] or headlines
    return max((each.planned for each in tested), default=0)


class Pair(NamedTuple):
    """One unit's mean over its repeats."""

    baseline: float
    setting: float


class Scored(NamedTuple):
    """The fields of a score that are needed to pair it, and to find it again."""

    agent: str
    task: str
    pairs_on: Unit | str
    repeat: int = 1
    value: float = 0.0
    unsure: bool = False
    job: str = ""
    unit: Unit = Unit("", "", None)
    critical: bool = False
    flagged: bool = False


@dataclass
class _Cell:
    """One agent's scores for a task in a setting."""

    values: dict[Unit, list[float]] = field(default_factory=dict)
    twins: dict[Unit, str] = field(default_factory=dict)
    """What the units pair on, where that is not the unit itself."""
    unsure: dict[Unit, list[float]] = field(default_factory=dict)
    """The values of the scores that are flagged `unsure`."""
    cases: set[str] = field(default_factory=set)
    flags: Counter[str] = field(default_factory=Counter)
    unscored: int = 0
    undecided: int = 0
    can_only_fail: int = 0
    failures: list[Scored] = field(default_factory=list)
    """The first of the scores below 1, and all that are critical, to choose an example from."""


class Figures:
    def __init__(self, suite: str, baseline: str) -> None:
        self._suite, self.baseline = suite, baseline
        self._baselines: Baselines[Scored] = Baselines()
        self._cells: dict[tuple[str, str], dict[str, _Cell]] = defaultdict(
            lambda: defaultdict(_Cell)
        )

    @classmethod
    def of(cls, store: Reader) -> Self:
        figures = cls(store.config().suite, store.definition()["baseline"])
        for state, scores in store.scored_jobs():
            for score in scores:
                figures.add(state.job, score)
        return figures

    def add(self, job: Job, score: Score) -> None:
        agent = job.agent or ""
        cell = self._cells[agent, score.task][job.setting]
        cell.cases.add(score.case)
        if score.flags:
            cell.flags.update(flag.value for flag in set(score.flags))
        if score.value is None:
            cell.unscored += 1
            cell.undecided += score.undecided
        else:
            cell.can_only_fail += CAN_ONLY_FAIL in score.details
            cell.values.setdefault(unit := score.unit, []).append(score.value)
            if unsure := Flag.UNSURE in score.flags:
                cell.unsure.setdefault(unit, []).append(score.value)
            if score.twin:
                cell.twins[unit] = score.twin
            pairing = (agent, score.task, score.twin or unit, job.repeat, score.value)
            scored = Scored(*pairing, unsure, job.id, unit, score.critical, bool(score.flags))
            if job.setting == self.baseline:
                self._baselines.add(scored)
            if score.value < 1 and (score.critical or len(cell.failures) < _FAILURES_KEPT):
                cell.failures.append(scored)

    def rows(self) -> list[Row]:
        return [self._row(*place) for place in self._places()]

    def gaps(self) -> list[Gap]:
        gaps = (self._gap(*place) for place in self._places() if place[2] != self.baseline)
        return [gap for gap in gaps if gap]

    def headlines(self, is_under_test: Callable[[str], bool]) -> list[Headline]:
        tasks = collect(((agent, setting), task) for agent, task, setting in self._places())
        settings = by_size(setting for _, setting in tasks)
        return [
            self._headline(agent, setting, tasks[agent, setting], is_under_test(setting))
            for agent in self.agents()
            for setting in settings
            if (agent, setting) in tasks
        ]

    def clearest_failure(
        self, agent: str, setting: str, typical: Container[tuple[str, str]]
    ) -> tuple[Scored, Scored | None] | None:
        """The failure that best shows what goes wrong in a setting, with its baseline's score.

        A critical one comes first, and then one whose job and case are in `typical`. Then comes one
        that fell far from the baseline's score, for no side reason such as a reply that was cut
        off, in the task with the lowest mean.
        """
        cells = {task: self._cell(agent, task, setting) for task in self.tasks()}
        means = {
            task: fmean(map(fmean, c.values.values())) for task, c in cells.items() if c.values
        }
        pairs = (
            (failure, None if setting == self.baseline else self._baselines.twin(failure))
            for cell in cells.values()
            for failure in cell.failures
        )

        def rank(pair: tuple[Scored, Scored | None]) -> tuple[float, ...]:
            failure, twin = pair
            fall = twin.value - failure.value if twin else 0
            first = failure.critical, (failure.job, failure.unit.case) in typical
            return *first, fall > 0, not failure.flagged, fall, -means[failure.task]

        return max(pairs, key=rank, default=None)

    def by_turn(self, agent: str, setting: str) -> dict[int, list[float]]:
        """The mean of each unit that has a turn number, by that number, over all tasks."""
        return collect(
            (unit.turn, fmean(repeats))
            for task in self.tasks()
            for unit, repeats in self.values(agent, task, setting).items()
            if unit.turn
        )

    def agents(self) -> list[str]:
        return list(dict.fromkeys(agent for agent, _ in self._cells))

    def tasks(self) -> list[str]:
        return list(dict.fromkeys(task for _, task in self._cells))

    def settings(self) -> list[str]:
        return list(dict.fromkeys(setting for cells in self._cells.values() for setting in cells))

    def places(self, agent: str) -> list[tuple[str, str]]:
        """The agent's (task, setting) pairs."""
        return [(task, setting) for own, task, setting in self._places() if own == agent]

    def values(self, agent: str, task: str, setting: str) -> Mapping[Unit, list[float]]:
        """The scores of each unit's repeats."""
        return self._cell(agent, task, setting).values

    def unscored_share(self, agent: str, task: str, setting: str) -> float:
        cell = self._cell(agent, task, setting)
        scored = sum(map(len, cell.values.values()))
        return cell.unscored / (cell.unscored + scored or 1)

    def sides(
        self, agent: str, task: str, setting: str
    ) -> dict[Unit, tuple[list[float], list[float]]]:
        """The repeats at the baseline and in this setting, of the units that have both."""
        cell = self._cell(agent, task, setting)
        return {
            unit: (before, values)
            for unit, values in cell.values.items()
            if (before := [score.value for score in self._baseline_of(agent, task, cell, unit)])
        }

    def pairs(self, agent: str, task: str, setting: str) -> dict[Unit, Pair]:
        sides = self.sides(agent, task, setting).items()
        return {unit: Pair(fmean(before), fmean(after)) for unit, (before, after) in sides}

    def _baseline_of(self, agent: str, task: str, cell: _Cell, unit: Unit) -> list[Scored]:
        return self._baselines.repeats(Scored(agent, task, cell.twins.get(unit, unit)))

    def _cell(self, agent: str, task: str, setting: str) -> _Cell:
        return self._cells.get((agent, task), {}).get(setting) or _Cell()

    def _places(self) -> Iterator[tuple[str, str, str]]:
        """Agent, task and setting, in the order first seen, with the baseline first."""
        order = {agent: number for number, agent in enumerate(self.agents())}
        for agent, task in sorted(self._cells, key=lambda key: order[key[0]]):
            settings = by_size(self._cells[agent, task])
            for setting in sorted(settings, key=lambda name: name != self.baseline):
                yield agent, task, setting

    def _row(self, agent: str, task: str, setting: str) -> Row:
        cell = self._cells[agent, task][setting]
        values = ((unit.cluster, value) for unit, runs in cell.values.items() for value in runs)
        clusters = clustered(values)
        mean, low, high = mean_interval(clusters) if clusters else (None, None, None)
        aptitude, unreliability = reliability(cell.values.values()) or (None, None)
        k = min(map(len, cell.values.values()), default=0)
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
            k=k,
            pass_k=pass_k(cell.values.values(), k) if k else None,
            truncated=cell.flags[Flag.TRUNCATED],
            flags=dict(sorted(cell.flags.items())),
        )

    def _headline(self, agent: str, setting: str, tasks: Sequence[str], tested: bool) -> Headline:
        cells = {task: self._cell(agent, task, setting) for task in tasks}
        values = {
            (task, unit): runs for task, cell in cells.items() for unit, runs in cell.values.items()
        }
        clusters = clustered(
            (unit.cluster, one) for (_, unit), runs in values.items() for one in runs
        )
        interval = mean_interval(clusters) if clusters else None
        pairs = {
            (task, unit): pair
            for task in (tasks if setting != self.baseline else ())
            for unit, pair in self.pairs(agent, task, setting).items()
        }
        changes = ((unit.cluster, now - before) for (_, unit), (before, now) in pairs.items())
        total, scored = sum(map(sum, clusters)), sum(map(len, clusters))
        undecided = sum(cell.undecided for cell in cells.values())
        return Headline(
            agent=agent,
            setting=setting,
            under_test=tested,
            planned=sum(len(cell.cases) for cell in cells.values()),
            cases=len({(task, unit.case) for task, unit in pairs or values}),
            clusters=len({unit.cluster for _, unit in pairs or values}),
            scored=scored,
            unscored=sum(cell.unscored for cell in cells.values()),
            mean=interval.estimate if interval else None,
            interval=interval,
            baseline=fmean(pair.baseline for pair in pairs.values()) if pairs else None,
            paired_mean=fmean(pair.setting for pair in pairs.values()) if pairs else None,
            gap=difference_interval(clustered(changes)) if pairs else None,
            undecided=undecided,
            undecided_range=undecided_range(total, scored, undecided) if undecided else None,
            can_only_fail=sum(cell.can_only_fail for cell in cells.values()),
        )

    def _gap(self, agent: str, task: str, setting: str) -> Gap | None:
        if not (pairs := self.pairs(agent, task, setting)):
            return None
        differences = ((unit.cluster, pair.setting - pair.baseline) for unit, pair in pairs.items())
        difference, low, high = difference_interval(clustered(differences))
        unsure, fall, rise = self._unsure_effect(
            agent, task, self._cell(agent, task, setting), pairs
        )
        return Gap(
            agent=agent,
            suite=self._suite,
            task=task,
            baseline=self.baseline,
            setting=setting,
            difference=difference,
            low=low,
            high=high,
            cases=len({unit.case for unit in pairs}),
            unsure=unsure,
            unsure_range=(difference - fall, difference + rise) if unsure else None,
        )

    def _unsure_effect(
        self, agent: str, task: str, cell: _Cell, units: Collection[Unit]
    ) -> tuple[int, float, float]:
        """How many of a gap's scores are unsure, and how far they could lower and raise it."""
        unsure, fall, rise = 0, 0.0, 0.0
        for unit in units:
            baseline = self._baseline_of(agent, task, cell, unit)
            before = [score.value for score in baseline if score.unsure]
            after = cell.unsure.get(unit, [])
            if before or after:
                before_down, before_up = _leeway(before, len(baseline))
                after_down, after_up = _leeway(after, len(cell.values[unit]))
                unsure += len(before) + len(after)
                fall, rise = fall + after_down + before_up, rise + after_up + before_down
        return unsure, fall / len(units), rise / len(units)


def _leeway(unsure: Sequence[float], repeats: int) -> tuple[float, float]:
    """How far a mean over repeats could fall and rise if its unsure scores were settled.

    A partial score holds only the credit that was sure, so it cannot fall.
    """
    return unsure.count(1) / repeats, sum(1 - value for value in unsure) / repeats
