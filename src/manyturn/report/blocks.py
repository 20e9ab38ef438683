"""The blocks that a report is made of, and those blocks as GitHub's Markdown."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import asdict

from manyturn.core.table import Style, Table
from manyturn.core.text import dollars, printable

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&#$!]|:(?=//)|(?<=www)\.")


class Heading(NamedTuple):
    text: str


class Note(NamedTuple):
    text: str
    alarming: bool = False


class Text(NamedTuple):
    text: str
    label: str = ""
    """A few words in bold that the paragraph begins with."""
    alarming: bool = False


class Command(NamedTuple):
    lead: str
    line: str


class Line(Struct, frozen=True):
    speaker: str
    """Empty for a remark of the report's own, such as that turns are left out."""
    text: str


class Excerpt(Struct, frozen=True, kw_only=True):
    """Part of a conversation, and what the grader said of it."""

    title: str
    lines: list[Line]
    verdict: str
    passed: bool

    def labelled(self) -> list[tuple[str, str]]:
        return [*((line.speaker, line.text) for line in self.lines), ("grader", self.verdict)]


Block: TypeAlias = Heading | Text | Command | Note | Table | Excerpt


def cell(value: Any, style: Style) -> str:
    """The value as text in a column's style. A tuple is an interval."""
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


def with_interval(figures: Any) -> dict[str, Any]:
    """A table row from a Struct's fields, with its `low` and `high` as the `interval` cell."""
    interval = None if figures.low is None else (figures.low, figures.high)
    return asdict(figures) | {"interval": interval}


def to_markdown(blocks: Iterable[Block]) -> str:
    """The blocks as Markdown. No text in them can become a link, a tag or a mention."""
    return "\n\n".join(map(_block, blocks)) + "\n"


def fenced(text: str) -> str:
    """The text in a Markdown fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"## {_escape(block.text)}"
    if isinstance(block, Text):
        label = f"**{_escape(block.label)}.** " * bool(block.label)
        return "> " * block.alarming + label + _escape(block.text)
    if isinstance(block, Excerpt):
        lines = (
            f"{who:>8}  " + text.replace("\n", "\n" + " " * 10) for who, text in block.labelled()
        )
        written = printable("\n".join(lines))
        return f"**{_escape(block.title)}**\n\n{fenced(written)}"
    if isinstance(block, Command):
        return f"{_escape(block.lead)}\n\n{fenced(printable(block.line))}"
    if isinstance(block, Note):
        return ("> " if block.alarming else "") + _escape(block.text)
    parts = (block.title and f"**{_escape(block.title)}**", _table(block), _escape(block.note))
    return "\n\n".join(filter(None, parts))


def _table(table: Table) -> str:
    lines = [
        [_escape(column.full_heading) for column in table.columns],
        [":--" if column.style == "text" else "--:" for column in table.columns],
        *([_escape(cell(row[col.key], col.style)) for col in table.columns] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _escape(text: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", " ".join(printable(text).split()))
    # GitHub finds mentions after it has undone backslashes, so only a hidden space stops one.
    return re.sub(r"@(?=[A-Za-z])", "@&#8203;", escaped)
