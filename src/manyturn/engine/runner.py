"""`Runner`, which plays what a run is missing, and the two ways to grade without playing."""

import contextlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from manyturn.agents.participants import Participants
from manyturn.agents.python import PythonModel
from manyturn.core.case import AbsentCase, Case, Score
from manyturn.core.errors import InputError
from manyturn.core.job import Job, Purpose, Status
from manyturn.core.messages import Usage
from manyturn.core.model import Model
from manyturn.core.threads import handling_stop_signals, pass_signal_on
from manyturn.core.transcript import Transcript
from manyturn.engine import suite_calls
from manyturn.engine.definition import add_jobs, check_compatible, define, regraded
from manyturn.engine.job_runner import Executor, JobRunner
from manyturn.engine.journal import LocalJournal
from manyturn.engine.meter import Meter
from manyturn.engine.plan import Plan, file_hashes
from manyturn.engine.schedule import ProgressListener, run_jobs
from manyturn.engine.suite import Suite
from manyturn.store import database
from manyturn.store.reader import JobState
from manyturn.store.writer import Writer

log = logging.getLogger("manyturn")

_ABSENT = "Its case is not in the data. Rescore with --data that holds it."
_PLAYED = (Status.DONE, Status.UNGRADED, Status.STALE)


class Runner:
    """Plays and grades a suite's jobs in a store. A model is started when it is first needed."""

    def __init__(
        self,
        store: Writer,
        suite: Suite[Any],
        participants: Participants,
        listener: ProgressListener,
        spent: float | None = None,
    ) -> None:
        """`spent` is what already counts against the budget. By default, all the run's calls."""
        meter = Meter(suite.config.budget, store.spent() if spent is None else spent)
        self._store, self._listener = store, listener
        self._local = JobRunner(suite, participants, LocalJournal(store), meter)
        self._cluster: Executor | None = None
        self._started: set[Model] = set()
        self._to_close = contextlib.AsyncExitStack()
        for model in participants.models():
            if isinstance(model, PythonModel):  # So that a budget holds from the first call.
                model.note_cost(store.mean_cost(model.label))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: Any) -> None:
        await self._to_close.__aexit__(*error)

    async def play(
        self, plan: Plan, parts: Iterable[Plan] | None = None, folder: Path | None = None
    ) -> bool:
        """Starts or resumes a run, and says whether it is done.

        With `parts`, only those are stored and played, in turn. `folder` is where the run lies.
        """
        suite = self._local.suite
        is_outdated = check_compatible(self._store, suite, self._local.participants, plan)
        config = replace(suite.config, out=str(folder)) if folder else suite.config
        self._store.add_launch("run", config, plan.files)
        if is_outdated:
            log.warning("This release grades differently, so the stored replies are graded again.")
            states = _jobs_to_grade(self._store)
            cases, _ = _restore_cases(self._store, suite, {state.job.case for state in states})
            await self.run_stored(_ungrade(self._store, states, cases), cases)
        return all([await self.run_plan(part) for part in parts or [plan]])

    async def run_plan(self, plan: Plan) -> bool:
        return await self.run_stored(add_jobs(self._store, plan), plan.cases)

    async def run_stored(self, states: Sequence[JobState], cases: Mapping[str, Case]) -> bool:
        """Takes these jobs as far as they go, and says whether all are done."""
        participants = self._local.participants
        waiting = [state for state in states if state.status is not Status.DONE]
        executor = await self._executor() if waiting else self._local
        playing = {state.job.agent for state in waiting if state.status is not Status.UNGRADED}
        models = [agent.model for label, agent in participants.agents.items() if label in playing]
        for model in (*models, *(participants.helpers.values() if waiting else ())):
            if model not in self._started and executor.hosts(model):
                self._started.add(model)
                self._to_close.push_async_callback(model.close)
                await model.start()
        return await run_jobs(executor, states, cases, self._listener)

    async def _executor(self) -> Executor:
        if self._local.suite.config.engine == "ray" and not self._cluster:
            from manyturn.engine.cluster.driver import on_a_cluster  # Slow to import.

            with handling_stop_signals(pass_signal_on):  # Its end undoes Ray's handler of SIGTERM.
                self._cluster = await self._to_close.enter_async_context(on_a_cluster(self._local))
        return self._cluster or self._local


