"""Reads one message, a list of them, or a model's request or response, in any provider's form."""

import difflib
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.messages import Tool, ToolCall
from manyturn.core.text import shorten
from manyturn.files.shapes import normalise_key
from manyturn.suites.scenarios.logs.fields import (
    Fields,
    Record,
    as_text,
    decoded,
    objects,
    pick,
    snake,
)
from manyturn.suites.scenarios.logs.ratings import lowest

_REASONING = ("reasoning", "thinking", "redacted_thinking", "reasoning_content", "reasoning_text")
_CALLS = ("_call", "tool_use", "tool-call")
_RESULTS = ("_result", "-result", "_call_output", "_response")
_TEXTS = ("text", "value", "content", "refusal", "transcript")
_ARGUMENTS = "arguments args input input_parameters parameters params kwargs tool_input action"
_OUTPUTS = ("tool_result", "result", "output", "response", "content", "value")
_NAMES = ("name", "tool_name", "function_name", "tool", "function")
_GENERIC_CALLS = {"", "function", "tool", "custom", "custom_tool", "server_tool", "mcp", "mcp_tool"}
"""The types of call that do not say which tool it is. The others do, as `web_search_call` does."""
_USUAL_SPEAKERS = ("user", "assistant", "system", "tool", "human", "customer", "agent")
_WRAPPERS = ("message", "kwargs", "data")
_CHOICES = ("choices", "generations", "candidates")
_HOLDERS = ("input", "output", "body", "kwargs", "args", "prompt", "result", "items", "content")


class LoggedMessage(Struct):
    """One message. A tool's result is a message of its own, with the role `tool`."""

    role: str
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    id: str = ""
    """What a rating would name it by, or for a result, the id of its call."""
    failed: bool | None = None
    time: float | None = None
    rating: str | None = None
    continues: bool = False
    """The log has it in one message with an earlier text."""
    omitted: tuple[str, ...] = ()
    """The types of its parts that are not text."""

    def is_empty(self) -> bool:
        return self.role != "tool" and not (self.calls or self.text.strip())


class Unreadable(ValueError):
    """A record cannot be read. The text says why, and is the same for all records like it."""


