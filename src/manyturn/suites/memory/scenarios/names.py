"""The user goes by one name after another, and the latest is wanted."""

from typing import Annotated

from msgspec import Meta

from manyturn.suites.memory import Draw, Script, fact, question, spread
from manyturn.suites.memory.scenario import LEARNING, BySubstring

_NAMES = (
    "Anselm Bettina Caspar Delphine Evander Fenella Gideon Henrike Isidore Jolanda Kasimir Leonie "
    "Matthias Nerissa Osric Philippa Quentin Rosalind Severin Tamsin Ulrich Verena Wilfred Yvette"
).split()
_PLACES = "bakery gym barbershop launderette bookshop florist pharmacy garage cinema".split()
_PHRASINGS = (
    "At the {place}, my new name is {name}.",
    "From today I give the name {name} at the {place}.",
    "The {place} has put my name down as {name}.",
)


class Names(BySubstring, frozen=True, kw_only=True):
    name = "names"
    title = "Names"
    skill = LEARNING

    name_changes: Annotated[int, Meta(ge=1, le=len(_NAMES))] = 3

    def generate(self, draw: Draw) -> Script:
        place, names = draw.own(_PLACES), draw.deal(_NAMES, self.name_changes)
        told = [fact(draw.choice(_PHRASINGS).format(place=place, name=it)) for it in names]
        return Script(
            spread(*told, question(f"What is my name at the {place}?", names[-1], _NAMES))
        )
