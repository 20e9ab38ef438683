"""What is sent to a model, and what comes back."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.reasoning import split_reasoning
from manyturn.core.text import well_formed

Role = Literal["system", "user", "assistant"]

MAX_REPLY_BYTES = 16 * 2**20
REASONING_TOKENS = 16_000
"""The default room for a model to reason in, on top of the cap on its reply."""


class Tool(Struct, frozen=True):
    """A function that a model may call. Each call gets `result`, unless the suite computes one."""

    name: str
    description: str = ""
    parameters: dict[str, Any] = {}
    result: str = ""

    def schema(self) -> dict[str, Any]:
        return {"type": "object", "properties": {}} | self.parameters


class ToolCall(Struct, frozen=True, omit_defaults=True):
    name: str
    arguments: str = "{}"
    """The arguments, as JSON text."""
    result: str | None = None
    """None while the call awaits its result."""
    id: str = ""
    echo: str = ""
    """JSON that the provider wants back unchanged, such as a signature of its reasoning."""
    failed: bool = False
    """The result is an error."""
    changes: str = ""
    """What the call changed in its environment's state, as JSON: `[{path, before, after}]`."""

    def key(self) -> tuple[str, str]:
        """The name and arguments, equal for equal calls however their JSON is laid out."""
        try:
            return self.name, json.dumps(json.loads(self.arguments), sort_keys=True)
        except (ValueError, RecursionError):
            return self.name, self.arguments


class Message(Struct, frozen=True, cache_hash=True, omit_defaults=True):
    role: Role
    content: str
    tool_calls: tuple[ToolCall, ...] = ()
    """The calls with their results. Each provider has its own way to write those as messages."""
    echo: str = ""
    """The `echo` of the reply that this message repeats."""


class Flag(StrEnum):
    """Something about a reply or a conversation that a reader of its score should know."""

    TRUNCATED = "truncated"
    REFUSED = "refused"
    EMPTY = "empty"
    OVERFLOW = "overflow"
    HISTORY_DROPPED = "history-dropped"
    STALE = "stale"
    NO_JUDGE = "no-judge"
    TOOL_LIMIT = "tool-limit"
    BAD_TOOL_CALL = "bad-tool-call"
    UNSURE = "unsure"
    USER_FAULT = "user-fault"
    TASK_FAULT = "task-fault"
    HARNESS_FAULT = "harness-fault"
    """The harness that made an imported log failed, so the conversation cannot be played again."""
    UNANSWERED = "unanswered"


class Usage(Struct, frozen=True, omit_defaults=True):
    """Token counts. Cache counts are parts of `input`, and `reasoning` is part of `output`."""

    input: int
    output: int
    cached: int = 0
    cache_written: int = 0
    reasoning: int = 0


class Request(Struct, frozen=True, kw_only=True):
    messages: Sequence[Message]
    temperature: float = 0.0
    max_tokens: int = 1000
    reasoning_tokens: int = REASONING_TOKENS
    """What the engine adds to `max_tokens` for a model that reasons. It is 0 for a strict cap."""
    schema: dict[str, Any] | None = None
    """A JSON Schema for the reply, enforced where the provider can."""
    tools: Sequence[Tool] = ()
    run_tool: Callable[[str, str], ToolCall] | None = None
    """For a model that `runs_tools`: takes a name and JSON arguments, and blocks for the result."""
    needs_tools: bool = False
    """The task cannot be done without `tools`."""
    needs_system: bool = False
    """The system message holds part of the task, so it may never be left out."""
    time: float = 0.0
    """The conversation's virtual clock, in seconds."""
    variables: Mapping[str, str] = {}
    """The case's own values, such as a customer's id, for a bot that takes them."""
    seed: int = 0
    grows: bool = False
    """The request extends the one before. The next is likely to as well, so caching pays."""
    edited: bool = False
    """Some earlier message is no longer as it was when the model answered it."""
    example: str | None = None
    """A typical reply, which stands in for the real one when a run is estimated."""
    gold: str | None = None
    """A right reply. Only a model that `sees_gold` is given it."""
    gold_calls: Sequence[ToolCall] = ()
    """The calls to make before that reply."""


