"""When to try a call again, and how many calls to make at once under a rate limit."""

import asyncio
import math
import random
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeVar

from manyturn.models.failures import Cause, Failure

T = TypeVar("T")

LONGEST_WAIT = 120.0
_FIRST_PAUSE = 0.25
# A throttle's pauses must add up to more than a minute, which is most providers' window.
_LONGEST_PAUSE = {
    Cause.TRANSIENT: 8.0,
    Cause.UNREACHABLE: 8.0,
    Cause.TIMEOUT: 8.0,
    Cause.THROTTLED: 20.0,
}
_FEW_RETRIES = 2
_FAILURES_BEFORE_WARNING = 5


class Limiter:
    """A limit on calls at once. It starts unbounded, halves on a 429, and grows on success."""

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


class Retrier:
    """The retry rules and the rate limit of one model."""

    def __init__(self, retries: int, warn: Callable[[Failure], None]) -> None:
        self._warn = warn
        self._retries = retries
        self._limiter = Limiter()
        self.ever_answered = False

    async def call(self, attempt: Callable[[], Awaitable[T]]) -> tuple[T, int]:
        """The result and the number of retries. Raises the last `Failure` on giving up."""
        causes: list[Cause] = []
        while True:
            async with self._limiter as ticket:
                try:
                    result = await attempt()
                except Failure as failure:
                    causes.append(failure.cause)
                    pause = self._pause(failure, causes)
                    if len(causes) == _FAILURES_BEFORE_WARNING:
                        self._warn(failure)
                    if failure.cause is Cause.THROTTLED:
                        # The slot is kept, or the calls behind would rush at the same limit.
                        self._limiter.throttled(ticket)
                        await asyncio.sleep(pause)
                        continue
                else:
                    self.ever_answered = True
                    self._limiter.succeeded()
                    return result, len(causes)
            await asyncio.sleep(pause)

    def _pause(self, failure: Failure, causes: list[Cause]) -> float:
        # Timeouts are slow and may be billed. An address that never answered is likely wrong.
        hopeless = failure.cause is Cause.TIMEOUT or (
            failure.cause is Cause.UNREACHABLE and not self.ever_answered
        )
        if (
            failure.cause not in _LONGEST_PAUSE
            or len(causes) > self._retries
            or (hopeless and causes.count(failure.cause) > _FEW_RETRIES)
            or (failure.wait or 0) > LONGEST_WAIT
        ):
            raise failure
        if failure.wait is not None:
            return failure.wait * random.uniform(1, 1.1)
        backoff = _FIRST_PAUSE * 2.0 ** (len(causes) - 1)
        return min(backoff, _LONGEST_PAUSE[failure.cause]) * random.uniform(0.75, 1)
