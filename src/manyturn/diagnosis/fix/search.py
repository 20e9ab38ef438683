"""`Fixer`, which races candidates on one half of a run's cases, and confirms the winner."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import Annotated, Any

from msgspec import Meta, field

from manyturn.agents.participants import Agent, Participants
from manyturn.agents.policies.base import ROLE as POLICY
from manyturn.agents.policies.choice import DEFAULT, PolicyChoice, choose_policy
from manyturn.agents.systems import with_systems
from manyturn.core.case import Case, Score
from manyturn.core.config import Options, Positive, SystemPrompt
from manyturn.core.errors import Fault, InputError, unknown
from manyturn.core.hashing import digest
from manyturn.core.job import FIX_JOB, FIX_RESULT, TRIAL, Job, Purpose, Status, Step, job_id
from manyturn.core.model import Model
from manyturn.core.text import count
from manyturn.diagnosis.base import warn_of_kept_replies
from manyturn.diagnosis.fix import candidates
from manyturn.diagnosis.fix.candidates import WRITER, ChangeAgent, Failure, Skipped
from manyturn.diagnosis.fix.halves import Conversation, split
from manyturn.diagnosis.fix.results import Candidate, Confirmation, Fix, Played, confirm
from manyturn.diagnosis.replays import is_settled
from manyturn.engine.imports import is_imported
from manyturn.engine.journal import LocalJournal
from manyturn.engine.meter import Meter
from manyturn.engine.plan import Plan, check_variables
from manyturn.engine.recorder import Recorder
from manyturn.engine.runner import Runner
from manyturn.engine.schedule import ProgressListener
from manyturn.engine.suite import Suite
from manyturn.stats.intervals import clustered, difference_interval
from manyturn.stats.pairing import Baselines
from manyturn.store.reader import Entry
from manyturn.store.writer import Writer
from manyturn.suites.scenarios.scenario import ScenarioCase
from manyturn.suites.scenarios.writing import as_logged

log = logging.getLogger("manyturn")

_FIRST_ROUND = 4
"""The fewest conversations that a candidate plays before it can be dropped."""

Trials = list[tuple[Job, Conversation]]


class FixScope(Options, frozen=True, kw_only=True):
    tasks: list[str] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)
    policies: list[str] = field(default_factory=list)
    """The policies to try, in place of the built-in ones."""
    systems: list[str | SystemPrompt] = field(default_factory=list)
    limit: Positive = 200
    """The most clusters to confirm on."""
    repeats: Annotated[int, Meta(ge=1, le=1000)] = 1
    """Plays of each held-out conversation, by each side."""


class Fixer:
    """Finds a fix for the one agent in `participants`. The helper `WRITER` writes prompts."""

    def __init__(
        self,
        suite: Suite[Any],
        participants: Participants,
        scope: FixScope,
        store: Writer,
        estimating: bool = False,
    ) -> None:
        (self._agent,) = participants.agents.values()
        self._suite, self._scope, self._store = suite, scope, store
        self._helpers = dict(participants.helpers)
        self._writer = self._helpers.pop(WRITER, None)
        self._imported = is_imported(store)
        own = [
            entry for entry in store.index() if self._imported or entry.agent == self._agent.label
        ]
        entries = _in_scope(own, suite, scope)
        self._failures = len({entry.job for entry in entries if entry.value != 1})
        self._baselines = Baselines(entry for entry in own if entry.setting == suite.baseline)
        self._searched, self._held_out = split(entries, self._baselines, scope.limit)
        conversations = (*self._searched, *self._held_out)
        self._jobs = {one.job: state.job for one in conversations if (state := store.job(one.job))}
        self._cases = {job.case: self._playable(job) for job in self._jobs.values()}
        suite.preflight(list(self._cases.values()))
        check_variables(suite, participants, list(self._cases.values()))

        named = list(map(choose_policy, scope.policies))
        if estimating:
            named = [policy.for_estimate() for policy in named]
        self._named = list(_named_edits(self._agent, scope.systems, named))
        self._policies = {policy.label: policy for policy in (*named, self._agent.policy)}
        self._skipped: list[Skipped] = []
        self._trials: dict[ChangeAgent, Trials] = {}
        """Each candidate's trials in the search so far."""
        self._winner: Confirmation | None = None
        self._unscored: list[str] = []
        self._complete = True

    async def search(self, listener: ProgressListener) -> bool:
        """Plays the search and the confirmation, and returns whether all trials were scored."""
        if not self._store.job(FIX_JOB):
            case = next(iter(self._cases))
            notes = Job(id=FIX_JOB, case=case, setting="", agent=TRIAL, purpose=Purpose.EXPERIMENT)
            self._store.add_job(notes, [])
        if not self._failures:
            return True
        self._check_evidence()
        edits = await self._candidates()
        control = ChangeAgent(self._agent.policy.label)
        agents = [edit.apply(self._agent, self._policies) for edit in (control, *edits)]
        participants = Participants({agent.label: agent for agent in agents}, self._helpers)
        spent = self._store.spent(trials=True)
        async with Runner(self._store, self._suite, participants, listener, spent) as runner:
            self._trials = {edit: [] for edit in edits}
            while len(edits) > 1:
                edits = await self._round(runner, edits)
            if edits:
                await self._confirm(runner, control, edits[0])
        return self._complete

    def conclude(self, complete: bool) -> Fix:
        """The result so far, which is also stored for the viewer."""
        spending = self._store.spending(trials=True)
        tried = [self._candidate(edit, trials) for edit, trials in self._trials.items()]
        fix = Fix(
            best=self._winner if self._winner and self._winner.holds else None,
            tried=len(tried),
            calls=sum(row.calls for row in spending),
            agent=self._agent.label,
            stateful=not self._agent.forkable,
            failures=self._failures,
            winner=self._winner,
            candidates=sorted(tried, key=lambda one: (-one.conversations, -(one.mean or 0))),
            skipped=self._skipped,
            unscored=self._unscored,
            spending=spending,
            complete=complete,
        )
        self._store.add_step(FIX_JOB, Step(role=FIX_RESULT, turn=0, fingerprint=b"", result=fix))
        self._store.commit()
        return fix

    def _check_evidence(self) -> None:
        """Refuses a run that has nothing to hold out, and warns of what weakens the result."""
        clusters = len({entry.unit.cluster for one in self._held_out for entry in one.entries})
        if not clusters:
            raise InputError(
                "The run has one case, and a fix is confirmed on cases that it was not chosen on. "
                "Run 30 or more."
            )
        if difference_interval([[1.0]] * clusters).low <= 0:
            log.warning("%s held out can prove no gain. Run 30 or more.", count(clusters, "case"))
        warn_of_kept_replies([self._agent], self._store.spending(trials=True))

    def _playable(self, job: Job) -> Case:
        stored = self._store.case(job.case)
        if stored.get("absent"):
            raise InputError("The imported logs do not hold their cases. Rescore with --data.")
        case: Case = self._suite.restore(stored)
        if self._imported and isinstance(case, ScenarioCase):
            return as_logged(case, self._store.transcript(job.id))
        return case

    # Candidates

    async def _candidates(self) -> list[ChangeAgent]:
        """The edits to race. System prompts come first, and so win ties, as the smaller change."""
        found = [*(await self._written(self._writer) if self._writer else ()), *self._named]
        if not self._scope.policies:
            failed = [self._store.transcript(one.job) for one in self._searched if one.failed]
            found += candidates.policies(self._agent, failed)
        self._skipped = [one for one in found if isinstance(one, Skipped)]
        return list(dict.fromkeys(one for one in found if isinstance(one, ChangeAgent)))

    async def _written(self, writer: Model) -> Sequence[ChangeAgent | Skipped]:
        if not self._agent.model.takes_system:
            return [Skipped("system prompts", "the agent is sent no system message")]
        store, config = self._store, self._suite.config
        meter, models = Meter(config.budget, store.spent(trials=True)), {WRITER: writer}
        ask = Recorder(
            FIX_JOB, config.seed, models, LocalJournal(store), meter, store.steps(FIX_JOB)
        )
        failed = [one for one in self._searched if one.failed][: candidates.FAILURES_SHOWN]
        try:
            await writer.start()
            edits = await candidates.write_systems(self._agent, [*map(self._failure, failed)], ask)
            problem = "the helper's replies could not be read"
        except Fault as fault:
            edits, problem = [], f"the helper failed: {fault}"
        finally:
            await writer.close()
        self._complete &= bool(edits)
        return edits or [Skipped("system prompts", problem)]

    def _failure(self, conversation: Conversation) -> Failure:
        """Its worst score with only its own turns, since others may be of held-out cases."""
        job, transcript = self._jobs[conversation.job], self._store.transcript(conversation.job)
        worst = min(conversation.entries, key=lambda entry: entry.value or 0)
        score = self._store.scores(job.id)[worst.place]
        turns = [turn for turn in transcript.turns if turn.case == score.case]
        focus = self._suite.focus(self._cases[job.case], transcript, score)
        if focus and focus.judged:
            relevant = (at for at in {*focus.told, *focus.judged} if at <= max(focus.judged))
            turns = [transcript.turns[at] for at in sorted(relevant)]
        return Failure(score, transcript.system, turns)

    # The search

    async def _round(self, runner: Runner, edits: list[ChangeAgent]) -> list[ChangeAgent]:
        """Plays a round of successive halving, and returns the candidates that stay in.

        Each round has twice the conversations of the one before, and the last has them all.
        """
        rounds_after = math.ceil(math.log2(len(edits))) - 1
        size = max(_FIRST_ROUND, math.ceil(len(self._searched) / 2**rounds_after))
        for edit in edits:
            played = len(self._trials[edit])
            self._trials[edit] += (self._trial(edit, one) for one in self._searched[played:size])
        await self._play(runner, [self._trials[edit] for edit in self._playable_of(edits)])
        left = self._playable_of(edits)
        self._note_unsettled([self._trials[edit] for edit in left])

        gains = {edit: self._gains(self._trials[edit]) for edit in left}
        # Failures are played more than their share. The last round weighs that out, so that a
        # change which cures the few and breaks the many does not win.
        weights = {
            entry: 1 if rounds_after else one.weight
            for one in self._searched[:size]
            for entry in one.entries
        }
        ranked = sorted(left, key=lambda e: -math.fsum(weights[k] * v for k, v in gains[e].items()))
        lead = gains[ranked[0]]

        def is_beaten(edit: ChangeAgent) -> bool:
            behind = ((key.unit.cluster, gain - lead[key]) for key, gain in gains[edit].items())
            return difference_interval(clustered(behind)).high < 0

        kept = [edit for edit in ranked[: math.ceil(len(edits) / 2)] if not is_beaten(edit)]
        return [edit for edit in edits if edit in kept]

    def _playable_of(self, edits: list[ChangeAgent]) -> list[ChangeAgent]:
        """The edits, leaving out any whose trials mostly fault while another's never do.

        A server that wants roles to alternate refuses `drop-replies`, however often it is asked.
        """
        faults = {
            edit: fmean(self._status(job) is Status.FAULTED for job, _ in self._trials[edit])
            for edit in edits
        }
        return [edit for edit in edits if faults[edit] <= 0.5 or min(faults.values()) > 0]

    def _gains(self, trials: Trials) -> dict[Entry, float]:
        """Each score less the recorded one. An unscored one shows no change."""
        return {entry: 0.0 for _, one in trials for entry in one.entries} | {
            entry: score.value - (entry.value or 0)
            for entry, score in self._scores(trials)
            if score.value is not None
        }

    def _candidate(self, edit: ChangeAgent, trials: Trials) -> Candidate:
        finished = [trial for trial in trials if self._status(trial[0]) is not Status.PENDING]
        scores = [score for _, score in self._scores(finished)]
        values = [score.value for score in scores if score.value is not None]
        return Candidate(
            policy=edit.policy,
            system=edit.system,
            conversations=len(finished),
            mean=fmean(values) if values else None,
            unscored=len(scores) - len(values),
            cause=next((score.reason for score in scores if score.value is None), None),
        )

    # The confirmation

    async def _confirm(self, runner: Runner, control: ChangeAgent, winner: ChangeAgent) -> None:
        """The control is played again, since recorded failures are in part bad luck."""
        distinct: dict[tuple[str, str], Conversation] = {}
        for one in self._held_out:  # A recorded repeat is the same conversation to play.
            distinct.setdefault((self._jobs[one.job].case, self._jobs[one.job].setting), one)
        repeats = range(1, self._scope.repeats + 1)
        sides = [
            [self._trial(edit, one, repeat) for repeat in repeats for one in distinct.values()]
            for edit in (control, winner)
        ]
        await self._play(runner, sides)
        self._note_unsettled(sides)
        scores = (score for trials in sides for _, score in self._scores(trials))
        self._unscored = [score.reason for score in scores if score.value is None]
        # An imported run's baseline is another agent's.
        baselines = Baselines[Entry]() if self._imported else self._baselines
        # A scenario is one test, which passes only if all of its checks do.
        whole = all(isinstance(case, ScenarioCase) for case in self._cases.values())
        unchanged, changed = map(self._played, sides)
        self._winner = confirm(winner, unchanged, changed, baselines, by_conversation=whole)

    def _played(self, trials: Trials) -> Played:
        scores: dict[Entry, list[Score]] = {}
        for entry, score in self._scores(trials):
            scores.setdefault(entry, []).extend([] if score.value is None else [score])
        steps = (step for job, _ in trials for _, step in self._store.steps(job.id))
        return Played(scores, [s.reply for s in steps if s.reply and s.role in ("agent", POLICY)])

    # Trials

    def _trial(
        self, edit: ChangeAgent, conversation: Conversation, repeat: int | None = None
    ) -> tuple[Job, Conversation]:
        """The job that plays a conversation with an edit: afresh as `repeat`, or in the search.

        In the search, a request that the edit leaves as it was gets its recorded reply. A tool's
        recorded result or a policy's recorded work would be wrong in another history.
        """
        agent, recorded = self._agent, self._jobs[conversation.job]
        label, case = edit.label(agent), self._cases[recorded.case]
        replays = repeat is None and agent.forkable and agent.policy.label == DEFAULT
        replays = replays and not (self._imported or self._suite.environment(case))
        # With these in its id, a trial is never taken for one of another model or recording.
        config, said = self._suite.config, self._store.text_digest(recorded.id)
        who = (agent.model.identity, config.temperature, config.max_tokens)
        variant = digest(who, case.stored_digest(), said, repeat or recorded.id).hex()
        self._store.put_edits(case.id, label, [edit])
        job = Job(
            id=job_id(label, case.id, recorded.setting, variant),
            case=case.id,
            setting=recorded.setting,
            agent=label,
            repeat=repeat or recorded.repeat,
            purpose=Purpose.EXPERIMENT,
            parent=recorded.id if replays else None,
        )
        return job, conversation

    async def _play(self, runner: Runner, sides: Sequence[Trials]) -> None:
        """Plays case by case, so that a model that drifts or fails meets every side alike."""
        jobs = [job for trials in zip(*sides, strict=True) for job, _ in trials]
        await runner.run_plan(Plan({job.case: self._cases[job.case] for job in jobs}, jobs))

    def _scores(self, trials: Trials) -> Iterator[tuple[Entry, Score]]:
        """The trials' scores that lie in their half, each with the recorded one."""
        for job, conversation in trials:
            scores: Mapping[object, Score] = {one.key: one for one in self._store.scores(job.id)}
            for entry in conversation.entries:
                if score := scores.get((entry.task, entry.unit.case, entry.unit.turn)):
                    yield entry, score

    def _status(self, job: Job) -> Status:
        return state.status if (state := self._store.job(job.id)) else Status.PENDING

    def _note_unsettled(self, sides: Sequence[Trials]) -> None:
        self._complete &= all(is_settled(self._store, job) for trials in sides for job, _ in trials)


