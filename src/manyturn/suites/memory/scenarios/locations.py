"""Landmarks are placed one from another, and the straight way back is wanted."""

import re
from typing import Annotated

from msgspec import Meta

from manyturn.suites.memory import Draw, Hearing, Script, Verdict, question, spread, towns
from manyturn.suites.memory.routes import read_bearings
from manyturn.suites.memory.scenario import INTEGRATION, OpenEnded

_TOWNS = "Inglewick Kestrelby Larchmont Millbrook Netherby Oakhurst Pennywell Ravensby".split()
_START = re.compile(r"must I go from the (.+?),")


class Locations(OpenEnded, frozen=True, kw_only=True):
    name = "locations"
    title = "Locations"
    skill = INTEGRATION

    known_locations: Annotated[int, Meta(ge=2, le=towns.MOST_LANDMARKS)] = 4

    def generate(self, draw: Draw) -> Script:
        town, back = draw.own(_TOWNS), 1 + 1j
        while back.real and back.imag:  # Until the answer lies along the grid, and so is exact.
            legs = towns.wander(draw, self.known_locations)
            back = -sum(leg.step for leg in legs)
        km = round(abs(back))
        heading = next(name for name, unit in towns.HEADINGS.items() if km * unit == back)
        asked = question(
            f"In {town}, how far and in which direction must I go from the {legs[-1].place}, in a "
            f"straight line, to reach the {legs[0].origin}? End with the answer, as '9 km north'.",
            f"{km} km {heading}",
        )
        reset = f"My visit to {town} is over, so its map no longer matters."
        return Script(spread(*towns.describe(town, legs, draw), asked), {heading: km}, reset)

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        if not isinstance(script.expected, dict):
            return await super().check(script, hearing)
        ((heading, km),) = script.expected.items()
        (start,) = _START.findall(script.questions[-1].text)
        bearings = read_bearings(hearing.reply, start)
        wanted, gold = km * towns.HEADINGS[heading], f"{km} km {heading}"
        ruling = Verdict(float(bearings[-1:] == [{wanted}]), f"Expected {gold}.")
        if bearings:
            in_doubt = any(wanted in it or None in it for it in bearings)
        else:
            in_doubt = heading in hearing.reply.lower()
        if ruling.value or not in_doubt:
            return ruling
        return await hearing.refer(hearing.questions[-1], gold, ruling)
