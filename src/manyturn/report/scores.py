"""A run's scores as light rows, each with its baseline's, to be filtered and counted."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

from msgspec import Struct

from manyturn.core.table import group_by
from manyturn.engine.suite import Suite
from manyturn.stats.intervals import Interval, clustered, difference_interval
from manyturn.stats.pairing import Baselines, falls_short
from manyturn.store.reader import Entry

ScoreKind = Literal["lost", "failed", "partial", "passed", "unscored", "flagged"]


class Selection(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Which scores are meant. It is what a mark on a chart links to."""

    agent: str | None = None
    task: str | None = None
    setting: str | None = None
    outcome: ScoreKind | None = None
    case: str | None = None
    turn: int | None = None
    shards: int | None = None


class Headline(Struct, frozen=True):
    """One agent's gap in one setting, over all tasks together."""

    agent: str
    setting: str
    baseline: float
    mean: float
    gap: Interval
    cases: int
    lost: int


def verdict_of(value: float | None) -> ScoreKind:
    if value is None:
        return "unscored"
    return "passed" if value == 1 else "failed" if value < 0.5 else "partial"


class ScoreTable:
    def __init__(self, entries: Sequence[Entry], baseline: str, suite: type[Suite[Any]]) -> None:
        self.entries, self.baseline = entries, baseline
        self.agents, self.tasks, self.settings = (
            list(dict.fromkeys(getattr(it, name) for it in entries))
            for name in ("agent", "task", "setting")
        )
        self.settings.sort(key=lambda it: it != baseline)
        self.tested = [it for it in self.settings if it != baseline and suite.is_under_test(it)]
        self.by_job: dict[str, list[Entry]] = defaultdict(list)
        self._baselines = Baselines(entry for entry in entries if entry.setting == baseline)
        for it in entries:
            self.by_job[it.job].append(it)
        self._lost = {it for it in entries if it.setting in self.tested and self._falls_short(it)}

    def name_of(self, agent: str, setting: str) -> str:
        """With no more than it takes to tell it from the run's others."""
        if len(self.agents) == 1:
            return setting
        return agent if len(self.settings) == 1 else f"{agent} · {setting}"

    def twin(self, entry: Entry) -> Entry | None:
        """The baseline's score to show beside it."""
        return self._baselines.twin(entry) if entry.setting != self.baseline else None

    def counterpart(self, entry: Entry) -> Entry | None:
        """Its twin, or for a baseline's score the first tested one that it is the twin of."""
        tested = (
            it for it in self.entries if it.pairs_on == entry.pairs_on and it.setting in self.tested
        )
        return self.twin(entry) or next((it for it in tested if self.twin(it) == entry), None)

    def is_lost(self, entry: Entry) -> bool:
        return entry in self._lost

    def select(self, wanted: Selection) -> Sequence[Entry]:
        tests: dict[str, Callable[[Entry], bool]] = {
            "agent": lambda it: it.agent == wanted.agent,
            "task": lambda it: it.task == wanted.task,
            "setting": lambda it: it.setting == wanted.setting,
            "case": lambda it: it.unit.case == wanted.case,
            "turn": lambda it: it.unit.turn == wanted.turn,
            "shards": lambda it: it.shards == wanted.shards,
            "outcome": lambda it: self._has(it, wanted.outcome),
        }
        chosen = self.entries
        for name, test in tests.items():
            if getattr(wanted, name) is not None:
                chosen = list(filter(test, chosen))
        return chosen

    @cached_property
    def headlines(self) -> list[Headline]:
        cells: dict[tuple[str, str], list[Entry]] = defaultdict(list)
        for it in self.entries:
            if it.value is not None and it.setting in self.tested:
                cells[it.agent, it.setting].append(it)
        places = ((agent, setting) for agent in self.agents for setting in self.tested)
        return [it for place in places for it in self._headline(*place, cells[place])]

    def _headline(self, agent: str, setting: str, entries: Sequence[Entry]) -> Iterator[Headline]:
        repeats = group_by(entries, lambda it: (it.task, it.unit))
        pairs = [
            (own[0], fmean(before), fmean(it.value or 0.0 for it in own))
            for own in repeats.values()
            if (before := self._baselines.values(own[0]))
        ]
        if pairs:
            differences = (
                ((it.task, it.unit.cluster), after - before) for it, before, after in pairs
            )
            yield Headline(
                agent,
                setting,
                baseline=fmean(before for _, before, _ in pairs),
                mean=fmean(after for _, _, after in pairs),
                gap=difference_interval(clustered(differences)),
                cases=len({(it.task, it.unit.case) for it, _, _ in pairs}),
                lost=sum(map(self.is_lost, entries)),
            )

    def _falls_short(self, entry: Entry) -> bool:
        twin = self.twin(entry)
        return twin is not None and falls_short(entry.value, twin.value)

    def _has(self, entry: Entry, outcome: ScoreKind | None) -> bool:
        if outcome in ("lost", "flagged"):
            return self.is_lost(entry) if outcome == "lost" else entry.flagged
        return verdict_of(entry.value) == outcome