class MessageReader:
    """Makes `LoggedMessage`s of a log's JSON, and raises `Unreadable` where it cannot."""

    def __init__(self, fields: Fields) -> None:
        self._fields = fields

    def is_message(self, raw: Any) -> bool:
        if not isinstance(raw, dict):
            return False
        record = self.unwrapped(raw)
        return bool(self._role(record) or _is_item(record.raw))

    def from_list(self, items: Iterable[Any]) -> list[LoggedMessage]:
        return with_whole_responses(message for item in items for message in self.from_item(item))

    def from_item(self, raw: Any) -> list[LoggedMessage]:
        """The messages that one item of a list holds: itself, its results, or an exchange."""
        if isinstance(raw := decoded(raw), list) and len(raw) == 2:
            keys = ("role", "content") if self._fields.role(raw[0]) else ("user", "assistant")
            raw = dict(zip(keys, raw, strict=True))
        if not isinstance(raw, dict):
            raise Unreadable("a message is not an object with a `role` and `content`.")
        return self.from_record(self.unwrapped(raw))

    def from_record(self, record: Record, exchange: bool = False) -> list[LoggedMessage]:
        """A record's messages. With `exchange`, it is known to hold a question and its answer."""
        role = None if exchange else self._role(record)
        if role in (None, "calls", "tool") and _is_item(record.raw) and not exchange:
            messages = self._parts("assistant", [record.raw])
            record.use(*record.raw)
        elif role:
            messages = self._spoken(role, record)
        elif record.has("user") or record.has("assistant"):
            messages = self._exchange(record)
        else:
            raise self.no_role(record)
        time, rating = self._fields.time(record), self._fields.rating(record)
        name = record.name("id")
        for message in messages:
            message.time = time
            if message.role != "tool":
                message.id, message.rating = name, rating if message is messages[-1] else None
        return messages

    def _exchange(self, record: Record) -> list[LoggedMessage]:
        asked = record.take("user") or record.take("text")
        answer = self.from_value(record.take("assistant"), "assistant")
        calls = _calls(record.take("calls"))
        if calls and not any(message.calls for message in answer):
            answer.insert(0, LoggedMessage("assistant", calls=calls))
        return self.from_value(asked, "user") + answer

    def no_role(self, record: Record) -> Unreadable:
        if not (speaker := shorten(record.name("role"), 40)):
            return Unreadable("a message has no `role`. Name its key with --column role=KEY.")
        if meant := _misspelt_speaker(speaker):
            option = f"--column {self._fields.role(meant)}={speaker}"
            cure = f"Did you mean {meant!r}? Correct it, or give {option}."
        else:
            cure = f"Say who it is with --column user={speaker}, or with assistant= or ignore=."
        return Unreadable(f"the speaker {speaker!r} is not known. {cure}")

    def from_value(self, value: Any, role: str) -> list[LoggedMessage]:
        """The messages in a request, a response or a trace's value. Bare text has this role."""
        if (found := self.structured(value, role)) is None:
            found = [LoggedMessage(role, self._free_text(value, role))]
        return [message for message in found if not message.is_empty()]

    def structured(self, value: Any, role: str) -> list[LoggedMessage] | None:
        """`from_value`, or None if the value is not made of messages."""
        if isinstance(value := decoded(value), list):
            if any(map(self.is_message, value)) or any(map(_is_pair, value)):
                return self.from_list(value)
            if value and all(isinstance(part, dict) and _is_text(part) for part in value):
                return self._parts(role, value)
            if role == "assistant" and value and all(map(_is_call, value)):
                return [LoggedMessage(role, calls=_calls(value))]
            return self.structured(value[0], role) if value else None
        return self._in_object(value, role) if isinstance(value, dict) else None

    def _in_object(self, value: dict[str, Any], role: str) -> list[LoggedMessage] | None:
        if self.is_message(value):
            return self.from_item(value)
        keyed, record = snake(value), self._fields.record(value)
        choices = pick(keyed, *_CHOICES)
        first = choices[0] if choices and isinstance(choices, list) else None
        if isinstance(first, dict | list):
            found = self.structured(first, role) or self.structured(_content(first), role)
            return found or self.from_value(
                first[0] if first and isinstance(first, list) else first, role
            )
        if (role == "assistant" and record.has("calls") and record.has("text")) or "parts" in keyed:
            return self._spoken(role, record)
        if role == "assistant" and (calls := _calls(record.take("calls"))):
            return [LoggedMessage(role, calls=calls)]
        system = self.system(record) if role == "user" else []
        for inner in (*(item for _, item in record.items("messages")), *map(keyed.get, _HOLDERS)):
            if inner and (found := self.structured(inner, role)) is not None:
                return system + found
        if role == "user" and record.has("agent") and isinstance(keyed.get("input"), str):
            return [*system, LoggedMessage(role, keyed["input"])]
        return None

    def system(self, record: Record) -> list[LoggedMessage]:
        value = record.take("system", str | list | dict)
        return self._parts("system", _content(value) or value) if value else []

    def _free_text(self, value: Any, role: str) -> str:
        """The text under a usual key, or the only text. A reply that is JSON text stays whole."""
        if isinstance(value, list) and len(value) == 1:
            return self._free_text(value[0], role)
        if not isinstance(value, dict):
            return as_text(value)
        record = self._fields.record(value)
        inner = record.take(role) or record.take("text") or pick(value, "result", "args", "kwargs")
        if inner is None and len(value) == 1 and "error" not in value:
            (inner,) = value.values()
        if inner is None and (not value or value.keys() & {"error", "choices", "output"}):
            return ""
        return as_text(value) if inner is None else self._free_text(inner, role)

    def unwrapped(self, raw: dict[str, Any]) -> Record:
        """The record of a message, which tools such as LangChain keep under a key of their own."""
        for key in _WRAPPERS:
            if isinstance(inner := raw.get(key), dict):
                if isinstance(path := raw.get("id"), list) and path:
                    inner = {"type": path[-1]} | inner
                elif not (inner.keys() & {"content", "kwargs", "role", "tool_calls"}):
                    continue
                outer = {name: value for name, value in raw.items() if name not in (key, "id")}
                return self.unwrapped(outer | inner)
        return self._fields.record(raw)

    def _role(self, record: Record) -> str | None:
        for key, speaker in record.items("role"):
            if role := self._fields.role(speaker):
                record.use(key)
                return role
        return None

    def _spoken(self, role: str, record: Record) -> list[LoggedMessage]:
        raw = record.raw
        if role == "ignore" or raw.get("isSidechain") or raw.get("isMeta"):
            self._fields.left_out.add("message", "it is ignored, or is no part of the chat itself.")
            return []
        content = raw.get("refusal") or record.take("text")
        if role == "tool" and isinstance(content, dict) and content.get("type") == "function":
            return []  # LangChain's traces list the tools on offer in this way.
        if role == "tool":
            return self._results(record, content)
        extra = snake(raw.get("additional_kwargs") or {})
        written = record.take("calls") or pick(extra, "tool_calls", "function_call")
        calls = _calls(content if role == "calls" else written)
        if role == "calls":
            return [LoggedMessage("assistant", calls=calls)]
        if not (calls or content is not None or record.has("text") or "refusal" in raw):
            raise Unreadable("a message has no `content`. Name its key with --column text=KEY.")
        messages = self._parts(role, content)
        in_parts = {call.id or call.key() for message in messages for call in message.calls}
        calls = [call for call in calls if (call.id or call.key()) not in in_parts]
        if any(call.result is not None for call in calls):  # The text came after the results.
            messages.insert(0, LoggedMessage("assistant", calls=calls))
        else:
            messages[-1].calls = messages[-1].calls + calls
        messages[0].reasoning = record.take("reasoning", str) or messages[0].reasoning
        return messages

    def _parts(self, role: str, content: Any) -> list[LoggedMessage]:
        """The messages in one message's content. A tool's result splits the text around it."""
        if not isinstance(content, list | dict):
            return [LoggedMessage(role, as_text(content))]
        messages = [LoggedMessage(role)]
        for kind, part in _typed_parts(content):
            if kind.endswith(_RESULTS):
                messages += _result(part), LoggedMessage(role)
                continue
            last, text = messages[-1], pick(part, *_TEXTS)
            if kind in _REASONING or part.get("thought"):
                thought = pick(part, "thinking", *_TEXTS, "reasoning", "summary")
                last.reasoning = _join_lines(last.reasoning, _plain(thought) if thought else "")
            elif kind.endswith(_CALLS):
                last.calls.append(_call(part))
            elif _is_text(part):
                last.text = _join_lines(last.text, _plain(text))
            elif kind:
                last.text, last.omitted = _join_lines(last.text, f"[{kind}]"), (*last.omitted, kind)
            else:
                last.text = _join_lines(last.text, as_text(part))
        for message in [each for each in messages if each.role == role and each.text][1:]:
            message.continues = True
        kept = [each for each in messages if each.reasoning or not each.is_empty()]
        return kept or messages

    def _results(self, record: Record, content: Any) -> list[LoggedMessage]:
        # A message's own `id` seldom names its call, and then the order decides.
        own = _result(snake(record.raw) | {"content": content, "id": record.take("call_id")})
        parts = _typed_parts(content) if isinstance(content, list) else ()
        inner = [_result(part) for kind, part in parts if kind.endswith(_RESULTS)]
        return [replace(each, id=each.id or own.id) for each in inner] or [own]


