"""One score for a question, from its replies in each order that it was asked in."""

from collections.abc import Sequence
from functools import partial
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.transcript import Transcript
from manyturn.engine.scoring import ScorePlan
from manyturn.graders.answers.check import STATED, VERSION, check_answer
from manyturn.graders.checks.base import CheckContext
from manyturn.suites.questions.question import Question


def plan_score(question: Question, transcript: Transcript, rules: Rules) -> ScorePlan:
    (blank,) = question.unscored("")
    grader, details = f"{question.askings()[0].type}/{rules}", _details(question, [None])
    return ScorePlan(
        [turn for turn in transcript.turns if turn.kind == "question"],
        [partial(_mean_of_orders, question)],
        replace(blank, grader=grader, version=VERSION, flags=transcript.flags(), details=details),
        partial_credit=True,
    )


async def _mean_of_orders(question: Question, context: CheckContext) -> Verdict:
    verdicts = [
        await check_answer(key, reply, question.asked, context.rules, context.ask)
        for key, reply in zip(question.askings(), context.replies, strict=False)
    ]
    values = [verdict.value for verdict in verdicts if verdict.value is not None]
    causes = " ".join(verdict.reason for verdict in verdicts if verdict.value is None)
    stated = [verdict.details.get(STATED) for verdict in verdicts]
    details = {name: value for verdict in verdicts for name, value in verdict.details.items()}
    return Verdict(
        fmean(values) if len(values) == len(verdicts) else None,
        causes or " In the other order: ".join(verdict.reason for verdict in verdicts),
        tuple(flag for verdict in verdicts for flag in verdict.flags),
        details | _details(question, stated),
        ", then ".join(answer or "none" for answer in stated) if any(stated) else None,
    )


def _details(question: Question, stated: Sequence[str | None]) -> dict[str, Any]:
    """What the report's analyses need, so that they need not load cases."""
    if not question.two_way:
        return {STATED: stated, "key": question.key.text.casefold()}
    lead = len(question.key.text) - len(question.option)
    return {STATED: stated, "longer": 0.5 if lead == 0 else float(lead > 0)}
