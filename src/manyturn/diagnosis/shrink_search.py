"""The two algorithms of `shrink`: delta debugging, and a sequential test for a noisy agent."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

_MOST_PLAYS = 60
_FEWEST_UNSCORED = 3
_REJECTION = math.log(0.01)
"""A wrong "no" only leaves a part in, which a later candidate will try to take out again."""


async def minimise(parts: Sequence[T], holds: Callable[[Sequence[T]], Awaitable[bool]]) -> list[T]:
    """Removes halves, then quarters and so on, until no single part can go while `holds` does."""
    kept, size = list(parts), len(parts)
    while kept:
        size, before, start = math.ceil(min(size, len(kept)) / 2), len(kept), 0
        while start < len(kept):
            if await holds(rest := kept[:start] + kept[start + size :]):
                kept = rest
            else:
                start += size
        if size == 1 and len(kept) == before:
            break
    return kept


@dataclass
class SequentialTest:
    """Wald's test of whether plays go as wanted at the `usual` rate, or only by `chance`."""

    usual: float
    chance: float
    risk: float
    """The probability of a "yes" where plays go as wanted only by chance."""
    wanted: int = 0
    unwanted: int = 0
    unscored: int = 0

    @property
    def plays(self) -> int:
        return self.wanted + self.unwanted + self.unscored

    def add(self, as_wanted: bool | None) -> None:
        self.wanted += as_wanted is True
        self.unwanted += as_wanted is False
        self.unscored += as_wanted is None

    def verdict(self) -> bool | None:
        """None until it is sure. What is mostly unscored, or takes too many plays, is a "no"."""
        to_accept, to_reject = self._plays_to_decide()
        if to_accept <= 0:
            return True
        is_blank = self.unscored >= _FEWEST_UNSCORED and 2 * self.unscored > self.plays
        return False if to_reject <= 0 or is_blank or self.plays >= _MOST_PLAYS else None

    def next_plays(self) -> range:
        """The numbers of the fewest further plays that could decide it."""
        return range(self.plays + 1, self.plays + 1 + min(self._plays_to_decide()))

    def _plays_to_decide(self) -> tuple[int, int]:
        gain = math.log(self.usual / self.chance)
        loss = math.log((1 - self.usual) / (1 - self.chance))
        evidence = self.wanted * gain + self.unwanted * loss
        needed = ((-math.log(self.risk) - evidence) / gain, (_REJECTION - evidence) / loss)
        return math.ceil(round(needed[0], 9)), math.ceil(round(needed[1], 9))
