"""A comparison as report blocks."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from manyturn.core.table import AGENT, SETTING, TASK, Column, Table
from manyturn.core.text import count
from manyturn.report.blocks import Block, Heading, Note, with_interval
from manyturn.report.comparison.differences import ALL_TASKS, Comparison, Difference, Flip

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
        rows.append(with_interval(row) | {"task": row.task or ALL_TASKS, "reading": reading})
    note = (
        f"With {count(comparisons, 'comparison')}, all intervals are right in 95% of runs. They "
        "say how B would differ in other cases like these. --gate tests whether these got worse."
    )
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
        | {"task": trend.task or ALL_TASKS}
        | {"reading": "falling" if trend.high < 0 else "rising" if trend.low > 0 else ""}
        for trend in comparison.trends
    ]
    note = "; ".join(f"{n} is {run.path}" for n, run in enumerate(runs, 1))
    return Table("trends", "Over time", columns, rows, f"{note}.")
