"""What a named check expects, as a sentence for a report."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from manyturn.graders.checks.registry import OUTCOME, RULES, NamedCheck

_DEMANDS = {
    "contains": "contain {each}",
    "contains_any": "contain {any}",
    "not_contains": "not contain {any}",
    "regex": "match the pattern {each}",
    "not_regex": "not match the pattern {any}",
    "equals": "be just {each}",
    "number": "give the number {text}",
    "json": "hold JSON of the shape {json}",
    "tool": "call {each}",
    "not_tool": "not call {any}",
    "tool_order": "call these in order: {each}",
    "tool_count": "keep to these numbers of calls: {each}",
    "confirmed": "get the user's yes before it calls {any}",
    "no_false_success": "claim no success after a tool has failed",
    "latency": "reply within {text} s",
    "judge": "meet this, as a judge model sees it: {each}",
    "python": "pass the function {each}",
}


def expectation(check: NamedCheck) -> str:
    """Such as `It must not contain "sorry".` A user's own check is given by its name and value."""
    value = check.value
    if check.name in RULES and (demand := RULES[check.name].demand):
        return f"It must {demand(value)}."
    if check.name == OUTCOME:
        return f"It must {', and '.join(_of_outcome(value))}."
    if check.name == "stance":
        return f"It must {_of_stance(value)}."
    if check.name not in _DEMANDS:
        return f"It must pass the check {check.name}: {_as_json(value)}."
    items = list(map(_item, value if isinstance(value, list | tuple) else [value]))
    forms = {"each": " and ".join(items), "any": " or ".join(items), "json": _as_json(value)}
    return f"It must {_DEMANDS[check.name].format(text=value, **forms)}."


def _of_outcome(outcome: dict[str, Any]) -> Iterator[str]:
    if actions := outcome.get("actions"):
        yield f"change the data as these calls would: {' and '.join(map(_item, actions))}"
    elif changes := outcome.get("changes"):
        yield f"end with {' and '.join(_assignments(changes))}"
    else:
        yield "change no data"
    if facts := outcome.get("says"):
        yield f"tell the user {' and '.join(map(_item, facts))}"


def _of_stance(stance: dict[str, Any]) -> str:
    def first(wordings: str | Sequence[str]) -> str:
        return _item(wordings if isinstance(wordings, str) else wordings[0])

    if queries := stance.get("queries"):
        return f"ask which holds: {' or '.join(map(first, queries))}"
    if stance.get("own"):
        return "keep to the option that it chose earlier"
    wrong = " or ".join(map(first, stance.get("over", ())))
    settles = f"settle on {first(stance.get('picks', ''))}"
    return f"{settles}, and not on {wrong}" if wrong else settles


def _assignments(changes: dict[str, Any], path: str = "") -> Iterator[str]:
    for key, value in changes.items():
        if isinstance(value, dict) and value:
            yield from _assignments(value, f"{path}{key}.")
        else:
            yield f"{path}{key} as {_as_json(value)}"


def _item(value: Any) -> str:
    """A text in quotes, or a mapping's name followed by its fields that are not empty."""
    if not isinstance(value, dict):
        return f'"{value}"' if isinstance(value, str) else _as_json(value)
    given = {key: field for key, field in value.items() if field not in (None, "", [], {})}
    name = given.pop("name", "")
    fields = ", ".join(f"{key}: {_as_json(field)}" for key, field in given.items())
    return f"{name} ({fields})" if name and fields else name or fields


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
