"""Checks that someone else decides: a judge, or the user's own function."""

import functools
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.config import Options, Text, fill
from manyturn.core.errors import Fault, InputError, RunStopped
from manyturn.core.machine import without_secrets
from manyturn.core.messages import ToolCall, openai_format
from manyturn.core.plugins import describe_with_place, ends_the_run
from manyturn.core.timing import run_users_check, time_limit
from manyturn.core.transcript import Turn
from manyturn.files.code import load_object, locate
from manyturn.files.shapes import Place
from manyturn.files.text import sha256
from manyturn.graders.checks.base import (
    CheckContext,
    Unsure,
    as_reason,
    failed,
    needs_judge,
    read_outcome,
)
from manyturn.graders.judge import Rubric

RUBRIC = "scenarios.rubric"
PROMPTS = {
    RUBRIC: (
        "Grade only what the assistant said and did in the section to grade, by this criterion "
        "alone:\n\n$criterion\n\nGive 1 if it meets the criterion, and 0 if it does not."
    ),
}


_EXTRAS: Mapping[str, Callable[[CheckContext], object]] = {
    "messages": lambda context: openai_format(context.conversation().messages()),
    "tool_calls": lambda context: [
        _as_dict(call) for turn in context.turns for call in turn.tool_calls
    ],
    "variables": lambda context: dict(context.variables),
    "state": lambda context: context.state,
    "initial_state": lambda context: context.initial_state,
}
"""What a `python` check's function may take after the reply, by the name of the parameter."""


class PythonCheck(Options, frozen=True, kw_only=True):
    """A `python` check whose function takes keyword arguments from the scenario."""

    function: Text
    arguments: dict[str, Any] = msgspec.field(default_factory=dict)


def judged(criterion: str, context: CheckContext) -> Unsure:
    """The `judge` check, which leaves the whole decision to the judge."""
    question = fill({**PROMPTS, **context.prompts}, RUBRIC, {"criterion": criterion})
    sections = {"System message": context.system or "", "Earlier turns": _quoted(context.earlier)}
    if len(context.turns) == 1 and not context.last.tool_calls:
        sections["User's message"], reply = context.last.user, context.reply
    else:
        reply = _quoted(context.turns)
    shown = {name: text for name, text in sections.items() if text}
    return needs_judge(Rubric(question, 0, 1), shown, reply)


async def python_check(check: str | PythonCheck, context: CheckContext) -> Verdict | Unsure:
    """The `python` check, whose function takes the reply."""
    spec, arguments = _parts(check)
    return await _call_with_reply(spec.rpartition(":")[2], load_object(spec), context, arguments)


async def package_check(
    name: str, function: Callable[..., Any], value: Any, context: CheckContext
) -> Verdict | Unsure:
    """An installed package's check, whose function takes the check's value and the reply."""
    return await _call_with_reply(name, functools.partial(function, value), context, {})


async def call_function(name: str, function: Callable[..., Any], *args: Any) -> Verdict | Unsure:
    """Runs a user's check. If it takes longer than its `timeout`, it is unscored."""
    # A partial that we made has none of its function's attributes.
    own = function if hasattr(function, "timeout") else getattr(function, "func", function)
    limit = time_limit(own, f"the check {name}")
    try:
        called = await run_users_check(name, functools.partial(function, *args), limit)
    except TimeoutError:
        cure = "Fix it or give it a higher `timeout` attribute, and rescore."
        return Verdict(None, f"The check {name} did not return within {limit:g} s. {cure}")
    if called.error is not None:
        return _verdict_for_error(name, called.error)
    result = called.value
    outcome = read_outcome(result, f"The check {name}")
    if isinstance(outcome, Unsure):
        return outcome
    value = result[0] if isinstance(result, tuple) else result
    shown = outcome.value if isinstance(result, Verdict) else value
    return replace(outcome, reason=without_secrets(outcome.reason) or f"{name} returned {shown}.")


def _verdict_for_error(name: str, error: BaseException) -> Verdict:
    """A failed `assert` is a fail, and any other exception is unscored."""
    if isinstance(error, AssertionError):
        return failed(as_reason(str(error)) or f"An assertion in {name} fails.")
    if isinstance(error, Fault | RunStopped) or ends_the_run(error):  # From a helper that it asked.
        raise error
    problem = as_reason(describe_with_place(error))
    return Verdict(None, f"The check {name} raised {problem}. Fix it, and rescore.")


async def _call_with_reply(
    name: str, function: Callable[..., Any], context: CheckContext, arguments: Mapping[str, Any]
) -> Verdict | Unsure:
    extras = {key: _EXTRAS[key](context) for key in _extras_of(function)}
    if keywords := {**extras, **arguments}:
        function = functools.partial(function, **keywords)
    return await call_function(name, function, context.reply)


def vet_function(check: str | PythonCheck, at: Place) -> str | PythonCheck:
    """Checks that the function loads and fits, and returns it with a path that works anywhere."""
    spec, arguments = _parts(check)
    spec, name = locate(spec, at.origin.path), spec.rpartition(":")[2]
    try:
        function = load_object(spec)
        time_limit(function, name)
        inspect.signature(function).bind("", **dict.fromkeys(_extras_of(function)) | arguments)
    except InputError as error:
        raise at.error(str(error)) from None
    except (TypeError, ValueError) as error:
        takes = f"the check's `arguments` and any of: {', '.join(_EXTRAS)}"
        raise at.error(f"{name} must be a function of the reply, {takes}. ({error})") from None
    return spec if isinstance(check, str) else replace(check, function=spec)


def version_of(stored: Any) -> tuple[str, str | None]:
    """The function of a stored `python` check, and a hash of its file."""
    spec = stored if isinstance(stored, str) else stored["function"]
    return spec, file_hash(load_object(spec))


def file_hash(function: Callable[..., Any]) -> str | None:
    """A hash of the function's file, so that a run never mixes the verdicts of two versions."""
    file = getattr(inspect.getmodule(function), "__file__", None)
    return sha256(Path(file)) if file and Path(file).is_file() else None


def _parts(check: str | PythonCheck) -> tuple[str, dict[str, Any]]:
    return (check, {}) if isinstance(check, str) else (check.function, check.arguments)


def _extras_of(function: Callable[..., Any]) -> list[str]:
    """The extras that it takes. A parameter such as `state="CA"` is the function's own."""
    _, *others = inspect.signature(function).parameters.values()
    unset = (
        each for each in others if each.default in (each.empty, None) or each.name == "messages"
    )
    return [each.name for each in unset if each.name in _EXTRAS]


def _as_dict(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        arguments = {}
    return {"name": call.name, "arguments": arguments, "result": call.result, "failed": call.failed}


def _quoted(turns: Sequence[Turn]) -> str:
    """The turns as JSON lines, so that no reply can pass for another speaker's line."""
    lines: list[dict[str, str | None]] = []
    for turn in turns:
        lines.append({"user": turn.user})
        for each in turn.all_rounds():
            if each.text.strip() or not each.tool_calls:
                lines.append({"assistant": each.text})
            lines += (
                {"tool": call.name, "arguments": call.arguments, "result": call.result}
                for call in each.tool_calls
            )
    return "\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
