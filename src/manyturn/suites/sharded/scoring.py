"""From a transcript to its score."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from manyturn.core.case import Score
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.core.transcript import Transcript, Turn
from manyturn.graders.verdict import OVERFLOWED, Verdict, to_score
from manyturn.suites.sharded import reader, settings
from manyturn.suites.sharded.reading import Reading, ReplyType
from manyturn.suites.sharded.task import Grading, Task

SOLVED = "solved"
TURN_CAP = "turn-cap"

_REMEMBERED = 10_000


class Assessment(Struct, frozen=True):
    type: ReplyType
    read_by: str = "rules"
    answer: str | None = None
    verdict: Verdict | None = None
    """None if the reply was not graded."""

    @property
    def solved(self) -> bool:
        return self.verdict is not None and self.verdict.value == 1


class Marker:
    def __init__(self, grading: Grading) -> None:
        self.grading = grading
        # An answer is checked in play and in grading, and repeats give it again. Code is slow.
        self._verdicts: dict[tuple[str, str], Verdict] = {}

    async def assess(
        self,
        case: Task,
        reply: str,
        ask: Ask,
        *,
        alone: bool = False,
        final: bool = False,
        logged: Mapping[str, Any] | None = None,
    ) -> Assessment:
        """A reply to a lone message is graded whatever its type, as in the paper.

        By the strict rules so is the final reply of several. Otherwise one and the same reply could
        pass in `full` and fail in `sharded`, and the reader's doubt would show as a gap.
        """
        reading, read_by = await self._read(case, reply, ask, logged)
        settled = alone or (final and bool(reading.answer) and self.grading.rules == "strict")
        if reading.type is not ReplyType.ANSWER_ATTEMPT and case.answer_form and not settled:
            return Assessment(reading.type, read_by)
        if not (reading.answer or "").strip():
            return Assessment(reading.type, read_by, None, Verdict(0.0, "It commits to no answer."))
        assert reading.answer is not None
        return Assessment(
            reading.type, read_by, reading.answer, await self._check(case, reading.answer, ask)
        )

    async def score(self, case: Task, transcript: Transcript, ask: Ask) -> Score:
        """The first right attempt, or else the last attempt, or else 0."""
        obstacle = case.obstacle(self.grading)
        assessed = [] if obstacle else await self._assess_turns(case, transcript, ask)
        attempts = [it for it in assessed if it and it.verdict]
        verdicts = [it.verdict for it in attempts if it.verdict]
        verdict = Verdict(None, obstacle) if obstacle else _outcome(verdicts, transcript)
        turns = transcript.turns
        details = {
            "shards": len(case.shards),
            "turns": list(map(turn_details, turns, assessed)),
            **case.trace([it.reply for it in turns], [it.notes.get("shards", []) for it in turns]),
        }
        return to_score(
            verdict,
            Score(task=case.task, case=case.id, value=None, details=details),
            grader=f"{case.task}/{self.grading.rules}",
            version=case.version,
            flags=transcript.flags(),
            answer=attempts[-1].answer if attempts else None,
        )

    async def _assess_turns(
        self, case: Task, transcript: Transcript, ask: Ask
    ) -> list[Assessment | None]:
        alone = settings.is_one_message(transcript.setting)
        final_only = case.final_only or transcript.setting.startswith("recap")
        assessed: list[Assessment | None] = [None for _ in transcript.turns[:-1] if final_only]
        for turn in transcript.turns[len(assessed) :]:
            # The paper's rules take an imported turn as the paper's own tool read it.
            logged = turn.notes.get("logged") if self.grading.rules == "paper" else None
            final = turn is transcript.turns[-1] and transcript.stop != TURN_CAP
            latest = await self.assess(
                case, turn.reply, ask, alone=alone, final=final, logged=logged
            )
            assessed.append(latest)
            if latest.solved and not (logged or case.guessable):
                break
        return assessed

    async def _read(
        self, case: Task, reply: str, ask: Ask, logged: Mapping[str, Any] | None
    ) -> tuple[Reading, str]:
        """Rules go first, and stand if the helper cannot be understood."""
        if logged:
            return Reading(ReplyType(logged["type"]), logged.get("answer")), "log"
        reading, read_by = case.read(reply), "rules"
        doubtful = not reading.sure or self.grading.options.reading == "helper"
        if doubtful and case.answer_form and reply.strip() and ask.has(reader.ROLE):
            helped = await reader.read_with_helper(case, reply, ask, self.grading.prompts)
            reading, read_by = (helped, "helper") if helped else (reading, "fallback")
        if not case.quoted:
            reading = Reading(reading.type, case.extract(reply, self.grading.rules))
        return reading, read_by

    async def _check(self, case: Task, answer: str, ask: Ask) -> Verdict:
        if known := self._verdicts.get((case.id, answer)):
            return known
        verdict = await case.check(answer, self.grading, ask)
        if len(self._verdicts) >= _REMEMBERED:
            self._verdicts.clear()
        if verdict.value is not None and not case.final_only:  # Each repeat gets its own judging.
            self._verdicts[case.id, answer] = verdict
        return verdict


def turn_details(turn: Turn, assessment: Assessment | None) -> dict[str, Any]:
    """What the report's analyses need, so that they need not load transcripts."""
    details: dict[str, Any] = {"length": len(turn.reply)}
    if how := turn.notes.get("user"):
        details["user"] = how
    if assessment:
        details |= {"type": assessment.type.value, "read_by": assessment.read_by}
    if assessment and assessment.verdict:
        answer = assessment.answer or ""
        details |= {"score": assessment.verdict.value, "answer_length": len(answer)}
        details["answer"] = None if answer == turn.reply else answer
    return details


def _outcome(verdicts: Sequence[Verdict], transcript: Transcript) -> Verdict:
    if verdicts and verdicts[-1].value == 1:
        return verdicts[-1]
    if transcript.stop == Flag.OVERFLOW:
        return OVERFLOWED
    # An attempt that could not be graded might have been the right one.
    if ungraded := [verdict for verdict in verdicts if verdict.value is None]:
        return ungraded[-1]
    if transcript.stop == SOLVED:
        reason = "It stopped on an answer that no longer counts. `manyturn run` will finish it."
        return Verdict(None, reason, (Flag.STALE,))
    if transcript.stop == TURN_CAP:
        return Verdict(None, "max_turns ended it with shards untold. Raise that in a new run.")
    return verdicts[-1] if verdicts else Verdict(0.0, "No reply was an answer attempt.")
