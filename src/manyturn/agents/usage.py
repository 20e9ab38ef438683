"""The tokens and cost that a Python agent reports with its reply."""

import math
import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from manyturn.core.messages import Usage

# Each count as OpenAI's Chat and Responses APIs, Anthropic, LangChain and `Usage` spell it.
_INPUT = ("prompt_tokens", "input_tokens", "input")
_OUTPUT = ("completion_tokens", "output_tokens", "output")
_READ_APART, _WRITTEN_APART = "cache_read_input_tokens", "cache_creation_input_tokens"
_CACHED = (
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
    "input_token_details.cache_read",
    _READ_APART,
    "cached",
)
_CACHE_WRITTEN = (
    "prompt_tokens_details.cache_write_tokens",
    "input_tokens_details.cache_write_tokens",
    "input_token_details.cache_creation",
    _WRITTEN_APART,
    "cache_written",
)
_REASONING = (
    "completion_tokens_details.reasoning_tokens",
    "output_tokens_details.reasoning_tokens",
    "output_token_details.reasoning",
    "reasoning",
)
_LARGEST = 10**12


def field(record: Any, path: str) -> Any:
    """A key or an attribute, or None if it is missing. A path with dots leads into others."""
    for name in path.split("."):
        record = record.get(name) if isinstance(record, Mapping) else getattr(record, name, None)
    return record


def read_usage(message: Any) -> Usage | None:
    """The token counts in a message, if it has any. Raises `ValueError` for unreadable ones."""
    usage = field(message, "usage") or field(message, "usage_metadata")
    if not usage:
        return None

    def count(*paths: str) -> int:
        return round(_amount(usage, *paths) or 0)

    if _amount(usage, *_INPUT) is None or _amount(usage, *_OUTPUT) is None:
        raise ValueError("`usage` needs `input_tokens` and `output_tokens`")
    tokens_in = count(*_INPUT)
    if field(usage, "total_tokens") is None and field(usage, "prompt_tokens") is None:
        tokens_in += count(_READ_APART) + count(_WRITTEN_APART)  # Anthropic leaves them out.
    return Usage(
        tokens_in,
        max(count(*_OUTPUT), count("total_tokens") - tokens_in),  # Gemini's thinking is only there.
        cached=count(*_CACHED),
        cache_written=count(*_CACHE_WRITTEN),
        reasoning=count(*_REASONING),
    )


def read_cost(message: Any) -> float | None:
    """The US dollars in a message, if it has any. Raises `ValueError` for what is no amount."""
    return _amount(message, "cost", "usage.cost")


def _amount(record: Any, *paths: str) -> float | None:
    """The number at the first of these paths that has a value."""
    for path in paths:
        if (value := field(record, path)) is not None:
            is_number = isinstance(value, numbers.Real | Decimal) and not isinstance(value, bool)
            if not 0 <= (amount := float(value) if is_number else math.nan) <= _LARGEST:
                raise ValueError(f"`{path}` must be a number, 0 or more")
            return amount
    return None
