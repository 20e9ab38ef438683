"""Whether each gap is known as well as `--precision` asks, and whether it ever can be."""

from collections.abc import Iterator
from typing import NamedTuple

from manyturn.core.text import count
from manyturn.report.figures import Figures, Gap
from manyturn.stats.intervals import Interval
from manyturn.stats.planning import cases_for_margin, margin_of, margin_with_repeats

_OUT_OF_REACH = 1.15
"""A forecast is rough, so one that only just misses is no reason to give up."""


class Outlook(NamedTuple):
    gap: Gap
    margin: float
    best: float | None
    """The margin after all repeats. None while no case has been repeated."""

    def is_out_of_reach(self, precision: float) -> bool:
        return self.best is not None and self.best > _OUT_OF_REACH * precision


def outlooks(figures: Figures, repeats: int) -> Iterator[Outlook]:
    for gap in figures.gaps():
        margin = margin_of(Interval(gap.difference, gap.low, gap.high))
        sides = list(figures.sides(gap.agent, gap.task, gap.setting).values())
        repeated = all(len(values) > 1 for pair in sides for values in pair)
        yield Outlook(
            gap, margin, margin_with_repeats(margin, sides, repeats) if repeated else None
        )


def shortfalls(figures: Figures, precision: float, repeats: int) -> Iterator[str]:
    """For each agent and task, its widest gap."""
    widest = {
        (it.gap.agent, it.gap.task): it
        for it in sorted(outlooks(figures, repeats), key=lambda it: it.margin)
    }
    for gap, margin, best in widest.values():
        if margin > precision:
            needed = max(gap.cases + 1, cases_for_margin(gap.cases, best or margin, precision))
            yield (
                f"{gap.agent}: the gap of {gap.task} in {gap.setting} is known to "
                f"±{100 * margin:.1f} points. To reach ±{100 * precision:g} it needs about "
                f"{needed:,} cases, with up to {count(repeats, 'repeat')}, and has {gap.cases:,}."
            )
