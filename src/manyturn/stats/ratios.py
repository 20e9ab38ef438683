"""An interval for a share of a gap, by Fieller's method: all shares that the data do not refute."""

from collections.abc import Callable, Sequence

from manyturn.stats.intervals import Interval, difference_interval

_FARTHEST = 10.0
_HALVINGS = 20

Pairs = Sequence[Sequence[tuple[float, float]]]


def share_interval(clusters: Pairs) -> Interval | None:
    """For pairs of a gain and the loss that it makes up for. None if the loss is within noise."""
    loss = difference_interval([it for _, it in pairs] for pairs in clusters)
    if loss.low <= 0:
        return None
    gain = difference_interval([it for it, _ in pairs] for pairs in clusters)
    estimate = gain.estimate / loss.estimate

    def is_plausible(share: float) -> bool:
        reach = max(1, share, 1 - share)  # How far from 0 a remainder can lie.
        remainders = ([(won - share * lost) / reach for won, lost in pairs] for pairs in clusters)
        _, low, high = difference_interval(remainders)
        return low <= 0 <= high

    low, high = (_edge(is_plausible, estimate, estimate + it) for it in (-_FARTHEST, _FARTHEST))
    return Interval(estimate, low, high)


def _edge(holds: Callable[[float], bool], inside: float, outside: float) -> float:
    for _ in range(_HALVINGS):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if holds(middle) else (inside, middle)
    return inside
