"""A position inside a user's file."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

from manyturn.core.errors import InputError
from manyturn.files.origin import Origin, Trail
from manyturn.files.shapes import convert

T = TypeVar("T")


@dataclass(slots=True)
class Place:
    origin: Origin = field(default_factory=Origin)
    trail: Trail = ()

    def __truediv__(self, step: str | int) -> "Place":
        return Place(self.origin, (*self.trail, step))

    def __str__(self) -> str:
        return self.origin.place(self.trail)

    def convert(self, value: Any, kind: type[T]) -> T:
        return convert(value, kind, self.origin, self.trail)

    def error(self, problem: str) -> InputError:
        return self.origin.error(problem, self.trail)

    def items(self, value: Any) -> list[tuple[Any, "Place"]]:
        """A list's items. One value stands for a list of one, and a blank for none."""
        if isinstance(value, list | tuple):
            return [(item, self / index) for index, item in enumerate(value)]
        return [] if value in (None, "") else [(value, self)]
