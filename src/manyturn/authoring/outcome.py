"""What became of one attempt to make a case, kept in its job's transcript."""

from abc import abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.model import Ask
from manyturn.core.transcript import Transcript
from manyturn.engine.chat import Chat
from manyturn.engine.suite import Suite

C = TypeVar("C", bound=Case)
M = TypeVar("M")

_NOTE = "outcome"


class Flaw(Struct, frozen=True):
    cause: str
    """One of a few phrases, which a table counts."""
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


class Outcome(Struct, Generic[M], frozen=True, omit_defaults=True):
    made: M | None
    flaws: tuple[Flaw, ...] = ()
    """Empty if what was made is accepted."""
    repaired: bool = False


class Result(NamedTuple, Generic[C, M]):
    case: C
    setting: str
    outcome: Outcome[M]


class CaseGenerator(Suite[C], Generic[C, M]):
    """A suite whose jobs have no agent, and each make one thing. Its score is the yield."""

    made_type: type[M]
    selects_cases, tracks_code = True, False

    @abstractmethod
    async def make(self, case: C, chat: Chat) -> Outcome[M]: ...

    async def play(self, case: C, chat: Chat) -> None:
        outcome = await self.make(case, chat)
        verdict = " ".join(f"{flaw}." for flaw in outcome.flaws) or "Accepted."
        await chat.insert(case.id, verdict, notes={_NOTE: msgspec.to_builtins(outcome)})

    async def grade(self, case: C, transcript: Transcript, ask: Ask) -> list[Score]:
        accepted = not self.outcome_of(transcript).flaws
        (blank,) = case.unscored(transcript.turns[-1].reply)
        return [replace(blank, value=float(accepted))]

    def outcome_of(self, transcript: Transcript) -> Outcome[M]:
        kind: Any = Outcome
        outcome: Outcome[M] = msgspec.convert(
            transcript.turns[-1].notes[_NOTE], kind[self.made_type]
        )
        return outcome
