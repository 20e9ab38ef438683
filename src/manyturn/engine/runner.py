"""What the engine can be asked to do: play what a run is missing, or only grade."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from manyturn.agents.participants import Participants
from manyturn.core.case import AbsentCase, Case, Score
from manyturn.core.errors import InputError
from manyturn.core.job import Job, Purpose, Status
from manyturn.core.messages import Usage
from manyturn.core.model import Model
from manyturn.core.transcript import Transcript
from manyturn.engine.definition import add_jobs, check_compatible, define, regraded
from manyturn.engine.job_runner import Executor, JobRunner
from manyturn.engine.journal import LocalJournal
from manyturn.engine.meter import Meter
from manyturn.engine.plan import Plan, make_plan, refuse_too_many, stored_plan
from manyturn.engine.schedule import ProgressListener, run_jobs
from manyturn.engine.suite import Suite
from manyturn.files.text import sha256
from manyturn.store import database
from manyturn.store.reader import JobState, Reader
from manyturn.store.writer import Writer

_ABSENT = "Its case is not in the data. Rescore with --data that holds it."
_PLAYED = (Status.DONE, Status.UNGRADED, Status.STALE)


class Production:
    """A suite, its cases and a cast, checked and planned before anything is stored or paid for."""

    def __init__(
        self, suite: Suite[Any], participants: Participants, rest_of: Path | None = None
    ) -> None:
        """With `rest_of`, the plan is that run's own jobs, and adds none."""
        self.suite, self.participants = suite, participants
        if rest_of:
            with database.reading(rest_of) as connection:
                self.plan = stored_plan(Reader(connection), suite)
            self._loaded, self._data = list(self.plan.cases.values()), {}
        else:
            if (config := suite.config).limit and not config.data:  # Before they are generated.
                refuse_too_many(config.limit * config.repeats * len(participants.agents))
            self._loaded = suite.load()
            self.plan, self._data = make_plan(suite, participants, self._loaded), _hashes(suite)

    def check(self) -> None:
        if (
            lacking := {job.agent for job in self.plan.jobs if job.agent}
            - self.participants.agents.keys()
        ):
            raise InputError(f"The run also holds {min(lacking)}. Go on with its first command.")
        self.suite.check(self._loaded)
        check_models(self.participants.models(), self.suite.config.budget)

    async def play(
        self, store: Writer, listener: ProgressListener, parts: Iterable[Plan] | None = None
    ) -> bool:
        """Whether every job is done. With `parts`, only those are stored and played, in turn."""
        check_compatible(store, self.suite, self.participants, self._loaded, self.plan)
        store.add_launch("run", self.suite.config, self._data)
        async with Company(
            store, self.suite, self.participants, listener, store.spent()
        ) as company:
            batches = parts or [self.plan]
            return all([await company.run_job(add_jobs(store, it), it.cases) for it in batches])


async def regrade(
    store: Writer, suite: Suite[Any], participants: Participants, listener: ProgressListener
) -> bool:
    """Grades every played conversation anew. `cast` has only the helpers that grading asks."""
    states = [it for it in store.jobs() if it.job.purpose is not Purpose.ABANDONED]
    cases, files = _restore_cases(store, suite, {it.job.case for it in states})
    present = [case for case in cases.values() if not isinstance(case, AbsentCase)]
    if not present:
        raise InputError("The imported logs do not hold their cases. Name those with --data.")
    suite.check(present)
    check_models(participants.helpers.values(), suite.config.budget)

    # All old scores go at once, so that an interrupted rescore never leaves two rule sets mixed.
    store.add_launch("rescore", suite.config, files)
    store.define(regraded(store.definition(), define(suite, participants, present), suite))
    store.put_cases(present)
    store.ungrade_experiments()
    gradable = []
    for job in (state.job for state in states if state.status in _PLAYED):
        absent = isinstance(cases[job.case], AbsentCase)
        cause = _ABSENT if absent else "Not graded yet. Run `manyturn rescore`."
        store.settle(job.id, Status.UNGRADED, cases[job.case].unscored(cause))
        gradable += [] if absent else [JobState(job, Status.UNGRADED, None)]
    store.commit()
    done = await _perform(store, suite, participants, gradable, cases, listener)
    return done and len(gradable) == len(states)


