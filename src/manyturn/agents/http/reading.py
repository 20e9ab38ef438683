"""The reply in a bot's response, whether it came whole or as a stream."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

import jmespath

from manyturn.agents.http.description import Bot
from manyturn.core.messages import Reply
from manyturn.core.replies import make_reply, read_tool_calls
from manyturn.models.failures import Cause, Failure
from manyturn.models.network import Response

_STREAM_TYPES = re.compile("event-stream|ndjson|jsonl|json-seq")


class WrongPath(Exception):
    """The response is whole, and has no text where the bot's file says."""


def events_of(response: Response, bot: Bot) -> list[Any]:
    """The JSON values in a response: one, unless it was streamed."""
    body = response.body
    streamed = bot.stream or _STREAM_TYPES.search(response.headers.get("Content-Type", ""))
    if not (streamed and isinstance(body, str)):
        return [body]
    lines = re.split(r"\r\n|\r|\n", body)
    if any(line.startswith("data:") for line in lines):
        return [_decoded(it, bot.reply == "@") for it in _server_sent(lines) if it != "[DONE]"]
    return [_decoded(line, False) for line in lines if line.strip()]


def read_reply(events: list[Any], bot: Bot) -> Reply:
    found = [text for event in events if (text := find(bot.reply, event)) is not None]
    failed = [it["error"] for it in events if isinstance(it, dict) and it.get("error")]
    if failed and (len(events) > 1 or not found):
        raise Failure(Cause.PASSING, f"an error inside the response: {failed[0]}")
    if not found and isinstance(events[0] if events else "", str):
        raise Failure(Cause.PASSING, "a response that is not whole JSON")
    reported = [find(bot.tool_calls, event) for event in events] if bot.tool_calls else []
    try:
        calls = tuple(call for it in reported for call in read_tool_calls(it, answered=True))
    except TypeError as error:
        raise WrongPath(f"At `{bot.tool_calls}`, {error}.") from None
    if not (found or calls):
        raise WrongPath(f"There is no reply at `{bot.reply}` in {_excerpt(events[-1])}")
    texts = [_text(it, bot.reply) for it in (found[-1:] if bot.stream == "snapshots" else found)]
    return make_reply("".join(texts), tool_calls=calls)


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
                raise Failure(Cause.PASSING, f"an error in the stream: {' '.join(data)}")
            if data:
                yield "\n".join(data)
            data, kind = [], ""


def _decoded(text: str, plain: bool) -> Any:
    if plain:
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        if text.lstrip().startswith(("{", "[")):
            raise Failure(Cause.PASSING, "a stream that was cut short") from None
        return None  # A keep-alive, such as "ping".


def _text(value: Any, path: str) -> str:
    """Some bots answer with several bubbles."""
    bubbles = value if isinstance(value, list) else [value]
    if not all(isinstance(it, str | int | float) for it in bubbles):
        raise WrongPath(f"`{path}` must lead to text, and leads to {_excerpt(value)}")
    return "\n\n".join(map(str, bubbles))


def _excerpt(value: Any) -> str:
    """Its shape alone, since the values may be private."""
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{key}: {_excerpt(it)}" for key, it in list(value.items())[:12]) + "}"
        )
    if isinstance(value, list):
        return f"[{_excerpt(value[0])}]" if value else "[]"
    return "null" if value is None else "…"
