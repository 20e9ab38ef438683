"""Grouping values, and the tables of figures that reports are made of."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import groupby
from typing import Any, Literal, NamedTuple, TypeVar

from msgspec import Struct

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def group_by(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    return collect((key(item), item) for item in items)


def collect(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    """Groups (key, value) pairs by key."""
    groups: dict[K, list[T]] = {}
    for group, value in pairs:
        groups.setdefault(group, []).append(value)
    return groups


Style = Literal[
    "text", "count", "percent", "share", "change", "points", "dollars", "decimal", "fine"
]


class Column(NamedTuple):
    key: str
    heading: str
    style: Style = "text"
    group: str = ""
    """A heading that it shares with the columns beside it."""

    @property
    def full_heading(self) -> str:
        """For a format that has only one line of headings."""
        return f"{self.group}: {self.heading}" if self.group else self.heading


AGENT, TASK, SETTING = (Column(key, key.capitalize()) for key in ("agent", "task", "setting"))


def interval_column(style: Style) -> Column:
    return Column("interval", "95% interval", style)


class Table(Struct, frozen=True):
    """Rows hold raw values, with shares in 0–1. A pair in a cell is an interval."""

    name: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[dict[str, Any]]
    note: str = ""
    detail: bool = False
    """`report` shows it, and the shorter report at the end of a run does not."""
    paper: bool = False
    """It reproduces a table of the suite's paper, so a report shows it only when asked to."""

    def groups(self) -> list[tuple[str, range]]:
        """Each run of columns with one `group`, and their places. It is empty if none has any."""
        runs = groupby(range(len(self.columns)), lambda place: self.columns[place].group)
        places = ((name, list(run)) for name, run in runs)
        groups = [(name, range(run[0], run[-1] + 1)) for name, run in places]
        return groups if any(name for name, _ in groups) else []
