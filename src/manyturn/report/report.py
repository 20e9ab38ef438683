"""`Report`, which the Python interface returns."""

import io
import json

import msgspec
from rich.console import Console

from manyturn.report.blocks import to_markdown
from manyturn.report.figures import Gap, Row
from manyturn.report.outline import outline
from manyturn.report.summary import Summary
from manyturn.report.terminal import show


class Report:
    """A run's report. Print it, or leave it as the last line of a notebook's cell."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    @property
    def rows(self) -> list[Row]:
        return self._summary.rows

    @property
    def gaps(self) -> list[Gap]:
        return self._summary.gaps

    def to_json(self) -> str:
        analyses = [
            {"agent": analysis.agent, "name": analysis.table.name, "rows": analysis.table.rows}
            for analysis in self._summary.analyses
        ]
        return json.dumps(msgspec.to_builtins(self._summary) | {"analyses": analyses}, indent=2)

    def to_markdown(self, *, brief: bool = False) -> str:
        return to_markdown(outline(self._summary, brief))

    def show(self, *, brief: bool = False) -> None:
        """`brief` leaves out the finer analyses."""
        show(outline(self._summary, brief), Console())

    def __repr__(self) -> str:
        plain = Console(file=(text := io.StringIO()), force_jupyter=False, color_system=None)
        show(outline(self._summary), plain)
        return text.getvalue().rstrip()

    _repr_markdown_ = to_markdown
