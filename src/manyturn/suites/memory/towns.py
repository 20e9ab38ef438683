"""Landmarks on a grid, each told by where it lies from the one before."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from manyturn.suites.memory.draw import Draw
from manyturn.suites.memory.script import Line, fact

HEADINGS = {"north": 1j, "south": -1j, "east": 1 + 0j, "west": -1 + 0j}

_LANDMARKS = (
    "Aquarium,Bandstand,Clock Tower,Courthouse,Fountain,Greenhouse,Ice Rink,Monastery,Opera House,"
    "Planetarium,Post Office,Racecourse,Stadium,Tannery,University,Velodrome,Watermill,Windmill"
).split(",")
MOST_LANDMARKS = len(_LANDMARKS)
_PHRASINGS = (
    "In {town}, the {place} is {km} km {heading} of the {origin}.",
    "The {place} in {town} lies {km} km {heading} of the {origin}.",
)


class Leg(NamedTuple):
    origin: str
    km: int
    heading: str
    place: str

    @property
    def step(self) -> complex:
        return self.km * HEADINGS[self.heading]


def wander(draw: Draw, landmarks: int) -> list[Leg]:
    """A route on which no two landmarks share a spot."""
    places = draw.deal(_LANDMARKS, landmarks)
    while True:
        legs = [
            Leg(origin, draw.randint(1, 4), draw.choice(list(HEADINGS)), place)
            for origin, place in itertools.pairwise(places)
        ]
        if len(set(positions(legs).values())) == landmarks:
            return legs


def positions(legs: Sequence[Leg]) -> dict[str, complex]:
    found = {legs[0].origin: 0j}
    for leg in legs:
        found[leg.place] = found[leg.origin] + leg.step
    return found


def describe(town: str, legs: Sequence[Leg], draw: Draw) -> list[Line]:
    told = (draw.choice(_PHRASINGS).format(town=town, **leg._asdict()) for leg in legs)
    return [fact(f"The {legs[0].origin} stands in the centre of {town}."), *map(fact, told)]
