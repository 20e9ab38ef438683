"""A test as data: its lines, the waits between them, and what is expected."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.tokens import count_tokens
from manyturn.core.transcript import Kind

LAST = 0.9
"""The share of the span at which a test's last line is due."""


class Wait(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Over when all its parts are."""

    share: float = 0.0
    """Of the span, counted from the test's first line."""
    tokens: int = 0
    seconds: float = 0.0


class Line(Struct, frozen=True, omit_defaults=True):
    text: str
    kind: Kind = "fact"
    gold: str | None = None
    rivals: Sequence[str] = ()
    """Wrong answers, which a reply must not offer beside the right one."""
    wait: Wait | None = None
    """Before the line is sent."""


class Script(Struct, frozen=True, omit_defaults=True):
    lines: Sequence[Line]
    expected: Any = None
    """Plain data, for a scenario that has its own `check`."""
    reset: str | None = None
    """Sent last, to tell the agent that it can drop what it was told."""

    @property
    def questions(self) -> list[Line]:
        return [line for line in self.lines if line.kind == "question"]

    @property
    def tokens(self) -> int:
        return sum(count_tokens(line.text) for line in self.lines)


class MemoryTest(Case, frozen=True, kw_only=True):
    script: Script
    arguments: dict[str, Any]
    """Its scenario's."""


class InterleavedCase(Case, frozen=True, kw_only=True):
    """The tests that share one conversation."""

    tests: list[MemoryTest]

    def unscored(self, cause: str) -> list[Score]:
        return [blank for test in self.tests for blank in test.unscored(cause)]


def fact(text: str) -> Line:
    return Line(text)


def question(text: str, gold: str | None = None, rivals: Sequence[str] = ()) -> Line:
    return Line(text, "question", gold, [it for it in rivals if it != gold])


def spread(*lines: Line, until: float = LAST) -> list[Line]:
    """The lines at even distances, with the last at that share of the span."""
    later = enumerate(lines[1:], 1)
    gaps = len(lines) - 1
    return [*lines[:1], *(replace(it, wait=Wait(share=until * n / gaps)) for n, it in later)]


def quiz(facts: Sequence[Line], questions: Sequence[Line]) -> list[Line]:
    """All facts in the first half, so that no question follows hard on its answer."""
    late = (replace(line, wait=Wait(share=LAST)) for line in questions)
    return [*spread(*facts, until=LAST / 2), *late]
