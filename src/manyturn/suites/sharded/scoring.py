"""From a transcript to its score."""

from typing import Any

from msgspec import Struct

from manyturn.core.messages import Flag
from manyturn.core.score import Score
from manyturn.core.transcript import Transcript
from manyturn.graders.verdict import Verdict
from manyturn.suites.sharded.reading import ReplyType
from manyturn.suites.sharded.task import Grading, Task

SOLVED = "solved"


class Assessment(Struct, frozen=True):
    type: ReplyType
    answer: str | None = None
    verdict: Verdict | None = None
    """None if the reply was no attempt."""

    @property
    def solved(self) -> bool:
        return self.verdict is not None and self.verdict.value == 1


async def assess(case: Task, reply: str, grading: Grading, *, alone: bool) -> Assessment:
    """A reply to a lone message is always an attempt, as in the paper."""
    reading = case.read(reply)
    if not alone and reading.type is not ReplyType.ANSWER_ATTEMPT:
        return Assessment(reading.type)
    if reading.answer is None:
        return Assessment(reading.type, None, Verdict(0.0, "The reply commits to no answer."))
    return Assessment(reading.type, reading.answer, await case.check(reading.answer, grading))


async def score(case: Task, transcript: Transcript, grading: Grading, *, alone: bool) -> Score:
    """The first right attempt, or else the last attempt, or else 0."""
    assessed: list[Assessment] = []
    for turn in transcript.turns:
        assessed.append(await assess(case, turn.reply, grading, alone=alone))
        if assessed[-1].solved:
            break
    attempts = [it for it in assessed if it.verdict]
    verdict = _verdict([it.verdict for it in attempts if it.verdict], transcript)
    return Score(
        task=case.task,
        case=case.id,
        value=verdict.value,
        reason=verdict.reason,
        grader=f"{case.task}/{grading.rules}",
        version=case.version,
        answer=attempts[-1].answer if attempts else None,
        flags=(*transcript.flags(), *verdict.flags),
        details={"turns": [_detail(it) for it in assessed], **verdict.details},
    )


def _verdict(verdicts: list[Verdict], transcript: Transcript) -> Verdict:
    if verdicts and verdicts[-1].value == 1:
        return verdicts[-1]
    # An attempt that could not be graded might have been the right one.
    if ungraded := [verdict for verdict in verdicts if verdict.value is None]:
        return ungraded[-1]
    if transcript.stop == SOLVED:
        reason = "It stopped on an answer that no longer counts. `manyturn run` will finish it."
        return Verdict(None, reason, (Flag.STALE,))
    if transcript.stop == Flag.OVERFLOW:
        return Verdict(0.0, "The conversation outgrew the model's context.")
    return verdicts[-1] if verdicts else Verdict(0.0, "No reply was an answer attempt.")


def _detail(assessment: Assessment) -> dict[str, Any]:
    verdict = assessment.verdict
    attempt = {"answer": assessment.answer, "score": verdict.value} if verdict else {}
    return {"type": assessment.type.value, **attempt}
