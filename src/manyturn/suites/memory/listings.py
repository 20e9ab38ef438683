"""Replies that were asked to be JSON, read for their content in whatever shape they came."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from manyturn.graders.blocks import bracketed, parse_json

_MARKDOWN_ESCAPE = re.compile(r"\\(?=[_{}\[\]])")
_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d{1,2}[.)])[ \t]+(.{1,80})$", re.MULTILINE)


def json_values(reply: str) -> Iterator[Any]:
    """Each list and object that can be read, in order."""
    for text in bracketed(_MARKDOWN_ESCAPE.sub("", reply)):
        with contextlib.suppress(ValueError):
            if isinstance(value := parse_json(text), list | dict):
                yield value


def first_json(reply: str) -> Any:
    """What the paper reads: the value at the first bracket, or else None."""
    start = re.search(r"[\[{]", reply)
    text = next(bracketed(reply), "")
    with contextlib.suppress(ValueError):
        if start and text and reply.startswith(text, start.start()):
            return parse_json(text)
    return None


def bullets(reply: str) -> list[str]:
    return [item.strip(" *\"'.,") for item in _BULLET.findall(reply)]
