"""The Ray actor."""

import asyncio
import os
from collections.abc import Iterable
from typing import Any, cast

from manyturn.agents.cast import Cast
from manyturn.core.case import Case
from manyturn.core.config import Config, ModelConfig
from manyturn.core.job import Job, Status
from manyturn.core.messages import Reply, Request
from manyturn.core.model import Model
from manyturn.engine.cluster.proxies import JOB, LINE, Line, RemoteJournal, RemoteMeter
from manyturn.engine.cluster.wire import Call, Result, result_of
from manyturn.engine.journal import Journal
from manyturn.engine.stage import Stage
from manyturn.engine.suite import Suite
from manyturn.files.code import load_module
from manyturn.models.catalog import Catalog
from manyturn.models.local.model import THREADS


class Worker:
    def __init__(self) -> None:
        self._line = Line()
        self._catalog = Catalog()
        self._starts: dict[Model, asyncio.Task[None]] = {}

    async def load(self, plugins: Iterable[str], threads: int) -> Result:
        """Before anything is sent whose class a plugin may define."""

        async def load() -> None:
            os.environ.setdefault(THREADS, str(min(threads, os.cpu_count() or 1)))
            for plugin in plugins:
                load_module(plugin)

        return await result_of(load())

    async def take_stage(self, kind: type[Suite[Any]], config: Config, players: Cast) -> None:
        self._stage = Stage(kind(config), players, cast(Journal, RemoteJournal()), RemoteMeter())

    async def perform(self, job: Job, case: Case, status: Status) -> Result:
        JOB.set(job.id)
        LINE.set(self._line)
        return await result_of(self._stage.perform(job, case, status))

    async def calls(self) -> list[Call]:
        return await self._line.calls()

    async def answer(self, results: list[tuple[int, Result]]) -> None:
        self._line.answer(results)

    async def complete(self, model: ModelConfig, request: Request) -> Result:
        """By this worker's replica of an embedded model."""

        async def complete() -> Reply:
            if (replica := self._catalog.get(model)) not in self._starts:
                self._starts[replica] = asyncio.create_task(replica.start())
            await self._starts[replica]
            return await replica.complete(request)

        return await result_of(complete())
