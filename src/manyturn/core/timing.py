"""Timing a reply, limiting the time of a user's code, and keeping our own work out of both.

A reply that arrives while the event loop is busy is noticed late, and nobody can tell how late.
Subtracting the busy time would make a slow agent look fast. So nothing is subtracted, and slow
work runs beside the loop instead.
"""

import asyncio
import contextlib
import inspect
import numbers
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from manyturn.core.errors import InputError
from manyturn.core.threads import CallOutcome, CallThread, discard_coroutine

T = TypeVar("T")

DEFAULT_LIMIT = 600.0
_SECONDS_FOR_A_STUCK_THREAD = 1.0
_SWITCH_INTERVAL = 0.0001


class Stopwatch:
    """Measures the seconds from its creation."""

    def __init__(self) -> None:
        self._began = time.perf_counter()

    def seconds(self) -> float:
        return time.perf_counter() - self._began


@dataclass
class _Grading:
    thread: CallThread = field(default_factory=CallThread)
    locks: dict[str, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    mostly_waits: dict[str, bool] = field(default_factory=dict)
    """By the name of a user's check: whether its latest call left the processor idle."""


# A cluster's worker has none, since it times no reply.
_grading: ContextVar[_Grading | None] = ContextVar("grading", default=None)


@contextlib.contextmanager
def grading_beside_the_loop() -> Iterator[None]:
    """Gives the jobs in this context one thread to grade in. More would crowd the loop out."""
    interval, token = sys.getswitchinterval(), _grading.set(grading := _Grading())
    # By default, the loop would wait 5 ms for the interpreter's lock after each read and write.
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        _grading.reset(token)
        grading.thread.close()


async def beside_the_loop(call: Callable[[], T]) -> T:
    grading = _grading.get()
    return await grading.thread.run(call) if grading else call()


async def run_users_check(name: str, call: Callable[[], Any], limit: float) -> CallOutcome[Any]:
    """Runs a check in a thread of its own, and raises `TimeoutError` if it passes the limit.

    One that computes runs once at a time, which is no slower and spares the loop. Once it is seen
    to wait, as for a server, its calls run side by side.
    """
    grading, busy = _grading.get(), 0.0

    def measured() -> Any:
        nonlocal busy
        try:
            return call()
        finally:
            busy = time.thread_time()

    async def run() -> CallOutcome[Any]:
        stopwatch = Stopwatch()
        try:
            with contextlib.closing(TimedCalls(limit)) as calls:
                return await calls.run(measured)
        finally:
            if grading:
                grading.mostly_waits[name] = stopwatch.seconds() > max(0.01, 10 * busy)

    if grading and not grading.mostly_waits.get(name):
        async with grading.locks[name]:
            if not grading.mostly_waits.get(name):
                return await run()
    return await run()


def time_limit(code: object, name: str) -> float:
    """The seconds that one call of a user's function or class may take: its `timeout`."""
    limit = getattr(code, "timeout", None)
    if limit is None:
        return DEFAULT_LIMIT
    if isinstance(limit, bool) or not isinstance(limit, numbers.Real) or not float(limit) > 0:
        raise InputError(f"The `timeout` of {name} is {limit!r}. Give a number of seconds over 0.")
    return float(limit)


class TimedCalls:
    """Runs a user's calls in order, and raises `TimeoutError` for one that passes the limit.

    Sync calls share one thread and async calls one task, since a SQLite connection or an MCP
    client must be used and closed where it was opened.
    """

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._thread: CallThread | None = None
        self._latest: Future[CallOutcome[Any]] | None = None
        self._task: asyncio.Task[None] | None = None
        self._queue: asyncio.Queue[tuple[Callable[[], Any], asyncio.Future[Any]] | None]
        self._queue = asyncio.Queue()
        self._answering: asyncio.Future[Any] | None = None

    async def run(self, call: Callable[[], Any], *, on_the_loop: bool = False) -> CallOutcome[Any]:
        """The call's outcome. If it returns an awaitable, that is awaited."""
        # A thread cannot be stopped. A call behind an abandoned one runs when that has ended.
        stuck = not on_the_loop and self._latest is not None and not self._latest.done()
        async with asyncio.timeout(_SECONDS_FOR_A_STUCK_THREAD if stuck else self._limit):
            outcome = await (self._in_task(call) if on_the_loop else self._in_thread(call))
        if outcome.seconds > self._limit:  # It blocked the loop, and so the timer.
            raise TimeoutError
        return outcome

    def close(self) -> None:
        self._queue.put_nowait(None)
        if self._thread:
            self._thread.close()

    async def _in_thread(self, call: Callable[[], Any]) -> CallOutcome[Any]:
        self._thread = self._thread or CallThread()
        self._latest = self._thread.submit(call)
        try:
            begun = await asyncio.shield(asyncio.wrap_future(self._latest))
            if not inspect.isawaitable(begun.value):
                return begun
            rest = await self._in_task(lambda: begun.value)
        except asyncio.CancelledError:
            self._latest.add_done_callback(discard_coroutine)
            raise
        return replace(rest, seconds=begun.seconds + rest.seconds)

    async def _in_task(self, call: Callable[[], Any]) -> CallOutcome[Any]:
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._serve())
        answer: asyncio.Future[CallOutcome[Any]] = asyncio.get_running_loop().create_future()
        self._queue.put_nowait((call, answer))
        try:
            return await answer
        finally:
            if self._answering is answer:
                self._task.cancel()

    async def _serve(self) -> None:
        while waiting := await self._queue.get():
            call, answer = waiting
            if answer.cancelled():
                continue
            value, error, self._answering, stopwatch = None, None, answer, Stopwatch()
            try:
                value = call()
                value = await value if inspect.isawaitable(value) else value
            except BaseException as raised:
                error = raised
            self._answering = None
            if not answer.cancelled():
                answer.set_result(CallOutcome(value, error, stopwatch.seconds()))