def _named_edits(
    agent: Agent, systems: Sequence[str | SystemPrompt], policies: Sequence[PolicyChoice]
) -> Iterator[ChangeAgent]:
    """The system prompts and policies that the user named, other than the agent's own."""
    for *_, text in with_systems([agent.model], systems) if systems else ():
        if text != agent.system:
            yield ChangeAgent(agent.policy.label, text)
    for policy in policies:
        policy.check(agent.model)
        if policy.label != agent.policy.label:
            yield ChangeAgent(policy.label)


def _in_scope(entries: Sequence[Entry], suite: Suite[Any], scope: FixScope) -> list[Entry]:
    for noun, named in (("task", scope.tasks), ("setting", scope.settings)):
        played = dict.fromkeys(getattr(entry, noun) for entry in entries)
        for name in set(named) - played.keys():
            raise unknown(noun, name, played)
    chosen = [
        entry
        for entry in entries
        if (
            entry.setting in scope.settings
            if scope.settings
            else suite.is_under_test(entry.setting)
        )
        and (not scope.tasks or entry.task in scope.tasks)
    ]
    if not chosen:
        raise InputError("The run has no conversation over turns. Name a setting with --settings.")
    if not (scored := [entry for entry in chosen if entry.value is not None]):
        raise InputError(
            "None of the run's conversations is scored, so there is nothing to measure a fix by. "
            "Finish the run, or give it a judge with `manyturn rescore DIR --helper SPEC`."
        )
    return scored
