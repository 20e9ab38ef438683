"""How far raters agree with each other or a grader, and how far repeats agree."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from statistics import fmean, variance
from typing import NamedTuple

from manyturn.stats.intervals import Interval, clustered, difference_interval, mean_interval

_PRIOR = 2
"""In labels, the weight of the belief that the grader is right. It rules where labels are alike."""


class Concord(NamedTuple):
    items: int
    share: float
    """Of the pairs of ratings, those on the same side of a half."""
    alpha: float | None
    """Krippendorff's, on an interval scale: 1 is perfect, and 0 is chance."""


def concord(items: Sequence[Sequence[float]]) -> Concord | None:
    """Each item's ratings in 0–1. One with a single rating is left out."""
    if not (rated := [it for it in items if len(it) > 1]):
        return None
    every = [rating for it in rated for rating in it]
    within = math.fsum(len(it) * variance(it) for it in rated) / len(every)
    share = fmean((a >= 0.5) == (b >= 0.5) for it in rated for a, b in combinations(it, 2))
    return Concord(len(rated), share, 1 - within / spread if (spread := variance(every)) else None)


def corrected_mean(
    graded: Sequence[tuple[Hashable, float]], labelled: Sequence[tuple[Hashable, float, float]]
) -> Interval:
    """Prediction-powered inference, with the weight of Angelopoulos, Duchi and Zrnic (2023).

    `graded` is each score with its cluster, and `labelled` a random sample of those with the human
    label added. The grader's mean is moved by its mean error on the sample. Errors are often few,
    so their interval is a padded one.
    """
    weight = _weight([it for _, it in graded], [(score, label) for _, score, label in labelled])
    machine = mean_interval(clustered(graded))
    errors = ((cluster, label - weight * score) for cluster, score, label in labelled)
    error = difference_interval(clustered(errors))
    estimate = weight * machine.estimate + error.estimate
    below, above = (
        math.hypot(weight * (machine[end] - machine.estimate), error[end] - error.estimate)
        for end in (1, 2)
    )
    return Interval(
        *(min(1.0, max(0.0, it)) for it in (estimate, estimate - below, estimate + above))
    )


def _weight(scores: Sequence[float], pairs: Sequence[tuple[float, float]]) -> float:
    """The slope of labels on scores. A useless grader gets none, and costs nothing."""
    score, label = map(fmean, zip(*pairs, strict=True))
    centre = fmean(scores)
    prior = _PRIOR * fmean((it - centre) ** 2 for it in scores)
    together = math.fsum((a - score) * (b - label) for a, b in pairs) + prior
    alone = math.fsum((a - score) ** 2 for a, _ in pairs) + prior
    return min(1.0, max(0.0, together / alone)) if alone else 1.0


class Reliability(NamedTuple):
    aptitude: float
    """How well a case goes at best: the 90th percentile of its repeats."""
    unreliability: float
    """How far its worst is from that: the 90th percentile less the 10th."""


def reliability(cases: Iterable[Sequence[float]]) -> Reliability | None:
    """Each case's figures, averaged. A case scored once has no spread, and is left out."""
    bounds = [(percentile(runs, 0.1), percentile(runs, 0.9)) for runs in cases if len(runs) > 1]
    if not bounds:
        return None
    return Reliability(fmean(high for _, high in bounds), fmean(high - low for low, high in bounds))


def pass_k(cases: Iterable[Sequence[float]], k: int) -> float:
    """The chance that k plays of a case all get full marks, from at least k plays of each."""
    return fmean(math.comb(runs.count(1), k) / math.comb(len(runs), k) for runs in cases)


def percentile(values: Sequence[float], share: float) -> float:
    """By linear interpolation, as NumPy does by default."""
    ordered = sorted(values)
    position = share * (len(ordered) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position - math.floor(position))
