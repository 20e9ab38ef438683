"""Ranking passages for a query, in an index that grows by the turn."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Protocol

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_]+")
_STOP_WORDS = frozenset(
    "a an and are as at be by did do for from has have i in is it me my of on or that the this to "
    "was we what which will with you your user assistant".split()
)
_K1, _B = 1.5, 0.75
_QUERY_TERMS = 32


class Index(Protocol):
    async def add(self, passages: Sequence[str]) -> None: ...

    async def rank(self, query: str, most: int) -> list[int]:
        """The passages' positions, best first."""


class Bm25:
    """Libraries index a corpus once, and doing that at every turn would be quadratic."""

    def __init__(self) -> None:
        self._postings: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._lengths: list[int] = []

    async def add(self, passages: Sequence[str]) -> None:
        for passage in passages:
            counts = Counter(_terms(passage))
            for term, count in counts.items():
                self._postings[term].append((len(self._lengths), count))
            self._lengths.append(counts.total())

    async def rank(self, query: str, most: int) -> list[int]:
        known = filter(None, map(self._postings.get, dict.fromkeys(_terms(query))))
        size, total = len(self._lengths), sum(self._lengths)
        scores: dict[int, float] = defaultdict(float)
        # Of a long query, the rarest terms say nearly all, and cost the least.
        for postings in sorted(known, key=len)[:_QUERY_TERMS]:
            rarity = math.log(1 + (size - len(postings) + 0.5) / (len(postings) + 0.5))
            for position, count in postings:
                length = 1 - _B + _B * self._lengths[position] * size / total
                scores[position] += rarity * count * (_K1 + 1) / (count + _K1 * length)
        return heapq.nlargest(most, scores, key=lambda position: (scores[position], position))


def _terms(text: str) -> list[str]:
    return [it.removesuffix("s") for it in _WORD.findall(text.casefold()) if it not in _STOP_WORDS]
