"""The reply in a bot's response, whether it came whole or as a stream."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

import jmespath

from manyturn.agents.http.description import Bot
from manyturn.core.messages import Reply, ToolCall, make_reply, read_tool_calls
from manyturn.core.text import read_json
from manyturn.models.failures import Cause, Failure
from manyturn.models.network import Response

_DONE = "[DONE]"
_STREAM_TYPES = re.compile("event-stream|ndjson|jsonl|json-seq")


class WrongPath(Exception):
    """The response is whole, and has no text where the bot's file says."""


class ReplyReader:
    def __init__(self, bot: Bot) -> None:
        self.found_tool_calls = False
        self._bot = bot
        self._marks_its_end = False

    def read(self, response: Response) -> tuple[Reply, list[Any]]:
        """The reply, and the JSON values that held it: one, unless it was streamed."""
        events = self._events(response)
        path = self._bot.reply
        found = [text for event in events if (text := find(path, event)) is not None]
        failed = [
            event["error"] for event in events if isinstance(event, dict) and event.get("error")
        ]
        if failed and (len(events) > 1 or not any(found)):
            raise Failure(Cause.TRANSIENT, f"an error inside the response: {failed[0]}")
        if not found and isinstance(events[0] if events else "", str):
            raise Failure(Cause.TRANSIENT, "a response that is not whole JSON")
        calls = self._tool_calls(events)
        if not (found or calls or self._is_empty(events)):
            raise WrongPath(f"There is no reply at `{path}` in {_excerpt(events[-1])}")
        pieces = found[-1:] if self._bot.stream == "snapshots" else found
        return make_reply("".join(_text(piece, path) for piece in pieces), tool_calls=calls), events

    def _events(self, response: Response) -> list[Any]:
        body = response.body
        kind = response.headers.get("Content-Type", "")
        if not (self._bot.stream or _STREAM_TYPES.search(kind)):
            return [body]
        lines = re.split(r"\r\n|\r|\n", body if isinstance(body, str) else json.dumps(body))
        server_sent = any(line.startswith("data:") for line in lines)
        texts = list(_server_sent(lines) if server_sent else filter(str.strip, lines))
        plain = server_sent and self._bot.reply == "@"
        events = [_decoded(text, plain) for text in texts if text != _DONE]
        # A stream that is cut between two events looks whole, but for its missing end mark.
        ended = _DONE in texts or any(
            isinstance(event, dict) and event.get("done") is True for event in events
        )
        self._marks_its_end |= ended or any(
            isinstance(event, dict) and "done" in event for event in events
        )
        if self._marks_its_end and not ended:
            raise Failure(Cause.TRANSIENT, "a stream that was cut short")
        return events

    def _is_empty(self, events: list[Any]) -> bool:
        """Whether the path is right and the bot said nothing, which is its own failure."""
        outer, _, key = self._bot.reply.rpartition(".")
        holders = [
            holder for event in events if isinstance(holder := find(outer or "@", event), dict)
        ]
        return any(key in holder for holder in holders) or bool(
            holders and outer and self._marks_its_end
        )

    def _tool_calls(self, events: list[Any]) -> tuple[ToolCall, ...]:
        if not (path := self._bot.tool_calls):
            return ()
        reported = [found for event in events if (found := find(path, event)) is not None]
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
            raise WrongPath(f"At `{path}`, {error}") from None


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


def _server_sent(lines: list[str]) -> Iterator[str]:
    data: list[str] = []
    kind = ""
    for line in (*lines, ""):
        name, _, value = line.partition(":")
        if name == "data":
            data.append(value.removeprefix(" "))
        elif name == "event":
            kind = value.strip()
        elif not line:
            if kind == "error":
                raise Failure(Cause.TRANSIENT, f"an error in the stream: {' '.join(data)}")
            if data:
                yield "\n".join(data)
            data, kind = [], ""


def _decoded(text: str, plain: bool) -> Any:
    if plain:
        return text
    try:
        return read_json(text)
    except (ValueError, RecursionError):
        if text.lstrip().startswith(("{", "[")):
            raise Failure(Cause.TRANSIENT, "a stream that was cut short") from None
        return None  # A keep-alive, such as "ping".


def _text(value: Any, path: str) -> str:
    """The text at the reply's path. Some bots answer with a list of chat bubbles."""
    bubbles = value if isinstance(value, list) else [value]
    if not all(isinstance(bubble, str | int | float) for bubble in bubbles):
        raise WrongPath(f"`{path}` must lead to text, and leads to {_excerpt(value)}")
    return "\n\n".join(map(str, bubbles))


def _excerpt(value: Any) -> str:
    """The shape of a JSON value, without its contents, which may be private."""
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{key}: {_excerpt(item)}" for key, item in list(value.items())[:12])
            + "}"
        )
    if isinstance(value, list):
        return f"[{_excerpt(value[0])}]" if value else "[]"
    return "null" if value is None else "…"
