"""Gold history: the agent answers each turn, and is then shown the right answer as its own."""

from collections.abc import Mapping
from typing import Any

from manyturn.core.errors import Fault
from manyturn.core.messages import Reply
from manyturn.core.transcript import Turn
from manyturn.engine.chat import Chat


class GoldChat(Chat):
    """The transcript keeps the agent's own reply, and notes where it was shown the gold one."""

    async def say(self, text: str, **annotations: Any) -> Reply:
        if self._agent and not self._agent.forkable:
            raise Fault(f"{self._agent.label} keeps its own history, so it cannot have a gold one.")
        return await super().say(text, **annotations)

    async def _append(self, turn: Turn, case: str | None, notes: Mapping[str, Any] | None) -> None:
        if not (turn.gold and self._prompter):
            await super()._append(turn, case, notes)
            return
        prompter, self._prompter = self._prompter, None  # It must not hear the agent's own reply.
        await super()._append(turn, case, {**(notes or {}), "history": "gold"})
        self._prompter = prompter
        prompter.remember(turn.user, turn.gold, self.time)
