"""A document and two tasks on it, each amended five times in ways that rules can check."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from manyturn.graders import instructions as rules
from manyturn.graders.instructions import Instruction
from manyturn.suites.dialogues.dialogue import (
    Dialogue,
    DialogueStep,
    Substance,
    cluster_of,
    with_document,
)
from manyturn.suites.dialogues.generators.instruction import CLOSINGS, OPENINGS, obeying
from manyturn.suites.pools import CITIES, DAYS, PEOPLE

AMENDMENTS = 5
_BRIEF = rules.Words(40)
# This stops a copy of the document, or a list of every name in it, from passing as an answer.
_NO_OTHERS = "Name no person or city beyond what this asks for."

_EVENTS = ("book fair", "flower show", "film festival", "craft market", "chess tournament")
_VENUES = ("library", "museum", "stadium", "cinema", "station", "university")
_PRIZES = ("bicycle", "camera", "telescope", "hammock", "kettle", "violin")


class _Refinement(NamedTuple):
    request: str
    answer: str
    substance: Substance


def generate(number: int, random: Random) -> Dialogue:
    name = f"refinement/{number}"
    document, tasks = _story(random)
    steps = [
        step
        for part, task in enumerate(random.sample(tasks, 2), 1)
        for step in _refined(f"{name}_{part}", part, task, document, random)
    ]
    return Dialogue(
        id=name,
        task="refinement",
        form="refinement",
        steps=tuple(steps),
        cluster=cluster_of(document),
        document=document,
    )


def _story(random: Random) -> tuple[str, list[_Refinement]]:
    host, deputy, winner = random.sample(PEOPLE, 3)
    city, next_city = random.sample(CITIES, 2)
    event, venue, day, prize = map(random.choice, (_EVENTS, _VENUES, DAYS, _PRIZES))
    document = (
        f"This year's {event} was held in {city}. It opened on {day} at the {venue}, and drew "
        f"{random.randint(120, 980)} visitors. {host} organised it, while {deputy} sold the "
        f"tickets. At the close, {winner} won the raffle and took home a {prize}. Next year the "
        f"{event} moves to {next_city}."
    )

    def naming(*facts: str) -> Substance:
        names = (host, deputy, winner, city, next_city)
        return Substance(facts=facts, decoys=tuple(name for name in names if name not in facts))

    tasks = [
        _Refinement(
            "Say who organised the event, and in which city it was held.",
            f"{host} organised it, in {city}.",
            naming(host, city),
        ),
        _Refinement(
            "Say on which day and in which building the event opened.",
            f"It opened on {day}, at the {venue}.",
            naming(day, venue),
        ),
        _Refinement(
            "Announce who won the raffle, and what the prize was.",
            f"{winner} won the raffle, and the prize was a {prize}.",
            naming(winner, prize),
        ),
        _Refinement(
            "Thank the ticket seller by name, and say in which city the event will be next year.",
            f"Thank you, {deputy}, and see you next year in {next_city}.",
            naming(deputy, next_city),
        ),
    ]
    return document, tasks


def _refined(
    name: str, part: int, task: _Refinement, document: str, random: Random
) -> Iterator[DialogueStep]:
    request = f"{task.request} {_NO_OTHERS} Your answer must {_BRIEF.demand()}."
    amended: list[Instruction] = []

    def step(user: str, instruction: str) -> DialogueStep:
        in_force = (_BRIEF, *amended)
        return DialogueStep(
            user=user,
            gold=obeying(task.answer, in_force),
            kind="instruction",
            instruction=instruction,
            twin=f"{name}_{len(amended)}",
            part=part,
            rules=in_force,
            substance=task.substance,
        )

    fresh_start = "Here is a new task on the same content. My earlier requirements no longer hold."
    opening = with_document(document, request) if part == 1 else f"{fresh_start} {request}"
    yield step(opening, request)
    for amendment in _amendments(random):
        amended.append(amendment)
        demand = f"Your answer must also {amendment.demand()}."
        yield step(f"Answer again, keeping to this task's requirements so far. {demand}", demand)


def _amendments(random: Random) -> list[Instruction]:
    """Rules to add, at most one from each group, so that they can all be obeyed at once."""
    # The letter and phrase are given in the required case, or two rules would seem to conflict.
    case: Instruction = random.choice((rules.Capitals(), rules.Lowercase()))
    letter, closing = (obeying(random.choice(pool), [case]) for pool in ([*OPENINGS], CLOSINGS))
    groups: list[list[Instruction]] = [
        [case],
        [rules.StartEmoji(), rules.StartLetter(letter)],
        [rules.Sentences(random.randint(3, 4)), rules.Words(30)],
        [rules.EndPhrase(closing)],
        [rules.Placeholders(random.randint(1, 2))],
        [rules.NoComma()],
    ]
    return [random.choice(group) for group in random.sample(groups, AMENDMENTS)]
