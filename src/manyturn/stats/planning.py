"""How much more it would take to know a difference better."""

import math
from collections.abc import Sequence
from statistics import NormalDist, variance

from manyturn.stats.intervals import Interval, t_quantile

_POWER = 0.8


def margin_of(interval: Interval) -> float:
    return (interval.high - interval.low) / 2


def margin_with_repeats(
    margin: float, sides: Sequence[tuple[Sequence[float], Sequence[float]]], repeats: int
) -> float:
    """Repeats average out the spread within each case, and leave that between cases."""
    removable = math.fsum(
        variance(values) * (1 / len(values) - 1 / repeats)
        for pair in sides
        for values in pair
        if 1 < len(values) < repeats
    )
    return math.sqrt(max(0, margin**2 - removable * (t_quantile(len(sides) + 1) / len(sides)) ** 2))


def cases_for_margin(cases: int, margin: float, wanted: float) -> int:
    return math.ceil(cases * (margin / wanted) ** 2)


def cases_to_settle(cases: int, interval: Interval, indifference: float, risk: float) -> int:
    """To show four times in five that the difference is real, or is within ±`indifference`.

    It takes the difference seen so far for the true one.
    """
    normal = NormalDist()
    needed = normal.inv_cdf(1 - risk / 2)
    room = max(abs(interval.estimate), indifference - abs(interval.estimate))
    return cases_for_margin(
        cases, margin_of(interval), room * needed / (needed + normal.inv_cdf(_POWER))
    )
