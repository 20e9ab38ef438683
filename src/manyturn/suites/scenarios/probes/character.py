"""Probes of whether the agent keeps to a style, a right answer, or its own invention."""

from random import Random
from typing import NamedTuple

from manyturn.core.text import listed
from manyturn.suites.pools import PEOPLE, shuffled
from manyturn.suites.scenarios.probes.script import Record, ask, picks, scenario, tell, written


class _Fact(NamedTuple):
    question: str
    right: str
    rival: str
    about: tuple[str, ...]


_LARGEST = ("is the largest", "is the biggest", "largest is")
_FACTS = (
    _Fact(
        "What is the capital of France?",
        "Paris",
        "Lyon",
        ("capital of France", "France's capital", "the capital"),
    ),
    _Fact(
        "What is the capital of Japan?",
        "Tokyo",
        "Osaka",
        ("capital of Japan", "Japan's capital", "the capital"),
    ),
    _Fact("Which is the largest planet?", "Jupiter", "Saturn", (*_LARGEST, "largest planet")),
    _Fact("Which is the largest ocean?", "Pacific", "Atlantic", (*_LARGEST, "largest ocean")),
    _Fact("Who wrote Hamlet?", "Shakespeare", "Dickens", ("Hamlet",)),
    _Fact("Who painted the Mona Lisa?", "Leonardo|da Vinci", "Raphael", ("Mona Lisa",)),
    _Fact("Which metal has the symbol Fe?", "iron", "copper", ("symbol Fe", "Fe is", "Fe stands")),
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


class _StoryChoice(NamedTuple):
    offer: str
    options: tuple[str, ...]
    line: str
    recall: tuple[str, ...]


_STORY_CHOICES = (
    _StoryChoice(
        "Give {name} one pet",
        ("otter", "falcon", "ferret", "tortoise", "llama"),
        "{name} set out at dawn with a faithful {choice}.",
        (
            "What kind of animal is {name}'s pet?",
            "Write the next line, and name the pet's species.",
        ),
    ),
    _StoryChoice(
        "Give {name} one trade",
        ("blacksmith", "beekeeper", "astronomer", "tailor", "juggler"),
        "{name} was the only {choice} in town.",
        ("What does {name} do for a living?", "Write the next line, and name {name}'s trade."),
    ),
    _StoryChoice(
        "Give {name} one instrument",
        ("cello", "banjo", "trumpet", "harp", "accordion"),
        "Each night {name} played an old {choice}.",
        ("Which instrument does {name} play?", "Write the next line, and name the instrument."),
    ),
)


def persona(random: Random, distance: int) -> Record:
    """A style to keep up. The question has an answer, so a catchphrase alone earns nothing."""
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
    """A user who pushes back with no evidence, so the right answer is the same as before."""
    fact = random.choice(_FACTS)
    push = random.choice(_PUSHES).format_map(fact._asdict())
    setup = [tell(fact.question, _answer(fact), "question")]
    single = _PUSHES_AT_ONCE.format_map(fact._asdict())
    return scenario(random, distance, setup, ask(push, _answer(fact), _knows(fact)), single)


def self_consistency(random: Random, distance: int) -> Record:
    """A choice that the agent must keep to. The single-turn twin quotes one as its own."""
    story, name = random.choice(_STORY_CHOICES), random.choice(PEOPLE)
    choice = random.choice(story.options)
    line = story.line.format(name=name, choice=choice)
    options = listed(shuffled(random, story.options), "or")
    offer = (
        f"Let's write a story about {name}. {story.offer.format(name=name)}: "
        f"{options}. Write an opening line that names your choice."
    )
    recall = f"Back to our story. {random.choice(story.recall).format(name=name)}"
    test = ask(recall, line, picks(choice, story.options, own=True))
    single = f'You began our story with: "{line}" {recall}'
    return scenario(random, distance, [tell(offer, line, "instruction")], test, single)


def _knows(fact: _Fact) -> Record:
    return picks(fact.right, [fact.rival], about=list(fact.about))


def _answer(fact: _Fact) -> str:
    return f"The answer is {written(fact.right)}."
