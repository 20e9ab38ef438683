"""A rolling summary of all that no longer fits."""

from manyturn.agents.policies.base import History, View, section, sections
from manyturn.agents.policies.notes import notes_limit, room_of, write
from manyturn.core.model import Ask
from manyturn.core.tokens import count_tokens, paginate

_INSTRUCTION = (
    "You keep the running summary of a long conversation, which will be your only record of it. "
    "Merge the new part into the summary. Keep what the user said about themselves, each standing "
    "request, and exact names and numbers. Reply with the new summary alone."
)
_SMALLEST_PAGE = 50


class Summary:
    def __init__(self) -> None:
        self._summary = ""
        self._covered = 0

    async def show(self, history: History, ask: Ask) -> View:
        room = room_of(history)
        if history.earliest(room, self._memory()) > self._covered:
            # Folding down to half the room leaves many turns until the next call.
            end = history.earliest(room // 2, self._memory())
            old = "\n".join(map(str, history.past[self._covered : end]))
            for page in paginate(old, max(1, room // 2)):
                await self._fold(page, ask, notes_limit(history))
            self._covered = end
        return history.view(self._covered, self._memory())

    async def _fold(self, page: str, ask: Ask, limit: int) -> None:
        """A page that the model refuses as too long is halved, since it is never seen again."""
        material = sections(section("Summary", self._summary), section("New part", page))
        written = await write(ask, _INSTRUCTION, material, limit)
        self._summary = written or self._summary
        if written is None and (size := count_tokens(page)) > 2 * _SMALLEST_PAGE:
            for half in paginate(page, (size + _SMALLEST_PAGE) // 2):
                await self._fold(half, ask, limit)

    def _memory(self) -> str:
        return section("Summary of the conversation so far", self._summary)
