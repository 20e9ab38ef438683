"""Takes one job from wherever it stands to its scores."""

import asyncio
import contextlib
import functools
import logging
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from manyturn.agents.participants import Participants
from manyturn.core.case import Case, Score
from manyturn.core.errors import Fault, InputError, Restart, RunStopped
from manyturn.core.job import Job, Status, Step
from manyturn.core.machine import without_secrets
from manyturn.core.model import Model, role_of
from manyturn.core.plugins import describe_with_place, ends_the_run
from manyturn.core.threads import in_thread
from manyturn.core.transcript import Transcript
from manyturn.engine import suite_calls
from manyturn.engine.chat import Chat
from manyturn.engine.journal import Journal
from manyturn.engine.meter import Meter
from manyturn.engine.recorder import Recorder
from manyturn.engine.scoring import status_of
from manyturn.engine.suite import Suite
from manyturn.engine.toolbox import Toolbox
from manyturn.environments.session import EnvironmentSpec, Session

log = logging.getLogger("manyturn")

_RESTART_PAUSE = 0.02


class JobResult(NamedTuple):
    job: Job
    status: Status
    scores: list[Score]


class Executor(Protocol):
    """What runs jobs: a `JobRunner` in this process, or a cluster."""

    @property
    def suite(self) -> Suite[Any]: ...

    @property
    def participants(self) -> Participants: ...

    @property
    def meter(self) -> Meter: ...

    def hosts(self, model: Model) -> bool:
        """Whether the model is started in this process."""

    def width(self, model: Model) -> int | None:
        """The most conversations that the model can usefully hold at once."""

    async def run_job(self, job: Job, case: Case, status: Status) -> JobResult: ...


@dataclass(frozen=True)
class JobRunner:
    suite: Suite[Any]
    participants: Participants
    journal: Journal
    meter: Meter

    def hosts(self, model: Model) -> bool:
        return True

    def width(self, model: Model) -> int | None:
        return model.concurrency

    async def run_job(self, job: Job, case: Case, status: Status) -> JobResult:
        fault = None
        played = status is Status.UNGRADED
        try:
            if played:
                transcript = await self.journal.transcript(job.id)
            else:
                transcript = await self._play_with_restarts(job, case)
                played = True
            scores = await self._grade(job, case, transcript)
            status = status_of(scores)
        except BaseException as error:  # A bug in a suite costs one conversation, and is never a 0.
            if isinstance(error, RunStopped | InputError) or ends_the_run(error):
                raise
            log.debug("Job %s failed", job.id, exc_info=True)
            said = str(error) if isinstance(error, Fault) else describe_with_place(error)
            fault = without_secrets(said)
            scores = case.unscored(fault)
            status = Status.UNGRADED if played else Status.FAULTED
        await self.journal.settle(job.id, status, scores, fault)
        return JobResult(job, status, scores)

    async def _play_with_restarts(self, job: Job, case: Case) -> Transcript:
        sessions = 0
        while True:
            try:
                async with _opened(self.suite.environment(case)) as environment:
                    transcript = await self._play(job, case, environment)
                await self.journal.end_play(job.id, transcript)
                return transcript
            except Restart as restart:
                await self.journal.abandon(job.id)
                model = self.participants.agents[job.agent or ""].model
                if (sessions := sessions + 1) > model.restarts:
                    self.meter.failed(model, restart)
                    raise Fault(f"It failed in {sessions} sessions. The last: {restart}") from None
                await asyncio.sleep(sessions * _RESTART_PAUSE)

    async def _play(self, job: Job, case: Case, environment: Session | None) -> Transcript:
        agent = self.participants.agents[job.agent] if job.agent else None
        recorded = await self.journal.replayable(job.id)
        is_external = environment and environment.spec.kind.is_external()
        if recorded and (is_external or (agent and not agent.forkable)):
            # Replay cannot put the earlier turns back into a database, or the agent's own memory.
            await self.journal.abandon(job.id)
            recorded = []

        models = dict(self.participants.helpers)

        async def new_session() -> None:
            await _close_session(models)
            if agent:
                models["agent"] = models["policy"] = agent.model.open_session(uuid.uuid4().hex)

        await new_session()
        recorder = self._recorder(job, models, recorded)
        toolbox = Toolbox(environment, functools.partial(self.suite.call_tool, case), recorder)
        await toolbox.begin()
        chat = Chat(
            job,
            agent,
            self.suite.config,
            recorder,
            self.journal,
            new_session=new_session,
            toolbox=toolbox,
            variables=functools.partial(self.suite.variables, case),
            gold_reply=functools.partial(self.suite.gold_reply, case),
            gold_calls=functools.partial(self.suite.gold_calls, case),
            gold_history=self.suite.shows_gold(case, job.setting),
        )
        try:
            transcript = await suite_calls.play(self.suite, case, chat)
        except BaseException:
            try:
                await _close_session(models)
            except Fault as fault:  # The first error is the one to act on.
                log.debug("%s", fault, exc_info=True)
            raise
        await _close_session(models)
        return transcript

    async def _grade(self, job: Job, case: Case, transcript: Transcript) -> list[Score]:
        roles = self.suite.grading_roles
        helpers = {
            role: model
            for role, model in self.participants.helpers.items()
            if role_of(role) in roles
        }
        # A fresh recorder, so that what a helper said during play is not paid for again.
        recorder = self._recorder(
            job, helpers, await self.journal.replayable(job.id) if helpers else []
        )
        recorder.turn = len(transcript.turns)
        return await suite_calls.grade(self.suite, case, transcript, recorder)

    def _recorder(
        self, job: Job, models: Mapping[str, Model], recorded: Sequence[tuple[int, Step]]
    ) -> Recorder:
        return Recorder(job.id, self.suite.config.seed, models, self.journal, self.meter, recorded)


@contextlib.asynccontextmanager
async def _opened(spec: EnvironmentSpec | None) -> AsyncIterator[Session | None]:
    if spec is None:
        yield None
        return
    session = Session(spec)
    try:
        await in_thread(session.open)
        yield session
    finally:
        await in_thread(session.close)


async def _close_session(models: dict[str, Model]) -> None:
    if session := models.pop("agent", None):
        await session.close_session()
