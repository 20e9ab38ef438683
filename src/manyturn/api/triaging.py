"""Sorting a stored run's failed conversations into named groups, by rule and with a helper."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import field
from msgspec.structs import replace

from manyturn.agents.participants import assemble_graders
from manyturn.api.configure import Source, configure
from manyturn.core.config import Config, Options
from manyturn.core.model import Model
from manyturn.core.threads import block_on
from manyturn.engine import estimate as estimation
from manyturn.engine.runner import check_models
from manyturn.engine.schedule import ProgressListener
from manyturn.files.shapes import convert
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.store.writer import Writer
from manyturn.triaging.groups import Examination, Triage
from manyturn.triaging.helper import JOURNAL, ROLE, HelperReader

_OF_THE_HELPER = ("helper", "base_url", "budget", "concurrency")
_STOPPED = "The helper was stopped before it came to them. The same command carries on."


class _Scope(Options, frozen=True, kw_only=True):
    by: list[str] = field(default_factory=list)


def triage(folder: Source, /, **options: Any) -> Triage:
    """Finds the conversations that failed, and sorts them into named groups.

    `by` names the metadata keys to slice by. `helper` names a model that also reads each
    conversation, and `budget`, `base_url` and `concurrency` apply to it.
    """
    return block_on(examine(folder, options, ProgressListener()))


async def examine(folder: Source, options: Mapping[str, Any], listener: ProgressListener) -> Triage:
    path = Path(folder).expanduser()
    scope, config, helper = _set_up(path, options)
    check_models([helper] if helper else [], config.budget)
    with database.reading(path) as connection:
        examination = Examination(store := Reader(connection), scope.by)
        if not helper:
            return examination.triage({})
        with database.writing(path / JOURNAL) as calls:
            reader = HelperReader(helper, config, store, journal := Writer(calls))
            await reader.read(jobs := examination.to_read(), listener)
            spending = journal.spending()
    unread = Counter(reader.faults.get(job, _STOPPED) for job in jobs if job not in reader.readings)
    found = examination.triage(reader.readings)
    return replace(found, unread=dict(unread), spending=spending, complete=not unread)


def estimate(folder: Source, options: Mapping[str, Any]) -> estimation.Estimate:
    path = Path(folder).expanduser()
    scope, config, helper = _set_up(path, {**options, "budget": None})

    async def read(journal: Writer, listener: ProgressListener) -> bool:
        if helper:
            with database.reading(path) as connection:
                jobs = Examination(store := Reader(connection), scope.by).to_read()
                stand_in = estimation.StandIn(helper)
                await HelperReader(stand_in, config, store, journal).read(jobs, listener)
        return True

    return block_on(estimation.count_calls(path / JOURNAL, read))


def _set_up(path: Path, options: Mapping[str, Any]) -> tuple[_Scope, Config, Model | None]:
    """The run's own helper and budget are for the run. Triage has only those named now."""
    database.require_run(path)
    given = {name: value for name, value in options.items() if value is not None}
    keys = {name: given.pop(name) for name in _OF_THE_HELPER if name in given}
    scope = convert(given, _Scope)
    if "helper" not in keys:
        return scope, convert(keys | {"suite": ROLE}, Config), None
    config, _, _ = configure(path, keys)
    config = replace(config, helpers={}, budget=config.budget if "budget" in keys else None)
    return scope, config, assemble_graders(config, [ROLE], [ROLE]).helpers[ROLE]
