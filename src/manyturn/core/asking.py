"""Asking a model for an answer that can be read."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from manyturn.core.messages import Flag, Reply

T = TypeVar("T")

TRIES = 3


async def until_read(
    put: Callable[[int], Awaitable[Reply]], read: Callable[[Reply], T | None]
) -> tuple[T | None, Reply]:
    """What was read, if anything, and the last reply. `put` is told how often it has asked.

    Replayed failures do not count as tries, so a resumed run or a rescore asks afresh.
    """
    asked = tries = 0
    while True:
        reply = await put(asked)
        asked, tries = asked + 1, tries + (not reply.replayed)
        hopeless = tries == TRIES or (tries and Flag.OVERFLOW in reply.flags)
        if (found := read(reply)) or hopeless:
            return found, reply


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """A JSON Schema in the strict form that providers' structured output wants."""
    required = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}
