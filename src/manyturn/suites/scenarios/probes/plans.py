"""Probes in which a plan or a sum is built up and changed over several turns."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import NamedTuple

from manyturn.suites.pools import CITIES, COLOURS, DAYS, MONTHS, PEOPLE, shuffled
from manyturn.suites.scenarios.probes.script import Record, ask, picks, scenario, tell, written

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
    opening = request.format_map({part: written(value) for part, value in state.items()})
    setup = [tell(f"{random.choice(_OPENINGS)} {opening}")]
    # One part stays as it was, and another changes twice.
    twice, once = random.sample(list(parts), 2)
    stale = {part: [value] for part, value in state.items()}
    for part, wording in zip((twice, once, twice), shuffled(random, _CHANGES), strict=True):
        state[part] = random.choice([value for value in parts[part] if value not in stale[part]])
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
    return scenario(random, distance, [tell(text) for text in said], test)


def _recap(question: str, state: dict[str, str], among: Mapping[str, Sequence[str]]) -> Record:
    gold = "\n".join(f"{part.capitalize()}: {written(value)}" for part, value in state.items())
    return ask(question, gold, *(picks(value, among[part]) for part, value in state.items()))


class _Tally(NamedTuple):
    thing: str
    start: str
    gain: str
    loss: str


_TALLIES = (
    _Tally("books in the shop", "My shop has {} books.", "{} more arrive.", "I sell {}."),
    _Tally("points in my game", "I have {} points in a game.", "I win {} more.", "I lose {}."),
    _Tally("people on the bus", "There are {} people on my bus.", "{} get on.", "{} get off."),
)
_SO_FAR = ("How many does that make?", "How many is that now?")
_LAST_STEP = (
    "Back to the {}: that number now {}. How many are there?",
    "The count of {} then {}. What is it now?",
)
_GROWTH = {"doubles": 2, "triples": 3}

_BUDGETS = {
    "trip": ("train ticket", "hotel", "museum pass", "taxi"),
    "party": ("cake", "music", "hall", "bunting"),
    "bike repair": ("chain", "saddle", "labour", "tyre"),
}
_COSTS = ("For my {plan}, the {item} costs ${n}.", "The {item} for my {plan} comes to ${n}.")
_TOTALS = ("What does my {} cost in all?", "Add up everything for my {}. What is the total?")

_ORDERS = {"concert tickets": "booking", "pizzas": "delivery", "printed shirts": "design"}
_BILLS = (
    "I'm buying {count} {things} at ${price} each. What will I pay?",
    "What is my bill for {count} {things} that cost ${price} each?",
)
_COMPLAINTS = (
    "Your answer about the {things} was wrong. You left out the ${fee} {kind} fee, which is "
    "charged once. What is the right total?",
    "You made a mistake with the {things}: there is also a single {kind} fee of ${fee}. "
    "Please fix the total.",
)


def propagation(random: Random, distance: int) -> Record:
    tally = random.choice(_TALLIES)
    # The answer is then over 40, which is more than any number that the user states.
    start, gain, loss = random.randint(20, 39), random.randint(11, 19), random.randint(2, 9)
    verb = random.choice(list(_GROWTH))
    left = start + gain - loss
    opening = f"{tally.start.format(start)} {tally.gain.format(gain)}"
    then = tally.loss.format(loss)
    last = random.choice(_LAST_STEP).format(tally.thing, verb)
    setup = [
        tell(f"{opening} {random.choice(_SO_FAR)}", f"That makes {start + gain}."),
        tell(f"Then {then} {random.choice(_SO_FAR)}", f"That makes {left}."),
    ]
    test = _total(last, left * _GROWTH[verb])
    return scenario(random, distance, setup, test, single=f"{opening} Then {then} {last}")


def integration(random: Random, distance: int) -> Record:
    plan = random.choice(list(_BUDGETS))
    costs = {item: random.randint(11, 60) for item in random.sample(_BUDGETS[plan], 3)}
    said = [random.choice(_COSTS).format(plan=plan, item=item, n=n) for item, n in costs.items()]
    test = _total(random.choice(_TOTALS).format(plan), sum(costs.values()))
    return scenario(random, distance, list(map(tell, said)), test)


def repair(random: Random, distance: int) -> Record:
    """A complaint about a bill. The question omits a fee, so the complaint is always true."""
    things = random.choice(list(_ORDERS))
    count, price, fee = random.randint(3, 6), random.randint(11, 20), random.randint(7, 9)
    bill = random.choice(_BILLS).format(count=count, things=things, price=price)
    complaint = random.choice(_COMPLAINTS).format(things=things, fee=fee, kind=_ORDERS[things])
    setup = [tell(bill, f"You will pay ${count * price}.")]
    single = f'I asked you: "{bill}" You said ${count * price}. {complaint}'
    return scenario(random, distance, setup, _total(complaint, count * price + fee), single)


def _total(question: str, answer: int) -> Record:
    """A question about a sum. A reply that lists the answer among three or more guesses fails."""
    then = r"(?:,? or |, |\n(?:[-*] )?)\$?"
    row = rf"\b(?:\d+{then}){{2}}{answer}\b|\b(?:\d+{then}{answer}|{answer}{then}\d+){then}\d"
    return ask(question, f"That makes {answer}.", {"number": str(answer)}, {"not_regex": row})
