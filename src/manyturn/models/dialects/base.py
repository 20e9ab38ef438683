"""What every chat API must be able to do."""

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from manyturn.core.config import ModelConfig
from manyturn.core.messages import Message, Reply, Request, Tool, ToolCall, openai_format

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
    def read(self, body: Json) -> Reply:
        """Raises `LookupError`, `TypeError` or `AttributeError` if the body is no reply."""

    def history(self, messages: Sequence[Message]) -> Json:
        return {"messages": openai_format(messages)}

    def model_names(self, listing: Json) -> list[str]:
        return [str(model["id"]) for model in listing["data"]]


def function_tools(tools: Sequence[Tool]) -> list[Json]:
    described = (
        {"name": tool.name, "description": tool.description, "parameters": tool.schema()}
        for tool in tools
    )
    return [{"type": "function", "function": function} for function in described]


def arguments_of(call: ToolCall) -> Json:
    """For APIs that take an object, where a model may have written broken JSON."""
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
