"""The policy that shows a model what a memory system finds. A system has `add` and `search`."""

import asyncio
import inspect
import itertools
import logging
from collections.abc import Callable, Iterator, KeysView, Sequence, ValuesView
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from manyturn.agents.policies.base import Exchange, History, View
from manyturn.agents.policies.own import PolicyCalls, TimedOut
from manyturn.agents.policies.stored import StoredExchange, line_tokens, memory_section
from manyturn.core.errors import Fault
from manyturn.core.hashing import digest
from manyturn.core.machine import key_hider
from manyturn.core.memory import Entry, Recalled
from manyturn.core.messages import MAX_REPLY_BYTES
from manyturn.core.model import Effects
from manyturn.core.text import moment
from manyturn.core.threads import CallOutcome
from manyturn.core.tokens import clip

log = logging.getLogger("manyturn")

DEFAULT_SIZE = 2000
_MOST_TIMEOUTS = 3
"""After this many searches in a row have timed out, a history's other questions do not wait."""


class _Search(Struct, frozen=True, omit_defaults=True):
    """A search as the journal holds it, with the calls of `add` that had to come before it."""

    texts: tuple[str, ...]
    seconds: float
    add_seconds: tuple[float, ...] = ()
    filled_at: int = 0
    memories: tuple[str, ...] | None = None


