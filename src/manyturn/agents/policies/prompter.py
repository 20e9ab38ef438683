"""One conversation's history, and the policy that makes prompts of it."""

import math
from collections.abc import Sequence

from manyturn.agents.policies.base import Exchange, History, View, prompt_tokens
from manyturn.agents.policies.choice import PolicyChoice
from manyturn.core.clock import stamped
from manyturn.core.messages import Message
from manyturn.core.model import Ask

_SHRINK = 0.9


class Prompter:
    def __init__(self, choice: PolicyChoice, room: int | None) -> None:
        self._choice, self._policy, self._room = choice, choice.open(), room
        self._past: list[Exchange] = []
        self._refused = math.inf
        """The size of the last prompt that overflowed in this turn."""

    async def show(self, system: str | None, text: str, time: float, ask: Ask) -> View:
        history = History(system, self._past, self._worded(text, time), self._room)
        return await self._policy.show(history, ask)

    def remember(self, text: str, reply: str, time: float, tool_rounds: Sequence[Message]) -> None:
        self._past.append(Exchange(self._worded(text, time), reply, tuple(tool_rounds)))
        self._refused = math.inf

    def shrink(self, refused: View) -> bool:
        """Lowers the limit after an overflow, and says whether to try again.

        A policy that promises to fit must not lose a conversation because we misjudged the room.
        """
        size = prompt_tokens(refused.messages)
        if not self._choice.sized or size >= self._refused:
            return False
        self._refused = size
        self._room = int(_SHRINK * min(size, self._room or size)) or 1
        return True

    def _worded(self, text: str, time: float) -> str:
        return stamped(text, time) if self._choice.timestamped else text
