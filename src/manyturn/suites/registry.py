"""From a suite's name to the suite, with its configuration filled in."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import msgspec
from msgspec.structs import replace

from manyturn.core.config import Config
from manyturn.core.description import Description
from manyturn.core.errors import InputError, suggest, unknown
from manyturn.core.messages import REASONING_TOKENS
from manyturn.core.plugins import extensions, load_extension, wrap_errors
from manyturn.engine.definition import DESCRIPTION
from manyturn.engine.suite import Preset, Suite
from manyturn.engine.suite_calls import require_complete
from manyturn.files.downloads import DataSet
from manyturn.files.shapes import Origin, convert
from manyturn.store import database
from manyturn.store.reader import Reader

log = logging.getLogger("manyturn")

# Imported when named, so that a run pays only for its own suite.
BUILT_IN = {
    "sharded": "manyturn.suites.sharded.suite:Sharded",
    "memory": "manyturn.suites.memory.suite:Memory",
    "dialogues": "manyturn.suites.dialogues.suite:Dialogues",
    "scenarios": "manyturn.suites.scenarios.suite:Scenarios",
    "recall": "manyturn.suites.recall.suite:Recall",
    "questions": "manyturn.suites.questions.suite:Questions",
    "tau": "manyturn.suites.tau.suite:Tau",
}
_registered: dict[str, type[Suite[Any]]] = {}


def register_suite(suite: type[Suite[Any]]) -> type[Suite[Any]]:
    """Makes a suite of your own known by its `name`. It works as a class decorator."""
    if require_complete(suite).name in BUILT_IN:
        raise InputError(f"{suite.name} is a built-in suite. Give yours a `name` of its own.")
    _registered[suite.name] = suite
    return suite


def suite_names() -> list[str]:
    return [*BUILT_IN, *_registered, *extensions("suites")]


def is_suite(name: str) -> bool:
    return name.lower() in BUILT_IN or name in _registered or name in extensions("suites")


def find_suite(name: str) -> type[Suite[Any]]:
    if name in _registered:
        return _registered[name]
    if not is_suite(name):
        hint = suggest(name, suite_names())
        raise InputError(f"Unknown suite {name!r}. {hint} A suite of your own needs --plugin FILE.")
    path = BUILT_IN.get(name.lower())
    return require_complete(resolve_name(path) if path else load_extension("suites", name))


def all_suites() -> Iterator[type[Suite[Any]]]:
    """Every suite. One that cannot be loaded is left out with a warning."""
    for name in suite_names():
        try:
            yield find_suite(name)
        except InputError as error:
            log.warning("%s", error)


def suite_of(store: Reader) -> type[Suite[Any]]:
    """A run's suite. If that is not installed, an empty one, so that the run can still be read."""
    if is_suite(name := store.config().suite):
        return find_suite(name)
    definition = store.definition()
    description = msgspec.convert(definition.get(DESCRIPTION, {}), Description)
    stored = {"baseline": definition["baseline"], "description": description}
    return type("Absent", (Suite,), stored)


def find_preset(config: Config) -> Preset:
    presets = find_suite(config.suite).presets
    if (name := config.preset or "") not in presets:
        raise unknown("preset", name, presets)
    return presets[name]


def published_sets() -> dict[str, DataSet]:
    return {data.name: data for suite in all_suites() for data in suite.published}


def open_suite(config: Config, origin: Origin, kind: type[Suite[Any]] | None = None) -> Suite[Any]:
    """Makes the suite. Its `config` has every default written out, so the run can store it."""
    with origin.blame("suite"):
        kind = kind or find_suite(config.suite)
    given = {**_options_to_resume(kind, config.out), **config.options}
    options = convert(given, kind.options_type, origin, at=("options",))
    room = 0 if config.max_tokens else REASONING_TOKENS  # A cap that the user named is strict.
    config = replace(
        config,
        suite=kind.name,
        temperature=kind.temperature if config.temperature is None else config.temperature,
        max_tokens=config.max_tokens or kind.max_tokens,
        reasoning_tokens=room if config.reasoning_tokens is None else config.reasoning_tokens,
        options=msgspec.to_builtins(options),
    )
    with wrap_errors(f"The suite {kind.name}", InputError):
        suite = kind(config)
    with origin.blame("settings"):
        names = split_names(config.settings) or kind.default_settings or kind.settings
        settings = suite.settings_for(names)
    with origin.blame("tasks"):
        tasks = split_names(config.tasks)
        for task in tasks:
            if (known := suite.task_names()) is not None and task not in known:
                raise unknown("task", task, known)
    suite.config = replace(config, settings=settings, tasks=tasks)
    return suite


def _options_to_resume(kind: type[Suite[Any]], out: str | None) -> Mapping[str, Any]:
    if not (out and database.holds_run(folder := Path(out).expanduser())):
        return {}
    with database.reading(folder) as connection:
        return kind.options_to_resume(Reader(connection).definition())


def split_names(given: list[str]) -> list[str]:
    names = (name.strip().lower() for item in given for name in item.split(","))
    return list(dict.fromkeys(filter(None, names)))
