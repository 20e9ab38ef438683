"""Grading replies that were collected somewhere else."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from manyturn.api.configure import for_grading
from manyturn.core.errors import suggest
from manyturn.core.replies import make_reply
from manyturn.core.score import Score
from manyturn.core.threads import block_on
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.launch import grade_only
from manyturn.files.origin import Origin
from manyturn.files.shapes import convert


class _Submission(Struct, frozen=True):
    case: str
    reply: str | None


def grade(suite: str, replies: Iterable[Mapping[str, Any]], /, **options: Any) -> list[Score]:
    """One score for each `{"case": …, "reply": …}`, as the reply to a single message."""
    records = [(dict(reply), Origin(record=n)) for n, reply in enumerate(replies, 1)]
    return grade_records(suite, records, options)


def grade_records(
    suite_name: str, records: Sequence[tuple[dict[str, Any], Origin]], options: Mapping[str, Any]
) -> list[Score]:
    suite, cast = for_grading(suite_name, options)
    cases = {case.id: case for case in suite.lone_cases()}
    conversations = []
    for record, origin in records:
        submission = convert(record, _Submission, origin)
        if submission.case not in cases:
            hint = suggest(submission.case, cases)
            raise origin.error(f"the data has no case {submission.case!r}. {hint}")
        reply = make_reply(submission.reply or "")
        turn = Turn(user="", reply=reply.text, case=submission.case, flags=reply.flags)
        conversations.append(
            (cases[submission.case], Transcript(setting=suite.baseline, turns=(turn,)))
        )
    return list(map(_as_one, block_on(grade_only(suite, cast, conversations))))


def _as_one(scores: Sequence[Score]) -> Score:
    """A reply that earns several gets their mean, as a conversation does in an export."""
    if len(scores) == 1 or any(it.value is None for it in scores):
        return min(scores, key=lambda it: it.value is not None)
    mean, reasons = fmean(it.value or 0.0 for it in scores), " ".join(it.reason for it in scores)
    return replace(scores[-1], value=mean, reason=reasons.strip(), turn=None)
