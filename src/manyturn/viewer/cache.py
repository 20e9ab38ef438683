"""Values that are slow to compute, kept between pages and renewed in the background."""

import asyncio
import logging
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from manyturn.core.errors import ManyturnError

log = logging.getLogger("manyturn")

T = TypeVar("T")

PATIENCE = 0.25
"""Seconds that a page waits for a value, before it goes on with the last one or with none."""
_REST = 2
"""After a slow computation, the next one waits this many times as long, to let pages through."""


@dataclass
class Cached(Generic[T]):
    value: T | None = None
    stamp: Hashable = None
    """The state of the inputs when `value` was computed, or when that last failed."""
    error: ManyturnError | None = None
    task: asyncio.Task[None] | None = None
    rests_until: float = 0.0

    async def renew(
        self, stamp: Hashable, compute: Callable[[], T], patience: float | None = PATIENCE
    ) -> None:
        """Computes the value in a thread if the stamp has changed.

        Only the caller that starts the work waits for it, for `patience` seconds. With None,
        every caller waits until the value is up to date.
        """
        if patience is None and self.task:
            await asyncio.wait([self.task])
        is_free = not self.task or self.task.done()
        is_rested = patience is None or time.monotonic() >= self.rests_until
        if stamp != self.stamp and is_free and is_rested:
            self.task = asyncio.create_task(self._compute(stamp, compute))
            await asyncio.wait([self.task], timeout=patience)
        if self.task and self.task.done():
            task, self.task = self.task, None
            task.result()  # A bug is raised here, once, and the next page tries again.

    async def _compute(self, stamp: Hashable, compute: Callable[[], T]) -> None:
        began = time.monotonic()
        try:
            self.value, self.error = await asyncio.to_thread(compute), None
        except ManyturnError as error:
            log.debug("The viewer cannot renew a value: %s", error)
            self.error = error
        self.stamp, ended = stamp, time.monotonic()
        self.rests_until = ended + _REST * (ended - began) * (ended - began > 1)


class Answer(NamedTuple, Generic[T]):
    value: T | None
    """None until it has been computed once."""
    stamp: Hashable
    is_current: bool


class Cache:
    """The values that were asked for most recently, each under a key."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._kept: dict[Hashable, Cached[Any]] = {}

    async def get(
        self, key: Hashable, stamp: Hashable, compute: Callable[[], T], patience: float | None
    ) -> Answer[T]:
        self._kept[key] = cached = self._kept.pop(key, None) or Cached()
        if len(self._kept) > self._size:
            del self._kept[next(iter(self._kept))]
        await cached.renew(stamp, compute, patience)
        if cached.error and cached.stamp == stamp:
            raise cached.error
        return Answer(cached.value, cached.stamp, cached.stamp == stamp)
