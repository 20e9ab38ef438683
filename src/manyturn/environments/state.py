"""An environment's state: JSON data that conversations share until they change it.

Nothing here changes a `State`. A tool works on a `private_copy`, and what it did is kept as a list
of `Change`s, from which `apply_changes` builds the next state.
"""

import functools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import msgspec
from msgspec import UNSET, Struct

from manyturn.core.errors import Fault, InputError
from manyturn.core.text import shorten
from manyturn.files.records import read_records
from manyturn.files.shapes import Place, Trail, format_trail
from manyturn.files.text import missing_file, sha256

T = TypeVar("T")
State: TypeAlias = dict[str, Any]


class Change(Struct, frozen=True):
    """A value that differs between two states. It is `UNSET` in a state that lacks it."""

    path: Trail
    before: Any = UNSET
    after: Any = UNSET

    @property
    def where(self) -> str:
        return format_trail(self.path)

    def __str__(self) -> str:
        return f"{self.where}: {show_value(self.before)} → {show_value(self.after)}"


class _LazyCopy(dict[Any, Any]):
    """A deep copy of a dict that copies each value when it is first read."""

    __slots__ = ("_source",)

    def __init__(self, source: Any) -> None:
        super().__init__(source)
        self._source = source if isinstance(source, dict) else {}  # `asdict` passes pairs.

    def __getitem__(self, key: Any) -> Any:
        value = super().__getitem__(key)
        if isinstance(value, dict | list) and value is self._source.get(key):
            value = self[key] = private_copy(value)
        return value

    def __iter__(self) -> Iterator[Any]:
        """Overriding this makes `dict(x)`, `x.copy()` and `x | y` read through `__getitem__`."""
        return super().__iter__()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def setdefault(self, key: Any, default: Any = None) -> Any:
        super().setdefault(key, default)
        return self[key]

    def pop(self, key: Any, *default: Any) -> Any:
        self.get(key)
        return super().pop(key, *default)

    def popitem(self) -> tuple[Any, Any]:
        self._copy_values()
        return super().popitem()

    def values(self) -> Any:
        self._copy_values()
        return super().values()

    def items(self) -> Any:
        self._copy_values()
        return super().items()

    def _copy_values(self) -> None:
        for key in self if self._source else ():
            self.get(key)
        self._source = {}


def private_copy(value: T) -> T:
    """A deep copy that costs only as much as is read of it."""
    if isinstance(value, dict):
        return cast(T, _LazyCopy(value))
    return cast(T, list(map(private_copy, value))) if isinstance(value, list) else value


def changes_between(before: Any, after: Any, path: Trail = ()) -> Iterator[Change]:
    """The smallest values that differ. Parts that the two states share are not read."""
    if before is after or before == after:
        return
    if isinstance(before, dict) and isinstance(after, dict) and set(map(type, after)) <= {str}:
        for key, value in dict.items(after):  # `after.items()` would copy every value.
            if (old := before.get(key, UNSET)) is not value:
                yield from changes_between(old, value, (*path, key))
        yield from (Change((*path, key), before[key]) for key in before if key not in after)
    elif isinstance(before, list) and isinstance(after, list) and len(before) <= len(after):
        for index, value in enumerate(after):
            yield from changes_between(value_at(before, (index,)), value, (*path, index))
    elif isinstance(after, float) and not math.isfinite(after):  # JSON would make it null.
        yield from changes_between(before, str(after), path)
    elif (plain := as_json(after)) != after:  # It holds a tuple, a date or a number as a key.
        yield from changes_between(before, plain, path)
    else:
        yield Change(path, before, plain)


def apply_changes(state: State, changes: Iterable[Change]) -> State:
    for change in changes:
        state = _with_value(state, change.path, change.after)
    return state


def _with_value(within: Any, path: Trail, value: Any) -> Any:
    if not path:
        return value
    step, inner = path[0], _with_value(value_at(within, path[:1]), path[1:], value)
    if isinstance(step, int):
        items = within if isinstance(within, list) else []
        return [*items[:step], inner, *items[step + 1 :]]
    fields = (within if isinstance(within, dict) else {}) | {step: inner}
    if inner is UNSET:
        del fields[step]
    return fields


def value_at(value: Any, path: Trail) -> Any:
    """The value at a path, or `UNSET` if there is none."""
    for step in path:
        if isinstance(value, list) and isinstance(step, int):
            value = value[step] if step < len(value) else UNSET
        else:
            value = value.get(step, UNSET) if isinstance(value, dict) else UNSET
    return value


def encode_changes(changes: Sequence[Change]) -> str:
    """Changes as a tool call or a turn stores them: JSON text, or "" if there are none."""
    return msgspec.json.encode(changes).decode() if changes else ""


def decode_changes(text: str) -> list[Change]:
    return msgspec.json.decode(text, type=list[Change]) if text else []


def as_json(value: Any) -> Any:
    return UNSET if value is UNSET else msgspec.json.decode(encode_json(value))


def encode_json(value: Any) -> bytes:
    return msgspec.json.encode(value, enc_hook=_from_pydantic)


def _from_pydantic(value: Any) -> Any:
    if not hasattr(value, "model_dump"):
        raise Fault(f"A tool's result and the state must be JSON data, not {type(value).__name__}.")
    return value.model_dump(mode="json")


def show_value(value: Any) -> str:
    return "absent" if value is UNSET else shorten(json.dumps(value, ensure_ascii=False), 80)


class StateFile(Struct, frozen=True):
    """A JSON or YAML file of state. A case holds this, so the run does not copy a large file."""

    path: str
    sha256: str

    def read(self) -> State:
        """The state, which all callers share. Raises `InputError` if the file has changed."""
        return _read_state(self)


@functools.lru_cache(maxsize=16)
def _read_state(file: StateFile) -> State:
    from manyturn.files.yaml import read_yaml  # Slow to import.

    if not (path := Path(file.path)).is_file():
        raise missing_file(path)
    if sha256(path) != file.sha256:
        raise InputError(f"{path} has changed since the run began. Undo that, or start a new run.")
    if path.name.lower().removesuffix(".gz").endswith((".yaml", ".yml")):
        document, origin = read_yaml(path)
        return Place(origin).convert(document, State)
    records = read_records(path)
    if len(records) != 1:
        raise InputError(f'{path} must hold one JSON object, such as {{"orders": […]}}.')
    return records[0][0]
