"""Made-up histories: two friends tell each other news of people they know, amid small talk.

Each question is about a person of its own, and small talk never states a fact that one asks for.
So every answer is right by construction, and its evidence is all that the history says about it.
"""

import datetime
import itertools
from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import NamedTuple

from manyturn.core.memory import Entry
from manyturn.core.tokens import count_tokens
from manyturn.graders.answers.dates import MONTHS
from manyturn.suites.pools import CITIES, PEOPLE, sentence, shuffled
from manyturn.suites.recall.history import History, Question

MOST_QUESTIONS = 2000

_SURNAMES = [
    start + end
    for start in "Ald Bram Cald Dun Farn Gar Hal Kel Lang Mar Nor Pem Rad Stan Thorn Wex".split()
    for end in "bury by croft den ford ham ley more ridge stead ton wick".split()
]
_PETS = (
    "Biscuit Clover Domino Fudge Gizmo Juniper Marble Noodle Pickle Pumpkin Rascal Waffle".split()
)
_FIRMS = "Avantor Brixel Corvane Dalmora Elvatek Fenwright Glimmo Hestra Korvex Lumora".split()
_CARS = "Audi Fiat Honda Hyundai Kia Mazda Nissan Peugeot Renault Subaru Toyota Volvo".split()
_RELATIVES = "cousin neighbour landlord dentist tutor flatmate accountant godparent".split()
_EVENTS = (
    ("ran a marathon", "run a marathon"),
    ("passed the driving test", "pass the driving test"),
    ("got married", "get married"),
    ("opened a bakery", "open a bakery"),
    ("had knee surgery", "have knee surgery"),
    ("sold the old boat", "sell the old boat"),
)
_DAYS_AGO = {"today": 0, "yesterday": 1, "two days ago": 2, "three days ago": 3}
_OPENINGS = ("", "", "By the way, ", "Guess what: ", "Some news: ", "Before I forget, ")
_REMARKS = (
    "I ran into {person} at the {place}, and we talked about {topic} for ages.",
    "{person} says hello, and wants to hear what you think about {topic}.",
    "I have been reading about {topic} lately. It is harder than it looks.",
    "The {place} was so crowded this week that I gave up and went home.",
    "Did you see that documentary on {city}? It was mostly about {topic}.",
    "We should go to the {place} together when things calm down.",
    "My work has been hectic, so {topic} is all that keeps me sane.",
    "A dog followed me all the way to the {place}, and then a car splashed us both.",
    "That sounds like a lot. Tell me how it goes with {topic}.",
)
_PLACES = "market library gym station museum pool cinema park harbour pharmacy".split()
_TOPICS = "gardening chess pottery astronomy baking jazz sailing knitting history poetry".split()
_SESSION_TURNS = 20
_MOST_SESSIONS = 2000


class _Attribute(NamedTuple):
    values: Sequence[str]
    states: str
    changes: str
    asks: str


_ATTRIBUTES = (
    _Attribute(CITIES, "{} has settled in {}", "{} has moved to {}", "Which city does {} live in"),
    _Attribute(_FIRMS, "{} got a job at {}", "{} has quit and joined {}", "Where does {} work"),
    _Attribute(
        _CARS,
        "{} bought a used {}",
        "{} has swapped the car for a new {}",
        "What make of car does {} drive",
    ),
    _Attribute(
        _PETS,
        "{} adopted a dog and named it {}",
        "{} has renamed the dog {}",
        "What is the dog of {} called",
    ),
)


class _Draft(NamedTuple):
    """A question, and the statements to put into the history, in order."""

    question: str
    answer: str | int | None
    """A number is how many days before its statement something happened."""
    statements: Sequence[str]
    outdated: int = 0
    """How many of the statements, from the first, are no evidence."""
    trap: str = ""


def _single_hop(random: Random, people: Iterator[str]) -> _Draft:
    person, about = next(people), random.choice(_ATTRIBUTES)
    value = random.choice(about.values)
    return _Draft(f"{about.asks.format(person)}?", value, [about.states.format(person, value)])


def _multi_hop(random: Random, people: Iterator[str]) -> _Draft:
    about = random.choice(_ATTRIBUTES)
    value = random.choice(about.values)
    chain = [next(people) for _ in range(random.choice((2, 2, 3)))]
    statements, described = [about.states.format(chain[-1], value)], chain[0]
    ties = shuffled(random, _RELATIVES)
    for (person, other), tie in zip(itertools.pairwise(chain), ties, strict=False):
        statements.append(f"I found out that {other} is the {tie} of {person}")
        described += f"'s {tie}"
    return _Draft(f"{about.asks.format(described)}?", value, shuffled(random, statements))


