"""The engine's unit of work, and the steps that it leaves in the journal."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any, TypeAlias

from msgspec import Struct

from manyturn.core.hashing import digest
from manyturn.core.messages import Message, Reply


class Purpose(StrEnum):
    RUN = "run"
    """Played for the run. Only these jobs enter its scores."""
    SUPPORT = "support"
    """Played so that another job can build on it."""
    EXPERIMENT = "experiment"
    """Played by `diagnose`, `shrink` or `fix`."""
    ABANDONED = "abandoned"
    """An attempt that had to start again, kept with what it cost."""


class Status(StrEnum):
    PENDING = "pending"
    FAULTED = "faulted"
    """The harness failed during play. The next run carries on from the journal."""
    UNGRADED = "ungraded"
    """It was played to its end, and some score is still missing."""
    STALE = "stale"
    """It has more to play: it stopped on a verdict that no longer holds, or a query failed."""
    DONE = "done"


class Job(Struct, frozen=True, kw_only=True):
    """One conversation to play and grade. It is plain data, so another process can take it."""

    id: str
    case: str
    setting: str
    agent: str | None = None
    repeat: int = 1
    purpose: Purpose = Purpose.RUN
    parent: str | None = None
    """A job whose recorded steps this one may replay."""
    fork: int | None = None
    """How many of the parent's turns it may replay. None means all."""


def job_id(agent: str | None, case: str, setting: str, repeat: int | str) -> str:
    return digest(agent, case, setting, repeat).hex()[:20]


DECISION = "decision"
"""The role of the steps that `chat.decide` records."""

TRIAL = "(fix) "
"""How the agent's label begins in the experiments of `fix`, which are counted apart from others."""
FIX_JOB, FIX_RESULT = "fix", "result"
"""The job that holds the helper's calls and the results of `fix`, and the role of a result."""

Piece: TypeAlias = Message | tuple[int, int]
"""Part of a request: a message, or a slice of the messages in an earlier request."""


class Step(Struct, frozen=True, kw_only=True):
    """One effect in the journal: a model's `reply`, or the `result` of anything else."""

    role: str
    turn: int
    """How many turns were complete when the step began."""
    fingerprint: bytes
    """A digest of the whole request. Replay needs an exact match."""
    model: str | None = None
    base: int | None = None
    """The step that the slices in `pieces` refer to."""
    pieces: tuple[Piece, ...] = ()
    reply: Reply | None = None
    result: Any = None


def extends(messages: Sequence[Message], earlier: Sequence[Message]) -> bool:
    return messages[: len(earlier)] == earlier


def as_pieces(messages: tuple[Message, ...], earlier: tuple[Message, ...]) -> tuple[Piece, ...]:
    """`messages` as slices of `earlier`, and whatever is new."""
    if earlier and extends(messages, earlier):
        return ((0, len(earlier)), *messages[len(earlier) :])
    positions = {message: index for index, message in enumerate(earlier)}
    pieces: list[Piece] = []
    for message in messages:
        last = pieces[-1] if pieces else None
        if isinstance(last, tuple) and earlier[last[1] : last[1] + 1] == (message,):
            pieces[-1] = (last[0], last[1] + 1)
        elif message in positions:
            pieces.append((positions[message], positions[message] + 1))
        else:
            pieces.append(message)
    return tuple(pieces)
