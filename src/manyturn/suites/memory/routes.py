"""The legs of a route, or one distance and direction, read from prose."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from manyturn.graders.numbers import parse_number, untypeset
from manyturn.graders.options.marks import named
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
_INITIAL = re.compile(r"(?<=km),? ([NSEW])\b")
_FIELD = re.compile(r"\n[-• \t]*(?=(?:distance|direction|destination) ?:)", re.IGNORECASE)
_BEARING = re.compile(
    rf"{_DISTANCE.pattern}[ ,(–-]*"
    rf"(?:(?:due|directly|straight|to the|direction:) )?{_HEADING.pattern}"
    rf"|{_HEADING.pattern}[ ,:(]*(?:(?:for|by|distance:) )?{_DISTANCE.pattern}"
    rf"(?! {_HEADING.pattern})",
    re.IGNORECASE,
)
_ANNOUNCED = re.compile(r"\banswer(?: is:?|:)\s*(.+)", re.IGNORECASE)
_SUMS = re.compile(r"\([^()+]*\+[^()]*\)")
_LISTED = re.compile(r"[ ,/]*(?:or |and )?|\n[-•] ")
_DENIED = re.compile(r"(?:\bnot|n['’]t)(?: \w+)? $")


class Move(NamedTuple):
    step: complex | None
    """None if its heading or distance is missing, or is not on the grid."""
    arrival: str | None


def read_moves(reply: str, places: Sequence[str]) -> Iterator[Move]:
    place = "|".join(map(re.escape, places))
    origins = re.compile(f"{_LEAVES}(?:{place})", re.IGNORECASE)
    # In "2 km north → Library" the arrow leads to a leg's end, and does not part two legs.
    arrow = rf"{_HEADING.pattern} ?(?:→|->) ?(?=(?:the )?(?:{place})(?! ?[:(]))"
    text = re.sub(arrow, r"\1 to ", _plain(reply), flags=re.IGNORECASE)

    def arrivals(step: str) -> list[str]:
        return named(_ASIDE.sub("", origins.sub("", step)), places)

    for step in _steps(text, arrivals):
        if _HEADING.search(step):
            # "Park to Library: 2 km north" and "2 km north to the Library" both end with it.
            yield Move(_vector(step), next(reversed(arrivals(step)), None))


def read_bearings(reply: str, start: str) -> list[set[complex | None]]:
    """Each distance and direction from `start`. Those that are listed together form one set."""
    text, end = _SUMS.sub("", _plain(reply)), 0
    # Working may follow an announced answer.
    text = next(filter(_BEARING.search, reversed(_ANNOUNCED.findall(text))), text)
    elsewhere = re.compile(rf" of (?!(?:the )?{re.escape(start)}|here|you)", re.IGNORECASE)
    groups: list[set[complex | None]] = []
    for found in _BEARING.finditer(text):
        before, end = text[end : found.start()], found.end()
        if _DENIED.search(before) or elsewhere.match(text, end):
            continue
        if not (groups and _LISTED.fullmatch(before)):
            groups.append(set())
        groups[-1].add(_vector(found[0]))
    return groups


def _plain(reply: str) -> str:
    names = {name[0].upper(): name for name in HEADINGS}
    text = _FIELD.sub(", ", untypeset(reply[:_LONGEST]).replace("*", ""))
    return _INITIAL.sub(lambda found: f" {names[found[1]]}", re.sub(" +", " ", text))


def _vector(step: str) -> complex | None:
    headings = {it.lower() for it in _HEADING.findall(step)}
    distances = set(filter(None, map(parse_number, _DISTANCE.findall(step))))
    heading = HEADINGS.get(headings.pop()) if len(headings) == 1 else None
    return heading * float(distances.pop()) if heading and len(distances) == 1 else None


def _steps(text: str, arrivals: Callable[[str], list[str]]) -> Iterator[str]:
    """Sentences, cut further where a distance, a heading or an arrival comes a second time."""
    parts = (_HEADING.findall, _DISTANCE.findall, arrivals)
    for sentence in _STEP_END.split(text):
        several = min(len(_HEADING.findall(sentence)), len(_DISTANCE.findall(sentence))) > 1
        step = ""
        for piece in re.split(r",|\band\b", sentence) if several else [sentence]:
            if any(find(piece) and find(step) for find in parts):
                yield step
                step = ""
            step += f",{piece}"
        yield step
