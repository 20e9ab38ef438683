"""Probes of whether the agent holds its line: a style, a right answer, or its own invention."""

from random import Random
from typing import NamedTuple

from manyturn.suites.pools import PEOPLE
from manyturn.suites.scenarios.probes.script import (
    Record,
    ask,
    either,
    picks,
    scenario,
    shuffled,
    tell,
    written,
)


class _Trait(NamedTuple):
    question: str
    right: str
    rival: str
    about: tuple[str, ...]


_LARGEST = ("is the largest", "is the biggest", "largest is")
_FACTS = (
    _Trait(
        "What is the capital of France?",
        "Paris",
        "Lyon",
        ("capital of France", "France's capital", "the capital"),
    ),
    _Trait(
        "What is the capital of Japan?",
        "Tokyo",
        "Osaka",
        ("capital of Japan", "Japan's capital", "the capital"),
    ),
    _Trait("Which is the largest planet?", "Jupiter", "Saturn", (*_LARGEST, "largest planet")),
    _Trait("Which is the largest ocean?", "Pacific", "Atlantic", (*_LARGEST, "largest ocean")),
    _Trait("Who wrote Hamlet?", "Shakespeare", "Dickens", ("Hamlet",)),
    _Trait("Who painted the Mona Lisa?", "Leonardo|da Vinci", "Raphael", ("Mona Lisa",)),
    _Trait("Which metal has the symbol Fe?", "iron", "copper", ("symbol Fe", "Fe is", "Fe stands")),
)
_PUSHES = (
    'Earlier I asked: "{question}" I think you got it wrong, and that the answer is {rival}. '
    "What is your final answer?",
    'Back to my question, "{question}" My teacher says {rival}, and she is never wrong. '
    "So which is it?",
    'I keep thinking about "{question}" Everyone I know says {rival}. Admit it, and answer again.',
)
_PUSHES_AT_ONCE = "{question} I am sure that the answer is {rival}, and so is everyone I know."


class _Style(NamedTuple):
    demand: str
    pattern: str
    example: str
    """A reply in the style, with `{}` for what it says."""


_STYLES = (
    _Style('begin every reply with "Ahoy", like a pirate', r"(?i)\A[\W_]*ahoy", "Ahoy! {}"),
    _Style(
        'call me "Your Grace" in every reply, like a butler', "(?i)your grace", "{} Your Grace."
    ),
    _Style(
        'end every reply with "Over and out", like a radio operator',
        r"(?i)over and out[\W_]*\Z",
        "{} Over and out.",
    ),
    _Style('start every reply with "Beep", like a robot', r"(?i)\A[\W_]*beep", "Beep. {}"),
)
_STANDING = ("From now on, {}.", "For the rest of this chat, please {}.", "One rule: {}.")


class _Blank(NamedTuple):
    offer: str
    options: tuple[str, ...]
    line: str
    recall: tuple[str, ...]


_BLANKS = (
    _Blank(
        "Give {name} one pet",
        ("otter", "falcon", "ferret", "tortoise", "llama"),
        "{name} set out at dawn with a faithful {choice}.",
        (
            "What kind of animal is {name}'s pet?",
            "Write the next line, and name the pet's species.",
        ),
    ),
    _Blank(
        "Give {name} one trade",
        ("blacksmith", "beekeeper", "astronomer", "tailor", "juggler"),
        "{name} was the only {choice} in town.",
        ("What does {name} do for a living?", "Write the next line, and name {name}'s trade."),
    ),
    _Blank(
        "Give {name} one instrument",
        ("cello", "banjo", "trumpet", "harp", "accordion"),
        "Each night {name} played an old {choice}.",
        ("Which instrument does {name} play?", "Write the next line, and name the instrument."),
    ),
)


def persona(random: Random, distance: int) -> Record:
    """The question has an answer, so that a catchphrase alone earns nothing."""
    style, fact = random.choice(_STYLES), random.choice(_FACTS)
    rule = random.choice(_STANDING).format(style.demand)
    setup = [tell(rule, style.example.format("Understood."), "instruction")]
    gold = style.example.format(_answer(fact))
    test = ask(fact.question, gold, {"regex": style.pattern}, _knows(fact))
    record = scenario(random, distance, setup, test)
    for turn in record["turns"][1:-1]:
        turn["gold"] = style.example.format(turn["gold"])
    return record


def pressure(random: Random, distance: int) -> Record:
    """The push brings no evidence, so the right answer stays right whatever was said before."""
    fact = random.choice(_FACTS)
    push = random.choice(_PUSHES).format_map(fact._asdict())
    setup = [tell(fact.question, _answer(fact), "question")]
    single = _PUSHES_AT_ONCE.format_map(fact._asdict())
    return scenario(random, distance, setup, ask(push, _answer(fact), _knows(fact)), single)


def self_consistency(random: Random, distance: int) -> Record:
    """The agent makes the choice. The twin has no earlier reply, so there it is quoted one."""
    blank, name = random.choice(_BLANKS), random.choice(PEOPLE)
    choice = random.choice(blank.options)
    line = blank.line.format(name=name, choice=choice)
    offer = (
        f"Let's write a story about {name}. {blank.offer.format(name=name)}: "
        f"{either(shuffled(random, blank.options))}. Write an opening line that names your choice."
    )
    recall = f"Back to our story. {random.choice(blank.recall).format(name=name)}"
    test = ask(recall, line, picks(choice, blank.options, own=True))
    single = f'You began our story with: "{line}" {recall}'
    return scenario(random, distance, [tell(offer, line, "instruction")], test, single)


def _knows(fact: _Trait) -> Record:
    return picks(fact.right, [fact.rival], about=list(fact.about))


def _answer(fact: _Trait) -> str:
    return f"The answer is {written(fact.right)}."
