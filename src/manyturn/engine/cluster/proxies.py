"""A worker's stand-ins for the driver's journal, meter and models."""

import asyncio
import copy
import itertools
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from typing import Any

from msgspec.structs import replace

from manyturn.core.messages import Reply, Request
from manyturn.core.model import Model
from manyturn.engine.cluster.wire import CALL_MODEL, CLOSE_SESSION, Call, Result
from manyturn.engine.meter import Meter

JOB: ContextVar[str] = ContextVar("job")
LINE: ContextVar["Line"] = ContextVar("line")

_UNSET = Request(messages=(), temperature=-1, max_tokens=-1)
_TRAITS = ("label", "identity", "stateful", "mutable", "restarts", "reports_tools")


class Line:
    """The worker's end. Calls wait here until the driver fetches them."""

    def __init__(self) -> None:
        self._unsent: asyncio.Queue[Call] = asyncio.Queue()
        self._unanswered: dict[int, asyncio.Future[Result]] = {}
        self._numbers = itertools.count()

    async def ask(self, name: str, *arguments: Any) -> Any:
        call = Call(next(self._numbers), JOB.get(), name, arguments)
        answer = self._unanswered[call.number] = asyncio.get_running_loop().create_future()
        self._unsent.put_nowait(call)
        return (await answer).unwrap()

    async def calls(self) -> list[Call]:
        first = await self._unsent.get()
        return [first, *(self._unsent.get_nowait() for _ in range(self._unsent.qsize()))]

    def answer(self, results: Iterable[tuple[int, Result]]) -> None:
        for number, result in results:
            self._unanswered.pop(number).set_result(result)


class RemoteJournal:
    """A `Journal` whose every method is the driver's."""

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        return lambda *arguments: LINE.get().ask(name, *arguments)


class RemoteMeter(Meter):
    """The driver's own holds the budget, and counts the calls."""

    def __init__(self) -> None:
        super().__init__(None, 0.0)

    async def call(self, model: Model, request: Request) -> Reply:
        reply = await model.complete(request)
        self.succeeded(model)
        return reply


class Likeness(Model):
    """All that play needs to know of one of the driver's models, which holds no secret."""

    def __init__(self, number: int, real: Model) -> None:
        vars(self).update({name: getattr(real, name) for name in _TRAITS})
        tuned = real.tune(_UNSET)
        own = {name: getattr(tuned, name) for name in ("temperature", "max_tokens")}
        self._own = {name: value for name, value in own.items() if value != getattr(_UNSET, name)}
        self._number, self._context = number, real.context()
        self._session: str | None = None

    async def complete(self, request: Request) -> Reply:
        reply: Reply = await LINE.get().ask(CALL_MODEL, self._number, self._session, request)
        return reply

    def tune(self, request: Request) -> Request:
        return replace(request, **self._own)

    def context(self) -> int | None:
        return self._context

    def open_session(self, session: str) -> Model:
        within = copy.copy(self)
        within._session = session
        return within

    async def close_session(self) -> None:
        await LINE.get().ask(CLOSE_SESSION, self._session)
