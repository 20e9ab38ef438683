"""What an audit found, and the rules that tell free marks from chance."""

import math
from collections.abc import Sequence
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
    """The cases that "Yes." or "No." passed by chance, which are not free."""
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
        """What it has in common with the other agents' scores for the same question."""
        return self.job.setting, self.score.key

    @property
    def case(self) -> tuple[str, str]:
        return self.score.task, self.score.case


def free_and_lucky(results: Sequence[Result]) -> tuple[list[Result], list[Result]]:
    """The scores with marks, parted into those that were free and those that were lucky guesses.

    A guess is lucky if the opposite guess earns nothing there, since the check then tells the two
    apart. But a guess that wins more of a task's cases than a coin could is free in all of them.
    """
    earned = {(each.job.agent, each.place) for each in results if each.has_marks}

    def beats_opposite(each: Result) -> bool:
        opposite = OPPOSITES.get(each.job.agent or "")
        return bool(opposite) and (opposite, each.place) not in earned

    marked = group_by((each for each in results if each.has_marks), beats_opposite)
    free, guesses, lucky = marked.get(False, []), marked.get(True, []), []
    for group in group_by(guesses, lambda each: (each.score.task, each.job.setting)).values():
        for wins in group_by(group, lambda each: each.job.agent).values():
            if _chance_of(len(wins), len(group) - len(wins)) < _RISK:
                free += wins
            else:
                lucky += wins
    return free, lucky


def _chance_of(wins: int, losses: int) -> float:
    """The chance that a fair coin wins at least so many of these throws."""
    throws = wins + losses
    ways = term = 1
    for lost in range(losses):
        term = term * (throws - lost) // (lost + 1)
        ways += term
    return math.exp(math.log(ways) - throws * math.log(2))
