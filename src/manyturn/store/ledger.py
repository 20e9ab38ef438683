"""The tokens, cost and time of a run's calls, from the store's running totals."""

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from manyturn.core.job import TRIAL, Purpose, Status

IS_TRIAL = f"(coalesce(agent, '') GLOB '{TRIAL}*')"
_PART = f"experiment = (?1 OR ?2) AND {IS_TRIAL} = ?2"


class Spending(Struct, frozen=True):
    """The totals of one model's calls in one role."""

    model: str
    role: str
    calls: int
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    uncounted: int
    """Calls for which the provider gave no token counts."""
    cost: float | None
    """None if any call has no known price."""
    saved: float
    """What the provider's prompt cache took off the cost. Writing to it can make this negative."""
    seconds: float
    retries: int
    truncated: int
    """Replies that the token cap cut."""


class Effort(Struct, frozen=True):
    """The totals of one agent's calls in one setting, including those of its policy."""

    agent: str
    setting: str
    conversations: int
    calls: int
    tokens: int | None
    cost: float | None
    seconds: float
    p50: float | None = None
    """The median of the seconds that a turn took. The report fills it in, and `p95`."""
    p95: float | None = None


class Sent(Struct, frozen=True):
    model: str
    role: str
    served_by: str | None
    parameters: dict[str, Any]


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database

    def spending(self, experiments: bool = False, trials: bool = False) -> list[Spending]:
        """Totals by model and role: the run's, its diagnoses' or those of the `trials` of `fix`."""
        rows = self._db.execute(
            f"""SELECT model, role, sum(calls),
                 sum(iif(calls > uncounted, input, NULL)),
                 sum(iif(calls > uncounted, cached, NULL)),
                 sum(iif(calls > uncounted, output, NULL)), sum(uncounted),
                 iif(sum(unpriced), NULL, total(cost)), total(saved), total(seconds), sum(retries),
                 sum(truncated)
               FROM ledger WHERE {_PART} GROUP BY model, role ORDER BY role, model""",
            [experiments, trials],
        )
        return [Spending(*row) for row in rows]

    def spent(self, experiments: bool = False, trials: bool = False) -> float:
        query = f"SELECT total(cost) FROM ledger WHERE {_PART}"
        return float(self._db.execute(query, [experiments, trials]).fetchone()[0])

    def mean_cost(self, model: str) -> float | None:
        """The mean cost of the model's calls that have one."""
        query = "SELECT total(cost) / sum(calls - unpriced) FROM ledger WHERE model = ?"
        mean: float | None = self._db.execute(query, [model]).fetchone()[0]
        return mean

    def latencies(self) -> Mapping[tuple[str, str], Sequence[float]]:
        """The seconds that each timed turn took, by agent and setting."""
        rows = self._db.execute(
            """SELECT coalesce(agent, ''), setting, (
                 SELECT json_group_array(json_extract(annotations, '$.latency')) FROM turns
                 WHERE job = j.id AND NOT instr(annotations, '"inserted":true'))
               FROM jobs j WHERE purpose = ?""",
            [Purpose.RUN],
        )
        seconds: dict[tuple[str, str], array[float]] = defaultdict(lambda: array("d"))
        for agent, setting, of_job in rows:
            seconds[agent, setting].extend(filter(None, msgspec.json.decode(of_job)))
        return seconds

    def efforts(self) -> list[Effort]:
        rows = self._db.execute(
            """SELECT agent, setting, coalesce(played, 1), sum(calls),
                 iif(sum(uncounted), NULL, sum(input + output)),
                 iif(sum(unpriced), NULL, total(cost)), total(seconds)
               FROM ledger LEFT JOIN (
                 SELECT agent, setting, count(*) AS played, min(rowid) AS place FROM jobs
                 WHERE purpose IN (?, ?) AND status != ? GROUP BY agent, setting
               ) USING (agent, setting)
               WHERE role IN ('agent', 'policy') AND NOT experiment
               GROUP BY agent, setting ORDER BY place""",
            [Purpose.RUN, Purpose.SUPPORT, Status.PENDING],
        )
        return [Effort(*row) for row in rows]

    def parameters_sent(self) -> list[Sent]:
        """Each model, role, served version and set of parameters that occurs, seeds aside."""
        rows = self._db.execute(
            """SELECT DISTINCT model, role, nullif(served_by, ''), sent FROM ledger
               WHERE NOT experiment ORDER BY 1, 2, 3, 4"""
        )
        return [Sent(model, role, by, msgspec.json.decode(sent)) for model, role, by, sent in rows]
