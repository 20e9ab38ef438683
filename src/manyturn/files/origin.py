"""Where a value came from, so that an error can point at it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from manyturn.core.errors import InputError

Trail: TypeAlias = tuple[str | int, ...]
"""The keys and indices that lead to a value."""


@dataclass(frozen=True)
class Origin:
    path: Path | None = None
    line: int | None = None
    record: int | None = None
    lines: dict[Trail, int] = field(default_factory=dict, repr=False)
    """The lines of inner values, where the format tells them."""

    def place(self, trail: Trail = ()) -> str:
        enclosing = (trail[:length] for length in range(len(trail), 0, -1))
        line = next((self.lines[part] for part in enclosing if part in self.lines), self.line)
        parts = [self.path, line and f"line {line}", self.record and f"record {self.record}"]
        return ", ".join(str(part) for part in parts if part)

    def alias(self, name: Trail, written: Trail) -> None:
        """Notes that a value is written under another key, such as `model` for `models`."""
        if written in self.lines:
            self.lines.setdefault(name, self.lines[written])

    def error(self, problem: str, trail: Trail = ()) -> InputError:
        place = self.place(trail)
        return InputError(f"{place}: {problem}" if place else problem[:1].upper() + problem[1:])

    @contextlib.contextmanager
    def blame(self, *trail: str | int) -> Iterator[None]:
        """Points any `InputError` raised inside at this value, if it came from this file."""
        try:
            yield
        except InputError as error:
            if trail[:1] not in self.lines:
                raise
            raise InputError(f"{self.place(trail)}: {error}") from None


def format_trail(trail: Trail) -> str:
    """`shards[2].shard`, as a user would write it."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in trail)
    return "".join(steps).removeprefix(".")
