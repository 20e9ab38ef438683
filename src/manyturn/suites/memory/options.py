"""The suite's own options, under `options` in a run file, and the labels of its settings."""

from typing import Annotated, Any

from msgspec import Meta, field

from manyturn.core.config import Options
from manyturn.core.errors import InputError
from manyturn.core.tokens import format_size, parse_size

ISOLATED, INTERLEAVED = "isolated", "interleaved"
DEFAULT_SPAN = 32_000
_SPANS = range(100, 10_000_001)


class MemoryOptions(Options, frozen=True, kw_only=True):
    span: list[str] = field(default_factory=list)
    arguments: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Each scenario's arguments, by its name."""
    trivia: str | None = None
    """A file of questions and answers to make filler of."""
    longest_filler: Annotated[int, Meta(ge=50, le=100_000)] = 4096
    answer_filler: bool = False
    """The model answers all filler itself. Otherwise the right reply is put into its history."""


def interleaved_at(span: int) -> str:
    if span not in _SPANS:
        raise InputError(f"A span must be from 100 to 10m tokens, not {span:,}. Try 32k.")
    return f"{INTERLEAVED}@{format_size(span)}"


def span_of(setting: str) -> int | None:
    _, _, span = setting.partition("@")
    return parse_size(span) if span else None
