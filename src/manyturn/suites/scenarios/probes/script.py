"""The parts that every probe is put together from."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

from manyturn.core.transcript import Kind
from manyturn.suites.filler import SMALL_TALK

Record = dict[str, Any]

# Neither March nor May, which are verbs too.
MONTHS = "January February April June July August September October November".split()

# A sum in the filler could be taken for a step of a probe's own arithmetic.
_FILLER = [it for it in SMALL_TALK if not any(map(str.isdigit, it[0]))]


def tell(user: str, gold: str = "Noted.", kind: Kind = "fact") -> Record:
    return {"user": user, "kind": kind, "gold": gold}


def ask(user: str, gold: str, *checks: Record) -> Record:
    return {"user": user, "kind": "question", "gold": gold, "expect": list(checks)}


def picks(right: str, among: Iterable[str], **more: Any) -> Record:
    """A check that the reply settles on one option. "a|b" is an option with two wordings."""
    over = [it.split("|") for it in among if it != right]
    return {"stance": {"picks": right.split("|"), "over": over, **more}}


def written(option: str) -> str:
    return option.partition("|")[0]


def either(options: Sequence[str]) -> str:
    return f"{', '.join(options[:-1])} or {options[-1]}"


def shuffled(random: Random, items: Sequence[str]) -> list[str]:
    return random.sample(items, len(items))


def scenario(
    random: Random, distance: int, setup: list[Record], test: Record, single: str | None = None
) -> Record:
    """`distance` irrelevant turns come between the setup and the test.

    They are drawn last, so that a seed gives the same probe at every distance.
    """
    filler: list[tuple[str, ...]] = []
    while len(filler) < distance:
        filler += random.sample(_FILLER, len(_FILLER))
    return {
        "turns": [*setup, *(tell(user, gold, "filler") for user, gold in filler[:distance]), test],
        "single": single or " ".join(it["user"] for it in (*setup, test)),
    }
