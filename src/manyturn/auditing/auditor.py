"""Plays an audit's agents in a scratch store, and reads its findings from their scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

from manyturn.agents.participants import Participants
from manyturn.auditing.agents import GOLD, KNOW_NOTHING, WITHOUT_GOLD, as_agents, give_gold
from manyturn.auditing.contradictions import contradiction_in
from manyturn.auditing.findings import (
    Audit,
    Cause,
    FreeCase,
    PassedAnswer,
    Planted,
    Result,
    UnauditedCase,
    UnpassableCase,
    free_and_lucky,
)
from manyturn.auditing.planting import planters
from manyturn.auditing.played import Played, named
from manyturn.core.errors import RunStopped
from manyturn.core.messages import Flag
from manyturn.core.model import Model
from manyturn.core.table import group_by
from manyturn.core.text import shorten
from manyturn.engine.plan import make_plan
from manyturn.engine.recorder import lacks_helper
from manyturn.engine.runner import Runner, preflight
from manyturn.engine.schedule import ProgressListener
from manyturn.engine.suite import Suite
from manyturn.graders import judge
from manyturn.store import database
from manyturn.store.writer import Writer

_SHOWN = 200
_NEED_CALLS = ("tool", "tool_order", "tool_count", "outcome")
_REASONS: Mapping[Cause, str] = {
    "no-gold": "It has no gold reply.",
    "needs-tools": "A judge would rate its tool calls, and a gold reply is only text.",
    "needs-judge": "It needs a judge.",
    "needs-helper": "It needs a helper to play, such as a simulated user.",
}


class _Problem(NamedTuple):
    """Why a score could not be audited, or with no `cause`, why it cannot be passed."""

    result: Result
    cause: Cause | None
    reason: str = ""


async def audit_suite(
    suite: Suite[Any], helpers: Mapping[str, Model], listener: ProgressListener
) -> Audit:
    with database.scratch(None) as scratch:
        return await _Auditor(suite, helpers, Writer(scratch)).audit(listener)


class _Auditor:
    def __init__(self, suite: Suite[Any], helpers: Mapping[str, Model], store: Writer) -> None:
        self._suite, self._store = suite, store
        self._golds: list[str] = []
        self._planters = planters(self._golds) if judge.ROLE in helpers else {}
        agents = {
            **as_agents({GOLD: give_gold}, sees_gold=True),
            **as_agents(KNOW_NOTHING),
            **as_agents(self._planters, sees_gold=True),
        }
        self._participants = Participants(agents, helpers)
        self._plan = make_plan(suite, self._participants)
        self._played = Played(suite, self._plan.cases, store)

    async def audit(self, listener: ProgressListener) -> Audit:
        preflight(self._suite, self._participants, self._plan)
        stopped = await self._play(listener)
        results = self._played.results()
        by_agent = group_by(results, lambda result: result.job.agent)
        free, lucky = free_and_lucky([each for each in results if each.job.agent in KNOW_NOTHING])
        problems = [found for each in by_agent[GOLD] if (found := await self._gold_problem(each))]
        problems += (self._why_unscored(each) for each in results if each.score.value is None)
        return Audit(
            suite=self._suite.name,
            cases=len({result.case for result in results}),
            settings=self._suite.config.settings,
            agents=list(KNOW_NOTHING),
            free=list(self._free_cases(free)),
            unpassable=list(_unpassable_cases(problems)),
            unaudited=list(_unaudited_cases(problems)),
            lucky=len({result.case for result in lucky}),
            planted=[self._planted(kind, by_agent.get(kind, [])) for kind in self._planters],
            cost=self._store.spent(),
            complete=not stopped and all(problem.cause != "unscored" for problem in problems),
            stopped=stopped,
        )

    async def _play(self, listener: ProgressListener) -> str | None:
        """Plays every agent, and returns why it stopped early, if it did."""
        first = [job for job in self._plan.jobs if job.agent not in self._planters]
        last = [job for job in self._plan.jobs if job.agent in self._planters]
        try:
            async with Runner(self._store, self._suite, self._participants, listener) as runner:
                await runner.play(self._plan, [replace(self._plan, jobs=first)])
                if self._planters:  # They go last, since they borrow the other cases' answers.
                    self._golds += self._gold_replies()
                    await runner.run_plan(replace(self._plan, jobs=last))
        except RunStopped as stop:
            return str(stop)
        return None

    def _gold_replies(self) -> list[str]:
        right = (each for each in self._played.results() if each.job.agent == GOLD and each.passes)
        return sorted(set(map(self._played.reply, right)) - {WITHOUT_GOLD})

    async def _gold_problem(self, result: Result) -> _Problem | None:
        """The problem that this score of the gold agent shows. None if it passes or met a fault."""
        score, played = result.score, self._played
        if score.value is None and Flag.NO_JUDGE not in score.flags:
            return None
        plan = played.plan(result)
        own, within = named(plan.checks), played.checks_within(result)
        if reason := await contradiction_in(own, within, len(plan.turns), played.blank_context()):
            return _Problem(result, None, reason)
        if result.passes:
            return None
        # A gold reply is only text, so it is held to the other checks.
        if calls := [check for check in own if check.name in _NEED_CALLS]:
            if not (others := [check for check in plan.checks if check not in calls]):
                return None
            score = await played.grade_by(others, result)
            if Result(result.job, score, judged=False).passes:
                return None
        turns = played.turns_behind(result)
        # With gold calls, only what a judge makes of the reply still depends on a gold text.
        needs_text = result.judged or type(self._suite).gold_calls is Suite.gold_calls
        if not turns or (needs_text and any(turn.reply == WITHOUT_GOLD for turn in turns)):
            return _Problem(result, "no-gold")
        if score.value is None:
            return _Problem(result, "needs-tools") if calls else None
        where = f" in turn {score.turn}" if score.turn else ""
        unsure = " A judge might pass it." if Flag.UNSURE in score.flags else ""
        said = f'The gold reply{where}, "{shorten(turns[-1].reply, 80)}", scores {score.value:.0%}.'
        return _Problem(result, None, f"{said} {score.reason}{unsure}".strip())

    def _why_unscored(self, result: Result) -> _Problem:
        score = result.score
        if Flag.NO_JUDGE in score.flags or score.reason == lacks_helper(judge.ROLE):
            return _Problem(result, "needs-judge")
        if Flag.TASK_FAULT in score.flags:
            return _Problem(result, None, score.reason)
        roles = (*self._suite.playing_roles, *self._suite.grading_roles)
        if score.reason in map(lacks_helper, roles):
            return _Problem(result, "needs-helper")
        return _Problem(result, "unscored", score.reason)

    def _free_cases(self, free: Sequence[Result]) -> Iterator[FreeCase]:
        groups = group_by(free, lambda each: (*each.case, each.job.setting, each.job.agent))
        for (task, case, setting, agent), group in groups.items():
            yield FreeCase(
                task=task,
                case=case,
                setting=setting,
                agent=agent or "",
                score=fmean(result.score.value or 0.0 for result in group),
                judged=any(result.judged for result in group),
                turns=[result.score.turn for result in group if result.score.turn],
                reply=shorten(self._played.reply(group[0]), _SHOWN),
            )

    def _planted(self, kind: str, results: Sequence[Result]) -> Planted:
        answers = [
            PassedAnswer(
                task=result.score.task,
                case=result.score.case,
                setting=result.job.setting,
                by="judge" if result.judged else "rules",
                reply=shorten(self._played.reply(result), _SHOWN),
                reason=result.score.reason,
            )
            for result in results
            if result.passes
        ]
        passed = sum(answer.by == "judge" for answer in answers)
        return Planted(
            kind=kind,
            planted=len(results),
            judged=sum(result.judged for result in results),
            passed=passed,
            passed_by_rules=len(answers) - passed,
            answers=answers,
        )


def _unpassable_cases(problems: Sequence[_Problem]) -> Iterator[UnpassableCase]:
    failing = (problem for problem in problems if not problem.cause)
    groups = group_by(failing, lambda problem: (*problem.result.case, problem.reason))
    for (task, case, reason), group in groups.items():
        yield UnpassableCase(task=task, case=case, reason=reason, settings=_settings(group))


def _unaudited_cases(problems: Sequence[_Problem]) -> Iterator[UnauditedCase]:
    groups = group_by(problems, lambda problem: (*problem.result.case, problem.cause))
    for (task, case, cause), group in groups.items():
        if cause:
            reason, settings = _REASONS.get(cause, group[0].reason), _settings(group)
            yield UnauditedCase(task=task, case=case, cause=cause, reason=reason, settings=settings)


def _settings(problems: Sequence[_Problem]) -> list[str]:
    return list(dict.fromkeys(problem.result.job.setting for problem in problems))
