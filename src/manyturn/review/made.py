"""Cases that `evolve`, `shard`, `compose` or `author` made, to accept, edit or reject in place."""

import json
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.files.records import FAILED, SUFFIXES, format_records, is_rejected, read_records
from manyturn.files.shapes import Origin
from manyturn.files.text import expand, write_text
from manyturn.suites.dialogues.records import is_dialogue, to_dialogue
from manyturn.suites.memory.scenarios.questions import read_composed
from manyturn.suites.questions.question import ReadingOptions
from manyturn.suites.questions.sources import SEEDS, SUFFIX, read_questions
from manyturn.suites.sharded.cases import to_case

Record = dict[str, Any]
Decision = Literal["accepted", "edited", "rejected"]

_TEXTS = ("context", "question", "answer", "option")
_PARTS = {"shards": {"shard": "Shard"}, "conv": {"user": "User", "sys": "Gold reply"}}


class Field(NamedTuple):
    name: str
    heading: str
    text: str


@dataclass(frozen=True)
class Made:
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

    def fields(self) -> list[Field]:
        return [
            Field(name, heading, holder[key])
            for name, heading, holder, key in _texts(self.record)
            if holder[key]
        ]


def read_made(path: Path) -> list[Made]:
    """The cases that passed their checks, including those that a person has since rejected."""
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


def decide(made: Made, accept: bool, texts: Mapping[str, str], reviewer: str, note: str) -> None:
    """Saves a decision. A rejected record stays as failed, and an edited one keeps its old text."""
    records = [record for record, _ in read_records(made.file)]
    record = records[made.index]
    earlier = record.get("review", {})
    was = {}
    for name, _, holder, key in _texts(record) if accept else ():
        text = texts.get(name, holder[key]).replace("\r\n", "\n").strip()
        if text != holder[key].strip():
            was[name] = holder[key]
            if key == "user" and holder.get("inst"):  # The instruction alone, which a judge sees.
                holder["inst"] = text.rpartition("Instruction: ")[2]
            holder[key] = text
    was |= earlier.get("was", {})
    status = earlier.get("status", record.get("status", "pass"))
    decision: Decision = "rejected" if not accept else "edited" if was else "accepted"
    review = {"decision": decision, "by": reviewer, "note": note, "status": status, "was": was}
    record |= {"status": status if accept else FAILED, "review": review}
    if accept:
        _check(made.file, record)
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
    if "shards" in record or "statements" in record:
        return "sharded" if "shards" in record else "memory"
    if is_dialogue(record):
        return "dialogues"
    return "questions" if {"id", "status", "question"} <= record.keys() else None


def _check(file: Path, record: Record) -> None:
    """Raises an error if the edited case is one that its suite cannot load."""
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, file.name)).write_text(json.dumps(record))
        try:
            match _kind(record):
                case "sharded":
                    to_case(record, Origin())
                case "dialogues":
                    to_dialogue(record, Origin(file))
                case "memory":
                    read_composed(copy)
                case _:
                    read_questions([copy], ReadingOptions())
        except InputError as error:
            raise InputError(str(error).replace(f"{copy}, line 1, record 1", file.name)) from None
