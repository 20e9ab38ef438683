"""Replays: a failure played from the start as a scenario, over turns and in one message.

They are stored as experiments. They show whether an agent fails as a recorded conversation did,
and give an imported chat the baseline that it lacks.
"""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from manyturn.agents.participants import Agent, Participants
from manyturn.core.case import Case
from manyturn.core.config import EXAMPLE_HELPER
from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.core.job import Job, Purpose, Status
from manyturn.core.model import Model
from manyturn.core.table import group_by
from manyturn.diagnosis.base import experiment_job, read_conversation
from manyturn.diagnosis.failures import Group, Pairing, PlayedScore
from manyturn.engine.definition import NOT_PLAYED
from manyturn.engine.plan import TakesVariables
from manyturn.engine.runner import Runner
from manyturn.engine.schedule import ProgressListener
from manyturn.engine.suite import Suite
from manyturn.files.shapes import Place
from manyturn.graders.checks.registry import JUDGE
from manyturn.stats.pairing import Baselines, falls_short
from manyturn.store.reader import JobState, Reader
from manyturn.store.writer import Writer
from manyturn.suites.scenarios.records import to_scenarios
from manyturn.suites.scenarios.scenario import MULTI, SINGLE, ScenarioCase
from manyturn.suites.scenarios.suite import UNLISTED_CALL, Scenarios
from manyturn.suites.scenarios.writing import Record, as_scenario

log = logging.getLogger("manyturn")

Assumed: TypeAlias = Callable[[Job], float]
"""For an estimate: the score that a job is taken to get, since a stand-in fails every check."""

REPLAY = "replay "
"""How the id of a replay's case begins."""


class Recurrence(Struct, frozen=True, kw_only=True):
    """What became of an imported run's failures when an agent was told the same things."""

    agent: str
    replayed: int
    recurred: int = 0
    """It failed over turns and passed in one message, at least once."""
    in_one_message_too: int = 0
    passed: int = 0
    unscored: int = 0
    unanswered: int = 0
    """Plays, of replays or experiments, with a tool call that the log cannot answer."""


@dataclass(frozen=True)
class Replayer:
    """Plays failures from one run's store with one agent."""

    store: Writer
    suite: Suite[Any]
    """The run's own suite."""
    agent: Agent
    helpers: Mapping[str, Model]
    imported: bool

    def participants(self) -> Participants:
        return Participants({self.agent.label: self.agent}, self.helpers)

    def scenarios(self) -> Scenarios:
        prompts = self.suite.config.prompts if isinstance(self.suite, Scenarios) else {}
        return Scenarios(replace(self.suite.config, options={}, prompts=prompts))

    def record(self, failure: PlayedScore) -> Record:
        """The failed conversation, written as a scenario."""
        job = failure.job
        case, transcript = read_conversation(self.suite, self.store, job.id, job.case)
        return as_scenario(self.suite, case, transcript, failure.score, self.imported)

    def case(self, failure: PlayedScore, record: Record) -> ScenarioCase:
        """The scenario, under an id that changes with anything that could change its results."""
        (case,) = to_scenarios({"id": failure.score.case} | record, Place())
        if any(check.name == JUDGE for check in case.checks()) and not self.helpers:
            raise InputError(f"Its check needs a judge. Name one, as in --helper {EXAMPLE_HELPER}.")
        if isinstance(model := self.agent.model, TakesVariables):
            model.check_variables({failure.score.case: case.variables}, ())
        config, models = self.suite.config, self.participants().models()
        who = (self.agent.label, self.agent.system, [model.identity for model in models])
        key = digest(failure.job.id, record, who, config.temperature, config.max_tokens)
        names = {"name": failure.score.case, "family": failure.job.id, "task": failure.task}
        return replace(case, id=REPLAY + key.hex()[:20], **names)

    def jobs(self, case: ScenarioCase, repeats: int) -> Iterator[Job]:
        for repeat in range(1, repeats + 1):
            for setting in (SINGLE, MULTI):
                yield experiment_job(self.agent.label, case.id, setting, repeat)

    def runner(self, suite: Suite[Any], listener: ProgressListener, spent: float) -> Runner:
        return Runner(self.store, suite, self.participants(), listener, spent)

    async def play(
        self, runner: Runner, cases: Sequence[Case], jobs: Sequence[Job], assumed: Assumed | None
    ) -> list[PlayedScore]:
        """Each job's score. It reads only these jobs, since a search makes many small batches."""
        store, by_id = self.store, {case.id: case for case in cases}
        store.put_cases(cases)
        for job in jobs:
            if store.job(job.id) is None:
                store.add_job(job, by_id[job.case].unscored(NOT_PLAYED))
        states: list[JobState] = [state for job in jobs if (state := store.job(job.id))]
        await runner.run_stored(states, by_id)
        for job in (state.job for state in states if state.status is not Status.DONE):
            if assumed:
                (score,) = store.scores(job.id)
                store.settle(job.id, Status.DONE, [replace(score, value=assumed(job))])
        store.commit()
        return [PlayedScore(job, score) for job in jobs for score in store.scores(job.id)]


