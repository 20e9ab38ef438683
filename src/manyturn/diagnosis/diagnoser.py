"""A diagnosis from start to end: which failures, which experiments, and what they show."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Annotated, Any

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from manyturn.agents.participants import Agent, Participants
from manyturn.core.config import Options, Positive
from manyturn.core.errors import InputError, unknown
from manyturn.core.job import Job, Purpose
from manyturn.core.text import shorten
from manyturn.diagnosis.base import warn_of_kept_replies
from manyturn.diagnosis.blame import (
    MemoryFinding,
    memory_findings,
    plan_experiments,
    stores_histories,
)
from manyturn.diagnosis.experiments import EXPERIMENTS
from manyturn.diagnosis.failures import Group, PlayedScore, groups
from manyturn.diagnosis.findings import Evidence, Finding, conclude, gather
from manyturn.diagnosis.misses import MissSuite
from manyturn.diagnosis.replays import (
    Recurrence,
    Replayer,
    fails_over_turns,
    first_failures,
    is_settled,
    replayed,
)
from manyturn.diagnosis.suite import ExperimentSuite, FailedCase
from manyturn.engine.imports import is_imported
from manyturn.engine.plan import Plan
from manyturn.engine.runner import Runner
from manyturn.engine.schedule import ProgressListener
from manyturn.engine.suite import Suite
from manyturn.store.ledger import Spending
from manyturn.store.reader import Reader
from manyturn.store.writer import Writer

_PLAYS = 24
"""Target plays per experiment, divided among a group's failures, at 2–20 each."""
_MOST_BISECTED = 3


class Scope(Options, frozen=True, kw_only=True):
    tasks: list[str] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)
    conversation: str | None = None
    limit: Positive = 30
    """The most failures to diagnose for each agent and task."""
    repeats: Annotated[int, Meta(ge=1, le=1000)] | None = None

    def repeats_for(self, failures: int) -> int:
        return self.repeats or max(2, min(20, math.ceil(_PLAYS / failures)))


class Diagnosis(Struct, frozen=True, kw_only=True):
    findings: Sequence[Finding | MemoryFinding]
    notes: Sequence[str] = ()
    """Why an agent has no finding, or what keeps a finding from naming a cause."""
    complete: bool = True
    spending: list[Spending]
    calls: int
    """The number of calls to the agents."""
    calls_from_the_start: int
    """The calls that the same experiments would take if none reused a recorded turn."""
    recurrence: list[Recurrence] = field(default_factory=list)
    """For imported chats: how many of their failures each agent repeats."""


class Diagnoser:
    """Plays the experiments on a run's failures, and names a cause for each agent and task."""

    def __init__(
        self,
        suite: Suite[Any],
        participants: Participants,
        scope: Scope,
        store: Writer,
        pairs: Sequence[Group] | None = None,
    ) -> None:
        """`pairs` are diagnosed in place of the run's own scores."""
        self._participants, self._scope, self._store = participants, scope, store
        self._experiments = ExperimentSuite(suite, store)
        if pairs is None:
            pairs = _in_scope(store, suite, scope)
            warn_of_kept_replies(participants.agents.values(), store.spending(experiments=True))
        self._groups = [group for group in pairs if group.failures()]
        self._chosen = [self._choose(group) for group in self._groups]

    async def experiment(self, listener: ProgressListener) -> bool:
        """Plays the experiments and bisections, and returns whether all of them were scored."""
        spent, done = self._store.spent(experiments=True), True
        wanted = [(case, name) for cases in self._chosen for case in cases for name in EXPERIMENTS]
        tried: set[tuple[str, str]] = set()
        runner = Runner(self._store, self._experiments, self._participants, listener, spent)
        async with runner:
            while wanted:
                jobs = [job for case, name in wanted for job in self._jobs(case, name)]
                plan = Plan({case.id: case for case, _ in wanted}, jobs)
                await runner.run_plan(plan)
                done &= all(is_settled(self._store, job) for job in jobs)
                tried |= {(case.id, name) for case, name in wanted}
                steps = self._next_bisections()
                wanted = [(case, name) for case, name in steps if (case.id, name) not in tried]
        return done

    def diagnosis(self, complete: bool) -> Diagnosis:
        found = gather(self._store)
        alone = self._scope.conversation is not None
        findings = [
            (group, conclude(group, [found[case.id] for case in cases if case.id in found], alone))
            for group, cases in zip(self._groups, self._chosen, strict=True)
        ]
        return _diagnosis(self._store, findings, list(found.values()), complete)

    def _choose(self, group: Group) -> list[FailedCase]:
        forkable = _agent_of(group, self._participants).forkable
        cases = (self._experiments.failed_case(failure, forkable) for failure in group.failures())
        return list(islice(filter(None, cases), self._scope.limit))

    def _jobs(self, case: FailedCase, experiment: str) -> Iterator[Job]:
        peers = next(len(cases) for cases in self._chosen if case in cases)
        return self._experiments.add_experiment(case, experiment, self._scope.repeats_for(peers))

    def _next_bisections(self) -> Iterator[tuple[FailedCase, str]]:
        found = gather(self._store)
        for cases in self._chosen:
            steps = (
                (case, step) for case in cases if (step := found[case.id].bisect()) is not None
            )
            for case, step in islice(steps, _MOST_BISECTED):
                if isinstance(step, str):
                    yield case, step


