"""Reads each reply of a conversation for an answer, and checks the answers."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Score, Verdict
from manyturn.core.messages import Flag
from manyturn.core.model import Ask
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.scoring import ScorePlan
from manyturn.graders.checks.base import CheckContext
from manyturn.suites.sharded import reader, settings
from manyturn.suites.sharded.reading import Reading, ReplyType
from manyturn.suites.sharded.task import Grading, Task

SOLVED = "solved"
TURN_CAP = "turn-cap"

_REMEMBERED = 10_000


class LoggedReading(Struct, frozen=True, omit_defaults=True):
    """How the paper's own tool read and scored a reply, in an imported log."""

    type: ReplyType
    answer: str | None = None
    score: float | None = None


class ShardNotes(Struct, frozen=True, omit_defaults=True):
    shards: list[Any] | None = None
    """The ids of the shards that the turn revealed."""
    user: str | None = None
    """How the user's message was written."""
    logged: LoggedReading | None = None


class Assessment(Struct, frozen=True):
    type: ReplyType
    read_by: str = "rules"
    answer: str | None = None
    verdict: Verdict | None = None
    """None if the reply was not graded."""

    @property
    def solved(self) -> bool:
        return self.verdict is not None and self.verdict.value == 1


class Grader:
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
        logged: LoggedReading | None = None,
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

    def plan(self, case: Task, transcript: Transcript) -> ScorePlan:
        grader = f"{case.task}/{self.grading.rules}"
        score = Score(task=case.task, case=case.id, value=None, grader=grader, version=case.version)

        async def check(context: CheckContext) -> Verdict:
            shown = replace(transcript, turns=tuple(context.turns))
            return await self._verdict(case, shown, context.ask)

        return ScorePlan(transcript.turns, [check], score, partial_credit=True)

    async def _verdict(self, case: Task, transcript: Transcript, ask: Ask) -> Verdict:
        """The verdict on the first right attempt, or else on the last attempt, or else 0."""
        turns = transcript.turns
        obstacle = case.obstacle(self.grading)
        assessed = [] if obstacle else await self._assess_turns(case, transcript, ask)
        attempts = [each for each in assessed if each and each.verdict]
        verdicts = [attempt.verdict for attempt in attempts if attempt.verdict]
        verdict = (
            Verdict(None, obstacle) if obstacle else _outcome(verdicts, transcript, case.guessable)
        )
        revealed = [turn.read_notes(ShardNotes).shards or [] for turn in turns]
        details = {
            "shards": len(case.shards),
            "turns": list(map(turn_details, turns, assessed)),
            **case.trace([turn.reply for turn in turns], revealed),
        }
        answer = attempts[-1].answer if attempts else None
        return replace(verdict, details=details | verdict.details, answer=answer)

    async def _assess_turns(
        self, case: Task, transcript: Transcript, ask: Ask
    ) -> list[Assessment | None]:
        alone = settings.is_one_message(transcript.setting)
        final_only = case.final_only or transcript.setting.startswith("recap")
        assessed: list[Assessment | None] = [None for _ in transcript.turns[:-1] if final_only]
        for turn in transcript.turns[len(assessed) :]:
            # The paper's rules take an imported turn as the paper's own tool read it.
            logged = turn.read_notes(ShardNotes).logged if self.grading.rules == "paper" else None
            final = turn is transcript.turns[-1] and transcript.stop != TURN_CAP
            latest = await self.assess(
                case, turn.reply, ask, alone=alone, final=final, logged=logged
            )
            assessed.append(latest)
            if latest.solved and not (logged or case.guessable):
                break
        return assessed

    async def _read(
        self, case: Task, reply: str, ask: Ask, logged: LoggedReading | None
    ) -> tuple[Reading, str]:
        """Rules go first, and stand if the helper cannot be understood."""
        if logged:
            return Reading(logged.type, logged.answer), "log"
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
    if how := turn.read_notes(ShardNotes).user:
        details["user"] = how
    if assessment:
        details |= {"type": assessment.type.value, "read_by": assessment.read_by}
    if assessment and assessment.verdict:
        answer = assessment.answer or ""
        details |= {"score": assessment.verdict.value, "answer_length": len(answer)}
        details["answer"] = None if answer == turn.reply else answer
    return details


def _outcome(verdicts: Sequence[Verdict], transcript: Transcript, guessable: bool) -> Verdict:
    ends_blank = not "".join(turn.reply for turn in transcript.turns[-1:]).strip()
    if verdicts and verdicts[-1].value == 1 and not (guessable and ends_blank):
        return verdicts[-1]
    # An attempt that could not be graded might have been the right one.
    if ungraded := [verdict for verdict in verdicts if verdict.value is None]:
        return ungraded[-1]
    if transcript.stop == SOLVED:
        reason = "It stopped on an answer that no longer counts. `manyturn run` will finish it."
        return Verdict(None, reason, (Flag.STALE,))
    if transcript.stop == TURN_CAP:
        return Verdict(None, "max_turns ended it with shards untold. Raise that in a new run.")
    if ends_blank:
        return Verdict(0.0)
    return verdicts[-1] if verdicts else Verdict(0.0, "No reply was an answer attempt.")