def preflight(suite: Suite[Any], participants: Participants, plan: Plan) -> None:
    """Raises `InputError` for what would stop the run, before anything is stored or paid for."""
    if lacking := {job.agent for job in plan.jobs if job.agent} - participants.agents.keys():
        raise InputError(f"The run also holds {min(lacking)}. Go on with its first command.")
    suite.preflight(plan.loaded)
    check_models(participants.models(), suite.config.budget)


async def regrade(
    store: Writer, suite: Suite[Any], participants: Participants, listener: ProgressListener
) -> bool:
    """Grades every played conversation anew. `participants` has just the grading helpers."""
    states = _jobs_to_grade(store)
    cases, files = _restore_cases(store, suite, {state.job.case for state in states})
    present = [case for case in cases.values() if not isinstance(case, AbsentCase)]
    if not present:
        raise InputError("The imported logs do not hold their cases. Name those with --data.")
    suite.preflight(present)
    check_models(participants.helpers.values(), suite.config.budget)

    store.add_launch("rescore", suite.config, files)
    store.define(regraded(store.definition(), define(suite, participants, present), suite))
    store.put_cases(present)
    gradable = _ungrade(store, states, cases)
    async with Runner(store, suite, participants, listener) as runner:
        return await runner.run_stored(gradable, cases) and len(gradable) == len(states)


def _jobs_to_grade(store: Writer) -> list[JobState]:
    """All but abandoned attempts, and logged chats in which the user got no reply."""
    return [
        state
        for state in store.jobs()
        if state.job.purpose is not Purpose.ABANDONED
        and (not store.logged(state.job.case) or store.scores(state.job.id))
    ]


def _ungrade(
    store: Writer, states: Iterable[JobState], cases: Mapping[str, Case]
) -> list[JobState]:
    """Takes away every score, and gives the jobs to grade again.

    All go in one commit, so that an interruption never leaves two sets of rules mixed.
    """
    store.ungrade_experiments()
    gradable = []
    for job in (state.job for state in states if state.status in _PLAYED):
        absent = isinstance(cases[job.case], AbsentCase)
        cause = _ABSENT if absent else "Not graded yet. Run `manyturn rescore`."
        store.settle(job.id, Status.UNGRADED, cases[job.case].unscored(cause))
        gradable += [] if absent else [JobState(job, Status.UNGRADED, None)]
    store.commit()
    return gradable


def _restore_cases(
    store: Writer, suite: Suite[Any], names: Iterable[str]
) -> tuple[dict[str, Case], dict[str, str]]:
    """The run's cases, with any absent ones taken from `--data`, and that data's hashes."""
    stored = {name: store.case(name) for name in names}
    cases: dict[str, Case] = {
        name: msgspec.convert(body, AbsentCase) if body.get("absent") else suite.restore(body)
        for name, body in stored.items()
    }
    absent = {name for name, case in cases.items() if isinstance(case, AbsentCase)}
    if not (absent and suite.config.data):
        return cases, {}
    found = {case.id: case for case in suite_calls.load(suite) if case.id in absent}
    return cases | found, file_hashes(suite)


async def grade_only(
    suite: Suite[Any], participants: Participants, conversations: Sequence[tuple[Case, Transcript]]
) -> list[list[Score]]:
    """Grades conversations that belong to no run."""
    cases = {case.id: case for case, _ in conversations}
    suite.preflight(list(cases.values()))
    check_models(participants.helpers.values(), None)
    with database.scratch(None) as copy:
        store = Writer(copy)
        for number, (case, transcript) in enumerate(conversations):
            job = Job(id=str(number), case=case.id, setting=transcript.setting)
            store.add_played(job, transcript, case.unscored("Not graded."))
        async with Runner(store, suite, participants, ProgressListener()) as runner:
            await runner.run_stored(list(store.jobs()), cases)
        return [scores for _, scores in store.scored_jobs()]


def check_models(models: Iterable[Model], budget: float | None) -> None:
    for model in models:
        model.check()
        # This also loads the price list, which is slow, before any reply is being timed.
        unpriced = model.price(Usage(1, 1)) is None
        # A bot or a Python agent cannot be given a price. Only what it reports is counted.
        if budget is not None and unpriced and not model.mutable:
            raise InputError(
                f"The price of {model.label} is not known, so --budget cannot hold it. Drop the "
                "budget, or give a model its `price: {input: …, output: …}` in a run file, in US "
                "dollars for a million tokens."
            )
