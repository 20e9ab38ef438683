"""Performs each job on a worker, and does for it what only the driver may."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Any

from ray.exceptions import RayError

from manyturn.agents.cast import Cast
from manyturn.core.case import Case
from manyturn.core.errors import InputError
from manyturn.core.job import Job, Status
from manyturn.core.messages import Reply, Request, Usage
from manyturn.core.model import Model
from manyturn.engine.cluster.crew import Crew, Hand
from manyturn.engine.cluster.joining import joined
from manyturn.engine.cluster.proxies import Likeness
from manyturn.engine.cluster.wire import CALL_MODEL, CLOSE_SESSION, Call
from manyturn.engine.stage import Outcome, Stage
from manyturn.models.local.model import LocalModel

_TRIES = 3


@dataclass
class _UnderWay:
    sessions: dict[str, Model] = field(default_factory=dict)
    replies: dict[tuple[int, int], asyncio.Task[Reply]] = field(default_factory=dict)
    """By model and the request's seed. One that a dead worker never recorded goes to its heir."""


class _Replica(Model):
    def __init__(self, original: LocalModel, hand: Hand) -> None:
        self.label, self._original, self._hand = original.label, original, hand

    async def complete(self, request: Request) -> Reply:
        reply: Reply = (
            await self._hand.actor.complete.remote(self._original.config, request)
        ).unwrap()
        return reply

    def price(self, usage: Usage) -> float | None:
        return self._original.price(usage)


class Cluster:
    """A `Performer`, like the stage that it is made from."""

    def __init__(self, stage: Stage) -> None:
        self.suite, self.cast, self.meter = stage.suite, stage.cast, stage.meter
        self._journal = stage.journal
        self._models = list(dict.fromkeys(self.cast.models()))
        self._jobs: dict[str, _UnderWay] = {}
        like = {model: Likeness(number, model) for number, model in enumerate(self._models)}
        players = Cast(
            {label: replace(it, model=like[it.model]) for label, it in self.cast.agents.items()},
            {seat: like[model] for seat, model in self.cast.helpers.items()},
        )
        config = self.suite.config
        self.crew = Crew(config, (type(self.suite), config, players), self._serve)

    def hosts(self, model: Model) -> bool:
        return not isinstance(model, LocalModel)

    def width(self, model: Model) -> int | None:
        return model.concurrency if self.hosts(model) else self.crew.size

    async def perform(self, job: Job, case: Case, status: Status) -> Outcome:
        self._jobs[job.id] = _UnderWay()
        try:
            for _ in range(_TRIES):
                if outcome := await self._try(job, case, status):
                    return outcome
        finally:
            del self._jobs[job.id]
        fault = f"{_TRIES} workers in a row died on it."
        status = status if status is Status.UNGRADED else Status.FAULTED
        await self._journal.settle(job.id, status, scores := case.unscored(fault), fault)
        return Outcome(job, status, scores)

    async def _try(self, job: Job, case: Case, status: Status) -> Outcome | None:
        hand = await self.crew.choose(job.agent)
        hand.load[job.agent] += 1
        try:
            outcome: Outcome = (await hand.actor.perform.remote(job, case, status)).unwrap()
        except RayError:
            self.crew.replace(hand)
            return None
        finally:
            hand.load[job.agent] -= 1
            for session in list(self._jobs[job.id].sessions):
                await self._close(job.id, session)
        return outcome

    async def _serve(self, hand: Hand, call: Call) -> Any:
        if call.name == CALL_MODEL:
            return await self._call_model(hand, self._jobs[call.job], *call.arguments)
        if call.name == CLOSE_SESSION:
            return await self._close(call.job, *call.arguments)
        return await getattr(self._journal, call.name)(*call.arguments)

    async def _call_model(
        self, hand: Hand, job: _UnderWay, number: int, session: str | None, request: Request
    ) -> Reply:
        model = self._models[number]
        if isinstance(model, LocalModel):
            return await self.meter.call(_Replica(model, hand), request)
        if session and session not in job.sessions:
            job.sessions[session] = model.open_session(session)
        key = (number, request.seed)
        if model.stateful or key not in job.replies:
            speaker = job.sessions[session] if session else model
            job.replies[key] = self.crew.spawn(self.meter.call(speaker, request))
        return await job.replies[key]

    async def _close(self, job: str, session: str) -> None:
        if speaker := self._jobs[job].sessions.pop(session, None):
            await speaker.close_session()


@contextlib.asynccontextmanager
async def on_a_cluster(stage: Stage) -> AsyncIterator[Cluster]:
    if type(stage.suite).__module__ == "__main__":
        raise InputError(
            "Workers cannot load a suite that the script itself defines. "
            "Put it in a file of its own, and name that in `plugins`."
        )
    with joined(stage.suite.config.ray_address):
        cluster = Cluster(stage)
        async with contextlib.aclosing(cluster.crew):
            await cluster.crew.start()
            yield cluster
