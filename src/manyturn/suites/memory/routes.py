"""The legs of a route, read from prose."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from manyturn.graders.choice import named
from manyturn.graders.numbers import parse_number
from manyturn.suites.memory.towns import HEADINGS

_LONGEST = 20_000
_STEP_END = re.compile(r"(?<=[.!?;])\s+|\n|\bthen\b|→|->", re.IGNORECASE)
_HEADING = re.compile(
    r"\b((?:north|south)(?:[ -]?(?:east|west))?|east|west)(?:wards?|bound)?\b", re.IGNORECASE
)
_DISTANCE = re.compile(
    r"\b(\d{1,4}(?:\.\d{1,3})?|[a-z]{3,6})[ -]?(?:km|kilomet(?:er|re))s?\b", re.IGNORECASE
)
_ASIDE = re.compile(r"\([^()]*\)|\b(?:passing|past|via)\b[^,.]*", re.IGNORECASE)
_LEAVES = r"\b(?:from|of|(?:start|begin)\w* (?:at|in)|leav\w+|exit\w*|after \w+)\W+(?:the\W+)?"


class Move(NamedTuple):
    step: complex | None
    """None if its heading or distance is missing, or is not on the grid."""
    arrival: str | None


def read_moves(reply: str, places: Sequence[str]) -> Iterator[Move]:
    origins = re.compile(f"{_LEAVES}(?:{'|'.join(map(re.escape, places))})", re.IGNORECASE)
    for step in _steps(reply[:_LONGEST].replace("*", "")):
        headings = {it.lower() for it in _HEADING.findall(step)}
        distances = set(filter(None, map(parse_number, _DISTANCE.findall(step))))
        if headings:
            heading = HEADINGS.get(headings.pop()) if len(headings) == 1 else None
            vector = heading * float(distances.pop()) if heading and len(distances) == 1 else None
            # "Park to Library: 2 km north" and "2 km north to the Library" both end with it.
            arrivals = named(_ASIDE.sub("", origins.sub("", step)), places)
            yield Move(vector, arrivals[-1] if arrivals else None)


def _steps(text: str) -> Iterator[str]:
    """Sentences, cut further where one holds several legs."""
    for sentence in _STEP_END.split(text):
        several = min(len(_HEADING.findall(sentence)), len(_DISTANCE.findall(sentence))) > 1
        yield from re.split(r",|\band\b", sentence) if several else [sentence]
