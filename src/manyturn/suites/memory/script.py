"""A test as data: its lines, the waits between them, and the random draws that make it."""

from collections.abc import Sequence
from random import Random
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.hashing import digest, seeded
from manyturn.core.tokens import count_tokens
from manyturn.core.transcript import Kind

LAST = 0.9
"""The share of the span at which a test's last line is due."""


class Wait(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A pause, which lasts until all three of its conditions are met."""

    share: float = 0.0
    """A share of the span, counted from the test's first line."""
    tokens: int = 0
    seconds: float = 0.0


class Line(Struct, frozen=True, omit_defaults=True):
    text: str
    kind: Kind = "fact"
    gold: str | None = None
    rivals: Sequence[str] = ()
    """Wrong answers, which a reply must not offer beside the right one."""
    wait: Wait | None = None
    """The pause before the line is sent."""


class Script(Struct, frozen=True, omit_defaults=True):
    lines: Sequence[Line]
    expected: Any = None
    """Plain data, for a scenario that has its own `check`."""
    reset: str | None = None
    """A last message, which tells the agent that it can forget what it was told."""

    @property
    def questions(self) -> list[Line]:
        return [line for line in self.lines if line.kind == "question"]

    @property
    def tokens(self) -> int:
        return sum(count_tokens(line.text) for line in self.lines)


class MemoryTest(Case, frozen=True, kw_only=True):
    script: Script
    arguments: dict[str, Any]
    """The arguments of its scenario."""


class InterleavedCase(Case, frozen=True, kw_only=True):
    """The tests that share one conversation."""

    tests: list[MemoryTest]

    def unscored(self, cause: str) -> list[Score]:
        return [blank for test in self.tests for blank in test.unscored(cause)]


def fact(text: str) -> Line:
    return Line(text)


def question(text: str, gold: str | None = None, rivals: Sequence[str] = ()) -> Line:
    return Line(text, "question", gold, [rival for rival in rivals if rival != gold])


def spread(*lines: Line, until: float = LAST) -> list[Line]:
    """The lines at even distances, with the last at that share of the span."""
    return [
        replace(line, wait=Wait(share=until * n / (len(lines) - 1))) if n else line
        for n, line in enumerate(lines)
    ]


def quiz(facts: Sequence[Line], questions: Sequence[Line]) -> list[Line]:
    """The facts early and the questions last, so that no question comes just after its answer."""
    late = (replace(line, wait=Wait(share=LAST)) for line in questions)
    return [*spread(*facts, until=LAST / 2), *late]


T = TypeVar("T")


class Draw(Random):
    """A random generator seeded by the run, the scenario and the test's number, counted from 0."""

    def __init__(self, seed: int, scenario: str, number: int) -> None:
        super().__init__(digest(seed, scenario, number))
        self.number = number
        self._shared = (seed, scenario)

    def deal(self, pool: Sequence[T], count: int) -> list[T]:
        """Items that the scenario's other tests do not get, for as long as the pool lasts.

        The `repr` of the pool's first item is part of the seed, so renaming that item's class or
        fields changes the tests.
        """
        portions = len(pool) // count
        if not portions:
            raise ValueError(f"it needs {count} items from a pool of {len(pool)}")
        shuffles, portion = divmod(self.number, portions)
        items = seeded(self._shared, shuffles, repr(pool[0])).sample(pool, len(pool))
        return items[portion * count : (portion + 1) * count]

    def own(self, pool: Sequence[T]) -> T:
        """One item that the scenario's other tests do not get, as in `deal`."""
        return self.deal(pool, 1)[0]
