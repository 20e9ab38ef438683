"""Several agents side by side: their order and spread at the baseline, and beyond it."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from manyturn.core.table import AGENT, TASK, Column, Table
from manyturn.report.figures import Figures, Pair


def rankings(figures: Figures, settings: Sequence[str]) -> Iterator[Table]:
    """Over the pairs that every agent has, so that none is ranked on easier cases."""
    rows = [row for task in figures.tasks() for row in _ranked(figures, task, settings)]
    baseline = figures.baseline
    beyond = settings[0] if len(settings) == 1 else "other settings"
    sides = (Column("before", baseline, "percent"), Column("after", beyond, "percent"))
    yield Table(
        "ranking",
        "Ranking",
        (
            TASK,
            AGENT,
            sides[0],
            Column("rank_before", "Rank", "count"),
            sides[1],
            Column("rank_after", "Rank", "count"),
        ),
        rows,
        "Ranks are of the means. `manyturn compare` says which differences are beyond noise.",
    )
    spreads = [
        {"task": task, **{it.key: _spread(rows, task, it.key) for it in sides}}
        for task in dict.fromkeys(row["task"] for row in rows)
    ]
    yield Table("spread", "From the best agent to the worst", (TASK, *sides), spreads)


def _ranked(figures: Figures, task: str, settings: Sequence[str]) -> list[dict[str, Any]]:
    pairs: dict[str, dict[object, Pair]] = {
        agent: {
            (setting, unit): pair
            for setting in settings
            for unit, pair in figures.pairs(agent, task, setting).items()
        }
        for agent in figures.agents()
    }
    pairs = {agent: own for agent, own in pairs.items() if own}
    if len(pairs) < 2 or not (shared := set.intersection(*map(set, pairs.values()))):
        return []
    before = {agent: fmean(own[it].baseline for it in shared) for agent, own in pairs.items()}
    after = {agent: fmean(own[it].setting for it in shared) for agent, own in pairs.items()}
    return [
        {
            "task": task,
            "agent": agent,
            "before": before[agent],
            "rank_before": _rank(agent, before),
            "after": after[agent],
            "rank_after": _rank(agent, after),
        }
        for agent in sorted(pairs, key=lambda it: -after[it])
    ]


def _rank(agent: str, means: Mapping[str, float]) -> int:
    return 1 + sum(mean > means[agent] + 1e-9 for mean in means.values())


def _spread(rows: Sequence[dict[str, Any]], task: str, side: str) -> float:
    means: list[float] = [row[side] for row in rows if row["task"] == task]
    return max(means) - min(means)
