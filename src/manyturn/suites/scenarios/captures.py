"""Values that the named groups of `regex` checks take from replies, for later turns to use."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.table import group_by
from manyturn.core.transcript import Turn
from manyturn.engine.scoring import failure_of
from manyturn.graders.checks.base import Check, failed
from manyturn.graders.checks.patterns import PLACEHOLDER, TOO_SLOW, group_names, search
from manyturn.graders.checks.registry import PATTERNS, NamedCheck
from manyturn.suites.scenarios.scenario import ScenarioCase, ScenarioStep, step_of

STAND_IN = "The value, and so on. " * 50
"""The reply that an estimate assumes. It gives every value, so that later turns are counted."""


@dataclass
class Captures:
    """The latest value of each named group, or else why it has none."""

    values: dict[str, str] = field(default_factory=dict)
    missing: dict[str, Verdict] = field(default_factory=dict)

    def note(self, name: str, value: str | Verdict) -> None:
        self.values.pop(name, None)
        self.missing.pop(name, None)
        if isinstance(value, str):
            self.values[name] = value
        else:
            self.missing[name] = value

    def why_missing(self, names: Collection[str]) -> Verdict | None:
        """The verdict on a turn or check that needs these values, if one of them is missing."""
        return next((self.missing[name] for name in sorted(names) if name in self.missing), None)

    def fill(self, written: Any, in_pattern: bool = False) -> Any:
        """Fills the values into text or JSON data, in one pass so that they stay text."""
        if isinstance(written, dict):
            return {key: self.fill(item) for key, item in written.items()}
        if isinstance(written, list | tuple):
            return [self.fill(item, in_pattern) for item in written]
        if not isinstance(written, str):
            return written

        def value(found: re.Match[str]) -> str:
            if found[1] not in self.values:
                return found[0]
            return re.escape(self.values[found[1]]) if in_pattern else self.values[found[1]]

        return PLACEHOLDER.sub(value, written)

    def fill_step(self, step: ScenarioStep) -> ScenarioStep:
        """The step with the values in what it says."""
        said = self.fill(msgspec.to_builtins(step.unchecked()))
        return replace(msgspec.convert(said, ScenarioStep), checks=step.checks, each=step.each)

    def fill_check(self, check: NamedCheck) -> NamedCheck:
        return NamedCheck(check.name, self.fill(check.value, check.name in PATTERNS))

    def checks(self, scenario: ScenarioCase, checks: Sequence[NamedCheck]) -> Sequence[Check]:
        """The checks with the values in them. One that lacks a value gives the reason why."""
        if not scenario.reused:
            return checks
        verdicts = (self.why_missing(scenario.reused_in(check)) for check in checks)
        return [
            always(missing) if missing else self.fill_check(check)
            for check, missing in zip(checks, verdicts, strict=True)
        ]


def always(verdict: Verdict) -> Check:
    return lambda _: verdict


def captures_in(scenario: ScenarioCase, turns: Sequence[Turn]) -> Captures:
    """What the replies in these turns have given. It depends on nothing else, so it can replay."""
    found = Captures()
    if not scenario.captured:
        return found
    for number, own in group_by(turns, step_of).items():
        before = Captures(dict(found.values), dict(found.missing))
        for pattern, names in capturing(scenario.steps[number - 1]) if number else ():
            missing = before.why_missing(scenario.reused_in(pattern))
            filled = before.fill(pattern, in_pattern=True) if scenario.reused else pattern
            for name in filter(names.__contains__, scenario.captured):
                found.note(name, missing or _capture(name, filled, f"turn {number}", own))
    return found


def capturing(step: ScenarioStep) -> Iterator[tuple[str, Collection[str]]]:
    """Each pattern of the step's `regex` checks that has named groups, with their names."""
    for check in step.all_checks:
        for pattern in check.value if check.name == "regex" else ():
            if names := group_names(pattern):
                yield pattern, names


def _capture(name: str, pattern: str, source: str, turns: Sequence[Turn]) -> str | Verdict:
    """The group's text in the latest reply that matches, or the verdict on what needs it."""
    needs = f"It needs {{{{{name}}}}} from {source}"
    if turns[-1].reply == STAND_IN:
        return name
    if failure := failure_of(turns[-1]):
        return replace(failure, reason=f"{needs}. {failure.reason}")
    try:
        match = next(filter(None, (search(pattern, turn.reply) for turn in reversed(turns))), None)
    except TOO_SLOW:
        return Verdict(None, f"{needs}, where /{pattern}/ ran out of time. Simplify it.")
    if match is None:
        return failed(f"{needs}, whose reply does not match /{pattern}/.")
    # The reply passed its check, so a group that is empty is the scenario's fault.
    return match[name] or Verdict(None, f"{needs}, where /{pattern}/ left that group empty.")
