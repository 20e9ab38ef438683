"""Experiments as jobs: a suite whose cases are a run's failures, graded by that run's own suite."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Case, Score, Verdict
from manyturn.core.hashing import digest
from manyturn.core.job import Job
from manyturn.core.messages import Flag, Tool, ToolCall
from manyturn.core.transcript import Transcript, Turn, rounds_of
from manyturn.diagnosis.base import DiagnosisSuite, experiment_job
from manyturn.diagnosis.edits import Edit, PlannedTurn, apply_edits, count_unchanged
from manyturn.diagnosis.experiments import BASELINE, NEUTRAL_REPLIES, RecordedConversation, edits_of
from manyturn.diagnosis.failures import Pairing, PlayedScore
from manyturn.engine import suite_calls
from manyturn.engine.chat import Chat
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Suite
from manyturn.environments.session import EnvironmentSpec
from manyturn.graders.checks.base import CheckContext
from manyturn.graders.checks.outcome import outcome_details
from manyturn.store.writer import Writer

FAILURE = "failure "
"""How the id of a diagnosed failure begins."""
FROM_THE_START = "from_the_start"
"""In a score's details: the calls that its experiment would take with no turn reused."""
ECHOED = "echoed"
"""In a score's details: the agent copied a reply that was put in the place of its own."""
GOLDEN = "golden"
"""In a score's details: the agent was shown gold replies in place of its own."""
_CACHED_CONVERSATIONS = 64


class _SourceNotes(Struct, frozen=True):
    of: int | None
    """The index of the recorded turn that this one plays, or None for an added turn."""


class ScoredJob(Struct, frozen=True):
    """A score, with the ids of its conversation and of that conversation's case."""

    job: str
    case: str
    score: Score


class FailedCase(Case, frozen=True, kw_only=True):
    """A score that fell short of its baseline's, as a case to experiment on."""

    agent: str
    forkable: bool
    """Its recorded turns can be reused, since neither the agent nor a database keeps them."""
    failure: ScoredJob
    baseline: ScoredJob
    said: str
    """A digest of the failed conversation, to tell whether a gate has played it again since."""
    cuts: list[int]
    """The numbers of turns that bisection may keep."""

    def source(self, experiment: str) -> ScoredJob:
        """The conversation that this experiment edits."""
        return self.baseline if experiment == BASELINE else self.failure


