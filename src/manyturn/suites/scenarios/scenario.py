"""A scenario as the run stores it: checked, with its variables filled in."""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

from manyturn.core.case import Case, Score
from manyturn.core.config import Options
from manyturn.core.messages import Tool
from manyturn.core.transcript import Kind

TASK = "scenarios"
STEP = "step"
"""The note on a turn that says which step it plays. Turns that a setting adds have none."""

Text = Annotated[str, Meta(min_length=1)]


class Check(Struct, frozen=True):
    name: str
    value: Any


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
    checks: tuple[Check, ...] = ()
    each: tuple[Check, ...] = ()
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
    overall: tuple[Check, ...] = ()
    system: str = ""
    single: str = ""
    tools: tuple[Tool, ...] = ()
    critical: bool = False

    def checked(self) -> list[int]:
        """The numbers of the steps that have checks, counted from 1."""
        return [number for number, step in enumerate(self.steps, 1) if step.checked]

    def checks(self) -> list[Check]:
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
