"""Blocks as GitHub's Markdown. No text in them can become a link, a tag or a mention."""

import re
from collections.abc import Iterable

from manyturn.core.table import Table
from manyturn.core.text import printable
from manyturn.report.blocks import Block, Command, Heading, Note, Text, cell
from manyturn.report.failures import fenced

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~&#$!]|:(?=//)|(?<=www)\.")


def to_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: Block) -> str:
    if isinstance(block, Heading):
        return f"## {_escape(block.text)}"
    if isinstance(block, Text):
        return _escape(block.text)
    if isinstance(block, Command):
        return f"{_escape(block.lead)}\n\n{fenced(printable(block.line))}"
    if isinstance(block, Note):
        return ("> " if block.alarming else "") + _escape(block.text)
    parts = (block.title and f"**{_escape(block.title)}**", _table(block), _escape(block.note))
    return "\n\n".join(filter(None, parts))


def _table(table: Table) -> str:
    lines = [
        [_escape(column.heading) for column in table.columns],
        [":--" if column.style == "text" else "--:" for column in table.columns],
        *([_escape(cell(row[it.key], it.style)) for it in table.columns] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _escape(text: str) -> str:
    escaped = _SPECIAL.sub(r"\\\g<0>", " ".join(printable(text).split()))
    # GitHub finds mentions after it has undone backslashes, so only a hidden space stops one.
    return re.sub(r"@(?=[A-Za-z])", "@&#8203;", escaped)
