"""Agreement among raters, correction of a grader by human labels, and reliability over repeats."""

import math
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from statistics import fmean, variance
from typing import NamedTuple

from manyturn.stats.intervals import Interval, clustered, difference_interval, mean_interval

_PRIOR = 2
"""The weight, in labels, of the prior that the grader is right. It counts if scores are alike."""


class RaterAgreement(NamedTuple):
    items: int
    share: float
    """The share of pairs of ratings that lie on the same side of 0.5."""
    alpha: float | None
    """Krippendorff's alpha on an interval scale: 1 is perfect, and 0 is chance."""


def measure_agreement(items: Sequence[Sequence[float]]) -> RaterAgreement | None:
    """The agreement among each item's ratings in 0–1. An item with one rating is left out."""
    if not (rated := [item for item in items if len(item) > 1]):
        return None
    every = [rating for item in rated for rating in item]
    within = math.fsum(len(item) * variance(item) for item in rated) / len(every)
    share = fmean((a >= 0.5) == (b >= 0.5) for item in rated for a, b in combinations(item, 2))
    spread = variance(every)
    return RaterAgreement(len(rated), share, 1 - within / spread if spread else None)


class GraderErrors(NamedTuple):
    false_passes: int
    false_failures: int
    sensitivity: float | None
    specificity: float | None


def grader_errors(pairs: Sequence[tuple[float, float]]) -> GraderErrors:
    """A grader's errors, from pairs of its score and a human label. A pass is 0.5 or more."""
    on_good = [score >= 0.5 for score, label in pairs if label >= 0.5]
    on_bad = [score < 0.5 for score, label in pairs if label < 0.5]
    sensitivity, specificity = (fmean(right) if right else None for right in (on_good, on_bad))
    return GraderErrors(on_bad.count(False), on_good.count(False), sensitivity, specificity)


def corrected_mean(
    graded: Sequence[tuple[Hashable, float]], labelled: Sequence[tuple[Hashable, float, float]]
) -> Interval:
    """Prediction-powered inference, with the weight of Angelopoulos, Duchi and Zrnic (2023).

    `graded` is each score with its cluster, and `labelled` a random sample of those with the human
    label added. The grader's mean is moved by its mean error on the sample. Errors are often few,
    so their interval is a padded one. If the labels alone give a narrower interval, as they can
    with a weak grader or few clusters, that one is returned.
    """
    pairs = [(score, label) for _, score, label in labelled]
    weight = _weight([score for _, score in graded], pairs)
    machine = mean_interval(clustered(graded))
    errors = ((cluster, label - weight * score) for cluster, score, label in labelled)
    error = difference_interval(clustered(errors))
    estimate = weight * machine.estimate + error.estimate
    below, above = (
        math.hypot(weight * (machine[end] - machine.estimate), error[end] - error.estimate)
        for end in (1, 2)
    )
    unclipped = (estimate, estimate - below, estimate + above)
    corrected = Interval(*(min(1.0, max(0.0, value)) for value in unclipped))
    alone = mean_interval(clustered((cluster, label) for cluster, _, label in labelled))
    return min(corrected, alone, key=lambda interval: interval.high - interval.low)


def _weight(scores: Sequence[float], pairs: Sequence[tuple[float, float]]) -> float:
    """The slope of labels on scores. A useless grader gets 0, and cannot widen the interval."""
    score, label = map(fmean, zip(*pairs, strict=True))
    centre = fmean(scores)
    prior = _PRIOR * fmean((value - centre) ** 2 for value in scores)
    together = math.fsum((a - score) * (b - label) for a, b in pairs) + prior
    alone = math.fsum((a - score) ** 2 for a, _ in pairs) + prior
    return min(1.0, max(0.0, together / alone)) if alone else 1.0


class Reliability(NamedTuple):
    aptitude: float
    """How well a case goes at best: the 90th percentile of its repeats."""
    unreliability: float
    """The spread of a case's repeats: the 90th percentile less the 10th."""


def reliability(cases: Iterable[Sequence[float]]) -> Reliability | None:
    """The measures of Laban et al. (2025), averaged over the cases scored more than once."""
    bounds = [(percentile(runs, 0.1), percentile(runs, 0.9)) for runs in cases if len(runs) > 1]
    if not bounds:
        return None
    return Reliability(fmean(high for _, high in bounds), fmean(high - low for low, high in bounds))


def pass_k(cases: Iterable[Sequence[float]], k: int) -> float:
    """pass^k (Yao et al., 2024): the chance that k repeats all score 1. Cases need k or more."""
    return fmean(math.comb(runs.count(1), k) / math.comb(len(runs), k) for runs in cases)


def percentile(values: Sequence[float], share: float) -> float:
    """The percentile by linear interpolation, as NumPy computes it by default."""
    ordered = sorted(values)
    position = share * (len(ordered) - 1)
    below, above = ordered[math.floor(position)], ordered[math.ceil(position)]
    return below + (above - below) * (position - math.floor(position))
