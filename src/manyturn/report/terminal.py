"""Blocks and conversations for a terminal. No text in them is ever read as markup."""

from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.text import Text

from manyturn.core.table import Table
from manyturn.core.text import printable
from manyturn.report import blocks as kinds
from manyturn.report.blocks import Block, Command, Excerpt, Heading, Note, cell

_MOST_LINES = 14
_PROSE_WIDTH = 100
_LONG = 40
_ROLE_STYLES = {"system": "dim", "user": "cyan"}


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def show(blocks: Iterable[Block], console: Console) -> None:
    for block in blocks:
        if isinstance(block, Heading):
            console.print(plain(block.text, "bold"), end="\n\n", soft_wrap=True)
        elif isinstance(block, kinds.Text):
            label = plain(f"{block.label}. " * bool(block.label), "bold")
            text = Text.assemble(label, plain(block.text), style="yellow" * block.alarming)
            # A warning is not wrapped, so that a search of a log finds it.
            _show_wrapped(text, console, wrap=not block.alarming)
            console.print()
        elif isinstance(block, Excerpt):
            console.print(plain(block.title, "bold green" if block.passed else "bold red"))
            show_conversation(({"role": a, "content": b} for a, b in block.labelled()), console)
            console.print()
        elif isinstance(block, Command):
            _show_wrapped(plain(block.lead), console)
            console.print(plain(f"  {block.line}", "cyan"), end="\n\n", soft_wrap=True)
        elif isinstance(block, Note):
            console.print(plain(block.text, "yellow" if block.alarming else "dim"), soft_wrap=True)
        else:
            _show_table(block, console)


def show_conversation(messages: Iterable[Mapping[str, str]], console: Console) -> None:
    for message in messages:
        lines = [line.rstrip() for line in message["content"].splitlines() if line.strip()]
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"… ({len(lines) - _MOST_LINES} more lines)"]
        role = message["role"]
        text = plain("\n".join(lines), _ROLE_STYLES.get(role, ""))
        for number, line in enumerate(text.wrap(console, max(20, console.width - 13))):
            line.rstrip()
            console.print(Text.assemble((f"  {'' if number else role:<11}", "dim"), line))


def _show_table(table: Table, console: Console) -> None:
    """Pads the columns itself, since Rich would cut or wrap figures to fit a narrow terminal."""
    lines = [[column.heading for column in table.columns]]
    for row in table.rows:
        lines.append([printable(cell(row[column.key], column.style)) for column in table.columns])
    widths = [max(Text(text).cell_len for text in column) for column in zip(*lines, strict=True)]
    beside = _columns_that_fit(table, widths, max(console.width, _PROSE_WIDTH))
    if table.title:
        console.print(plain(table.title, "bold"), soft_wrap=True)
    if groups := table.groups():
        console.print(Text(_group_headings(groups, widths), "dim"), soft_wrap=True)
    for number, line in enumerate(lines):
        padded = []
        for text, width, column in zip(line[:beside], widths, table.columns, strict=False):
            room = " " * (width - Text(text).cell_len)
            padded.append(text + room if column.style == "text" else room + text)
        style = "" if number else "dim"
        console.print(Text(f"  {'  '.join(padded)}".rstrip(), style), soft_wrap=True)
        for heading, text in zip(lines[0][beside:], line[beside:], strict=True):
            if number and text not in ("", cell(None, "text")):
                console.print(Text.assemble((f"    {heading}: ", "dim"), text), soft_wrap=True)
    if table.note:
        _show_wrapped(plain(table.note, "dim"), console, indent=2)
    console.print()


def _columns_that_fit(table: Table, widths: Sequence[int], room: int) -> int:
    """How many columns stand side by side. Long texts at the end go under their row instead."""
    fitting = len(widths)
    while fitting > 2 and sum(widths[:fitting]) + 2 * fitting > room:
        fitting -= 1
    below = range(fitting, len(widths))
    is_prose = all(table.columns[place].style == "text" for place in below)
    return fitting if is_prose and any(widths[place] > _LONG for place in below) else len(widths)


def _group_headings(groups: Sequence[tuple[str, range]], widths: list[int]) -> str:
    """The line above the columns' headings. It widens a column whose group needs the room."""
    line = ""
    for name, span in groups:
        heading = printable(name)
        room = sum(widths[place] + 2 for place in span) - 2 - Text(heading).cell_len
        widths[span.start] += max(0, -room)
        line += f"  {heading}" + (" " + "─" * (room - 1) if name and room > 2 else " " * room)
    return line.rstrip()


def _show_wrapped(text: Text, console: Console, indent: int = 0, wrap: bool = True) -> None:
    width = max(20, min(console.width, _PROSE_WIDTH) - indent)
    for line in text.wrap(console, width) if wrap else [text]:
        line.rstrip()
        console.print(Text(" " * indent) + line, soft_wrap=True)
