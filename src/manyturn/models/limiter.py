"""Concurrency that finds a provider's rate limit, as TCP finds a link's."""

import asyncio
import math
from collections import deque


class Limiter:
    """Unbounded until the first throttle. Then it halves on throttles and creeps up on success."""

    def __init__(self) -> None:
        self._limit = math.inf
        self._active = 0
        self._cuts = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> int:
        """Waits for a slot, and gives a ticket to pass to `throttled`."""
        while self._active + 1 > self._limit:
            self._waiting.append(woken := asyncio.get_running_loop().create_future())
            await woken
        self._active += 1
        return self._cuts

    async def __aexit__(self, *_: object) -> None:
        self._active -= 1
        self._wake()

    def succeeded(self) -> None:
        self._limit += 1 / self._limit

    def throttled(self, ticket: int) -> None:
        # Calls that began before the last cut say nothing about the new limit.
        if ticket == self._cuts:
            self._cuts += 1
            self._limit = max(1.0, min(self._limit, self._active) / 2)

    def _wake(self) -> None:
        room = self._limit - self._active
        while self._waiting and room >= 1:
            if not (waiter := self._waiting.popleft()).done():
                waiter.set_result(None)
                room -= 1
