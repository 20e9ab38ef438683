"""What an agent shows its model of the history."""

from collections.abc import Callable, Sequence
from typing import Protocol

from manyturn.core.errors import unknown
from manyturn.core.messages import Message
from manyturn.core.model import Ask

DEFAULT = "all"


class Policy(Protocol):
    """One instance serves one conversation.

    It sees every turn again when a run resumes, and its calls are replayed, so it rebuilds its
    state without ever saving it. It reaches the agent's own model in the role `policy`.
    """

    async def show(self, history: Sequence[Message], ask: Ask) -> Sequence[Message]:
        """The messages to send. `history` ends with the one that awaits a reply."""


class All:
    async def show(self, history: Sequence[Message], ask: Ask) -> Sequence[Message]:
        return history


POLICIES: dict[str, Callable[[], Policy]] = {DEFAULT: All}


def find_policy(name: str) -> Callable[[], Policy]:
    if name not in POLICIES:
        raise unknown("policy", name, POLICIES)
    return POLICIES[name]
