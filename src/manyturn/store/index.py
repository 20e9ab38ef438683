"""Every score of a run as one light row, for filtering and drawing without its details."""

import sqlite3
import sys
from typing import NamedTuple

from manyturn.core.job import Purpose
from manyturn.core.score import Unit

_QUERY = """
SELECT j.id, coalesce(j.agent, ''), j.setting, j.repeat, s.task, s.case_id, s.value,
  json_extract(s.detail, '$.turn'), json_extract(s.detail, '$.cluster'),
  json_extract(s.detail, '$.twin'), json_extract(s.detail, '$.details.shards'),
  json_array_length(s.detail, '$.flags') > 0
FROM jobs j JOIN scores s ON s.job = j.id
WHERE j.purpose = ? AND s.replaced_in IS NULL ORDER BY j.rowid, s.rowid
"""


class Entry(NamedTuple):
    job: str
    place: int
    """Among its job's scores."""
    agent: str
    task: str
    setting: str
    repeat: int
    unit: Unit
    pairs_on: Unit | str
    value: float | None
    shards: int | None
    flagged: bool


def read_index(database: sqlite3.Connection) -> list[Entry]:
    entries: list[Entry] = []
    for row in database.execute(_QUERY, [Purpose.RUN]):
        job, agent, setting, repeat, task, case, value, turn, cluster, twin, shards, flagged = row
        place = entries[-1].place + 1 if entries and entries[-1].job == job else 0
        agent, task, setting = map(sys.intern, (agent, task, setting))
        unit = Unit(cluster or case, case, turn)
        which = (job, place, agent, task, setting, repeat, unit, twin or unit)
        entries.append(Entry(*which, value, shards, bool(flagged)))
    return entries
