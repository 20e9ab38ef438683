"""A scenario as the run stores it: checked, with its variables filled in."""

from typing import Annotated

from msgspec import Meta, Struct, field

from manyturn.core.case import Case, Score
from manyturn.core.config import Options, Text
from manyturn.core.messages import Tool
from manyturn.core.transcript import Kind, Turn
from manyturn.graders.checks.registry import NamedCheck

TASK = "scenarios"


class StepNotes(Struct, frozen=True):
    step: int | None = None
    """The number of the step that the turn plays. A turn that a setting added has none."""


def step_of(turn: Turn) -> int | None:
    return turn.read_notes(StepNotes).step


class Persona(Options, frozen=True, kw_only=True):
    """A user whom a helper model plays."""

    goal: Text
    persona: str = ""
    facts: list[Text] = field(default_factory=list)
    max_turns: Annotated[int, Meta(ge=1, le=100)] = 8


class Step(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One turn of the file: a scripted message, or all that a simulated user says."""

    user: str = ""
    simulate: Persona | None = None
    kind: Kind = "question"
    gold: str | None = None
    checks: tuple[NamedCheck, ...] = ()
    each: tuple[NamedCheck, ...] = ()
    """What every reply must pass by itself, where a simulated user draws several."""

    @property
    def checked(self) -> bool:
        return bool(self.checks or self.each)


class Scenario(Case, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    """What its scores are filed under. It is the id, except in a twin of one of several turns."""
    family: str
    """The id in the file, which the variants of one scenario share."""
    steps: tuple[Step, ...]
    overall: tuple[NamedCheck, ...] = ()
    system: str = ""
    single: str = ""
    tools: tuple[Tool, ...] = ()
    critical: bool = False

    def checked(self) -> list[int]:
        """The numbers of the steps that have checks, counted from 1."""
        return [number for number, step in enumerate(self.steps, 1) if step.checked]

    def checks(self) -> list[NamedCheck]:
        return [*(it for step in self.steps for it in (*step.checks, *step.each)), *self.overall]

    def unscored(self, cause: str) -> list[Score]:
        """One for each checked turn, and one with no turn for the conversation as a whole."""
        turns: list[int | None] = [*self.checked(), *([None] if self.overall else [])]
        return [
            Score(
                task=self.task,
                case=self.name,
                cluster=self.family,
                turn=turn,
                value=None,
                reason=cause,
                critical=self.critical,
            )
            for turn in turns
        ]
