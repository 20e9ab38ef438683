"""Aptitude and unreliability, from Laban et al. (2025), and pass^k, from Yao et al. (2024)."""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple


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
