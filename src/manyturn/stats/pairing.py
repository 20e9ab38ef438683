"""Pairs a score with its baseline's. Gaps, the viewer and diagnoses all pair in this way."""

from collections.abc import Hashable, Iterable
from typing import Generic, Protocol, TypeVar

# With partial credit, a loss is a fall of at least this share of the other score and these points.
_SHARE, _POINTS = 0.25, 0.1
_ROUNDING = 1e-9


class Pairable(Protocol):
    """A score, with what is needed to find its baseline's."""

    @property
    def agent(self) -> str: ...

    @property
    def task(self) -> str: ...

    @property
    def pairs_on(self) -> Hashable: ...

    @property
    def repeat(self) -> int: ...

    @property
    def value(self) -> float | None: ...


S = TypeVar("S", bound=Pairable)


class Baselines(Generic[S]):
    """The scores of a run's baseline setting, by agent, task, and case or turn."""

    def __init__(self, scores: Iterable[S] = ()) -> None:
        self._repeats: dict[Hashable, list[S]] = {}
        for score in scores:
            self.add(score)

    def add(self, score: S) -> None:
        self._repeats.setdefault((score.agent, score.task, score.pairs_on), []).append(score)

    def values(self, score: Pairable) -> list[float]:
        """The baseline's scored repeats. A gap is measured from their mean."""
        return [other.value for other in self.repeats(score) if other.value is not None]

    def twin(self, score: Pairable) -> S | None:
        """The one baseline score to compare with, preferring a scored one, then the same repeat."""
        return min(
            self.repeats(score),
            key=lambda other: (other.value is None, other.repeat != score.repeat),
            default=None,
        )

    def repeats(self, score: Pairable) -> list[S]:
        return self._repeats.get((score.agent, score.task, score.pairs_on), [])


def falls_short(value: float | None, other: float | None) -> bool:
    """Whether the first score is far enough below the other to count as lost."""
    if value is None or other is None:
        return False
    return other - value >= max(_POINTS, _SHARE * other) - _ROUNDING