def with_whole_responses(messages: Iterable[LoggedMessage]) -> list[LoggedMessage]:
    """The messages, with each response that came as several items made into one."""
    kept: list[LoggedMessage] = []
    for message in messages:
        if kept and _is_one_response(last := kept[-1], message):
            last.text = last.text or message.text
            last.reasoning = _join_lines(last.reasoning, message.reasoning)
            last.calls, last.omitted = last.calls + message.calls, last.omitted + message.omitted
            last.id, last.rating = message.id or last.id, lowest(message.rating, last.rating)
        else:
            kept.append(message)
    return kept


def _is_one_response(first: LoggedMessage, second: LoggedMessage) -> bool:
    """Whether the first is only reasoning, or the second only adds calls before any result."""
    only_adds = not (second.text or any(call.result for call in first.calls))
    return first.role == second.role == "assistant" and (first.is_empty() or only_adds)


def read_tools(written: Any) -> list[Tool]:
    """The definitions of the tools that the agent was offered."""
    tools = []
    for entry in objects(written):
        (inner, *_) = objects(entry.get("function")) or [entry]
        schema = decoded(pick(inner, "parameters", "input_schema"))
        if isinstance(name := inner.get("name"), str):
            schema = schema if isinstance(schema, dict) else {}
            tools.append(Tool(name, as_text(inner.get("description")), schema))
    return tools


