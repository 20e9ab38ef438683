"""A scenario as the run stores it, its settings, and its single-turn twins."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from manyturn.core.case import Case, Logged, Score
from manyturn.core.errors import InputError, unknown
from manyturn.core.hashing import digest
from manyturn.core.messages import Tool, ToolCall
from manyturn.core.tokens import format_size, parse_size
from manyturn.core.transcript import Kind, Turn
from manyturn.graders.checks.patterns import PLACEHOLDER
from manyturn.graders.checks.registry import OUTCOME, NamedCheck
from manyturn.suites.scenarios.environments import ScenarioEnvironment
from manyturn.suites.simulated_user import SimulatedUser

TASK = "scenarios"


class StepNotes(Struct, frozen=True, omit_defaults=True):
    step: int | None = None
    """The number of the step that the turn plays. A turn that a setting added has none."""
    closing: bool = False
    """A simulated user's last words, or its yes once all was told."""


def step_of(turn: Turn) -> int | None:
    return turn.read_notes(StepNotes).step


class ScenarioStep(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One turn of the file: a scripted message, or all that a simulated user says."""

    user: str = ""
    simulate: SimulatedUser | None = None
    kind: Kind = "question"
    gold: str | None = None
    checks: tuple[NamedCheck, ...] = ()
    each: tuple[NamedCheck, ...] = ()
    """Checks that each reply must pass by itself, where a simulated user gets several."""

    @property
    def all_checks(self) -> tuple[NamedCheck, ...]:
        return (*self.checks, *self.each)

    def unchecked(self) -> "ScenarioStep":
        return replace(self, checks=(), each=())

    @property
    def script(self) -> tuple[str, SimulatedUser | None, str | None]:
        """The fields that decide what is said, as opposed to how it is graded."""
        return self.user, self.simulate, self.gold


class ScenarioCase(Case, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    """The case that its scores name. This is the id, or for a twin the id of its scenario."""
    family: str
    """The id in the file, which the variants of one scenario share."""
    steps: tuple[ScenarioStep, ...]
    overall: tuple[NamedCheck, ...] = ()
    system: str = ""
    single: str = ""
    tools: tuple[Tool, ...] = ()
    only_listed_calls: bool = False
    """A tool call that `results` lacks leaves the conversation unscored from there on."""
    environment: ScenarioEnvironment | None = None
    critical: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    """The values of this variant. They are already in its texts, and a bot may take them too."""
    captured: tuple[str, ...] = ()
    """The named groups of its `regex` checks."""
    reused: tuple[str, ...] = ()
    """Those of them that its own texts hold as placeholders."""
    results: tuple[ToolCall, ...] = ()
    """What its tools return for particular arguments."""
    metadata: dict[str, Any] = field(default_factory=dict)
    log: Logged | None = None

    def stored_digest(self) -> bytes:
        """It leaves out what older releases did not store, so that their runs still match."""
        return digest(replace(self, variables={}, captured=()))

    def reused_in(self, *parts: object) -> set[str]:
        """The values from earlier replies that these parts of the scenario need."""
        return {*self.reused}.intersection(PLACEHOLDER.findall(repr(parts)) if self.reused else ())

    def checked(self) -> list[int]:
        """The numbers of the steps that have checks, counted from 1."""
        return [number for number, step in enumerate(self.steps, 1) if step.all_checks]

    def last_checked(self) -> int:
        """The number of the last step that has checks, or else of the last step."""
        return max(self.checked(), default=len(self.steps))

    def simulates(self, end: int | None = None) -> bool:
        """Whether a simulated user speaks in the steps up to `end`."""
        return any(step.simulate for step in self.steps[:end])

    def checks(self) -> list[NamedCheck]:
        return [*(check for step in self.steps for check in step.all_checks), *self.overall]

    def checks_of(self, score: Score) -> tuple[NamedCheck, ...]:
        return self.steps[score.turn - 1].all_checks if score.turn else self.overall

    def unscored(self, cause: str) -> list[Score]:
        """A blank score for each checked turn, and one with no turn for any `overall` checks."""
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


SINGLE, MULTI = "single", "multi"
IRRELEVANT, SWITCH, PADDED = "irrelevant", "switch", "padded"
SETTINGS = (SINGLE, MULTI, IRRELEVANT, SWITCH, PADDED)

_USUAL = {IRRELEVANT: "3", SWITCH: "1", PADDED: "2k"}
_RANGES = {IRRELEVANT: range(1, 21), SWITCH: range(1, 6), PADDED: range(100, 1_000_001)}


def label(setting: str) -> str:
    """The full name of a setting, in which a stress setting shows its amount: `padded@2k`."""
    name, at, amount = setting.partition("@")
    if name not in SETTINGS or (at and name not in _USUAL):
        raise unknown("setting", setting, SETTINGS)
    if name not in _USUAL:
        return name
    amount, allowed = amount if at else _USUAL[name], _RANGES[name]
    if not re.match("[1-9]", amount) or parse_size(amount) not in allowed:
        bounds = f"{allowed[0]} to {format_size(allowed[-1])}"
        raise InputError(f"In {setting!r}, give from {bounds}, as in {name}@{_USUAL[name]}.")
    return f"{name}@{format_size(parse_size(amount))}"


def twins(scenario: ScenarioCase, *, of_simulated: bool = True) -> Iterator[ScenarioCase]:
    """The single-turn twin of each checked turn: one message, and only that turn's checks.

    Checks on the whole conversation have a twin if an outcome is among them, or if no turn has
    checks of its own. A turn that needs a value from an earlier reply has none. Without
    `of_simulated`, a turn with or after a simulated user has one only through `single`.
    """
    checked = scenario.checked()
    ends = checked or [len(scenario.steps)]
    for end in ends:
        *before, last = scenario.steps[:end]
        message = scenario.single if end == ends[-1] else ""
        if not message and (of_simulated or not scenario.simulates(end)):
            message = _joined(scenario, end)
        if not message or scenario.reused_in(message, last.checks):
            continue
        if len(ends) == 1 and not (checked and scenario.overall):
            yield scenario  # It has the same single score in every setting.
            continue
        steps = (*(step.unchecked() for step in before), last)
        twin_id = f"{scenario.id} (turn {end} alone)"
        yield replace(scenario, id=twin_id, steps=steps, overall=(), single=message)
    if checked and any(check.name == OUTCOME for check in scenario.overall):
        steps = tuple(step.unchecked() for step in scenario.steps)
        yield from twins(replace(scenario, id=f"{scenario.id} (outcome alone)", steps=steps))


def one_message(twin: ScenarioCase) -> str:
    return twin.single or _joined(twin, twin.last_checked())


def _joined(scenario: ScenarioCase, end: int) -> str:
    """The messages up to step `end` as one. A simulated user gives its goal and facts."""
    steps = [step for step in scenario.steps[:end] if step.kind != "filler"]
    return "\n\n".join(
        step.simulate.one_message() if step.simulate else step.user for step in steps
    )
