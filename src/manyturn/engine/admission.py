"""Joins a plan to what a run already holds, or refuses if the two would not belong together."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from manyturn.agents.cast import Cast
from manyturn.core.case import Case
from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.core.job import Purpose, Status
from manyturn.engine.definition import (
    Definition,
    agent_key,
    define,
    differences,
    follow_moves,
    players,
)
from manyturn.engine.plan import Plan
from manyturn.engine.suite import Suite
from manyturn.store.reader import JobState
from manyturn.store.writer import Writer

log = logging.getLogger("manyturn")

NOT_PLAYED = "Not played yet."


def admit(store: Writer, suite: Suite[Any], cast: Cast, loaded: Sequence[Case], plan: Plan) -> None:
    """Stores what the plan's results will depend on."""
    stored = _forget_false_starts(store)
    addresses = follow_moves(cast, stored, suite.config.moved)
    wanted = define(suite, cast, loaded)
    digests = store.case_digests()
    changed = [
        it.id for it in plan.cases.values() if it.id in digests and digests[it.id] != digest(it)
    ]
    _refuse_changes(suite.config.out, list(differences(stored, wanted)), changed)
    known = {state.job.id: state for state in store.jobs()}
    for label in _changeable_agents(suite.config.out, cast, known):
        if suite.config.fail_under is None:
            log.warning(
                "Earlier replies of %s are kept. If it has changed, use a new --out.", label
            )
        else:
            log.warning("A gate takes no old verdict, so all of %s is played again.", label)
            _start_again(store, plan, label)

    store.define(stored | wanted | addresses)


def enlist(store: Writer, plan: Plan) -> list[JobState]:
    """Stores the jobs that are new, and returns where each one stands."""
    stored = store.case_digests()
    store.put_cases(case for case in plan.cases.values() if case.id not in stored)
    known = {state.job.id: state for state in store.jobs(experiments=True)}
    states = []
    for job in plan.jobs:
        state = known.get(job.id)
        if state is None:
            store.add_job(job, plan.cases[job.case].unscored(NOT_PLAYED))
        elif job.purpose is Purpose.RUN and state.job.purpose is Purpose.SUPPORT:
            store.repurpose(job.id, job.purpose)
        states.append(state or JobState(job, Status.PENDING, None))
    store.commit()
    return states


def require_same_players(store: Writer, suite: Suite[Any], cast: Cast) -> None:
    """For jobs that build on the run's own, and add nothing to its definition."""
    stored = store.definition()
    addresses = follow_moves(cast, stored, suite.config.moved)
    _refuse_changes(suite.config.out, list(differences(stored, players(cast))), [])
    store.define(stored | addresses)


def _forget_false_starts(store: Writer) -> Definition:
    """A mistyped model or address left nothing worth keeping, so it may be corrected in place."""
    stored = store.definition()
    replied = store.agents_with_turns()
    for agent in {state.job.agent for state in store.jobs()} - replied:
        store.forget_agent(agent)
        stored.pop(agent_key(agent), None)
    return stored if replied else {}


def _refuse_changes(out: str | None, changes: list[str], cases: list[str]) -> None:
    if cases and not changes:
        others = f" (and {len(cases) - 1} more)" if len(cases) > 1 else ""
        changes = [f"the case {cases[0]!r}{others} is not what the run stored"]
    if not changes:
        return
    cure = "Undo the change, or choose another --out."
    if all("base_url" in change for change in changes):
        cure += " If the same model has only moved, add --moved."
    if all(change.startswith(("rules", "grader", "helper judge")) for change in changes):
        cure += " To grade the stored replies anew, use `manyturn rescore`."
    listed = "".join(f"\n  {change}" for change in changes[:10])
    raise InputError(f"{out} holds a run whose results this would alter:{listed}\n{cure}")


def _start_again(store: Writer, plan: Plan, agent: str) -> None:
    jobs = [job for job in plan.jobs if job.agent == agent and store.steps(job.id)]
    for job in jobs:
        store.abandon(job.id)
        store.settle(job.id, Status.PENDING, plan.cases[job.case].unscored(NOT_PLAYED))


def _changeable_agents(out: str | None, cast: Cast, known: Mapping[str, JobState]) -> Iterator[str]:
    """Those with scores that may be of an older bot. For a finished run, that is refused."""
    live = [state for state in known.values() if state.job.purpose is not Purpose.ABANDONED]
    finished = all(state.status is Status.DONE for state in live)
    for label in {state.job.agent for state in live if state.status is Status.DONE}:
        agent = cast.agents.get(label or "")
        if not (agent and agent.model.mutable and agent.model.identity.get("version") is None):
            continue
        if finished:
            raise InputError(
                f"{out} holds a finished run of {label}, which may have changed since. Choose "
                "another --out to test it again. An agent that declares a `version` from its "
                "first run can be resumed and extended while that stays the same."
            )
        yield agent.label
