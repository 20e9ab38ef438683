"""The randomness that a generator gets."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

from manyturn.core.hashing import digest, seeded

T = TypeVar("T")


class Draw(Random):
    """Seeded by the run, the scenario and the test's number, which counts from 0."""

    def __init__(self, seed: int, scenario: str, number: int) -> None:
        super().__init__(digest(seed, scenario, number))
        self.number = number
        self._shared = (seed, scenario)

    def deal(self, pool: Sequence[T], count: int) -> list[T]:
        """Items that the scenario's other tests do not get, for as long as the pool lasts."""
        hands = len(pool) // count
        if not hands:
            raise ValueError(f"it needs {count} items from a pool of {len(pool)}")
        shuffle, hand = divmod(self.number, hands)
        deck = seeded(self._shared, shuffle, repr(pool[0])).sample(pool, len(pool))
        return deck[hand * count : (hand + 1) * count]

    def own(self, pool: Sequence[T]) -> T:
        return self.deal(pool, 1)[0]
