"""A generated chapter, and openings for the next of which only one agrees with it."""

import itertools
from typing import NamedTuple

from manyturn.core.tokens import count_tokens
from manyturn.suites.memory.draw import Draw

_PEOPLE = (
    "Aldous Briony Cormac Dorothea Emeric Freya Godfrey Hester Ivo Jocasta Kenelm Lavinia Merrick "
    "Nesta Orrin Perpetua Rufus Sabine"
).split()
_PORTS = (
    "Ashmouth Belhaven Cragsend Dovercote Eastwater Farrowgate Gullhaven Hythe Kelpford Longsands "
    "Marlquay Northstrand"
).split()
_WHEN = (
    "Later that day,|Before supper,|For most of an hour,|While the tide turned,|Out of habit,|"
    "As the bells rang,|With nothing better to do,|Once the house was quiet,|Between showers,"
).split("|")
_DEEDS = (
    "mended a torn sail|counted the jars in the larder|wrote half a letter|swept the stairs|"
    "argued with the fishmonger|studied an old chart|aired the blankets|split kindling|"
    "sorted a box of buttons|watched the gulls quarrel|scrubbed the long table|fed the hens"
).split("|")
_ENDINGS = (
    "and said little about it|though nobody had asked|and felt the better for it|"
    "until the light failed|while the dog looked on|and then thought of home|without much hurry"
).split("|")
_CREWS, _DESTINATIONS = 2, 3


class Story(NamedTuple):
    chapter: str
    openings: list[str]
    """The true one first."""


def invent(draw: Draw, tokens: int) -> Story:
    """The plan changes twice, and the openings pair every companion with every port."""
    hero, *companions = people = draw.deal(_PEOPLE, 1 + _CREWS)
    ports = draw.deal(_PORTS, _DESTINATIONS)
    turns = [
        f"{hero} meant to sail for {ports[2]}, with {companions[1]} as the only crew.",
        f"News came of fever in {ports[2]}, so {hero} resolved to sail for {ports[1]} instead.",
        f"{companions[1]} broke an ankle, so {hero} took on {companions[0]} as the only crew.",
        f"Ice had closed {ports[1]}, so {hero} settled for good and all to sail for {ports[0]}.",
    ]
    # The last quarter holds nothing that matters, so the final page alone never gives the answer.
    parts = [f"{it} {_daily_life(draw, people, tokens // len(turns))}" for it in turns]
    openings = [
        f"At first light {hero} cast off with {companion} at the helm, and set a course for {port}."
        for companion, port in itertools.product(companions, ports)
    ]
    return Story(
        "\n\n".join([*parts, f"At last {hero} slept, for they would leave early."]), openings
    )


def _daily_life(draw: Draw, people: list[str], tokens: int) -> str:
    sentences = []
    while tokens > 0:
        sentences.append(" ".join(map(draw.choice, (_WHEN, people, _DEEDS, _ENDINGS))) + ".")
        tokens -= count_tokens(sentences[-1])
    return " ".join(sentences)
