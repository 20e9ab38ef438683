from statistics import median

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from manyturn.stats.agreement import percentile, reliability
from manyturn.stats.intervals import difference_interval, mean_interval, t_quantile

from support.simulation import CASES, grid

Z = stats.norm.ppf(0.975)
scores = st.lists(st.floats(0, 1), min_size=1, max_size=6)
clusters = st.lists(scores, min_size=1, max_size=20)


@pytest.mark.parametrize("repeats", [1, 5])
@pytest.mark.parametrize("cases", CASES)
@pytest.mark.slow
def test_intervals_cover_the_truth_and_are_not_wide(cases, repeats):
    for results in grid(cases, repeats, correlation=0.5, trials=2000):
        assert min(result.coverage for result in results) >= 0.93
        if cases == 100:
            assert median(result.width_ratio for result in results) <= 1.1


@pytest.mark.parametrize(("right", "total"), [(0, 10), (3, 10), (30, 30), (55, 100)])
def test_for_single_passes_and_failures_it_is_agresti_coull_with_t(right, total):
    centre = (right + Z**2 / 2) / (total + Z**2)
    margin = stats.t.ppf(0.975, total + 1) * np.sqrt(centre * (1 - centre) / (total + Z**2))
    found = mean_interval([[1.0]] * right + [[0.0]] * (total - right))
    assert found == pytest.approx(
        (right / total, max(0, centre - margin), min(1, centre + margin)), abs=1e-5
    )


def test_for_single_pairs_it_is_bonett_price_with_t():
    gained, lost = (2 + 1) / 32, (9 + 1) / 32
    margin = stats.t.ppf(0.975, 31) * np.sqrt((gained + lost - (gained - lost) ** 2) / 32)
    found = difference_interval([[1.0]] * 2 + [[-1.0]] * 9 + [[0.0]] * 19)
    assert found == pytest.approx(
        (-7 / 30, gained - lost - margin, gained - lost + margin), abs=1e-5
    )


@pytest.mark.parametrize("cases", CASES)
def test_exact_coverage_of_single_passes_and_failures_at_every_rate(cases):
    _, low, high = np.array(
        [mean_interval([[1.0]] * n + [[0.0]] * (cases - n)) for n in range(cases + 1)]
    ).T
    for rate in np.linspace(0.05, 0.95, 181):
        chances = stats.binom.pmf(range(cases + 1), cases, rate)
        assert chances[(low <= rate) & (rate <= high)].sum() >= 0.93


@given(st.floats(2, 10_000))
def test_the_t_quantile_is_scipys(freedom):
    assert t_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=0.01)


@given(clusters)
def test_an_interval_has_width_and_holds_the_plain_mean(values):
    estimate, low, high = mean_interval(values)
    assert estimate == pytest.approx(np.mean(np.concatenate(values)))
    assert 0 <= low <= estimate <= high <= 1
    assert low < high


@given(clusters, st.integers(2, 5))
def test_repeats_that_only_copy_each_other_add_no_certainty(values, copies):
    assert mean_interval([cluster * copies for cluster in values]) == pytest.approx(
        mean_interval(values)
    )


@given(scores, st.floats(0, 1))
def test_percentiles_are_numpys(values, share):
    assert percentile(values, share) == pytest.approx(np.quantile(values, share))


@pytest.mark.parametrize(
    ("successes", "aptitude", "unreliability"),
    [([10] * 6, 0.6, 0), ([6] * 3 + [7] * 6, 0.9, 0.9), ([10] * 3 + [6] * 5, 0.8, 0.5)],
)
def test_the_papers_worked_examples(successes, aptitude, unreliability):
    cases = [[1.0] * n + [0.0] * (10 - n) for n in successes + [0] * (10 - len(successes))]
    assert mean_interval(cases).estimate == pytest.approx(0.6)
    assert reliability(cases) == pytest.approx((aptitude, unreliability))
