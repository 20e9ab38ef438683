"""Everything that the viewer and the HTML report show of a run, read at one moment."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from manyturn.core.config import Config
from manyturn.diagnosis.diagnoser import Diagnosis, stored_diagnosis
from manyturn.diagnosis.fix.results import Fix, stored_fixes
from manyturn.diagnosis.shrinker import Shrunk, stored_shrinks
from manyturn.engine.suite import Suite
from manyturn.report.scores import ScoreTable
from manyturn.report.summary import Summary, summarise
from manyturn.store.reader import Reader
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
        summary, diagnosis = summarise(store, folder), stored_diagnosis(store, suite)
        shrunk, fixes = stored_shrinks(store), stored_fixes(store)
        return cls(folder, config, definition, suite, summary, scores, diagnosis, shrunk, fixes)

    @property
    def name(self) -> str:
        return self.folder.resolve().name
