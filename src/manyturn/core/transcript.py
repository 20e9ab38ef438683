"""The record of a conversation: its turns, and all that the agent did in each."""

from collections.abc import Sequence
from typing import Any, Literal, Self, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.hashing import digest
from manyturn.core.memory import Recalled
from manyturn.core.messages import Flag, Message, ToolCall

N = TypeVar("N")

Kind = Literal["fact", "question", "instruction", "filler"]


class Round(Struct, frozen=True):
    """One response of the agent within a turn: what it thought, said and called, in that order."""

    reasoning: str = ""
    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    echo: str = ""
    """What the provider wants back with the calls, as in `Reply`."""

    def message(self) -> Message:
        return Message("assistant", self.text, self.tool_calls, self.echo)


class EngineNotes(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the engine adds to a turn's notes."""

    dropped: int = 0
    """How many of the oldest turns the policy left out of the prompt."""
    history: Literal["gold"] | None = None
    """Set if later prompts show the turn's gold reply in place of the agent's own."""
    afresh: bool = False
    """The agent began a new conversation with this turn."""
    setup_changes: str = ""
    """In the first turn: what the environment's `setup` changed, in `ToolCall.changes`'s form."""
    changes: str = ""
    """What changed in an external environment's state during the turn, outside any tool call."""
    recalled: Recalled | None = None
    """What the model was shown of a stored history, or of a memory system's results."""
    unanswered: str | None = None
    """Why a `query` got no reply, such as a search that failed. It is never the agent's 0."""


class RatingNotes(Struct, frozen=True, omit_defaults=True):
    rating: float | None = None
    """The rating that a real user gave the reply, in 0–1."""


class Turn(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A user's message, and all that the agent did until the user could speak again."""

    user: str
    reply: str
    """All the text that the user would see, including what was said between tool calls."""
    kind: Kind = "question"
    case: str | None = None
    """The case that the turn belongs to. Filler has none."""
    time: float = 0.0
    """Virtual seconds since the conversation began."""
    gold: str | None = None
    """A right reply, if the suite knows one."""
    inserted: bool = False
    """The reply was put into the history, and the agent did not write it."""
    tool_calls: tuple[ToolCall, ...] = ()
    """The calls of all rounds, in order."""
    rounds: tuple[Round, ...] = ()
    """The agent's responses in order. It is empty if the agent only gave one text."""
    latency: float = 0.0
    """Real seconds that the agent took."""
    flags: tuple[Flag, ...] = ()
    notes: dict[str, Any] = {}
    """What the suite and the engine noted, as JSON data. `read_notes` gives it a type."""

    def with_rounds(self, rounds: Sequence[Round]) -> Self:
        """A copy in which these responses make up `reply`, `tool_calls` and `rounds`."""
        first, *others = rounds
        if not (others or first.reasoning or first.tool_calls):
            return replace(self, reply=first.text, tool_calls=(), rounds=())
        return replace(
            self,
            reply="\n\n".join(each.text for each in rounds if each.text.strip()),
            tool_calls=tuple(call for each in rounds for call in each.tool_calls),
            rounds=tuple(rounds),
        )

    def with_reply_of(self, other: "Turn") -> Self:
        """A copy in which the agent did what it did in the other turn."""
        fields = ("reply", "tool_calls", "rounds", "flags", "latency")
        return replace(self, **{name: getattr(other, name) for name in fields})

    def all_rounds(self) -> Sequence[Round]:
        """`rounds`, or what `tool_calls` and `reply` amount to if it is empty."""
        return self.rounds or rounds_of(self.reply, self.tool_calls)

    @property
    def last_text(self) -> str:
        """The text of the agent's last response."""
        return self.rounds[-1].text if self.rounds else self.reply

    def read_notes(self, kind: type[N]) -> N:
        """The notes as a `Struct` of this type. Notes that it has no field for are ignored."""
        return msgspec.convert(self.notes, kind)

    @property
    def engine_notes(self) -> EngineNotes:
        return self.read_notes(EngineNotes)


def rounds_of(text: str, calls: tuple[ToolCall, ...] = (), reasoning: str = "") -> list[Round]:
    """The rounds of an agent that runs its own tools, and reports the calls with its answer."""
    return [Round(reasoning, "", calls), Round(text=text)] if calls else [Round(reasoning, text)]


class Transcript(Struct, frozen=True, kw_only=True):
    setting: str
    system: str | None = None
    turns: tuple[Turn, ...] = ()
    stop: str | None = None
    """Why the conversation ended."""

    @property
    def overflowed(self) -> bool:
        """Whether it ended because the history no longer fitted the agent's context."""
        return self.stop == Flag.OVERFLOW

    def messages(self) -> list[Message]:
        messages = [Message("system", self.system)] if self.system else []
        for turn in self.turns:
            messages += Message("user", turn.user), *map(Round.message, turn.all_rounds())
        return messages

    def text_digest(self) -> str:
        """A digest of each message of the user and the last text of each reply.

        Labels and diagnoses store it, to notice a conversation that has been played again since.
        """
        return digest([(turn.user, turn.last_text) for turn in self.turns]).hex()

    def memories(self, turn: int) -> tuple[str, ...] | None:
        """All that the memory system held at the turn with this index, if it has `memories()`."""
        filled_at = self.turns[turn].notes.get("recalled", {}).get("filled_at")
        for earlier in self.turns[turn::-1]:
            noted = earlier.notes.get("recalled", {})
            if noted.get("add_seconds") and noted.get("filled_at") == filled_at:
                return None if (held := noted.get("memories")) is None else tuple(held)
        return None

    def flags(self) -> tuple[Flag, ...]:
        return tuple(sorted({flag for turn in self.turns for flag in turn.flags}))
