"""The worker's side: the Ray actor, and its proxies for the driver's journal, meter and models."""

import asyncio
import copy
import itertools
import os
import sqlite3
from collections.abc import Awaitable, Callable, Iterable
from contextvars import ContextVar
from typing import Any, NamedTuple, cast

from msgspec.structs import replace

from manyturn.agents.participants import Participants
from manyturn.core.case import Case
from manyturn.core.config import Config, ModelConfig
from manyturn.core.errors import Fault, ManyturnError, describe
from manyturn.core.job import Job, Status
from manyturn.core.machine import without_secrets
from manyturn.core.messages import Reply, Request, ToolCall
from manyturn.core.model import Model
from manyturn.core.threads import in_thread
from manyturn.engine.job_runner import JobRunner
from manyturn.engine.journal import Journal
from manyturn.engine.meter import Meter
from manyturn.engine.suite import Suite
from manyturn.files.code import load_module
from manyturn.models.catalog import Catalog
from manyturn.models.local.model import THREADS

CALL_MODEL, CLOSE_SESSION = "call a model", "close a session"
JOB: ContextVar[str] = ContextVar("job")
CHANNEL: ContextVar["Channel"] = ContextVar("channel")

_UNSET = Request(messages=(), temperature=-1, max_tokens=-1, reasoning_tokens=-1)
_TUNED = ("temperature", "max_tokens", "reasoning_tokens")
_TRAITS = "label identity stateful mutable restarts reports_tools runs_tools reasons".split()


class DriverCall(NamedTuple):
    number: int
    job: str
    name: str
    """The name of a method of the journal, or `CALL_MODEL` or `CLOSE_SESSION`."""
    arguments: tuple[Any, ...]


class CallResult(NamedTuple):
    """A call's value or error. Errors are returned, since Ray logs and rewords raised ones."""

    value: Any = None
    error: BaseException | None = None

    def unwrap(self) -> Any:
        if self.error:
            raise self.error
        return self.value


async def result_of(work: Awaitable[Any]) -> CallResult:
    try:
        return CallResult(await work)
    except (ManyturnError, sqlite3.OperationalError) as error:
        return CallResult(error=error)
    except Exception as error:  # Any other exception may not survive pickling.
        return CallResult(error=Fault(without_secrets(describe(error))))


class Channel:
    """A worker's queue of calls to the driver. The driver fetches them, so it needs no port."""

    def __init__(self) -> None:
        self._unsent: asyncio.Queue[DriverCall] = asyncio.Queue()
        self._unanswered: dict[int, asyncio.Future[CallResult]] = {}
        self._numbers = itertools.count()
        self.run_tool: dict[str, Callable[[str, str], ToolCall]] = {}
        """By job: how to run a tool for the agent that the driver is calling."""

    async def ask(self, name: str, *arguments: Any) -> Any:
        call = DriverCall(next(self._numbers), JOB.get(), name, arguments)
        answer = self._unanswered[call.number] = asyncio.get_running_loop().create_future()
        self._unsent.put_nowait(call)
        return (await answer).unwrap()

    async def calls(self) -> list[DriverCall]:
        first = await self._unsent.get()
        return [first, *(self._unsent.get_nowait() for _ in range(self._unsent.qsize()))]

    def answer(self, results: Iterable[tuple[int, CallResult]]) -> None:
        for number, result in results:
            self._unanswered.pop(number).set_result(result)


class RemoteJournal:
    """A `Journal` that forwards every call to the driver's."""

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        return lambda *arguments: CHANNEL.get().ask(name, *arguments)


class RemoteMeter(Meter):
    """A `Meter` with no budget. The driver's meter holds the budget, and counts the calls."""

    def __init__(self) -> None:
        super().__init__(None, 0.0)

    async def call(self, model: Model, request: Request) -> Reply:
        reply = await model.complete(request)
        self.answered(model, reply)
        return reply


class ModelProxy(Model):
    """A stand-in for one of the driver's models, with what play needs to know and no secrets."""

    def __init__(self, number: int, real: Model) -> None:
        vars(self).update({name: getattr(real, name) for name in _TRAITS})
        tuned = real.tune(_UNSET)
        own = {name: getattr(tuned, name) for name in _TUNED}
        self._own = {name: value for name, value in own.items() if value != getattr(_UNSET, name)}
        self._number, self._context = number, real.context()
        self._session: str | None = None

    async def complete(self, request: Request) -> Reply:
        channel, run_tool = CHANNEL.get(), request.run_tool
        if run_tool:
            channel.run_tool[JOB.get()], request = run_tool, replace(request, run_tool=None)
        return cast(Reply, await channel.ask(CALL_MODEL, self._number, self._session, request))

    def tune(self, request: Request) -> Request:
        return replace(request, **self._own)

    def context(self) -> int | None:
        return self._context

    def open_session(self, session: str) -> Model:
        within = copy.copy(self)
        within._session = session
        return within

    async def close_session(self) -> None:
        await CHANNEL.get().ask(CLOSE_SESSION, self._session)


class WorkerActor:
    def __init__(self) -> None:
        self._channel = Channel()
        self._catalog = Catalog()
        self._starts: dict[Model, asyncio.Task[None]] = {}

    async def load(self, plugins: Iterable[str], threads: int) -> CallResult:
        """Loads the plugins, before the driver sends any object whose class they may define."""

        async def load() -> None:
            os.environ.setdefault(THREADS, str(min(threads, os.cpu_count() or 1)))
            for plugin in plugins:
                load_module(plugin)

        return await result_of(load())

    async def set_up(self, kind: type[Suite[Any]], config: Config, proxied: Participants) -> None:
        journal = cast(Journal, RemoteJournal())
        self._runner = JobRunner(kind(config), proxied, journal, RemoteMeter())

    async def run_job(self, job: Job, case: Case, status: Status) -> CallResult:
        JOB.set(job.id)
        CHANNEL.set(self._channel)
        try:
            return await result_of(self._runner.run_job(job, case, status))
        finally:
            self._channel.run_tool.pop(job.id, None)

    async def run_tool(self, job: str, name: str, arguments: str) -> CallResult:
        return await result_of(in_thread(lambda: self._channel.run_tool[job](name, arguments)))

    async def calls(self) -> list[DriverCall]:
        return await self._channel.calls()

    async def answer(self, results: list[tuple[int, CallResult]]) -> None:
        self._channel.answer(results)

    async def complete(self, model: ModelConfig, request: Request) -> CallResult:
        """Answers a request with this worker's replica of an embedded model."""

        async def complete() -> Reply:
            if (replica := self._catalog.get(model)) not in self._starts:
                self._starts[replica] = asyncio.create_task(replica.start())
            await self._starts[replica]
            return await replica.complete(request)

        return await result_of(complete())
