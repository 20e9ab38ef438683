"""Diagnosing a stored run, with the agents and options that it was played with."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manyturn.api.configure import Setup, Source, for_playing
from manyturn.core.errors import InputError, RunStopped
from manyturn.core.threads import block_on
from manyturn.diagnosis.inquiry import Diagnosis, Inquiry, Scope
from manyturn.engine import estimate as estimation
from manyturn.engine.admission import require_same_players
from manyturn.engine.imports import is_imported
from manyturn.engine.launch import check_models
from manyturn.engine.schedule import Watcher
from manyturn.files.shapes import convert
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.store.writer import Writer
from manyturn.suites.registry import split_names

log = logging.getLogger("manyturn")

_OF_THE_RUN = ("agent", "agents", "base_url", "moved", "budget", "concurrency")


def diagnose(folder: Source, /, **options: Any) -> Diagnosis:
    """Finds by experiment why a run's conversations fail where their baselines pass."""
    return block_on(investigate(folder, options, Watcher()))


async def investigate(folder: Source, options: Mapping[str, Any], watcher: Watcher) -> Diagnosis:
    path = Path(folder).expanduser()
    (suite, cast), scope = _set_up(path, options)
    check_models(cast.models(), suite.config.budget)
    with database.writing(path) as connection:
        store = Writer(connection)
        require_same_players(store, suite, cast)
        inquiry = Inquiry(suite, cast, scope, store)
        try:
            complete = await inquiry.experiment(watcher)
        except RunStopped as stop:
            log.warning("%s", stop)
            complete = False
        if not complete:
            log.warning("Some experiments are not scored. The same command carries on.")
        return inquiry.diagnosis(complete)


def estimate(folder: Source, options: Mapping[str, Any]) -> estimation.Estimate:
    path = Path(folder).expanduser()
    (suite, cast), scope = _set_up(path, {**options, "budget": None})
    understudies = estimation.stand_ins(cast)

    async def rehearse(store: Writer, watcher: Watcher) -> bool:
        require_same_players(store, suite, understudies)
        return await Inquiry(suite, understudies, scope, store).experiment(watcher)

    return block_on(estimation.count_calls(path, rehearse, experiments=True))


def _set_up(path: Path, options: Mapping[str, Any]) -> tuple[Setup, Scope]:
    with database.reading(path) as connection:
        if is_imported(Reader(connection)):
            raise InputError(f"{path} was imported, so it has no agent to experiment on.")
    shared = {name: value for name, value in options.items() if name in _OF_THE_RUN}
    own = {name: value for name, value in options.items() if name not in _OF_THE_RUN}
    scope = convert(own, Scope)
    tasks, settings = split_names(scope.tasks), split_names(scope.settings)
    suite, cast = for_playing(path, shared)
    if not suite.multi_turn:
        raise InputError(f"The suite {suite.name} has single questions, and no turns to vary.")
    # The run's own budget is for the run. Experiments are held to the one named now.
    suite.config = replace(
        suite.config, budget=suite.config.budget if "budget" in options else None
    )
    return Setup(suite, cast), replace(scope, tasks=tasks, settings=settings)
