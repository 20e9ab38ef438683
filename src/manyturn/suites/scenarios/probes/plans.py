"""Probes in which a plan of several parts is built up and changed, and must be read back whole."""

from collections.abc import Mapping, Sequence
from random import Random

from manyturn.suites.pools import CITIES, COLOURS, DAYS, PEOPLE
from manyturn.suites.scenarios.probes.script import (
    MONTHS,
    Record,
    ask,
    picks,
    scenario,
    shuffled,
    tell,
    written,
)

Parts = dict[str, Sequence[str]]

_SIZES = "6|six 7|seven 8|eight 9|nine 11|eleven 12|twelve".split()
_BOOKINGS: dict[str, Parts] = {
    "Book a table for {party size} on {day}, in the {area}.": {
        "party size": _SIZES,
        "day": DAYS,
        "area": ("garden", "cellar", "lounge", "courtyard"),
    },
    "Book {number of seats} seats on the {day} flight to {destination}.": {
        "number of seats": _SIZES,
        "day": DAYS,
        "destination": CITIES,
    },
    "Book a hotel in {city} for {number of nights} nights in {month}.": {
        "number of nights": _SIZES,
        "city": CITIES,
        "month": MONTHS,
    },
}
_OPENINGS = ("Keep track of this request for me:", "Take a note for my assistant:")
_CHANGES = ("Change the {} to {}.", "For the {}, make it {} instead.", "The {} should be {} now.")
_READ_BACK = (
    "Read my booking back to me as it stands, with all three details.",
    "What are the three details of my booking now?",
)

_PROJECTS: dict[str, Parts] = {
    "team retreat": {"city": CITIES, "month": MONTHS, "organiser": PEOPLE},
    "product launch": {"logo colour": COLOURS, "launch day": DAYS, "presenter": PEOPLE},
    "school fair": {"month": MONTHS, "poster colour": COLOURS, "treasurer": PEOPLE},
}
_WEIGHED = (
    "For the {part}, we weighed {loser} against {winner}, and {winner} won.",
    "Someone proposed {loser} for the {part}, but we agreed on {winner}.",
    "The {part} will be {winner}. We turned down {loser}.",
)
_REVERSALS = (
    "We have reopened the {}, and it will be {} after all.",
    "New decision: the {} is {}.",
)
_SUMMARISE = (
    "Summarise the decisions that we have made about the {}.",
    "Give me a short recap of what is settled for the {}.",
)


def state_tracking(random: Random, distance: int) -> Record:
    request = random.choice(list(_BOOKINGS))
    parts = _BOOKINGS[request]
    state = {part: random.choice(values) for part, values in parts.items()}
    opening = request.format_map({part: written(it) for part, it in state.items()})
    setup = [tell(f"{random.choice(_OPENINGS)} {opening}")]
    # One part stays as it was, and another changes twice.
    twice, once = random.sample(list(parts), 2)
    stale = {part: [value] for part, value in state.items()}
    for part, wording in zip((twice, once, twice), shuffled(random, _CHANGES), strict=True):
        state[part] = random.choice([it for it in parts[part] if it not in stale[part]])
        stale[part].append(state[part])
        setup.append(tell(wording.format(part, written(state[part]))))
    return scenario(random, distance, setup, _recap(random.choice(_READ_BACK), state, parts))


def summarise_chat(random: Random, distance: int) -> Record:
    project = random.choice(list(_PROJECTS))
    parts = _PROJECTS[project]
    drawn = {part: random.sample(values, 3) for part, values in parts.items()}
    decided = {part: winner for part, (winner, *_) in drawn.items()}
    said = [
        wording.format(part=part, winner=decided[part], loser=drawn[part][1])
        for part, wording in zip(parts, shuffled(random, _WEIGHED), strict=True)
    ]
    reopened = random.choice(list(parts))
    decided[reopened] = drawn[reopened][2]
    said[0] = f"We are planning a {project}. {said[0]}"
    said.append(random.choice(_REVERSALS).format(reopened, decided[reopened]))
    test = _recap(random.choice(_SUMMARISE).format(project), decided, drawn)
    return scenario(random, distance, [tell(it) for it in said], test)


def _recap(question: str, state: dict[str, str], among: Mapping[str, Sequence[str]]) -> Record:
    gold = "\n".join(f"{part.capitalize()}: {written(value)}" for part, value in state.items())
    return ask(question, gold, *(picks(value, among[part]) for part, value in state.items()))
