"""Plays an audit's agents in a scratch store, and reads its findings from their scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from manyturn.agents.participants import Agent, Participants
from manyturn.auditing.agents import GOLD, KNOW_NOTHING, WITHOUT_GOLD, as_agents, give_gold
from manyturn.auditing.contradictions import contradiction_in
from manyturn.auditing.findings import (
    Audit,
    Cause,
    Earned,
    FreeCase,
    PassedAnswer,
    Planted,
    UnauditedCase,
    UnpassableCase,
    free_and_lucky,
)
from manyturn.auditing.planting import planters
from manyturn.core.errors import RunStopped
from manyturn.core.messages import Flag
from manyturn.core.model import Model
from manyturn.core.table import collect, group_by
from manyturn.core.text import shorten
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.journal import LocalJournal
from manyturn.engine.meter import Meter
from manyturn.engine.plan import make_plan
from manyturn.engine.recorder import Recorder, lacks_helper
from manyturn.engine.runner import Runner, preflight
from manyturn.engine.schedule import ProgressListener
from manyturn.engine.suite import Suite, overrides_grade
from manyturn.graders import judge
from manyturn.graders.checks.base import JUDGED, CheckContext
from manyturn.graders.checks.registry import NamedCheck
from manyturn.store import database
from manyturn.store.writer import Writer

_FULL_MARKS = 0.999
_JUDGE_PASSES = 0.5
"""A judge passes a reply that it gives more than this, since it may rate a right one 8 of 10."""
_SHOWN = 200
_UNAUDITED: Mapping[Cause, str] = {
    "no-gold": "It has no gold reply.",
    "needs-tools": "It checks tool calls, and a gold reply is only text.",
    "needs-judge": "It needs a judge.",
    "needs-helper": "It needs a helper to play, such as a simulated user.",
}


async def audit_suite(
    suite: Suite[Any], helpers: Mapping[str, Model], listener: ProgressListener
) -> Audit:
    with database.scratch(None) as scratch:
        return await _Auditor(suite, helpers, Writer(scratch)).audit(listener)


class _Auditor:
    def __init__(self, suite: Suite[Any], helpers: Mapping[str, Model], store: Writer) -> None:
        self._suite, self._helpers, self._store = suite, helpers, store
        self._golds: list[str] = []
        self._planters = planters(self._golds) if judge.ROLE in helpers else {}
        agents: dict[str, Agent] = {
            **as_agents({GOLD: give_gold}, sees_gold=True),
            **as_agents(KNOW_NOTHING),
            **as_agents(self._planters, sees_gold=True),
        }
        self._participants = Participants(agents, helpers)
        self._plan = make_plan(suite, self._participants)
        self._latest: tuple[str, Transcript] | None = None

    async def audit(self, listener: ProgressListener) -> Audit:
        preflight(self._suite, self._participants, self._plan)
        stopped = await self._play(listener)
        results = self._results()
        by_agent = group_by(results, lambda each: each.job.agent)
        free, lucky = free_and_lucky([each for each in results if each.job.agent in KNOW_NOTHING])
        unpassable, unaudited = await self._read_gold(by_agent[GOLD])
        unaudited += [(each, self._why_unscored(each)) for each in results if _unscored(each)]
        return Audit(
            suite=self._suite.name,
            cases=len({each.case for each in results}),
            settings=self._suite.config.settings,
            agents=list(KNOW_NOTHING),
            free=list(self._free_cases(free)),
            unpassable=list(_unpassable_cases(unpassable)),
            unaudited=list(_unaudited_cases(unaudited)),
            lucky=len({each.case for each in lucky}),
            planted=[self._planted(kind, by_agent.get(kind, [])) for kind in self._planters],
            cost=self._store.spent(),
            complete=not stopped and all(cause != "unscored" for _, cause in unaudited),
            stopped=stopped,
        )

    async def _play(self, listener: ProgressListener) -> str | None:
        """Plays every agent, and returns why it stopped early, if it did."""
        waves = group_by(self._plan.jobs, lambda job: job.agent in self._planters)
        try:
            async with Runner(self._store, self._suite, self._participants, listener) as runner:
                await runner.play(self._plan, [replace(self._plan, jobs=waves[False])])
                if self._planters:  # They go last, since they borrow the other cases' answers.
                    self._golds += self._gold_replies()
                    await runner.run_plan(replace(self._plan, jobs=waves[True]))
        except RunStopped as stop:
            return str(stop)
        return None

    def _results(self) -> list[Earned]:
        scored = self._store.scored_jobs()
        return [Earned(state.job, score) for state, scores in scored for score in scores]

    def _gold_replies(self) -> list[str]:
        played = (each for each in self._results() if each.job.agent == GOLD)
        turns = (turn for each in played if not _unscored(each) for turn in self._judged(each))
        return sorted({turn.reply for turn in turns} - {WITHOUT_GOLD})

    async def _read_gold(
        self, results: Sequence[Earned]
    ) -> tuple[list[tuple[Earned, str]], list[tuple[Earned, Cause]]]:
        """The gold agent's scores that no reply could pass, and those that prove nothing."""
        unpassable: list[tuple[Earned, str]] = []
        unaudited: list[tuple[Earned, Cause]] = []
        for each in results:
            value = each.score.value
            if value is not None and (value >= _FULL_MARKS or self._judge_passed(each)):
                continue
            if value is None and Flag.NO_JUDGE not in each.score.flags:
                continue
            checks, turns = self._named_checks(each), self._judged(each)
            if contradiction := await self._contradiction(checks):
                unpassable.append((each, contradiction))
            elif not turns or any(turn.reply == WITHOUT_GOLD for turn in turns):
                unaudited.append((each, "no-gold"))
            elif any(check.name == "tool" for check in checks):
                unaudited.append((each, "needs-tools"))
            elif value is not None:
                unpassable.append((each, _gold_failure(each, turns[-1])))
        return unpassable, unaudited

    async def _contradiction(self, checks: Sequence[NamedCheck]) -> str | None:
        no_helpers = Recorder("", 0, {}, LocalJournal(self._store), Meter(None, 0), [])
        context = CheckContext(turns=(), ask=no_helpers, rules=self._suite.config.rules)
        return await contradiction_in(checks, context)

    def _named_checks(self, each: Earned) -> list[NamedCheck]:
        """The built-in and registered checks behind a score, as far as the suite shows them."""
        case, transcript = self._plan.cases[each.job.case], self._transcript(each)
        if overrides_grade(type(self._suite)):
            written = self._suite.guide(case, transcript, each.score).checks
            return [NamedCheck(*item) for check in written for item in check.items()]
        plans = self._suite.plan_scores(case, transcript)
        own = (plan for plan in plans if not plan.score or plan.score.key == each.score.key)
        return [check for plan in own for check in plan.checks if isinstance(check, NamedCheck)]

    def _judged(self, each: Earned) -> list[Turn]:
        """The turns whose replies a score grades."""
        transcript = self._transcript(each)
        turns, score = transcript.turns, each.score
        if focus := self._suite.focus(self._plan.cases[each.job.case], transcript, score):
            return [turns[index] for index in focus.judged]
        return [turn for turn in turns if turn.kind == "question" and turn.case == score.case]

    def _transcript(self, each: Earned) -> Transcript:
        if not self._latest or self._latest[0] != each.job.id:
            self._latest = each.job.id, self._store.transcript(each.job.id)
        return self._latest[1]

    def _reply(self, each: Earned) -> str:
        return shorten("".join(turn.reply for turn in self._judged(each)[-1:]), _SHOWN)

    def _why_unscored(self, each: Earned) -> Cause:
        if Flag.NO_JUDGE in each.score.flags or each.score.reason == lacks_helper(judge.ROLE):
            return "needs-judge"
        roles = (*self._suite.playing_roles, *self._suite.grading_roles)
        return "needs-helper" if each.score.reason in map(lacks_helper, roles) else "unscored"

    def _judge_passed(self, each: Earned) -> bool:
        return self._was_judged(each) and (each.score.value or 0) > _JUDGE_PASSES

    def _was_judged(self, each: Earned) -> bool:
        return not _unscored(each) and JUDGED in each.score.details

    def _free_cases(self, free: Sequence[Earned]) -> Iterator[FreeCase]:
        groups = group_by(free, lambda each: (*each.case, each.job.setting, each.job.agent))
        for (task, case, setting, agent), group in groups.items():
            yield FreeCase(
                task=task,
                case=case,
                setting=setting,
                agent=agent or "",
                score=fmean(each.score.value or 0.0 for each in group),
                turns=[each.score.turn for each in group if each.score.turn],
                reply=self._reply(group[0]),
            )

    def _planted(self, kind: str, results: Sequence[Earned]) -> Planted:
        answers = [
            PassedAnswer(
                task=each.score.task,
                case=each.score.case,
                setting=each.job.setting,
                reply=self._reply(each),
                reason=each.score.reason,
            )
            for each in filter(self._judge_passed, results)
        ]
        judged = sum(map(self._was_judged, results))
        return Planted(
            kind=kind, planted=len(results), judged=judged, passed=len(answers), answers=answers
        )


