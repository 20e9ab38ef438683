"""Cases that `evolve`, `shard`, `compose` or `author` made, to accept, edit or reject in place."""

import contextlib
import copy
import json
import logging
import shlex
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.core.text import count, printable
from manyturn.files.records import FAILED, SUFFIXES, format_records, is_rejected, read_records
from manyturn.files.shapes import Origin
from manyturn.files.text import MAX_BYTES, expand, read_bytes, write_text

log = logging.getLogger("manyturn")

Record = dict[str, Any]
Decision = Literal["accepted", "edited", "rejected"]

_TEXTS = ("context", "question", "answer", "option")
_PARTS = {"shards": {"shard": "Shard"}, "conv": {"user": "User", "sys": "Gold reply"}}


class Field(NamedTuple):
    name: str
    heading: str
    text: str
    original: str
    """The text as it was made, before any edit."""


@dataclass(frozen=True)
class Made:
    """One made case: a record of a file."""

    file: Path
    index: int
    record: Record
    seed: Record | None
    """The question that an evolved item was made from."""

    @property
    def name(self) -> str:
        return f"{self.file.stem} {self.record.get('task_id', self.record.get('id'))}"

    @property
    def version(self) -> str:
        return digest(self.record).hex()[:16]

    @property
    def decision(self) -> str | None:
        decided: str | None = self.record.get("review", {}).get("decision")
        return decided

    @property
    def identity(self) -> str:
        """A digest of the case as it was made, which no edit or decision changes."""
        return digest(self.name, [field.original for field in self.fields()]).hex()[:16]

    def fields(self) -> list[Field]:
        """The texts that can be edited, including any that an edit has emptied."""
        was = self.record.get("review", {}).get("was", {})
        return [
            Field(name, heading, holder[key], was.get(name, holder[key]))
            for name, heading, holder, key in _texts(self.record)
            if holder[key] or was.get(name)
        ]


def read_made(path: Path) -> list[Made]:
    """The cases that passed their checks, including those that a person has since rejected."""
    # Every run imports this module, and needs only its own suite.
    from manyturn.suites.questions.sources import SEEDS, SUFFIX

    made = []
    for file in (file for file in expand(path, SUFFIXES) if file.name != SEEDS + SUFFIX):
        beside = file.with_name(SEEDS + SUFFIX)
        seeds = dict(enumerate(row for row, _ in read_records(beside))) if beside.is_file() else {}
        for index, (record, _) in enumerate(read_records(file)):
            if _kind(record) and ("review" in record or not is_rejected(record)):
                seed = seeds.get(record["id"]) if _kind(record) == "questions" else None
                made.append(Made(file, index, record, seed))
    if not made:
        raise InputError(
            f"{path} holds no run, and no cases to review. Name a run's folder, or what `evolve`, "
            "`shard`, `compose` or `author` wrote."
        )
    return made


def warn_of_undecided(data: Iterable[str]) -> None:
    """Says how many cases a run will play unreviewed, of data whose review has begun."""
    for path in map(Path, data):
        with contextlib.suppress(InputError):  # Other data is for its suite to judge.
            # Not a pipe, which can be read only once.
            files = filter(Path.is_file, expand(path.expanduser(), SUFFIXES))
            if not any(b'"review": {' in read_bytes(file, MAX_BYTES) for file in files):
                continue
            cases = read_made(path.expanduser())
            if 0 < (undecided := sum(not case.decision for case in cases)) < len(cases):
                log.warning(
                    "The review of %s is not finished. Nobody has decided on %s of %s, and "
                    "undecided cases are played. To decide them: manyturn view %s",
                    path,
                    f"{undecided:,}",
                    count(len(cases), "case"),
                    shlex.quote(str(path)),
                )


def decide(made: Made, accept: bool, texts: Mapping[str, str], reviewer: str, note: str) -> None:
    """Saves a decision with its edits. A rejected record stays as failed. Old texts are kept."""
    record = _as_made(made.record)
    was = {}
    current = {field.name: field.text for field in made.fields()}
    for name, _, holder, key in _texts(record):
        text = texts.get(name, printable(current.get(name, ""))).replace("\r\n", "\n").strip()
        if text != printable(holder[key]).strip():  # As the page shows it.
            was[name] = holder[key]
            if key == "user" and holder.get("inst"):  # The instruction alone, which a judge sees.
                was[_instruction_of(name)], holder["inst"] = holder["inst"], _instruction(text)
            holder[key] = text
    if accept:
        _check(made.file, record)
    status = record.get("status", "pass")
    decision: Decision = "rejected" if not accept else "edited" if was else "accepted"
    review = {"decision": decision, "by": reviewer, "note": note, "status": status, "was": was}
    _save(made, record | {"status": status if accept else FAILED, "review": review})


def undo(made: Made) -> None:
    """Puts a case back as it was made: undecided, and with no edit."""
    _save(made, _as_made(made.record))


def _as_made(reviewed: Record) -> Record:
    record = copy.deepcopy(reviewed)
    review = record.pop("review", {})
    was = review.get("was", {})
    for name, _, holder, key in _texts(record):
        if name in was:
            holder[key] = was[name]
            if key == "user" and (holder.get("inst") or _instruction_of(name) in was):
                holder["inst"] = was.get(_instruction_of(name), _instruction(was[name]))
    return record | ({"status": review["status"]} if "status" in review else {})


def _instruction(message: str) -> str:
    return message.rpartition("Instruction: ")[2]


def _instruction_of(field: str) -> str:
    """The name under which `was` keeps the instruction that goes with a user's message."""
    return field.removesuffix("user") + "inst"


def _save(made: Made, record: Record) -> None:
    records = [stored for stored, _ in read_records(made.file)]
    records[made.index] = record
    write_text(made.file, format_records(records, made.file))


def _texts(record: Record) -> Iterator[tuple[str, str, Any, Any]]:
    """Each editable text's name and heading, and the container and key that hold it."""
    for key in _TEXTS:
        if isinstance(record.get(key), str):
            yield key, key.capitalize(), record, key
    for at, _ in enumerate(record.get("statements", ())):
        yield f"statements.{at}", f"Statement {at + 1}", record["statements"], at
    for name, headings in _PARTS.items():
        for at, part in enumerate(record.get(name, ())):
            for key in (key for key in headings if isinstance(part.get(key), str)):
                yield f"{name}.{at}.{key}", f"{headings[key]} {at + 1}", part, key


def _kind(record: Record) -> str | None:
    from manyturn.suites.dialogues.records import is_dialogue

    if "shards" in record or "statements" in record:
        return "sharded" if "shards" in record else "memory"
    if is_dialogue(record):
        return "dialogues"
    return "questions" if {"id", "status", "question"} <= record.keys() else None


def _check(file: Path, record: Record) -> None:
    """Raises an error if the edited case is one that its suite cannot load."""
    from manyturn.suites.dialogues.records import to_dialogue
    from manyturn.suites.memory.scenarios.questions import read_composed
    from manyturn.suites.questions.question import ReadingOptions
    from manyturn.suites.questions.sources import read_questions
    from manyturn.suites.sharded.cases import to_case

    with tempfile.TemporaryDirectory() as folder:
        (alone := Path(folder, file.name)).write_text(json.dumps(record))
        try:
            match _kind(record):
                case "sharded":
                    to_case(record, Origin())
                case "dialogues":
                    to_dialogue(record, Origin(file))
                case "memory":
                    read_composed(alone)
                case _:
                    read_questions([alone], ReadingOptions())
        except InputError as error:
            raise InputError(str(error).replace(f"{alone}, line 1, record 1", file.name)) from None
