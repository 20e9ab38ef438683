"""Figures in rows, ready for any way of showing them."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct

Style = Literal[
    "text", "count", "percent", "share", "change", "points", "dollars", "decimal", "fine"
]


class Column(NamedTuple):
    key: str
    heading: str
    style: Style = "text"


AGENT, TASK, SETTING = (Column(it, it.capitalize()) for it in ("agent", "task", "setting"))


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
