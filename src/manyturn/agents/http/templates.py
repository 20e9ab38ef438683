"""`{{placeholders}}` and `${VARIABLES}`, filled in one pass so that what fills them stays text."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

PLACEHOLDERS = ("message", "messages", "system", "session", "time", "token", "idempotency_key")
"""The built-in ones. Any other placeholder is a scenario's variable."""

_SLOT = re.compile(r"\{\{\s*(\w[\w-]*)\s*\}\}|\$\{(\w+)\}")


def placeholders_in(template: Any) -> set[str]:
    return {slot[1] for text in _texts(template) for slot in _SLOT.finditer(text) if slot[1]}


def variables_in(template: Any) -> set[str]:
    return {slot[2] for text in _texts(template) for slot in _SLOT.finditer(text) if slot[2]}


def fill_value(template: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder alone becomes its JSON value. A key with no value yet is left out."""
    if isinstance(template, dict):
        filled = ((key, item, fill_value(item, values)) for key, item in template.items())
        return {key: value for key, item, value in filled if value is not None or item is None}
    if isinstance(template, list):
        return [fill_value(item, values) for item in template]
    if not isinstance(template, str):
        return template
    alone = _SLOT.fullmatch(template)
    return values.get(alone[1]) if alone and alone[1] else fill_text(template, values)


def fill_url(template: str, values: Mapping[str, Any]) -> str:
    return fill_text(template, values, lambda text: quote(text, safe=""))


def fill_text(template: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    def filling(slot: re.Match[str]) -> str:
        if slot[2]:
            return os.environ[slot[2]].strip()
        value = values.get(slot[1]) or ""
        return escape(value if isinstance(value, str) else json.dumps(value))

    return _SLOT.sub(filling, template)


def _texts(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from _texts(item)
