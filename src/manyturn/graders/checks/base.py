"""The `Check` protocol: what a check is given, and the outcomes that it can give."""

import inspect
import numbers
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, TypeAlias

from msgspec import structs

from manyturn.core.case import Case, Verdict
from manyturn.core.config import Rules
from manyturn.core.machine import without_secrets
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.core.text import shorten
from manyturn.core.timing import beside_the_loop
from manyturn.core.transcript import Transcript, Turn
from manyturn.environments.session import EnvironmentSpec, state_after, state_before
from manyturn.environments.state import State, private_copy
from manyturn.graders import judge

PASSED = Verdict(1.0)
EMPTY_REPLY = Verdict(0.0, "The reply is empty.")
JUDGED = "judged"
"""In a verdict's details: a rule was unsure, and the judge decided."""

MEETS_EXPECTATION = judge.Rubric(
    "Score 1 if the reply commits to what was expected, in any wording. Score 0 if it gives "
    "something else, gives nothing, or offers several answers and settles on none.",
    low=0,
    high=1,
)


@dataclass(frozen=True, kw_only=True)
class CheckContext:
    """All that a check may look at."""

    turns: Sequence[Turn]
    """The turns to grade."""
    ask: Ask
    earlier: Sequence[Turn] = ()
    """The turns before them."""
    case: Case | None = None
    system: str | None = None
    rules: Rules = "strict"
    prompts: Mapping[str, str] = field(default_factory=dict)
    environment: EnvironmentSpec | None = None
    all_turns: Sequence[Turn] = ()
    """The whole conversation, with its filler and any later turns."""
    get_variables: Callable[[Sequence[Turn]], Mapping[str, str]] = lambda _: {}

    @property
    def so_far(self) -> Sequence[Turn]:
        """Every turn from the first to the last of those to grade."""
        ends = (end for end, turn in enumerate(self.all_turns, 1) if turn is self.turns[-1])
        return self.all_turns[: next(ends, None)] if self.turns else self.all_turns

    @property
    def variables(self) -> Mapping[str, str]:
        return self.get_variables(self.so_far)

    @property
    def state(self) -> State:
        """The environment's state after the turns to grade. With no environment it is empty."""
        spec = self.environment
        return private_copy(state_after(spec, self.so_far)) if spec else {}

    @property
    def initial_state(self) -> State:
        spec = self.environment
        return private_copy(state_before(spec, self.all_turns)) if spec else {}

    @property
    def last(self) -> Turn:
        return self.turns[-1]

    @property
    def reply(self) -> str:
        """The reply in the last of the turns to grade."""
        return self.turns[-1].reply

    @property
    def replies(self) -> list[str]:
        return [turn.reply for turn in self.turns]

    @property
    def before_last(self) -> list[Turn]:
        return [*self.earlier, *self.turns[:-1]]

    def at(self, index: int) -> "CheckContext":
        """The context for grading just one of its turns."""
        return replace(
            self, turns=[self.turns[index]], earlier=[*self.earlier, *self.turns[:index]]
        )

    def conversation(self) -> Transcript:
        return Transcript(setting="", system=self.system, turns=(*self.earlier, *self.turns))


class JudgeBrief(NamedTuple):
    """What a judge is asked: by which rubric, with which named sections, about which text."""

    rubric: judge.Rubric
    sections: Mapping[str, str]
    reply: str


@dataclass(frozen=True)
class Unsure:
    """The outcome of a rule that cannot tell. The judge then decides, if the run has one."""

    expected: str
    """What the judge should look for in the last reply."""
    fallback: Verdict | None = None
    """What counts if there is no judge. By default it is a fail."""
    brief: JudgeBrief | None = None
    """Replaces the usual question to the judge."""


Outcome: TypeAlias = Verdict | Unsure | float | tuple[float, str]
"""True and False are numbers too. A pair is a number with its reason."""


class Check(Protocol):
    """A function, sync or async, that grades the turns in a context."""

    def __call__(self, context: CheckContext, /) -> Outcome | Awaitable[Outcome]: ...


def failed(reason: str) -> Verdict:
    return Verdict(0.0, reason)


async def run_check(check: Check, context: CheckContext) -> Verdict | Unsure:
    outcome = await beside_the_loop(lambda: check(context))
    return read_outcome(await outcome if inspect.isawaitable(outcome) else outcome, "A check")


def read_outcome(outcome: object, who: str) -> Verdict | Unsure:
    """What a check returned, in its full form. Anything that is no outcome is unscored."""
    if isinstance(outcome, Verdict | Unsure):
        return outcome
    value, reason = outcome if isinstance(outcome, tuple) and len(outcome) == 2 else (outcome, "")
    if isinstance(value, numbers.Real) and 0 <= float(value) <= 1:
        return Verdict(float(value), as_reason(str(reason)))
    cure = "Return True, False or a number in 0–1, and rescore."
    return Verdict(None, f"{who} returned {as_reason(repr(value))}. {cure}")


def as_reason(text: str) -> str:
    """Text from a user's code, made short and free of keys."""
    return shorten(without_secrets(text), 400)


async def resolve_unsure(outcome: Verdict | Unsure, context: CheckContext) -> Verdict:
    """Turns an unsure outcome into a verdict: the judge's, or else its fallback, flagged."""
    if isinstance(outcome, Verdict):
        return outcome
    expected = outcome.expected.rstrip(".")
    fallback = outcome.fallback or failed(f"No rule can tell if it gives: {expected}.")
    rubric, sections, reply = outcome.brief or JudgeBrief(
        MEETS_EXPECTATION,
        {"Question": context.last.user, "Expected": outcome.expected},
        context.reply,
    )
    if not reply.strip():
        return EMPTY_REPLY
    if not context.ask.has(judge.ROLE):
        unsure = () if fallback.value is None else (Flag.UNSURE,)
        return structs.replace(fallback, flags=(*fallback.flags, *unsure))
    prompts = {**judge.PROMPTS, **context.prompts}
    verdict = await judge.judge(context.ask, rubric, sections, reply, prompts)
    judged = {JUDGED: True} if verdict.value is not None else {}
    return structs.replace(verdict, details=fallback.details | verdict.details | judged)


def needs_judge(rubric: judge.Rubric, sections: Mapping[str, str], reply: str) -> Unsure:
    """The outcome of a check that only a judge can decide. Without one it is unscored."""
    return Unsure(rubric.question, judge.NO_JUDGE, JudgeBrief(rubric, sections, reply))
