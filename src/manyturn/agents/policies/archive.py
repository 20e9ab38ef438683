"""Turns that have left the prompt, cut into passages that can be searched."""

import itertools
from collections.abc import Sequence

from manyturn.agents.policies.base import Exchange
from manyturn.agents.policies.search import Index
from manyturn.core.tokens import count_tokens, paginate

_PASSAGE = 128
_CANDIDATES = 100


class Archive:
    def __init__(self, index: Index) -> None:
        self.turns = 0
        """How many of the oldest turns it holds."""
        self._index = index
        self._passages: list[str] = []

    async def take(self, past: Sequence[Exchange], end: int) -> None:
        """Makes sure that it holds the turns before `end`."""
        await self.add([str(exchange) for exchange in past[self.turns : end]])
        self.turns = max(self.turns, end)

    async def add(self, texts: Sequence[str]) -> None:
        passages = [page.strip() for text in texts for page in paginate(text, _PASSAGE)]
        self._passages += passages
        await self._index.add(passages)

    async def search(self, queries: Sequence[str], room: int) -> str:
        """The best passages that fit, oldest first. The queries take turns to choose."""
        rankings = [await self._index.rank(query, _CANDIDATES) for query in queries]
        chosen = []
        for position in dict.fromkeys(itertools.chain(*itertools.zip_longest(*rankings))):
            if (
                position is not None
                and (size := count_tokens(self._passages[position]) + 1) <= room
            ):
                chosen.append(position)
                room -= size
        return "\n\n".join(self._passages[position] for position in sorted(chosen))
