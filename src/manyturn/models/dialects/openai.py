"""OpenAI's Chat Completions, which most servers imitate."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from manyturn.core.config import ModelConfig
from manyturn.core.messages import (
    Flag,
    Message,
    Reply,
    Request,
    Usage,
    make_reply,
    openai_format,
    read_tool_calls,
)
from manyturn.models.dialects.base import Dialect, Json, function_tools, text_of, tokens

_TOOL_CALLS = attrgetter("tool_calls")
_FLAGS = {"length": Flag.TRUNCATED, "content_filter": Flag.REFUSED}


@dataclass(frozen=True)
class OpenAI(Dialect):
    path = "/chat/completions"
    models_path = "/models"

    cap: str = "max_tokens"
    extra: Json = field(default_factory=dict)
    seeded: bool = False

    def parameters(self, request: Request, config: ModelConfig) -> Json:
        parameters = {"temperature": request.temperature, self.cap: request.max_tokens}
        body: Json = parameters | self.extra
        if self.seeded:
            body["seed"] = request.seed
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        if request.tools:
            body["tools"] = function_tools(request.tools)
        return body | config.parameters

    def history(self, messages: Sequence[Message]) -> Json:
        if not any(map(_TOOL_CALLS, messages)):  # Such a message is encoded as it is, and quickly.
            return {"messages": messages}
        written = openai_format(messages)
        calls = (call for message in messages for call in message.tool_calls)
        for call, entry in zip(
            calls, (entry for m in written for entry in m.get("tool_calls", ())), strict=True
        ):
            if call.echo:  # Gemini 3 refuses a history without its thought signatures.
                entry["extra_content"] = json.loads(call.echo)
        return {"messages": written}

    def read(self, body: Json) -> Reply:
        choice = body["choices"][0]
        finish = choice.get("finish_reason") and str(choice["finish_reason"])
        flags = {_FLAGS[finish]} if finish in _FLAGS else set()
        # Azure's filter and Gemini's cap can both leave no message at all.
        message = (choice.get("message") or {}) if flags else choice["message"]
        text, thoughts = _content(message.get("content"))
        if not (finish or text or message.get("refusal") or message.get("tool_calls")):
            raise LookupError("the reply neither began nor ended")
        if refusal := text_of(message.get("refusal")):
            flags.add(Flag.REFUSED)
        reasoning = message.get("reasoning_content") or message.get("reasoning") or thoughts
        usage = body.get("usage")
        cost = usage.get("cost") if isinstance(usage, dict) else None  # OpenRouter's own figure.
        return make_reply(
            text or refusal,
            str(reasoning),
            sorted(flags),
            tool_calls=read_tool_calls(message.get("tool_calls"), answered=False),
            finish=finish or None,
            usage=_usage(usage),
            cost=float(cost) if isinstance(cost, int | float) and cost >= 0 else None,
        )


def _content(content: object) -> tuple[str, str]:
    """Text and reasoning. Some servers, such as Mistral's, send a list of parts."""
    if not isinstance(content, list):
        return text_of(content), ""
    text = "".join(text_of(part["text"]) for part in content if part.get("type") == "text")
    return text, "".join(_content(part["thinking"])[0] for part in content if "thinking" in part)


def _usage(counts: Json | None) -> Usage | None:
    prompt, completion = tokens(counts, "prompt_tokens"), tokens(counts, "completion_tokens")
    # No request is empty, so a count of zero is a server's way to say that it does not know.
    if counts is None or not prompt or completion is None:
        return None
    details = counts.get("prompt_tokens_details")
    return Usage(
        prompt,
        completion,
        cached=tokens(details, "cached_tokens") or 0,
        cache_written=tokens(details, "cache_write_tokens") or 0,
        reasoning=tokens(counts.get("completion_tokens_details"), "reasoning_tokens") or 0,
    )
