"""`Report`, which the Python interface returns."""

import io
import json
from pathlib import Path
from typing import Self

import msgspec
from rich.console import Console

from manyturn.core.job import FIX_JOB, Purpose
from manyturn.report.blocks import to_markdown
from manyturn.report.figures import Gap, Row
from manyturn.report.latex import to_latex
from manyturn.report.opening import Opening
from manyturn.report.outline import outline, outline_report
from manyturn.report.summary import Summary, summarise
from manyturn.report.terminal import show
from manyturn.store.reader import Reader
from manyturn.suites.registry import suite_of


class Report:
    """A run's report. Print it, or leave it as the last line of a notebook's cell."""

    def __init__(self, summary: Summary, opening: Opening | None = None) -> None:
        self._summary = summary
        self.opening = opening or summary.opening
        """The sentences that the report begins with."""

    @classmethod
    def of(cls, store: Reader, folder: Path) -> Self:
        if not (store.job(FIX_JOB) or next(store.scored_jobs(Purpose.EXPERIMENT), None)):
            return cls(summarise(store, folder))
        # These are slow to import, and most runs have no experiments.
        from manyturn.diagnosis.diagnoser import stored_diagnosis
        from manyturn.diagnosis.fix.results import stored_fixes
        from manyturn.report.diagnosis import typical_failures, with_findings

        diagnosis = stored_diagnosis(store, suite_of(store))
        summary = summarise(store, folder, typical_failures(diagnosis))
        return cls(summary, with_findings(summary.opening, diagnosis, stored_fixes(store), folder))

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

    def to_markdown(self, *, brief: bool = False, paper: bool = False) -> str:
        return to_markdown(outline_report(self._summary, self.opening, brief, paper))

    def to_latex(self) -> str:
        """Every table of figures, those of the suite's paper included."""
        return to_latex(outline(self._summary, paper=True))

    def show(self, *, brief: bool = False, paper: bool = False) -> None:
        """`brief` leaves out the finer analyses. `paper` adds those of the suite's paper."""
        show(outline_report(self._summary, self.opening, brief, paper), Console())

    def __repr__(self) -> str:
        plain = Console(file=(text := io.StringIO()), force_jupyter=False, color_system=None)
        show(outline_report(self._summary, self.opening), plain)
        return text.getvalue().rstrip()

    _repr_markdown_ = to_markdown
