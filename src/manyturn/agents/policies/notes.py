"""How a policy has the agent's own model keep notes."""

import json
from typing import Any

from manyturn.agents.policies.base import ROLE, History, section, sections
from manyturn.core.asking import object_schema
from manyturn.core.messages import Flag, Message
from manyturn.core.model import Ask
from manyturn.core.text import well_formed
from manyturn.core.tokens import clip

DEFAULT_ROOM = 16_000
_LONGEST_NOTES = 1000


def room_of(history: History) -> int:
    return history.room or DEFAULT_ROOM


def notes_limit(history: History) -> int:
    return max(16, min(_LONGEST_NOTES, room_of(history) // 6))


def latest(history: History) -> str:
    """The last turn and the new message, cut to leave room for notes and instructions."""
    share = room_of(history) // 5
    before = clip(str(history.past[-1]), share) if history.past else ""
    return sections(
        section("The turn before", before), section("New message", clip(history.message, share))
    )


async def write(ask: Ask, instruction: str, material: str, limit: int) -> str | None:
    """Empty if the model had nothing to give, and None if the material was too long for it."""
    messages = [Message("system", instruction), Message("user", material)]
    reply = await ask(ROLE, messages, max_tokens=limit)
    return None if Flag.OVERFLOW in reply.flags else clip(reply.text.strip(), limit)


async def fill_in(
    ask: Ask, instruction: str, material: str, blank: dict[str, Any], limit: int
) -> dict[str, Any]:
    """`blank` holds empty strings and lists of strings. What cannot be read stays blank."""
    text, texts = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
    schema = object_schema({name: texts if empty == [] else text for name, empty in blank.items()})
    messages = [Message("system", instruction), Message("user", material)]
    reply = await ask(ROLE, messages, max_tokens=limit, schema=schema, example=json.dumps(blank))
    try:
        given, _ = json.JSONDecoder(strict=False).raw_decode("{" + reply.text.partition("{")[2])
    except (ValueError, RecursionError):
        return blank
    return {name: _like(empty, given.get(name) or empty) for name, empty in blank.items()}


def _like(empty: object, value: object) -> str | list[str]:
    if empty == []:
        return [str(_like("", it)) for it in (value if isinstance(value, list) else [value])]
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return well_formed(text)
