"""`search`, the built-in memory system. It needs no model, and has only `add` and `search`."""

from collections.abc import Mapping, Sequence

from manyturn.agents.policies.search import Bm25
from manyturn.core.memory import Entry


class KeywordSearch:
    def __init__(self) -> None:
        self._index = Bm25()
        self._lines: list[str] = []

    async def add(self, turns: Sequence[Mapping[str, str]]) -> None:
        lines = [str(Entry(**turn)) for turn in turns]
        self._lines += lines
        await self._index.add(lines)

    async def search(self, query: str, k: int) -> list[str]:
        return [self._lines[position] for position in await self._index.rank(query, k)]

    def memories(self) -> list[str]:
        return self._lines
