"""The suite's own tables: what failed and why, and how scores go from turn to turn."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from manyturn.core.case import Score
from manyturn.core.job import Job
from manyturn.core.messages import Flag
from manyturn.core.table import SETTING, Column, Table, collect
from manyturn.core.text import count, shorten
from manyturn.suites.scenarios.scenario import SINGLE

MOST_FAILURES = 20


@dataclass(slots=True)
class _Repeats:
    played: int = 0
    total: float = 0.0
    failed: int = 0
    first_failure: Score | None = None


_Turns = Mapping[tuple[str, str, int | None], _Repeats]
"""The repeats of each turn, by setting, scenario and turn number."""


def tables(results: Iterable[tuple[Job, Score]]) -> Iterator[Table]:
    turns: dict[tuple[str, str, int | None], _Repeats] = defaultdict(_Repeats)
    user_faults: Counter[tuple[str, str, str]] = Counter()
    for job, score in results:
        if Flag.USER_FAULT in score.flags:
            user_faults[score.case, job.setting, score.reason] += 1
        if score.value is not None:
            repeats = turns[job.setting, score.case, score.turn]
            repeats.played += 1
            repeats.total += score.value
            if score.value != 1:
                repeats.failed += 1
                repeats.first_failure = repeats.first_failure or score
    yield _failures(turns)
    if user_faults:
        yield _user_faults(user_faults)
    yield _by_turn(turns)


def _user_faults(user_faults: Counter[tuple[str, str, str]]) -> Table:
    rows = [
        {"scenario": case, "setting": setting, "unscored": times, "reason": reason}
        for (case, setting, reason), times in user_faults.most_common(MOST_FAILURES)
    ]
    columns = [Column("scenario", "Scenario"), SETTING, Column("unscored", "Unscored", "count")]
    columns.append(Column("reason", "Reason"))
    note = f"Not counted against the agent: {count(user_faults.total(), 'failure')}."
    return Table("user_faults", "Faults of the simulated user", columns, rows, note)


def _failures(turns: _Turns) -> Table:
    """The failed turns: critical ones first, and the baseline last, as a gate needs it least."""
    rows = [row for (setting, *_), repeats in turns.items() if (row := _failure(setting, repeats))]
    rows.sort(key=lambda row: (not row["critical"], row["setting"] == SINGLE))
    columns = [Column("scenario", "Scenario"), SETTING, Column("turn", "Turn")]
    if any(repeats.played > 1 for repeats in turns.values()):
        columns.append(Column("failed", "Failed"))
    columns += Column("reason", "Reason"), Column("reply", "Reply")
    more = len(rows) - MOST_FAILURES
    note = f"And {more:,} more. `manyturn export` gives every score." if more > 0 else ""
    return Table("failures", "Failures", columns, rows[:MOST_FAILURES], note)


def _failure(setting: str, repeats: _Repeats) -> dict[str, Any] | None:
    if not (first := repeats.first_failure):
        return None
    return {
        "scenario": first.case + " (critical)" * first.critical,
        "critical": first.critical,
        "setting": setting,
        "turn": str(first.turn or "overall"),
        "failed": f"{repeats.failed} of {repeats.played}",
        "reason": "Unsure. " * (Flag.UNSURE in first.flags) + shorten(first.reason, 240),
        "reply": shorten(first.answer or "", 100),
    }


def _by_turn(turns: _Turns) -> Table:
    alike = collect(((setting, turn), own) for (setting, _, turn), own in turns.items() if turn)
    rows = []
    for (setting, turn), group in sorted(alike.items()):
        scored = sum(repeats.played for repeats in group)
        mean = sum(repeats.total for repeats in group) / scored
        rows.append({"setting": setting, "turn": turn, "scored": scored, "mean": mean})
    columns = [SETTING, Column("turn", "Turn", "count"), Column("scored", "Scored", "count")]
    note = "The mean score of the replies in each turn. Each turn has its own mix of scenarios."
    if any(setting == SINGLE for setting, _ in alike):
        note += f" In {SINGLE}, one message stands for the conversation up to that turn."
    columns.append(Column("mean", "Mean", "percent"))
    return Table("by_turn", "By turn", columns, rows, note, detail=True)
