"""A mitigation as a policy."""

from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import asdict

from manyturn.agents.policies.base import ROLE, History, View
from manyturn.agents.policies.mitigations import REWRITE, Mitigation, consolidate
from manyturn.core.errors import Fault
from manyturn.core.messages import Message
from manyturn.core.model import Ask
from manyturn.core.plugins import validate, wrap_errors
from manyturn.core.text import bulleted


@dataclass(frozen=True)
class Mitigating:
    mitigation: Mitigation

    async def show(self, history: History, ask: Ask) -> View:
        changed = self.mitigation(list(map(asdict, history.view().messages)))
        return View([Message(**message) for message in changed])


@dataclass(frozen=True)
class PluginPolicy:
    """One from another package."""

    name: str
    function: Mitigation

    async def show(self, history: History, ask: Ask) -> View:
        who = f"The policy {self.name}"
        with wrap_errors(who, Fault):
            changed = self.function(list(map(_plain, history.view().messages)))
        messages = validate(changed, list[Message], f"What {who.lower()} returned")
        if not any(it.role == "user" for it in messages):
            raise Fault(f"{who} left no message of the user's. Keep at least the newest.")
        return View(messages)


def _plain(message: Message) -> dict[str, Any]:
    plain: dict[str, Any] = msgspec.to_builtins(message)
    return plain


class Rewriting:
    """`consolidate`, with the agent's own model as the writer. If it fails, the list stands."""

    async def show(self, history: History, ask: Ask) -> View:
        request = ""
        if history.past:
            said = bulleted([*(it.user for it in history.past), history.message])
            reply = await ask(ROLE, [Message("user", REWRITE + said)], example=said)
            request = "" if reply.flags else reply.text
        return await Mitigating(lambda it: consolidate(it, lambda _: request)).show(history, ask)
