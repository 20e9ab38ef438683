"""A comparison as an outline, and as a gate."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from manyturn.core.table import AGENT, SETTING, TASK, Column, Table
from manyturn.core.text import count
from manyturn.report.blocks import Block, Heading, Note, cell
from manyturn.report.comparison.differences import Comparison, Difference, Flip
from manyturn.report.gate import Gate, GateResult

_ALL_TASKS = "all tasks"
_FLIPS_SHOWN = 10
_PLACE = (TASK, SETTING)


def outline_comparison(comparison: Comparison) -> Iterator[Block]:
    a, b = comparison.runs[-2:]
    for agents in dict.fromkeys((it.agent_a, it.agent_b) for it in comparison.differences):
        yield Heading(f"A is {agents[0]} in {a.path}. B is {agents[1]} in {b.path}.")
        own = [it for it in comparison.differences if (it.agent_a, it.agent_b) == agents]
        yield _differences(own, len(comparison.differences))
        if flips := [it for it in comparison.flipped if it.agent == agents[1]]:
            yield _flips(flips)
    if comparison.trends:
        yield _trends(comparison)
    yield from (Note(warning, alarming=True) for warning in comparison.warnings)


def judge_comparison(comparison: Comparison, allow_unscored: float) -> Gate:
    """A regression that shows stands whatever is missing. Its absence proves less."""
    bar = f"a tolerance of {100 * comparison.tolerance:g} points"
    if worse := comparison.regressions:
        return Gate(
            GateResult.FAILED,
            [
                f"{_place(it, comparison)} fell by {-100 * it.difference:.1f} points "
                f"({cell((it.low, it.high), 'points')}), beyond noise and {bar}."
                for it in worse
            ],
        )
    doubts = [
        f"{_place(it, comparison)} lacks {it.unscored:.1%} of its scores. "
        "--allow-unscored SHARE accepts some."
        for it in comparison.differences
        if it.task and it.unscored > allow_unscored
    ]
    doubts += [f"B has no score for {it}." for it in comparison.lost]
    if doubts:
        return Gate(GateResult.UNDECIDED, doubts)
    lowest = min(comparison.differences, key=lambda it: it.low)
    place = _place(lowest, comparison)
    hidden = f"A fall of up to {-100 * lowest.low:.1f} points in {place} is not ruled out."
    return Gate(
        GateResult.PASSED, [f"Nothing fell beyond noise and {bar}.", *[hidden] * (lowest.low < 0)]
    )


def _place(difference: Difference, comparison: Comparison) -> str:
    several = len({it.agent_b for it in comparison.differences}) > 1
    whose = f" of {difference.agent_b}" * several
    return f"{difference.task or _ALL_TASKS} in {difference.setting}{whose}"


def _differences(differences: Sequence[Difference], comparisons: int) -> Table:
    k = {it.k for it in differences}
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
    rows = [
        asdict(it)
        | {
            "task": it.task or _ALL_TASKS,
            "interval": (it.low, it.high),
            "reading": f"unclear: about {count(it.more_cases, 'more case')}"
            if it.more_cases
            else it.reading,
        }
        for it in differences
    ]
    note = f"The intervals of {count(comparisons, 'comparison')} hold together 95% of the time."
    return Table("differences", "", columns, rows, note)


def _flips(flips: Sequence[Flip]) -> Table:
    worse = sum(it.b < it.a for it in flips)
    rows = [
        asdict(it) | {"case": it.case + (f", turn {it.turn}" if it.turn else "")}
        for it in sorted(flips, key=lambda it: it.b - it.a)[:_FLIPS_SHOWN]
    ]
    columns = (
        *_PLACE,
        Column("case", "Case"),
        Column("a", "A", "percent"),
        Column("b", "B", "percent"),
    )
    title = f"Flipped: {worse:,} for the worse, {len(flips) - worse:,} for the better"
    return Table("flipped", title, columns, rows, "--json lists all." * (len(flips) > len(rows)))


def _trends(comparison: Comparison) -> Table:
    runs = comparison.runs
    several = len({it.agent for it in comparison.trends}) > 1
    columns = (
        *[AGENT] * several,
        *_PLACE,
        *(Column(str(n), f"{n}: {run.started[5:10]}", "percent") for n, run in enumerate(runs, 1)),
        Column("slope", "A run", "points"),
        Column("interval", "Interval", "points"),
        Column("reading", ""),
    )
    rows = [
        asdict(it)
        | {str(n): mean for n, mean in enumerate(it.means, 1)}
        | {
            "task": it.task or _ALL_TASKS,
            "interval": (it.low, it.high),
            "reading": "falling" if it.high < 0 else "rising" if it.low > 0 else "",
        }
        for it in comparison.trends
    ]
    note = "; ".join(f"{n} is {run.path}" for n, run in enumerate(runs, 1))
    return Table("trends", "Over time", columns, rows, f"{note}.")
