"""How well the agent did: P, A and U, retention, and score against the number of shards."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from manyturn.core.table import SETTING, TASK, Column, Table, group_by, interval_column
from manyturn.stats.reliability import reliability
from manyturn.suites.sharded import paper, settings
from manyturn.suites.sharded.analyses.results import (
    Result,
    by_case,
    performance,
    score_cells,
)

_FIGURES = ("performance", "best", "aptitude", "unreliability", "retention")


def retention(results: Sequence[Result]) -> Table:
    cells = group_by(results, lambda it: (it.task, it.setting))
    rows = [
        {"task": task, "setting": setting, **_figures(runs, cells.get((task, "full"), []))}
        for (task, setting), runs in cells.items()
    ]
    if len({row["task"] for row in rows}) > 1:
        rows += [
            {"task": "overall", "setting": setting, **{it: _mean(group, it) for it in _FIGURES}}
            for setting, group in group_by(rows, lambda row: row["setting"]).items()
        ]
    headings = ("P", "Best", "A90", "U90-10", "Retention")
    columns = (Column(*pair, "percent") for pair in zip(_FIGURES, headings, strict=True))
    note = (
        "Best takes each conversation's best attempt. Retention is P over full's P on the same "
        "cases. Overall is the plain mean of the tasks."
    )
    return Table("retention", "Retention", (TASK, SETTING, *columns), rows, note, detail=True)


def _figures(runs: Sequence[Result], full: Sequence[Result]) -> dict[str, float | None]:
    aptitude, unreliability = reliability(by_case(runs)) or (None, None)
    shared = {it.case for it in runs} & {it.case for it in full}
    before, after = (
        performance(it for it in side if it.case in shared) if shared else 0
        for side in (full, runs)
    )
    bests = (it._replace(value=it.best) for it in runs)
    return {
        "performance": performance(runs),
        "best": performance(bests),
        "aptitude": aptitude,
        "unreliability": unreliability,
        "retention": after / before if before else None,
    }


def _mean(rows: Sequence[dict[str, Any]], key: str) -> float | None:
    values = [row[key] for row in rows if row[key] is not None]
    return fmean(values) if values else None


def by_shard_count(results: Sequence[Result]) -> Table:
    """Only cases that were played at every count, or a trend could be a change of cases."""
    rows = []
    gradual = (it for it in results if settings.shard_count(it.setting))
    for task, runs in group_by(gradual, lambda it: it.task).items():
        counts = group_by(runs, lambda it: settings.shard_count(it.setting) or 0)
        shared = set.intersection(*({it.case for it in group} for group in counts.values()))
        rows += [
            {"task": task, "shards": count, "cases": len(shared)}
            | score_cells([it for it in counts[count] if it.case in shared])
            for count in sorted(counts)
            if shared
        ]
    columns = (
        TASK,
        Column("shards", "Shards", "count"),
        Column("mean", "Score", "percent"),
        interval_column("percent"),
        Column("cases", "Cases", "count"),
    )
    return Table("shard-count", "Score by shard count, on the same cases", columns, rows)


def beside_the_paper(results: Sequence[Result]) -> Table:
    cells = group_by(results, lambda it: (it.task, it.setting))
    ours = {key: performance(runs) for key, runs in cells.items()}
    published = dict(paper.SCORES)
    for setting, score in paper.REPETITION.items():
        if all((task, setting) in ours for task in paper.BINARY_TASKS):
            ours["pass-or-fail tasks", setting] = fmean(
                ours[task, setting] for task in paper.BINARY_TASKS
            )
            published["pass-or-fail tasks", setting] = ("GPT-4o-mini", score)
    rows = [
        {"task": key[0], "setting": key[1], "performance": score}
        | {"published": published[key][1], "model": published[key][0]}
        for key, score in ours.items()
        if key in published
    ]
    columns = (
        TASK,
        SETTING,
        Column("performance", "P", "percent"),
        Column("published", "Paper", "percent"),
        Column("model", "For"),
    )
    note = "These compare only on the whole published data, with --preset paper."
    return Table("published", "Beside the paper", columns, rows, note, detail=True)