def _misspelt_speaker(speaker: str) -> str | None:
    """The speaker that this is a typo for. A longer name, such as `human_agent`, is no typo."""
    alike = [name for name in _USUAL_SPEAKERS if abs(len(name) - len(speaker)) <= 1]
    return next(iter(difflib.get_close_matches(speaker.lower(), alike, cutoff=0.75)), None)


def _is_item(raw: dict[str, Any]) -> bool:
    """Whether it is a call, a result or reasoning that stands among messages with no role."""
    kind = raw.get("type")
    return isinstance(kind, str) and (kind in _REASONING or kind.endswith(_CALLS + _RESULTS))


def _is_call(value: Any) -> bool:
    return isinstance(value, dict) and bool(snake(value).keys() & {"function", "tool_call_id"})


def _is_pair(item: Any) -> bool:
    """Whether it is `[role, text]` or `[question, answer]`."""
    return isinstance(item, list) and len(item) == 2 and isinstance(item[0], str)


def _content(value: Any) -> Any:
    return pick(value, "content", "parts") if isinstance(value, dict) else None


def _typed_parts(content: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each part with its type. Gemini and Bedrock have the type as a key: `{toolUse: {…}}`."""
    for written in content if isinstance(content, list) else [content]:
        part = snake(written) if isinstance(written, dict) else {"text": as_text(written)}
        if kind := pick(part, "type", "content_type"):
            yield normalise_key(str(kind)), part
            continue
        nested = ((key, snake(inner)) for key, inner in part.items() if isinstance(inner, dict))
        yield next(nested, ("", part)) if len(part) < 3 and "text" not in part else ("", part)


def _is_text(part: dict[str, Any]) -> bool:
    kind = str(part.get("type") or "text")
    if "text" in kind or kind == "refusal":
        return any(key in part for key in _TEXTS)
    return isinstance(part.get("text"), str)


def _plain(value: Any) -> str:
    """The text of text parts. Any other data is given as JSON."""
    parts = value if isinstance(value, list) else [value]
    if parts and all(
        isinstance(part, dict) and "type" in part and _is_text(part) for part in parts
    ):
        return "\n".join(_plain(pick(part, *_TEXTS)) for part in parts)
    if isinstance(value, dict) and value.keys() == {"value", "annotations"}:
        return as_text(value["value"])
    return as_text(value)


def _join_lines(first: str, second: str) -> str:
    return f"{first}\n{second}" if first and second else first or second


def _calls(written: Any) -> list[ToolCall]:
    written = decoded(written)
    entries = written if isinstance(written, list) else [written] * bool(written)
    return [_call(snake(each) if isinstance(each, dict) else {"name": each}) for each in entries]


def _call(part: dict[str, Any]) -> ToolCall:
    for key in ("value", "tool_call", "function", "custom"):
        if isinstance(inner := decoded(part.get(key)), dict):
            part = {name: value for name, value in part.items() if name != key} | snake(inner)
    kind = str(part.get("type") or "").removesuffix("_call")
    is_generic = normalise_key(kind).removesuffix("_call").removesuffix("_use") in _GENERIC_CALLS
    name = pick(part, *_NAMES) or (None if is_generic else kind)
    if not isinstance(name, str):
        raise Unreadable("a tool call has no `name`. Add it.")
    arguments = pick(part, *_ARGUMENTS.split()) or {}
    if isinstance(arguments, str) and arguments.startswith('"'):
        arguments = decoded(arguments)
    result = pick(part, "result", "output", "tool_output", "response")
    return ToolCall(
        name,
        as_text(arguments),
        None if result is None else _plain(result),
        as_text(pick(part, "call_id", "tool_call_id", "tool_use_id", "id")),
        failed=bool(_failed(part)),
    )


def _result(part: dict[str, Any]) -> LoggedMessage:
    call = as_text(pick(part, "tool_call_id", "tool_use_id", "call_id", "id"))
    text = _plain(pick(part, *_OUTPUTS, "error"))
    return LoggedMessage("tool", text, id=call, failed=_failed(part))


def _failed(part: dict[str, Any]) -> bool | None:
    """Whether the log marks a result as an error. None if it has no such mark."""
    marked = part.get("is_error") or part.get("error") or part.get("status") in ("error", "failed")
    return bool(marked) if marked or "is_error" in part else None
