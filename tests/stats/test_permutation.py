from itertools import combinations, product
from math import comb
from random import Random

import numpy as np
import pytest
from scipy import stats

from manyturn.stats.permutation import FULL_MARKS, add_up, repeats_needed, shuffle, threshold


def shuffled(old, new):
    return shuffle(*([round(value * FULL_MARKS) for value in side] for side in (old, new)))


def passes(number, repeats):
    return [1] * number + [0] * (repeats - number)


def splits(old, new):
    pooled = [*old, *new]
    for chosen in combinations(range(len(pooled)), len(new)):
        rest = [value for index, value in enumerate(pooled) if index not in chosen]
        yield rest, [pooled[index] for index in chosen]


@pytest.mark.parametrize(("before", "after"), [(1, 1), (3, 8), (8, 8), (12, 5)])
def test_for_passes_and_failures_it_is_fishers_exact_test(before, after):
    for old, new in product(range(before + 1), range(after + 1)):
        expected = stats.fisher_exact([[new, after - new], [old, before - old]], "less").pvalue
        found = shuffled(passes(old, before), passes(new, after)).p_value()
        assert found == pytest.approx(expected)


def test_a_thousand_repeats_are_still_exact():
    expected = stats.fisher_exact([[860, 140], [900, 100]], "less").pvalue
    assert shuffled(passes(900, 1000), passes(860, 1000)).p_value() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(10))
def test_for_partial_credit_it_is_scipys_permutation_test(seed):
    random = Random(seed)
    old, new = ([random.randint(0, 12) for _ in range(random.randint(2, 6))] for _ in range(2))
    expected = stats.permutation_test(
        (new, old), lambda b, a: np.sum(b), alternative="less", n_resamples=np.inf
    ).pvalue
    found = shuffled([value / 12 for value in old], [value / 12 for value in new]).p_value()
    assert found == pytest.approx(expected)


@pytest.mark.parametrize(("fell", "rose"), [(5, 0), (12, 3), (40, 45), (560, 480)])
def test_with_one_repeat_the_total_is_the_sign_test(fell, rose):
    tests = [shuffled([1], [0])] * fell + [shuffled([0], [1])] * rose + [shuffled([1], [1])] * 9
    expected = stats.binomtest(rose, fell + rose, alternative="less").pvalue
    assert add_up(tests).p_value() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_a_rounded_total_gives_each_p_value_no_more_often_than_it_says(seed):
    random = Random(seed)
    sizes = [(2, 2), (1, 3), (3, 2), (1, 1)]
    cases = [[[random.random() for _ in range(size)] for size in pair] for pair in sizes]
    every = product(*([shuffled(*split) for split in splits(*case)] for case in cases))
    p_values = np.array([add_up(tests).p_value() for tests in every])
    assert 20 < len(set(p_values)) <= 101
    for p_value in set(p_values):
        assert np.mean(p_values <= p_value) == pytest.approx(p_value)


def test_the_order_of_repeats_changes_nothing():
    random = Random(0)
    cases = [[[random.random() for _ in range(4)] for _ in range(2)] for _ in range(30)]
    backwards = [shuffled(old[::-1], new[::-1]) for old, new in cases]
    assert add_up(shuffled(*case) for case in cases) == add_up(backwards)


def test_tests_that_cannot_reach_the_threshold_cost_nothing():
    fell = shuffled(passes(8, 8), passes(2, 8))
    steady, flaky = shuffled([1] * 8, [1] * 8), shuffled(passes(7, 8), passes(7, 8))
    assert fell.p_value() < threshold([fell, *[steady, flaky] * 500], 0.025).p_value
    assert fell.p_value() >= threshold([fell] * 50, 0.025).p_value


@pytest.mark.parametrize("seed", range(5))
def test_the_threshold_spends_less_than_the_risk(seed):
    random = Random(seed)
    totals = [random.randint(0, 12) for _ in range(40)]
    tests = [shuffled(passes(total, 12)[:6], passes(total, 12)[6:]) for total in totals]
    found = threshold(tests, 0.05)
    tails = [stats.hypergeom.cdf(range(7), 12, total, 6) for total in totals]
    spent = sum(max(tail[tail < found.p_value - 1e-9], default=0) for tail in tails)
    assert found.spent == pytest.approx(spent) and spent < 0.05


@pytest.mark.parametrize("cases", [1, 6, 50, 321, 322, 5000])
def test_the_repeats_needed_suffice_among_the_noisiest_cases_and_no_fewer_do(cases):
    needed = repeats_needed(cases, 0.025)
    for repeats in (needed - 1, needed):
        broken = shuffled([1] * repeats, [0] * repeats)
        assert broken.p_value() == pytest.approx(1 / comb(2 * repeats, repeats))
        caught = broken.p_value() < threshold([broken] * cases, 0.025).p_value
        assert caught == (repeats == needed)
