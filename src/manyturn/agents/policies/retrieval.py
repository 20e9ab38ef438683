"""Recent turns in half the prompt, and older passages that bear on the message in the rest.

These follow the agents of *Beyond Prompts*: `Retrieval` is its LTM 2, `WithProfile` its LTM 1,
and `WithScratchpad` its LTM 3.
"""

from manyturn.agents.policies.archive import Archive
from manyturn.agents.policies.base import History, View, prompt_tokens, section, sections
from manyturn.agents.policies.notes import fill_in, latest, notes_limit, room_of, write
from manyturn.agents.policies.search import Index
from manyturn.core.model import Ask
from manyturn.core.tokens import clip

_EXCERPTS = "Excerpts from earlier in this conversation, oldest first"
_MOST_QUERIES = 4
_PROFILE = (
    "You prepare an assistant to answer a new message. Reply with a JSON object. Under "
    '"queries", list up to four searches of the earlier conversation that would help. Under '
    '"profile", list all the lasting facts about the user, one a string, brought up to date.'
)
_SCRATCHPAD = (
    "You keep a scratchpad for an assistant that forgets old messages. Bring it up to date: "
    "facts about the user, lists, standing requests and open tasks. Reply with the whole new "
    "scratchpad alone."
)


class Retrieval:
    def __init__(self, index: Index) -> None:
        self._archive = Archive(index)
        self._notes = ""

    async def show(self, history: History, ask: Ask) -> View:
        queries = [history.message, *await self._prepare(history, ask)]
        room, notes = room_of(history), section("Your notes", self._notes)
        await self._archive.take(history.past, history.earliest(room // 2, notes))
        start = self._archive.turns
        spare = room - prompt_tokens(history.view(start, sections(notes, _EXCERPTS)).messages)
        found = await self._archive.search(queries, min(spare - 2, room // 2))
        return history.view(start, sections(notes, section(_EXCERPTS, found)))

    async def _prepare(self, history: History, ask: Ask) -> list[str]:
        """Renews the notes, and gives more queries."""
        return []


class WithProfile(Retrieval):
    async def _prepare(self, history: History, ask: Ask) -> list[str]:
        limit = notes_limit(history)
        material = sections(section("Profile", self._notes), latest(history))
        form = await fill_in(ask, _PROFILE, material, {"queries": [], "profile": []}, 2 * limit)
        self._notes = clip("\n".join(form["profile"]), limit) or self._notes
        return list(form["queries"][:_MOST_QUERIES])


class WithScratchpad(Retrieval):
    async def _prepare(self, history: History, ask: Ask) -> list[str]:
        material = sections(section("Scratchpad", self._notes), latest(history))
        self._notes = await write(ask, _SCRATCHPAD, material, notes_limit(history)) or self._notes
        return []
