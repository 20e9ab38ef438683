"""Who takes part in a run: the agents under test, and the harness's helpers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manyturn.agents.policies import DEFAULT, Policy, find_policy
from manyturn.agents.python import PythonModel
from manyturn.core.config import Config, ModelConfig, model_config
from manyturn.core.errors import InputError, unknown
from manyturn.core.model import Model
from manyturn.files.code import load_object
from manyturn.models.catalog import Catalog, split_name


@dataclass(frozen=True)
class Agent:
    label: str
    model: Model
    policy: Callable[[], Policy]

    @property
    def forkable(self) -> bool:
        return not self.model.stateful


@dataclass(frozen=True)
class Cast:
    agents: Mapping[str, Agent]
    helpers: Mapping[str, Model]
    """By role."""


def assemble(
    config: Config, roles: Sequence[str], callables: Mapping[str, Callable[..., Any]]
) -> Cast:
    """`callables` holds the agents that were passed as objects, and so need no import."""
    catalog = Catalog()
    tested = [model_config(model) for model in config.models]
    helpers = helper_configs(config, roles)
    point = _pointer(config.base_url, tested, helpers.values())
    models = [catalog.get(point(model)) for model in tested]
    models += [_python_model(spec, callables) for spec in config.agents]

    agents: dict[str, Agent] = {}
    for model in models:
        for name in config.policies or [DEFAULT]:
            label = model.label if name == DEFAULT else f"{model.label}+{name}"
            if label in agents:
                raise InputError(f"{label} is named twice. Remove one, or give each a `label`.")
            agents[label] = Agent(label, model, find_policy(name))
    return Cast(agents, {role: catalog.get(point(model)) for role, model in helpers.items()})


def helper_configs(config: Config, roles: Sequence[str]) -> dict[str, ModelConfig]:
    for role in config.helpers:
        if role not in roles:
            raise unknown("helper role", role, roles)
    named = {role: config.helpers.get(role, config.helper) for role in roles}
    return {role: model_config(model) for role, model in named.items() if model}


def _python_model(spec: str, callables: Mapping[str, Callable[..., Any]]) -> Model:
    target = callables[spec] if spec in callables else load_object(spec)
    if not callable(target):
        raise InputError(f"{spec} is a {type(target).__name__}. Name a function or a class.")
    # The label leaves out a file's folder, so that it is the same from anywhere.
    location, _, name = spec.rpartition(":")
    label = f"{Path(location).stem}:{name}" if location.endswith(".py") else spec
    return PythonModel(label, target)


def _pointer(
    base_url: str | None, tested: Sequence[ModelConfig], helpers: Iterable[ModelConfig]
) -> Callable[[ModelConfig], ModelConfig]:
    """`base_url` points the `openai/…` models, or else the one other provider in the run."""
    if base_url is None:
        return lambda model: model
    providers = {split_name(model.name)[0] for model in (*tested, *helpers)} - {"local"}
    if "openai" not in providers and len(providers) != 1:
        raise InputError(
            "--base-url points openai/… models at a server, and this run has none. "
            "Name the model openai/NAME, or give each model its own `base_url` in a run file."
        )
    pointed = "openai" if "openai" in providers else providers.pop()

    def point(model: ModelConfig) -> ModelConfig:
        applies = model.base_url is None and split_name(model.name)[0] == pointed
        return replace(model, base_url=base_url) if applies else model

    return point
