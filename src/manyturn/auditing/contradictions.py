"""Finds named checks that no reply can pass together."""

import itertools
import json
from collections.abc import Sequence
from dataclasses import replace

from manyturn.core.case import Verdict
from manyturn.core.transcript import Turn
from manyturn.graders.checks.base import CheckContext, run_check
from manyturn.graders.checks.registry import NamedCheck
from manyturn.graders.checks.text import PLACEHOLDER

_NEED_EACH = ("contains", "keywords", "starts_with", "ends_with")
_NEED_ANY = ("contains_any", "one_of", "equals")
_FORBID = ("not_contains", "max_words", "no_commas")
"""A text that fails one of these still fails with more text around it."""
_NEED_MORE = ("contains", "contains_any", "keywords", "number", "min_words", "min_sentences")
"""No reply passes one of these and `equals`, unless the text of `equals` does."""
_OPPOSED = {("regex", "not_regex"), ("tool", "not_tool")}
_BOUNDS = {("min_words", "max_words"), ("min_sentences", "max_sentences")}


async def contradiction_in(checks: Sequence[NamedCheck], context: CheckContext) -> str | None:
    """A sentence that names two checks which exclude each other, or None if none are found."""
    fixed = [check for check in checks if not PLACEHOLDER.search(str(check.value))]
    for first, second in itertools.permutations(fixed, 2):
        if await _excludes(first, second, context):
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
    decided = second.name in _FORBID or (
        first.name == "equals" and second.name in (*_NEED_MORE, "equals")
    )
    if names == ("number", "number") or (decided and first.name in (*_NEED_EACH, *_NEED_ANY)):
        texts = [first.value] if isinstance(first.value, str) else first.value
        failures = [await _fails(second, text, context) for text in texts]
        return all(failures) if first.name in _NEED_ANY else any(failures)
    return False


async def _fails(check: NamedCheck, reply: str, context: CheckContext) -> bool:
    outcome = await run_check(check, replace(context, turns=[Turn(user="", reply=reply)]))
    return isinstance(outcome, Verdict) and outcome.value == 0


def _written(check: NamedCheck) -> str:
    value = check.value
    only = value[0] if isinstance(value, list) and len(value) == 1 else value
    return f"`{check.name}: {json.dumps(only, ensure_ascii=False)}`"
