"""The suite's own options, under `options` in a run file."""

from typing import Annotated

from msgspec import Meta

from manyturn.core.config import Options


class DialoguesOptions(Options, frozen=True, kw_only=True):
    turns: Annotated[int, Meta(ge=1, le=24)] = 10
    """Scored turns in a generated recollection dialogue."""
    own_follow_ups: bool = False
    """Follow-ups build on the agent's own replies, as they must if it keeps its own history."""
