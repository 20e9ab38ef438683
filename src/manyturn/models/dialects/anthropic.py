"""Anthropic's Messages API."""

import json
from collections.abc import Sequence
from typing import ClassVar

from msgspec.structs import replace

from manyturn.core.config import ModelConfig
from manyturn.core.messages import (
    Flag,
    Message,
    Reply,
    Request,
    ToolCall,
    Usage,
    make_reply,
    read_tool_calls,
)
from manyturn.models.dialects.base import Dialect, Json, arguments_of, text_of, tokens

_FLAGS = {
    "max_tokens": Flag.TRUNCATED,
    "refusal": Flag.REFUSED,
    "model_context_window_exceeded": Flag.OVERFLOW,
}


class Anthropic(Dialect):
    path = "/v1/messages"
    models_path = "/v1/models"
    headers: ClassVar = {"anthropic-version": "2023-06-01"}
    max_temperature = 1.0

    def parameters(self, request: Request, config: ModelConfig) -> Json:
        body: Json = {"temperature": request.temperature, "max_tokens": request.max_tokens}
        if request.grows:  # Writing to the cache costs a quarter more, which one read wins back.
            body["cache_control"] = {"type": "ephemeral"}
        if request.schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.schema()}
                for tool in request.tools
            ]
        return body | config.parameters

    def history(self, messages: Sequence[Message]) -> Json:
        body: Json = {
            "messages": [
                part for message in messages if message.role != "system" for part in _spell(message)
            ]
        }
        if system := [message.content for message in messages if message.role == "system"]:
            body["system"] = "\n\n".join(system)
        return body

    def read(self, body: Json) -> Reply:
        def joined(kind: str) -> str:
            return "".join(
                text_of(block[kind]) for block in body["content"] if block["type"] == kind
            )

        finish = text_of(body.get("stop_reason"))
        return make_reply(
            joined("text"),
            joined("thinking"),
            [_FLAGS[finish]] if finish in _FLAGS else [],
            tool_calls=_tool_calls(body["content"]),
            finish=finish or None,
            usage=_usage(body.get("usage")),
        )


def _spell(message: Message) -> list[Json]:
    if not (calls := message.tool_calls):
        return [{"role": message.role, "content": message.content}]
    blocks = json.loads(calls[0].echo or "[]")
    blocks += [{"type": "text", "text": message.content}] * bool(message.content.strip())
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments_of(call)}
        for call in calls
    ]
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": call.result or ""}
        for call in calls
    ]
    return [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


def _tool_calls(blocks: Sequence[Json]) -> tuple[ToolCall, ...]:
    """The first carries the thinking blocks, which must go back with it, signatures and all."""
    calls = read_tool_calls(
        [block for block in blocks if block["type"] == "tool_use"], answered=False
    )
    thinking = [block for block in blocks if block["type"] in ("thinking", "redacted_thinking")]
    return (
        (replace(calls[0], echo=json.dumps(thinking)), *calls[1:]) if calls and thinking else calls
    )


def _usage(counts: object) -> Usage | None:
    fresh, output = tokens(counts, "input_tokens"), tokens(counts, "output_tokens")
    if fresh is None or output is None:
        return None
    # Unlike OpenAI's, these cache counts are not part of the input count.
    cached = tokens(counts, "cache_read_input_tokens") or 0
    written = tokens(counts, "cache_creation_input_tokens") or 0
    return Usage(fresh + cached + written, output, cached=cached, cache_written=written)
