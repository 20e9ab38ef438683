"""What a grader says of one answer."""

from typing import Any

from msgspec import Struct

from manyturn.core.messages import Flag


class Verdict(Struct, frozen=True, omit_defaults=True):
    value: float | None
    """In 0–1, or None if the answer could not be graded, and then `reason` gives the cure."""
    reason: str = ""
    flags: tuple[Flag, ...] = ()
    details: dict[str, Any] = {}
