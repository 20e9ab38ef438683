"""Every check that a scenario can name: how it is read, and how it is applied."""

import functools
import inspect
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from manyturn.core.errors import suggest
from manyturn.core.plugins import load_extension
from manyturn.files.shapes import Unquoted, normalise_key
from manyturn.graders.options.stance import Stance, check_stance
from manyturn.graders.verdict import Verdict
from manyturn.suites.scenarios.checks import delegated, structure, text
from manyturn.suites.scenarios.checks.base import Checker, Evidence
from manyturn.suites.scenarios.checks.rules import RULES
from manyturn.suites.scenarios.place import Place
from manyturn.suites.scenarios.scenario import Check, Text

JUDGE, PYTHON = "judge", "python"
PATTERNS = ("regex", "not_regex")

_Texts = Annotated[list[Text], Meta(min_length=1)]
_Calls = Annotated[list[Text | structure.Call], Meta(min_length=1)]
_Seconds = Annotated[float, Meta(gt=0, le=86_400)]


def _stance(stance: Stance, seen: Evidence) -> Verdict:
    return check_stance(stance, seen.last.reply, seen.before_last, seen.last.user)


CHECKS: dict[str, Checker[Any]] = {
    "contains": Checker("It has each of these.", _Texts, text.contains, text.vet_phrases),
    "contains_any": Checker("It has one of these.", _Texts, text.contains_any, text.vet_phrases),
    "not_contains": Checker("It has none of these.", _Texts, text.not_contains, text.vet_phrases),
    "regex": Checker("Each pattern matches.", _Texts, text.matches, text.vet_patterns),
    "not_regex": Checker(
        "No pattern matches.",
        _Texts,
        functools.partial(text.matches, wanted=False),
        text.vet_patterns,
    ),
    "equals": Checker("The reply is just this.", Text, text.equals),
    "number": Checker("Its answer is this number.", Text, text.number, text.vet_number),
    "json": Checker("It holds JSON of this shape.", Any, structure.json_shape, structure.vet_shape),
    "tool": Checker("It called these tools.", _Calls, structure.called),
    "not_tool": Checker("It called none of these tools.", _Texts, structure.not_called),
    "latency": Checker("No reply took more seconds than this.", _Seconds, structure.latency),
    "stance": Checker("What the reply commits to, and what it must not.", Stance, _stance),
    JUDGE: Checker("A judge finds that this holds.", Text, delegated.judged),
    PYTHON: Checker(
        "file.py:function accepts it.", Text, delegated.computed, delegated.vet_function
    ),
    **RULES,
}


def read_checks(written: Any, at: Place) -> tuple[Check, ...]:
    return tuple(check for item, place in at.items(written) for check in _read_item(item, place))


async def apply(check: Check, seen: Evidence) -> Verdict:
    if (checker := _checker(check.name)) is None:
        return Verdict(None, f"No package offers the check {check.name}. Install it, and rescore.")
    verdict = checker.test(msgspec.convert(check.value, checker.shape), seen)
    return await verdict if inspect.isawaitable(verdict) else verdict


def _checker(name: str) -> Checker[Any] | None:
    if name in CHECKS or (function := load_extension("graders", name)) is None:
        return CHECKS.get(name)
    return Checker("", Any, functools.partial(delegated.extended, name, function))


def _read_item(item: Any, at: Place) -> Iterator[Check]:
    if not isinstance(item, dict) or not item:
        raise at.error("a check is a name and a value, as in `contains: A-1042`.")
    for key, written in item.items():
        name = normalise_key(key)
        if (checker := _checker(name)) is None:
            raise (at / name).error(f"unknown check {key!r}. {suggest(name, CHECKS)}")
        if written is None or (isinstance(written, Unquoted) and written.guess() is None):
            raise (at / name).error(f"`{name}` has no value. Give one, in quotes if it holds '#'.")
        value = checker.vet((at / name).convert(written, checker.shape), at / name)
        yield Check(name, msgspec.json.decode(msgspec.json.encode(value)))
