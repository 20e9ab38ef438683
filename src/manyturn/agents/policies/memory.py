"""Policies that keep a memory of old turns: a summary, retrieved passages, or notes.

Three follow the agents of *Beyond Prompts*: `Retrieval` is its LTM 2, `WithProfile` its LTM 1,
and `WithScratchpad` its LTM 3. `Paged` follows MemGPT.
"""

import json
from typing import Any

from manyturn.agents.policies.base import ROLE, History, View, section, sections
from manyturn.agents.policies.search import Archive, Index
from manyturn.core.messages import Flag, Message
from manyturn.core.model import Effects, object_schema
from manyturn.core.text import well_formed
from manyturn.core.tokens import clip, count_tokens, paginate

DEFAULT_ROOM = 16_000
_LONGEST_NOTES = 1000


def _room_of(history: History) -> int:
    return history.room or DEFAULT_ROOM


def _notes_limit(history: History) -> int:
    return max(16, min(_LONGEST_NOTES, _room_of(history) // 6))


def _latest(history: History) -> str:
    """The last turn and the new message, cut to leave room for notes and instructions."""
    share = _room_of(history) // 5
    before = clip(str(history.past[-1]), share) if history.past else ""
    return sections(
        section("The turn before", before), section("New message", clip(history.message, share))
    )


async def _write(ask: Effects, instruction: str, material: str, limit: int) -> str | None:
    """What the agent's model writes by the instruction, or None if the material was too long."""
    messages = [Message("system", instruction), Message("user", material)]
    reply = await ask(ROLE, messages, max_tokens=limit)
    return None if Flag.OVERFLOW in reply.flags else clip(reply.text.strip(), limit)


async def _fill_in(
    ask: Effects, instruction: str, material: str, blank: dict[str, Any], limit: int
) -> dict[str, Any]:
    """Has the model fill in `blank`, a form of strings and lists. Unreadable parts stay blank."""
    text, texts = {"type": "string"}, {"type": "array", "items": {"type": "string"}}
    schema = object_schema({name: texts if empty == [] else text for name, empty in blank.items()})
    messages = [Message("system", instruction), Message("user", material)]
    reply = await ask(ROLE, messages, max_tokens=limit, schema=schema, example=json.dumps(blank))
    try:
        given, _ = json.JSONDecoder(strict=False).raw_decode("{" + reply.text.partition("{")[2])
    except (ValueError, RecursionError):
        return blank
    return {
        name: _like(empty, well_formed(given.get(name)) or empty) for name, empty in blank.items()
    }


def _like(empty: object, value: object) -> str | list[str]:
    """The value as text or as a list of texts, whichever `empty` is."""
    if empty == []:
        return [str(_like("", item)) for item in (value if isinstance(value, list) else [value])]
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


_SUMMARISE = (
    "You keep the running summary of a long conversation, which will be your only record of it. "
    "Merge the new part into the summary. Keep what the user said about themselves, each standing "
    "request, and exact names and numbers. Reply with the new summary alone."
)
_SMALLEST_PAGE = 50


class RollingSummary:
    def __init__(self) -> None:
        self._summary = ""
        self._covered = 0

    async def show(self, history: History, ask: Effects) -> View:
        room = _room_of(history)
        if history.earliest(room, self._memory()) > self._covered:
            # Folding down to half the room leaves many turns until the next call.
            end = history.earliest(room // 2, self._memory())
            old = "\n".join(map(str, history.past[self._covered : end]))
            for page in paginate(old, max(1, room // 2)):
                await self._fold(page, ask, _notes_limit(history))
            self._covered = end
        return history.view(self._covered, self._memory())

    async def _fold(self, page: str, ask: Effects, limit: int) -> None:
        """Merges a page into the summary. A page that is too long is halved, so none is lost."""
        material = sections(section("Summary", self._summary), section("New part", page))
        written = await _write(ask, _SUMMARISE, material, limit)
        self._summary = written or self._summary
        if written is None and (size := count_tokens(page)) > 2 * _SMALLEST_PAGE:
            for half in paginate(page, (size + _SMALLEST_PAGE) // 2):
                await self._fold(half, ask, limit)

    def _memory(self) -> str:
        return section("Summary of the conversation so far", self._summary)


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

    async def show(self, history: History, ask: Effects) -> View:
        queries = [history.message, *await self._prepare(history, ask)]
        room, notes = _room_of(history), section("Your notes", self._notes)
        await self._archive.take(history.past, history.earliest(room // 2, notes))
        start = self._archive.turns
        spare = room - history.tokens(start, sections(notes, _EXCERPTS))
        found = await self._archive.search(queries, min(spare - 2, room // 2))
        return history.view(start, sections(notes, section(_EXCERPTS, found)))

    async def _prepare(self, history: History, ask: Effects) -> list[str]:
        """Renews the notes, and gives more queries."""
        return []


class WithProfile(Retrieval):
    async def _prepare(self, history: History, ask: Effects) -> list[str]:
        limit = _notes_limit(history)
        material = sections(section("Profile", self._notes), _latest(history))
        form = await _fill_in(ask, _PROFILE, material, {"queries": [], "profile": []}, 2 * limit)
        self._notes = clip("\n".join(form["profile"]), limit) or self._notes
        return list(form["queries"][:_MOST_QUERIES])


class WithScratchpad(Retrieval):
    async def _prepare(self, history: History, ask: Effects) -> list[str]:
        material = sections(section("Scratchpad", self._notes), _latest(history))
        self._notes = await _write(ask, _SCRATCHPAD, material, _notes_limit(history)) or self._notes
        return []


_STEPS = 3
_BLANK = {"remember": [], "forget": [], "archive": [], "search": ""}
_MANAGE_MEMORY = (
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

    async def show(self, history: History, ask: Effects) -> View:
        room, limit = _room_of(history), _notes_limit(history)
        await self._archive.take(history.past, history.earliest(room // 2))
        queries: list[str] = []
        found = warning = ""
        for _ in range(_STEPS):
            searched = section("Searched for", "\n".join(queries))
            material = sections(self._memory(found), searched, warning, _latest(history))
            form = await _fill_in(ask, _MANAGE_MEMORY, material, _BLANK, 2 * limit)
            warning = "" if await self._edit(form, limit, history.query is None) else _FULL
            if form["search"] and form["search"] not in queries:
                queries.append(form["search"])
                found = await self._archive.search(queries, room // 4)
            elif not warning:
                break
        return history.view(self._archive.turns, self._memory(found))

    async def _edit(self, form: dict[str, Any], limit: int, lasting: bool) -> bool:
        """Applies the form to core memory, and says whether all the new lines fitted."""
        self._core = [line for line in self._core if line not in form["forget"]]
        spilled: list[str] = []
        for line in form["remember"]:
            if line not in self._core:
                fits = count_tokens("\n".join([*self._core, line])) <= limit
                (self._core if fits else spilled).append(line)
        if lasting:
            await self._archive.add([f"Note: {note}" for note in (*form["archive"], *spilled)])
        return not spilled

    def _memory(self, found: str) -> str:
        core = section("Core memory", "\n".join(self._core))
        return sections(core, section("Found in the archive, oldest first", found))
