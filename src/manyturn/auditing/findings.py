"""What an audit found, and the rules that tell free marks from chance."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from manyturn.auditing.agents import OPPOSITES
from manyturn.core.case import Score
from manyturn.core.job import Job
from manyturn.core.table import group_by

_FLOOR = 0.1
"""A rule's score must pass this to count as marks, since BLEU gives any related text a little."""
_FULL_MARKS = 0.999
_JUDGE_PASSES = 0.5
"""A judge passes a reply that it gives more than this. It may rate a right one 8 of 10."""
_RISK = 0.001
"""How rarely a fair coin may do as well as a constant guess, for that guess to count as free."""

Cause = Literal["no-gold", "needs-tools", "needs-judge", "needs-helper", "unscored"]


class FreeCase(Struct, frozen=True, kw_only=True):
    """A case in which an agent that knows nothing earned marks."""

    task: str
    case: str
    setting: str
    agent: str
    score: float
    """The mean of the scores that it earned."""
    judged: bool
    """A judge gave some of them."""
    turns: list[int]
    """The turns that earned them, where the case is scored turn by turn."""
    reply: str
    """The start of the first reply that earned marks."""


class UnpassableCase(Struct, frozen=True, kw_only=True):
    """A case whose gold reply does not pass, or whose checks contradict each other."""

    task: str
    case: str
    reason: str
    settings: list[str]


class UnauditedCase(Struct, frozen=True, kw_only=True):
    """A case that the audit could not test in full."""

    task: str
    case: str
    cause: Cause
    reason: str
    settings: list[str]


class PassedAnswer(Struct, frozen=True, kw_only=True):
    """A planted wrong answer that passed."""

    task: str
    case: str
    setting: str
    by: Literal["judge", "rules"]
    reply: str
    reason: str


class Planted(Struct, frozen=True, kw_only=True):
    """How the wrong answers of one kind were graded."""

    kind: str
    planted: int
    judged: int
    """Those that the judge rated. Rules decided the others, or they are unscored."""
    passed: int
    """Those that the judge gave more than half marks."""
    passed_by_rules: int
    """Those that rules gave full marks, with no judge asked."""
    answers: list[PassedAnswer]


class Audit(Struct, frozen=True, kw_only=True):
    """The result of `manyturn audit`. Its fields are the keys that `--json` prints."""

    suite: str
    cases: int
    settings: list[str]
    agents: list[str]
    free: list[FreeCase]
    unpassable: list[UnpassableCase]
    unaudited: list[UnauditedCase]
    lucky: int
    """The cases in which a guess between two answers earned marks by chance."""
    planted: list[Planted]
    """Empty if there is no judge."""
    cost: float
    complete: bool
    """False if a budget, an outage or a fault left a conversation unscored."""
    stopped: str | None = None


class Result(NamedTuple):
    """One score of one agent."""

    job: Job
    score: Score
    judged: bool
    """A judge had a part in it."""

    @property
    def has_marks(self) -> bool:
        return (self.score.value or 0) > (_JUDGE_PASSES if self.judged else _FLOOR)

    @property
    def passes(self) -> bool:
        return (self.score.value or 0) > (_JUDGE_PASSES if self.judged else _FULL_MARKS)

    @property
    def place(self) -> tuple[str, tuple[str, str, int | None]]:
        """A key that every agent's score for the same question shares."""
        return self.job.setting, self.score.key

    @property
    def case(self) -> tuple[str, str]:
        return self.score.task, self.score.case


def free_and_lucky(results: Sequence[Result]) -> tuple[list[Result], list[Result]]:
    """The scores with marks, split into those that were free and those that were chance."""
    marked = [result for result in results if result.has_marks]
    lucky = {(guess.job.agent, guess.place): guess for guess in _lucky_guesses(marked)}
    answers = {(guess.place, guess.score.answer) for guess in lucky.values() if guess.score.answer}

    def is_chance(result: Result) -> bool:
        """Whether it is a lucky guess, or a reply that the grader read as one."""
        guessed = (result.job.agent, result.place) in lucky
        return guessed or (result.place, result.score.answer) in answers

    parted = group_by(marked, is_chance)
    return parted.get(False, []), parted.get(True, [])


def _lucky_guesses(marked: Sequence[Result]) -> Iterator[Result]:
    """The guesses that earned marks only where the check tells them from the opposite guess.

    There the opposite guess earns nothing, or the two share one mark, as they do when a question
    is asked in both orders. But a guess that wins more often in a task than a coin could is not
    lucky: the task's answers lean to one side.
    """
    values = {(result.job.agent, result.place): result.score.value or 0.0 for result in marked}
    wins: dict[tuple[str, str, str], list[Result]] = {}
    for result in marked:
        if (agent := result.job.agent or "") in OPPOSITES:
            opposite = values.get((OPPOSITES[agent], result.place))
            if not opposite:
                wins.setdefault((agent, result.score.task, result.job.setting), []).append(result)
            elif math.isclose(opposite + values[agent, result.place], 1):
                yield result
    for (agent, task, setting), won in wins.items():
        if _chance_of(len(won), len(wins.get((OPPOSITES[agent], task, setting), ()))) >= _RISK:
            yield from won


def _chance_of(wins: int, losses: int) -> float:
    """The chance that a fair coin wins at least so many of these throws."""
    throws = wins + losses
    ways = term = 1
    for lost in range(losses):
        term = term * (throws - lost) // (lost + 1)
        ways += term
    return ways / (1 << throws)
