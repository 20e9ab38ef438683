"""Anthropic's Messages API."""

from collections.abc import Sequence
from typing import ClassVar

from manyturn.core.config import ModelConfig
from manyturn.core.messages import Flag, Message, Reply, Request, Usage
from manyturn.core.replies import make_reply
from manyturn.models.dialects.base import Dialect, Json, text_of, tokens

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
        if request.schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        return body | config.parameters

    def history(self, messages: Sequence[Message]) -> Json:
        body: Json = {"messages": [message for message in messages if message.role != "system"]}
        if system := [message.content for message in messages if message.role == "system"]:
            body["system"] = "\n\n".join(system)
        return body

    def read(self, body: Json) -> Reply:
        def joined(kind: str) -> str:
            return "".join(text_of(it[kind]) for it in body["content"] if it["type"] == kind)

        finish = text_of(body.get("stop_reason"))
        return make_reply(
            joined("text"),
            joined("thinking"),
            [_FLAGS[finish]] if finish in _FLAGS else [],
            finish=finish or None,
            usage=_usage(body.get("usage")),
        )


def _usage(counts: object) -> Usage | None:
    fresh, output = tokens(counts, "input_tokens"), tokens(counts, "output_tokens")
    if fresh is None or output is None:
        return None
    # Unlike OpenAI's, these cache counts are not part of the input count.
    cached = tokens(counts, "cache_read_input_tokens") or 0
    written = tokens(counts, "cache_creation_input_tokens") or 0
    return Usage(fresh + cached + written, output, cached=cached, cache_written=written)
