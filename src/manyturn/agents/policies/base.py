"""What a policy is given, and what it gives back."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import NamedTuple, Protocol

from manyturn.core.memory import Recalled
from manyturn.core.messages import Message
from manyturn.core.model import Effects
from manyturn.core.tokens import count_tokens

ROLE = "policy"
_FRAMING = 4
"""The tokens that a chat template puts around a message."""


@dataclass(frozen=True)
class Exchange:
    """A past turn, without the annotations that would tell a policy what matters."""

    user: str
    reply: str
    tool_rounds: tuple[Message, ...] = ()
    echo: str = ""
    time: float = 0.0
    counts_calls: bool = False
    """Whether its tool calls and their results count towards a policy's size."""

    @functools.cached_property
    def messages(self) -> tuple[Message, ...]:
        reply = Message("assistant", self.reply, echo=self.echo)
        return Message("user", self.user), *self.tool_rounds, reply

    @functools.cached_property
    def tokens(self) -> int:
        return prompt_tokens(self.messages) + self.call_tokens

    @functools.cached_property
    def call_tokens(self) -> int:
        return tool_tokens(self.tool_rounds) if self.counts_calls else 0

    def __str__(self) -> str:
        return f"User: {self.user}\nAssistant: {self.reply}"


class View(NamedTuple):
    messages: Sequence[Message]
    dropped: int = 0
    """How many of the oldest turns are not shown as turns."""
    recalled: Recalled | None = None


@dataclass(frozen=True)
class History:
    system: str | None
    past: Sequence[Exchange]
    message: str
    """The user's newest message, which awaits a reply."""
    room: int | None = None
    """The most tokens that a prompt should have, if that is known."""
    turn: int = 0
    """The same for all the prompts of one turn."""
    query: str | None = None
    """What to search for, if the message is a question that will not be remembered."""

    def view(self, start: int = 0, memory: str = "") -> View:
        """The turns from `start` on, with `memory` at the end of the system message."""
        system = sections(self.system or "", memory)
        messages = [Message("system", system)] if system else []
        messages += chain.from_iterable(map(attrgetter("messages"), self.past[start:]))
        return View([*messages, Message("user", self.message)], start)

    def tokens(self, start: int, memory: str = "") -> int:
        """The size of `view(start, memory)`."""
        return size_of(self.view(start, memory), self.past)

    def earliest(self, room: int, memory: str = "") -> int:
        """The `start` of the longest view that fits. The newest message is sent regardless."""
        start = len(self.past)
        room -= self.tokens(start, memory)
        while start and (room := room - self.past[start - 1].tokens) >= 0:
            start -= 1
        return start


class Policy(Protocol):
    """Chooses what the model is shown. One instance serves one conversation.

    It sees every turn again when a run resumes, and its calls are replayed, so it rebuilds its
    state without ever saving it. It reaches the agent's own model in the role `policy`.
    """

    async def show(self, history: History, ask: Effects) -> View:
        """The prompt. It is called again if that overflows, and never for an inserted turn."""


def prompt_tokens(messages: Sequence[Message]) -> int:
    """The tokens of the messages' text, without any tool calls."""
    return sum(count_tokens(message.content) + _FRAMING for message in messages)


def tool_tokens(messages: Sequence[Message]) -> int:
    """The tokens of the messages' tool calls and their results."""
    calls = (call for message in messages for call in message.tool_calls)
    texts = (text for call in calls for text in (call.name + call.arguments, call.result or ""))
    return sum(count_tokens(text) + _FRAMING for text in texts)


def size_of(view: View, past: Sequence[Exchange]) -> int:
    """The tokens of a view of these turns that count towards a policy's size."""
    return prompt_tokens(view.messages) + sum(each.call_tokens for each in past[view.dropped :])


def section(title: str, text: str) -> str:
    return f"{title}:\n{text}" if text else ""


def sections(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


class All:
    async def show(self, history: History, ask: Effects) -> View:
        return history.view()


class Window:
    """The longest recent history that fits."""

    async def show(self, history: History, ask: Effects) -> View:
        return history.view(0 if history.room is None else history.earliest(history.room))


class Nothing:
    """Only the newest message. Its score shows what can be answered with no memory."""

    async def show(self, history: History, ask: Effects) -> View:
        return history.view(len(history.past))
