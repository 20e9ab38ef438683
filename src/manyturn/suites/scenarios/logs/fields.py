"""The names under which logs keep each thing, and the readers of single values."""

import ast
import contextlib
import functools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from manyturn.core.errors import unknown
from manyturn.core.text import read_json
from manyturn.files.shapes import normalise_key
from manyturn.files.streams import LeftOut
from manyturn.suites.scenarios.logs import ratings

Columns = Mapping[str, str | Iterable[str]]


def _pairs(firsts: str, seconds: str) -> str:
    return " ".join(f"{first}_{second}" for first in firsts.split() for second in seconds.split())


_CHATS = "conversation chat thread session conv convo dialog dialogue ticket"
_WORDS = "message msg text content utterance"

# For each field, the keys that may hold it, best first.
_KEYS = {
    "conversation": f"{_pairs(_CHATS, 'id uuid')} thread session conversation chat",
    "id": "id uuid message_id",
    "messages": "messages conversations conversation chat_messages turns traj trajectory history "
    "chat_history conversation_history transcript dialog dialogue chat contents utterances",
    "role": "role from sender speaker author sender_type author_type speaker_type sender_role "
    "author_role actor participant who direction type message_type event source",
    "text": "content parts text value message message_text message_content message_body body "
    "utterance msg",
    "user": f"{_pairs('user human customer', f'input query question prompt {_WORDS}')} question "
    "query request request_body prompt instruction input inputs input_text human customer q user",
    "assistant": _pairs("assistant bot ai agent model llm chatbot", "response reply answer output")
    + f" {_pairs('assistant bot ai agent chatbot', _WORDS)} response answer reply completion "
    "actual_output output outputs output_text response_text response_body chosen assistant "
    "bot ai gpt a",
    "system": "system system_prompt system_message instructions system_instruction",
    "agent": "model model_name model_slug default_model_slug agent",
    "time": "timestamp created_at create_time created sent_at time ts datetime date_time "
    "start_time date",
    "index": "seq sequence index idx position turn turn_index turn_number turn_id message_index "
    "message_number",
    "rating": " ".join(ratings.KEYS),
    "calls": "tool_calls tools_called function_call function_calls",
    "call_id": "tool_call_id call_id tool_use_id",
    "reasoning": "reasoning_content reasoning thinking",
    "tools": "tools functions tool_definitions",
    "ignore": "",
}
_SPEAKERS = {
    "system": "system developer system_message",
    "user": "user human customer client visitor guest caller prompter end_user inbound incoming "
    "human_message",
    "assistant": "assistant gpt chatgpt bot chatbot model ai bard bing claude agent support "
    "operator outbound outgoing aimessage aimessage_chunk",
    "tool": "tool function observation ipython tool_message tool_result tool_response "
    "function_response",
    "calls": "function_call tool_call",
    "ignore": "",
}
_SECRET = re.compile(r"api_?key|authorization|secret|password|cookie|credential|token$|headers")
_READ_BY_NAME = {"name", "refusal", "status", "is_error", "error", "additional_kwargs"}
_METADATA = ("metadata", "meta", "additional_metadata")
_COMMENTS = {"comment", "text", "reason"}
_LONGEST_VALUE = 1000
_DEEPEST = 3
_YEAR_1973, _YEAR_5138 = 1e8, 1e11


class Record:
    """A record whose values are looked up by field. What nobody asks for is its metadata."""

    __slots__ = ("_keys", "_used", "raw")

    def __init__(self, raw: dict[str, Any], keys: Mapping[str, list[str]]) -> None:
        self.raw, self._keys = raw, keys
        self._used: set[str] = set()

    def has(self, field: str) -> bool:
        return field in self._keys

    def items(self, field: str) -> list[tuple[str, Any]]:
        """The field's keys that hold something, best first, with their values."""
        found = ((key, self.raw[key]) for key in self._keys.get(field, ()))
        return [pair for pair in found if pair[1] not in (None, "", [])]

    def take(self, field: str, kind: Any = object) -> Any:
        """The field's best value of this type. Its key is marked as read."""
        for key in self._keys.get(field, ()):
            if isinstance(value := self.raw[key], kind) and value not in (None, "", []):
                self._used.add(key)
                return value
        return None

    def name(self, field: str) -> str:
        """The field's value as text, if it is text or a number. Otherwise it is empty."""
        value = self.take(field, str | int | float)
        return "" if value is None else str(value).strip()

    def use(self, *keys: str) -> None:
        """Marks the keys as read, which keeps them out of `rest`."""
        self._used.update(keys)

    def unknown(self) -> list[str]:
        """The keys of a message that hold something, and that no reader knows."""
        known = _READ_BY_NAME.union(*self._keys.values())
        return [key for key, value in self.raw.items() if value and key not in known]

    def rest(self) -> dict[str, Any]:
        used = self._used.union(self._keys.get("ignore", ()))
        return {key: value for key, value in self.raw.items() if key not in used}


