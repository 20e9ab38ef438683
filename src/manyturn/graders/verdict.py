"""What a grader says of one answer, and the score that this makes."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Score
from manyturn.core.messages import Flag
from manyturn.core.transcript import Turn


class Verdict(Struct, frozen=True, omit_defaults=True):
    value: float | None
    """In 0–1, or None if the answer could not be graded, and then `reason` gives the cure."""
    reason: str = ""
    flags: tuple[Flag, ...] = ()
    details: dict[str, Any] = {}


OVERFLOWED = Verdict(0.0, "The conversation outgrew the model's context.", (Flag.OVERFLOW,))


def own_failure(turn: Turn, *, may_call_tools: bool = False) -> Verdict | None:
    """These count 0 with no grader, or silence would pass every check that only forbids."""
    if Flag.OVERFLOW in turn.flags:
        return OVERFLOWED
    if Flag.REFUSED in turn.flags:
        return Verdict(0.0, "The model or its filter refused.")
    if Flag.TOOL_LIMIT in turn.flags:
        return Verdict(0.0, "The model was still calling tools at the limit of rounds.")
    acted = turn.reply.strip() or (may_call_tools and turn.tool_calls)
    return None if acted else Verdict(0.0, "The reply is empty.")


def to_score(
    verdict: Verdict,
    blank: Score,
    *,
    grader: str,
    version: str,
    flags: Iterable[Flag],
    answer: str | None = None,
) -> Score:
    """`blank` says which score it is, and `flags` are those of the turns that it rests on."""
    return replace(
        blank,
        value=verdict.value,
        reason=verdict.reason,
        grader=grader,
        version=version,
        answer=answer,
        flags=tuple(sorted({*flags, *verdict.flags})),
        details=blank.details | verdict.details,
    )
