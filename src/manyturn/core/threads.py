"""Blocking work beside the event loop, and the event loop inside blocking code."""

import asyncio
import contextlib
import queue
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class CallThread:
    """One thread that runs calls in order.

    An executor's threads are joined at exit, so one stuck call would outlast Ctrl-C.
    This thread is a daemon.
    """

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]
        self._calls = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, call: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._calls.put((call, future))
        return future

    async def run(self, call: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.submit(call))

    def close(self) -> None:
        self._calls.put(None)

    def _serve(self) -> None:
        for call, future in iter(self._calls.get, None):
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except (StopIteration, SystemExit) as error:
                    # StopIteration would hang the caller, and SystemExit would end its loop.
                    future.set_exception(RuntimeError(f"the call raised {error!r}"))
                except BaseException as error:
                    future.set_exception(error)


async def in_thread(call: Callable[[], T]) -> T:
    with contextlib.closing(CallThread()) as worker:
        return await worker.run(call)


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    """Like `asyncio.run`, but also where a loop is already running, as in a notebook."""
    if not _loop_is_running():
        return asyncio.run(coroutine)

    started: Future[asyncio.Task[T]] = Future()

    async def supervise() -> T:
        task = asyncio.create_task(coroutine)
        started.set_result(task)
        return await task

    with contextlib.closing(CallThread()) as worker:
        outcome = worker.submit(lambda: asyncio.run(supervise()))
        try:
            return outcome.result()
        except KeyboardInterrupt:
            task = started.result()
            task.get_loop().call_soon_threadsafe(task.cancel)
            outcome.exception()  # Wait until the run has let go of its folder.
            raise


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
