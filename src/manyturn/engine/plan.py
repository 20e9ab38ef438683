"""From a configuration to jobs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from manyturn.agents.participants import Agent, Participants
from manyturn.core.case import Case
from manyturn.core.errors import InputError
from manyturn.core.job import Job, Purpose, job_id
from manyturn.engine import suite_calls
from manyturn.engine.suite import Suite
from manyturn.files.text import sha256
from manyturn.store import database
from manyturn.store.reader import Reader

MAX_JOBS = 2_000_000


@dataclass(frozen=True)
class Plan:
    cases: dict[str, Case]
    jobs: list[Job]
    loaded: Sequence[Case] = ()
    """The cases as the suite loaded them, before any setting split or bundled them."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The hash of each data file."""


@runtime_checkable
class TakesVariables(Protocol):
    """A model whose requests hold a case's variables, as an HTTP bot's may."""

    def check_variables(self, given: Mapping[str, Collection[str]], later: Collection[str]) -> None:
        """Raises `InputError` if it needs one that the cases lack.

        `given` has the names that each case starts with, and `later` those that replies may give.
        """


def make_plan(suite: Suite[Any], participants: Participants, rest_of: Path | None = None) -> Plan:
    """The jobs, case by case, so that a run which stops early has whole pairs to compare.

    With `rest_of`, the plan is that stored run's own jobs, and adds none.
    """
    if rest_of:
        with database.reading(rest_of) as connection:
            plan = _stored_plan(Reader(connection), suite)
        check_variables(suite, participants, plan.loaded)
        return plan
    config = suite.config
    if config.limit and not config.data:  # Before the cases are generated.
        _refuse_too_many(config.limit * config.repeats * len(participants.agents))
    loaded = suite_calls.load(suite)
    check_variables(suite, participants, loaded)
    cases: dict[str, Case] = {}
    settings: dict[str, list[str]] = {}
    for setting in config.settings:
        for case in suite.arrange(loaded, setting):
            cases[case.id] = case
            settings.setdefault(case.id, []).append(setting)
    if not cases:
        raise InputError(f"No case can be played in {', '.join(config.settings)}. Choose another.")
    # Making cases takes only helpers, so those jobs have no agent.
    agents: list[Agent | None] = [*participants.agents.values()] or [None]
    _refuse_too_many(sum(map(len, settings.values())) * config.repeats * len(agents))

    jobs = [
        job
        for repeat in range(1, config.repeats + 1)
        for case in cases
        for agent in agents
        for job in _jobs(suite, agent, case, settings[case], repeat)
    ]
    return Plan(cases, jobs, loaded, file_hashes(suite))


def file_hashes(suite: Suite[Any]) -> dict[str, str]:
    return {str(path): sha256(path) for path in suite.files()}


def check_variables(suite: Suite[Any], participants: Participants, cases: Sequence[Case]) -> None:
    """Raises `InputError` if a bot needs a variable that these cases lack."""
    for agent in participants.agents.values():
        if isinstance(agent.model, TakesVariables):
            given = {case.id: suite.variables(case, ()) for case in cases}
            later = {name for case in cases for name in suite.later_variables(case)}
            agent.model.check_variables(given, later)


def _refuse_too_many(conversations: int) -> None:
    if conversations > MAX_JOBS:
        raise InputError(
            f"That is {conversations:,} conversations or more, and a run holds {MAX_JOBS:,}. "
            "Split it."
        )


def _stored_plan(store: Reader, suite: Suite[Any]) -> Plan:
    jobs = [state.job for state in store.jobs() if state.job.purpose is not Purpose.ABANDONED]
    names = dict.fromkeys(job.case for job in jobs)
    cases = {name: suite.restore(store.case(name)) for name in names}
    return Plan(cases, jobs, list(cases.values()))


def _jobs(
    suite: Suite[Any], agent: Agent | None, case: str, settings: Sequence[str], repeat: int
) -> Iterator[Job]:
    label = agent.label if agent else None
    forkable = agent is None or agent.forkable
    parents = {setting: suite.builds_on(setting) if forkable else None for setting in settings}
    supports = [
        parent for parent in dict.fromkeys(parents.values()) if parent and parent not in settings
    ]
    for setting in (*supports, *settings):
        parent = parents.get(setting)
        yield Job(
            id=job_id(label, case, setting, repeat),
            case=case,
            setting=setting,
            agent=label,
            repeat=repeat,
            purpose=Purpose.SUPPORT if setting in supports else Purpose.RUN,
            parent=job_id(label, case, parent, repeat) if parent else None,
        )
