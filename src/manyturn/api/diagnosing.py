"""Diagnosing a stored run, with the agents and options that it was played with."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manyturn.api.configure import Setup, Source, for_playing
from manyturn.core.errors import InputError, RunStopped
from manyturn.core.threads import block_on
from manyturn.diagnosis.diagnoser import Diagnosis, Scope, diagnoser_for
from manyturn.engine import estimate as estimation
from manyturn.engine.definition import require_same_models
from manyturn.engine.imports import is_imported
from manyturn.engine.plan import make_plan
from manyturn.engine.runner import check_models
from manyturn.engine.schedule import ProgressListener
from manyturn.files.shapes import convert
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.store.writer import Writer
from manyturn.suites.registry import split_names

log = logging.getLogger("manyturn")

_OF_THE_RUN = "agent agents policy policies base_url moved budget concurrency".split()


def diagnose(folder: Source, /, **options: Any) -> Diagnosis:
    """Finds by experiment why a run's conversations fail where their baselines pass."""
    return block_on(investigate(folder, options, ProgressListener()))


async def investigate(
    folder: Source, options: Mapping[str, Any], listener: ProgressListener
) -> Diagnosis:
    path = Path(folder).expanduser()
    (suite, participants), scope = _set_up(path, options)
    make_plan(suite, participants, path)  # Refuses a bot that needs a variable the run lacks.
    check_models(participants.models(), suite.config.budget)
    with database.writing(path) as connection:
        store = Writer(connection)
        require_same_models(store, suite, participants)
        diagnoser = diagnoser_for(suite)(suite, participants, scope, store)
        try:
            complete = await diagnoser.experiment(listener)
        except RunStopped as stop:
            log.warning("%s", stop)
            complete = False
        if not complete:
            log.warning("Some experiments are not scored. The same command carries on.")
        return diagnoser.diagnosis(complete)


def estimate(folder: Source, options: Mapping[str, Any]) -> estimation.Estimate:
    path = Path(folder).expanduser()
    (suite, participants), scope = _set_up(path, {**options, "budget": None})
    stand_ins = estimation.stand_ins(participants)

    async def experiment(store: Writer, listener: ProgressListener) -> bool:
        require_same_models(store, suite, stand_ins)
        return await diagnoser_for(suite)(suite, stand_ins, scope, store).experiment(listener)

    return block_on(estimation.count_calls(path, experiment, experiments=True))


def _set_up(path: Path, options: Mapping[str, Any]) -> tuple[Setup, Scope]:
    with database.reading(path) as connection:
        if is_imported(Reader(connection)):
            raise InputError(f"{path} was imported, so it has no agent to experiment on.")
    shared = {name: value for name, value in options.items() if name in _OF_THE_RUN}
    own = {name: value for name, value in options.items() if name not in _OF_THE_RUN}
    scope = convert(own, Scope)
    tasks, settings = split_names(scope.tasks), split_names(scope.settings)
    # The run's own budget is for the run. Experiments are held to the one named now.
    overrides = {} if options.get("budget") is not None else {"budget": None}
    suite, participants = for_playing(path, shared, **overrides)
    if not suite.multi_turn:
        raise InputError(f"The suite {suite.name} has single questions, and no turns to vary.")
    return Setup(suite, participants), replace(scope, tasks=tasks, settings=settings)
