"""Pairs up the agents of runs and computes their differences, which `compare --json` prints."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from statistics import fmean, linear_regression
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from manyturn.core.case import Unit
from manyturn.core.description import Description
from manyturn.core.errors import InputError, unknown
from manyturn.core.table import group_by
from manyturn.core.text import count
from manyturn.engine.definition import differences
from manyturn.report.comparison.falls import Change, Scores, breaks_critical, pair_up
from manyturn.report.figures import Figures
from manyturn.report.phrases import percent
from manyturn.stats.agreement import pass_k
from manyturn.stats.intervals import RISK, Interval, cases_to_settle, clustered, difference_interval
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.suites.registry import suite_of

INDIFFERENCE = 0.05
"""If no tolerance is given, a difference whose whole interval is within this counts as none."""
_FLIP = 0.5

Reading = Literal["worse", "better", "same", "unclear"]


@dataclass(frozen=True)
class Stored:
    """What a comparison reads from a run."""

    path: Path
    started: str
    figures: Figures
    scores: Scores
    definition: dict[str, Any]
    cases: dict[str, bytes]
    description: Description = field(default_factory=Description)


class Side(NamedTuple):
    """One agent of one run. A list of sides to compare, from old to new, is called a line."""

    run: Stored
    agent: str

    def __str__(self) -> str:
        return f"{self.agent} in {self.run.path}"


def read(path: Path) -> Stored:
    with database.reading(path) as connection:
        store = Reader(connection)
        definition = store.definition()
        figures = Figures(store.config().suite, definition["baseline"])
        scores = Scores(suite_of(store).is_under_test)
        for state, own in store.scored_jobs():
            for score in own:
                figures.add(state.job, score)
                scores.add(state.job, score)
        played = {state.job.case for state in store.jobs()}
        cases = {name: digest for name, digest in store.case_digests().items() if name in played}
        started, words = store.launches()[0].started, Description.of(suite_of(store).description)
        return Stored(path, started, figures, scores, definition, cases, words)


def line_up(runs: Sequence[Stored], agents: Sequence[str]) -> list[list[Side]]:
    """The sides to compare, as lines that each run from the oldest side to the newest."""
    if len(suites := sorted({run.definition["suite"] for run in runs})) > 1:
        raise InputError(f"These are runs of {' and '.join(suites)}. Compare runs of one suite.")
    present = [run.figures.agents() for run in runs]
    if len(runs) == 1:
        named = agents or present[0]
        if len(named) != 2:
            raise InputError(
                f"Name a second run, or two agents of this one with --agent A --agent B. It has: "
                f"{', '.join(present[0])}."
            )
        return [[_side(runs[0], agent) for agent in named]]
    if len(agents) not in (0, 1, len(runs)):
        raise InputError("Give --agent once for all the runs, or once for each.")
    if agents:
        lines = [list(agents) * (len(runs) // len(agents))]
    elif all(len(names) == 1 for names in present):
        lines = [[names[0] for names in present]]
    else:
        shared = (agent for agent in present[0] if all(agent in names for names in present))
        lines = [[agent] * len(runs) for agent in shared]
    if not lines:
        raise InputError("The runs have no agent in common. Name one of each with --agent.")
    sides = [list(map(_side, runs, line)) for line in lines]
    if len(runs) == 2:
        return sides
    return [sorted(line, key=lambda side: side.run.started) for line in sides]


def _discrepancies(a: Stored, b: Stored) -> Iterator[str]:
    """Warnings about anything other than the agents that could explain a difference."""
    shared = a.cases.keys() & b.cases.keys()
    if changed := sorted(name for name in shared if a.cases[name] != b.cases[name]):
        yield f"The data differs in {count(len(changed), 'case')}, such as {changed[0]}."
    if lone := len(a.cases.keys() ^ b.cases.keys()):
        yield f"Left out: {count(lone, 'case')} that only one of {a.path} and {b.path} has."
    before, now = (
        {k: v for k, v in run.definition.items() if not k.startswith(("agent ", "address of "))}
        for run in (a, b)
    )
    yield from (f"From {a.path} to {b.path}, {change}." for change in differences(before, now))


def _side(run: Stored, agent: str) -> Side:
    if agent not in run.figures.agents():
        raise unknown(f"agent of {run.path}", agent, run.figures.agents())
    return Side(run, agent)


class Difference(Struct, frozen=True, kw_only=True):
    agent_a: str
    agent_b: str
    task: str | None
    """None for all tasks together."""
    setting: str
    cases: int
    mean_a: float
    mean_b: float
    difference: float
    """B minus A."""
    low: float
    high: float
    reading: Reading
    more_cases: int | None
    """Roughly how many more cases would settle an unclear difference."""
    k: int
    pass_k_a: float
    pass_k_b: float
    unscored: float
    """The share of scores that are missing, on the side that lacks more."""


class Flip(Struct, frozen=True, kw_only=True):
    agent: str
    task: str
    setting: str
    case: str
    turn: int | None
    a: float
    b: float


class Trend(Struct, frozen=True, kw_only=True):
    agent: str
    task: str | None
    setting: str
    means: list[float]
    """Each run's mean, over the cases that every run scored."""
    slope: float
    low: float
    high: float


