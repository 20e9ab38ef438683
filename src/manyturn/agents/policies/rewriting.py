"""Policies that rewrite the messages: the mitigations, and a user's own function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import asdict

from manyturn.agents.policies.base import ROLE, History, View
from manyturn.agents.policies.mitigations import REWRITE, Mitigation, consolidate
from manyturn.agents.policies.own import PolicyCalls
from manyturn.core.errors import Fault
from manyturn.core.job import Piece, as_pieces
from manyturn.core.messages import Message
from manyturn.core.model import Effects
from manyturn.core.plugins import validate
from manyturn.core.text import bulleted


@dataclass(frozen=True)
class Mitigating:
    mitigation: Mitigation

    async def show(self, history: History, ask: Effects) -> View:
        changed = self.mitigation(list(map(asdict, history.view().messages)))
        return View([Message(**message) for message in changed])


@dataclass
class PluginPolicy:
    """A user's function from messages to messages, sync or async.

    It need not give the same result twice, so each result is recorded, and replayed on resume.
    """

    name: str
    function: Callable[[list[dict[str, Any]]], Any]
    calls: PolicyCalls
    _latest: tuple[Sequence[Message], View] | None = None

    async def show(self, history: History, ask: Effects) -> View:
        whole = tuple(history.view().messages)
        if self._latest is None or self._latest[0] != whole:  # It is called once a turn.
            pieces = await ask.effect("view", whole, lambda: self._call(whole), list[Piece])
            parts = (
                [piece] if isinstance(piece, Message) else whole[slice(*piece)] for piece in pieces
            )
            self._latest = whole, View([message for part in parts for message in part])
        return self._latest[1]

    async def close(self) -> None:
        self.calls.close()

    async def _call(self, whole: tuple[Message, ...]) -> list[Piece]:
        """The function's result as slices of the history, which keeps the journal small."""
        outcome = await self.calls.run(
            "", lambda: self.function(list(map(msgspec.to_builtins, whole)))
        )
        what = f"What the policy {self.name} returned"
        messages = validate(outcome.value, tuple[Message, ...], what)
        if not any(message.role == "user" for message in messages):
            raise Fault(
                f"The policy {self.name} left no message of the user's. Keep at least the newest."
            )
        return list(as_pieces(messages, whole))


class Rewriting:
    """`consolidate`, with the agent's own model as the writer. If it fails, a list is sent."""

    async def show(self, history: History, ask: Effects) -> View:
        request = ""
        if history.past:
            said = bulleted([*(exchange.user for exchange in history.past), history.message])
            reply = await ask(ROLE, [Message("user", REWRITE + said)], example=said)
            request = "" if reply.flags else reply.text
        consolidating = Mitigating(lambda messages: consolidate(messages, lambda _: request))
        return await consolidating.show(history, ask)
