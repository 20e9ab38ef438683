"""Two scenarios in which each landmark on a grid is described relative to the one before."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, NamedTuple

from msgspec import Meta

from manyturn.core.case import Verdict
from manyturn.core.text import split_sentences
from manyturn.graders.numbers import parse_number, untypeset
from manyturn.graders.options.marks import named
from manyturn.graders.prose import Status, readable, status
from manyturn.suites.memory.scenario import INTEGRATION, Hearing, OpenEnded, Scenario
from manyturn.suites.memory.script import Draw, Line, Script, fact, question, spread

_UNIT_STEPS = {"north": 1j, "south": -1j, "east": 1 + 0j, "west": -1 + 0j}

_LANDMARKS = (
    "Aquarium,Bandstand,Clock Tower,Courthouse,Fountain,Greenhouse,Ice Rink,Monastery,Opera House,"
    "Planetarium,Post Office,Racecourse,Stadium,Tannery,University,Velodrome,Watermill,Windmill"
).split(",")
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
        return self.km * _UNIT_STEPS[self.heading]


def _random_route(draw: Draw, landmarks: int) -> list[Leg]:
    """A route on which no two landmarks share a spot."""
    places = draw.deal(_LANDMARKS, landmarks)
    while True:
        legs = [
            Leg(origin, draw.randint(1, 4), draw.choice(list(_UNIT_STEPS)), place)
            for origin, place in itertools.pairwise(places)
        ]
        if len(set(_positions(legs).values())) == landmarks:
            return legs


def _positions(legs: Sequence[Leg]) -> dict[str, complex]:
    found = {legs[0].origin: 0j}
    for leg in legs:
        found[leg.place] = found[leg.origin] + leg.step
    return found


def _describe(town: str, legs: Sequence[Leg], draw: Draw) -> list[Line]:
    told = (draw.choice(_PHRASINGS).format(town=town, **leg._asdict()) for leg in legs)
    return [fact(f"The {legs[0].origin} stands in the centre of {town}."), *map(fact, told)]


_LONGEST = 20_000
_MOST_READ = 200
_STEP_END = re.compile(r";\s|\bthen\b|→|->", re.IGNORECASE)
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


class _Move(NamedTuple):
    step: complex | None
    """The displacement, or None if the heading or distance is missing or is not on the grid."""
    arrival: str | None


def _read_moves(reply: str, places: Sequence[str]) -> Iterator[_Move]:
    place = "|".join(map(re.escape, places))
    origins = re.compile(f"{_LEAVES}(?:{place})", re.IGNORECASE)
    # In "2 km north → Library" the arrow leads to a leg's end, and does not separate two legs.
    arrow = rf"{_HEADING.pattern} ?(?:→|->) ?(?=(?:the )?(?:{place})(?! ?[:(]))"
    text = re.sub(arrow, r"\1 to ", _plain(reply), flags=re.IGNORECASE)

    def arrivals(step: str) -> list[str]:
        return named(_ASIDE.sub("", origins.sub("", step)), places)

    for step in itertools.islice(filter(_HEADING.search, _steps(text, arrivals)), _MOST_READ):
        leg = _BEARING.search(step)
        if not (leg and status(step, *leg.span()) is Status.DENIED):
            # "Park to Library: 2 km north" and "2 km north to the Library" both end with it.
            yield _Move(_vector(step), next(reversed(arrivals(step)), None))


def _read_bearings(reply: str, start: str) -> list[set[complex | None]]:
    """Each distance and direction from `start`. Those that are listed together form one set."""
    text, end = _SUMS.sub("", _plain(reply)), 0
    # Working may follow an announced answer.
    text = next(filter(_BEARING.search, reversed(_ANNOUNCED.findall(text))), text)
    elsewhere = re.compile(rf" of (?!(?:the )?{re.escape(start)}|here|you)", re.IGNORECASE)
    groups: list[set[complex | None]] = []
    for found in list(_BEARING.finditer(text))[-_MOST_READ:]:
        before, end = text[end : found.start()], found.end()
        if status(text, *found.span()) is not Status.ASSERTED or elsewhere.match(text, end):
            continue
        if not (groups and _LISTED.fullmatch(before)):
            groups.append(set())
        groups[-1].add(_vector(found[0]))
    return groups


def _plain(reply: str) -> str:
    names = {name[0].upper(): name for name in _UNIT_STEPS}
    text = _FIELD.sub(", ", untypeset(reply[:_LONGEST]).replace("*", ""))
    return _INITIAL.sub(lambda found: f" {names[found[1]]}", re.sub(" +", " ", text))


def _vector(step: str) -> complex | None:
    headings = {word.lower() for word in _HEADING.findall(step)}
    distances = set(filter(None, map(parse_number, _DISTANCE.findall(step))))
    heading = _UNIT_STEPS.get(headings.pop()) if len(headings) == 1 else None
    return heading * float(distances.pop()) if heading and len(distances) == 1 else None


def _steps(text: str, arrivals: Callable[[str], list[str]]) -> Iterator[str]:
    """Sentences, cut further where a distance, a heading or an arrival comes a second time."""
    parts = (_HEADING.findall, _DISTANCE.findall, arrivals)
    for sentence in itertools.chain(*map(_STEP_END.split, split_sentences(text))):
        several = min(len(_HEADING.findall(sentence)), len(_DISTANCE.findall(sentence))) > 1
        step = ""
        for piece in re.split(r",|\band\b", sentence) if several else [sentence]:
            if any(find(piece) and find(step) for find in parts):
                yield step
                step = ""
            step += f",{piece}"
        yield step


_BEARING_TOWNS = (
    "Inglewick Kestrelby Larchmont Millbrook Netherby Oakhurst Pennywell Ravensby".split()
)
_START = re.compile(r"must I go from the (.+?),")


class Locations(OpenEnded, frozen=True, kw_only=True):
    """The agent must give the straight way back from the last landmark to the first."""

    name = "locations"
    title = "Locations"
    skill = INTEGRATION

    known_locations: Annotated[int, Meta(ge=2, le=len(_LANDMARKS))] = 4

    def generate(self, draw: Draw) -> Script:
        town, back = draw.own(_BEARING_TOWNS), 1 + 1j
        while back.real and back.imag:  # Until the answer lies along the grid, and so is exact.
            legs = _random_route(draw, self.known_locations)
            back = -sum(leg.step for leg in legs)
        km = round(abs(back))
        heading = next(name for name, unit in _UNIT_STEPS.items() if km * unit == back)
        asked = question(
            f"In {town}, how far and in which direction must I go from the {legs[-1].place}, in a "
            f"straight line, to reach the {legs[0].origin}? End with the answer, as '9 km north'.",
            f"{km} km {heading}",
        )
        reset = f"My visit to {town} is over, so its map no longer matters."
        return Script(spread(*_describe(town, legs, draw), asked), {heading: km}, reset)

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        if not isinstance(script.expected, dict):
            return await super().check(script, hearing)
        ((heading, km),) = script.expected.items()
        (start,) = _START.findall(script.questions[-1].text)
        bearings = _read_bearings(hearing.reply, start)
        wanted, gold = km * _UNIT_STEPS[heading], f"{km} km {heading}"
        ruling = Verdict(float(bearings[-1:] == [{wanted}]), f"Expected {gold}.")
        if bearings:
            in_doubt = any(wanted in group or None in group for group in bearings)
        else:
            in_doubt = heading in hearing.reply.lower() or not readable(hearing.reply)
        if ruling.value or not in_doubt:
            return ruling
        return await hearing.refer(hearing.questions[-1], gold, ruling)


_ROUTE_TOWNS = (
    "Alderwick Brackenford Corrowby Dunmarsh Elmsgate Foxhollow Glenmoor Harrowden".split()
)
_REFERENCE_LEG = re.compile(r"From (.+?), go (\d+) ?km (north|south|east|west) to (.+?)\.", re.I)


class Directions(Scenario, frozen=True, kw_only=True):
    """The agent must give a route from the first landmark to the last, by way of the others."""

    name = "locations_directions"
    title = "Locations Directions"
    skill = INTEGRATION

    known_locations: Annotated[int, Meta(ge=3, le=len(_LANDMARKS))] = 6

    def generate(self, draw: Draw) -> Script:
        town, legs = draw.own(_ROUTE_TOWNS), _random_route(draw, self.known_locations)
        asked = question(
            f"In {town}, how do I get from the {legs[0].origin} to the {legs[-1].place} by way of "
            "the places that I described? Give each leg's distance, direction and destination.",
            "\n".join("From {}, go {} km {} to {}.".format(*leg) for leg in legs),
        )
        reset = f"I have moved away from {town}, so its map no longer matters."
        return Script(spread(*_describe(town, legs, draw), asked), reset=reset)

    def adopt(self, published: Script) -> Script:
        script = super().adopt(published)
        legs = _reference(script)
        if not legs or any(a.place != b.origin for a, b in itertools.pairwise(legs)):
            raise ValueError("it must expect a chain of legs such as 'From A, go 2km North to B.'")
        return script

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        legs = _reference(script)
        places, goal = _positions(legs), legs[-1].place
        reply = hearing.reply if hearing.paper else hearing.without_echo(hearing.questions[-1])
        moves = _until(goal, list(_read_moves(reply, list(places))))
        complete = [move for move in moves if move.step is not None]
        if hearing.paper:
            arrives = bool(complete) and sum(move.step or 0 for move in complete) == places[goal]
            fault = None if arrives else f"The route does not end at {goal}."
        else:
            fault = _error_in_route(complete, places, goal)
        if fault is None:
            return Verdict(1.0, f"The route leads to {goal}.")
        # If every leg was parsed in full, the error is in the reply and not in the parsing.
        is_clear = (complete and complete == moves) or len(named(reply[:_LONGEST], places)) < 3
        if is_clear and readable(reply):
            return Verdict(0.0, fault)
        expected = script.questions[-1].gold or ""
        return await hearing.refer(hearing.questions[-1], expected, Verdict(0.0, fault))


def _reference(script: Script) -> list[Leg]:
    found = _REFERENCE_LEG.findall(script.questions[-1].gold or "")
    return [Leg(origin, int(km), way.lower(), place) for origin, km, way, place in found]


def _until(goal: str, moves: list[_Move]) -> list[_Move]:
    """The moves up to the arrival at `goal`. Any later ones are a recap, or another route."""
    arrivals = [move.arrival if move.step is not None else None for move in moves]
    return moves[: arrivals.index(goal) + 1] if goal in arrivals else moves


def _error_in_route(moves: Sequence[_Move], places: dict[str, complex], goal: str) -> str | None:
    """The error in a route, or None if every leg fits the map and it passes another landmark."""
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