class Compared(Struct, frozen=True):
    path: str
    started: str


class Comparison(Struct, frozen=True, kw_only=True):
    runs: list[Compared]
    """The last two are A and B."""
    tolerance: float
    differences: list[Difference]
    flipped: list[Flip]
    trends: list[Trend]
    lost: list[str]
    """Tasks and settings that A scored, and in which B was tried and has no score."""
    warnings: list[str]
    critical: list[str]
    """The critical cases that fail in B, and did better in A."""
    description: Description

    @property
    def regressions(self) -> list[Difference]:
        """The rows whose whole interval is a loss beyond tolerance. The gate has its own test."""
        return [row for row in self.differences if row.high < -self.tolerance]


class Paired(NamedTuple):
    """The units that every side of a line scored, with each side's repeats."""

    sides: Sequence[Side]
    task: str | None
    setting: str
    units: Mapping[tuple[str, Unit], Sequence[Sequence[float]]]


def compare_lines(lines: Sequence[Sequence[Side]], tolerance: float) -> Comparison:
    cells = [cell for line in lines for cell in _cells(line[-2:])]
    if not cells:
        a, b = lines[0][-2:]
        raise InputError(f"No case is scored for both {a} and {b}. Run them on the same data.")
    over_time = [cell for line in lines if len(line) > 2 for cell in _cells(line)]
    changes = paired_scores(lines)
    broken = filter(breaks_critical, changes)
    steps = pairwise(side.run for side in lines[0])
    return Comparison(
        runs=[Compared(str(side.run.path), side.run.started) for side in lines[0]],
        tolerance=tolerance,
        differences=[_difference(cell, RISK / len(cells), tolerance) for cell in cells],
        flipped=[flip for cell in cells if cell.task for flip in _flips(cell)],
        trends=[_trend(cell, RISK / len(over_time)) for cell in over_time],
        lost=[place for line in lines for place in _lost(*line[-2:])],
        warnings=[
            *(warning for a, b in steps for warning in _discrepancies(a, b)),
            *(warning for line in lines for warning in _one_sided(*line[-2:])),
            *_unpaired(lines),
            *_partly_decided(changes),
        ],
        critical=list(dict.fromkeys(change.case for change in broken)),
        description=lines[0][-1].run.description,
    )


def paired_scores(lines: Sequence[Sequence[Side]]) -> list[Change]:
    """Each score of each line's last side, paired with that of the side before."""
    return [
        change
        for *_, a, b in lines
        for change in pair_up(a.run.scores, b.run.scores, (a.agent, b.agent))
    ]


def _cells(sides: Sequence[Side]) -> Iterator[Paired]:
    first = sides[0]
    by_setting: dict[str, list[Paired]] = {}
    for task, setting in first.run.figures.places(first.agent):
        values = [side.run.figures.values(side.agent, task, setting) for side in sides]
        shared = (unit for unit in values[0] if all(unit in by_unit for by_unit in values))
        if units := {(task, unit): [by_unit[unit] for by_unit in values] for unit in shared}:
            by_setting.setdefault(setting, []).append(cell := Paired(sides, task, setting, units))
            yield cell
    for setting, cells in by_setting.items():
        if len(cells) > 1:
            pooled = {unit: repeats for cell in cells for unit, repeats in cell.units.items()}
            yield Paired(sides, None, setting, pooled)


