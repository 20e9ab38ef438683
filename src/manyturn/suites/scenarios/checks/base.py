"""What a check is, and what it may look at."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from manyturn.core.model import Ask
from manyturn.core.transcript import Transcript, Turn
from manyturn.graders.verdict import Verdict
from manyturn.suites.scenarios.place import Place

V = TypeVar("V")

PASSED = Verdict(1.0)


@dataclass(frozen=True)
class Evidence:
    turns: Sequence[Turn]
    """Those under check: one turn, a simulated user's turns, or the whole conversation."""
    earlier: Sequence[Turn]
    system: str | None
    ask: Ask
    prompts: Mapping[str, str]

    @property
    def replies(self) -> list[str]:
        return [turn.reply for turn in self.turns]

    @property
    def last(self) -> Turn:
        return self.turns[-1]

    @property
    def before_last(self) -> list[Turn]:
        return [*self.earlier, *self.turns[:-1]]

    def one_by_one(self) -> list["Evidence"]:
        return [
            replace(self, turns=[turn], earlier=[*self.earlier, *self.turns[:index]])
            for index, turn in enumerate(self.turns)
        ]

    def conversation(self) -> Transcript:
        return Transcript(setting="", system=self.system, turns=(*self.earlier, *self.turns))


@dataclass(frozen=True)
class Checker(Generic[V]):
    about: str
    """One line, which editors show."""
    shape: Any
    """The type of its value."""
    test: Callable[[V, Evidence], Verdict | Awaitable[Verdict]]
    vet: Callable[[V, Place], V] = lambda value, _: value
    """Refuses a value that could never be tested, and returns the one to store."""


def failed(reason: str) -> Verdict:
    return Verdict(0.0, reason)
