"""Loose values from a file or a call, checked into typed records.

msgspec does the checking. This module first corrects obvious slips (letter case in keys, one item
for a list, a number for text), and rewords msgspec's errors for a person.
"""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import msgspec
from msgspec import inspect

from manyturn.core.errors import InputError, suggest

Trail: TypeAlias = tuple[str | int, ...]
"""The keys and indices that lead to a value."""
T = TypeVar("T")

_type_info = functools.cache(inspect.type_info)
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9]\d{0,30})(\.\d+)?([eE][+-]?\d{1,2})?")
_NULLS = ("", "~", "null")
_PLAIN_WORDS = {
    " | null`": "`",
    "`str`": "text",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a group of keys and values",
    "`null`": "nothing",
    "of length >= 1": "that is not empty",
    r"matching regex '\\S'": "that is not blank",
}


@dataclass(frozen=True)
class Origin:
    """The file, line and record that a value came from, so that an error can point at it."""

    path: Path | None = None
    line: int | None = None
    record: int | None = None
    lines: dict[Trail, int] = field(default_factory=dict, repr=False)
    """The lines of inner values, where the format tells them."""

    def place(self, trail: Trail = ()) -> str:
        enclosing = (trail[:length] for length in range(len(trail), 0, -1))
        line = next((self.lines[part] for part in enclosing if part in self.lines), self.line)
        parts = [self.path, line and f"line {line}", self.record and f"record {self.record}"]
        return ", ".join(str(part) for part in parts if part)

    def alias(self, name: Trail, written: Trail) -> None:
        """Notes that a value is written under another key, such as `model` for `models`."""
        if written in self.lines:
            self.lines.setdefault(name, self.lines[written])

    def error(self, problem: str, trail: Trail = ()) -> InputError:
        place = self.place(trail)
        return InputError(f"{place}: {problem}" if place else problem[:1].upper() + problem[1:])

    @contextlib.contextmanager
    def blame(self, *trail: str | int) -> Iterator[None]:
        """Points any `InputError` raised inside at this value, if it came from this file."""
        try:
            yield
        except InputError as error:
            if trail[:1] not in self.lines:
                raise
            raise InputError(f"{self.place(trail)}: {error}") from None


@dataclass(slots=True)
class Place:
    origin: Origin = field(default_factory=Origin)
    trail: Trail = ()

    def __truediv__(self, step: str | int) -> "Place":
        return Place(self.origin, (*self.trail, step))

    def __str__(self) -> str:
        return self.origin.place(self.trail)

    def convert(self, value: Any, kind: type[T]) -> T:
        return convert(value, kind, self.origin, self.trail)

    def error(self, problem: str) -> InputError:
        return self.origin.error(problem, self.trail)

    def items(self, value: Any) -> list[tuple[Any, "Place"]]:
        """A list's items. One value stands for a list of one, and a blank for none."""
        if isinstance(value, list | tuple):
            return [(item, self / index) for index, item in enumerate(value)]
        return [] if value in (None, "") else [(value, self)]


