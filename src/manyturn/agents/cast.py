"""Who takes part in a run: the agents under test, and the harness's helpers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from manyturn.agents.naming import open_agent
from manyturn.agents.policies.choice import DEFAULT, PolicyChoice, choose_policy
from manyturn.agents.policies.prompter import Prompter
from manyturn.core.config import Config, ModelConfig, model_config
from manyturn.core.errors import InputError, unknown
from manyturn.core.messages import Request
from manyturn.core.model import Model, role_of, seat
from manyturn.models.catalog import Catalog, split_name


@dataclass(frozen=True)
class Agent:
    label: str
    model: Model
    policy: PolicyChoice

    @property
    def forkable(self) -> bool:
        return not self.model.stateful

    def prompter(self, sampling: Request) -> Prompter:
        room = self.policy.room(self.model, self.model.tune(sampling).max_tokens)
        return Prompter(self.policy, room)


@dataclass(frozen=True)
class Cast:
    agents: Mapping[str, Agent]
    helpers: Mapping[str, Model]
    """By seat, which for a role with one model is the role's name."""

    def models(self) -> list[Model]:
        return [*(agent.model for agent in self.agents.values()), *self.helpers.values()]


def assemble(
    config: Config, roles: Sequence[str], callables: Mapping[str, Callable[..., Any]]
) -> Cast:
    """`callables` holds the agents that were passed as objects, and so need no import."""
    connect = _connector(config, roles)
    models = [connect(model_config(model)) for model in config.models]
    models += [open_agent(spec, callables) for spec in config.agents]

    policies = [choose_policy(spec) for spec in config.policies or [DEFAULT]]
    agents: dict[str, Agent] = {}
    for model in models:
        for policy in policies:
            label = model.label if policy.label == DEFAULT else f"{model.label}+{policy.label}"
            policy.check(model)
            if label in agents:
                raise InputError(f"{label} is named twice. Remove one, or give each a `label`.")
            agents[label] = Agent(label, model, policy)
    return Cast(agents, {seat: connect(it) for seat, it in helper_configs(config, roles).items()})


def assemble_graders(config: Config, roles: Sequence[str], grading: Sequence[str]) -> Cast:
    connect = _connector(config, roles)
    helpers = helper_configs(config, roles).items()
    return Cast({}, {seat: connect(it) for seat, it in helpers if role_of(seat) in grading})


def helper_configs(config: Config, roles: Sequence[str]) -> dict[str, ModelConfig]:
    for role in config.helpers:
        if role not in roles:
            raise unknown("helper role", role, roles)
    general = [config.helper] if config.helper else []
    panels = {role: config.helpers.get(role) or general for role in roles}
    return {
        seat(role, number): model_config(model)
        for role, panel in panels.items()
        for number, model in enumerate(panel, 1)
    }


def _connector(config: Config, roles: Sequence[str]) -> Callable[[ModelConfig], Model]:
    """`base_url` points the `openai/…` models, or else the one other provider in the run."""
    named = (*map(model_config, config.models), *helper_configs(config, roles).values())
    providers = {split_name(it.name)[0] for it in named if it.base_url is None} - {"local"}
    pointed = providers & {"openai"} or providers
    if config.base_url and len(pointed) != 1 and not any(it.base_url for it in named):
        raise InputError(
            "--base-url points openai/… models at a server, and this run has none. "
            "Name the model openai/NAME, or give each model its own `base_url` in a run file."
        )
    catalog = Catalog()

    def connect(model: ModelConfig) -> Model:
        applies = (
            model.base_url is None and split_name(model.name)[0] in pointed and len(pointed) == 1
        )
        return catalog.get(replace(model, base_url=config.base_url) if applies else model)

    return connect
