"""95% intervals for means, paired differences and ratios, by cluster, and sample size planning.

A t interval has no width when every score is alike, which is common with few cases or near 0% and
100%. So imagined clusters at the ends of the scale join the real ones before the spread is
measured: as many as Agresti and Coull (1998) add to a proportion, and Bonett and Price (2012) to
a paired difference. That padding is meant for all-or-nothing scores, so it shrinks as the
clusters show themselves to be finer grained, as they are with repeats or partial credit.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import NormalDist, variance
from typing import NamedTuple

from manyturn.core.table import collect

RISK = 0.05
_Z = NormalDist().inv_cdf(1 - RISK / 2)
# The weight, in clusters, of the belief that scores are all-or-nothing. This prior decides the
# width when variance is zero.
_PRIOR = 0.5
_POWER = 0.8
# How far from its estimate a share's bounds are searched for, and in how many bisection steps.
_FARTHEST, _HALVINGS = 10.0, 20


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


class _Sample:
    def __init__(self, clusters: Iterable[Sequence[float]]) -> None:
        self.clusters = [(math.fsum(values), len(values)) for values in clusters if values]
        if not self.clusters:
            raise ValueError("an interval needs at least one value")
        self.total = math.fsum(subtotal for subtotal, _ in self.clusters)
        self.count = sum(size for _, size in self.clusters)
        self.mean = self.total / self.count
        # The size of the cluster that a typical score lies in, which imagined clusters also have.
        self.typical = sum(size * size for _, size in self.clusters) / self.count

    def spread(self, centre: float) -> float:
        return math.fsum((subtotal - size * centre) ** 2 for subtotal, size in self.clusters)

    def coarseness(self, spread: float, if_all_or_nothing: float) -> float:
        """The spread as a share of what all-or-nothing clusters would have. It scales padding."""
        prior = _PRIOR * self.typical**2
        return min(1.0, (spread + prior) / (if_all_or_nothing + prior))


def mean_interval(clusters: Iterable[Sequence[float]]) -> Interval:
    """The interval for the mean of scores in 0–1."""
    sample = _Sample(clusters)
    widest = sample.count * sample.typical * sample.mean * (1 - sample.mean)
    coarseness = sample.coarseness(sample.spread(sample.mean), widest)
    return _padded(sample, ends=(0.0, 1.0), padding=coarseness * _Z**2 / 2)


def difference_interval(clusters: Iterable[Sequence[float]], risk: float = RISK) -> Interval:
    """The interval for paired differences in −1 to 1. `risk` is the chance that it misses."""
    sample = _Sample(clusters)
    widest = math.fsum(size * abs(subtotal) for subtotal, size in sample.clusters)
    return _padded(sample, (-1.0, 1.0), sample.coarseness(sample.spread(0), widest), risk)


def undecided_range(total: float, scored: int, undecided: int) -> tuple[float, float]:
    """The mean if every undecided score were 0, and if every one were 1. `total` sums the rest."""
    return total / (scored + undecided), (total + undecided) / (scored + undecided)


def clustered(values: Iterable[tuple[Hashable, float]]) -> list[list[float]]:
    """The values grouped by cluster, from (cluster, value) pairs."""
    return list(collect(values).values())


def t_quantile(freedom: float, risk: float = RISK) -> float:
    """Student's two-sided quantile by Fisher's series. At 95% it is within 1% if freedom ≥ 2."""
    z = NormalDist().inv_cdf(1 - risk / 2)
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return math.fsum(term / freedom**power for power, term in enumerate(terms))


def _padded(
    sample: _Sample, ends: tuple[float, float], padding: float, risk: float = RISK
) -> Interval:
    """A t interval after adding `padding` imagined clusters at each end of the scale."""
    count = sample.count + 2 * padding * sample.typical
    centre = (sample.total + padding * sample.typical * sum(ends)) / count
    imagined = padding * sum((sample.typical * (end - centre)) ** 2 for end in ends)
    freedom = sample.count / sample.typical + 1
    margin = t_quantile(freedom, risk) * math.sqrt(sample.spread(centre) + imagined) / count
    low = max(ends[0], min(sample.mean, centre - margin))
    high = min(ends[1], max(sample.mean, centre + margin))
    return Interval(sample.mean, low, high)


def share_interval(clusters: Sequence[Sequence[tuple[float, float]]]) -> Interval | None:
    """The interval for the share of a loss that a gain makes up for, from (gain, loss) pairs.

    By Fieller's method, it holds every share that the data do not refute. It is None if the loss is
    within noise.
    """
    loss = difference_interval([lost for _, lost in pairs] for pairs in clusters)
    if loss.low <= 0:
        return None
    gain = difference_interval([won for won, _ in pairs] for pairs in clusters)
    estimate = gain.estimate / loss.estimate

    def is_plausible(share: float) -> bool:
        reach = max(1, share, 1 - share)  # How far from 0 a remainder can lie.
        remainders = ([(won - share * lost) / reach for won, lost in pairs] for pairs in clusters)
        _, low, high = difference_interval(remainders)
        return low <= 0 <= high

    low, high = (_bisect(is_plausible, estimate, estimate + sign * _FARTHEST) for sign in (-1, 1))
    return Interval(estimate, low, high)


def _bisect(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside


def margin_of(interval: Interval) -> float:
    return (interval.high - interval.low) / 2


def margin_with_repeats(
    margin: float, sides: Sequence[tuple[Sequence[float], Sequence[float]]], repeats: int
) -> float:
    """The margin expected with more repeats, which reduce spread within cases but not between."""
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
    """The cases needed to show, with 80% power, a real difference or one within ±`indifference`.

    It treats the difference seen so far as the true one.
    """
    normal = NormalDist()
    needed = normal.inv_cdf(1 - risk / 2)
    room = max(abs(interval.estimate), indifference - abs(interval.estimate))
    return cases_for_margin(
        cases, margin_of(interval), room * needed / (needed + normal.inv_cdf(_POWER))
    )
