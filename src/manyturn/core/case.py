"""A case, which is what a conversation is about, and the scores that it earns."""

from typing import Any, NamedTuple

from msgspec import Struct

from manyturn.core.hashing import digest
from manyturn.core.messages import Flag

CAN_ONLY_FAIL = "can_only_fail"
"""In a score's details: rules can fail it, and a pass needs a verdict that the run cannot give."""


class Unit(NamedTuple):
    """The (cluster, case, turn) key shared by all repeats of a score."""

    cluster: str
    case: str
    turn: int | None


class Verdict(Struct, frozen=True, omit_defaults=True):
    """What a check says of the turns that it graded."""

    value: float | None
    """In 0–1, or None if they could not be graded, and then `reason` gives the cure."""
    reason: str = ""
    flags: tuple[Flag, ...] = ()
    details: dict[str, Any] = {}
    answer: str | None = None
    """The answer that was found in the reply."""


class Score(Struct, frozen=True, kw_only=True):
    """A value in 0–1, or None for unscored, in which case `reason` gives the cause."""

    task: str
    case: str
    value: float | None
    reason: str = ""
    turn: int | None = None
    """The turn, counted from 1, where a case is scored turn by turn. Gaps pair on it."""
    cluster: str | None = None
    """Scores that share a cluster are not independent. By default it is the case."""
    twin: str | None = None
    """Gaps pair on this instead, where the baseline asks a turn as a case of its own."""
    critical: bool = False
    """Anything less than 1 here fails a gate, whatever the mean."""
    grader: str = ""
    version: str = ""
    answer: str | None = None
    flags: tuple[Flag, ...] = ()
    details: dict[str, Any] = {}

    @property
    def key(self) -> tuple[str, str, int | None]:
        """What tells it from the other scores of its conversation."""
        return self.task, self.case, self.turn

    @property
    def failed(self) -> bool:
        """Whether it is scored, and below 1."""
        return self.value not in (None, 1)

    @property
    def undecided(self) -> bool:
        """Whether it is unscored only because no judge decided it.

        Such scores are not missing at random, so a mean that leaves them out is biased.
        """
        has_nothing_to_judge = Flag.TASK_FAULT in self.flags and CAN_ONLY_FAIL in self.details
        return self.value is None and (Flag.NO_JUDGE in self.flags or has_nothing_to_judge)

    @property
    def unit(self) -> Unit:
        return Unit(self.cluster or self.case, self.case, self.turn)

    @property
    def pairs_on(self) -> Unit | str:
        """What it has in common with its baseline's score."""
        return self.twin or self.unit

    def __post_init__(self) -> None:
        if self.value is not None and not 0 <= self.value <= 1:
            raise ValueError(f"a score must lie in 0–1, not {self.value}")


class Case(Struct, frozen=True, kw_only=True):
    """Suites add their own fields. The run stores every case, so fields must fit in JSON."""

    id: str
    task: str

    def unscored(self, cause: str) -> list[Score]:
        """One blank for each score that the case is due.

        A case that is scored turn by turn, or that bundles several tests, overrides this, so that
        what is missing from a report is counted in the same unit as what is there.
        """
        return [Score(task=self.task, case=self.id, value=None, reason=cause)]

    def stored_digest(self) -> bytes:
        """The digest by which a stored run notices that the case has changed."""
        return digest(self)


class Logged(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a chat's log holds besides its turns and metadata. A case keeps it as `log`."""

    id: str
    started: str | None = None
    """The time of its first message, in ISO form. `Turn.time` counts from it."""
    rating: float | None = None
    """The user's rating of the whole chat, in 0–1."""
    greeting: str = ""
    """What the agent said before the user spoke."""
    unanswered: str = ""
    """What the user said at the end, and got no reply to."""


class AbsentCase(Case, frozen=True, kw_only=True):
    """Stands for a case that an imported log names and does not hold."""

    absent: bool = True
