"""`Prompter`, which holds one conversation's history and asks its policy for each prompt."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace

from manyturn.agents.policies.base import Exchange, History, View, size_of
from manyturn.agents.policies.choice import PolicyChoice
from manyturn.agents.policies.memory import Paged, Retrieval
from manyturn.agents.policies.rewriting import Mitigating, PluginPolicy, Rewriting
from manyturn.agents.policies.stored import StoredExchange, as_one_question
from manyturn.agents.policies.systems import Searching
from manyturn.core.memory import Entry
from manyturn.core.messages import Message
from manyturn.core.model import Effects
from manyturn.core.text import stamped

_SHRINK_BY = 0.9


class Prompter:
    def __init__(self, choice: PolicyChoice, room: int | None) -> None:
        self._choice, self._policy, self._room = choice, choice.open(), room
        self._earlier_room = room
        self._past: list[Exchange] = []
        self._stored: list[Message] = []
        self._turn = 0
        self._refused = math.inf
        """The size of the last prompt that overflowed in this turn."""

    async def show(self, system: str | None, text: str, time: float, ask: Effects) -> View:
        history = History(system, self._past, self._worded(text, time), self._room, self._turn)
        return await self._policy.show(history, ask)

    async def show_stored(self, system: str | None, text: str, query: str, ask: Effects) -> View:
        """The prompt for a question that is not remembered. A memory system is asked `query`."""
        history = History(system, self._past, text, self._room, self._turn, query)
        policy = self._policy
        if isinstance(policy, Mitigating | Rewriting):  # They only restate the user's requests.
            return as_one_question(history.view(), history, self._stored)
        if isinstance(policy, Retrieval | Paged):  # Their notes would remember the question.
            policy = copy.copy(policy)
        return as_one_question(await policy.show(history, ask), history, self._stored)

    def store(self, entries: Sequence[Entry]) -> None:
        session = len(self._past) + 1
        for entry in entries:
            self._past.append(StoredExchange(str(entry), "", entry=entry, session=session))
            self._stored += self._past[-1].messages

    def remember(self, exchange: Exchange, time: float) -> None:
        if self._choice.timestamped or self._choice.make:
            exchange = replace(exchange, user=self._worded(exchange.user, time), time=time)
        self._past.append(exchange)
        self.end_turn()

    def end_turn(self, fitted: bool = True) -> None:
        """Ends a turn. If no prompt `fitted`, the question was too long, so the limit goes back."""
        self._room = self._earlier_room = self._room if fitted else self._earlier_room
        self._turn += 1
        self._refused = math.inf

    def shrink(self, refused: View) -> bool:
        """Lowers the limit after an overflow, and says whether to try again.

        A policy that promises to fit must not lose a conversation because we misjudged the room.
        """
        size = size_of(refused, self._past)
        if not self._choice.sized or size >= self._refused:
            return False
        self._refused = size
        self._room = int(_SHRINK_BY * min(size, self._room or size)) or 1
        return True

    async def close(self) -> None:
        if isinstance(self._policy, Searching | PluginPolicy):
            await self._policy.close()

    def _worded(self, text: str, time: float) -> str:
        return stamped(text, time) if self._choice.timestamped else text
