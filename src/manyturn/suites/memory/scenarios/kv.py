"""Many pairs of random keys and values, in which one key must be followed to its end."""

import itertools
import uuid
from typing import Annotated

from msgspec import Meta

from manyturn.suites.memory import Draw, Script, fact, question, quiz
from manyturn.suites.memory.scenario import BySubstring

_PAIRS_A_LINE = 5


class KeyValue(BySubstring, frozen=True, kw_only=True):
    name = "kv"
    title = "Key Value"

    pairs: Annotated[int, Meta(ge=10, le=10_000)] = 140
    chain: Annotated[int, Meta(ge=1, le=10)] = 1
    """How many look-ups lead to the answer."""

    def generate(self, draw: Draw) -> Script:
        def fresh() -> str:
            return str(uuid.UUID(int=draw.getrandbits(128), version=4))

        chain = [fresh() for _ in range(self.chain + 1)]
        others = [(fresh(), fresh()) for _ in range(self.pairs - self.chain)]
        pairs = draw.sample([*itertools.pairwise(chain), *others], self.pairs)
        rows = [f"{key} -> {value}" for key, value in pairs]
        told = [
            fact("\n".join(["Store these pairs:", *rows[start : start + _PAIRS_A_LINE]]))
            for start in range(0, len(rows), _PAIRS_A_LINE)
        ]
        asked = question(
            f"Look up the key {chain[0]}. While its value is itself a key, look that up in turn. "
            "What is the final value?",
            chain[-1],
            [value for _, value in others],
        )
        return Script(quiz(told, [asked]))