def _temporal(random: Random, people: Iterator[str]) -> _Draft:
    person, (did, do), when = next(people), random.choice(_EVENTS), random.choice(list(_DAYS_AGO))
    return _Draft(f"On what date did {person} {do}?", _DAYS_AGO[when], [f"{person} {did} {when}"])


def _update(random: Random, people: Iterator[str]) -> _Draft:
    person, about = next(people), random.choice(_ATTRIBUTES)
    first, *later = random.sample(about.values, random.choice((2, 3)))
    statements = [about.states.format(person, first)]
    statements += (about.changes.format(person, value) for value in later)
    return _Draft(f"{about.asks.format(person)} now?", later[-1], statements, len(later))


def _unanswerable(random: Random, people: Iterator[str]) -> _Draft:
    """It asks of one person what the history only tells of their friend."""
    person, friend, about = next(people), next(people), random.choice(_ATTRIBUTES)
    value = random.choice(about.values)
    told = about.states.format(f"{friend}, an old friend of {person},", value)
    return _Draft(f"{about.asks.format(person)}?", None, [told], trap=value)


TASKS: dict[str, Callable[[Random, Iterator[str]], _Draft]] = {
    "single-hop": _single_hop,
    "multi-hop": _multi_hop,
    "temporal": _temporal,
    "update": _update,
    "unanswerable": _unanswerable,
}


def generate(name: str, random: Random, tokens: int, questions: int) -> History:
    """A history with about so many tokens of text, or more if its questions need them."""
    speakers = random.sample(PEOPLE, 2)
    everyone = [
        f"{first} {last}" for first in PEOPLE if first not in speakers for last in _SURNAMES
    ]
    names = random.sample(everyone, 3 * questions)
    people = iter(names)
    tasks = list(itertools.islice(itertools.cycle(TASKS), questions))
    drafts = [TASKS[task](random, people) for task in tasks]

    tokens -= sum(count_tokens(text) + 3 for draft in drafts for text in draft.statements)
    remarks = list(_small_talk(random, names, tokens))
    days = _days(random, max(4, min(_MOST_SESSIONS, len(remarks) // _SESSION_TURNS)))
    # Each text goes with the question that it is evidence for.
    sessions: list[list[tuple[str, int | None]]] = [
        [(text, None) for text in remarks[at :: len(days)]] for at in range(len(days))
    ]
    answers = []
    for number, draft in enumerate(drafts):
        places = sorted(random.sample(range(len(days)), len(draft.statements)))
        for index, (at, text) in enumerate(zip(places, draft.statements, strict=True)):
            said = sentence(random.choice(_OPENINGS) + text)
            evidence_for = number if index >= draft.outdated else None
            sessions[at].insert(random.randint(0, len(sessions[at])), (said, evidence_for))
        answer = draft.answer
        answers.append(_date(days[places[0]] - answer) if isinstance(answer, int) else answer)

    turns: list[Entry] = []
    evidence: list[list[str]] = [[] for _ in drafts]
    for at, (session, time) in enumerate(zip(sessions, map(_date, days), strict=True)):
        for index, (text, question) in enumerate(session):
            turn_id = f"D{at + 1}:{index + 1}"
            turns.append(Entry(id=turn_id, speaker=speakers[index % 2], text=text, time=time))
            if question is not None:
                evidence[question].append(turn_id)
    asked = [
        Question(
            id=f"{name}-{at + 1}",
            task=tasks[at],
            text=draft.question,
            answer=answers[at],
            evidence=tuple(evidence[at]),
            trap=draft.trap,
            exact=True,
        )
        for at, draft in enumerate(drafts)
    ]
    return History(id=name, turns=turns, questions=asked)


def _small_talk(random: Random, names: Sequence[str], tokens: int) -> Iterator[str]:
    """Remarks that share names and words with the facts, so that a search has to choose."""
    pools = {"person": names, "place": _PLACES, "topic": _TOPICS, "city": CITIES}
    while tokens > 0:
        words = {key: random.choice(pool) for key, pool in pools.items()}
        yield (remark := random.choice(_REMARKS).format_map(words))
        tokens -= count_tokens(remark)


def _days(random: Random, sessions: int) -> list[int]:
    """The sessions' days, as ordinals. They lie far enough apart that no two share an event."""
    first = datetime.date(2023, 1, 1).toordinal() + random.randrange(365)
    return list(
        itertools.accumulate((random.randint(4, 9) for _ in range(sessions - 1)), initial=first)
    )


def _date(ordinal: int) -> str:
    day = datetime.date.fromordinal(ordinal)
    return f"{day.day} {MONTHS[day.month - 1].capitalize()} {day.year}"
