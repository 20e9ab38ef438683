"""The driver's hold on the workers: starting them, serving their calls, and replacing the dead."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import ray
from ray.exceptions import RayError

from manyturn.core.config import Config
from manyturn.core.errors import InputError, RunStopped, describe
from manyturn.core.text import count, shorten
from manyturn.engine.cluster.wire import Call, Result, result_of
from manyturn.engine.cluster.worker import Worker

log = logging.getLogger("manyturn")

_SECONDS_TO_START = 180
_CALLS_AT_ONCE = 100_000


class Hand:
    """One worker."""

    def __init__(self, actor: Any) -> None:
        self.actor = actor
        self.load: Counter[str | None] = Counter()
        """Its jobs, by agent."""
        self._results: list[tuple[int, Result]] = []

    def send(self, number: int, result: Result) -> None:
        """Those that are ready together go together, since a message costs more than its size."""
        if not self._results:
            asyncio.get_running_loop().call_soon(self._flush)
        self._results.append((number, result))

    def _flush(self) -> None:
        results, self._results = self._results, []
        self.actor.answer.remote(results)


class Crew:
    def __init__(
        self,
        config: Config,
        briefing: tuple[Any, ...],
        serve: Callable[[Hand, Call], Awaitable[Any]],
    ) -> None:
        resources = ray.cluster_resources()
        cores = int(resources.get("CPU", 0))
        self.size = config.workers or cores
        if not 0 < self.size <= cores:
            raise InputError(f"The cluster has {count(cores, 'core')}. Give --workers up to that.")
        self._kind: Any = ray.remote(Worker).options(
            num_cpus=1,
            num_gpus=min(1, resources.get("GPU", 0) / self.size),
            max_concurrency=_CALLS_AT_ONCE,
            scheduling_strategy="SPREAD",
        )
        self._loading, self._briefing = (config.plugins, cores // self.size), briefing
        self._serve = serve
        self._actors: list[Any] = []
        self._hands: list[Hand] = []
        self._hiring: set[asyncio.Task[None]] = set()
        self._tasks: set[asyncio.Task[Any]] = set()

    async def start(self) -> None:
        await asyncio.gather(*(self._hire() for _ in range(self.size)))

    async def choose(self, agent: str | None) -> Hand:
        """The one with fewest of this agent's jobs, so that each has a replica to itself."""
        while not self._hands:
            await self._hiring.copy().pop() if self._hiring else await self._hire()
        return min(self._hands, key=lambda it: (it.load[agent], it.load.total()))

    def replace(self, hand: Hand) -> None:
        if hand in self._hands:
            log.warning("A worker was lost. Its conversations go on elsewhere.")
            self._hands.remove(hand)
            ray.kill(hand.actor)
            self._hiring.add(hiring := self.spawn(self._hire()))
            hiring.add_done_callback(self._hiring.discard)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """A task that outlives the job it is for, and ends with the crew."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._forget)
        return task

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for actor in self._actors:
            ray.kill(actor)

    async def _hire(self) -> None:
        self._actors.append(actor := self._kind.remote())
        try:
            async with asyncio.timeout(_SECONDS_TO_START):
                (await actor.load.remote(*self._loading)).unwrap()
                await actor.take_stage.remote(*self._briefing)
        except (RayError, TimeoutError) as error:
            raise RunStopped(
                "A worker did not start. Each node needs a free core, this version of manyturn, "
                f"and the run's files at the same paths. ({shorten(describe(error)[-400:], 400)})"
            ) from None
        self._hands.append(hand := Hand(actor))
        self.spawn(self._listen(hand))

    async def _listen(self, hand: Hand) -> None:
        async def answer(call: Call) -> None:
            hand.send(call.number, await result_of(self._serve(hand, call)))

        try:
            while True:
                calls = await hand.actor.calls.remote()
                for call in calls if hand in self._hands else ():
                    self.spawn(answer(call))
        except RayError:
            self.replace(hand)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.debug("A task of the cluster's failed: %s", describe(error))
