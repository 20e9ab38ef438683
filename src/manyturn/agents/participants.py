"""Who takes part in a run: the agents under test, and the helper models."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manyturn.agents import human
from manyturn.agents.policies.choice import DEFAULT, PolicyChoice, choose_policy
from manyturn.agents.policies.prompter import Prompter
from manyturn.agents.python import PythonModel
from manyturn.agents.systems import with_systems
from manyturn.core.config import Config, ModelConfig, model_config
from manyturn.core.errors import InputError, unknown
from manyturn.core.messages import Request
from manyturn.core.model import Model, role_of, role_slot
from manyturn.files.code import load_object, short_name
from manyturn.models.catalog import Catalog, split_name

log = logging.getLogger("manyturn")


def is_bot_file(spec: str) -> bool:
    return spec.lower().endswith((".yaml", ".yml", ".json"))


def label_of(spec: str) -> str:
    """An agent's name in reports. It leaves out a file's folder, so it is the same anywhere."""
    return Path(spec).stem if is_bot_file(spec) else short_name(spec)


def open_agent(spec: str, callables: Mapping[str, Callable[..., Any]]) -> Model:
    """`callables` holds the agents that were passed as objects, and so need no import."""
    if spec == human.NAME:
        return human.Human()
    if is_bot_file(spec):
        from manyturn.agents.http.bot import HttpBot  # YAML and JMESPath are slow to import.

        return HttpBot(Path(spec), label_of(spec))
    target = callables[spec] if spec in callables else load_object(spec)
    if not callable(target):
        raise InputError(f"{spec} is a {type(target).__name__}. Name a function or a class.")
    return PythonModel(label_of(spec), target)


@dataclass(frozen=True)
class Agent:
    label: str
    model: Model
    policy: PolicyChoice
    system: str = ""
    """Added to the end of each conversation's system message."""

    @property
    def forkable(self) -> bool:
        return not self.model.stateful

    @property
    def unversioned(self) -> str | None:
        """The name of its model or policy, if that can change unseen for lack of a `version`."""
        if self.model.mutable and self.model.identity.get("version") is None:
            return self.model.label
        return self.policy.name if self.policy.identity == {} else None

    def prompter(self, sampling: Request) -> Prompter:
        room = self.policy.room(self.model, self.model.tune(sampling).max_tokens)
        return Prompter(self.policy, room)


@dataclass(frozen=True)
class Participants:
    agents: Mapping[str, Agent]
    helpers: Mapping[str, Model]
    """The helpers by `role_slot`, which is just the role's name if it has one model."""

    def models(self) -> list[Model]:
        return [*(agent.model for agent in self.agents.values()), *self.helpers.values()]


def assemble(
    config: Config, roles: Sequence[str], callables: Mapping[str, Callable[..., Any]]
) -> Participants:
    connect = _connector(config, roles)
    models = [connect(model_config(model)) for model in config.models]
    models += [open_agent(spec, callables) for spec in config.agents]

    policies = [choose_policy(spec, callables) for spec in config.policies or [DEFAULT]]
    agents: dict[str, Agent] = {}
    for model, name, system in with_systems(models, config.systems):
        for policy in _policies_for(model, policies, models):
            label = name if policy.label == DEFAULT else f"{name}+{policy.label}"
            policy.check(model)
            if label in agents:
                raise InputError(f"{label} is named twice. Remove one, or give each a `label`.")
            agents[label] = Agent(label, model, policy, system)
    helpers = {slot: connect(helper) for slot, helper in helper_configs(config, roles).items()}
    return Participants(agents, helpers)


def _policies_for(
    model: Model, policies: Sequence[PolicyChoice], models: Sequence[Model]
) -> list[PolicyChoice]:
    """An agent that cannot take a policy plays as it is, if another in the run can take it."""
    suited = [policy for policy in policies if policy.suits(model)]
    if len(suited) == len(policies):
        return suited
    name = next(policy.name for policy in policies if not policy.suits(model))
    if all(other.stateful for other in models):
        raise InputError(
            f"{model.label} keeps its own history, so the policy {name} cannot choose "
            "what it sees. Drop --policy, or have the agent take `messages`."
        )
    log.info("%s keeps its own history, so it plays without the policy %s.", model.label, name)
    return suited if PolicyChoice() in suited else [PolicyChoice(), *suited]


def assemble_graders(config: Config, roles: Sequence[str], grading: Sequence[str]) -> Participants:
    connect = _connector(config, roles)
    named = helper_configs(config, roles)
    helpers = {slot: connect(named[slot]) for slot in named if role_of(slot) in grading}
    return Participants({}, helpers)


def helper_configs(config: Config, roles: Sequence[str]) -> dict[str, ModelConfig]:
    for role in config.helpers:
        if role not in roles:
            raise unknown("helper role", role, roles)
    general = [config.helper] if config.helper else []
    panels = {role: config.helpers.get(role) or general for role in roles}
    return {
        role_slot(role, number): model_config(model)
        for role, panel in panels.items()
        for number, model in enumerate(panel, 1)
    }


def _connector(config: Config, roles: Sequence[str]) -> Callable[[ModelConfig], Model]:
    """What opens a model. `base_url` applies to `openai/…`, or else to the run's one provider."""
    named = (*map(model_config, config.models), *helper_configs(config, roles).values())
    providers = {split_name(model.name)[0] for model in named if model.base_url is None} - {"local"}
    targets = providers & {"openai"} or providers
    if config.base_url and len(targets) != 1 and not any(model.base_url for model in named):
        raise InputError(
            "--base-url points openai/… models at a server, and this run has none. "
            "Name the model openai/NAME, or give each model its own `base_url` in a run file."
        )
    catalog = Catalog()

    def connect(model: ModelConfig) -> Model:
        applies = model.base_url is None and targets == {split_name(model.name)[0]}
        return catalog.get(replace(model, base_url=config.base_url) if applies else model)

    return connect
