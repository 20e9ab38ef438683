"""The reply in a bot's response, whether it came whole or as a stream."""

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jmespath

from manyturn.agents.http.description import WHOLE, Bot
from manyturn.agents.http.events import (
    Event,
    Kind,
    describe_error,
    is_server_sent,
    kind_of,
    split_stream,
)
from manyturn.core.messages import Reply, ToolCall, make_reply, read_tool_calls
from manyturn.models.failures import Cause, Failure
from manyturn.models.network import Response

_STREAM_TYPES = re.compile("event-stream|ndjson|jsonl|json-seq")
_PREFERRED = (Kind.DELTA, Kind.TEXT, Kind.UNKNOWN, Kind.RESULT, Kind.MARK)
"""A stream's reply is the text of its events of the first of these kinds that has any."""


class WrongPath(Exception):
    """The response is whole, and has no text where the bot's file says."""

    def __init__(self, problem: str, key: str = "reply") -> None:
        super().__init__(problem)
        self.key = key


class NotJson(Failure):
    """The reply should be at a path in JSON, and the response is other text."""


class _Piece(NamedTuple):
    """What one event of a stream holds at the reply's path."""

    types: tuple[str, ...]
    kind: Kind
    found: Any
    event: Event


class ReplyReader:
    """Reads the responses to one of a bot's requests, and remembers what earlier ones held."""

    def __init__(self, bot: Bot, path: str, warn: Callable[[str], None]) -> None:
        self.found_tool_calls = self.found_reply = False
        self._bot, self._path, self._warn = bot, path, warn
        self._outer, _, self._key = path.rpartition(".")
        self._marks_its_end = False

    def values(self, response: Response) -> list[Any]:
        """The JSON values in a response: one, unless it was streamed."""
        events = self._stream(response)
        return [response.body] if events is None else [event.value for event in events]

    def read(self, response: Response) -> Reply:
        events = self._stream(response)
        values = [response.body] if events is None else [event.value for event in events]
        text, reasoning = (self._whole(response), "") if events is None else self._streamed(events)
        calls = self._tool_calls(values)
        if text is None and not (calls or self._is_empty(values)):
            shown = next((value for value in reversed(values) if value is not None), None)
            raise WrongPath(f"There is no reply at `{self._path}` in {_excerpt(shown)}")
        self.found_reply = True
        strip = self._bot.strip_reasoning
        return make_reply(text or "", reasoning, strip_reasoning=strip, tool_calls=calls)

    def _stream(self, response: Response) -> list[Event] | None:
        """The response's events, or None if it is not a stream."""
        declared = _STREAM_TYPES.search(_content_type(response))
        if not (declared or self._bot.stream):
            return None
        plain = self._path == WHOLE and not (declared or is_server_sent(response.text))
        if isinstance(response.body, dict | list) and not plain:  # It may have several lines.
            return [Event("", response.text, response.body)]
        events = split_stream(response.text)
        if plain and not (events[1:] and all(event.value is not None for event in events)):
            return None  # Text that was sent in chunks has no events.
        return events

    def _whole(self, response: Response) -> str | None:
        body = response.body
        is_json = "json" in _content_type(response) and isinstance(body, str | list | dict)
        if self._path == WHOLE and not is_json:
            return response.text
        event, found = Event("", response.text, body), find(self._path, body)
        if "error" in event.types() or (not found and event.reports_error()):
            raise _failed(event)
        if found is None and isinstance(body, str):
            failure = Failure if _opens_json(body) else NotJson
            raise failure(Cause.TRANSIENT, "a response that is not whole JSON")
        return None if found is None else _text(found, self._path)

    def _streamed(self, events: list[Event]) -> tuple[str | None, str]:
        """The reply's text, if the stream has any, and the reasoning that came beside it."""
        pieces = self._pieces([event for event in events if not event.is_done_mark])
        self._require_end(events)
        chosen = self._choose(pieces)
        if self._path == WHOLE:
            chosen = _without_objects(chosen)
        if not chosen and pieces and not self.found_reply:
            types = ", ".join(dict.fromkeys(name for piece in pieces for name in piece.types))
            raise WrongPath(f"No event holds the reply. Those with text are: {types}", "events")
        thoughts = (piece.found for piece in pieces if piece.kind is Kind.REASONING)
        reasoning = "".join(thought for thought in thoughts if isinstance(thought, str))
        if not chosen:
            return "" if pieces else None, reasoning
        if self._bot.stream == "snapshots":
            return _text(chosen[-1].found, self._path), reasoning
        text = "".join(_text(piece.found, self._path) for piece in chosen)
        if not self._bot.events:
            self._warn_of_others(pieces, chosen[0].kind, text)
        return text, reasoning

    def _pieces(self, events: list[Event]) -> list[_Piece]:
        """The events that hold something at the reply's path. Raises `Failure` for an error."""
        pieces = []
        for event in events:
            types = event.types(find(self._outer, event.value) if self._outer else None)
            kind = kind_of(tuple(name for name in types if name not in self._bot.events))
            if kind is not Kind.ERROR and not set(self._bot.events).isdisjoint(types):
                kind = Kind.DELTA
            found = event.data if self._path == WHOLE else find(self._path, event.value)
            is_whole_reply = len(events) == 1 and found and self._path != WHOLE
            excused = kind is Kind.TOOL or is_whole_reply  # A tool may fail, and the bot go on.
            if kind is Kind.ERROR or (not excused and event.reports_error()):
                raise _failed(event)
            if found is None:
                if event.value is None and kind in _PREFERRED and _opens_json(event.data):
                    raise Failure(Cause.TRANSIENT, "a stream that was cut short")
            elif (
                kind is not Kind.MARK or self._path != WHOLE
            ):  # The data of `event: end` is no reply.
                pieces.append(_Piece(types, kind, found, event))
        return _decoded(pieces) if self._path == WHOLE else pieces

    def _choose(self, pieces: list[_Piece]) -> list[_Piece]:
        """The pieces that make up the reply."""
        if self._bot.events:
            return [piece for piece in pieces if not set(self._bot.events).isdisjoint(piece.types)]
        kinds = {piece.kind for piece in pieces if piece.found != ""}
        if len(kinds) > 1:  # An object at the path is data, if text came too.
            texts = (piece for piece in pieces if piece.found and isinstance(piece.found, str))
            kinds = {piece.kind for piece in texts if piece.kind in _PREFERRED} or kinds
        best = next((kind for kind in _PREFERRED if kind in kinds), None)
        if best is None:
            return [piece for piece in pieces if piece.kind in _PREFERRED]
        final = (Kind.RESULT, Kind.MARK) if self._bot.stream == "snapshots" else ()
        return [
            piece for piece in pieces if piece.kind is best or (piece.kind in final and piece.found)
        ]

    def _warn_of_others(self, pieces: Sequence[_Piece], read: Kind, text: str) -> None:
        """Names the events that might have been part of the reply, and were left out."""
        for piece in pieces:
            unused = piece.kind is not read and piece.kind in _PREFERRED
            if unused and isinstance(piece.found, str) and piece.found.strip() not in text:
                self._warn(
                    f"has text in events of type {piece.types[-1]!r}, which is not read as its "
                    "reply. To choose which types are read, list them under `events` in its file."
                )

    def _require_end(self, events: list[Event]) -> None:
        """A stream that is cut between two events looks whole, but for its missing end mark."""
        ended = any(event.ends_stream for event in events)
        self._marks_its_end |= ended or any(
            isinstance(event.value, dict) and "done" in event.value for event in events
        )
        if not events or (self._marks_its_end and not ended):
            raise Failure(Cause.TRANSIENT, "a stream that was cut short")

    def _is_empty(self, values: list[Any]) -> bool:
        """Whether the path is right and the bot said nothing, which is its own failure."""
        found = (find(self._outer or WHOLE, value) for value in values)
        holders = [holder for holder in found if isinstance(holder, dict)]
        path_is_right = self.found_reply or bool(holders and self._outer)
        return any(self._key in holder for holder in holders) or (
            path_is_right and self._marks_its_end
        )

    def _tool_calls(self, values: list[Any]) -> tuple[ToolCall, ...]:
        if not (path := self._bot.tool_calls):
            return ()
        reported = [found for value in values if (found := find(path, value)) is not None]
        self.found_tool_calls |= bool(reported)
        entries = [
            entry
            for found in reported
            if found
            for entry in (found if isinstance(found, list) else [found])
        ]
        try:
            return read_tool_calls(_joined(entries), answered=True)
        except TypeError as error:
            raise WrongPath(f"At `{path}`, {error}", "tool_calls") from None


