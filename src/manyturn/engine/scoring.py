"""From checks to a score. The rules for a failed reply are here, for every suite."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from manyturn.core.case import CAN_ONLY_FAIL, Score, Verdict
from manyturn.core.errors import Fault
from manyturn.core.job import Status
from manyturn.core.messages import REASONING_TOKENS, Flag
from manyturn.core.transcript import Round, Turn
from manyturn.graders import judge
from manyturn.graders.checks.base import Check, CheckContext, Unsure, resolve_unsure, run_check

VERSION = "2"
"""Raise it when the rules here change a score. `store/rebuild_rounds.py` marks version 1."""

_OVERFLOWED = Verdict(0.0, "The conversation outgrew the model's context.", (Flag.OVERFLOW,))
_FAILURES = {
    Flag.OVERFLOW: _OVERFLOWED,
    Flag.REFUSED: Verdict(0.0, "The model or its filter refused."),
    Flag.TOOL_LIMIT: Verdict(0.0, "The model was still calling tools at the limit of rounds."),
    Flag.BAD_TOOL_CALL: Verdict(0.0, "The model wrote a tool call that its provider rejected."),
}
_LOST_TO_CAP = Verdict(
    None,
    "The token cap ended the reply before any text. To ask for it again: "
    f"manyturn run DIR --reasoning-tokens {REASONING_TOKENS}",
    (Flag.STALE,),
)


@dataclass(frozen=True)
class ScorePlan:
    """How one score is reached: which turns it grades, and by which checks."""

    turns: Sequence[Turn]
    """Leave it empty if an overflow ended the conversation before them."""
    checks: Sequence[Check]
    """The score is the lowest of their values."""
    score: Score | None = None
    """An unscored `Score` to fill in. By default it has the case's id and task."""
    earlier: Sequence[Turn] = ()
    """The turns before, which checks may read."""
    partial_credit: bool = False
    """The checks credit each reply on its own, so one failed reply need not make the score 0."""
    to_the_end: bool = False
    """The score needs the conversation to be played to its end, so any overflow counts."""


def failure_of(turn: Turn) -> Verdict | None:
    """The verdict on a reply that overflowed, was refused, is empty or ended in failed tool calls.

    No check is asked about such a reply, since silence would pass every check that only forbids.
    """
    if Flag.UNANSWERED in turn.flags:
        return Verdict(None, turn.engine_notes.unanswered or "")
    if failure := next((_FAILURES[flag] for flag in _FAILURES if flag in turn.flags), None):
        return failure
    if turn.reply.strip() or turn.tool_calls or turn.inserted:
        return None
    if Flag.TRUNCATED in turn.flags:  # Only in older runs, since play now stops at such a reply.
        return _LOST_TO_CAP
    return Verdict(0.0, "The reply is empty.", (Flag.EMPTY,))


async def make_score(plan: ScorePlan, context: CheckContext, overflowed: bool) -> Score:
    """Applies the rules for failed replies, runs the checks, and fills in the plan's score."""
    assert plan.score is not None
    by_turn = list(map(failure_of, plan.turns))
    if overflowed and (plan.to_the_end or not plan.turns):
        by_turn.append(_OVERFLOWED)
    failures = list(filter(None, by_turn))

    if unscored := [failure for failure in failures if failure.value is None]:
        verdict = unscored[0]
    elif failures and not (plan.partial_credit and plan.turns):
        verdict = failures[-1]
    else:
        # To the checks a failed reply is blank, so that it earns nothing.
        turns = [
            turn.with_rounds([Round()]) if failure else turn
            for turn, failure in zip(plan.turns, by_turn, strict=False)
        ]
        verdict = await _lowest(plan.checks, replace(context, turns=turns, earlier=plan.earlier))
        if failures and len(failures) == len(by_turn):
            verdict = structs.replace(failures[-1], details=verdict.details)
        elif failures and by_turn[-1] and verdict.value not in (None, 1):
            verdict = structs.replace(verdict, reason=f"{failures[-1].reason} {verdict.reason}")

    flagged: list[Score | Verdict | Turn] = [plan.score, verdict, *failures, *plan.turns]
    return structs.replace(
        plan.score,
        value=None if verdict.value is None else float(verdict.value),
        reason=verdict.reason.strip(),
        answer=plan.score.answer if verdict.answer is None else verdict.answer,
        flags=tuple(sorted({flag for each in flagged for flag in each.flags})),
        details=plan.score.details | verdict.details,
    )


async def _lowest(checks: Sequence[Check], context: CheckContext) -> Verdict:
    """The worst verdict. One firm fail decides it, so then no judge is asked or paid."""
    try:
        outcomes = [await run_check(check, context) for check in checks]
        verdicts = [outcome for outcome in outcomes if isinstance(outcome, Verdict)]
        for outcome in outcomes:
            if isinstance(outcome, Unsure) and all(verdict.value != 0 for verdict in verdicts):
                verdicts.append(await resolve_unsure(outcome, context))
    except Fault as fault:  # A judge that is down must not cost the conversation's other scores.
        return Verdict(None, str(fault))
    if not verdicts:
        return Verdict(None, "It has no checks. Give its `ScorePlan` one, and rescore.")
    values = [verdict.value for verdict in verdicts if verdict.value is not None]
    if len(values) < len(verdicts) and 0 not in values:
        unscored = (verdict for verdict in verdicts if verdict.value is None)
        return min(unscored, key=lambda verdict: Flag.NO_JUDGE in verdict.flags)
    worst = [verdict for verdict in verdicts if verdict.value == min(values)]
    reason = " ".join(dict.fromkeys(verdict.reason for verdict in worst if verdict.reason))
    reason = reason or "It passes its checks." * (min(values) == 1)
    details = worst[-1].details
    if any(map(_needs_judge, outcomes)) and not context.ask.has(judge.ROLE):
        details = details | {CAN_ONLY_FAIL: True}
    return structs.replace(worst[-1], reason=reason, details=details)


def _needs_judge(outcome: Verdict | Unsure) -> bool:
    verdict = outcome.fallback if isinstance(outcome, Unsure) else outcome
    return verdict is not None and Flag.NO_JUDGE in verdict.flags


def status_of(scores: Sequence[Score]) -> Status:
    """Where a played job stands. One that only lacks a judge is done, until a rescore names one."""
    missing = [score for score in scores if score.value is None]
    if any({Flag.STALE, Flag.UNANSWERED} & {*score.flags} for score in missing):
        return Status.STALE
    # Grading again would not undo these faults either.
    lasting = {Flag.NO_JUDGE, Flag.USER_FAULT, Flag.TASK_FAULT, Flag.HARNESS_FAULT}
    settled = all(lasting.intersection(each.flags) for each in missing)
    return Status.DONE if settled else Status.UNGRADED
