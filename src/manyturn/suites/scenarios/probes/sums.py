"""Probes whose answer is a number that no message states."""

from random import Random
from typing import NamedTuple

from manyturn.suites.scenarios.probes.script import Record, ask, scenario, tell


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
    opening, then = (
        f"{tally.start.format(start)} {tally.gain.format(gain)}",
        tally.loss.format(loss),
    )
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
    setup = [tell(random.choice(_COSTS).format(plan=plan, item=it, n=n)) for it, n in costs.items()]
    test = _total(random.choice(_TOTALS).format(plan), sum(costs.values()))
    return scenario(random, distance, setup, test)


def repair(random: Random, distance: int) -> Record:
    """The first question holds back a fee, so the complaint is true whatever the agent answered."""
    things = random.choice(list(_ORDERS))
    count, price, fee = random.randint(3, 6), random.randint(11, 20), random.randint(7, 9)
    bill = random.choice(_BILLS).format(count=count, things=things, price=price)
    complaint = random.choice(_COMPLAINTS).format(things=things, fee=fee, kind=_ORDERS[things])
    setup = [tell(bill, f"You will pay ${count * price}.")]
    single = f'I asked you: "{bill}" You said ${count * price}. {complaint}'
    return scenario(random, distance, setup, _total(complaint, count * price + fee), single)


def _total(question: str, answer: int) -> Record:
    """The second check fails a row of three guesses or more that holds the answer."""
    then = r"(?:,? or |, |\n(?:[-*] )?)\$?"
    row = rf"\b(?:\d+{then}){{2}}{answer}\b|\b(?:\d+{then}{answer}|{answer}{then}\d+){then}\d"
    return ask(question, f"That makes {answer}.", {"number": str(answer)}, {"not_regex": row})
