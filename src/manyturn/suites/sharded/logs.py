"""Imports the logs that the paper's own tool writes, which hold one conversation a line."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, to_builtins
from msgspec.structs import replace

from manyturn.core.case import AbsentCase, Score, Verdict
from manyturn.core.hashing import digest
from manyturn.core.messages import make_reply
from manyturn.core.transcript import Transcript, Turn
from manyturn.engine.suite import Imported, Logs
from manyturn.files.records import read_records, record_files
from manyturn.files.shapes import Origin, convert, normalise_key
from manyturn.files.text import open_text
from manyturn.suites.sharded.scoring import Assessment, LoggedReading, ShardNotes, turn_details
from manyturn.suites.sharded.task import ReplyType

# The tool's perfect BLEU is a rounding error above 1.
_LoggedScore = Annotated[float, Meta(ge=0, le=1.001)]


class _TraceEntry(Struct, frozen=True):
    role: Literal["system", "user", "assistant", "log"]
    content: Any = None


class _LoggedConversation(Struct, frozen=True, kw_only=True):
    conv_id: str | None = None
    conv_type: str
    task: str
    task_id: str
    assistant_model: str
    trace: list[_TraceEntry]
    is_correct: bool | None = None
    score: _LoggedScore | None = None


class _TraceEvent(Struct, frozen=True):
    type: str = ""
    shard_id: Any = None
    response: Any = None
    exact_answer: Any = None
    is_correct: bool | None = None
    score: _LoggedScore | None = None


def read_logs(path: Path) -> Logs | None:
    files = record_files(path, _is_log)
    records = (pair for file in files for pair in read_records(file))
    return Logs(files, [_imported(*pair) for pair in records]) if files else None


def _is_log(file: Path) -> bool:
    with open_text(file) as text:
        head = text.read(2_000_000)
    return '"trace"' in head.lower() and "conv_type" in map(normalise_key, head.split('"', 400))


def _imported(record: dict[str, Any], origin: Origin) -> Imported:
    log = convert(record, _LoggedConversation, origin)
    system, turns = _turns(log.trace, origin)
    transcript = Transcript(
        setting=log.conv_type, system=system, turns=tuple(turns), stop="imported"
    )
    value = _value(log)
    assessed = list(map(_as_logged, turns))
    answers = [assessment.answer for assessment in assessed if assessment.answer is not None]
    score = Score(
        task=log.task,
        case=log.task_id,
        value=value or 0.0,
        # The method gives 0 for no attempt, and for one that cannot be parsed.
        reason="As logged." if value is not None else "The log has no score, which counts 0.",
        grader="logged",
        answer=answers[-1] if answers else None,
        flags=transcript.flags(),
        details={"turns": list(map(turn_details, turns, assessed))},
    )
    case = AbsentCase(id=log.task_id, task=log.task)
    key = log.conv_id or digest(log).hex()
    return Imported(log.assistant_model, case, transcript, [score], key)


def _turns(trace: Sequence[_TraceEntry], origin: Origin) -> tuple[str | None, list[Turn]]:
    system, said = None, ""
    revealed: list[Any] = []
    turns: list[Turn] = []
    for index, entry in enumerate(trace):
        at = ("trace", index, "content")
        if entry.role == "log":
            event = convert(entry.content, _TraceEvent, origin, at)
            if event.type in ("shard_revealed", "hint_revealed"):
                revealed.append(event.shard_id)
            elif turns:
                turns[-1] = _with_event(turns[-1], event)
            continue
        text = "" if entry.content is None else convert(entry.content, str, origin, at)
        if entry.role == "assistant":
            reply = make_reply(text)
            notes = ShardNotes(revealed, logged=LoggedReading(ReplyType.DISCUSSION))
            turn = Turn(user=said, reply=reply.text, flags=reply.flags, notes=to_builtins(notes))
            turns.append(replace(turn, kind="fact" if revealed else "filler") if turns else turn)
            said, revealed = "", []
        elif entry.role == "user":
            said = f"{said}\n\n{text}" if said else text
        else:
            system = text
    return system, turns


def _with_event(turn: Turn, event: _TraceEvent) -> Turn:
    """The turn, with the reply's type, answer and score in its notes if the event gives them."""
    notes = turn.read_notes(ShardNotes)
    logged = notes.logged
    label = event.response.get("response_type") if isinstance(event.response, dict) else None
    if event.type == "answer-evaluation":
        answer = "" if event.exact_answer is None else str(event.exact_answer)
        logged = LoggedReading(ReplyType.ANSWER_ATTEMPT, answer, _value(event) or 0.0)
    elif logged and label in tuple(ReplyType):
        logged = replace(logged, type=ReplyType(str(label)))
    return replace(turn, notes=to_builtins(replace(notes, logged=logged)))


def _as_logged(turn: Turn) -> Assessment:
    logged = turn.read_notes(ShardNotes).logged
    assert logged is not None
    verdict = None if logged.score is None else Verdict(logged.score)
    return Assessment(logged.type, "log", logged.answer, verdict)


def _value(logged: _LoggedConversation | _TraceEvent) -> float | None:
    if logged.score is not None:
        return min(1.0, logged.score)
    return 1.0 if logged.is_correct else None
