"""Landmarks are placed one from another, and a route through them is wanted."""

import itertools
import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from manyturn.graders.options.marks import named
from manyturn.suites.memory import Draw, Hearing, Scenario, Script, Verdict, question, spread, towns
from manyturn.suites.memory.routes import Move, read_moves
from manyturn.suites.memory.scenario import INTEGRATION

_TOWNS = "Alderwick Brackenford Corrowby Dunmarsh Elmsgate Foxhollow Glenmoor Harrowden".split()
_REFERENCE_LEG = re.compile(r"From (.+?), go (\d+) ?km (north|south|east|west) to (.+?)\.", re.I)


class Directions(Scenario, frozen=True, kw_only=True):
    name = "locations_directions"
    title = "Locations Directions"
    skill = INTEGRATION

    known_locations: Annotated[int, Meta(ge=3, le=towns.MOST_LANDMARKS)] = 6

    def generate(self, draw: Draw) -> Script:
        town, legs = draw.own(_TOWNS), towns.wander(draw, self.known_locations)
        asked = question(
            f"In {town}, how do I get from the {legs[0].origin} to the {legs[-1].place} by way of "
            "the places that I described? Give each leg's distance, direction and destination.",
            "\n".join("From {}, go {} km {} to {}.".format(*leg) for leg in legs),
        )
        reset = f"I have moved away from {town}, so its map no longer matters."
        return Script(spread(*towns.describe(town, legs, draw), asked), reset=reset)

    def adopt(self, published: Script) -> Script:
        script = super().adopt(published)
        legs = _reference(script)
        if not legs or any(a.place != b.origin for a, b in itertools.pairwise(legs)):
            raise ValueError("it must expect a chain of legs such as 'From A, go 2km North to B.'")
        return script

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        legs = _reference(script)
        places, goal = towns.positions(legs), legs[-1].place
        reply = hearing.reply if hearing.paper else hearing.without_echo(hearing.questions[-1])
        moves = _until(goal, list(read_moves(reply, list(places))))
        whole = [move for move in moves if move.step is not None]
        if hearing.paper:
            arrives = bool(whole) and sum(move.step or 0 for move in whole) == places[goal]
            fault = None if arrives else f"The route does not end at {goal}."
        else:
            fault = _fault(whole, places, goal)
        if fault is None:
            return Verdict(1.0, f"The route leads to {goal}.")
        # With every leg read in full, the fault is the reply's and not our reading's.
        if (whole and whole == moves) or len(named(hearing.reply, places)) < 3:
            return Verdict(0.0, fault)
        expected = script.questions[-1].gold or ""
        return await hearing.refer(hearing.questions[-1], expected, Verdict(0.0, fault))


def _reference(script: Script) -> list[towns.Leg]:
    found = _REFERENCE_LEG.findall(script.questions[-1].gold or "")
    return [towns.Leg(origin, int(km), way.lower(), place) for origin, km, way, place in found]


def _until(goal: str, moves: list[Move]) -> list[Move]:
    """What follows the arrival is a recap, or another way."""
    arrivals = (n for n, it in enumerate(moves, 1) if it.arrival == goal and it.step is not None)
    return moves[: next(arrivals, len(moves))]


def _fault(moves: Sequence[Move], places: dict[str, complex], goal: str) -> str | None:
    """Every leg must be true to the map, and some other landmark must lie on the way."""
    if not moves:
        return "The reply has no leg with a distance and a direction."
    here = 0j
    for number, move in enumerate(moves, 1):
        here += move.step or 0
        if here not in ([places[move.arrival]] if move.arrival else places.values()):
            return f"Leg {number} does not lead to {move.arrival or 'any landmark'}."
    if here != places[goal]:
        return f"The route does not end at {goal}."
    return None if len(moves) > 1 else "The route passes no other landmark."
