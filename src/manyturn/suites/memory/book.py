"""A user's book, as chapter breaks to test on."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from manyturn.core.errors import InputError
from manyturn.core.tokens import count_tokens, paginate
from manyturn.files.text import read_text

OPTIONS = 6
_OPENING = 128
_SHORTEST_CHAPTER = 150
"""Anything shorter is taken for an entry in the table of contents."""
_MAX_BYTES = 32 * 2**20

_NUMBER = (
    r"(?:\d{1,3}|[ivxlc]{1,8}|(?:the )?(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven"
    r"|twelve|first|second|third|\w{3,5}teen|\w{3,5}ty(?:[ -]\w+)?|\w{3,9}th))"
)
_HEADINGS = (
    rf"^[#* \t]*chapter[ \t]+{_NUMBER}\b.{{0,100}}$",
    rf"^[# \t]*{_NUMBER}\.?[ \t]*$(?=\n\n)",
    r"^#{1,3} .{1,100}$",
)
_BOILERPLATE = re.compile(r"^\*{3} ?(?:START|END) OF .*GUTENBERG.*$", re.MULTILINE)


class Break(NamedTuple):
    before: Sequence[str]
    """The chapters up to the break."""
    openings: Sequence[str]
    """Of the next chapter, then of those after it."""


class Book:
    def __init__(self, path: Path) -> None:
        parts = _BOILERPLATE.split(unicodedata.normalize("NFC", read_text(path, _MAX_BYTES)))
        text = parts[1] if len(parts) > 1 else parts[0]
        found = (_chapters(text, heading) for heading in _HEADINGS)
        self._chapters = next((it for it in found if len(it) > OPTIONS), [])
        if not self._chapters:
            raise InputError(
                f"{path} needs at least {OPTIONS + 1} chapters of {_SHORTEST_CHAPTER} tokens or "
                "more. Begin each with a line such as 'Chapter 3'."
            )

    def breaks(self) -> list[Break]:
        openings = [paginate(it[: 40 * _OPENING], _OPENING)[0].strip() for it in self._chapters]
        ends = range(1, len(openings) - OPTIONS + 1)
        return [Break(self._chapters[:end], openings[end:]) for end in ends]


def _chapters(text: str, heading: str) -> list[str]:
    """Without their headings, whose numbers would give the answer away, and unwrapped."""
    bodies = re.split(heading, text, flags=re.IGNORECASE | re.MULTILINE)[1:]
    paragraphs = (re.split(r"\n\s*\n", body.strip()) for body in bodies)
    chapters = ("\n\n".join(" ".join(it.split()) for it in chapter) for chapter in paragraphs)
    return [it for it in chapters if count_tokens(it) >= _SHORTEST_CHAPTER]
