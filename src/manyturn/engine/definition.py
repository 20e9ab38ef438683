"""What must stay the same within a run, and the refusal that names what did not."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from manyturn.agents.cast import Cast
from manyturn.core.case import Case
from manyturn.core.model import Model, role_of
from manyturn.core.text import shorten
from manyturn.engine.suite import Suite

Definition = dict[str, Any]

_FIXED = ("suite", "seed", "rules", "temperature", "max_tokens")


def define(suite: Suite[Any], cast: Cast, cases: Sequence[Case]) -> Definition:
    config = suite.config
    roles = (*suite.playing_roles, *suite.grading_roles)
    definition = {
        **{name: getattr(config, name) for name in _FIXED},
        "baseline": suite.baseline,
        **{f"option {k}": v for k, v in config.options.items() if k not in suite.free_options},
        **{_helper_key(role): None for role in roles},
        "panels": [seat for seat in cast.helpers if seat != role_of(seat)] or None,
        **players(cast),
        **suite.definition(cases),
    }
    return msgspec.json.decode(msgspec.json.encode(definition), type=Definition)


def players(cast: Cast) -> Definition:
    identities = {name: model.identity for name, model in _players(cast).items()}
    return msgspec.json.decode(msgspec.json.encode(identities), type=Definition)


def regraded(stored: Definition, wanted: Definition, suite: Suite[Any]) -> Definition:
    """`stored`, with all that only grading depends on taken from `wanted`."""
    helpers = set(map(_helper_key, suite.grading_roles))

    def grades(name: str) -> bool:
        return name in ("rules", "panels") or name.startswith("grader ") or role_of(name) in helpers

    kept = {name: value for name, value in stored.items() if not grades(name)}
    return kept | {name: value for name, value in wanted.items() if grades(name)}


def agent_key(label: str | None) -> str:
    return f"agent {label}"


def _helper_key(role: str) -> str:
    return f"helper {role}"


def follow_moves(cast: Cast, stored: Definition, moved: bool) -> Definition:
    """A model whose server has moved goes on under the identity that it began with.

    Returns the new addresses, which need no vouching for a second time.
    """
    addresses = {}
    for name, model in _players(cast).items():
        now, first = model.identity.get("base_url"), (stored.get(name) or {}).get("base_url")
        if now and first and now != first and (moved or now == stored.get(f"address of {name}")):
            addresses[f"address of {name}"] = now
            model.identity["base_url"] = first
    return addresses


def tested_models(stored: Definition) -> set[str]:
    """The labels of the models and programs under test, without their policies."""
    agents = (name.removeprefix("agent ") for name in stored if name.startswith("agent "))
    return {label for agent in agents for label in (agent, agent.rpartition("+")[0])}


def address_of(model: str, stored: Definition) -> str | None:
    names = (it for it in stored if it == agent_key(model) or it.startswith(agent_key(f"{model}+")))
    return next((stored.get(f"address of {it}", stored[it].get("base_url")) for it in names), None)


def differences(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> Iterator[str]:
    """A name that only one side has is an extension, such as a new model, and no difference."""
    for name, now in wanted.items():
        before = stored.get(name, now)
        if isinstance(before, dict) and isinstance(now, dict):
            for part in before | now:
                if before.get(part) != now.get(part):
                    yield _change(f"{name}: {part}", before.get(part), now.get(part))
        elif before != now:
            yield _change(name, before, now)


def _players(cast: Cast) -> dict[str, Model]:
    agents = {agent_key(label): agent.model for label, agent in cast.agents.items()}
    return agents | {_helper_key(role): model for role, model in cast.helpers.items()}


def _change(name: str, before: object, now: object) -> str:
    return f"{name} was {_show(before)}, and is now {_show(now)}"


def _show(value: object) -> str:
    if isinstance(value, dict) and "name" in value:
        value = value["name"]
    return "not set" if value is None else shorten(msgspec.json.encode(value).decode(), 80)
