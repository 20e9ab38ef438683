"""A comparison as report blocks, and as a gate that passes or fails."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from manyturn.core.table import AGENT, SETTING, TASK, Column, Table
from manyturn.core.text import count
from manyturn.report.blocks import Block, Heading, Note, cell, with_interval
from manyturn.report.comparison.differences import Comparison, Difference, Flip
from manyturn.report.gate import Gate, GateResult

_ALL_TASKS = "all tasks"
_FLIPS_SHOWN = 10
_PLACE = (TASK, SETTING)


def outline_comparison(comparison: Comparison) -> Iterator[Block]:
    a, b = comparison.runs[-2:]
    for agents in dict.fromkeys((row.agent_a, row.agent_b) for row in comparison.differences):
        yield Heading(f"A is {agents[0]} in {a.path}. B is {agents[1]} in {b.path}.")
        own = [row for row in comparison.differences if (row.agent_a, row.agent_b) == agents]
        yield _differences(own, len(comparison.differences))
        if flips := [flip for flip in comparison.flipped if flip.agent == agents[1]]:
            yield _flips(flips)
    if comparison.trends:
        yield _trends(comparison)
    yield from (Note(warning, alarming=True) for warning in comparison.warnings)


def judge_comparison(comparison: Comparison, allow_unscored: float) -> Gate:
    """A regression fails the gate even if scores are missing. A pass needs enough scores."""
    bar = f"a tolerance of {100 * comparison.tolerance:g} points"
    if worse := comparison.regressions:
        falls = [
            f"{_place(row, comparison)} fell by {-100 * row.difference:.1f} points "
            f"({cell((row.low, row.high), 'points')}), beyond noise and {bar}."
            for row in worse
        ]
        return Gate(GateResult.FAILED, falls)
    doubts = [
        f"{_place(row, comparison)} lacks {row.unscored:.1%} of its scores. "
        "--allow-unscored SHARE accepts some."
        for row in comparison.differences
        if row.task and row.unscored > allow_unscored
    ]
    doubts += [f"B has no score for {place}." for place in comparison.lost]
    if doubts:
        return Gate(GateResult.UNDECIDED, doubts)
    lowest = min(comparison.differences, key=lambda row: row.low)
    place = _place(lowest, comparison)
    hidden = f"A fall of up to {-100 * lowest.low:.1f} points in {place} is not ruled out."
    findings = [f"Nothing fell beyond noise and {bar}.", *[hidden] * (lowest.low < 0)]
    return Gate(GateResult.PASSED, findings)


def _place(difference: Difference, comparison: Comparison) -> str:
    several = len({row.agent_b for row in comparison.differences}) > 1
    whose = f" of {difference.agent_b}" * several
    return f"{difference.task or _ALL_TASKS} in {difference.setting}{whose}"


def _differences(differences: Sequence[Difference], comparisons: int) -> Table:
    k = {row.k for row in differences}
    power = f"pass^{min(k)}" if len(k) == 1 else "pass^k"
    reliability = (Column("pass_k_a", f"{power} A", "percent"), Column("pass_k_b", "B", "percent"))
    columns = (
        *_PLACE,
        Column("mean_a", "A", "percent"),
        Column("mean_b", "B", "percent"),
        Column("difference", "B − A", "points"),
        Column("interval", "Interval", "points"),
        *[Column("k", "k", "count")] * (len(k) > 1),
        *(reliability if max(k) > 1 else ()),
        Column("cases", "Cases", "count"),
        Column("reading", ""),
    )
    rows = []
    for row in differences:
        more = row.more_cases
        reading = f"unclear: about {count(more, 'more case')}" if more else row.reading
        rows.append(with_interval(row) | {"task": row.task or _ALL_TASKS, "reading": reading})
    note = f"The intervals of {count(comparisons, 'comparison')} hold together 95% of the time."
    return Table("differences", "", columns, rows, note)


def _flips(flips: Sequence[Flip]) -> Table:
    worse = sum(flip.b < flip.a for flip in flips)
    rows = [
        asdict(flip) | {"case": flip.case + (f", turn {flip.turn}" if flip.turn else "")}
        for flip in sorted(flips, key=lambda flip: flip.b - flip.a)[:_FLIPS_SHOWN]
    ]
    sides = (Column("a", "A", "percent"), Column("b", "B", "percent"))
    columns = (*_PLACE, Column("case", "Case"), *sides)
    title = f"Flipped: {worse:,} for the worse, {len(flips) - worse:,} for the better"
    return Table("flipped", title, columns, rows, "--json lists all." * (len(flips) > len(rows)))


def _trends(comparison: Comparison) -> Table:
    runs = comparison.runs
    several = len({trend.agent for trend in comparison.trends}) > 1
    columns = (
        *[AGENT] * several,
        *_PLACE,
        *(Column(str(n), f"{n}: {run.started[5:10]}", "percent") for n, run in enumerate(runs, 1)),
        Column("slope", "A run", "points"),
        Column("interval", "Interval", "points"),
        Column("reading", ""),
    )
    rows = [
        with_interval(trend)
        | {str(n): mean for n, mean in enumerate(trend.means, 1)}
        | {"task": trend.task or _ALL_TASKS}
        | {"reading": "falling" if trend.high < 0 else "rising" if trend.low > 0 else ""}
        for trend in comparison.trends
    ]
    note = "; ".join(f"{n} is {run.path}" for n, run in enumerate(runs, 1))
    return Table("trends", "Over time", columns, rows, f"{note}.")
