"""Raw model output, made into a reply that graders may read."""

import re
from collections.abc import Iterable
from typing import Any

from manyturn.core.messages import Flag, Reply
from manyturn.core.text import well_formed

MAX_REPLY_BYTES = 16 * 2**20

_TAG = re.compile(r"<(/?)(?:think|thinking|reasoning)>", re.IGNORECASE)


def split_reasoning(raw: str) -> tuple[str, str]:
    """The visible text, and the reasoning that was left in it between tags."""
    visible: list[str] = []
    hidden: list[str] = []
    opened: re.Match[str] | None = None
    at = 0
    for tag in _TAG.finditer(raw):
        if not tag[1]:
            opened = opened or tag
        elif opened:
            visible.append(raw[at : opened.start()])
            hidden.append(raw[opened.end() : tag.start()])
            opened, at = None, tag.end()
        elif not hidden:  # The chat template opened the block, so only its end shows.
            hidden.append(raw[: tag.start()])
            at = tag.end()
    # An unclosed block ran into the token cap. Mid-line, the tag is only being talked about.
    if opened and not raw[at : opened.start()].rpartition("\n")[2].strip():
        visible.append(raw[at : opened.start()])
        hidden.append(raw[opened.end() :])
    else:
        visible.append(raw[at:])
    if not hidden:
        return raw, ""
    return "".join(visible).strip(), "\n".join(part.strip() for part in hidden).strip()


def make_reply(raw: str, reasoning: str = "", flags: Iterable[Flag] = (), **rest: Any) -> Reply:
    text, inline = split_reasoning(well_formed(raw))
    found = tuple(flags)
    # A reply that the cap or a filter emptied is reported under that cause alone.
    if not found and not text.strip():
        found = (Flag.EMPTY,)
    return Reply(text=text, reasoning=well_formed(reasoning) or inline, flags=found, **rest)
