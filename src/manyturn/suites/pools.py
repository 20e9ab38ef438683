"""Word lists and small helpers that several generators share."""

from collections.abc import Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")

PEOPLE = (
    "Alice Amir Anna Ben Carla Chen Clara Daniel Diego Elena Emma Farah Felix Grace Hana Hugo "
    "Ines Ivan Jack Julia Kofi Lars Leila Lucy Marco Maya Nadia Noah Olga Omar Pablo Priya Rosa "
    "Sam Sofia Tariq Tom Vera Yuki Zoe"
).split()
CITIES = (
    "Athens Berlin Boston Cairo Chicago Delhi Denver Dublin Geneva Hanoi Lagos Lima Lisbon "
    "Madrid Milan Nairobi Osaka Oslo Perth Prague Quito Seattle Seoul Sydney Toronto Vienna "
    "Warsaw"
).split()
COLOURS = "black blue brown green orange pink purple red silver white yellow".split()
DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
# March and May are left out, because they are verbs too.
MONTHS = "January February April June July August September October November".split()


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def shuffled(random: Random, items: Sequence[T]) -> list[T]:
    return random.sample(items, len(items))
