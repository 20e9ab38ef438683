"""When to try a call again, and after how long."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from manyturn.models.failures import Cause, Failure
from manyturn.models.limiter import Limiter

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
_FEW = 2
_WORTH_A_WORD = 5


class Retrier:
    """The retry rules and the rate limit of one model."""

    def __init__(self, retries: int, struggling: Callable[[Failure], None]) -> None:
        self._struggling = struggling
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
                    if len(causes) == _WORTH_A_WORD:
                        self._struggling(failure)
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
            or (hopeless and causes.count(failure.cause) > _FEW)
            or (failure.wait or 0) > LONGEST_WAIT
        ):
            raise failure
        if failure.wait is not None:
            return failure.wait * random.uniform(1, 1.1)
        backoff = _FIRST_PAUSE * 2.0 ** (len(causes) - 1)
        return min(backoff, _LONGEST_PAUSE[failure.cause]) * random.uniform(0.75, 1)
