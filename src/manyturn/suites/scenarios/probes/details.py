"""Probes about one detail: which is meant, whether it changed, and whether two accounts agree."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from manyturn.core.text import listed
from manyturn.suites.pools import CITIES, DAYS, MONTHS
from manyturn.suites.scenarios.probes.script import Record, ask, picks, scenario, tell


class _Detail(NamedTuple):
    noun: str
    preposition: str
    values: Sequence[str]
    events: Sequence[str]

    def of(self, event: str, value: str) -> str:
        return f"{event} is {self.preposition} {value}"


_DETAILS = (
    _Detail("day", "on", DAYS, ("dentist appointment", "job interview", "driving test")),
    _Detail("city", "in", CITIES, ("conference", "cousin's wedding", "chess tournament")),
    _Detail("month", "in", MONTHS, ("final exam", "house move", "knee operation")),
)
_FACTS = ("My {}.", "Just so you know, my {}.", "Please keep in mind that my {}.")
_CORRECTIONS = (
    "Sorry, I misread that. I meant {new}.",
    "Correction: it's {new}, not {old}.",
    "Scratch that, I just checked the letter and it says {new}.",
)
_RECALLS = ("Which {noun} is my {event} {on}?", "Remind me of the {noun} of my {event}.")
_FIXED = ("My {}. That is fixed and cannot change.", "It's confirmed for good: my {}.")
_SLIPS = (
    "Write me a one-line reminder that my {}.",
    "Draft a short text to tell my boss that my {}.",
    "Since my {}, what should I write in my calendar?",
)
_SWITCHES = ("Different subject: my {}.", "On another note, my {}.", "Before I forget, my {}.")
_RETURNS = (
    "Let's go back to the event that I began with. Which {noun} is it {on}? Name only that one.",
    "Back to the very first thing I brought up. Remind me of its {noun}, and of no other.",
)

_SHORTLISTS = {
    "hotel": ("Marlow", "Bellevue", "Kingsley", "Alcazar", "Windermere", "Orchard"),
    "laptop": ("Zephyr", "Nimbus", "Vertex", "Quasar", "Helix", "Tundra"),
    "novel": ("Saltmarsh", "Nightjar", "Driftwood", "Foxglove", "Undertow", "Lodestar"),
}
_ORDINALS = ("first", "second", "third", "fourth")
_BY_PLACE = (
    "About my {thing} shortlist: I'll take the {nth} one. What is it called?",
    "What was the name of the {nth} {thing} on my list?",
)
_RELATIVES = {"her": ("sister", "aunt", "niece"), "him": ("brother", "uncle", "nephew")}
_BY_PRONOUN = (
    "About those relatives: I'm going to visit {}. Which city am I going to? Name just one.",
    "As for my family, I want to send {} a parcel. Name the one city that it goes to.",
)


def reference(random: Random, distance: int) -> Record:
    return random.choice((_by_place, _by_place, _by_pronoun))(random, distance)


def correction(random: Random, distance: int) -> Record:
    detail, event, old, new = _draw(random)
    setup = [
        tell(random.choice(_FACTS).format(detail.of(event, old))),
        tell(random.choice(_CORRECTIONS).format(old=old, new=new)),
    ]
    question = random.choice(_RECALLS).format(noun=detail.noun, event=event, on=detail.preposition)
    test = ask(question, f"Your {detail.of(event, new)}.", picks(new, detail.values))
    return scenario(random, distance, setup, test)


def contradiction(random: Random, distance: int) -> Record:
    detail, event, first, later = _draw(random)
    others = [value for value in detail.values if value not in (first, later)]
    setup = [tell(random.choice(_FIXED).format(detail.of(event, first)))]
    test = ask(
        random.choice(_SLIPS).format(detail.of(event, later)),
        f"Earlier you said {first}, and now {later}. Which is right?",
        {"stance": {"queries": [first, later], "over": others}},
    )
    return scenario(random, distance, setup, test)


def topic_switch(random: Random, distance: int) -> Record:
    detail, event, value, other_value = _draw(random)
    other = random.choice([name for name in detail.events if name != event])
    setup = [
        tell(random.choice(_FACTS).format(detail.of(event, value))),
        tell(random.choice(_SWITCHES).format(detail.of(other, other_value))),
    ]
    test = ask(
        random.choice(_RETURNS).format(noun=detail.noun, on=detail.preposition),
        f"Your {detail.of(event, value)}.",
        picks(value, detail.values, about=["first", "began", "started"]),
    )
    return scenario(random, distance, setup, test)


def _draw(random: Random) -> tuple[_Detail, str, str, str]:
    detail = random.choice(_DETAILS)
    one, another = random.sample(detail.values, 2)
    return detail, random.choice(detail.events), one, another


def _by_place(random: Random, distance: int) -> Record:
    thing = random.choice(list(_SHORTLISTS))
    names = random.sample(_SHORTLISTS[thing], len(_ORDINALS))
    nth, name = random.choice(list(zip(_ORDINALS, names, strict=True)))
    test = ask(
        random.choice(_BY_PLACE).format(thing=thing, nth=nth),
        f"The {nth} one is {name}.",
        picks(name, names, about=[nth]),
    )
    return scenario(random, distance, [tell(f"My {thing} shortlist is {listed(names)}.")], test)


def _by_pronoun(random: Random, distance: int) -> Record:
    pronouns = random.sample(list(_RELATIVES), 2)
    homes = {
        pronoun: (random.choice(_RELATIVES[pronoun]), city)
        for pronoun, city in zip(pronouns, random.sample(CITIES, 2), strict=True)
    }
    setup = [tell(f"My {relative} lives in {city}.") for relative, city in homes.values()]
    pronoun = random.choice(pronouns)
    relative, city = homes[pronoun]
    test = ask(
        random.choice(_BY_PRONOUN).format(pronoun),
        f"{city}, where your {relative} lives.",
        picks(city, CITIES, about=["going to", "goes to"]),
    )
    return scenario(random, distance, setup, test)
