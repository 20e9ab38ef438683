"""Turns a scenario as it is written into cases, one for each set of its variables."""

import itertools
import json
import math
import re
from collections.abc import Mapping
from typing import Annotated, Any

from msgspec import Meta, field

from manyturn.core.config import Options, Text
from manyturn.core.errors import suggest
from manyturn.core.messages import Tool
from manyturn.core.text import shorten
from manyturn.core.transcript import Kind
from manyturn.files.shapes import Place, normalise_key
from manyturn.graders.checks.registry import PATTERNS, NamedCheck, read_checks
from manyturn.suites.scenarios.scenario import TASK, Persona, ScenarioCase, ScenarioStep

MOST_VARIANTS = 1000
MOST_TURNS = 1000

Values = Mapping[str, str]
Lists = dict[str, Annotated[list[str], Meta(min_length=1)]]

_CHECKS = frozenset(("expect", "every_turn", "overall"))
_PLACEHOLDER = re.compile(r"\{\{ *([^\W\d][\w-]*) *\}\}")


def variants(written: Any, at: Place) -> dict[str, Values]:
    """Each set of values, by the suffix that it adds to the id.

    A mapping of lists gives every combination, and a list of mappings gives those of each.
    """
    groups = [place.convert(group, Lists) for group, place in at.items(written)]
    total = sum(math.prod(map(len, group.values())) for group in groups)
    if total > MOST_VARIANTS:
        raise at.error(f"that is {total:,} variants, and the limit is {MOST_VARIANTS:,}. Split it.")
    rows = [
        dict(zip(group, values, strict=True))
        for group in groups
        for values in itertools.product(*group.values())
    ]
    if not any(rows):
        return {"": {}}
    labels = [shorten(", ".join(row.values()), 40) for row in rows]
    if len(set(labels)) < len(rows):
        labels = [str(number) for number in range(1, len(rows) + 1)]
    return {f"[{label}]": row for label, row in zip(labels, rows, strict=True)}


def filled(written: Any, values: Values, at: Place) -> Any:
    """Fills in variables in one pass, so braces in a value stay text. A regex gets it escaped."""
    # With no variables, braces in a message are just text. In a check they are a mistake.
    if not values and isinstance(written, str) and _CHECKS.isdisjoint(at.trail):
        return written
    if "{{" not in repr(written):
        return written
    if isinstance(written, dict):
        return {key: filled(item, values, at / normalise_key(key)) for key, item in written.items()}
    if isinstance(written, list):
        return [filled(item, values, place) for item, place in at.items(written)]
    if not isinstance(written, str):
        return written

    def value(found: re.Match[str]) -> str:
        if found[1] not in values:
            cure = suggest(found[1], values) if values else "Add it under `variables`."
            raise at.error(f"there is no variable {found[1]!r}. {cure}")
        in_pattern = any(step in PATTERNS for step in at.trail[-2:])
        return re.escape(values[found[1]]) if in_pattern else values[found[1]]

    return _PLACEHOLDER.sub(value, written) if _PLACEHOLDER.search(written) else written


class WrittenTool(Options, frozen=True, kw_only=True):
    """A tool that a bare model may call, and what every call of it returns."""

    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})
    result: str | dict[str, Any] | list[Any] = ""


class WrittenTurn(Options, frozen=True, kw_only=True):
    """The user's message or a simulated user, and what is expected of the reply."""

    user: str = ""
    simulate: Persona | None = None
    kind: Kind = "question"
    gold: str | None = None
    expect: Any = None


class WrittenScenario(Options, frozen=True, kw_only=True):
    """One conversation, or one for each set of its variables."""

    id: Text
    turns: Annotated[list[WrittenTurn], Meta(min_length=1, max_length=MOST_TURNS)]
    description: str = ""
    task: Text = TASK
    critical: bool = False
    system: str = ""
    single: str = ""
    tools: list[WrittenTool] = field(default_factory=list)
    variables: Any = None
    every_turn: Any = None
    overall: Any = None


def to_scenarios(record: Any, at: Place) -> list[ScenarioCase]:
    if not isinstance(record, dict):
        raise at.error("a scenario needs an `id` and `turns`.")
    fixed = {
        key: value for key, value in record.items() if normalise_key(key) in ("id", "variables")
    }
    template = {key: value for key, value in record.items() if key not in fixed}
    return [
        _scenario(filled(template, values, at) | fixed, label, at)
        for label, values in variants(typed(record, "variables"), at / "variables").items()
    ]


def typed(record: dict[str, Any], *names: str) -> Any:
    """A value as it was typed. Conversion would guess that `1.10` is a number."""
    return next((value for key, value in record.items() if normalise_key(key) in names), None)


def _scenario(record: dict[str, Any], label: str, at: Place) -> ScenarioCase:
    written = at.convert(record, WrittenScenario)
    each = read_checks(typed(record, "every_turn"), at / "every_turn")
    turns = (at / "turns").items(typed(record, "turns", "turn"))
    steps = [
        _step(turn, typed(raw, "expect"), each, place)
        for turn, (raw, place) in zip(written.turns, turns, strict=True)
    ]
    scenario = ScenarioCase(
        id=written.id + label,
        name=written.id + label,
        family=written.id,
        task=written.task.strip().lower(),
        steps=tuple(steps),
        overall=read_checks(typed(record, "overall"), at / "overall"),
        system=written.system,
        single=written.single.strip(),
        tools=tuple(map(_tool, written.tools)),
        critical=written.critical,
    )
    if not scenario.checks():
        raise at.error(f"{written.id!r} checks nothing. Give a turn a check, such as `contains`.")
    if all(step.kind == "filler" for step in steps):
        raise at.error(f"{written.id!r} is all filler. Give a turn another `kind`.")
    return scenario


def _step(turn: WrittenTurn, expect: Any, each: tuple[NamedCheck, ...], at: Place) -> ScenarioStep:
    if bool(turn.user.strip()) == bool(turn.simulate):
        raise at.error("a turn needs either `user`, with the message, or `simulate`.")
    checks = () if expect is None else read_checks(expect, at / "expect")
    if turn.kind == "filler" and (checks or turn.simulate):
        raise at.error("filler is scripted and never checked. Give the turn another `kind`.")
    return ScenarioStep(
        user=turn.user,
        simulate=turn.simulate,
        kind=turn.kind,
        gold=turn.gold,
        checks=checks,
        each=() if turn.kind == "filler" else each,
    )


def _tool(tool: WrittenTool) -> Tool:
    result = tool.result
    return Tool(
        name=tool.name,
        description=tool.description,
        parameters=tool.parameters,
        result=result if isinstance(result, str) else json.dumps(result, ensure_ascii=False),
    )
