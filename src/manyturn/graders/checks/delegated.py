"""Checks that someone else decides: a judge, or the user's own function."""

import functools
import inspect
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.config import fill
from manyturn.core.errors import Fault, InputError, RunStopped
from manyturn.core.machine import without_secrets
from manyturn.core.messages import openai_format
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


def judged(criterion: str, context: CheckContext) -> Unsure:
    question = fill({**PROMPTS, **context.prompts}, RUBRIC, {"criterion": criterion})
    sections = {"System message": context.system or "", "Earlier turns": _quoted(context.earlier)}
    if len(context.turns) == 1 and not context.last.tool_calls:
        sections["User's message"], reply = context.last.user, context.reply
    else:
        reply = _quoted(context.turns)
    shown = {name: text for name, text in sections.items() if text}
    return needs_judge(Rubric(question, 0, 1), shown, reply)


async def computed(spec: str, context: CheckContext) -> Verdict | Unsure:
    """The `python` check, whose function takes the reply."""
    return await _call_with_reply(spec.rpartition(":")[2], load_object(spec), context)


async def extended(
    name: str, function: Callable[..., Any], value: Any, context: CheckContext
) -> Verdict | Unsure:
    """An installed package's check, whose function takes the check's value and the reply."""
    return await _call_with_reply(name, functools.partial(function, value), context)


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
    name: str, function: Callable[..., Any], context: CheckContext
) -> Verdict | Unsure:
    if _takes_messages(function):
        messages = openai_format(context.conversation().messages())
        function = functools.partial(function, messages=messages)
    return await call_function(name, function, context.reply)


def vet_function(spec: str, at: Place) -> str:
    """A file is looked for beside the scenarios, and is then found from any folder."""
    spec, name = locate(spec, at.origin.path), spec.rpartition(":")[2]
    try:
        function = load_object(spec)
        time_limit(function, name)
        inspect.signature(function).bind(
            "", **({"messages": []} if _takes_messages(function) else {})
        )
    except InputError as error:
        raise at.error(str(error)) from None
    except (TypeError, ValueError):
        raise at.error(f"{name} must be a function of (reply) or (reply, messages).") from None
    return spec


def source_hash(spec: str) -> str | None:
    return file_hash(load_object(spec))


def file_hash(function: Callable[..., Any]) -> str | None:
    """A hash of the function's file, so that a run never mixes the verdicts of two versions."""
    file = getattr(inspect.getmodule(function), "__file__", None)
    return sha256(Path(file)) if file and Path(file).is_file() else None


def _takes_messages(function: Callable[..., Any]) -> bool:
    return "messages" in inspect.signature(function).parameters


def _quoted(turns: Sequence[Turn]) -> str:
    """As JSON, so that no reply can pass for another speaker's line."""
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
