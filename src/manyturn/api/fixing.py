"""Searching a stored run for a fix, with its own agent or, if it was imported, a named one."""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manyturn.agents.participants import Agent, Participants, assemble, label_of
from manyturn.api.configure import Setup, Source, configure
from manyturn.core.config import EXAMPLE_MODEL, Config, model_config
from manyturn.core.errors import InputError, RunStopped, unknown
from manyturn.core.threads import block_on
from manyturn.diagnosis.fix.candidates import WRITER
from manyturn.diagnosis.fix.results import Fix
from manyturn.diagnosis.fix.search import Fixer, FixScope
from manyturn.engine import estimate as estimation
from manyturn.engine.definition import require_same_models, tested_models
from manyturn.engine.imports import is_imported
from manyturn.engine.runner import check_models
from manyturn.engine.schedule import ProgressListener
from manyturn.files.shapes import convert
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.store.writer import Writer
from manyturn.suites.registry import open_suite, split_names

log = logging.getLogger("manyturn")

_NAMING = {"model": "models", "models": "models", "agent": "agents", "agents": "agents"}
_OF_THE_RUN = ("base_url", "moved", "concurrency")
_OF_IMPORTED_RUNS = ("temperature", "max_tokens")


def fix(folder: Source, /, **options: Any) -> Fix:
    """Searches for a policy or system prompt that cures a run's failures, and confirms it."""
    return block_on(search(folder, options, ProgressListener()))


async def search(folder: Source, options: Mapping[str, Any], listener: ProgressListener) -> Fix:
    path = Path(folder).expanduser()
    setup, scope = _set_up(path, options)
    check_models(setup.participants.models(), setup.suite.config.budget)
    with database.writing(path) as connection:
        fixer = _fixer(setup, scope, Writer(connection))
        try:
            complete = await fixer.search(listener)
        except RunStopped as stop:
            log.warning("%s", stop)
            complete = False
        if not complete:
            log.warning("The search is not finished. The same command carries on.")
        return fixer.conclude(complete)


def estimate(folder: Source, options: Mapping[str, Any]) -> estimation.Estimate:
    path = Path(folder).expanduser()
    (suite, participants), scope = _set_up(path, {**options, "budget": None})
    setup = Setup(suite, estimation.stand_ins(participants))

    async def play(store: Writer, listener: ProgressListener) -> bool:
        return await _fixer(setup, scope, store, estimating=True).search(listener)

    return block_on(estimation.count_calls(path, play, trials=True))


def _fixer(setup: Setup, scope: FixScope, store: Writer, estimating: bool = False) -> Fixer:
    require_same_models(store, *setup)
    return Fixer(*setup, scope, store, estimating)


def _set_up(path: Path, options: Mapping[str, Any]) -> tuple[Setup, FixScope]:
    """The suite, with the one agent to fix, the run's own helpers and the writer."""
    own = {name: value for name, value in options.items() if value is not None}
    with database.reading(path) as connection:
        store = Reader(connection)
        imported, played, tested = is_imported(store), store.agents(), store.definition()
    if not imported and own.keys() & _OF_IMPORTED_RUNS:
        raise InputError(
            "A run is fixed with its own temperature and cap. Leave those options out."
        )
    keys = {name: own.pop(name) for name in (*_OF_THE_RUN, *_OF_IMPORTED_RUNS) if name in own}
    named = {_NAMING[name]: own.pop(name) for name in _NAMING if name in own}
    budget, writer = own.pop("budget", None), own.pop("helper", None)
    scope = convert(own, FixScope)

    # One of the run's labels only chooses among its agents, which keep their stored options.
    labels = [] if imported else [*played, *tested_models(tested)]
    label = next((name for name in named.values() if name in labels), None)
    keys |= ({} if label else named) | {"budget": budget, "helpers": {WRITER: writer or []}}
    config, origin, callables = configure(path, keys)
    # The run's own budget is for the run. The search is held to the one named now.
    suite = open_suite(config if budget is not None else replace(config, budget=None), origin)
    roles = (*suite.playing_roles, *suite.grading_roles, WRITER)
    participants = assemble(suite.config, roles, callables)
    label = label or _named_label(config, named)
    agents = [
        agent
        for agent in participants.agents.values()
        if (imported or agent.label in played) and label in (None, agent.label, agent.model.label)
    ]
    if named and not (imported or agents):
        raise unknown("agent", label or "", played)
    # The run's general helper plays the suite's roles. It writes only if it is named again.
    helpers = {role: one for role, one in participants.helpers.items() if writer or role != WRITER}
    agent = _only_one(agents, path)
    scope = replace(scope, tasks=split_names(scope.tasks), settings=split_names(scope.settings))
    return Setup(suite, Participants({agent.label: agent}, helpers)), scope


def _named_label(config: Config, keys: Collection[str]) -> str | None:
    """The label of the model or agent that these keys were given for."""
    models = [model.label or model.name for model in map(model_config, config.models)]
    given = {"models": models, "agents": list(map(label_of, config.agents))}
    labels = [label for key in keys for label in given[key]]
    if len(labels) > 1:
        raise InputError("A fix is for one agent. Name one model or agent at a time.")
    return next(iter(labels), None)


def _only_one(agents: list[Agent], path: Path) -> Agent:
    """The agent to fix. Of one model's agents, that is the one with no policy or prompt."""
    if not agents:
        raise InputError(
            f"{path} has no agent of its own to fix. Name one, as in --model {EXAMPLE_MODEL} or "
            "--agent mybot:reply."
        )
    plain = [agent for agent in agents if agent.label == agents[0].model.label]
    if len(agents) > 1 and (not plain or len({agent.model for agent in agents}) > 1):
        listed = ", ".join(agent.label for agent in agents)
        raise InputError(f"A fix is for one agent. Choose it with --agent, from: {listed}.")
    return (plain or agents)[0]
