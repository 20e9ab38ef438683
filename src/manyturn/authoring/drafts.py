"""Finished drafts as records in MT-Eval's format, which the dialogues suite reads."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from manyturn.authoring.dialogues import OPENING_EXCHANGES
from manyturn.authoring.documents import Document
from manyturn.core.transcript import Transcript, Turn
from manyturn.suites.dialogues.dialogue import with_document

Record = dict[str, Any]

_NEW_TASK = "Now a new task on the same content, to which none of that applies."


def to_records(document: Document, draft: Transcript) -> Iterator[Record]:
    if draft.setting == "follow-up":
        conv = [
            {"id": str(n), "user": it.user, "sys": it.reply, "do_inference": n > OPENING_EXCHANGES}
            for n, it in enumerate(draft.turns, 1)
        ]
        yield {"id": document.id, "form": "follow-up", "conv": conv}
        return
    tasks = {
        f"{document.id}_{task}": list(turns)
        for task, turns in itertools.groupby(draft.turns, lambda turn: turn.notes["task"])
    }
    if draft.setting == "expansion":
        conv = [turn for name, turns in tasks.items() for turn in _turns(name, turns)]
        yield _record(document.id, "expansion", document, conv)
    else:
        yield from _refinements(document, tasks)


def _refinements(document: Document, tasks: dict[str, list[Turn]]) -> Iterator[Record]:
    """Each task comes first once, and second once. Twin k is the merged instruction of step k+1."""
    names = list(tasks)
    for first, second in zip(names, [*names[1:], names[0]], strict=True):
        change, *rest = _turns(second, tasks[second])
        change["user"] = f"{_NEW_TASK} {change['user']}"
        name = first + second.removeprefix(document.id)
        yield _record(name, "refinement", document, [*_turns(first, tasks[first]), change, *rest])
    for name, (_, *amendments) in tasks.items():
        for number, turn in enumerate(amendments, 1):
            twin = _turn(f"{name}_{number}", turn.notes["merged"], turn.reply)
            yield _record(twin["id"], "refinement", document, [twin])


def _turns(name: str, turns: Sequence[Turn]) -> list[Record]:
    return [
        _turn(f"{name}_{step}", turn.user, turn.reply)
        | {key: note for key, note in turn.notes.items() if key == "rationale"}
        for step, turn in enumerate(turns, 1)
    ]


def _turn(name: str, instruction: str, gold: str) -> Record:
    return {"id": name, "user": instruction, "inst": instruction, "sys": gold, "do_inference": True}


def _record(name: str, form: str, document: Document, conv: Sequence[Record]) -> Record:
    opening = conv[0] | {"user": with_document(document.text, conv[0]["user"])}
    return {"id": name, "form": form, "conv": [opening, *conv[1:]]}
