"""The parts that every probe is put together from."""

from collections.abc import Iterable
from random import Random
from typing import Any

from manyturn.core.transcript import Kind
from manyturn.suites.filler import SMALL_TALK
from manyturn.suites.pools import shuffled

Record = dict[str, Any]

# A sum in the filler could be taken for a step of a probe's own arithmetic.
_FILLER = [exchange for exchange in SMALL_TALK if not any(map(str.isdigit, exchange[0]))]


def tell(user: str, gold: str = "Noted.", kind: Kind = "fact") -> Record:
    return {"user": user, "kind": kind, "gold": gold}


def ask(user: str, gold: str, *checks: Record) -> Record:
    return {"user": user, "kind": "question", "gold": gold, "expect": list(checks)}


def picks(right: str, among: Iterable[str], **more: Any) -> Record:
    """A check that the reply settles on one option. "a|b" is an option with two wordings."""
    over = [option.split("|") for option in among if option != right]
    return {"stance": {"picks": right.split("|"), "over": over, **more}}


def written(option: str) -> str:
    return option.partition("|")[0]


def scenario(
    random: Random, distance: int, setup: list[Record], test: Record, single: str | None = None
) -> Record:
    """A probe, with `distance` irrelevant turns between the setup and the test.

    Those turns are drawn last, so that a seed gives the same probe at every distance.
    """
    filler: list[tuple[str, ...]] = []
    while len(filler) < distance:
        filler += shuffled(random, _FILLER)
    return {
        "turns": [*setup, *(tell(user, gold, "filler") for user, gold in filler[:distance]), test],
        "single": single or " ".join(turn["user"] for turn in (*setup, test)),
    }
