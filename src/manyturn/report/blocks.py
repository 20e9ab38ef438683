"""What a report is made of, whatever it is then written as."""

from typing import Any, NamedTuple, TypeAlias

from manyturn.core.table import Style, Table
from manyturn.core.text import dollars


class Heading(NamedTuple):
    text: str


class Note(NamedTuple):
    text: str
    alarming: bool = False


class Text(NamedTuple):
    text: str


class Command(NamedTuple):
    lead: str
    line: str


Block: TypeAlias = Heading | Text | Command | Note | Table


def cell(value: Any, style: Style) -> str:
    if value is None:
        return "–"
    if isinstance(value, tuple):
        return f"{cell(value[0], style)} to {cell(value[1], style)}"
    match style:
        case "count":
            return f"{round(value):,}"
        case "percent":
            return f"{value:.1%}"
        case "share":
            return f"{value:z.0%}"
        case "change":
            return f"{value:+.0%}" if round(100 * value) else "0%"
        case "points":
            return f"{100 * value:+.1f}" if round(100 * value, 1) else "0.0"
        case "dollars":
            return dollars(value)
        case "decimal":
            return f"{value:z,.1f}"
        case "fine":
            return f"{value:z,.2f}"
    return str(value)