def fails_over_turns(job: Job) -> float:
    """The `Assumed` score of a replay: it passes only in one message."""
    return float(job.setting == SINGLE)


def failures_of(store: Reader, conversation: str | None = None) -> list[PlayedScore]:
    """The scores below 1. `conversation` is an id from `export`, or an imported chat's own."""
    if conversation and (state := store.job(conversation)):
        scored = [(state, store.scores(conversation))] * (state.job.purpose is Purpose.RUN)
    else:
        scored = [
            (state, scores)
            for state, scores in store.scored_jobs()
            if conversation in (state.job.case, state.job.case.rpartition(" ")[0])
            or (conversation is None and any(score.failed for score in scores))
        ]
    if conversation and len(scored) != 1:
        raise InputError(
            f"The run has {len(scored) or 'no'} conversations named {conversation}. Take the `id` "
            "of one from `manyturn export`."
        )
    return [
        PlayedScore(state.job, score)
        for state, scores in scored
        for score in scores
        if score.failed
    ]


def first_failures(
    replayer: Replayer, failures: Sequence[PlayedScore], limit: int
) -> list[ScenarioCase]:
    """A scenario for the first failure of each chat, for up to `limit` in a fixed random order."""
    cases: list[ScenarioCase] = []
    problems: list[str] = []
    chats = group_by(failures, lambda failure: failure.job.id)
    for first in (chats[job][0] for job in sorted(chats, key=digest)):
        if len(cases) == limit:
            log.info("Taking %d of the %d failed chats. --limit takes more.", limit, len(chats))
            break
        try:
            cases.append(replayer.case(first, replayer.record(first)))
        except InputError as error:
            problems.append(f"{first.score.case} cannot be played again. {error}")
    if not cases:
        raise InputError(problems[0])
    if problems:
        log.warning("Left out: %d of the failed chats. %s", len(problems), problems[0])
    return cases


def replayed(
    store: Reader, cases: Collection[str] | None = None
) -> tuple[list[Group], list[Recurrence]]:
    """The results of these replays, or of all. Each gives one pair, a failing one if it has any."""
    plays: dict[str, list[PlayedScore]] = defaultdict(list)
    unanswered: Counter[str | None] = Counter()
    for state, (score, *_) in store.scored_jobs(Purpose.EXPERIMENT):
        job = state.job
        unanswered[job.agent] += score.reason.startswith(UNLISTED_CALL)
        if _is_replay(job.case) and (cases is None or job.case in cases):
            plays[job.case].append(PlayedScore(job, score))
    groups, recurrence = [], []
    for agent, of_agent in group_by(plays.values(), lambda own: own[0].agent).items():
        group = Group(agent, of_agent[0][0].task, imported=True)
        counts: Counter[str] = Counter()
        for pairs in map(paired, of_agent):
            lost = [pair for pair in pairs if falls_short(pair.tested.value, pair.baseline.value)]
            group.pairs += (lost or pairs)[:1]
            fails = any(pair.tested.value < 1 for pair in pairs)
            otherwise = "in_one_message_too" if fails else "passed" if pairs else "unscored"
            counts["recurred" if lost else otherwise] += 1
        total = {"replayed": len(of_agent), "unanswered": unanswered[agent]}
        groups.append(group)
        recurrence.append(Recurrence(agent=agent, **total, **counts))
    return groups, recurrence


def paired(plays: Sequence[PlayedScore]) -> list[Pairing]:
    """The scored plays of one replay over turns, each beside one in one message."""
    scored = [play for play in plays if play.score.value is not None]
    baselines = Baselines(play for play in scored if play.job.setting == SINGLE)
    tested = (play for play in scored if play.job.setting == MULTI)
    return [Pairing(play, twin) for play in tested if (twin := baselines.twin(play))]


def is_settled(store: Reader, job: Job) -> bool:
    """Whether a job needs no more play: it is done, or made a call that the log cannot answer."""
    state, scores = store.job(job.id), store.scores(job.id)
    return bool(state and state.status is Status.DONE) or scores[0].reason.startswith(UNLISTED_CALL)


def _is_replay(case: str) -> bool:
    return case.startswith(REPLAY) and " " not in case.removeprefix(REPLAY)
