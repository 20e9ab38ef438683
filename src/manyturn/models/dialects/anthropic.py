"""Anthropic's Messages API."""

import json
from typing import ClassVar

from manyturn.core.config import ModelConfig
from manyturn.core.messages import Flag, Message, Reply, Request, Usage, make_reply, read_tool_calls
from manyturn.models.dialects.base import Dialect, Json, arguments_of, merged, text_of, tokens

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
        return merged(body, config.parameters)

    def history(self, request: Request) -> Json:
        messages = [message for message in request.messages if message.role != "system"]
        # Claude refuses a thinking block once anything before it has changed. It needs only those
        # of the turn that is under way.
        users = (index for index, message in enumerate(messages) if message.role == "user")
        start = max(users, default=0) if request.edited else 0
        written = (self._write(message, index >= start) for index, message in enumerate(messages))
        body: Json = {"messages": [part for parts in written for part in parts]}
        if system := [message.content for message in request.messages if message.role == "system"]:
            body["system"] = "\n\n".join(system)
        return body

    def read(self, body: Json) -> Reply:
        def blocks(*kinds: str) -> list[Json]:
            return [block for block in body["content"] if block["type"] in kinds]

        finish = text_of(body.get("stop_reason"))
        if finish == "schema_enforcement_failed":
            raise LookupError("the reply must be discarded")
        calls = read_tool_calls(blocks("tool_use"), answered=False)
        return make_reply(
            "".join(text_of(block["text"]) for block in blocks("text")),
            "".join(text_of(block["thinking"]) for block in blocks("thinking")),
            [_FLAGS[finish]] if finish in _FLAGS else [],
            tool_calls=calls,
            echo=self.write_echo(calls and blocks("thinking", "redacted_thinking")),
            finish=finish or None,
            usage=_usage(body.get("usage")),
        )

    def _write(self, message: Message, with_thinking: bool) -> list[Json]:
        if not (calls := message.tool_calls):
            return [{"role": message.role, "content": message.content}]
        # A run of store format 2 has the thinking blocks on the first call.
        thinking = self.read_echo(message) or json.loads(calls[0].echo or "[]")
        blocks = thinking if with_thinking else []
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


def _usage(counts: Json | None) -> Usage | None:
    fresh, output = tokens(counts, "input_tokens"), tokens(counts, "output_tokens")
    if counts is None or fresh is None or output is None:
        return None
    # Unlike OpenAI's, these cache counts are not part of the input count.
    cached = tokens(counts, "cache_read_input_tokens") or 0
    written = tokens(counts, "cache_creation_input_tokens") or 0
    thinking = tokens(counts.get("output_tokens_details"), "thinking_tokens") or 0
    return Usage(fresh + cached + written, output, cached, written, thinking)
