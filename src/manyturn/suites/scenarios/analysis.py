"""The suite's own tables: what failed and why, and how scores go from turn to turn."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from manyturn.core.job import Job
from manyturn.core.score import Score
from manyturn.core.table import Column, Table
from manyturn.core.text import shorten
from manyturn.suites.scenarios.settings import SINGLE

MOST_FAILURES = 20

Results = Sequence[tuple[Job, Score]]

_SETTING = Column("setting", "Setting")


def tables(results: Results) -> Iterator[Table]:
    yield _failures(results)
    yield _by_turn(results)


def _failures(results: Results) -> Table:
    """Critical scenarios lead, and the baseline comes last, since a gate looks there least."""
    repeats: dict[tuple[str, str, int | None], list[Score]] = defaultdict(list)
    for job, score in results:
        if score.value is not None:
            repeats[job.setting, score.case, score.turn].append(score)
    rows = [row for (setting, *_), it in repeats.items() if (row := _failure(setting, it))]
    rows.sort(key=lambda row: (not row["critical"], row["setting"] == SINGLE))
    columns = [Column("scenario", "Scenario"), _SETTING, Column("turn", "Turn")]
    if any(len(scores) > 1 for scores in repeats.values()):
        columns.append(Column("failed", "Failed"))
    columns += Column("reason", "Reason"), Column("reply", "Reply")
    more = len(rows) - MOST_FAILURES
    note = f"And {more:,} more. `manyturn export` gives every score." if more > 0 else ""
    return Table("failures", "Failures", columns, rows[:MOST_FAILURES], note)


def _failure(setting: str, scores: Sequence[Score]) -> dict[str, Any] | None:
    if not (failed := [score for score in scores if score.value != 1]):
        return None
    first = failed[0]
    return {
        "scenario": first.case + " (critical)" * first.critical,
        "critical": first.critical,
        "setting": setting,
        "turn": str(first.turn or "overall"),
        "failed": f"{len(failed)} of {len(scores)}",
        "reason": shorten(first.reason, 240),
        "reply": shorten(first.answer or "", 100),
    }


def _by_turn(results: Results) -> Table:
    values: dict[tuple[str, int], list[float]] = defaultdict(list)
    for job, score in results:
        if score.value is not None and score.turn:
            values[job.setting, score.turn].append(score.value)
    rows = [
        {"setting": setting, "turn": turn, "scored": len(it), "mean": fmean(it)}
        for (setting, turn), it in sorted(values.items())
    ]
    columns = [_SETTING, Column("turn", "Turn", "count"), Column("scored", "Scored", "count")]
    note = "Each turn has its own mix of scenarios."
    columns.append(Column("mean", "Mean", "percent"))
    return Table("by_turn", "By turn", columns, rows, note, detail=True)
