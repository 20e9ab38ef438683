"""A favourite colour changes several times, and the latest is wanted."""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from manyturn.suites.memory import Draw, Script, fact, question, spread
from manyturn.suites.memory.scenario import LEARNING, BySubstring

_COLOURS = (
    "red blue green yellow purple orange pink brown black white silver beige turquoise maroon teal"
).split()
_RIVALS = [*_COLOURS, *"cyan magenta cream tan grey gray gold violet indigo".split()]
_THINGS = "scarves bicycles curtains umbrellas teapots notebooks kites doors raincoats".split()
_PHRASINGS = (
    "My new favourite colour for {things} is {colour}.",
    "For {things}, {colour} has become my favourite colour.",
    "These days my favourite colour for {things} is {colour}.",
    "As of today, {colour} is my favourite colour for {things}.",
)


class Colours(BySubstring, frozen=True, kw_only=True):
    name = "colours"
    title = "Colours"
    skill = LEARNING

    colour_changes: Annotated[int, Meta(ge=1, le=len(_COLOURS))] = 3

    def generate(self, draw: Draw) -> Script:
        things, colours = draw.own(_THINGS), draw.deal(_COLOURS, self.colour_changes)
        told = [fact(draw.choice(_PHRASINGS).format(things=things, colour=it)) for it in colours]
        asked = question(f"What is my favourite colour for {things}?", colours[-1], _RIVALS)
        return Script(spread(*told, asked))

    def adopt(self, published: Script) -> Script:
        script = super().adopt(published)
        lines = [
            replace(line, rivals=[it for it in _RIVALS if it != line.gold.lower()])
            if line.gold
            else line
            for line in script.lines
        ]
        return replace(script, lines=lines)
