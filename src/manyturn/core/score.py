"""The result of grading."""

from typing import Any, NamedTuple

from msgspec import Struct

from manyturn.core.messages import Flag


class Unit(NamedTuple):
    """What repeats repeat."""

    cluster: str
    case: str
    turn: int | None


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
    def unit(self) -> Unit:
        return Unit(self.cluster or self.case, self.case, self.turn)

    @property
    def pairs_on(self) -> Unit | str:
        """What it has in common with its baseline's score."""
        return self.twin or self.unit

    def __post_init__(self) -> None:
        if self.value is not None and not 0 <= self.value <= 1:
            raise ValueError(f"a score must lie in 0–1, not {self.value}")
