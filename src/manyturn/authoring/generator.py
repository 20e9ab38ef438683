"""`CaseGenerator`: a suite whose jobs each try to make one case, such as from a seed question."""

import logging
from abc import abstractmethod
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Case, Score
from manyturn.core.errors import InputError
from manyturn.core.model import Ask
from manyturn.core.text import count
from manyturn.core.transcript import Transcript
from manyturn.engine.chat import Chat
from manyturn.engine.suite import Suite
from manyturn.suites.questions import sources
from manyturn.suites.questions.question import Question, ReadingOptions

C = TypeVar("C", bound=Case)
M = TypeVar("M")

_NOTE = "outcome"


class Flaw(Struct, frozen=True):
    cause: str
    """One of a few phrases, which a table counts."""
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


class Attempt(Struct, Generic[M], frozen=True, omit_defaults=True):
    made: M | None
    flaws: tuple[Flaw, ...] = ()
    """Empty if what was made is accepted."""
    repaired: bool = False


class CaseAttempt(NamedTuple, Generic[C, M]):
    case: C
    setting: str
    outcome: Attempt[M]


class CaseGenerator(Suite[C], Generic[C, M]):
    """A suite whose jobs have no agent, and each make one thing. Its score is the yield."""

    made_type: type[M]
    selects_cases, tracks_code = True, False

    @abstractmethod
    async def make(self, case: C, chat: Chat) -> Attempt[M]: ...

    async def play(self, case: C, chat: Chat) -> None:
        outcome = await self.make(case, chat)
        verdict = " ".join(f"{flaw}." for flaw in outcome.flaws) or "Accepted."
        await chat.insert(case.id, verdict, notes={_NOTE: msgspec.to_builtins(outcome)})

    async def grade(self, case: C, transcript: Transcript, ask: Ask) -> list[Score]:
        accepted = not self.outcome_of(transcript).flaws
        (blank,) = case.unscored(transcript.turns[-1].reply)
        return [replace(blank, value=float(accepted))]

    def outcome_of(self, transcript: Transcript) -> Attempt[M]:
        kind: Any = Attempt
        outcome: Attempt[M] = msgspec.convert(
            transcript.turns[-1].notes[_NOTE], kind[self.made_type]
        )
        return outcome


log = logging.getLogger("manyturn")


class FromQuestions(CaseGenerator[Question, M]):
    case_type = Question
    options: ReadingOptions

    def files(self) -> list[Path]:
        return sources.data_files(self.config.data)

    def read(self) -> list[Question]:
        questions = sources.read_questions(self.files(), self.options)
        return sources.first_seeds(questions, self.config.limit)

    def with_facts(self) -> list[Question]:
        """Those that have something to tell piece by piece."""
        asked = [it for it in self.read() if not it.two_way]
        told = [replace(it, context=it.context or "\n".join(it.facts)) for it in asked]
        if not (usable := [it for it in told if it.context]):
            raise InputError(
                f"No question in {self.config.data[0]} has facts to tell apart. Give each a "
                "`context`, or sentences before the one that asks."
            )
        if left_out := len(told) - len(usable):
            log.warning("Left out: %s with no facts to tell.", count(left_out, "question"))
        return usable
