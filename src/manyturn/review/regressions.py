"""A failed conversation, kept as a scenario that fails until the fault is mended."""

import contextlib
import re
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from manyturn.core.case import Case, Score, Verdict
from manyturn.core.errors import Fault, InputError
from manyturn.core.hashing import digest
from manyturn.core.messages import Reply
from manyturn.core.transcript import Transcript
from manyturn.engine.suite import Focus, Guide, Suite
from manyturn.files.shapes import Place
from manyturn.files.text import write_text
from manyturn.graders.checks.base import CheckContext, run_check
from manyturn.graders.checks.registry import PYTHON, named_check
from manyturn.suites.scenarios.records import to_scenarios
from manyturn.suites.scenarios.scenario import ScenarioCase
from manyturn.suites.scenarios.writing import (
    Record,
    as_scenario,
    format_scenarios,
    logged_tools,
    written_tools,
    written_turns,
)

FOLDER = "regressions"
CHECKS = {
    "contains": "Contain this text",
    "not_contains": "Not contain this text",
    "number": "Give this number as its answer",
    "equals": "Be just this text",
    "regex": "Match this regular expression",
    "judge": "Meet this demand, as a judge sees it",
}
"""The checks that a reviewer can add, each with words that follow "The reply must"."""


class Played(NamedTuple):
    """One score of a stored conversation, with what its suite says of it."""

    transcript: Transcript
    score: Score
    focus: Focus
    guide: Guide
    source: tuple[Suite[Any], Case] | None
    """None for a user's own suite, whose code is not loaded."""
    imported: bool


class Regression(NamedTuple):
    path: Path
    text: str
    has_own_checks: bool
    """Whether it holds the checks that gave the score."""

    def save(self) -> None:
        if not self.path.exists():  # It may have been edited since.
            write_text(self.path, self.text)


def draft(folder: Path, played: Played, check: str, value: str) -> Regression:
    """The scenario that ends on the judged turn, with its own checks and the one that is given."""
    if value and check not in CHECKS:
        raise InputError(
            f"Choose a check for the value {value!r}, or the scenario would ignore it."
        )
    record = _scenario(played)
    last = record["turns"][-1]
    own = [*last.get("expect", ()), *record.get("overall", ())]
    if value:
        named_check(check, value)
        last["expect"] = [*last.get("expect", ()), {check: value}]
    elif not own:
        raise InputError("Type a value. With no check, the scenario could never fail.")
    name = re.sub(r"[^A-Za-z0-9]+", "-", played.score.case).strip("-")[:60]
    record = {"id": f"{name}-{digest(record).hex()[:6]}"} | record
    if not ("environment" in record or any(PYTHON in written for written in own)):
        to_scenarios(record, Place())  # For those two, this would run the user's code.
    path = folder / FOLDER / f"{record['id']}.yaml"
    return Regression(path, format_scenarios([record], path), bool(own))


async def would_catch(
    played: Played, regression: Regression, check: str, value: str
) -> bool | None:
    """Whether the scenario fails the recorded reply. None if only a judge could tell."""
    values = [played.score.value] if regression.has_own_checks else []
    if value:
        *earlier, last = played.transcript.turns[: max(played.focus.judged) + 1]
        context = CheckContext(turns=[last], earlier=earlier, ask=_NoJudge())
        outcome = await run_check(named_check(check, value), context)
        values.append(outcome.value if isinstance(outcome, Verdict) else None)
    if any(score is not None and score < 1 for score in values):
        return True
    return None if None in values else False


class _NoJudge:
    def has(self, role: str) -> bool:
        return False

    async def __call__(self, role: str, *_: Any, **__: Any) -> Reply:
        raise Fault("A preview calls no model.")


def _scenario(played: Played) -> Record:
    """The whole scenario if one can hold it, or else its turns and tools that answer as before."""
    transcript, focus = played.transcript, played.focus
    with contextlib.suppress(InputError):
        if played.source:
            return _whole_scenario(*played.source, played)
    turns = written_turns(transcript, focus)
    turns[-1] |= {"expect": list(played.guide.checks)} if played.guide.checks else {}
    has_calls = any(turn.tool_calls for turn in transcript.turns)
    tools = logged_tools(focus.tools, transcript.turns) if has_calls else {}
    record = {"system": transcript.system, "tools": written_tools(focus.tools), **tools}
    return {key: value for key, value in record.items() if value} | {"turns": turns}


def _whole_scenario(suite: Suite[Any], case: Case, played: Played) -> Record:
    """`as_scenario`, but a user's environment is named without loading its code."""
    named: Record = {}
    if isinstance(case, ScenarioCase) and (own := case.environment):
        if own.options:
            raise InputError("A scenario cannot be written for an MCP server's options.")
        state = own.state_file.path if own.state_file else own.state
        named = {"environment": own.source, "state": state, "fail": list(own.failures)}
        case = replace(case, environment=None)
    record = as_scenario(suite, case, played.transcript, played.score, played.imported)
    return {key: msgspec.to_builtins(value) for key, value in named.items() if value} | record