class LogDiagnoser:
    """Replays an imported run's failures with a named agent, and diagnoses those that recur."""

    def __init__(
        self, replayer: Replayer, failures: Sequence[PlayedScore], scope: Scope, estimating: bool
    ) -> None:
        self._replayer, self._scope, self._estimating = replayer, scope, estimating
        self._cases = first_failures(replayer, failures, scope.limit)
        warn_of_kept_replies([replayer.agent], replayer.store.spending(experiments=True))

    async def experiment(self, listener: ProgressListener) -> bool:
        replayer, store = self._replayer, self._replayer.store
        repeats = self._scope.repeats_for(len(self._cases))
        jobs = [job for case in self._cases for job in replayer.jobs(case, repeats)]
        assumed = fails_over_turns if self._estimating else None
        spent = store.spent(experiments=True)
        async with replayer.runner(replayer.scenarios(), listener, spent) as runner:
            await replayer.play(runner, self._cases, jobs, assumed)
        done = await self._of_replays()[0].experiment(listener)
        return done and all(is_settled(store, job) for job in jobs)

    def diagnosis(self, complete: bool) -> Diagnosis:
        diagnoser, recurrence = self._of_replays()
        return replace(diagnoser.diagnosis(complete), recurrence=recurrence)

    def _of_replays(self) -> tuple[Diagnoser, list[Recurrence]]:
        replayer, store = self._replayer, self._replayer.store
        pairs, recurrence = replayed(store, {case.id for case in self._cases})
        suite, participants = replayer.scenarios(), replayer.participants()
        return Diagnoser(suite, participants, self._scope, store, pairs), recurrence


class MemoryDiagnoser:
    """`Diagnoser` for a suite that stores a history, and asks questions about it."""

    def __init__(
        self, suite: Suite[Any], participants: Participants, scope: Scope, store: Writer
    ) -> None:
        self._participants, self._scope, self._store = participants, scope, store
        self._experiments, self._groups = MissSuite(suite, store), _in_scope(store, suite, scope)
        agents = [_agent_of(group, participants) for group in self._groups]
        warn_of_kept_replies(agents, store.spending(experiments=True))

    async def experiment(self, listener: ProgressListener) -> bool:
        scope, spent = self._scope, self._store.spent(experiments=True)
        plan = await plan_experiments(self._experiments, self._groups, scope.limit, scope.repeats)
        runner = Runner(self._store, self._experiments, self._participants, listener, spent)
        async with runner:
            return await runner.run_plan(plan)

    def diagnosis(self, complete: bool) -> Diagnosis:
        return _memory_diagnosis(self._store, self._groups, complete)


def _agent_of(group: Group, participants: Participants) -> Agent:
    if group.agent not in participants.agents:
        raise InputError(f"The run also holds {group.agent}. Name it with the others.")
    return participants.agents[group.agent]


def _memory_diagnosis(store: Reader, tested: Iterable[Group], complete: bool) -> Diagnosis:
    diagnosis = _diagnosis(store, [], [], complete)
    findings, notes = memory_findings(store, tested)
    return replace(diagnosis, findings=findings, notes=notes, calls_from_the_start=diagnosis.calls)


def stored_diagnosis(store: Reader, suite: type[Suite[Any]]) -> Diagnosis | None:
    """A diagnosis from the stored experiments on conversations that still fail, with no calls."""
    if stores_histories(suite):
        if not next(store.scored_jobs(Purpose.EXPERIMENT), None):
            return None
        tested = groups(store, lambda job: suite.is_under_test(job.setting))
        return _memory_diagnosis(store, tested, store.is_complete(Purpose.EXPERIMENT))
    found = list(gather(store).values())
    replays, recurrence = replayed(store) if is_imported(store) else ([], [])
    if not (found or recurrence):
        return None
    current = [
        ((evidence.case.failure.job, evidence.case.failure.score.key), evidence)
        for evidence in found
        if evidence.case.said == store.text_digest(evidence.case.failure.job)
    ]
    findings = []
    for group in replays or groups(store, lambda job: suite.is_under_test(job.setting)):
        failing = {(tested.job.id, tested.score.key) for tested, _ in group.failures()}
        own = [evidence for key, evidence in current if key in failing]
        findings += [(group, conclude(group, own))] if own else []
    complete = store.is_complete(Purpose.EXPERIMENT)
    return replace(_diagnosis(store, findings, found, complete), recurrence=recurrence)


def _in_scope(store: Reader, suite: Suite[Any], scope: Scope) -> list[Group]:
    """The groups that the scope names. Raises `InputError` if there is none."""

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
        _refuse_if_unscored(store, lambda job: under_test(job) or job.setting == suite.baseline)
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


def _refuse_if_unscored(store: Reader, needed: Callable[[Job], bool]) -> None:
    causes = Counter(
        score.reason
        for state, scores in store.scored_jobs()
        for score in scores
        if score.value is None and needed(state.job)
    )
    for cause, times in causes.most_common(1):
        raise InputError(
            f"There is nothing to diagnose, since scores are missing. {times:,} unscored: "
            f"{shorten(cause, 400).rstrip('.')}. Mend that, and finish the run first."
        )


def _diagnosis(
    store: Reader,
    concluded: Iterable[tuple[Group, Finding]],
    found: Sequence[Evidence],
    complete: bool,
) -> Diagnosis:
    findings, notes = [], []
    for group, finding in concluded:
        seems_changed = finding.cause == "noise" and group.unversioned and group.gap().high < 0
        findings.append(replace(finding, cause="unclear") if seems_changed else finding)
        if seems_changed:
            notes.append(
                f"In {group.task}, the run's loss was too large for chance, and yet the failures "
                f"do not recur. {group.agent} has no `version`, and may have changed since the "
                "run. If so, run it again with a new --out, and diagnose that."
            )
    spending = store.spending(experiments=True)
    return Diagnosis(
        findings=findings,
        notes=notes,
        complete=complete,
        spending=spending,
        calls=sum(row.calls for row in spending if row.role == "agent"),
        calls_from_the_start=sum(evidence.from_the_start for evidence in found),
    )
