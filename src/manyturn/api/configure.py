"""One configuration, from a suite's name, a run file or a stored run, and options on top."""

import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from manyturn.agents.cast import Cast, assemble
from manyturn.core.config import Config, model_config
from manyturn.core.errors import InputError
from manyturn.engine.suite import Suite
from manyturn.files.origin import Origin
from manyturn.files.shapes import convert, normalise
from manyturn.models.catalog import split_name
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.suites.registry import open_suite, suite_names

Source = str | os.PathLike[str]
Callables = dict[str, Callable[..., Any]]

_MERGED = ("options", "prompts", "helpers")


class Setup(NamedTuple):
    suite: Suite[Any]
    cast: Cast


def for_playing(source: Source, options: Mapping[str, Any]) -> Setup:
    config, origin, callables = configure(source, options)
    suite = open_suite(config, origin)
    if not (config.models or config.agents):
        raise InputError(
            "Name what to test, as in --model openai/gpt-4o-mini or --agent mybot:reply."
        )
    for index, model in enumerate(config.models):
        with origin.blame("models", index):
            split_name(model_config(model).name)
    roles = (*suite.playing_roles, *suite.grading_roles)
    return Setup(suite, assemble(suite.config, roles, callables))


def for_grading(source: Source, options: Mapping[str, Any]) -> Setup:
    """With no agent, and only the helpers that grading asks, so that no other key is needed."""
    config, origin, _ = configure(source, options)
    suite = open_suite(config, origin)
    helpers = {role: it for role, it in config.helpers.items() if role not in suite.playing_roles}
    grading = replace(suite.config, models=[], agents=[], helpers=helpers)
    if not (grading.helper or helpers):
        grading = replace(grading, base_url=None)
    return Setup(suite, assemble(grading, suite.grading_roles, {}))


def configure(source: Source, options: Mapping[str, Any]) -> tuple[Config, Origin, Callables]:
    base, origin = _base(source)
    named, callables = _name_callables(options)
    overrides = normalise({k: v for k, v in named.items() if v is not None}, Config)
    fields = msgspec.to_builtins(base)
    merged = {
        name: fields[name] | overrides[name]
        for name in _MERGED
        if isinstance(overrides.get(name), dict)
    }
    config = convert(fields | overrides | merged, Config)
    # An error in a value that was overridden must not point at the file.
    lines = {
        trail: line
        for trail, line in origin.lines.items()
        if not set(trail[:1]) & (set(overrides) - set(merged))
    }
    return _anchored(config, Path(), callables), Origin(origin.path, lines=lines), callables


def _base(source: Source) -> tuple[Config, Origin]:
    path = Path(source).expanduser()
    if isinstance(source, str) and source.lower() in suite_names():
        return Config(suite=source), Origin()
    if path.is_dir():
        with database.reading(path) as connection:
            return replace(Reader(connection).config(), out=str(path)), Origin()
    if path.suffix or path.exists() or len(path.parts) > 1:
        from manyturn.files.yaml import read_yaml  # Slow to import.

        fields, origin = read_yaml(path)
        if not isinstance(fields, dict):
            raise origin.error("a run file holds keys and values, starting with `suite: sharded`.")
        config = convert(fields, Config, origin)
        out = config.out and str(path.parent / Path(config.out).expanduser())
        return replace(_anchored(config, path.parent, {}), out=out), origin
    return Config(suite=str(source)), Origin()


def _anchored(config: Config, folder: Path, callables: Callables) -> Config:
    """Paths made absolute, so that the stored configuration works from any folder."""

    def absolute(path: str) -> Path:
        return (folder / Path(path).expanduser()).absolute()

    def agent(spec: str) -> str:
        location, _, name = spec.rpartition(":")
        file = absolute(location if location.endswith(".py") else f"{location}.py")
        return f"{file}:{name}" if location.endswith(".py") or file.is_file() else spec

    data = [os.path.normpath(absolute(path)) for path in config.data]
    return replace(
        config, data=data, agents=[it if it in callables else agent(it) for it in config.agents]
    )


def _name_callables(options: Mapping[str, Any]) -> tuple[dict[str, Any], Callables]:
    """A configuration is plain data, so an agent that was passed as an object goes by its name."""
    named = dict(options)
    callables: Callables = {}

    def name(agent: Any) -> Any:
        if not callable(agent):
            return agent
        owner = agent if inspect.isroutine(agent) or inspect.isclass(agent) else type(agent)
        label = f"{owner.__module__}:{owner.__qualname__.rpartition('<locals>.')[2]}"
        callables[label] = agent
        return label

    for key in {"agent", "agents"} & named.keys():
        given = named[key]
        named[key] = list(map(name, given)) if isinstance(given, list | tuple) else name(given)
    return named, callables
