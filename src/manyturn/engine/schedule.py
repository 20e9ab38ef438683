"""Runs jobs side by side, and reports their progress."""

import asyncio
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from manyturn.core.case import Case
from manyturn.core.errors import BudgetSpent
from manyturn.core.job import Status
from manyturn.core.timing import grading_beside_the_loop
from manyturn.engine.job_runner import Executor, JobResult
from manyturn.engine.meter import Meter
from manyturn.store.reader import JobState

_STAGGER = 0.001
"""Seconds between starts. Calls that start together end together, and wait on each other."""


@dataclass
class ProgressCounts:
    """A run's progress. It changes in place."""

    total: int
    done: int
    meter: Meter
    attended: bool
    """A person is answering at the terminal, so nothing else should write to it."""
    unscored: int = 0


class ProgressListener:
    """Receives a run's progress. This base class ignores it."""

    def began(self, counts: ProgressCounts) -> None: ...

    def finished(self, outcome: JobResult) -> None: ...


async def run_jobs(
    runner: Executor,
    states: Sequence[JobState],
    cases: Mapping[str, Case],
    listener: ProgressListener,
) -> bool:
    """Whether every job is now done. Raises `RunStopped` if it could not try them all."""
    # What failed before goes last, so that a few bad cases cannot hold up the rest for ever.
    waiting = sorted(
        (state for state in states if state.status is not Status.DONE),
        key=lambda state: state.fault is not None,
    )
    attended = any(agent.model.attended for agent in runner.participants.agents.values())
    counts = ProgressCounts(len(states), len(states) - len(waiting), runner.meter, attended)
    listener.began(counts)
    unplayed = {state.job.id for state in waiting if state.status is not Status.UNGRADED}

    def report(outcome: JobResult) -> None:
        counts.done += 1
        counts.unscored += outcome.status is not Status.DONE
        if outcome.status in (Status.DONE, Status.UNGRADED):
            unplayed.discard(outcome.job.id)
        listener.finished(outcome)

    # A fork waits for its parent. If that fails, both are left for the next run.
    while ready := [state for state in waiting if state.job.parent not in unplayed]:
        waiting = [state for state in waiting if state.job.parent in unplayed]
        with grading_beside_the_loop():
            await _run_wave(runner, ready, cases, report)
    return counts.done == counts.total and not counts.unscored


async def _run_wave(
    runner: Executor,
    states: Sequence[JobState],
    cases: Mapping[str, Case],
    report: Callable[[JobResult], None],
) -> None:
    spent: list[BudgetSpent] = []

    async def work(queue: Iterator[JobState], place: int) -> None:
        await asyncio.sleep(place * _STAGGER)
        try:
            for state in queue:
                report(await runner.run_job(state.job, cases[state.job.case], state.status))
        except BudgetSpent as stop:
            spent.append(stop)

    try:
        async with asyncio.TaskGroup() as group:
            for width, lane in _lanes(runner, states):
                queue = iter(lane)
                for place in range(min(width, len(lane))):
                    group.create_task(work(queue, place))
    except BaseExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__
    if spent:
        raise spent[0]


def _lanes(runner: Executor, states: Sequence[JobState]) -> Iterator[tuple[int, list[JobState]]]:
    """One queue for each model, so that a slow or throttled one holds up no other."""
    widest = runner.suite.config.concurrency
    lanes: dict[tuple[str | None, int], list[JobState]] = {}
    for state in states:
        agent = runner.participants.agents.get(state.job.agent or "")
        key = (agent.model.label, runner.width(agent.model) or widest) if agent else (None, widest)
        lanes.setdefault(key, []).append(state)
    return ((min(width, widest), lane) for (_, width), lane in lanes.items())
