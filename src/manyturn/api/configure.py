"""One configuration, from a suite's name, a run file or a stored run, and options on top."""

import functools
import inspect
import logging
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from manyturn.agents.participants import (
    Participants,
    assemble,
    assemble_graders,
    is_bot_file,
    label_of,
)
from manyturn.agents.policies.choice import is_url, read_policy, split_policy
from manyturn.agents.systems import read_system
from manyturn.core.config import EXAMPLE_MODEL, Config, ModelConfig, SystemPrompt, model_config
from manyturn.core.errors import InputError
from manyturn.core.plugins import require_extra
from manyturn.engine.definition import Definition, address_of, tested_models
from manyturn.engine.suite import Suite
from manyturn.files.code import load_module
from manyturn.files.shapes import Origin, convert, normalise, normalise_key
from manyturn.models.catalog import split_name
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.suites.registry import find_preset, find_suite, is_suite, open_suite, published_sets

log = logging.getLogger("manyturn")

Source = str | os.PathLike[str]
Callables = dict[str, Any]
"""The agents and policies that were passed as objects, by the names that the run stores."""

_MOST_REPEATS = 10
"""The default cap on repeats under `--precision`."""
_MERGED = ("options", "prompts", "helpers")
_GATHERED = ("data", "settings", "plugins")


def stored_run(source: Source) -> Path | None:
    named = isinstance(source, str) and is_suite(source)
    return path if not named and (path := Path(source).expanduser()).is_dir() else None


class Setup(NamedTuple):
    suite: Suite[Any]
    participants: Participants


def for_playing(source: Source, options: Mapping[str, Any], **overrides: Any) -> Setup:
    """The suite and all its participants. `overrides` replace whatever the user gave."""
    config, origin, callables = configure(source, options)
    suite = open_suite(replace(config, **overrides), origin)
    if not (config.models or config.agents):
        raise InputError(
            f"Name what to test, as in --model {EXAMPLE_MODEL} or --agent mybot:reply."
        )
    for index, model in enumerate(config.models):
        with origin.blame("models", index):
            split_name(model_config(model).name)
    if config.precision and not {suite.baseline} < set(suite.config.settings):
        raise InputError(
            f"--precision is of a gap, so --settings needs {suite.baseline} and another."
        )
    if config.preset:
        _compare_with_preset(suite.config)
    roles = (*suite.playing_roles, *suite.grading_roles)
    return Setup(suite, assemble(suite.config, roles, callables))


def for_grading(source: Source, options: Mapping[str, Any]) -> Setup:
    """The suite with only the helpers that grading asks, so that no other key is needed."""
    config, origin, _ = configure(source, options)
    suite = open_suite(config, origin)
    roles = (*suite.playing_roles, *suite.grading_roles)
    return Setup(suite, assemble_graders(suite.config, roles, suite.grading_roles))


def configure(source: Source, options: Mapping[str, Any]) -> tuple[Config, Origin, Callables]:
    """The configuration. Options override the run file, which overrides a preset."""
    base, origin = _base(source)
    named, callables = _name_callables(options)
    given = normalise({k: v for k, v in named.items() if v is not None}, Config)
    fields = _layered(base, given)
    if fields.get("precision") and "repeats" not in given and not _caps_repeats(source, base):
        fields["repeats"] = _MOST_REPEATS
    config = convert(fields, Config)
    if config.preset:
        with origin.blame("preset"):
            preset = normalise(dict(find_preset(config).config), Config)
        if config.helper:
            preset.pop("helpers", None)
        config = convert(_layered(preset, fields), Config)
    # An error in a value that was overridden must not point at the file.
    replaced = given.keys() - _MERGED
    lines = {trail: line for trail, line in origin.lines.items() if replaced.isdisjoint(trail[:1])}
    anchored = replace(config, **_anchored(config, Path(), callables))
    if anchored.engine == "ray":
        require_extra("ray", "--engine ray")
    for plugin in anchored.plugins:
        load_module(plugin)
    return anchored, Origin(origin.path, lines=lines), callables


