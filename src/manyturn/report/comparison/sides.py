"""Which agents of which runs are set beside each other, and how their runs differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from manyturn.core.errors import InputError, unknown
from manyturn.core.text import count
from manyturn.engine.definition import differences
from manyturn.report.figures import Figures
from manyturn.store import database
from manyturn.store.reader import Reader


@dataclass(frozen=True)
class Stored:
    path: Path
    started: str
    figures: Figures
    definition: dict[str, Any]
    cases: dict[str, bytes]


class Side(NamedTuple):
    run: Stored
    agent: str

    def __str__(self) -> str:
        return f"{self.agent} in {self.run.path}"


def read(path: Path) -> Stored:
    with database.reading(path) as connection:
        store = Reader(connection)
        figures = Figures.of(store)
        played = {state.job.case for state in store.jobs()}
        cases = {name: it for name, it in store.case_digests().items() if name in played}
        return Stored(path, store.launches()[0].started, figures, store.definition(), cases)


def line_up(runs: Sequence[Stored], agents: Sequence[str]) -> list[list[Side]]:
    """Each line runs from the oldest side to the newest."""
    if len(suites := sorted({run.definition["suite"] for run in runs})) > 1:
        raise InputError(f"These are runs of {' and '.join(suites)}. Compare runs of one suite.")
    if len(runs) == 1:
        named = agents or runs[0].figures.agents()
        if len(named) != 2:
            raise InputError(
                f"Name a second run, or two agents of this one with --agent A --agent B. It has: "
                f"{', '.join(runs[0].figures.agents())}."
            )
        return [[_side(runs[0], agent) for agent in named]]
    if len(agents) not in (0, 1, len(runs)):
        raise InputError("Give --agent once for all the runs, or once for each.")
    if agents:
        lines = [list(agents) * (len(runs) // len(agents))]
    elif all(len(run.figures.agents()) == 1 for run in runs):
        lines = [[run.figures.agents()[0] for run in runs]]
    else:
        shared = (
            it for it in runs[0].figures.agents() if all(it in run.figures.agents() for run in runs)
        )
        lines = [[agent] * len(runs) for agent in shared]
    if not lines:
        raise InputError("The runs have no agent in common. Name one of each with --agent.")
    sides = [list(map(_side, runs, line)) for line in lines]
    return (
        sides if len(runs) == 2 else [sorted(it, key=lambda side: side.run.started) for it in sides]
    )


def discrepancies(a: Stored, b: Stored) -> Iterator[str]:
    """What else, besides the agents, could account for a difference."""
    shared = a.cases.keys() & b.cases.keys()
    if changed := sorted(name for name in shared if a.cases[name] != b.cases[name]):
        yield f"The data differs in {count(len(changed), 'case')}, such as {changed[0]}."
    if lone := len(a.cases.keys() ^ b.cases.keys()):
        yield f"Left out: {count(lone, 'case')} that only one of {a.path} and {b.path} has."
    before, now = (
        {k: v for k, v in it.definition.items() if not k.startswith(("agent ", "address of "))}
        for it in (a, b)
    )
    yield from (f"From {a.path} to {b.path}, {change}." for change in differences(before, now))


def _side(run: Stored, agent: str) -> Side:
    if agent not in run.figures.agents():
        raise unknown(f"agent of {run.path}", agent, run.figures.agents())
    return Side(run, agent)
