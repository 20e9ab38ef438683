"""From the replies to a question, in each order that it was asked in, to one score."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from manyturn.core.case import Score
from manyturn.core.config import Rules
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.core.transcript import Transcript
from manyturn.graders.answers.check import STATED, VERSION, check_answer
from manyturn.graders.verdict import OVERFLOWED, Verdict, to_score
from manyturn.suites.questions.question import Question


async def score(question: Question, transcript: Transcript, rules: Rules, ask: Ask) -> Score:
    replies = [turn.reply for turn in transcript.turns if turn.kind == "question"]
    verdicts = [
        await check_answer(key, reply, question.asked, rules, ask)
        for key, reply in zip(question.askings(), replies, strict=False)
    ]
    if transcript.stop == Flag.OVERFLOW:
        verdicts = [OVERFLOWED]
    stated = [it.details.get(STATED) for it in verdicts]
    return to_score(
        _together(verdicts, _details(question, stated)),
        question.unscored("")[0],
        grader=f"{question.askings()[0].type}/{rules}",
        version=VERSION,
        flags=transcript.flags(),
        answer=", then ".join(it or "none" for it in stated) if any(stated) else None,
    )


def _together(verdicts: Sequence[Verdict], details: dict[str, Any]) -> Verdict:
    values = [it.value for it in verdicts if it.value is not None]
    causes = " ".join(it.reason for it in verdicts if it.value is None)
    return Verdict(
        fmean(values) if len(values) == len(verdicts) else None,
        causes or " In the other order: ".join(it.reason for it in verdicts),
        tuple(flag for it in verdicts for flag in it.flags),
        {name: value for it in verdicts for name, value in it.details.items()} | details,
    )


def _details(question: Question, stated: Sequence[str | None]) -> dict[str, Any]:
    """What the report's analyses need, so that they need not load cases."""
    if not question.two_way:
        return {STATED: stated, "key": question.key.text.casefold()}
    lead = len(question.key.text) - len(question.option)
    return {STATED: stated, "longer": 0.5 if lead == 0 else float(lead > 0)}
