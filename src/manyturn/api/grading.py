"""Grading replies that were collected somewhere else."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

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
    return [scores[-1] for scores in block_on(grade_only(suite, cast, conversations))]
