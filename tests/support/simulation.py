"""How often intervals cover a truth that is known, because the scores are drawn from it."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from manyturn.stats.intervals import difference_interval, mean_interval

CASES = (10, 30, 100)
RATES = (0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95)


class Result(NamedTuple):
    coverage: float
    t_coverage: float
    width_ratio: float
    """Our median width over the t interval's."""


def simulate(cases, repeats, correlation, rate, second_rate=None, trials=2000):
    """For a mean, or with `second_rate` for a gap. A hard case is hard in both settings."""
    random = np.random.default_rng([cases, repeats, round(100 * rate), round(100 * correlation)])
    hardness = random.random((trials, cases))

    def draw(mean):
        strength = 1 / correlation - 1
        grid = np.linspace(0, 1, 2001)
        chance = np.interp(
            hardness, grid, stats.beta.ppf(grid, mean * strength, (1 - mean) * strength)
        )
        return random.binomial(repeats, chance) / repeats

    if second_rate is None:
        truth, samples, interval = rate, draw(rate), mean_interval
    else:
        truth, samples, interval = (
            second_rate - rate,
            draw(second_rate) - draw(rate),
            difference_interval,
        )
    _, low, high = np.array(
        [interval([value] for value in sample) for sample in samples.tolist()]
    ).T
    margin = stats.t.ppf(0.975, cases - 1) * samples.std(axis=1, ddof=1) / np.sqrt(cases)
    return Result(
        np.mean((low <= truth) & (truth <= high)),
        np.mean(abs(samples.mean(axis=1) - truth) <= margin),
        np.median(high - low) / max(np.median(2 * margin), 1e-9),
    )


def grid(cases, repeats, correlation, trials):
    """Results for means, and for gaps from each rate to itself, its half and its opposite."""
    means = [simulate(cases, repeats, correlation, rate, None, trials) for rate in RATES]
    gaps = [
        simulate(cases, repeats, correlation, rate, second, trials)
        for rate in RATES
        for second in {rate, max(0.05, rate / 2), round(1 - rate, 2)}
    ]
    return means, gaps