def format_trail(trail: Trail) -> str:
    """The trail as a user would write it, such as `shards[2].shard`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in trail)
    return "".join(steps).removeprefix(".")


class Unquoted(str):
    """A scalar such as `007` or `no`, which is text only if its field is."""

    def guess(self) -> Any:
        if self.lower() in _NULLS:
            return None
        return json.loads(self.lower()) if _JSON_SCALAR.fullmatch(self.lower()) else str(self)


@functools.lru_cache(maxsize=1024)
def normalise_key(key: str) -> str:
    """`Max Tokens`, `max-tokens` and `maxTokens` are all `max_tokens`."""
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", "_", key.strip()).lower()


def normalise(value: Any, kind: type, origin: Origin | None = None, at: Trail = ()) -> Any:
    """The value with its keys and shapes as `kind` spells them, but not yet checked."""
    return _Fitter(origin or Origin()).fit(value, _type_info(kind), at)


def convert(value: Any, kind: type[T], origin: Origin | None = None, at: Trail = ()) -> T:
    origin = origin or Origin()
    try:
        return msgspec.convert(normalise(value, kind, origin, at), kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$")
        steps = re.findall(r"\.(\w+)|\[(\d+)\]", where)
        trail = (*at, *(name or int(index) for name, index in steps))
        raise origin.error(_reword(problem, trail), trail) from None


def _reword(problem: str, trail: Trail) -> str:
    if missing := re.fullmatch(r"Object missing required field `(.*)`", problem):
        return f"the field {format_trail((*trail, missing[1]))!r} is missing. Add it."
    for jargon, words in _PLAIN_WORDS.items():
        problem = problem.replace(jargon, words)
    problem = problem[:1].lower() + problem[1:].rstrip(".")
    return f"in {format_trail(trail)!r}, {problem}." if trail else f"{problem}."


class _Fitter:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin

    def fit(self, value: Any, kind: inspect.Type, trail: Trail) -> Any:
        if type(value) is str and type(kind) is inspect.StrType:  # By far the most usual.
            return value
        if isinstance(value, msgspec.Struct):
            value = msgspec.to_builtins(value)
        match kind:
            case inspect.UnionType():
                return self._union(value, kind, trail)
            case inspect.StructType() if isinstance(value, dict):
                return self._struct(value, kind, trail)
            case inspect.ListType() | inspect.VarTupleType() if not _is_null(value):
                items = enumerate(value if isinstance(value, list | tuple) else [value])
                return [self.fit(item, kind.item_type, (*trail, index)) for index, item in items]
            case inspect.DictType() if isinstance(value, dict):
                inner = kind.value_type
                return {key: self.fit(item, inner, (*trail, key)) for key, item in value.items()}
            case inspect.LiteralType() if isinstance(value, str):
                return self._choice(value, [str(choice) for choice in kind.values], trail)
            case inspect.StrType() if _reads_as_text(value):
                return str(value)
        return _guessed(value)

    def _union(self, value: Any, kind: inspect.UnionType, trail: Trail) -> Any:
        if _is_null(value):
            return None
        options = [option for option in kind.types if not isinstance(option, inspect.NoneType)]
        if isinstance(value, dict | list):
            options.sort(key=lambda option: isinstance(option, inspect.StrType))
        elif any(isinstance(option, inspect.IntType | inspect.FloatType) for option in options):
            return _guessed(value)
        return self.fit(value, options[0], trail)

    def _struct(self, value: dict[Any, Any], kind: inspect.StructType, trail: Trail) -> Any:
        fields = {field.encode_name: field for field in kind.fields}
        fitted = {}
        for key, item in value.items():
            name = _field_name(str(key), fields)
            if name is None:
                if kind.forbid_unknown_fields:
                    problem = f"unknown key {key!r}. {suggest(str(key), fields)}"
                    raise self._origin.error(problem, (*trail, normalise_key(str(key))))
            elif name in fitted:
                raise self._origin.error(f"{name!r} is given twice. Remove one.", (*trail, name))
            elif fields[name].required or not _is_null(item):
                if key != name:
                    self._origin.alias((*trail, name), (*trail, normalise_key(str(key))))
                fitted[name] = self.fit(item, fields[name].type, (*trail, name))
        return fitted

    def _choice(self, value: str, choices: list[str], trail: Trail) -> str:
        for choice in choices:
            if choice.casefold() == value.strip().casefold():
                return choice
        problem = f"{format_trail(trail)!r} cannot be {str(value)!r}. {suggest(value, choices)}"
        raise self._origin.error(problem, trail)


def _field_name(key: str, fields: dict[str, inspect.Field]) -> str | None:
    """The field that a key means. A list may be named in the singular: `model` for `models`."""
    if key in fields:
        return key
    folded = normalise_key(key)
    if folded in fields:
        return folded
    for plural in (f"{folded}s", f"{folded.removesuffix('y')}ies"):
        if plural in fields and isinstance(fields[plural].type, inspect.ListType):
            return plural
    return None


def _is_null(value: Any) -> bool:
    return value is None or (isinstance(value, Unquoted) and value.lower() in _NULLS)


def _reads_as_text(value: Any) -> bool:
    return isinstance(value, str | int | float | os.PathLike) and not isinstance(value, bool)


def _guessed(value: Any) -> Any:
    if isinstance(value, Unquoted):
        return value.guess()
    if isinstance(value, dict):
        return {key: _guessed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_guessed(item) for item in value]
    return value
