"""Checks that someone else decides: a judge, or the user's own function."""

import functools
import inspect
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from manyturn.core.config import fill
from manyturn.core.errors import InputError, describe
from manyturn.core.machine import without_secrets
from manyturn.core.messages import openai_format
from manyturn.core.text import shorten, well_formed
from manyturn.core.threads import in_thread
from manyturn.core.transcript import Turn
from manyturn.files.code import load_object
from manyturn.files.text import sha256
from manyturn.graders.judge import Rubric, judge
from manyturn.graders.verdict import Verdict
from manyturn.suites.scenarios.checks.base import Evidence, failed
from manyturn.suites.scenarios.place import Place
from manyturn.suites.scenarios.prompts import RUBRIC


async def judged(criterion: str, seen: Evidence) -> Verdict:
    rubric = Rubric(fill(seen.prompts, RUBRIC, {"criterion": criterion}), 0, 1)
    context = {"System message": seen.system or "", "Earlier turns": _quoted(seen.earlier)}
    if len(seen.turns) == 1 and not seen.last.tool_calls:
        context["User's message"], reply = seen.last.user, seen.last.reply
    else:
        reply = _quoted(seen.turns)
    shown = {name: text for name, text in context.items() if text}
    return await judge(seen.ask, rubric, shown, reply, seen.prompts)


async def computed(spec: str, seen: Evidence) -> Verdict:
    return await _ask(spec.rpartition(":")[2], load_object(spec), seen)


async def extended(name: str, function: Callable[..., Any], value: Any, seen: Evidence) -> Verdict:
    """An installed package's check, which takes the value that the scenario gives it first."""
    return await _ask(name, functools.partial(function, value), seen)


async def _ask(name: str, function: Callable[..., Any], seen: Evidence) -> Verdict:
    extras = {"messages": openai_format(seen.conversation().messages())} if _hears(function) else {}
    try:
        result = await in_thread(functools.partial(function, seen.last.reply, **extras))
        result = await result if inspect.isawaitable(result) else result
    except AssertionError as error:
        return failed(_safe(str(error)) or f"An assertion in {name} fails.")
    except Exception as error:  # A bug in the check says nothing of the agent.
        return Verdict(
            None, f"The check {name} raised {_safe(describe(error))}. Fix it, and rescore."
        )
    value, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
    if not isinstance(value, int | float) or not 0 <= value <= 1:
        cure = "Return True, False or a number in 0–1, and rescore."
        return Verdict(None, f"The check {name} returned {_safe(repr(value))}. {cure}")
    return Verdict(float(value), _safe(str(reason)) or f"{name} returned {value}.")


def vet_function(spec: str, at: Place) -> str:
    """A file is looked for beside the scenarios, and is then found from any folder."""
    location, _, name = spec.rpartition(":")
    if location.endswith(".py"):
        beside = (at.origin.path or Path()).parent / location
        spec = f"{(beside if beside.is_file() else Path(location)).resolve()}:{name}"
    try:
        function = load_object(spec)
        inspect.signature(function).bind("", **({"messages": []} if _hears(function) else {}))
    except InputError as error:
        raise at.error(str(error)) from None
    except (TypeError, ValueError):
        raise at.error(f"{name} must be a function of (reply) or (reply, messages).") from None
    return spec


def source_hash(spec: str) -> str | None:
    """So that a run never mixes the verdicts of two versions of a function."""
    file = getattr(inspect.getmodule(load_object(spec)), "__file__", None)
    return sha256(Path(file)) if file else None


def _hears(function: Callable[..., Any]) -> bool:
    return "messages" in inspect.signature(function).parameters


def _safe(text: str) -> str:
    return shorten(well_formed(without_secrets(text)), 400)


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