class Fields:
    """The usual keys and speakers, after those that the user names with `--column`."""

    def __init__(self, columns: Columns, left_out: LeftOut) -> None:
        self.left_out = left_out
        self._keys = {field: keys.split() for field, keys in _KEYS.items()}
        self._speakers = {name: role for role, names in _SPEAKERS.items() for name in names.split()}
        self._paths: list[str] = []
        self.unseen: set[str] = set()
        """The user's names that no record has had yet."""
        for given, names in columns.items():
            field = _field(given)
            for name in [names] if isinstance(names, str) else names:
                self._add_column(field, name)
        self._cached_keys = functools.lru_cache(maxsize=4096)(self._keys_by_field)

    def _add_column(self, field: str, name: str) -> None:
        key = normalise_key(name)
        for keys in self._keys.values():
            keys[:] = [other for other in keys if other != key]
        self._keys.setdefault(field, []).insert(0, key)
        self.unseen.add(key)
        self._paths += [name] * ("." in name)
        if field in _SPEAKERS:
            self._speakers[key] = field

    def names(self) -> list[str]:
        return [key for keys in self._keys.values() for key in keys]

    def record(self, raw: dict[str, Any]) -> Record:
        if self._paths:
            found = ((path, dig(raw, *path.split("."))) for path in self._paths)
            raw = raw | {path: value for path, value in found if value is not None}
        return Record(raw, self._cached_keys(tuple(raw)))

    def _keys_by_field(self, keys: tuple[str, ...]) -> dict[str, list[str]]:
        written = {normalise_key(key): key for key in keys}
        self.unseen -= written.keys()
        return {
            field: found
            for field, names in self._keys.items()
            if (found := [written[name] for name in names if name in written])
        }

    def role(self, speaker: Any) -> str | None:
        if isinstance(speaker, dict):
            speaker = pick(speaker, "role", "type")
        if not isinstance(speaker, str | int):
            return None
        self.unseen.discard(name := normalise_key(str(speaker)))
        return self._speakers.get(name)

    def time(self, record: Record) -> float | None:
        if (value := record.take("time")) is None:
            return None
        if (seconds := read_time(value)) is not None and seconds > _YEAR_1973:
            return seconds
        self.left_out.add("time", "it is neither in ISO form nor counted from 1970.")
        return None

    def rating(self, record: Record) -> str | None:
        """The lowest of the record's ratings, or else of those in its metadata."""
        found = []
        for key, value in record.items("rating"):
            if rating := ratings.read_rating(key, value := decoded(value)):
                found.append(rating)
                record.use(key)
                for note in _COMMENTS & snake(value).keys() if isinstance(value, dict) else ():
                    self.left_out.add("field", f"a rating's {note!r} is not read.")
            else:
                self.left_out.add("rating", f"{key!r} is neither a number nor a known word.")
        extra = len(set(found[1:]))
        self.left_out.add("rating", "its reply or chat has several, and the lowest counts.", extra)
        inner = () if found else objects(pick(record.raw, *_METADATA))
        found += filter(None, (self.rating(self.record(each)) for each in inner))
        return ratings.lowest(*found)

    def metadata(self, values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
        """The short values, with dotted keys for nested ones. The others are counted."""
        return dict(self._flat(values, prefix))

    def _flat(self, values: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in values.items():
            name = prefix + key
            is_holder = not prefix and normalise_key(key) in _METADATA  # Its keys get no prefix.
            value = decoded(value) if is_holder else _unpacked(value)
            if value in (None, "", [], {}):
                continue
            if _SECRET.search(normalise_key(key)):
                self.left_out.add("field", f"{name!r} may hold a secret.")
            elif isinstance(value, dict) and name.count(".") < _DEEPEST:
                yield from self._flat(value, "" if is_holder else f"{name}.")
            elif _is_short(value):
                yield name, value
            else:
                self.left_out.add("field", f"{name!r} is too large for metadata.")


def _unpacked(value: Any) -> Any:
    """The object or the list of plain values that a text holds, as a table's cell does.

    It may be written as JSON, or as Python prints it, which is how pandas fills a cell.
    """
    if not isinstance(value, str):
        return value
    found = decoded(value)
    if found is value and value.startswith(("['", "{'")) and len(value) <= _LONGEST_VALUE:
        with contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            found = read_json(json.dumps(ast.literal_eval(value)))
    return found if isinstance(found, dict) or _is_short(found) else value


def _is_short(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    plain = all(isinstance(item, str | int | float) for item in items)
    return plain and len(str(value)) <= _LONGEST_VALUE


def _field(given: str) -> str:
    """The field that the left side of `--column` means: its name, or any usual key of it."""
    name = normalise_key(given)
    known = {key: field for field, keys in _KEYS.items() for key in keys.split()}
    known |= {field: field for field in (*_KEYS, *_SPEAKERS)} | {"id": "conversation"}
    if name not in known:
        raise unknown("field for --column", given, [*_KEYS, "tool"])
    return known[name]


def snake(raw: dict[str, Any]) -> dict[str, Any]:
    return {normalise_key(key): value for key, value in raw.items()}


def pick(raw: Mapping[str, Any], *keys: str) -> Any:
    """The first of these keys' values that is not null or empty text."""
    return next((raw[key] for key in keys if raw.get(key) not in (None, "")), None)


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = decoded(value)
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects(value: Any) -> list[dict[str, Any]]:
    """The objects in a list, or the one object, with their keys in snake case."""
    value = decoded(value)
    items = value if isinstance(value, list) else [value]
    return [snake(item) for item in items if isinstance(item, dict)]


def decoded(value: Any) -> Any:
    """The object or list that a text holds as JSON, even doubly. Any other value is unchanged."""
    found = value
    with contextlib.suppress(ValueError, RecursionError):
        while isinstance(found, str) and found.lstrip().startswith(("{", "[", '"')):
            found = read_json(found, strict=False)
    return found if isinstance(found, dict | list) else value


def as_text(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False)


def read_time(value: Any) -> float | None:
    """Seconds since 1970, from ISO text or a count of any usual unit. No zone means UTC."""
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if 0 <= (seconds := float(value)) < 1e20:
            while seconds > _YEAR_5138:
                seconds /= 1000
            return seconds
    with contextlib.suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(str(value).strip().removesuffix(" UTC").replace("/", "-"))
        if 0 <= (seconds := moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) < _YEAR_5138:
            return seconds
    return None
