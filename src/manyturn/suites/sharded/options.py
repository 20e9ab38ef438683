"""The suite's own options, under `options` in a run file."""

from typing import Annotated

from msgspec import Meta

from manyturn.core.config import Options


class ShardedOptions(Options, frozen=True, kw_only=True):
    difficulty: Annotated[int, Meta(ge=1, le=6)] | None = None
    """Of generated cases. By default they are of every difficulty."""
