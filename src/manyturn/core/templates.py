"""Templates with `{{placeholders}}` and `${VARIABLES}`, and the keys that they hold.

A template is filled in one pass, so that what fills it stays text.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

from manyturn.core.machine import REAL_KEY_LENGTH

_SLOT = re.compile(r"\{\{\s*(\w[\w-]*)\s*\}\}|\$\{(\w+)\}")
_TELLING_NAME = re.compile("auth|key|token|secret|pass|cookie|credential|sig", re.IGNORECASE)
# A short secret is not hidden, since an innocent reply may hold the same word.
_SHORTEST, _SHORTEST_WORD = 4, 9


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


class Secrets:
    """The keys that some templates hold. Each template comes with its header's or field's name."""

    def __init__(self, templates: Iterable[tuple[str, object]]) -> None:
        self.written_out: list[str] = []
        """The names of the templates that hold a key itself, and not a variable for it."""
        self._values: set[str] = set()
        for name, template in templates:
            self._collect(name, template)

    def add(self, value: str) -> None:
        if len(value) >= (_SHORTEST_WORD if value.isalpha() else _SHORTEST):
            self._values |= {value, quote(value, safe="")}

    def hide(self, text: str) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            text = text.replace(value, "[secret]")
        return text

    def _collect(self, name: str, template: object) -> None:
        """Adds the values that look secret. Hiding others, such as a language, alters scores."""
        telling = _TELLING_NAME.search(name)
        for variable in (variables := variables_in(template)):
            value = os.getenv(variable, "").strip()
            looks_random = len(value) >= REAL_KEY_LENGTH and not re.search(r"\s|://", value)
            if telling or looks_random or _TELLING_NAME.search(variable):
                self.add(value)
        if telling and isinstance(template, str) and not (variables or placeholders_in(template)):
            for part in (template, *re.split(r"[\s;,]+|(?<=\w)=(?!=|$)", template)):
                self.add(part)
            self.written_out += [name] * (template in self._values)


def _texts(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield template
    elif isinstance(template, dict | list):
        for item in template.values() if isinstance(template, dict) else template:
            yield from _texts(item)
