"""Splits a bot's response into events, and says from its types what each event is."""

import functools
import json
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

from manyturn.core.text import read_json
from manyturn.files.shapes import normalise_key

UNNAMED = "message"
"""The type of an event that names none, as in browsers."""

_TYPE_KEYS = ("type", "event")
_DONE = "[DONE]"
_LAST = frozenset("done end finish message_stop message_end response.completed".split())


class Kind(IntEnum):
    """What an event is. If its types suggest several kinds, the lowest is meant."""

    TOOL = 0
    ERROR = 1
    REASONING = 2
    STATUS = 3
    RESULT = 4
    """It ends the reply, and may repeat all of it."""
    MARK = 5
    """It marks the start or end of something."""
    DELTA = 6
    TEXT = 7
    UNKNOWN = 8


_WORDS = {
    Kind.TOOL: "tool tools function",
    Kind.ERROR: "error failed failure exception abort aborted",
    Kind.REASONING: "reasoning think thinking thought thoughts analysis",
    Kind.STATUS: "status progress state ping heartbeat keepalive meta metadata usage source "
    "sources citation citations suggestion suggestions title session debug log trace user human",
    Kind.RESULT: "final result complete completed",
    Kind.MARK: "start started begin open created end done stop finish finished close",
    Kind.DELTA: "delta token chunk partial stream",
    Kind.TEXT: "message text content answer reply response output completion data assistant ai bot",
}
_KINDS = {word: kind for kind, words in _WORDS.items() for word in words.split()}


class Event(NamedTuple):
    name: str
    """The `event:` line of a server-sent event."""
    data: str
    value: Any
    """The data as JSON, or None if it is not JSON."""

    def types(self, holder: Any = None) -> tuple[str, ...]:
        """Its name, and the types given in its JSON and in `holder`, which is a part of that."""
        parts = (part for part in (self.value, holder) if isinstance(part, dict))
        given = (self.name, *(part.get(key) for part in parts for key in _TYPE_KEYS))
        named = (name for name in given if isinstance(name, str) and name)
        return tuple(dict.fromkeys(named)) or (UNNAMED,)

    @property
    def is_done_mark(self) -> bool:
        return _DONE in (self.data, self.value)

    @property
    def ends_stream(self) -> bool:
        done = isinstance(self.value, dict) and self.value.get("done") is True
        return done or self.is_done_mark or not _LAST.isdisjoint(self.types())

    def reports_error(self) -> bool:
        """Whether its data reports an error, whatever its type."""
        if not isinstance(value := self.value, dict):
            return self.data.startswith("[ERROR]")
        choices = value.get("choices")
        parts = [value, *(choices[:1] if isinstance(choices, list) else ())]
        return any(
            _is_error(normalise_key(key), item)
            for part in parts
            if isinstance(part, dict)
            for key, item in part.items()
        )


@functools.lru_cache(maxsize=256)
def kind_of(types: tuple[str, ...]) -> Kind:
    words = re.findall("[a-z]+", " ".join(map(normalise_key, types)))
    return min((_KINDS[word] for word in words if word in _KINDS), default=Kind.UNKNOWN)


def split_stream(text: str) -> list[Event]:
    """The events of a stream of server-sent events, or else of JSON Lines."""
    lines = re.split(r"\r\n|\r|\n", text)
    if is_server_sent(text):
        return list(_server_sent(lines))
    return [_event("", data) for line in lines if (data := line.strip())]


def is_server_sent(text: str) -> bool:
    return bool(re.search(r"(?:\A|[\r\n])(?:data|event):", text))


def describe_error(event: Event) -> str:
    """The event's data, with JSON's escapes undone so that a secret in it can be found."""
    if event.value is None:
        return event.data or event.name
    return json.dumps(event.value, ensure_ascii=False)


def _server_sent(lines: list[str]) -> Iterator[Event]:
    data: list[str] = []
    name = ""
    for line in (*lines, ""):
        field, _, value = line.partition(":")
        if field == "data":
            data.append(value.removeprefix(" "))
        elif field == "event":
            name = value.strip()
        elif not line:
            if data or name:
                yield _event(name, "\n".join(data))
            data, name = [], ""


def _event(name: str, data: str) -> Event:
    try:
        return Event(name, data, read_json(data))
    except (ValueError, RecursionError):
        return Event(name, data, None)


def _is_error(key: str, value: Any) -> bool:
    if key in ("error", "errors", "error_text", "error_message"):
        return bool(value)
    return key in ("status", "object", "finish_reason") and value in ("error", "failed")
