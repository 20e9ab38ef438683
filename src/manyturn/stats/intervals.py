"""95% intervals for a mean and for a paired difference, with the cluster as the unit.

A t interval has no width when every score is alike, which is common with few cases or near 0% and
100%. So a few imagined clusters at the ends of the scale join the real ones before the spread is
measured. With one pass-or-fail score a cluster, these are exactly the intervals of Agresti and
Coull (1998) and of Bonett and Price (2012).
"""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float


def mean_interval(clusters: Iterable[Sequence[float]]) -> Interval:
    """For scores in 0–1."""
    return _padded(clusters, ends=(0.0, 1.0), padding=Z * Z / 2)


def difference_interval(clusters: Iterable[Sequence[float]]) -> Interval:
    """For paired differences in −1 to 1."""
    return _padded(clusters, ends=(-1.0, 1.0), padding=1.0)


def _padded(
    clusters: Iterable[Sequence[float]], ends: tuple[float, float], padding: float
) -> Interval:
    """`padding` is how many imagined clusters stand at each end."""
    observed = [(math.fsum(values), len(values)) for values in clusters if values]
    if not observed:
        raise ValueError("an interval needs at least one value")
    total = math.fsum(subtotal for subtotal, _ in observed)
    count = sum(size for _, size in observed)
    # An imagined cluster is as large as the one that a typical score lies in.
    typical = sum(size * size for _, size in observed) / count

    padded_count = count + 2 * padding * typical
    centre = (total + padding * typical * sum(ends)) / padded_count
    spread = math.fsum((subtotal - size * centre) ** 2 for subtotal, size in observed)
    spread += padding * sum((typical * (end - centre)) ** 2 for end in ends)
    margin = Z * math.sqrt(spread) / padded_count

    estimate = total / count
    low = max(ends[0], min(estimate, centre - margin))
    high = min(ends[1], max(estimate, centre + margin))
    return Interval(estimate, low, high)
