"""Edits to a recorded conversation. An experiment is a list of them, stored as JSON.

Every edit names turns by their index in the recorded conversation, whatever other edits did.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.text import bulleted
from manyturn.core.transcript import Turn

NEUTRAL_REPLY = "OK."


class PlannedTurn(NamedTuple):
    """One turn of the edited conversation."""

    turn: Turn
    """The message to send, with its recorded reply."""
    source: int | None
    """The turn's index in the recorded conversation, or None for an added turn."""
    live: bool = False
    """The agent answers the turn anew."""
    shown: str | None = None
    """What later prompts show in place of the agent's reply."""
    afresh: bool = False
    """The agent forgets the turns before it."""

    def saying(self, text: str) -> "PlannedTurn":
        return self._replace(turn=replace(self.turn, user=text))


_Plan: TypeAlias = dict[int, list[PlannedTurn]]
"""A list for each recorded index: any turns added before that turn, then the turn itself."""


class _Edit(Struct, frozen=True, tag_field="edit"):
    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        raise NotImplementedError


class EndAfter(_Edit, frozen=True, tag="end-after"):
    turn: int

    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        Drop(tuple(range(self.turn + 1, len(recorded)))).apply(plan, recorded)


class Drop(_Edit, frozen=True, tag="drop"):
    turns: tuple[int, ...]

    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        for index in self.turns:
            plan.pop(index, None)


class AskAgain(_Edit, frozen=True, tag="ask-again"):
    """The agent answers these turns anew. The others keep their recorded replies."""

    turns: tuple[int, ...]

    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        for index in self.turns:
            plan[index][-1] = plan[index][-1]._replace(live=True)


class ReplaceReply(_Edit, frozen=True, tag="replace-reply"):
    turn: int
    text: str

    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        plan[self.turn][-1] = plan[self.turn][-1]._replace(shown=self.text)


class Merge(_Edit, frozen=True, tag="merge"):
    """The message `into` becomes a list of these messages and itself. They also stay in place."""

    turns: tuple[int, ...]
    into: int

    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        target = plan[self.into][-1]
        texts = [*(recorded[index].user for index in self.turns), target.turn.user]
        plan[self.into][-1] = target.saying(bulleted(texts))


class Join(_Edit, frozen=True, tag="join"):
    """The message `into` begins with these messages as they now stand, a paragraph for each."""

    turns: tuple[int, ...]
    into: int

    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        texts = (plan[index][-1].turn.user for index in (*self.turns, self.into))
        plan[self.into][-1] = plan[self.into][-1].saying("\n\n".join(texts))


class Reword(_Edit, frozen=True, tag="reword"):
    turn: int
    text: str

    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        plan[self.turn][-1] = plan[self.turn][-1].saying(self.text)


class Remind(_Edit, frozen=True, tag="remind"):
    """The message `into` begins by repeating these messages."""

    turns: tuple[int, ...]
    into: int

    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        target, texts = plan[self.into][-1], [recorded[index].user for index in self.turns]
        text = f"As I said earlier:\n{bulleted(texts)}\n\n{target.turn.user}"
        plan[self.into][-1] = target.saying(text)


class Repeat(_Edit, frozen=True, tag="repeat"):
    """A message is said again as a turn of its own, just before the turn `before`."""

    turn: int
    before: int

    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        text, time = recorded[self.turn].user, recorded[self.before].time
        added = Turn(user=text, reply=NEUTRAL_REPLY, kind="fact", time=time)
        plan[self.before].insert(-1, PlannedTurn(added, None))


class StartOver(_Edit, frozen=True, tag="start-over"):
    """The agent begins a new conversation with this turn."""

    turn: int

    def apply(self, plan: _Plan, recorded: Sequence[Turn]) -> None:
        plan[self.turn][-1] = plan[self.turn][-1]._replace(afresh=True)


Edit: TypeAlias = (
    EndAfter | Drop | AskAgain | ReplaceReply | Merge | Join | Reword | Remind | Repeat | StartOver
)


def apply_edits(recorded: Sequence[Turn], edits: Sequence[Edit]) -> list[PlannedTurn]:
    plan = {index: [_unedited(index, turn)] for index, turn in enumerate(recorded)}
    for edit in edits:
        edit.apply(plan, recorded)
    return [planned for group in plan.values() for planned in group]


def count_unchanged(recorded: Sequence[Turn], planned: Sequence[PlannedTurn]) -> int:
    """How many turns at the start are just as recorded, so that the journal can answer them."""
    pairs = enumerate(zip(planned, recorded, strict=False))
    return next((index for index, (new, old) in pairs if new != _unedited(index, old)), 0)


def _unedited(index: int, turn: Turn) -> PlannedTurn:
    shows_gold = turn.notes and turn.engine_notes.history
    return PlannedTurn(turn, index, shown=turn.gold if shows_gold else None)
