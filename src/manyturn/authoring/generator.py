"""`CaseGenerator`: a suite whose jobs each try to make one case, such as from a seed question."""

import logging
from abc import abstractmethod
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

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

Record = dict[str, Any]
"""One line of an output file."""

log = logging.getLogger("manyturn")


class Flaw(Struct, frozen=True):
    cause: str
    """One of a few fixed phrases, by which the summary table counts flaws."""
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}" if self.detail else self.cause


class Attempt(Struct, Generic[M], frozen=True, omit_defaults=True):
    made: M | None
    flaws: tuple[Flaw, ...] = ()
    """The reasons to reject what was made. With none, it is accepted."""
    repaired: bool = False


class _OutcomeNotes(Struct, Generic[M], frozen=True):
    outcome: Attempt[M]


class CaseAttempt(NamedTuple, Generic[C, M]):
    case: C
    setting: str
    outcome: Attempt[M]


class CaseGenerator(Suite[C], Generic[C, M]):
    """A suite whose jobs have no agent, and each make one case. An accepted case scores 1."""

    made_type: type[M]
    selects_cases, tracks_code = True, False

    @abstractmethod
    async def make(self, case: C, chat: Chat) -> Attempt[M]: ...

    async def play(self, case: C, chat: Chat) -> None:
        outcome = await self.make(case, chat)
        verdict = " ".join(f"{flaw}." for flaw in outcome.flaws) or "Accepted."
        await chat.insert(case.id, verdict, notes=_OutcomeNotes(outcome))

    async def grade(self, case: C, transcript: Transcript, ask: Ask) -> list[Score]:
        accepted = not self.outcome_of(transcript).flaws
        (blank,) = case.unscored(transcript.turns[-1].reply)
        return [replace(blank, value=float(accepted))]

    def outcome_of(self, transcript: Transcript) -> Attempt[M]:
        generic: Any = _OutcomeNotes
        notes: _OutcomeNotes[M] = transcript.turns[-1].read_notes(generic[self.made_type])
        return notes.outcome


class FromQuestions(CaseGenerator[Question, M]):
    case_type = Question
    options: ReadingOptions

    def files(self) -> list[Path]:
        return sources.data_files(self.config.data)

    def read(self) -> list[Question]:
        questions = sources.read_questions(self.files(), self.options)
        return sources.first_seeds(questions, self.config.limit)

    def with_facts(self) -> list[Question]:
        """The questions that have a context or facts, which can be told piece by piece."""
        asked = [seed for seed in self.read() if not seed.two_way]
        told = [replace(seed, context=seed.context or "\n".join(seed.facts)) for seed in asked]
        if not (usable := [seed for seed in told if seed.context]):
            raise InputError(
                f"No question in {self.config.data[0]} has facts to tell one by one. Give each a "
                "`context`, or sentences before the one that asks."
            )
        if left_out := len(told) - len(usable):
            log.warning("Left out: %s with no facts to tell.", count(left_out, "question"))
        return usable
