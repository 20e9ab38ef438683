"""A run's scores as lightweight rows, paired with the baseline's, to filter and count."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from msgspec import Struct

from manyturn.core.table import group_by
from manyturn.engine.suite import Suite
from manyturn.stats.pairing import Baselines, falls_short
from manyturn.store.reader import Entry

ScoreKind = Literal["lost", "failed", "partial", "passed", "unscored", "flagged"]


class Selection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A filter on scores. Each mark on a chart links to one."""

    agent: str | None = None
    task: str | None = None
    setting: str | None = None
    outcome: ScoreKind | None = None
    case: str | None = None
    turn: int | None = None
    shards: int | None = None


def verdict_of(value: float | None) -> ScoreKind:
    if value is None:
        return "unscored"
    return "passed" if value == 1 else "failed" if value < 0.5 else "partial"


class ScoreTable:
    def __init__(self, entries: Sequence[Entry], baseline: str, suite: type[Suite[Any]]) -> None:
        self.entries, self.baseline = entries, baseline
        self.agents = list(dict.fromkeys(entry.agent for entry in entries))
        self.tasks = list(dict.fromkeys(entry.task for entry in entries))
        self.settings = list(dict.fromkeys(entry.setting for entry in entries))
        self.settings.sort(key=lambda setting: setting != baseline)
        others = (setting for setting in self.settings if setting != baseline)
        self.tested = list(filter(suite.is_under_test, others))
        self.by_job = group_by(entries, lambda entry: entry.job)
        self._baselines = Baselines(entry for entry in entries if entry.setting == baseline)
        self._lost = set(filter(self._falls_short, entries))

    def name_of(self, agent: str, setting: str) -> str:
        """The shortest label that tells this agent and setting from the run's others."""
        if len(self.agents) == 1:
            return setting
        return agent if len(self.settings) == 1 else f"{agent} · {setting}"

    def twin(self, entry: Entry) -> Entry | None:
        """The baseline's score to show beside this one."""
        return self._baselines.twin(entry) if entry.setting != self.baseline else None

    def counterpart(self, entry: Entry) -> Entry | None:
        """The score's twin. For a baseline's score, the first tested score whose twin it is."""
        paired = (other for other in self.entries if other.pairs_on == entry.pairs_on)
        tested = (other for other in paired if other.setting in self.tested)
        twins = (other for other in tested if self.twin(other) == entry)
        return self.twin(entry) or next(twins, None)

    def select(self, wanted: Selection) -> Sequence[Entry]:
        tests: dict[str, Callable[[Entry], bool]] = {
            "agent": lambda entry: entry.agent == wanted.agent,
            "task": lambda entry: entry.task == wanted.task,
            "setting": lambda entry: entry.setting == wanted.setting,
            "case": lambda entry: entry.unit.case == wanted.case,
            "turn": lambda entry: entry.unit.turn == wanted.turn,
            "shards": lambda entry: entry.shards == wanted.shards,
            "outcome": lambda entry: self._has(entry, wanted.outcome),
        }
        chosen = self.entries
        for name, test in tests.items():
            if getattr(wanted, name) is not None:
                chosen = list(filter(test, chosen))
        return chosen

    def _falls_short(self, entry: Entry) -> bool:
        twin = self.twin(entry) if entry.setting in self.tested else None
        return twin is not None and falls_short(entry.value, twin.value)

    def _has(self, entry: Entry, outcome: ScoreKind | None) -> bool:
        if outcome in ("lost", "flagged"):
            return entry in self._lost if outcome == "lost" else entry.flagged
        return verdict_of(entry.value) == outcome