def _restore_cases(
    store: Writer, suite: Suite[Any], names: Iterable[str]
) -> tuple[dict[str, Case], dict[str, str]]:
    """The run's own cases, and the data's for those that it lacks, with that data's hashes."""
    stored = {name: store.case(name) for name in names}
    cases: dict[str, Case] = {
        name: msgspec.convert(body, AbsentCase) if body.get("absent") else suite.restore(body)
        for name, body in stored.items()
    }
    absent = {name for name, case in cases.items() if isinstance(case, AbsentCase)}
    if not (absent and suite.config.data):
        return cases, {}
    return cases | {case.id: case for case in suite.load() if case.id in absent}, _hashes(suite)


def _hashes(suite: Suite[Any]) -> dict[str, str]:
    return {str(path): sha256(path) for path in suite.files()}


async def grade_only(
    suite: Suite[Any], participants: Participants, conversations: Sequence[tuple[Case, Transcript]]
) -> list[list[Score]]:
    """Grades conversations that belong to no run."""
    cases = {case.id: case for case, _ in conversations}
    suite.check(list(cases.values()))
    check_models(participants.helpers.values(), None)
    with database.scratch(None) as copy:
        store = Writer(copy)
        for number, (case, transcript) in enumerate(conversations):
            job = Job(id=str(number), case=case.id, setting=transcript.setting)
            store.add_played(job, transcript, case.unscored("Not graded."))
        await _perform(store, suite, participants, list(store.jobs()), cases, ProgressListener())
        return [scores for _, scores in store.scored_jobs()]


class Company(contextlib.AsyncExitStack):
    """Performs jobs, in as many batches as it is given. A model is started when first needed."""

    def __init__(
        self,
        store: Writer,
        suite: Suite[Any],
        participants: Participants,
        listener: ProgressListener,
        spent: float,
    ) -> None:
        super().__init__()
        self._runner = JobRunner(
            suite, participants, LocalJournal(store), Meter(suite.config.budget, spent)
        )
        self._watcher = listener
        self._started: set[Model] = set()
        self._cluster: Executor | None = None

    async def run_job(self, states: Sequence[JobState], cases: Mapping[str, Case]) -> bool:
        """Whether they are all done."""
        participants = self._runner.participants
        waiting = [state for state in states if state.status is not Status.DONE]
        executor = await self._executor() if waiting else self._runner
        speakers = {state.job.agent for state in waiting if state.status is not Status.UNGRADED}
        models = [agent.model for label, agent in participants.agents.items() if label in speakers]
        for model in (*models, *(participants.helpers.values() if waiting else ())):
            if model not in self._started and executor.hosts(model):
                self._started.add(model)
                self.push_async_callback(model.close)
                await model.start()
        return await run_jobs(executor, states, cases, self._watcher)

    async def _executor(self) -> Executor:
        if self._runner.suite.config.engine == "ray" and not self._cluster:
            from manyturn.engine.cluster.driver import on_a_cluster  # Slow to import.

            self._cluster = await self.enter_async_context(on_a_cluster(self._runner))
        return self._cluster or self._runner


async def _perform(
    store: Writer,
    suite: Suite[Any],
    participants: Participants,
    states: Sequence[JobState],
    cases: Mapping[str, Case],
    listener: ProgressListener,
) -> bool:
    async with Company(store, suite, participants, listener, store.spent()) as company:
        return await company.run_job(states, cases)


def check_models(models: Iterable[Model], budget: float | None) -> None:
    for model in models:
        model.check()
        if budget is not None and model.price(Usage(1, 1)) is None:
            raise InputError(
                f"The price of {model.label} is not known, so --budget cannot hold it. Drop the "
                "budget, or give a model its `price: {input: …, output: …}` in a run file, in US "
                "dollars for a million tokens."
            )
