"""A diagnosis from start to end: which failures, which experiments, and what they show."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Annotated, Any

from msgspec import Meta, Struct, field

from manyturn.agents.participants import Participants
from manyturn.core.config import Options, Positive
from manyturn.core.errors import InputError, unknown
from manyturn.core.job import Job, Purpose
from manyturn.diagnosis.experiments import EXPERIMENTS
from manyturn.diagnosis.failures import Group, groups
from manyturn.diagnosis.findings import Evidence, Finding, conclude, gather
from manyturn.diagnosis.suite import ExperimentSuite, FailedCase
from manyturn.engine.plan import Plan
from manyturn.engine.runner import Runner
from manyturn.engine.schedule import ProgressListener
from manyturn.engine.suite import Suite
from manyturn.store.ledger import Spending
from manyturn.store.reader import Reader
from manyturn.store.writer import Writer

_PLAYS = 24
"""Target plays per experiment, divided among a group's failures, at 2–20 each."""
_BISECTED = 3


class Scope(Options, frozen=True, kw_only=True):
    tasks: list[str] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)
    conversation: str | None = None
    limit: Positive = 30
    """Failures for each agent and task."""
    repeats: Annotated[int, Meta(ge=1, le=1000)] | None = None


class Diagnosis(Struct, frozen=True, kw_only=True):
    findings: list[Finding]
    complete: bool = True
    spending: list[Spending]
    calls: int
    """To the agents."""
    calls_from_the_start: int
    """What the same experiments would take if none reused a recorded turn."""


class Diagnoser:
    def __init__(
        self, suite: Suite[Any], participants: Participants, scope: Scope, store: Writer
    ) -> None:
        self._participants, self._scope, self._store = participants, scope, store
        self._experiments = ExperimentSuite(suite, store)
        self._groups = [it for it in _in_scope(store, suite, scope) if it.failures()]
        self._chosen = [self._choose(group) for group in self._groups]

    async def experiment(self, listener: ProgressListener) -> bool:
        """Whether every experiment is scored."""
        spent, done = self._store.spent(experiments=True), True
        wanted = [(it, name) for trials in self._chosen for it in trials for name in EXPERIMENTS]
        tried: set[tuple[str, str]] = set()
        async with Runner(
            self._store, self._experiments, self._participants, listener, spent
        ) as runner:
            while wanted:
                jobs = [job for it, name in wanted for job in self._jobs(it, name)]
                plan = Plan({trial.id: trial for trial, _ in wanted}, jobs)
                done &= await runner.run_plan(plan)
                tried |= {(trial.id, name) for trial, name in wanted}
                wanted = [it for it in self._next_bisections() if (it[0].id, it[1]) not in tried]
        return done

    def diagnosis(self, complete: bool) -> Diagnosis:
        found = gather(self._store)
        evidence = [[found[it.id] for it in trials if it.id in found] for trials in self._chosen]
        alone = self._scope.conversation is not None
        findings = [conclude(*it, alone) for it in zip(self._groups, evidence, strict=True)]
        return _diagnosis(self._store, findings, list(found.values()), complete)

    def _choose(self, group: Group) -> list[FailedCase]:
        if group.agent not in self._participants.agents:
            raise InputError(f"The run also holds {group.agent}. Name it with the others.")
        forkable = self._participants.agents[group.agent].forkable
        trials = (self._experiments.failed_case(failure, forkable) for failure in group.failures())
        return list(islice(filter(None, trials), self._scope.limit))

    def _jobs(self, trial: FailedCase, experiment: str) -> Iterator[Job]:
        peers = next(len(it) for it in self._chosen if trial in it)
        repeats = self._scope.repeats or max(2, min(20, math.ceil(_PLAYS / peers)))
        return self._experiments.add_experiment(trial, experiment, repeats)

    def _next_bisections(self) -> Iterator[tuple[FailedCase, str]]:
        found = gather(self._store)
        for trials in self._chosen:
            steps = ((it, step) for it in trials if (step := found[it.id].bisect()) is not None)
            yield from (
                (it, step) for it, step in islice(steps, _BISECTED) if isinstance(step, str)
            )


def stored_diagnosis(store: Reader, suite: type[Suite[Any]]) -> Diagnosis | None:
    """From all the experiments that a run holds on conversations that still fail. Calls nothing."""
    if not (found := list(gather(store).values())):
        return None
    current = [it for it in found if it.trial.said == store.text_digest(it.trial.failure.job)]
    findings = []
    for group in groups(store, lambda job: suite.is_under_test(job.setting)):
        failing = {(it.tested.job.id, it.tested.score.key) for it in group.failures()}
        own = [
            it for it in current if (it.trial.failure.job, it.trial.failure.score.key) in failing
        ]
        findings += [conclude(group, own)] if own else []
    return _diagnosis(store, findings, found, store.is_complete(Purpose.EXPERIMENT))


def _in_scope(store: Reader, suite: Suite[Any], scope: Scope) -> list[Group]:
    def under_test(job: Job) -> bool:
        if scope.conversation:
            return job.id == scope.conversation
        return job.setting in scope.settings if scope.settings else suite.is_under_test(job.setting)

    played = dict.fromkeys(state.job.setting for state in store.jobs())
    for setting in set(scope.settings) - played.keys():
        raise unknown("setting", setting, played)
    if suite.baseline in scope.settings:
        raise InputError(f"{suite.baseline} is the baseline. Name only settings to diagnose.")
    if not (found := list(groups(store, under_test))):
        raise InputError(
            f"The run has no conversation {scope.conversation} with a baseline. Take the `id` of a "
            "multi-turn one from `manyturn export`."
            if scope.conversation
            else f"The run has nothing scored both over turns and in {suite.baseline}, its "
            "baseline. Run it again with both in --settings."
        )
    tasks = dict.fromkeys(group.task for group in found)
    for task in set(scope.tasks) - tasks.keys():
        raise unknown("task", task, tasks)
    return [group for group in found if group.task in (scope.tasks or tasks)]


def _diagnosis(
    store: Reader, findings: list[Finding], evidence: Sequence[Evidence], complete: bool
) -> Diagnosis:
    spending = store.spending(experiments=True)
    return Diagnosis(
        findings=findings,
        complete=complete,
        spending=spending,
        calls=sum(it.calls for it in spending if it.role == "agent"),
        calls_from_the_start=sum(it.from_the_start for it in evidence),
    )