def _caps_repeats(source: Source, base: Mapping[str, Any]) -> bool:
    """Whether the user set a cap. A stored run has every key, so there it takes a `precision`."""
    return bool(base.get("precision" if stored_run(source) else "repeats"))


def run_file_under(path: Path | None, options: Mapping[str, Any]) -> tuple[Config, Origin]:
    """The configuration of a command that makes cases, whose run file need not name a suite."""
    base, origin = _run_file(path, suite=options["suite"]) if path else ({}, Origin())
    given = normalise({k: v for k, v in options.items() if v is not None}, Config)
    config = convert(_layered(base, given), Config)
    return replace(config, **_anchored(config, Path(), {})), origin


def _compare_with_preset(config: Config) -> None:
    preset = find_preset(config)
    wanted, actual = normalise(dict(preset.config), Config), msgspec.to_builtins(config)
    changed = [
        f"You changed `{name}`."
        for name, value in wanted.items()
        if (_layered(actual, {name: value}))[name] != actual[name]
    ]
    points = "".join(f"\n- {point}" for point in (*preset.caveats, *changed))
    log.info("This run still differs from the %s:%s", config.preset, points)


def _layered(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    groups = [name for name in _MERGED if name in under and isinstance(over.get(name), dict)]
    return {**under, **over, **{name: under[name] | over[name] for name in groups}}


def _base(source: Source) -> tuple[dict[str, Any], Origin]:
    path = Path(source).expanduser()
    if stored_run(source):
        return stored_config(path), Origin()
    if path.suffix or path.is_file() or len(path.parts) > 1:
        return _run_file(path)
    return {"suite": str(source)}, Origin()


def _run_file(path: Path, **defaults: Any) -> tuple[dict[str, Any], Origin]:
    from manyturn.files.yaml import read_yaml  # Slow to import.

    written, origin = read_yaml(path)
    if not isinstance(written, dict):
        raise origin.error("a run file holds keys and values, starting with `suite: sharded`.")
    written = defaults | written
    config = convert(written, Config, origin)
    fields = normalise(written, Config, origin) | _anchored(config, path.parent, {})
    if config.out:
        fields["out"] = str(path.parent / Path(config.out).expanduser())
    return fields, origin


def _anchored(config: Config, folder: Path, callables: Callables) -> dict[str, Any]:
    """The keys that hold paths, made absolute so that a stored run works from any folder."""

    def absolute(path: str) -> Path:
        return Path(os.path.normpath((folder / Path(path).expanduser()).absolute()))

    def data(name: str) -> str:
        published = None if absolute(name).exists() else published_sets().get(name)
        if published and not published.is_fetched():
            raise InputError(f"{name} is not here yet. Run: manyturn data fetch {name}")
        return str(published.folder if published else absolute(name))

    def module(name: str) -> str:
        file = absolute(name if name.endswith(".py") else f"{name}.py")
        return str(file) if name.endswith(".py") or file.is_file() else name

    def agent(spec: str) -> str:
        if is_bot_file(spec):
            return str(absolute(spec))
        location, colon, name = spec.rpartition(":")
        return spec if spec in callables else f"{module(location)}{colon}{name}"

    def policy(spec: str) -> str:
        source, _ = split_policy(spec)
        return (
            spec.replace(source, agent(source), 1) if ":" in source and not is_url(spec) else spec
        )

    known = is_suite(config.suite)
    paths = {
        name: str(absolute(str(value)))
        for name, value in config.options.items()
        if value and known and normalise_key(name) in find_suite(config.suite.lower()).path_options
    }
    return {
        "data": list(map(data, config.data)),
        "agents": list(map(agent, config.agents)),
        "systems": [read_system(given, folder) for given in config.systems],
        "policies": list(map(policy, config.policies)),
        "plugins": list(map(module, config.plugins)),
        "options": config.options | paths,
    }


def _name_callables(options: Mapping[str, Any]) -> tuple[dict[str, Any], Callables]:
    """Replaces each agent or policy that is an object by its name, to keep options plain data."""
    named = dict(options)
    callables: Callables = {}

    def name(agent: Any) -> Any:
        if callable(agent):
            callables[label := _name_of(agent)] = agent
        return label if callable(agent) else agent

    def name_policy(policy: Any) -> Any:
        if isinstance(policy, tuple) and len(policy) == 2:  # As in (Mine, "4k").
            return f"{name_policy(policy[0])}:{policy[1]}"
        if not (callable(policy) or hasattr(policy, "search") or hasattr(policy, "add")):
            return policy
        label = _name_of(policy.func if isinstance(policy, functools.partial) else policy)
        if not inspect.isclass(policy) and isinstance(own := getattr(policy, "name", None), str):
            label = ".".join([label, re.sub(r"\W+", "_", own)]) if own else label
        if callables.setdefault(label, policy) is not policy:
            raise InputError(
                f"Two policies are named {label}. Give each instance, partial or function a "
                '`name` of its own, as in first.name = "two_hops".'
            )
        return label

    namers = {"agent": name, "agents": name, "policy": name_policy, "policies": name_policy}
    for key in namers.keys() & named.keys():
        given, namer = named[key], namers[key]
        named[key] = list(map(namer, given)) if isinstance(given, list | tuple) else namer(given)
    return named, callables


def _name_of(target: Any) -> str:
    owner = target if inspect.isroutine(target) or inspect.isclass(target) else type(target)
    return f"{owner.__module__}:{owner.__qualname__.rpartition('<locals>.')[2]}"


def stored_config(folder: Path) -> dict[str, Any]:
    """The latest launch's configuration, with the agents, data and settings of earlier ones."""
    with database.reading(folder) as connection:
        store = Reader(connection)
        latest, definition = store.config(), store.definition()
        configs = [launch.config for launch in store.launches()]
    tested = tested_models(definition)
    models = {
        _label(model): _pinned(model, definition) for config in configs for model in config.models
    }
    models |= {_label(model): model for model in latest.models}
    agents = {label_of(spec): spec for config in configs for spec in config.agents}
    gathered = {
        name: list(dict.fromkeys(value for config in configs for value in getattr(config, name)))
        for name in _GATHERED
    }
    systems = dict.fromkeys(one for config in configs for one in config.systems or [SystemPrompt()])
    # Of two ways to write one policy, as with another `timeout` or folder, the later holds.
    specs = (spec for config in configs for spec in config.policies or ["all"])
    gathered["policies"] = list({read_policy(spec).label: spec for spec in specs}.values())
    # A plugin that has moved is known by where the latest launch found it.
    files = {name for name in gathered["plugins"] if name.endswith(".py")} - {*latest.plugins}
    gone = {name for name in files if not Path(name).is_file()}
    gathered["plugins"] = [name for name in gathered["plugins"] if name not in gone]
    whole = replace(
        latest,
        # A model that never replied was a typo, which has been corrected since.
        models=[model for label, model in models.items() if label in tested],
        agents=[spec for label, spec in agents.items() if label in tested],
        systems=list(systems) if any(config.systems for config in configs) else [],
        moved=False,
        # The cluster that it was played on may be gone, and makes no difference to the results.
        engine="local",
        ray_address=None,
        workers=None,
        out=str(folder),
        **gathered,
    )
    fields: dict[str, Any] = msgspec.to_builtins(whole)
    return fields


def _label(model: str | ModelConfig) -> str:
    config = model_config(model)
    return config.label or config.name


def _pinned(model: str | ModelConfig, definition: Definition) -> str | ModelConfig:
    """An earlier launch's model keeps its address, whatever `base_url` the latest one had."""
    return replace(model_config(model), base_url=address_of(_label(model), definition))
