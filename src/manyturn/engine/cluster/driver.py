"""The driver's side: runs each job on a worker, and serves its journal and model calls."""

import asyncio
import contextlib
import functools
import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from dataclasses import dataclass, field, replace
from typing import Any, cast

import ray
from msgspec import structs
from ray.exceptions import RayError

from manyturn.agents.participants import Participants
from manyturn.core.case import Case
from manyturn.core.config import Config
from manyturn.core.errors import InputError, RunStopped, describe
from manyturn.core.job import Job, Status
from manyturn.core.messages import Reply, Request, ToolCall, Usage
from manyturn.core.model import Model
from manyturn.core.text import count, shorten
from manyturn.engine.cluster.joining import joined
from manyturn.engine.cluster.worker import (
    CALL_MODEL,
    CLOSE_SESSION,
    CallResult,
    DriverCall,
    ModelProxy,
    WorkerActor,
    result_of,
)
from manyturn.engine.job_runner import JobResult, JobRunner
from manyturn.models.local.model import LocalModel

log = logging.getLogger("manyturn")

_SECONDS_TO_START = 180
_CALLS_AT_ONCE = 100_000
_TRIES = 3


class WorkerHandle:
    """The driver's handle on one worker."""

    def __init__(self, actor: Any) -> None:
        self.actor = actor
        self.load: Counter[str | None] = Counter()
        """The number of jobs that the worker is running, by agent."""
        self._results: list[tuple[int, CallResult]] = []

    def send(self, number: int, result: CallResult) -> None:
        """Queues a result. Those ready at once go in one message, as each has a fixed cost."""
        if not self._results:
            asyncio.get_running_loop().call_soon(self._flush)
        self._results.append((number, result))

    def run_tool(self, job: str, name: str, arguments: str) -> ToolCall:
        """`Request.run_tool` for an agent here, whose environment is on the worker."""
        answer = self.actor.run_tool.remote(job, name, arguments)
        return cast(ToolCall, answer.future().result().unwrap())

    def _flush(self) -> None:
        results, self._results = self._results, []
        self.actor.answer.remote(results)


