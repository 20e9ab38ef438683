"""Whether each gap is as precise as `--precision` asks, and whether more repeats can make it so."""

from collections.abc import Iterator
from typing import NamedTuple

from manyturn.core.text import count
from manyturn.report.figures import Figures, Gap
from manyturn.stats.intervals import Interval, cases_for_margin, margin_of, margin_with_repeats

_OUT_OF_REACH = 1.15
"""How far a forecast margin may exceed the target before we give up. Forecasts are rough."""


class Outlook(NamedTuple):
    """A gap's margin, which is half the width of its interval, now and in the forecast."""

    gap: Gap
    margin: float
    best: float | None
    """The forecast margin after all repeats. None until every case has been repeated."""

    def is_out_of_reach(self, precision: float) -> bool:
        return self.best is not None and self.best > _OUT_OF_REACH * precision


def outlooks(figures: Figures, repeats: int) -> Iterator[Outlook]:
    for gap in figures.gaps():
        margin = margin_of(Interval(gap.difference, gap.low, gap.high))
        sides = list(figures.sides(gap.agent, gap.task, gap.setting).values())
        repeated = all(len(values) > 1 for pair in sides for values in pair)
        best = margin_with_repeats(margin, sides, repeats) if repeated else None
        yield Outlook(gap, margin, best)


def shortfalls(figures: Figures, precision: float, repeats: int) -> Iterator[str]:
    """A warning for each agent and task whose least precise gap misses `precision`."""
    by_margin = sorted(outlooks(figures, repeats), key=lambda outlook: outlook.margin)
    widest = {(outlook.gap.agent, outlook.gap.task): outlook for outlook in by_margin}
    for gap, margin, best in widest.values():
        if margin > precision:
            needed = max(gap.cases + 1, cases_for_margin(gap.cases, best or margin, precision))
            yield (
                f"{gap.agent}: the gap of {gap.task} in {gap.setting} is known to "
                f"±{100 * margin:.1f} points. To reach ±{100 * precision:g} it needs about "
                f"{needed:,} cases, with up to {count(repeats, 'repeat')}, and has {gap.cases:,}."
            )
