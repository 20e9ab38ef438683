"""Exact one-sided permutation tests for a fall in score, and their correction for multiplicity.

If nothing changed, any split of a case's repeats into an old and a new run is as likely as the one
that was seen. `shuffle` counts those splits for one case, and `add_up` combines independent cases.
Nothing is sampled, so the same scores always give the same p-value.

Both round their statistic to keep the work small. How they round depends only on the pooled scores,
and what was seen is rounded in the same way as every other split, so the tests stay exact.
"""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, count
from typing import NamedTuple

FULL_MARKS = 720_720
"""Scores are tested as whole numbers out of this, which every number up to 16 divides."""

_MOST_LEVELS = 60
_MOST_WORK = 2400
"""The limit on a case's levels times its repeats."""
_MOST_OUTCOMES = 64
_NEGLIGIBLE = 1e-12


class Test(NamedTuple):
    """A statistic that rises with the new mean less the old, in units of 1 / `FULL_MARKS`."""

    chances: Mapping[int, float]
    """The chance of each outcome if nothing changed, from the lowest outcome up."""
    seen: int

    def p_value(self, tolerance: float = 0) -> float:
        """The chance that noise alone gives the fall that is left after taking off `tolerance`."""
        limit = self.seen + tolerance * FULL_MARKS
        return max((tail for outcome, tail in self.tails() if outcome <= limit), default=0.0)

    def tails(self) -> Iterator[tuple[int, float]]:
        """Each outcome with its p-value."""
        return zip(self.chances, accumulate(self.chances.values()), strict=True)


_CONSTANT = Test({0: 1.0}, 0)


def shuffle(old: Sequence[int], new: Sequence[int]) -> Test:
    """The test of one case. For passes and failures it is Fisher's exact test."""
    pooled = [*old, *new]
    lowest, spread = min(pooled), max(pooled) - min(pooled)
    if not spread:
        return _CONSTANT
    most = max(1, min(_MOST_LEVELS, _MOST_WORK // len(pooled)))
    unit = max(math.gcd(*(value - lowest for value in pooled)), spread / most)
    levels = [round((value - lowest) / unit) for value in pooled]
    # One level more in the new run is also one level less in the old.
    step = max(1, round(unit / len(old) + unit / len(new)))
    return Test(_splits(tuple(sorted(levels)), len(new), step), step * sum(levels[len(old) :]))


@functools.lru_cache(maxsize=1024)
def _splits(levels: tuple[int, ...], size: int, step: int) -> Mapping[int, float]:
    """The distribution of `step` times the sum of `size` levels, drawn without replacement."""
    total = math.comb(len(levels), size)
    bits, left = total.bit_length(), len(levels)
    # For each number of levels drawn, the ways to reach each sum, as the digits of one integer.
    ways = {0: 1}
    for level, copies in Counter(levels).items():
        left -= copies
        grown: dict[int, int] = defaultdict(int)
        for drawn, digits in ways.items():
            for more in range(max(0, size - drawn - left), min(copies, size - drawn) + 1):
                grown[drawn + more] += digits * math.comb(copies, more) << more * level * bits
        ways = grown
    sums = range(sum(levels[:size]), sum(levels[-size:]) + 1)
    counts = ((reached, ways[size] >> reached * bits & (1 << bits) - 1) for reached in sums)
    return {step * reached: number / total for reached, number in counts if number}


def add_up(tests: Iterable[Test]) -> Test:
    """The test of the sum over independent cases, in time linear in their number."""
    most = _MOST_OUTCOMES
    parts = [_rounded(test, most) for test in tests if len(test.chances) > 1]
    while len(parts) > 1:
        # Each round has half as many sums, so it can afford more outcomes in each.
        most += most // 4
        sums = [_rounded(both, most) for both in map(_sum, parts[::2], parts[1::2])]
        parts = [*sums, parts[-1]] if len(parts) % 2 else sums
    return parts[0] if parts else _CONSTANT


def _sum(first: Test, second: Test) -> Test:
    chances: dict[int, float] = defaultdict(float)
    for outcome, chance in first.chances.items():
        for other, its_chance in second.chances.items():
            chances[outcome + other] += chance * its_chance
    likely = {outcome: chance for outcome, chance in chances.items() if chance > _NEGLIGIBLE}
    return Test(dict(sorted(likely.items())), first.seen + second.seen)


def _rounded(test: Test, most: int) -> Test:
    """The test with at most about `most` outcomes."""
    if len(test.chances) <= most:
        return test
    # Powers of two keep the sums of rounded outcomes on one grid.
    width = 1 << ((max(test.chances) - min(test.chances)) // most).bit_length()
    chances: dict[int, float] = defaultdict(float)
    for outcome, chance in test.chances.items():
        chances[round(outcome / width) * width] += chance
    return Test(dict(chances), round(test.seen / width) * width)


class Threshold(NamedTuple):
    p_value: float
    """A test is significant if its p-value is below this."""
    spent: float
    """At most this is the chance of any false alarm."""


def threshold(tests: Iterable[Test], risk: float) -> Threshold:
    """The highest threshold that keeps the chance of any false alarm under `risk`.

    This is Bonferroni's correction with each test charged only its real chance of a false alarm,
    so a test that cannot reach the threshold costs nothing. The tests may depend on each other.
    """
    costs: dict[float, float] = defaultdict(float)
    for test in tests:
        for outcome, tail in test.tails():
            costs[tail] += test.chances[outcome]
            if tail >= risk:
                break
    spent = 0.0
    for tail, cost in sorted(costs.items()):
        if spent + cost >= risk - _NEGLIGIBLE:
            return Threshold(tail, spent)
        spent += cost
    return Threshold(risk, spent)


def repeats_needed(tests: int, risk: float) -> int:
    """The repeats in each run that make a fall in every repeat significant, among this many tests.

    It holds however noisy the other tests are, since none can cost more than that fall's p-value.
    """
    return next(size for size in count(1) if tests / math.comb(2 * size, size) < risk - _NEGLIGIBLE)