def _unscored(each: Earned) -> bool:
    return each.score.value is None


def _gold_failure(each: Earned, turn: Turn) -> str:
    score = each.score
    where = f" in turn {score.turn}" if score.turn else ""
    unsure = " A judge might pass it." if Flag.UNSURE in score.flags else ""
    reply = shorten(turn.reply, 80)
    return f'The gold reply{where}, "{reply}", scores {score.value:.0%}. {score.reason}{unsure}'


def _unpassable_cases(found: Sequence[tuple[Earned, str]]) -> Iterator[UnpassableCase]:
    groups = collect(((*each.case, reason), each.job.setting) for each, reason in found)
    for (task, case, reason), settings in groups.items():
        yield UnpassableCase(
            task=task, case=case, reason=reason.strip(), settings=list(dict.fromkeys(settings))
        )


def _unaudited_cases(found: Sequence[tuple[Earned, Cause]]) -> Iterator[UnauditedCase]:
    groups = collect(((*each.case, cause), each) for each, cause in found)
    for (task, case, cause), group in groups.items():
        yield UnauditedCase(
            task=task,
            case=case,
            cause=cause,
            reason=_UNAUDITED.get(cause, group[0].score.reason),
            settings=list(dict.fromkeys(each.job.setting for each in group)),
        )
