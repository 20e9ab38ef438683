"""Turns a scenario as it is written into cases, one for each set of its variables."""

import difflib
import itertools
import json
import math
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, field
from msgspec.structs import replace

from manyturn.core.config import Options, Text
from manyturn.core.errors import suggest
from manyturn.core.messages import Tool, ToolCall
from manyturn.core.text import shorten
from manyturn.core.transcript import Kind
from manyturn.files.shapes import Place, Unquoted, normalise_key
from manyturn.graders.checks.patterns import PLACEHOLDER
from manyturn.graders.checks.registry import OUTCOME, PATTERNS, NamedCheck, read_checks
from manyturn.suites.scenarios.captures import capturing
from manyturn.suites.scenarios.environments import (
    known_tools,
    misnamed_call,
    read_environment,
    require_state,
    require_tool,
)
from manyturn.suites.scenarios.scenario import TASK, ScenarioCase, ScenarioStep
from manyturn.suites.simulated_user import SimulatedUser

MOST_VARIANTS = 1000
MOST_TURNS = 1000

Values = Mapping[str, str]
Lists = dict[str, Annotated[list[str], Meta(min_length=1)]]

_CHECKS = frozenset(("expect", "every_turn", "overall", "outcome"))
_GROUP = re.compile(r"\(\?P?<([^\W\d]\w*)>")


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


@dataclass
class _Placeholders:
    """Fills in a scenario's variables. A named group's placeholder is left for play to fill."""

    values: Values
    groups: Collection[str]
    deferred: list[tuple[str, Place]]
    """The placeholders that were left for play, and where they are."""

    def fill(self, written: Any, at: Place) -> Any:
        """Takes one pass, so braces in a value stay text. A regex gets the value escaped."""
        if "{{" not in repr(written):
            return written
        if isinstance(written, dict):
            return {
                str(self.fill(key, at)): self.fill(item, at / normalise_key(key))
                for key, item in written.items()
            }
        if isinstance(written, list):
            return [self.fill(item, place) for item, place in at.items(written)]
        if not (isinstance(written, str) and PLACEHOLDER.search(written)):
            return written
        filled = PLACEHOLDER.sub(lambda found: self._value(found, at), written)
        # A variable is text, and a tool may need the number that it stands for.
        is_state_value = "state" in at.trail and PLACEHOLDER.fullmatch(written)
        return Unquoted(filled) if is_state_value else filled

    def _value(self, found: re.Match[str], at: Place) -> str:
        name = found[1]
        if name in self.values:
            in_pattern = any(step in PATTERNS for step in at.trail[-2:])
            return re.escape(self.values[name]) if in_pattern else self.values[name]
        if name in self.groups:
            self.deferred.append((name, at))
            return found[0]
        # With no variables, braces in a message are just text. In a check they are a mistake.
        is_text = not self.values and _CHECKS.isdisjoint(at.trail)
        if is_text and not difflib.get_close_matches(name, self.groups):
            return found[0]
        known = [*self.values, *self.groups]
        cure = suggest(name, known) if known else "Add it under `variables`."
        raise at.error(f"there is no variable {name!r}. {cure}")


class WrittenResult(Options, frozen=True, kw_only=True):
    """What a tool returns for these arguments."""

    arguments: dict[str, Any] = field(default_factory=dict)
    result: str | dict[str, Any] | list[Any] = ""
    failed: bool = False


class WrittenTool(Options, frozen=True, kw_only=True):
    """A tool that a bare model may call, and what a call returns unless `results` lists it."""

    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    description: str = ""
    parameters: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}})
    result: str | dict[str, Any] | list[Any] = ""
    results: list[WrittenResult] = field(default_factory=list)


class WrittenTurn(Options, frozen=True, kw_only=True):
    """The user's message or a simulated user, and what is expected of the reply."""

    user: str = ""
    simulate: SimulatedUser | None = None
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
    only_listed_calls: bool = False
    environment: Any = None
    state: Any = None
    fail: Any = None
    outcome: Any = None
    variables: Any = None
    every_turn: Any = None
    overall: Any = None


