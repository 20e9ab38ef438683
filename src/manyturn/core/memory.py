"""A stored history's entries, and the record of what a policy gave the model from them."""

import re

from msgspec import Struct

CLOCK = re.compile(r"^\d\d?:\d\d(?: [ap]m)? on | \d\d?:\d\d(?::\d\d)?$")
"""The time of day in an entry's `time`."""


class Entry(Struct, frozen=True, kw_only=True):
    """One thing that someone said. A memory system's `add` gets it as a dict."""

    id: str
    speaker: str
    text: str
    time: str = ""
    """When it was said, as the reader should see it, such as `2023-05-08 13:56`."""

    def __str__(self) -> str:
        """Its line in a prompt."""
        return f"{f'[{self.time}] ' if self.time else ''}{self.speaker}: {self.text}"


class Recalled(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the model was shown of a memory in one turn, and what that took."""

    texts: tuple[str, ...] = ()
    """What the policy returned and the prompt held, in order. Given entries are here as lines."""
    spans: tuple[tuple[int, int], ...] = ()
    """The stored entries that the prompt held as they are, as under `all` and `window`.

    Each is a slice of all the entries that `chat.store` was given, in order.
    """
    left_out: int = 0
    """How many more texts the search returned, which were over `k` or did not fit."""
    search_seconds: float | None = None
    """None if no memory system was searched."""
    add_seconds: tuple[float, ...] = ()
    """The time of each call of `add` that was made for this turn's search."""
    filled_at: int = 0
    """Tells one filling of the system from another. A resumed run may have to fill it anew."""
    memories: tuple[str, ...] | None = None
    """All that the system held after those calls, if it has `memories()`. Only `query` sets it."""
