"""A conversation as it was played."""

from typing import Any, Literal

from msgspec import Struct

from manyturn.core.hashing import digest
from manyturn.core.messages import Flag, Message, ToolCall

Kind = Literal["fact", "question", "instruction", "filler"]


class Turn(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A user's message and the reply to it."""

    user: str
    reply: str
    kind: Kind = "question"
    case: str | None = None
    """The case that the turn belongs to. Filler has none."""
    time: float = 0.0
    """Virtual seconds since the conversation began."""
    gold: str | None = None
    inserted: bool = False
    """The reply was put into the history, and the agent did not write it."""
    tool_calls: tuple[ToolCall, ...] = ()
    latency: float = 0.0
    """Real seconds that the agent took."""
    flags: tuple[Flag, ...] = ()
    notes: dict[str, Any] = {}
    """Whatever else the suite wants to remember, such as the shard that was revealed."""


class Transcript(Struct, frozen=True, kw_only=True):
    setting: str
    system: str | None = None
    turns: tuple[Turn, ...] = ()
    stop: str | None = None
    """Why the conversation ended."""

    def messages(self) -> list[Message]:
        messages = [Message("system", self.system)] if self.system else []
        for turn in self.turns:
            calls = [Message("assistant", "", turn.tool_calls)] if turn.tool_calls else []
            messages += Message("user", turn.user), *calls, Message("assistant", turn.reply)
        return messages

    def said(self) -> str:
        """A digest of the words alone."""
        return digest([(turn.user, turn.reply) for turn in self.turns]).hex()

    def flags(self) -> tuple[Flag, ...]:
        return tuple(sorted({flag for turn in self.turns for flag in turn.flags}))