def to_scenarios(record: Any, at: Place) -> list[ScenarioCase]:
    if not isinstance(record, dict):
        raise at.error("a scenario needs an `id` and `turns`.")
    # Conversion checks this too, but only after it has read every turn.
    if isinstance(turns := raw_value(record, "turns"), list) and len(turns) > MOST_TURNS:
        raise at.error(f"it has {len(turns):,} turns, and the limit is {MOST_TURNS:,}. Split it.")
    fixed = {
        key: value for key, value in record.items() if normalise_key(key) in ("id", "variables")
    }
    template = {key: value for key, value in record.items() if key not in fixed}
    groups = _GROUP.findall(repr(template))
    scenarios = []
    for label, values in variants(raw_value(record, "variables"), at / "variables").items():
        placeholders = _Placeholders(values, groups, [])
        scenario = _scenario(placeholders.fill(template, at) | fixed, label, at)
        scenario = replace(scenario, variables=dict(values))
        scenarios.append(
            _with_captures(scenario, placeholders.deferred, at) if groups else scenario
        )
    return scenarios


def _with_captures(
    scenario: ScenarioCase, used: list[tuple[str, Place]], at: Place
) -> ScenarioCase:
    """The scenario with its named groups. Each placeholder in `used` must come after its group."""
    first: dict[str, int] = {}
    for position, step in enumerate(scenario.steps):
        first = {name: position for _, names in capturing(step) for name in names} | first
    for name, place in used:
        key, index, *_ = (*place.trail[len(at.trail) :], None)
        in_later_turn = key == "turns" and isinstance(index, int) and index > first.get(name, index)
        if not (in_later_turn or (key in ("overall", OUTCOME, "description") and name in first)):
            raise place.error(
                f"{{{{{name}}}}} has no value here. Use it in `overall`, or in a turn after the "
                "one whose `regex` has that group."
            )
    captured = tuple(sorted(first.keys() - scenario.variables.keys()))
    return replace(scenario, captured=captured, reused=tuple(sorted({name for name, _ in used})))


def raw_value(record: dict[str, Any], *names: str) -> Any:
    """A key's value as it was typed. Conversion would guess that `1.10` is a number."""
    return next((value for key, value in record.items() if normalise_key(key) in names), None)


def _scenario(record: dict[str, Any], label: str, at: Place) -> ScenarioCase:
    written = at.convert(record, WrittenScenario)
    each = read_checks(raw_value(record, "every_turn"), at / "every_turn")
    turns = (at / "turns").items(raw_value(record, "turns", "turn"))
    steps = [
        _step(turn, raw_value(raw, "expect"), each, place)
        for turn, (raw, place) in zip(written.turns, turns, strict=True)
    ]
    overall = read_checks(raw_value(record, "overall"), at / "overall")
    if written.outcome is not None:
        overall += read_checks({OUTCOME: raw_value(record, OUTCOME)}, at)
    source, state, fail = (raw_value(record, key) for key in ("environment", "state", "fail"))
    scenario = ScenarioCase(
        id=written.id + label,
        name=written.id + label,
        family=written.id,
        task=written.task.strip().lower(),
        steps=tuple(steps),
        overall=overall,
        system=written.system,
        single=written.single.strip(),
        tools=tuple(map(_tool, written.tools)),
        only_listed_calls=written.only_listed_calls,
        environment=read_environment(source, state, fail, at),
        critical=written.critical,
        results=tuple(call for tool in written.tools for call in _results(tool)),
    )
    if not scenario.checks():
        raise at.error(f"{written.id!r} checks nothing. Give a turn a check, such as `contains`.")
    for outcome in (check.value for check in scenario.checks() if check.name == OUTCOME):
        if scenario.environment is None:
            raise (at / OUTCOME).error("an outcome needs an `environment`, as in shop.py:Shop.")
        require_state(scenario.environment, at / OUTCOME)
        for action in outcome.get("actions", ()):
            require_tool(scenario.environment, action["name"], at / OUTCOME / "actions")
    known = known_tools(scenario.environment) if scenario.environment else ()
    if known and (problem := misnamed_call(scenario.checks(), [*known, *scenario.tools])):
        raise at.error(problem)
    if all(step.kind == "filler" for step in steps):
        raise at.error(f"{written.id!r} is all placeholders. Give a turn another `kind`.")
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
    return Tool(tool.name, tool.description, tool.parameters, _as_text(tool.result))


def _results(tool: WrittenTool) -> Iterator[ToolCall]:
    for listed in tool.results:
        arguments, result = _as_text(listed.arguments), _as_text(listed.result)
        yield ToolCall(tool.name, arguments, result, failed=listed.failed)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
