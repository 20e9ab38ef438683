"""The two sides of a model call: what answers it, and how a suite, check or policy makes it."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol, TypeVar

from manyturn.core.messages import Flag, Message, Reply, Request, Usage

T = TypeVar("T")

TRIES = 3


class Model(ABC):
    """Anything that answers a request: a provider's model, the embedded one, a user's function."""

    label: str
    identity: dict[str, Any]
    """All that decides its replies. A run refuses to go on if this changes. Never a secret."""
    stateful = False
    """It keeps its own memory, so its history can be neither forked nor rewritten."""
    mutable = False
    """It can change while its identity stays the same."""
    restarts = 0
    """How many times a conversation may begin again after a `Restart`."""
    attended = False
    """A person answers at the terminal."""
    takes_system = True
    """It is sent the system message. A bot may take only what the user says."""
    reports_tools = True
    """If it cannot, a reply with no tool calls proves nothing."""
    runs_tools = False
    """It has its own loop, and calls tools through `Request.run_tool` before it replies."""
    sees_gold = False
    """It is given each turn's right reply, as the agents of an audit are."""
    reasons = False
    """It is known to reason before it replies. Of other models, the engine finds that out."""
    concurrency: int | None = None
    """The most conversations that it can usefully hold at once."""

    @abstractmethod
    async def complete(self, request: Request) -> Reply:
        """Raises `Fault` if this call cannot be answered, and `RunStopped` if none can."""

    def tune(self, request: Request) -> Request:
        """The request with the model's own settings in place of the run's."""
        return request

    def cap(self, request: Request) -> int:
        """The most output tokens that this request is really sent with."""
        return request.max_tokens

    def price(self, usage: Usage) -> float | None:
        """US dollars, or None if unknown."""
        return None

    def context(self) -> int | None:
        """The most tokens of prompt and reply together, or None if unknown."""
        return None

    def check(self) -> None:  # noqa: B027
        """Raises `InputError` for what is plainly missing, such as a key. Calls nothing."""

    async def start(self) -> None:  # noqa: B027
        """Gets ready for the first call."""

    async def close(self) -> None:  # noqa: B027
        """Undoes `start`."""

    def open_session(self, session: str) -> "Model":
        """The model that answers within one conversation."""
        return self

    async def close_session(self) -> None:  # noqa: B027
        """Undoes `open_session`, on the model that it returned."""


class Ask(Protocol):
    """How a policy, check or judge calls a model. The engine records each call."""

    def has(self, role: str) -> bool:
        """Whether the user named a model for this role."""

    async def __call__(
        self,
        role: str,
        messages: Sequence[Message],
        *,
        temperature: float = 0.0,
        max_tokens: int = 1000,
        schema: dict[str, Any] | None = None,
        example: str | None = None,
    ) -> Reply: ...


class Effects(Ask, Protocol):
    """`Ask`, and the same recording for outside work that is not a model's call."""

    async def effect(
        self, role: str, about: object, run: Callable[[], Awaitable[T]], kind: type[T]
    ) -> T:
        """The recorded result of the work that `about` describes, or else that of `run`."""


def role_slot(role: str, number: int) -> str:
    """The name of one of the models that share a role, as `judge#2` is in a panel of judges."""
    return role if number == 1 else f"{role}#{number}"


def role_of(slot: str) -> str:
    return slot.partition("#")[0]


def role_slots(ask: Ask, role: str) -> list[str]:
    return list(itertools.takewhile(ask.has, (role_slot(role, n) for n in itertools.count(1))))


async def until_read(
    send: Callable[[int], Awaitable[Reply]], read: Callable[[Reply], T | None]
) -> tuple[T | None, Reply]:
    """Asks until `read` understands a reply, and gives what it read (or None) and that reply.

    `send` is told how often it was called before. A replayed reply does not count as a try, so a
    resumed run or a rescore asks again.
    """
    asked = tries = 0
    while True:
        reply = await send(asked)
        asked, tries = asked + 1, tries + (not reply.replayed)
        hopeless = tries == TRIES or (tries and Flag.OVERFLOW in reply.flags)
        if (found := read(reply)) or hopeless:
            return found, reply


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """A JSON Schema in the strict form that providers' structured output wants."""
    required = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **required}
