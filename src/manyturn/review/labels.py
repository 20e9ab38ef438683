"""Labels, kept beside a run in a file that only grows, so that none waits for the run's lock."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from manyturn.core.errors import InputError
from manyturn.files.origin import Origin
from manyturn.files.text import read_bytes
from manyturn.store.reader import Entry, Reader

FILE_NAME = "labels.jsonl"
GRADER = "grader"
"""The rating on the grader's own scale, which the score is compared with."""
QUALITIES = ("coherence", "recall", "responsiveness")
USER = "user"
"""The reviewer, and the rating, of what real users said in imported logs."""
TAGS = (
    "answered too early",
    "forgot a fact",
    "ignored an instruction",
    "repeated its mistake",
    "distracted",
    "made something up",
    "wrong reasoning",
    "the case is faulty",
    "other",
)

_MOST_BYTES = 256 * 2**20
_Rating = Annotated[float, Meta(ge=0, le=1)]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Label(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    conversation: str
    case: str
    turn: int | None = None
    reviewer: Annotated[str, Meta(min_length=1, max_length=100)]
    ratings: dict[str, _Rating] = field(default_factory=dict)
    """Empty where the reviewer skipped it."""
    tag: Annotated[str, Meta(max_length=100)] = ""
    note: Annotated[str, Meta(max_length=10_000)] = ""
    sampled: bool = False
    """It was drawn at random and rated blind, as a corrected score needs."""
    said: str = ""
    """A digest of the conversation, which a gate may have played again since."""
    time: str = field(default_factory=_now)

    @property
    def about(self) -> tuple[str, str, int | None]:
        return self.conversation, self.case, self.turn


def about(entry: Entry) -> tuple[str, str, int | None]:
    return entry.job, entry.unit.case, entry.unit.turn


def add_labels(folder: Path, labels: Iterable[Label]) -> None:
    # One write, so that two reviewers' lines cannot mix. The break before it ends a torn line.
    lines = b"".join(b"\n" + msgspec.json.encode(label) for label in labels)
    try:
        with (folder / FILE_NAME).open("ab", buffering=0) as file:
            if file.write(lines) != len(lines):
                raise OSError(0, "the disk is full")
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(f"Cannot save labels in {folder}: {error.strerror}.") from None


def read_labels(folder: Path, store: Reader) -> list[Label]:
    """One for each reviewer and score, of the conversations as they now are."""
    latest: dict[object, Label] = {}
    for label in read_history(folder, store):
        key = label.about, label.reviewer
        latest[key] = _amended(latest[key], label) if key in latest else label
    return list(latest.values())


def read_history(folder: Path, store: Reader) -> list[Label]:
    """Every one as it was given, oldest first, of the conversations as they now are."""
    path, found = folder / FILE_NAME, []
    lines = read_bytes(path, _MOST_BYTES).splitlines() if path.is_file() else []
    for number, line in enumerate(lines, 1):
        try:
            found.append(msgspec.json.decode(line, type=Label))
        except msgspec.ValidationError as error:
            raise Origin(path, number).error(f"{error}. Mend or remove the line.") from None
        except msgspec.DecodeError:  # Blank, or torn by a crash.
            continue
    said = {job: store.text_digest(job) for job in {it.conversation for it in found}}
    return [it for it in found if it.said == said[it.conversation]]


def _amended(earlier: Label, later: Label) -> Label:
    """A blind rating stands against an open one, or the sample would take on the grader's view."""
    weak, strong = (later, earlier) if earlier.sampled and not later.sampled else (earlier, later)
    # Only the rating on the grader's scale corrects a score, so `sampled` goes with that one.
    source = next((it for it in (strong, weak) if GRADER in it.ratings), strong)
    return replace(
        later,
        ratings=weak.ratings | strong.ratings,
        sampled=source.sampled,
        tag=later.tag or earlier.tag,
        note=later.note or earlier.note,
    )
