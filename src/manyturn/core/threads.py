"""Blocking work beside the event loop, and the event loop inside blocking code."""

import asyncio
import contextlib
import inspect
import queue
import signal
import threading
import time
import traceback
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from types import FrameType
from typing import Any, Generic, TypeVar, cast

from manyturn.core.plugins import wrap_plugin_errors

T = TypeVar("T")

_STOP_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]
_ECHO_SECONDS = 0.5
"""A shell or `timeout` may deliver one signal twice. A repeat that comes this soon is ignored."""


@dataclass(frozen=True)
class CallOutcome(Generic[T]):
    """What a call returned or raised, and how long it took.

    An error travels as a value, since asyncio gives meanings of its own to `StopIteration`,
    `SystemExit`, `CancelledError` and others when a future holds them.
    """

    value: T | None
    error: BaseException | None
    seconds: float

    def unwrap(self) -> T:
        if self.error is not None:
            raise self.error
        return cast(T, self.value)


class CallThread:
    """One thread that runs calls in order.

    An executor's threads are joined at exit, so one stuck call would outlast Ctrl-C.
    This thread is a daemon.
    """

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[CallOutcome[Any]]] | None]
        self._calls = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, call: Callable[[], T]) -> Future[CallOutcome[T]]:
        future: Future[CallOutcome[T]] = Future()
        self._calls.put((call, future))
        return future

    async def run(self, call: Callable[[], T]) -> T:
        future = self.submit(call)
        try:
            return (await asyncio.wrap_future(future)).unwrap()
        except asyncio.CancelledError:
            future.add_done_callback(discard_coroutine)
            raise

    def close(self) -> None:
        self._calls.put(None)

    def _serve(self) -> None:
        while waiting := self._calls.get():
            _answer(*waiting)
            del waiting  # An idle thread would otherwise keep alive all that its last call saw.


def _answer(call: Callable[[], T], future: Future[CallOutcome[T]]) -> None:
    if future.set_running_or_notify_cancel():
        value, error, began = None, None, time.perf_counter()
        try:
            value = call()
        except BaseException as raised:
            error = raised
        future.set_result(CallOutcome(value, error, time.perf_counter() - began))


def discard_coroutine(abandoned: Future[CallOutcome[Any]]) -> None:
    """Closes a coroutine that a call returned and nobody will await, about which Python warns."""
    value = None if abandoned.cancelled() else abandoned.result().value
    if inspect.iscoroutine(value) and inspect.getcoroutinestate(value) == inspect.CORO_CREATED:
        value.close()


async def in_thread(call: Callable[[], T]) -> T:
    with contextlib.closing(CallThread()) as worker:
        return await worker.run(call)


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but also where a loop is already running, as in a notebook.

    Ctrl-C, SIGTERM and SIGHUP each cancel the coroutine, and raise `KeyboardInterrupt` once it
    has cleaned up.
    """
    blocking = _BlockingRun(coroutine)
    with handling_stop_signals(blocking.on_signal):
        try:
            if not _loop_is_running():
                return blocking.run()
            with contextlib.closing(CallThread()) as worker:
                return worker.submit(blocking.run).result().unwrap()
        finally:
            if blocking.stopped_by:  # Whatever the coroutine made of its cancellation.
                raise blocking.stopped_by from None


@contextlib.contextmanager
def handling_stop_signals(handler: Callable[[Any, int, FrameType | None], Any]) -> Iterator[None]:
    """Passes Ctrl-C, SIGTERM and SIGHUP to `handler`, with the handler that each had before.

    A signal that is ignored, as under `nohup`, stays so. Only the main thread can have handlers.
    """
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.getsignal(number) for number in _STOP_SIGNALS if is_main}
    replaced = {number: old for number, old in before.items() if old not in (signal.SIG_IGN, None)}
    for number in replaced:
        signal.signal(number, lambda number, frame: handler(before[number], number, frame))
    try:
        yield
    finally:
        for number, old in replaced.items():
            signal.signal(number, old)


def pass_signal_on(earlier: Any, number: int, frame: FrameType | None) -> None:
    """Calls a signal's earlier handler. If it had none, raises `KeyboardInterrupt`."""
    (earlier if callable(earlier) else signal.default_int_handler)(number, frame)


class _BlockingRun(Generic[T]):
    """One coroutine in an event loop of its own."""

    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        self.stopped_by: BaseException | None = None
        self._coroutine = coroutine
        self._stopped_at = 0.0
        self._task: asyncio.Task[T] | None = None

    def run(self) -> T:
        with asyncio.Runner() as runner:
            loop = runner.get_loop()
            self._task = task = loop.create_task(self._main())
            while not task.done():
                try:
                    loop.run_until_complete(task)
                except (SystemExit, KeyboardInterrupt) as error:
                    # asyncio lets these out of any task, such as one that an agent made. Whoever
                    # awaits that task gets the error too, so the loop can go on.
                    if error is self.stopped_by:
                        raise
                    if not _came_from_a_callback(error):  # A library's signal handler, then.
                        self._stop(KeyboardInterrupt())
                except asyncio.CancelledError:
                    raise KeyboardInterrupt from None
            return task.result()

    def on_signal(self, earlier: Any, number: int, frame: FrameType | None) -> None:
        """Stops in good order where the signal would have raised. A second one does not wait."""
        try:
            pass_signal_on(earlier, number, frame)
        except BaseException as error:
            if not self.stopped_by:
                self._stop(error)
            elif time.monotonic() - self._stopped_at > _ECHO_SECONDS:
                raise self.stopped_by from None

    async def _main(self) -> T:
        if self.stopped_by:
            self._coroutine.close()
            raise asyncio.CancelledError
        with wrap_plugin_errors():
            return await self._coroutine

    def _stop(self, error: BaseException) -> None:
        self.stopped_by, self._stopped_at = error, time.monotonic()
        if self._task and not self._task.done():
            self._task.get_loop().call_soon_threadsafe(self._task.cancel)


def _came_from_a_callback(error: BaseException) -> bool:
    frames = traceback.extract_tb(error.__traceback__)
    return any(frame.filename == asyncio.events.__file__ for frame in frames)


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
