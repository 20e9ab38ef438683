"""Looks up what lies behind a score of an audit: its turns, its checks, and who decided it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from manyturn.auditing.findings import Result
from manyturn.core.case import Case, Score
from manyturn.core.job import Job
from manyturn.core.model import role_of
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.journal import LocalJournal
from manyturn.engine.meter import Meter
from manyturn.engine.recorder import Recorder
from manyturn.engine.scoring import ScorePlan
from manyturn.engine.suite import Focus, Suite, overrides_grade, score_by
from manyturn.graders import judge
from manyturn.graders.checks.base import JUDGED, Check, CheckContext
from manyturn.graders.checks.registry import NamedCheck
from manyturn.store.writer import Writer


class Played:
    """The conversations in an audit's store."""

    def __init__(self, suite: Suite[Any], cases: Mapping[str, Case], store: Writer) -> None:
        self._suite, self._cases, self._store = suite, cases, store
        self._no_helpers = Recorder("", 0, {}, LocalJournal(store), Meter(None, 0), [])
        # A conversation's scores are looked up one after another.
        self._read = lru_cache(maxsize=1)(self._transcript_and_plans)
        self._asked_judge = lru_cache(maxsize=1)(self._has_judge_step)

    def results(self) -> list[Result]:
        return [
            Result(state.job, score, self._was_judged(state.job, score))
            for state, scores in self._store.scored_jobs()
            for score in scores
        ]

    def plan(self, result: Result) -> ScorePlan:
        """The turns that a score grades, and its checks if the suite shows them."""
        transcript, plans = self._read(result.job)
        for plan in plans:
            if plan.score is None or plan.score.key == result.score.key:
                return plan
        # A suite with its own `grade` may read any question, unless its `focus` says which.
        focus = self.focus(result) if type(self._suite).focus is not Suite.focus else None
        questions = [turn for turn in transcript.turns if turn.kind == "question"]
        return ScorePlan([transcript.turns[at] for at in focus.judged] if focus else questions, [])

    def focus(self, result: Result) -> Focus | None:
        transcript, _ = self._read(result.job)
        return self._suite.focus(self._cases[result.job.case], transcript, result.score)

    def turns_behind(self, result: Result) -> Sequence[Turn]:
        """The turns that it grades, and the earlier ones if its checks take values from those."""
        plan, focus = self.plan(result), self.focus(result)
        earlier = plan.earlier if focus and not focus.replayable else ()
        if not plan.turns:
            return []
        return [*(turn for turn in earlier if turn.kind != "filler"), *plan.turns]

    def reply(self, result: Result) -> str:
        return "".join(turn.reply for turn in self.plan(result).turns[-1:])

    def checks_within(self, result: Result) -> list[NamedCheck]:
        """The named checks of every score whose turns are all among this score's turns."""
        turns = set(map(id, self.plan(result).turns))
        plans = (plan for plan in self._read(result.job)[1] if plan.turns)
        inside = (plan for plan in plans if turns.issuperset(map(id, plan.turns)))
        return [check for plan in inside for check in named(plan.checks)]

    def blank_context(self) -> CheckContext:
        return CheckContext(turns=(), ask=self._no_helpers, rules=self._suite.config.rules)

    async def grade_by(self, checks: Sequence[Check], result: Result) -> Score:
        """What the score would be by other checks, with no judge."""
        plan = replace(self.plan(result), checks=checks)
        case, (transcript, _) = self._cases[result.job.case], self._read(result.job)
        return await score_by(plan, self._suite, case, transcript, self._no_helpers)

    def _transcript_and_plans(self, job: Job) -> tuple[Transcript, Sequence[ScorePlan]]:
        transcript = self._store.transcript(job.id)
        if overrides_grade(type(self._suite)):
            return transcript, ()
        return transcript, self._suite.plan_scores(self._cases[job.case], transcript)

    def _was_judged(self, job: Job, score: Score) -> bool:
        """Whether a judge had a part. If a check asked one directly, only the journal shows it."""
        if score.value is None:
            return False
        may_be = "ratings" in score.details or overrides_grade(type(self._suite))
        return JUDGED in score.details or (may_be and self._asked_judge(job))

    def _has_judge_step(self, job: Job) -> bool:
        return any(role_of(step.role) == judge.ROLE for _, step in self._store.replayable(job.id))


def named(checks: Sequence[Check]) -> list[NamedCheck]:
    return [check for check in checks if isinstance(check, NamedCheck)]
