"""OpenAI's two APIs: Chat Completions, which most servers imitate, and Responses."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from manyturn.core.config import ModelConfig
from manyturn.core.messages import (
    Flag,
    Message,
    Reply,
    Request,
    ToolCall,
    make_reply,
    openai_format,
    read_tool_calls,
)
from manyturn.models.dialects.base import (
    Dialect,
    Json,
    describe_tool,
    function_tool,
    merged,
    openai_usage,
    reported_cost,
    text_of,
)

_TOOL_CALLS, _ECHO = attrgetter("tool_calls"), attrgetter("echo")
_FLAGS = {
    "length": Flag.TRUNCATED,
    "max_output_tokens": Flag.TRUNCATED,
    "model_length": Flag.OVERFLOW,
    "content_filter": Flag.REFUSED,
}
# The reasoning that must go back after a tool call: DeepSeek's and Kimi's, OpenRouter's, Gemini's.
_STATE = ("reasoning_content", "reasoning_details", "extra_content")
_CLAUDE_WITH_CACHE = re.compile(r"claude(?!-(?:v\d|instant|3-haiku|3-sonnet|3-opus))")


@dataclass(frozen=True)
class OpenAI(Dialect):
    path = "/chat/completions"
    models_path = "/models"

    cap: str = "max_tokens"
    extra: Json = field(default_factory=dict)
    seeded: bool = False
    serves_claude: bool = False
    """The provider passes a request for a prompt cache on to Claude, which must be asked."""

    def parameters(self, request: Request, config: ModelConfig) -> Json:
        parameters = {"temperature": request.temperature, self.cap: request.max_tokens}
        body: Json = parameters | self.extra
        if self.seeded:
            body["seed"] = request.seed
        if self.serves_claude and request.grows and _CLAUDE_WITH_CACHE.search(config.name):
            body["cache_control"] = {"type": "ephemeral"}
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            body["tools"] = list(map(function_tool, request.tools))
        return merged(body, config.parameters)

    def history(self, request: Request) -> Json:
        messages = request.messages
        if not (any(map(_TOOL_CALLS, messages)) or any(map(_ECHO, messages))):
            return {"messages": messages}  # These are encoded as they are, which is quick.
        states = [self.read_echo(message) or {} for message in messages]
        # A server that wants `reasoning_content` back wants it on every reply, even if empty.
        wanted = any("reasoning_content" in state for state in states)
        written: list[Json] = []
        for message, state in zip(messages, states, strict=True):
            first, *results = openai_format([message])
            if wanted and message.role == "assistant":
                first["reasoning_content"] = ""
            for call, entry in zip(message.tool_calls, first.get("tool_calls", ()), strict=True):
                if call.echo:  # Gemini 3 refuses a history without its thought signatures.
                    entry["extra_content"] = json.loads(call.echo)
            written += first | state, *results
        return {"messages": written}

    def read(self, body: Json) -> Reply:
        choice = body["choices"][0]
        finish = str(choice.get("finish_reason") or "")
        # Gemini adds a cause, as in "content_filter: PROHIBITED_CONTENT".
        flags = set(filter(None, [_FLAGS.get(finish.partition(":")[0])]))
        # Azure's filter and Gemini's cap can both leave no message at all.
        message = (choice.get("message") or {}) if flags else choice["message"]
        text, thoughts = _content(message.get("content"))
        if not (finish or text or message.get("refusal") or message.get("tool_calls")):
            raise LookupError("the reply neither began nor ended")
        if refusal := text_of(message.get("refusal")):
            flags.add(Flag.REFUSED)
        reasoning = message.get("reasoning_content") or message.get("reasoning") or thoughts
        state = {name: message[name] for name in _STATE if message.get(name) not in (None, [])}
        return make_reply(
            text or refusal,
            str(reasoning),
            sorted(flags),
            tool_calls=read_tool_calls(message.get("tool_calls"), answered=False),
            echo=self.write_echo(state),
            finish=finish or None,
            usage=openai_usage(body.get("usage"), "prompt_tokens", "completion_tokens"),
            cost=reported_cost(body.get("usage")),
        )


def _content(content: object) -> tuple[str, str]:
    """Text and reasoning. Some servers, such as Mistral's, send a list of parts."""
    if not isinstance(content, list):
        return text_of(content), ""
    text = "".join(text_of(part["text"]) for part in content if part.get("type") == "text")
    return text, "".join(_content(part["thinking"])[0] for part in content if "thinking" in part)


