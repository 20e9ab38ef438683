"""Finds named checks that no reply can pass together."""

import itertools
import json
import re
from collections.abc import Sequence
from dataclasses import replace

from manyturn.core.case import Verdict
from manyturn.core.transcript import Turn
from manyturn.graders.checks.base import CheckContext, run_check
from manyturn.graders.checks.patterns import PLACEHOLDER
from manyturn.graders.checks.registry import NamedCheck

_NEED_EACH = ("contains", "keywords", "starts_with", "ends_with", "regex")
_NEED_ANY = ("contains_any", "one_of", "equals")
_FORBID = ("not_contains", "max_words", "no_commas")
"""A text that fails one of these still fails with more text around it."""
_NEED_MORE = ("contains", "contains_any", "keywords", "min_words", "min_sentences", "equals")
"""No reply passes one of these and `equals`, unless the text of `equals` does."""
_ON_EVERY_TURN = ("not_contains", "not_regex", "not_tool")
_OPPOSED = {("regex", "not_regex"), ("tool", "not_tool")}
_BOUNDS = {("min_words", "max_words"), ("min_sentences", "max_sentences")}
_PLAIN_PATTERN = re.compile(r"[\w ,-]+")


async def contradiction_in(
    own: Sequence[NamedCheck], within: Sequence[NamedCheck], turns: int, context: CheckContext
) -> str | None:
    """A sentence that names two checks which exclude each other, or None if none are found.

    `own` are one score's checks, and `turns` is the number of turns that it grades. `within` are
    the checks of every score on those turns.
    """
    # Over several turns, two checks may be met by different replies.
    binding = [check for check in own if turns == 1 or check.name in _ON_EVERY_TURN]
    for first, second in itertools.product(within, binding):
        fixed = not PLACEHOLDER.search(f"{first.value} {second.value}")
        if first != second and fixed and await _excludes(first, second, context):
            return f"No reply can pass both {_written(first)} and {_written(second)}."
    return None


async def _excludes(first: NamedCheck, second: NamedCheck, context: CheckContext) -> bool:
    names = (first.name, second.name)
    if names in _OPPOSED:
        wanted = (each["name"] if isinstance(each, dict) else each for each in first.value)
        return any(each in second.value for each in wanted)
    if names in _BOUNDS:
        return bool(first.value > second.value)
    if names == ("uppercase", "lowercase"):
        return True
    if names == ("number", "number"):
        return await _fails(second, first.value, context)
    if first.name not in (*_NEED_EACH, *_NEED_ANY):
        return False
    texts = [first.value] if isinstance(first.value, str) else first.value
    if first.name == "equals" and second.name in _NEED_MORE:
        texts = [first.value + end for end in ("", ".", "!")]  # It ignores these.
    elif second.name not in _FORBID:
        return False
    elif first.name == "regex":
        texts = list(filter(_PLAIN_PATTERN.fullmatch, texts))
    failures = [await _fails(second, text, context) for text in texts]
    return all(failures) if first.name in _NEED_ANY else any(failures)


async def _fails(check: NamedCheck, reply: str, context: CheckContext) -> bool:
    outcome = await run_check(check, replace(context, turns=[Turn(user="", reply=reply)]))
    return isinstance(outcome, Verdict) and outcome.value == 0


def _written(check: NamedCheck) -> str:
    value = check.value
    only = value[0] if isinstance(value, list) and len(value) == 1 else value
    return f"`{check.name}: {json.dumps(only, ensure_ascii=False)}`"
