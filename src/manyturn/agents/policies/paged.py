"""In MemGPT's manner: the model edits a core memory that it always sees, and searches the rest."""

from typing import Any

from manyturn.agents.policies.archive import Archive
from manyturn.agents.policies.base import History, View, section, sections
from manyturn.agents.policies.notes import fill_in, latest, notes_limit, room_of
from manyturn.agents.policies.search import Index
from manyturn.core.model import Ask
from manyturn.core.tokens import count_tokens

_STEPS = 3
_BLANK = {"remember": [], "forget": [], "archive": [], "search": ""}
_INSTRUCTION = (
    "You manage an assistant's memory before it answers a new message. Core memory is small and "
    "always in view. The archive holds all older turns, and is seen only by searching. Reply with "
    'a JSON object. "remember" lists lines to add to core memory. "forget" lists its lines to '
    'remove, word for word. "archive" lists notes to file away. "search" is a query, whose '
    "results you will see next. Leave empty what you do not need."
)
_FULL = "Core memory is full, so your last lines went to the archive. Forget some to make room."


class Paged:
    def __init__(self, index: Index) -> None:
        self._archive = Archive(index)
        self._core: list[str] = []

    async def show(self, history: History, ask: Ask) -> View:
        room, limit = room_of(history), notes_limit(history)
        await self._archive.take(history.past, history.earliest(room // 2))
        queries: list[str] = []
        found = warning = ""
        for _ in range(_STEPS):
            searched = section("Searched for", "\n".join(queries))
            material = sections(self._memory(found), searched, warning, latest(history))
            form = await fill_in(ask, _INSTRUCTION, material, _BLANK, 2 * limit)
            warning = "" if await self._edit(form, limit) else _FULL
            if form["search"] and form["search"] not in queries:
                queries.append(form["search"])
                found = await self._archive.search(queries, room // 4)
            elif not warning:
                break
        return history.view(self._archive.turns, self._memory(found))

    async def _edit(self, form: dict[str, Any], limit: int) -> bool:
        """Whether all the new lines fitted."""
        self._core = [line for line in self._core if line not in form["forget"]]
        spilled: list[str] = []
        for line in form["remember"]:
            if line not in self._core:
                fits = count_tokens("\n".join([*self._core, line])) <= limit
                (self._core if fits else spilled).append(line)
        await self._archive.add([f"Note: {note}" for note in (*form["archive"], *spilled)])
        return not spilled

    def _memory(self, found: str) -> str:
        core = section("Core memory", "\n".join(self._core))
        return sections(core, section("Found in the archive, oldest first", found))
