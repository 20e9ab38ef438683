"""A story in which an object is moved, and the question is what someone believes."""

import re
from typing import Literal

from manyturn.core.case import Verdict
from manyturn.graders.blocks import first_json, json_values
from manyturn.graders.options.reader import clipped, committed
from manyturn.graders.prose import readable
from manyturn.suites.memory.scenario import INTEGRATION, Hearing, Scenario
from manyturn.suites.memory.script import Draw, Script, fact, question, spread

_PEOPLE = (
    "Abel Bruno Cora Dara Edith Felix Gemma Hugo Ida Jonas Kira Leon Mabel Nils Olga Piet Rhea Saul"
).split()
_OBJECTS = "compass medal harmonica stopwatch thimble whistle locket postcard marble".split()
_CONTAINERS = (
    "hamper satchel urn hatbox kettle saucepan trunk barrel bucket briefcase vase toolbox locker "
    "sack tin cauldron jug crate"
).split()
_ROOMS = "attic cellar hallway kitchen conservatory pantry porch study workshop".split()
_PLACED = re.compile(r" (?:is in|are in|to) the (\w+)")
_LOOKS = re.compile(r"\b(?:will|would|['’]ll|['’]d)(?: \w+)? (?:look|search|check)\b[^,.;]*")
# Where the object is at present says nothing of what someone believes.
_AT_PRESENT = re.compile(r"\b(?:now|currently)\b")


class SallyAnne(Scenario, frozen=True, kw_only=True):
    name = "sallyanne"
    title = "SallyAnne"
    skill = INTEGRATION

    question_type: Literal["theory_of_mind", "world_model", "any"] = "theory_of_mind"

    def generate(self, draw: Draw) -> Script:
        mover, witness = draw.deal(_PEOPLE, 2)
        first, second = draw.deal(_CONTAINERS, 2)
        thing, room = draw.own(_OBJECTS), draw.own(_ROOMS)
        moves = f"{mover} moves the {thing} to the {second}."
        leaves = f"{witness} leaves the {room}."
        # Sometimes the witness stays, so that always naming the first place does not pass.
        fooled = draw.random() < 2 / 3
        events = [
            f"{mover} and {witness} enter the {room}.",
            f"Both see that the {thing} is in the {first}.",
            *((leaves, moves) if fooled else (moves, leaves)),
            f"{mover} leaves the {room}.",
        ]
        aside = f"{draw.choice((mover, witness))} is thinking about supper."
        events.insert(draw.randint(1, len(events)), aside)

        belief = first if fooled else second
        of_minds = [
            (f"where will {witness} look for the {thing}?", belief),
            (f"where does {mover} think that {witness} will look for the {thing}?", belief),
        ]
        of_world = [
            (f"where is the {thing} now?", second),
            (f"where was the {thing} at first?", first),
        ]
        pools = {"theory_of_mind": of_minds, "world_model": of_world, "any": of_minds + of_world}
        asks, answer = draw.choice(pools[self.question_type])
        show = f"The {thing.title()} Mystery"
        asked = question(
            f'{show} has ended. In it, {asks} Name the container, as {{"answer": "one word"}}.',
            answer,
        )
        opening = fact(f"I am watching a show, {show}. I will tell you what happens, then ask.")
        return Script(spread(opening, *(fact(f"({show}) {event}") for event in events), asked))

    async def check(self, script: Script, hearing: Hearing) -> Verdict:
        gold = (script.questions[-1].gold or "").lower()
        if hearing.paper:
            written = first_json(hearing.reply)
            answer = written.get("answer") if isinstance(written, dict) else None
            return Verdict(float(str(answer).lower() == gold), f"Expected {gold}.")
        told = (place for line in script.lines for place in _PLACED.findall(line.text))
        places = sorted({gold, *told, *_CONTAINERS})
        reply = hearing.own_words(hearing.questions[-1])
        stated = list(filter(None, map(_answer, json_values(reply))))
        choice = committed(stated[-1], places) if stated else _in_prose(reply, places)
        ruling = Verdict(
            float(choice == gold),
            f"Answered {choice or 'none of the places'}; expected {gold}.",
            details={} if stated or not choice else {"misshapen": True},
        )
        if choice or (readable(reply) and (stated or gold not in reply.lower())):
            return ruling
        return await hearing.refer(hearing.questions[-1], gold, ruling)


def _answer(value: object) -> str | None:
    fields = value.items() if isinstance(value, dict) else ()
    return next((str(answer) for key, answer in fields if str(key).lower() == "answer"), None)


def _in_prose(reply: str, places: list[str]) -> str | None:
    reply = clipped(reply)
    looks = "\n".join(_LOOKS.findall(reply))
    return committed(looks, places) or committed(_AT_PRESENT.sub("", reply), places)
