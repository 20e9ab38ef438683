"""What every chat API must be able to do."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from manyturn.core.config import ModelConfig
from manyturn.core.messages import Message, Reply, Request, Tool, ToolCall, Usage

Json = dict[str, Any]


class Dialect(ABC):
    path: ClassVar[str]
    models_path: ClassVar[str]
    headers: ClassVar[dict[str, str]] = {}
    max_temperature: ClassVar[float] = 2.0

    @abstractmethod
    def parameters(self, request: Request, config: ModelConfig) -> Json:
        """All of the body but the model's name and the messages."""

    @abstractmethod
    def history(self, request: Request) -> Json:
        """The part of the body that holds the messages."""

    @abstractmethod
    def read(self, body: Json) -> Reply:
        """Raises `LookupError`, `TypeError` or `AttributeError` if the body is no reply."""

    def model_names(self, listing: Json) -> list[str]:
        return [str(model["id"]) for model in listing["data"]]

    def write_echo(self, state: object) -> str:
        """`Reply.echo` for this state. It is kept under the API's path, so no other reads it."""
        return json.dumps({self.path: state}, ensure_ascii=False) if state else ""

    def read_echo(self, message: Message) -> Any:
        return json.loads(message.echo).get(self.path) if message.echo else None


def merged(ours: Json, theirs: Mapping[str, Any]) -> Json:
    """Our parameters with the user's on top. Nested objects are merged, and not replaced."""
    both = [name for name in theirs if isinstance(ours.get(name), dict)]
    nested = {name: merged(ours[name], theirs[name]) for name in both if type(theirs[name]) is dict}
    return {**ours, **theirs, **nested}


def describe_tool(tool: Tool) -> Json:
    return {"name": tool.name, "description": tool.description, "parameters": tool.schema()}


def function_tool(tool: Tool) -> Json:
    return {"type": "function", "function": describe_tool(tool)}


def arguments_of(call: ToolCall) -> Json:
    """A call's arguments for an API that takes an object. Broken JSON becomes an empty one."""
    try:
        arguments = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}


def text_of(value: object) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    raise TypeError(f"text was expected, not {type(value).__name__}")


def tokens(counts: object, name: str) -> int | None:
    value = counts.get(name) if isinstance(counts, dict) else None
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**53 else None


def openai_usage(counts: Json | None, read: str, written: str) -> Usage | None:
    """The billed tokens. `read` and `written` are this API's names for input and output."""
    prompt, output = tokens(counts, read), tokens(counts, written)
    # No request is empty, so a count of zero is a server's way to say that it does not know.
    if counts is None or not prompt or output is None:
        return None
    # Gemini counts its thinking in the total alone.
    unlisted = max(0, (tokens(counts, "total_tokens") or 0) - prompt - output)
    details = counts.get(f"{read}_details")
    cached = tokens(details, "cached_tokens") or tokens(counts, "cached_tokens")
    return Usage(
        prompt,
        output + unlisted,
        cached=cached or tokens(counts, "num_cached_tokens") or 0,
        cache_written=tokens(details, "cache_write_tokens") or 0,
        reasoning=tokens(counts.get(f"{written}_details"), "reasoning_tokens") or unlisted,
    )


def reported_cost(counts: object) -> float | None:
    """OpenRouter's own figure. With the user's own key, the upstream provider bills on top."""
    if not isinstance(counts, dict):
        return None
    parts = [counts.get("cost")]
    if counts.get("is_byok"):
        parts.append((counts.get("cost_details") or {}).get("upstream_inference_cost"))
    known = [part for part in parts if isinstance(part, int | float) and part >= 0]
    return float(sum(known)) if len(known) == len(parts) else None
