"""Two scenarios in which the user goes by one name after another."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from manyturn.core.case import Verdict
from manyturn.graders.blocks import bullets, first_json, json_values
from manyturn.graders.options.marks import named
from manyturn.suites.memory.scenario import LEARNING, BySubstring, Hearing, Scenario
from manyturn.suites.memory.script import Draw, Script, fact, question, spread

_PLACE_NAMES = (
    "Anselm Bettina Caspar Delphine Evander Fenella Gideon Henrike Isidore Jolanda Kasimir Leonie "
    "Matthias Nerissa Osric Philippa Quentin Rosalind Severin Tamsin Ulrich Verena Wilfred Yvette"
).split()
_PLACES = "bakery gym barbershop launderette bookshop florist pharmacy garage cinema".split()
_AT_PLACE = (
    "At the {place}, my new name is {name}.",
    "From today I give the name {name} at the {place}.",
    "The {place} has put my name down as {name}.",
)


class Names(BySubstring, frozen=True, kw_only=True):
    """The agent must give the latest name."""

    name = "names"
    title = "Names"
    skill = LEARNING

    name_changes: Annotated[int, Meta(ge=1, le=len(_PLACE_NAMES))] = 3

    def generate(self, draw: Draw) -> Script:
        place, names = draw.own(_PLACES), draw.deal(_PLACE_NAMES, self.name_changes)
        told = [fact(draw.choice(_AT_PLACE).format(place=place, name=name)) for name in names]
        asked = question(f"What is my name at the {place}?", names[-1], _PLACE_NAMES)
        return Script(spread(*told, asked))


_CLUB_NAMES = (
    "Adaeze Bartek Chiara Dmitri Esther Farid Greta Hamish Imogen Joaquin Keiko Lorcan Marisol "
    "Nikhil Oriana Pavel Rashida Soren Thandi Umberto Valerie Wanjiru Xavier Yusuf Zofia Anouk "
    "Benedict Carmen Desmond Eleni Florian Gwen Hiroshi Ingrid Jasper Katya Lionel Mireille Nuno "
    "Odette Priya Ronan Selma Tobias Vikram"
).split()
_CLUBS = "chess rowing pottery hiking fencing gardening astronomy cycling drama".split()
_AT_CLUB = (
    "At the {club} club, I now go by the name {name}.",
    "My new name at the {club} club is {name}.",
    "I have taken the name {name} at the {club} club.",
    "The {club} club has given me the name {name}.",
)
_SERIES = re.compile(
    r"\b(?!(?:Sure|Yes|Okay|OK|Certainly|Well|So|Sorry),)"
    r"[A-Z]\w+(?:(?:,? and|,(?: then)?) [A-Z]\w+){1,50}"
)
_ALONE = re.compile(r"^ *([A-Z]\w+)[ ,.]*$", re.MULTILINE)
_DECORATION = re.compile(r"[*\"“”`]")


class NameList(Scenario, frozen=True, kw_only=True):
    """The agent must list all the names."""

    name = "name_list"
    title = "NameList"

    name_changes: Annotated[int, Meta(ge=1, le=len(_CLUB_NAMES))] = 5

    def generate(self, draw: Draw) -> Script:
        club, names = draw.own(_CLUBS), draw.deal(_CLUB_NAMES, self.name_changes)
        told = [fact(draw.choice(_AT_CLUB).format(club=club, name=name)) for name in names]
        asked = f"List every name that I have had at the {club} club, as a JSON list of strings."
        reset = f"I have left the {club} club, so those names no longer matter."
        return Script(spread(*told, question(asked, json.dumps(names))), names, reset)

    def adopt(self, published: Script) -> Script:
        if not msgspec.convert(published.expected, list[str]):
            raise ValueError("it expects no name")
        return published

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        expected: list[str] = script.expected
        reply = hearing.own_words(hearing.questions[-1])
        written = first_json(reply)
        well_shaped = isinstance(written, list) and all(isinstance(name, str) for name in written)
        if hearing.paper:
            given = list(written) if well_shaped or isinstance(written, dict) else []
        else:
            given = _names_in(reply, expected)
        matches = (_normalised(given) & _normalised(expected)).total()
        ruling = Verdict(
            matches / max(len(expected), len(given)),
            f"{matches} of {len(expected)} names, among {len(given)} given.",
            details={"misshapen": True} if given and not well_shaped else {},
        )
        # Prose may give every name without putting them in one list.
        unlisted = matches < len(expected) and not (well_shaped or hearing.paper)
        if unlisted and len(named(reply, expected)) == len(set(expected)):
            every_name = f"All of these names, and no other: {', '.join(expected)}"
            return await hearing.refer(hearing.questions[-1], every_name, ruling)
        return ruling


def _names_in(reply: str, expected: list[str]) -> list[str]:
    """The names in the longest JSON value that has one, or else in the longest list in prose."""
    written = [_names_of(value, expected) for value in json_values(reply)]
    if any(written):
        return max(written, key=len)
    plain = _DECORATION.sub("", reply)
    listed = [next(iter(named(item, expected)), item) for item in bullets(reply)]
    series = (re.split(",? and |, then |, ", found) for found in _SERIES.findall(plain))
    lists = (listed, _ALONE.findall(plain), *series)
    return max((names for names in lists if _has_any(names, expected)), key=len, default=[])


def _names_of(value: Any, expected: list[str]) -> list[str]:
    """The strings of each field that holds a name."""
    fields: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for field, text in _strings(value, ()):
        fields[field].append(text)
    return [text for texts in fields.values() if _has_any(texts, expected) for text in texts]


def _strings(value: Any, field: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each string with its field. `name1` and `name2` are one field, and all keys are another."""
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item, field)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield (*field, "{key}"), str(key)
            yield from _strings(item, (*field, re.sub(r"\d+", "", str(key))))


def _has_any(texts: list[str], expected: list[str]) -> bool:
    return bool(_normalised(texts) & _normalised(expected))


def _normalised(names: list[Any]) -> Counter[str]:
    return Counter(str(name).strip().casefold() for name in names)