class Reply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    text: str = ""
    """What the user would see. Reasoning is never part of it."""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    echo: str = ""
    """JSON that the provider wants back with this reply in later requests, such as reasoning."""
    flags: tuple[Flag, ...] = ()
    finish: str | None = None
    """The provider's own word for why the reply ended."""
    usage: Usage | None = None
    """None where the provider did not say: unknown, not zero."""
    cost: float | None = None
    saved: float = 0.0
    """What the cost would have been with no prompt cache, less the cost."""
    latency: float = 0.0
    retries: int = 0
    served_by: str | None = None
    """The model version that the provider named."""
    sent: dict[str, Any] = {}
    """The parameters that were really sent, which a provider's refusals can change."""
    replayed: bool = False
    """The reply came from the journal. What `play` says must never depend on this."""
    superseded: bool = False
    """The cap cut the reply before the model had room to reason, so it was asked again."""

    @property
    def shows_reasoning(self) -> bool:
        return bool(self.reasoning or (self.usage and self.usage.reasoning))

    @property
    def lost_to_cap(self) -> bool:
        """Whether the cap left nothing to grade: no text, or an unfinished tool call."""
        return Flag.TRUNCATED in self.flags and bool(self.tool_calls or not self.text.strip())


def ended_below(cap: int, reply: Reply) -> bool:
    """Whether the reply is known to be shorter than the cap. Servers miscount by a few tokens."""
    return bool(reply.usage and reply.usage.output < cap - 8)


def openai_format(messages: Sequence[Message]) -> list[dict[str, Any]]:
    written: list[dict[str, Any]] = []
    for message in messages:
        written.append({"role": message.role, "content": message.content})
        if calls := message.tool_calls:
            written[-1]["tool_calls"] = list(map(_openai_call, calls))
            written += (
                {"role": "tool", "tool_call_id": call.id, "content": call.result}
                for call in calls
                if call.result is not None
            )
    return written


def _openai_call(call: ToolCall) -> dict[str, Any]:
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": call.arguments},
    }


def newest_text(request: Request, *, sees_system: bool) -> str:
    """What to send to an agent that takes one message at a time."""
    first, last = request.messages[0], request.messages[-1]
    opens = first.role == "system" and len(request.messages) == 2
    return (
        f"{first.content}\n\n{last.content}"
        if opens and request.needs_system and not sees_system
        else last.content
    )


def rough_tokens(text: str) -> int:
    """A count for estimates, from four bytes a token."""
    return (len(text.encode()) + 3) // 4


def rough_usage(messages: Sequence[Message], output: int) -> Usage:
    framing = 4
    return Usage(sum(rough_tokens(message.content) + framing for message in messages), output)


def read_tool_calls(written: Any, *, answered: bool) -> tuple[ToolCall, ...]:
    """Reads calls in OpenAI's form or a form like `{name, arguments}`, or raises `TypeError`.

    `answered` is for an agent that runs its own tools, and only reports the calls.
    """
    calls = []
    entries = written if isinstance(written, list | tuple) else [written] * bool(written)
    for number, entry in enumerate(entries, 1):
        call = {"name": entry} if isinstance(entry, str) else entry
        inner = call.get("function", call) if isinstance(call, Mapping) else None
        if not isinstance(inner, Mapping) or not isinstance(inner.get("name"), str):
            raise TypeError("a tool call must have a `name`")
        arguments = inner.get("arguments") or inner.get("args") or inner.get("input") or {}
        result = call.get("result", call.get("output", ""))
        calls.append(
            ToolCall(
                _as_text(inner["name"]),
                _as_text(arguments),
                result=_as_text(result) if answered else None,
                id=_as_text(str(call.get("id") or f"call_{number}")),
                echo=_as_text(call["extra_content"]) if call.get("extra_content") else "",
            )
        )
    return tuple(calls)


def _as_text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    return str(well_formed(text))


def hide_in(reply: Reply, hide: Callable[[str], str]) -> Reply:
    """The reply with `hide`, which removes secrets from a text, applied to all of its texts."""
    calls = tuple(hide_in_call(call, hide) for call in reply.tool_calls)
    texts = {name: hide(getattr(reply, name)) for name in ("text", "reasoning", "echo")}
    return replace(reply, tool_calls=calls, **texts)


def hide_in_call(call: ToolCall, hide: Callable[[str], str]) -> ToolCall:
    names = ("name", "arguments", "result", "id", "echo", "changes")
    return replace(call, **{name: hide(text) for name in names if (text := getattr(call, name))})


def make_reply(
    raw: str,
    reasoning: str = "",
    flags: Iterable[Flag] = (),
    *,
    strip_reasoning: bool = True,
    **rest: Any,
) -> Reply:
    """A reply, flagged if it is empty. `strip_reasoning` moves marked reasoning out of its text."""
    raw = well_formed(str.__str__(raw))  # A subclass, such as NumPy's, cannot be stored.
    text, inline = split_reasoning(raw) if strip_reasoning else (raw, "")
    found = tuple(flags)
    # A reply that the cap or a filter emptied is reported under that cause alone.
    if not (found or text.strip() or rest.get("tool_calls")):
        found = (Flag.EMPTY,)
    return Reply(text=text, reasoning=well_formed(reasoning) or inline, flags=found, **rest)
