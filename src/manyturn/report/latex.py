"""A report's tables as LaTeX, for a paper. No text in them can become a command."""

import re
from collections.abc import Iterable

from manyturn.core.table import Column, Table
from manyturn.core.text import printable
from manyturn.report.blocks import Block, Heading, cell

_PREAMBLE = r"% These tables need \usepackage{booktabs,adjustbox}"
_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # After a row's end, they would be its options.
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "κ": r"$\kappa$",
    }
)


def to_latex(blocks: Iterable[Block]) -> str:
    """A `table` for each table among the blocks. Its caption names the section that it is in."""
    parts, section = [_PREAMBLE], ""
    for block in blocks:
        if isinstance(block, Heading):
            section = block.text
        elif isinstance(block, Table):
            parts.append(_table(block, section))
    return "\n\n".join(parts) + "\n"


def _table(table: Table, section: str) -> str:
    title = ": ".join(filter(None, (section, table.title)))
    alignment = "".join("l" if column.style == "text" else "r" for column in table.columns)
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_escape(f'{title}. {table.note}')}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *_groups(table),
        _row(_escape(column.heading) for column in table.columns),
        r"\midrule",
        *(_row(_cell(row[column.key], column) for column in table.columns) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _groups(table: Table) -> list[str]:
    """The line of headings that span several columns, and the rules under them."""
    if not (groups := table.groups()):
        return []
    headings = (rf"\multicolumn{{{len(span)}}}{{c}}{{{_escape(name)}}}" for name, span in groups)
    rules = (rf"\cmidrule(lr){{{span.start + 1}-{span.stop}}}" for name, span in groups if name)
    return [_row(headings), " ".join(rules)]


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(value: object, column: Column) -> str:
    text = _escape(cell(value, column.style))
    return text if column.style == "text" else text.replace("-", "$-$")


def _escape(text: str) -> str:
    escaped = " ".join(printable(text).split()).translate(_ESCAPES)
    return re.sub("`([^`]+)`", r"\\texttt{\1}", escaped).replace("--", "-{}-")