def _difference(cell: Paired, risk: float, tolerance: float) -> Difference:
    a, b = ([repeats[side] for repeats in cell.units.values()] for side in (0, 1))
    changes = [fmean(new) - fmean(old) for old, new in cell.units.values()]
    interval = _interval(cell, changes, risk)
    cases = len({(task, unit.case) for task, unit in cell.units})
    indifference = tolerance or INDIFFERENCE
    reading = _reading(interval, indifference)
    needed = cases_to_settle(cases, interval, indifference, risk)
    k = min(map(len, (*a, *b)))
    tasks = {task for task, _ in cell.units}
    return Difference(
        agent_a=cell.sides[0].agent,
        agent_b=cell.sides[1].agent,
        task=cell.task,
        setting=cell.setting,
        cases=cases,
        mean_a=fmean(map(fmean, a)),
        mean_b=fmean(map(fmean, b)),
        difference=interval.estimate,
        low=interval.low,
        high=interval.high,
        reading=reading,
        more_cases=max(1, needed - cases) if reading == "unclear" else None,
        k=k,
        pass_k_a=pass_k(a, k),
        pass_k_b=pass_k(b, k),
        unscored=max(
            side.run.figures.unscored_share(side.agent, task, cell.setting)
            for side in cell.sides
            for task in tasks
        ),
    )


def _reading(interval: Interval, indifference: float) -> Reading:
    if interval.high < 0 or interval.low > 0:
        return "worse" if interval.high < 0 else "better"
    return "same" if max(-interval.low, interval.high) <= indifference else "unclear"


def _flips(cell: Paired) -> Iterator[Flip]:
    for (task, unit), sides in cell.units.items():
        a, b = map(fmean, sides)
        if abs(b - a) > _FLIP:
            place = {"agent": cell.sides[1].agent, "task": task, "setting": cell.setting}
            yield Flip(**place, case=unit.case, turn=unit.turn, a=a, b=b)


def _trend(cell: Paired, risk: float) -> Trend:
    series = [list(map(fmean, sides)) for sides in cell.units.values()]
    steps = range(len(cell.sides))
    slopes = [linear_regression(steps, means).slope for means in series]
    slope, low, high = _interval(cell, slopes, risk)
    return Trend(
        agent=cell.sides[-1].agent,
        task=cell.task,
        setting=cell.setting,
        means=list(map(fmean, zip(*series, strict=True))),
        slope=slope,
        low=low,
        high=high,
    )


def _interval(cell: Paired, values: Sequence[float], risk: float) -> Interval:
    clusters = (unit.cluster for _, unit in cell.units)
    return difference_interval(clustered(zip(clusters, values, strict=True)), risk)


def _scored(side: Side) -> list[tuple[str, str]]:
    figures = side.run.figures
    return [place for place in figures.places(side.agent) if figures.values(side.agent, *place)]


def _lost(a: Side, b: Side) -> Iterator[str]:
    blank = set(b.run.figures.places(b.agent)) - set(_scored(b))
    return (" in ".join(place) for place in _scored(a) if place in blank)


def _unpaired(lines: Sequence[Sequence[Side]]) -> Iterator[str]:
    """A warning about agents that the newest run lacks, which a gate would silently skip."""
    a, b = (side.run for side in lines[0][-2:])
    present = {side.agent for line in lines for side in line} | set(b.figures.agents())
    if gone := [agent for agent in a.figures.agents() if agent not in present]:
        yield f"Not compared, since {b.path} does not have it: {', '.join(gone)}."


def _partly_decided(changes: Sequence[Change]) -> Iterator[str]:
    """A warning for each agent and setting whose figures leave out undecided repeats."""
    assumed = (change.if_undecided_passed() for change in changes if change.is_partly_decided)
    paired = (change for change in assumed if change.repeats)
    groups = group_by(paired, lambda change: (change.place.agent, change.place.setting))
    for (agent, setting), own in groups.items():
        before, now = fmean(one.old.mean for one in own), fmean(one.new.mean for one in own)
        yield (
            f"Rules decide only some outcomes of {count(len(own), 'score')} of {agent} in "
            f"{setting}, and the figures leave out the others. With those as passes, these scores "
            f"go from {percent(before)} to {percent(now)}."
        )


def _one_sided(a: Side, b: Side) -> Iterator[str]:
    for side, other in ((a, b), (b, a)):
        shared = set(_scored(other))
        if lone := [" in ".join(place) for place in _scored(side) if place not in shared]:
            yield f"Not compared, since {other} has no score for it: {', '.join(lone)}."