# Parameters of Chat Completions that Responses keeps elsewhere.
_MOVED = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}
_UNFINISHED = ("failed", "cancelled", "queued", "in_progress")


class Responses(Dialect):
    """The Responses API. Nothing is stored at OpenAI, so each request holds the whole history."""

    path = "/responses"
    models_path = "/models"

    def parameters(self, request: Request, config: ModelConfig) -> Json:
        body: Json = {
            "temperature": request.temperature,
            "max_output_tokens": request.max_tokens,
            "store": False,
        }
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            body["text"] = {"format": {"type": "json_schema", **schema}}
        if request.tools:
            body["include"] = ["reasoning.encrypted_content"]
            body["tools"] = [
                {"type": "function", **describe_tool(tool), "strict": False}
                for tool in request.tools
            ]
        for name, value in config.parameters.items():
            group, inner = _MOVED.get(name, (name, None))
            body = merged(body, {group: {inner: value} if inner else value})
        return body

    def history(self, request: Request) -> Json:
        items: list[Json] = []
        for message in request.messages:
            items += self._items(message)
            items += (
                {"type": "function_call_output", "call_id": call.id, "output": call.result or ""}
                for call in message.tool_calls
            )
        return {"input": items}

    def read(self, body: Json) -> Reply:
        finish = text_of((body.get("incomplete_details") or {}).get("reason"))
        flags = set(filter(None, [_FLAGS.get(finish)]))
        if body.get("status") in _UNFINISHED or (body.get("status") == "incomplete" and not flags):
            raise LookupError("the reply is unfinished")
        output = body["output"]
        if refusal := _joined(output, "refusal", "refusal"):
            flags.add(Flag.REFUSED)
        calls = [item | {"id": item["call_id"]} for item in output if _is(item, "function_call")]
        return make_reply(
            _joined(output, "output_text") or refusal,
            _joined(output, "reasoning_text") or _joined(output, "summary_text"),
            sorted(flags),
            tool_calls=read_tool_calls(calls, answered=False),
            echo=self.write_echo(output if calls else _phases(output)),
            finish=finish or text_of(body.get("status")) or None,
            usage=openai_usage(body.get("usage"), "input_tokens", "output_tokens"),
            cost=reported_cost(body.get("usage")),
        )

    def _items(self, message: Message) -> list[Json]:
        """A reply's own items, with their reasoning and `phase`, unless a policy has changed it."""
        own: list[Json] = self.read_echo(message) or []
        called = [item["call_id"] for item in own if _is(item, "function_call")]
        same_calls = called == [call.id for call in message.tool_calls]
        if own and same_calls and _joined(own, "output_text") == message.content:
            return own
        said = [{"role": message.role, "content": message.content}] if message.content else []
        return [*said, *map(_call_item, message.tool_calls)]


def _call_item(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {"type": "function_call", "call_id": call.id, **function}


def _is(item: Json, kind: str) -> bool:
    return item.get("type") == kind


def _joined(items: Sequence[Json], kind: str, key: str = "text") -> str:
    """The text of all parts of one kind, with a blank line between those of different items."""
    parts = ([*(item.get("content") or ()), *(item.get("summary") or ())] for item in items)
    texts = ("".join(text_of(part[key]) for part in own if _is(part, kind)) for own in parts)
    return "\n\n".join(filter(None, texts))


def _phases(output: Sequence[Json]) -> list[Json]:
    """The messages, if they have a `phase`. With its id, each would need its reasoning too."""
    messages = [item for item in output if _is(item, "message")]
    kept = ("type", "role", "content", "phase")
    has_phase = any(item.get("phase") for item in messages)
    return [{key: item.get(key) for key in kept} for item in messages if has_phase]
