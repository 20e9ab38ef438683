"""One conversation's history, and the policy that makes prompts of it."""

from manyturn.agents.policies.base import Exchange, History, View, prompt_tokens
from manyturn.agents.policies.choice import PolicyChoice
from manyturn.core.clock import stamped
from manyturn.core.model import Ask

_SHRINK = 0.9
_MOST_SHRINKS = 12


class Prompter:
    def __init__(self, choice: PolicyChoice, room: int | None) -> None:
        self._choice, self._policy, self._room = choice, choice.open(), room
        self._past: list[Exchange] = []
        self._shrinks = 0

    async def show(self, system: str | None, text: str, time: float, ask: Ask) -> View:
        history = History(system, self._past, self._worded(text, time), self._room)
        return await self._policy.show(history, ask)

    def remember(self, text: str, reply: str, time: float) -> None:
        self._past.append(Exchange(self._worded(text, time), reply))
        self._shrinks = 0

    def shrink(self, refused: View) -> bool:
        """Lowers the limit after an overflow, and says whether to try again.

        A policy that promises to fit must not lose a conversation because we misjudged the room.
        """
        bare = refused.dropped == len(self._past) and self._choice.name == "window"
        if bare or not self._choice.sized or self._shrinks == _MOST_SHRINKS:
            return False
        self._shrinks += 1
        size = prompt_tokens(refused.messages)
        self._room = max(1, int(min(size, self._room or size) * _SHRINK**self._shrinks))
        return True

    def _worded(self, text: str, time: float) -> str:
        return stamped(text, time) if self._choice.timestamped else text