def _decoded(pieces: list[_Piece]) -> list[_Piece]:
    """The pieces of a stream with no `reply` path, in which text may come as JSON strings.

    If any event of a kind is plain text, all of that kind are, since a token may be in quotes.
    """
    filled = [piece for piece in pieces if piece.found]
    plain = {piece.kind for piece in filled if not isinstance(piece.event.value, str | dict)}
    return [
        piece._replace(found=piece.event.value)
        if piece.found and piece.kind not in plain
        else piece
        for piece in pieces
    ]


def _without_objects(pieces: list[_Piece]) -> list[_Piece]:
    """The pieces that are text. JSON objects beside them are data, and one alone is the reply."""
    if len(pieces) == 1 and isinstance(pieces[0].found, dict):
        return [pieces[0]._replace(found=pieces[0].event.data)]
    return [piece for piece in pieces if isinstance(piece.found, str)] or pieces


def _joined(entries: list[Any]) -> list[Any]:
    """Joins the fragments of each call, which share an `index` in OpenAI's streams."""
    calls: list[Any] = []
    begun: dict[int, dict[str, Any]] = {}
    for entry in entries:
        function = entry.get("function") if isinstance(entry, dict) else None
        if not (isinstance(function, dict) and isinstance(entry.get("index"), int)):
            calls.append(entry)
        elif first := begun.get(entry["index"]):
            first["arguments"] = f"{first.get('arguments') or ''}{function.get('arguments') or ''}"
        else:
            begun[entry["index"]] = function
            calls.append(entry)
    return calls


def find(path: str, value: Any) -> Any:
    with contextlib.suppress(jmespath.exceptions.JMESPathError):
        return jmespath.search(path, value)
    return None


def _content_type(response: Response) -> str:
    return response.headers.get("Content-Type", "").lower()


def _opens_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def _failed(event: Event) -> Failure:
    return Failure(Cause.TRANSIENT, f"an error inside the response: {describe_error(event)}")


def _text(value: Any, path: str) -> str:
    """The text at the reply's path. Some bots answer with a list of chat bubbles."""
    bubbles = value if isinstance(value, list) else [value]
    if not all(isinstance(bubble, str | int | float) for bubble in bubbles):
        raise WrongPath(f"`{path}` must lead to text, and leads to {_excerpt(value)}")
    return "\n\n".join(map(str, bubbles))


def _excerpt(value: Any) -> str:
    """The shape of a JSON value, without its contents, which may be private."""
    if isinstance(value, dict):
        fields = (f"{key}: {_excerpt(item)}" for key, item in list(value.items())[:12])
        return f"{{{', '.join(fields)}}}"
    if isinstance(value, list):
        return f"[{_excerpt(value[0])}]" if value else "[]"
    return "null" if value is None else "…"