class WorkerPool:
    """Starts the workers, serves their calls, and replaces those that die."""

    def __init__(
        self,
        config: Config,
        files: list[str],
        setup: tuple[Any, ...],
        serve: Callable[[WorkerHandle, DriverCall], Awaitable[Any]],
    ) -> None:
        resources = ray.cluster_resources()
        cores = int(resources.get("CPU", 0))
        self.size = config.workers or cores
        if not 0 < self.size <= cores:
            raise InputError(f"The cluster has {count(cores, 'core')}. Give --workers up to that.")
        self._actor_class: Any = ray.remote(WorkerActor).options(
            num_cpus=1,
            num_gpus=min(1, resources.get("GPU", 0) / self.size),
            max_concurrency=_CALLS_AT_ONCE,
            scheduling_strategy="SPREAD",
        )
        self._loading, self._setup = (files, cores // self.size), setup
        self._serve = serve
        self._actors: list[Any] = []
        self._workers: list[WorkerHandle] = []
        self._starting: set[asyncio.Task[None]] = set()
        self._tasks: set[asyncio.Task[Any]] = set()

    async def start(self) -> None:
        await asyncio.gather(*(self._start_worker() for _ in range(self.size)))

    async def choose(self, agent: str | None) -> WorkerHandle:
        """The worker with the fewest of this agent's jobs, so that jobs spread over replicas."""
        while not self._workers:
            await self._starting.copy().pop() if self._starting else await self._start_worker()
        return min(self._workers, key=lambda worker: (worker.load[agent], worker.load.total()))

    def replace(self, worker: WorkerHandle) -> None:
        if worker in self._workers:
            log.warning("A worker was lost. Its conversations go on elsewhere.")
            self._workers.remove(worker)
            ray.kill(worker.actor)
            self._starting.add(starting := self.spawn(self._start_worker()))
            starting.add_done_callback(self._starting.discard)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Starts a task that may outlive its job, and is cancelled when the pool closes."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._forget)
        return task

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for actor in self._actors:
            ray.kill(actor)

    async def _start_worker(self) -> None:
        self._actors.append(actor := self._actor_class.remote())
        try:
            async with asyncio.timeout(_SECONDS_TO_START):
                (await actor.load.remote(*self._loading)).unwrap()
                await actor.set_up.remote(*self._setup)
        except (RayError, TimeoutError) as error:
            raise RunStopped(
                "A worker did not start. Each node needs a free core, this version of manyturn, "
                f"and the run's files at the same paths. ({shorten(describe(error)[-400:], 400)})"
            ) from None
        self._workers.append(worker := WorkerHandle(actor))
        self.spawn(self._listen(worker))

    async def _listen(self, worker: WorkerHandle) -> None:
        async def answer(call: DriverCall) -> None:
            worker.send(call.number, await result_of(self._serve(worker, call)))

        try:
            while True:
                calls = await worker.actor.calls.remote()
                for call in calls if worker in self._workers else ():
                    self.spawn(answer(call))
        except RayError:
            self.replace(worker)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.debug("A task of the cluster's failed: %s", describe(error))


@dataclass
class _RunningJob:
    sessions: dict[str, Model] = field(default_factory=dict)
    replies: dict[tuple[int, int], asyncio.Task[Reply]] = field(default_factory=dict)
    """Replies by model and request seed. If the worker dies, the one that takes over gets them."""


class _Replica(Model):
    def __init__(self, original: LocalModel, worker: WorkerHandle) -> None:
        self.label, self._original, self._worker = original.label, original, worker

    async def complete(self, request: Request) -> Reply:
        result = await self._worker.actor.complete.remote(self._original.config, request)
        return cast(Reply, result.unwrap())

    def price(self, usage: Usage) -> float | None:
        return self._original.price(usage)


class Cluster:
    """An `Executor` that runs jobs on workers, in place of the given local `JobRunner`."""

    def __init__(self, runner: JobRunner) -> None:
        self.suite, self.participants, self.meter = runner.suite, runner.participants, runner.meter
        self._journal = runner.journal
        self._models = list(dict.fromkeys(self.participants.models()))
        self._jobs: dict[str, _RunningJob] = {}
        proxies = {model: ModelProxy(number, model) for number, model in enumerate(self._models)}
        agents, helpers = self.participants.agents, self.participants.helpers
        proxied = Participants(
            {label: replace(agent, model=proxies[agent.model]) for label, agent in agents.items()},
            {slot: proxies[model] for slot, model in helpers.items()},
        )
        config = self.suite.config
        files = [*config.plugins, *filter(None, (agent.policy.file for agent in agents.values()))]
        self.pool = WorkerPool(config, files, (type(self.suite), config, proxied), self._serve)

    def hosts(self, model: Model) -> bool:
        return not isinstance(model, LocalModel)

    def width(self, model: Model) -> int | None:
        return model.concurrency if self.hosts(model) else self.pool.size

    async def run_job(self, job: Job, case: Case, status: Status) -> JobResult:
        self._jobs[job.id] = _RunningJob()
        try:
            for _ in range(_TRIES):
                if outcome := await self._try(job, case, status):
                    return outcome
        finally:
            del self._jobs[job.id]
        fault = f"{_TRIES} workers in a row died on it."
        status = status if status is Status.UNGRADED else Status.FAULTED
        await self._journal.settle(job.id, status, scores := case.unscored(fault), fault)
        return JobResult(job, status, scores)

    async def _try(self, job: Job, case: Case, status: Status) -> JobResult | None:
        worker = await self.pool.choose(job.agent)
        worker.load[job.agent] += 1
        try:
            outcome: JobResult = (await worker.actor.run_job.remote(job, case, status)).unwrap()
        except RayError:
            self.pool.replace(worker)
            return None
        finally:
            worker.load[job.agent] -= 1
            for session in list(self._jobs[job.id].sessions):
                await self._close(job.id, session)
        return outcome

    async def _serve(self, worker: WorkerHandle, call: DriverCall) -> Any:
        if call.name == CALL_MODEL:
            return await self._call_model(worker, call.job, *call.arguments)
        if call.name == CLOSE_SESSION:
            return await self._close(call.job, *call.arguments)
        return await getattr(self._journal, call.name)(*call.arguments)

    async def _call_model(
        self, worker: WorkerHandle, job_id: str, number: int, session: str | None, request: Request
    ) -> Reply:
        job, model = self._jobs[job_id], self._models[number]
        if isinstance(model, LocalModel):
            return await self.meter.call(_Replica(model, worker), request)
        if session and session not in job.sessions:
            job.sessions[session] = model.open_session(session)
        key = (number, request.seed)
        if model.runs_tools and request.tools:
            request = structs.replace(request, run_tool=functools.partial(worker.run_tool, job_id))
        # A reply is of no use to another worker if its tools ran on one that has died.
        if model.stateful or request.run_tool or key not in job.replies:
            target = job.sessions[session] if session else model
            job.replies[key] = self.pool.spawn(self.meter.call(target, request))
        return await job.replies[key]

    async def _close(self, job: str, session: str) -> None:
        if model := self._jobs[job].sessions.pop(session, None):
            await model.close_session()


@contextlib.asynccontextmanager
async def on_a_cluster(runner: JobRunner) -> AsyncIterator[Cluster]:
    if type(runner.suite).__module__ == "__main__":
        raise InputError(
            "Workers cannot load a suite that the script itself defines. "
            "Put it in a file of its own, and name that in `plugins`."
        )
    with joined(runner.suite.config.ray_address):
        cluster = Cluster(runner)
        async with contextlib.aclosing(cluster.pool):
            await cluster.pool.start()
            yield cluster
