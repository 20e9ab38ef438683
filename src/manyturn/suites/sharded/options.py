"""The suite's own options, under `options` in a run file."""

from typing import Annotated, Literal

from msgspec import Meta

from manyturn.core.config import Options, Positive, Temperature


class ShardedOptions(Options, frozen=True, kw_only=True):
    difficulty: Annotated[int, Meta(ge=1, le=6)] | None = None
    user_temperature: Temperature = 1.0
    max_turns: Positive | None = None
    reading: Literal["rules-first", "helper"] = "rules-first"
    recap: Literal["said", "concat", "full"] = "said"
    time_limit: Annotated[float, Meta(gt=0, le=600)] = 6.0
    databases: str | None = None
    no_sandbox: bool = False