class Searching:
    """Shows what one instance of a memory system finds for each message.

    The instance is made, and given the history, only when a search is not in the journal.
    """

    def __init__(
        self, name: str, make: Callable[[], Any], k: int, calls: PolicyCalls, warned: set[str]
    ) -> None:
        """`warned` is shared by a policy's histories, so that each warning is given once."""
        self._name, self._make, self._k = name, make, k
        self._calls, self._warned = calls, warned
        self._system: Any = None
        self._added = self._digested = self._timeouts = self._filled_at = 0
        self._digest = b""
        self._broken: Fault | None = None
        self._latest: tuple[int, _Search] | None = None
        self._add_seconds: list[float] = []
        self._memories: tuple[str, ...] | None = None

    async def show(self, history: History, ask: Effects) -> View:
        if self._latest is None or self._latest[0] != history.turn:  # One search a turn.
            query = history.message if history.query is None else history.query
            about = (self._digest_of(history.past), query, self._k)
            found = await ask.effect("search", about, lambda: self._search(history, query), _Search)
            self._latest = history.turn, found
        found, room = self._latest[1], history.room or DEFAULT_SIZE
        start = history.earliest(room // 2) if history.query is None else len(history.past)
        in_view = {str(entry) for entry in _entries(history.past, start)}
        texts = [text for text in dict.fromkeys(found.texts) if text not in in_view]
        spare = room - history.tokens(start, memory_section(["."]))
        shown = _fitting(texts[: self._k], spare)
        recalled = Recalled(
            texts=shown,
            left_out=len(texts) - len(shown),
            search_seconds=found.seconds,
            add_seconds=found.add_seconds,
            filled_at=found.filled_at,
            memories=found.memories,
        )
        return history.view(start, memory_section(shown))._replace(recalled=recalled)

    async def close(self) -> None:
        try:
            if callable(close := getattr(self._system, "close", None)):
                await self._calls.run("close", close)
        except Fault as fault:  # The answers stand. After Ctrl-C, it may only have been busy.
            if not ((task := asyncio.current_task()) and task.cancelling()):
                self._warn(str(fault))
        finally:
            self._calls.close()

    def _warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning("%s", message)

    def _digest_of(self, past: Sequence[Exchange]) -> bytes:
        for entry in _entries(past, self._digested):
            self._digest = digest(self._digest, entry)
        self._digested = len(past)
        return self._digest

    async def _search(self, history: History, query: str) -> _Search:
        if self._broken:
            raise self._broken
        try:
            await self._catch_up(history)
        except Fault as fault:  # A system that lacks part of the history must not be scored.
            self._broken = fault
            raise
        try:
            outcome = await self._call("search", query, self._k)
        except TimedOut as fault:
            self._timeouts += 1
            self._broken = fault if self._timeouts == _MOST_TIMEOUTS else None
            raise
        texts, seconds = self._texts("search", outcome.value), outcome.seconds
        if sum(map(len, texts)) > MAX_REPLY_BYTES:
            limit = MAX_REPLY_BYTES // 2**20
            raise Fault(f"`search` of {self._name} returned over {limit} MiB, the limit.")
        if len(texts) > self._k:
            self._warn(
                f"`search` of {self._name} returned more texts than k, so only the first "
                f"{self._k:,} are used. To use more, give the policy the option k=N."
            )
        if self._add_seconds and history.query is not None:
            self._filled_at = history.turn
        found = _Search(texts, seconds, tuple(self._add_seconds), self._filled_at, self._memories)
        self._timeouts, self._add_seconds, self._memories = 0, [], None
        return found

    async def _catch_up(self, history: History) -> None:
        """Gives the system the turns that it lacks."""
        if self._system is None:
            self._system = (await self._calls.run("__init__", self._make)).value
            if not hasattr(self._system, "search"):
                raise Fault(f"{self._name} takes no messages, and gives no memory system either.")
        if self._added == len(history.past):
            return
        for session in _sessions(history.past, self._added):
            self._add_seconds.append((await self._call("add", list(map(asdict, session)))).seconds)
        self._added = len(history.past)
        if history.query is not None and callable(getattr(self._system, "memories", None)):
            try:
                held = (await self._call("memories")).value
                self._memories = None if held is None else self._texts("memories", held)
            except Fault as fault:  # No score depends on it.
                self._warn(f"{fault} A diagnosis will not tell storing from retrieving.")

    async def _call(self, method: str, *arguments: Any) -> CallOutcome[Any]:
        def call() -> Any:
            result = getattr(self._system, method)(*arguments)
            if inspect.isasyncgen(result):
                return _collected(result)
            return list(result) if isinstance(result, Iterator | ValuesView | KeysView) else result

        return await self._calls.run(method, call)

    def _texts(self, method: str, given: Any) -> tuple[str, ...]:
        is_list = isinstance(given, list | tuple)
        if wrong := [item for item in given if not isinstance(item, str)] if is_list else [given]:
            kind = "None" if wrong[0] is None else f"a {type(wrong[0]).__name__}"
            raise Fault(
                f"`{method}` of {self._name} returned {'a list with ' * is_list}{kind}. "
                "Return a list of strings."
            )
        return tuple(map(key_hider(), (text for text in given if text.strip())))


async def _collected(items: Any) -> list[Any]:
    return [item async for item in items]


def _fitting(texts: Sequence[str], room: int) -> tuple[str, ...]:
    """The texts that fit, with earlier ones first. One that is longer than all the room is cut."""
    chosen, spare = [], room
    for text in texts:
        size = line_tokens(text)
        if size > room and spare > 2:
            text, size = f"{clip(text, spare - 2)}…", spare
        if size <= spare:
            chosen.append(text)
            spare -= size
    return tuple(chosen)


def _entries(past: Sequence[Exchange], start: int) -> Iterator[Entry]:
    return itertools.chain.from_iterable(_sessions(past, start))


def _sessions(past: Sequence[Exchange], start: int) -> Iterator[list[Entry]]:
    """What each call of `add` gets: a stored session, or the two sides of a played turn."""
    numbered = enumerate(past[start:], start + 1)
    for session, group in itertools.groupby(numbered, lambda pair: getattr(pair[1], "session", 0)):
        if session:
            yield [each.entry for _, each in group if isinstance(each, StoredExchange)]
            continue
        for number, exchange in group:
            time = f"{moment(exchange.time):%Y-%m-%d %H:%M}"
            sides = {"user": exchange.user, "assistant": exchange.reply}
            yield [
                Entry(id=f"{number}:{speaker}", speaker=speaker, text=text, time=time)
                for speaker, text in sides.items()
            ]
