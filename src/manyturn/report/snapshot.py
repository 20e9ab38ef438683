"""Everything that the viewer and the HTML report show of a run, read at one moment."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from manyturn.core.config import Config
from manyturn.core.description import Description
from manyturn.diagnosis.blame import MemoryFinding, Miss
from manyturn.diagnosis.diagnoser import Diagnosis, stored_diagnosis
from manyturn.diagnosis.fix.results import Fix, stored_fixes
from manyturn.diagnosis.shrinker import Shrunk, stored_shrinks
from manyturn.engine.suite import Suite
from manyturn.report.diagnosis import typical_failures, with_findings
from manyturn.report.opening import Opening
from manyturn.report.scores import ScoreTable
from manyturn.report.summary import Summary, summarise
from manyturn.store.reader import Entry, Reader
from manyturn.suites.registry import suite_of


@dataclass(frozen=True)
class RunSnapshot:
    folder: Path
    config: Config
    definition: dict[str, Any]
    suite: type[Suite[Any]]
    summary: Summary
    scores: ScoreTable
    diagnosis: Diagnosis | None
    shrunk: list[Shrunk]
    fixes: list[Fix]

    @classmethod
    def of(cls, folder: Path, store: Reader) -> Self:
        config, definition = store.config(), store.definition()
        suite = suite_of(store)
        scores = ScoreTable(store.index(), definition["baseline"], suite)
        diagnosis = stored_diagnosis(store, suite)
        summary = summarise(store, folder, typical_failures(diagnosis))
        shrunk, fixes = stored_shrinks(store), stored_fixes(store)
        return cls(folder, config, definition, suite, summary, scores, diagnosis, shrunk, fixes)

    @cached_property
    def misses(self) -> dict[Entry, Miss]:
        """The scores that a diagnosis put down to storing, retrieving or reading."""
        findings = self.diagnosis.findings if self.diagnosis else ()
        return {
            entry: miss
            for finding in findings
            if isinstance(finding, MemoryFinding)
            for miss in finding.misses
            for entry in self.scores.by_job[miss.conversation]
            if (entry.task, entry.unit.case) == (miss.task, miss.case)
        }

    @cached_property
    def opening(self) -> Opening:
        return with_findings(self.summary.opening, self.diagnosis, self.fixes, self.folder)

    @property
    def description(self) -> Description:
        return self.summary.description

    @property
    def name(self) -> str:
        return self.folder.resolve().name