class ExperimentSuite(DiagnosisSuite[FailedCase]):
    """Plays a failure with an experiment's edits. Each experiment's name is a setting."""

    case_type = FailedCase
    settings = ()
    baseline = BASELINE

    def __init__(self, suite: Suite[Any], store: Writer, as_played: bool = False) -> None:
        """With `as_played`, checks see only the edited turns, and not the recorded ones."""
        super().__init__(suite, store, _CACHED_CONVERSATIONS)
        self._store, self._as_played = store, as_played
        self._cases: dict[str, Case] = {}
        """The run's own case for each failure, which tools need away from the store's thread."""
        self._plans: dict[tuple[str, str], list[PlannedTurn]] = {}
        """Each added experiment's turns. `plan_scores` runs in a thread, away from the store."""

    def failed_case(self, pairing: Pairing, forkable: bool) -> FailedCase | None:
        """The failure as a case, or None if it cannot be played again with the same messages."""
        failure, baseline = map(_scored_job, pairing)
        recorded = self._recorded(failure)
        if not (recorded and self._recorded(baseline)) or Flag.OVERFLOW in failure.score.flags:
            return None
        spec = self._suite.environment(self._original(failure.job, failure.case)[0])
        score, said = failure.score, recorded.transcript.text_digest()
        # The task is part of the id only where it must be, so that stored ids still match.
        shared = sum(other.unit == score.unit for other in self._store.scores(failure.job)) > 1
        identity = digest(failure.job, score.unit, said, *[score.task] * shared)
        return FailedCase(
            id=FAILURE + identity.hex()[:20],
            task=score.task,
            agent=pairing.tested.agent,
            forkable=forkable and not (spec and spec.kind.is_external()),
            failure=failure,
            baseline=baseline,
            said=said,
            cuts=recorded.cuts(),
        )

    def add_experiment(self, case: FailedCase, name: str, repeats: int) -> Iterator[Job]:
        """The jobs of one of the diagnosis's experiments. If it does not apply, it has none."""
        recorded = self._recorded(case.source(name))
        edits = edits_of(name, recorded) if recorded else None
        if edits and (case.forkable or name != NEUTRAL_REPLIES):
            yield from self.add_edits(case, name, edits, range(1, repeats + 1))

    def add_edits(
        self, case: FailedCase, name: str, edits: Sequence[Edit], repeats: range
    ) -> Iterator[Job]:
        """Stores the edits as an experiment of this name, and gives a job for each repeat."""
        source = case.source(name)
        _, transcript = self._original(source.job, source.case)
        self._cases[case.id], _ = self._original(case.failure.job, case.failure.case)
        self._store.put_edits(case.id, name, edits)
        planned = self._plans[case.id, name] = self._planned(case, name)
        unchanged = count_unchanged(transcript.turns, planned)
        for repeat in repeats:
            job = experiment_job(case.agent, case.id, name, repeat)
            yield replace(job, parent=source.job, fork=unchanged if case.forkable else 0)

    def shows_gold(self, case: FailedCase, setting: str) -> bool:
        return case.forkable

    async def play(self, case: FailedCase, chat: Chat) -> None:
        recorded = self._recorded(case.source(chat.setting))
        assert recorded
        focus, planned_turns = recorded.focus, self._plans[case.id, chat.setting]
        unchanged = count_unchanged(recorded.transcript.turns, planned_turns)
        await chat.instruct(recorded.transcript.system or "", needed=focus.needs_system)
        for position, planned in enumerate(planned_turns):
            turn, notes = planned.turn, _SourceNotes(planned.source)
            chat.time = turn.time
            if planned.afresh:
                await chat.start_over()
            # An unchanged turn is said too. The journal answers it, and its policy's calls.
            if planned.live or not case.forkable or (position < unchanged and not turn.inserted):
                await chat.say(
                    turn.user,
                    kind=turn.kind,
                    case=turn.case,
                    gold=planned.shown,
                    notes=notes,
                    tools=focus.tools if turn.kind != "filler" or self._as_played else (),
                )
            elif planned.shown:  # The calls that built the state must stay.
                calls = turn.tool_calls if self.environment(case) else ()
                await chat.adopt(turn.with_rounds(rounds_of(planned.shown, calls)), notes)
            else:
                await chat.adopt(turn, notes)

    def environment(self, case: FailedCase) -> EnvironmentSpec | None:
        return self._suite.environment(self._cases[case.id])

    async def call_tool(self, case: FailedCase, tool: Tool, call: ToolCall) -> str:
        return await self._suite.call_tool(self._cases[case.id], tool, call)

    def variables(self, case: FailedCase, turns: Sequence[Turn]) -> Mapping[str, str]:
        """The run's own suite gives them, from the recorded turns with the agent's new replies."""
        original, recorded = self._original(case.failure.job, case.failure.case)
        if not self._suite.later_variables(original):
            return self._suite.variables(original, ())
        played = [
            old if new.inserted else old.with_reply_of(new)
            for index, new in _by_source(turns).items()
            for old in recorded.turns[index : index + 1]
        ]
        return self._suite.variables(original, played)

    def plan_scores(self, case: FailedCase, transcript: Transcript) -> list[ScorePlan]:
        source, planned = case.source(transcript.setting), self._plans[case.id, transcript.setting]
        turns = [new.turn for new in planned]
        details = {FROM_THE_START: sum(not turn.inserted for turn in turns)}
        if transcript.setting == NEUTRAL_REPLIES and len(transcript.turns) == len(planned):
            details[ECHOED] = _is_echoed(planned, transcript.turns[-1].reply)
            details[GOLDEN] = any(turn.gold and not turn.inserted for turn in turns[:-1])
        blank = replace(source.score, flags=(), answer=None, details=details)
        return [ScorePlan([], [functools.partial(self._grade_in_place, source, transcript)], blank)]

    async def _grade_in_place(
        self, source: ScoredJob, transcript: Transcript, context: CheckContext
    ) -> Verdict:
        """The run's own suite grades the recorded conversation, with the new replies put in."""
        case, recorded = self._original(source.job, source.case)
        played = _by_source(transcript.turns)
        focus = self._suite.focus(case, recorded, source.score)
        # Where turns are graded together, what was done in a dropped turn must not count.
        if self._as_played or (focus and focus.together):
            turns = [_as_played(recorded.turns[index], new) for index, new in played.items()]
        else:
            pairs = enumerate(recorded.turns)
            turns = [old.with_reply_of(played.get(index, old)) for index, old in pairs]
        edited = replace(recorded, turns=tuple(turns))
        scores = await suite_calls.grade(self._suite, case, edited, context.ask, only=source.score)
        if not scores:
            return Verdict(None, "The suite gave the new replies no such score.")
        return Verdict(scores[0].value, scores[0].reason, scores[0].flags, {}, scores[0].answer)

    def _planned(self, case: FailedCase, name: str) -> list[PlannedTurn]:
        source = case.source(name)
        _, transcript = self._original(source.job, source.case)
        edits = msgspec.json.decode(self._store.edits(case.id, name), type=list[Edit])
        return apply_edits(transcript.turns, edits)

    def _recorded(self, source: ScoredJob) -> RecordedConversation | None:
        case, transcript = self._original(source.job, source.case)
        focus = self._suite.focus(case, transcript, source.score)
        if not (focus and focus.judged and focus.replayable):
            return None
        write = outcome_details(source.score).write if focus.together else None
        return RecordedConversation(transcript, focus, write.turn - 1 if write else None)


def _by_source(turns: Sequence[Turn]) -> dict[int, Turn]:
    """An experiment's turns, by the index of the recorded turn that each one plays."""
    return {
        index: turn for turn in turns if (index := turn.read_notes(_SourceNotes).of) is not None
    }


def _as_played(recorded: Turn, new: Turn) -> Turn:
    """The new turn, with the notes by which the run's own suite knows it."""
    own = new.engine_notes
    of_state = {"setup_changes": own.setup_changes, "changes": own.changes}
    return replace(recorded.with_reply_of(new), user=new.user, notes=recorded.notes | of_state)


def _scored_job(played: PlayedScore) -> ScoredJob:
    kept = {key: value for key, value in played.score.details.items() if key == "write"}
    return ScoredJob(played.job.id, played.job.case, replace(played.score, details=kept))


def _is_echoed(planned: Sequence[PlannedTurn], reply: str) -> bool:
    """Whether the last reply copied an earlier one, and now copies that one's replacement."""
    *earlier, last = planned
    return any(
        old.turn.reply in last.turn.reply and old.shown in reply
        for old in earlier
        if old.shown and old.turn.reply and old.shown not in last.turn.reply
    )
