"""Raw model output, made into a reply that graders may read."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from manyturn.core.messages import Flag, Reply, ToolCall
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


def read_tool_calls(written: Any, *, answered: bool) -> tuple[ToolCall, ...]:
    """From OpenAI's form, or from `{name, arguments}` and its near spellings.

    Calls that an agent only reports are `answered` already. Raises `TypeError` for anything else.
    """
    calls = []
    for number, entry in enumerate(
        written if isinstance(written, list | tuple) else [written] * bool(written), 1
    ):
        call = {"name": entry} if isinstance(entry, str) else entry
        inner = call.get("function", call) if isinstance(call, Mapping) else None
        if not isinstance(inner, Mapping) or not isinstance(inner.get("name"), str):
            raise TypeError("a tool call must have a `name`")
        arguments: Any = next(
            (inner[it] for it in ("arguments", "args", "input") if inner.get(it)), {}
        )
        result = call.get("result", call.get("output", ""))
        calls.append(
            ToolCall(
                well_formed(inner["name"]),
                _as_text(arguments),
                result=_as_text(result) if answered else None,
                id=well_formed(str(call.get("id") or f"call_{number}")),
                echo=_as_text(call["extra_content"]) if "extra_content" in call else "",
            )
        )
    return tuple(calls)


def _as_text(value: Any) -> str:
    return well_formed(
        value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    )


def make_reply(raw: str, reasoning: str = "", flags: Iterable[Flag] = (), **rest: Any) -> Reply:
    text, inline = split_reasoning(well_formed(raw))
    found = tuple(flags)
    # A reply that the cap or a filter emptied is reported under that cause alone.
    if not (found or text.strip() or rest.get("tool_calls")):
        found = (Flag.EMPTY,)
    return Reply(text=text, reasoning=well_formed(reasoning) or inline, flags=found, **rest)
