"""The names of the settings, and the single-turn twins that the baseline plays."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from manyturn.core.errors import InputError, unknown
from manyturn.core.tokens import format_size, parse_size
from manyturn.suites.scenarios.scenario import Scenario

SINGLE, MULTI = "single", "multi"
IRRELEVANT, SWITCH, PADDED = "irrelevant", "switch", "padded"
SETTINGS = (SINGLE, MULTI, IRRELEVANT, SWITCH, PADDED)

_USUAL = {IRRELEVANT: "3", SWITCH: "1", PADDED: "2k"}
_RANGES = {IRRELEVANT: range(1, 21), SWITCH: range(1, 6), PADDED: range(100, 1_000_001)}


def label(setting: str) -> str:
    """A stress setting always shows its amount."""
    name, at, amount = setting.partition("@")
    if name not in SETTINGS or (at and name not in _USUAL):
        raise unknown("setting", setting, SETTINGS)
    if name not in _USUAL:
        return name
    amount, allowed = amount if at else _USUAL[name], _RANGES[name]
    if not re.match("[1-9]", amount) or parse_size(amount) not in allowed:
        bounds = f"{allowed[0]} to {format_size(allowed[-1])}"
        raise InputError(f"In {setting!r}, give from {bounds}, as in {name}@{_USUAL[name]}.")
    return f"{name}@{format_size(parse_size(amount))}"


def twins(scenario: Scenario) -> Iterator[Scenario]:
    """For each checked turn, the scenario up to it with only its checks, and one message for it.

    Checks on the whole conversation have a twin only where no turn has checks of its own.
    """
    checked = scenario.checked()
    ends = checked or [len(scenario.steps)]
    for end in ends:
        *before, last = scenario.steps[:end]
        message = (scenario.single if end == ends[-1] else "") or _joined(scenario, end)
        if not message:
            continue
        if len(ends) == 1 and not (checked and scenario.overall):
            yield scenario  # It is due the same one score in every setting.
            continue
        steps = (*(replace(step, checks=(), each=()) for step in before), last)
        yield replace(
            scenario,
            id=f"{scenario.id} (turn {end} alone)",
            steps=steps,
            overall=(),
            single=message,
        )


def one_message(twin: Scenario) -> str:
    return twin.single or _joined(twin, max(twin.checked(), default=len(twin.steps)))


def _joined(scenario: Scenario, end: int) -> str:
    """Empty after a simulated user, whose messages are not known beforehand."""
    steps = [step for step in scenario.steps[:end] if step.kind != "filler"]
    return "" if any(it.simulate for it in steps) else "\n\n".join(it.user for it in steps)
