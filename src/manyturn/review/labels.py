"""Human labels. They go in an append-only file that needs no run lock."""

import os
import unicodedata
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from manyturn.core.errors import InputError
from manyturn.core.table import collect
from manyturn.files.shapes import Origin
from manyturn.files.text import read_bytes
from manyturn.store.reader import Entry, Reader

FILE_NAME = "labels.jsonl"
GRADER = "grader"
"""The rating on the grader's own scale, which the score is compared with."""
QUALITIES = ("coherence", "recall", "responsiveness")
BY_REVIEWERS = (GRADER, *QUALITIES)
USER = "user"
"""The name of both the reviewer and the rating, for real users' feedback in imported logs."""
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
ScoreKey = tuple[str, str, int | None]
"""The conversation, case and turn that identify a score."""
LabelKey = tuple[ScoreKey, str]
"""A score and a person. Each such pair has one label at a time."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def person(name: str) -> str:
    """A reviewer's name without the differences of case and spacing that typing brings."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Label(Struct, frozen=True, kw_only=True):
    format: Literal[1, 2] = 1
    """In the file, a line of format 1 adds to the reviewer's label, and one of 2 replaces it."""
    conversation: str
    case: str
    turn: int | None = None
    reviewer: Annotated[str, Meta(min_length=1, max_length=100)]
    ratings: dict[str, _Rating] = field(default_factory=dict)
    tag: Annotated[str, Meta(max_length=100)] = ""
    note: Annotated[str, Meta(max_length=10_000)] = ""
    sampled: bool = False
    """Whether the score was drawn at random and rated blind, as a corrected score requires."""
    skipped: bool = False
    """Whether the score was drawn at random, and the reviewer chose not to rate it."""
    revised: bool = False
    """Whether a blind rating was later changed on a page that shows the grader's verdict."""
    said: str = ""
    """A digest of the conversation's text, which changes if a gate plays it again."""
    time: str = field(default_factory=now)

    @property
    def about(self) -> ScoreKey:
        return self.conversation, self.case, self.turn

    @property
    def key(self) -> LabelKey:
        return self.about, person(self.reviewer)

    @property
    def is_empty(self) -> bool:
        """True of a label that was removed, and of a skip with no remark."""
        return not (self.ratings or self.tag or self.note)

    @property
    def blind_rating(self) -> float | None:
        return self.ratings.get(GRADER) if self.sampled else None

    def is_by(self, reviewer: str) -> bool:
        return person(reviewer) == person(self.reviewer)

    def emptied(self) -> "Label":
        """The label that takes this one's place when it is removed."""
        marks = {"sampled": False, "skipped": False, "revised": False}
        return replace(self, ratings={}, tag="", note="", time=now(), **marks)


def about(entry: Entry) -> ScoreKey:
    return entry.job, entry.unit.case, entry.unit.turn


def concerns(label: Label, entry: Entry) -> bool:
    """Whether the label is on this score, or is a user's rating of its whole conversation."""
    whole = label.reviewer == USER and label.about == (entry.job, entry.unit.case, None)
    return whole or label.about == about(entry)


def whole_conversations(
    entries: Iterable[Entry], wanted: Collection[ScoreKey]
) -> dict[ScoreKey, Entry]:
    """For each wanted key with no turn, the worst of that case's scores in the conversation."""
    parts = collect(
        (key, entry) for entry in entries if (key := (entry.job, entry.unit.case, None)) in wanted
    )
    # A failure decides it. Otherwise, a missing score leaves it open.
    return {
        key: min(own, key=lambda entry: (entry.value == 1, entry.value is None, entry.value or 0))
        for key, own in parts.items()
    }


def add_labels(folder: Path, labels: Iterable[Label]) -> None:
    """Adds each label to what its reviewer has already said of that score. See `amended`."""
    # One write, so that two reviewers' lines cannot mix. The break before it ends a torn line.
    lines = b"".join(b"\n" + msgspec.json.encode(label) for label in labels)
    try:
        with (folder / FILE_NAME).open("ab", buffering=0) as file:
            if file.write(lines) != len(lines):
                raise OSError(0, "the disk is full")
            os.fsync(file.fileno())
    except OSError as error:
        raise InputError(f"Cannot save labels in {folder}: {error.strerror}.") from None


def replace_labels(folder: Path, labels: Iterable[Label]) -> None:
    """Saves each label in place of its reviewer's earlier one. The file keeps both."""
    add_labels(folder, (replace(label, format=2) for label in labels))


def read_labels(folder: Path, store: Reader, conversation: str | None = None) -> list[Label]:
    """Each reviewer's label on each score as it now stands, with skips and without removed ones."""
    latest = (versions[-1] for versions in read_versions(folder, store, conversation).values())
    return [label for label in latest if label.skipped or not label.is_empty]


def read_versions(
    folder: Path, store: Reader, conversation: str | None = None
) -> dict[LabelKey, list[Label]]:
    """Every state that each label has had, oldest first.

    Labels on a conversation that has been played again since are left out.
    """
    lines = _read_lines(folder / FILE_NAME)
    spellings = dict.fromkeys(line.reviewer for line in lines)
    names = {person(name): name for name in reversed(spellings)}  # The first spelling is kept.
    wanted = [line for line in lines if conversation in (None, line.conversation)]
    said = {job: store.text_digest(job) for job in {line.conversation for line in wanted}}
    versions: dict[LabelKey, list[Label]] = {}
    for line in (line for line in wanted if line.said == said[line.conversation]):
        earlier = versions.setdefault(line.key, [])
        label = replace(line, format=1, reviewer=names[person(line.reviewer)])
        if line.format == 1 and line.sampled and not line.ratings:  # How format 1 writes a skip.
            label = replace(label, sampled=False, skipped=True)
        earlier.append(amended(earlier[-1], label) if earlier and line.format == 1 else label)
    return versions


def _read_lines(path: Path) -> list[Label]:
    found, decoder = [], msgspec.json.Decoder(Label)
    lines = read_bytes(path, _MOST_BYTES).splitlines() if path.is_file() else []
    for number, line in enumerate(lines, 1):
        try:
            found.append(decoder.decode(line))
        except msgspec.ValidationError as error:
            raise Origin(path, number).error(f"{error}. Mend or remove the line.") from None
        except msgspec.DecodeError:  # Blank, or torn by a crash.
            continue
    return found


def amended(earlier: Label, later: Label) -> Label:
    """The earlier label with what the later one fills in. There are two exceptions.

    A blind rating outranks one that is not, or the sample would take on the grader's view. Of
    users' ratings the lowest stands, since they share one name and may be different people's.
    """
    weak, strong = (later, earlier) if earlier.sampled and not later.sampled else (earlier, later)
    ratings = weak.ratings | strong.ratings
    if USER in earlier.ratings and USER in later.ratings and later.is_by(USER):
        ratings[USER] = min(earlier.ratings[USER], later.ratings[USER])
    # Only the rating on the grader's scale corrects a score, so `sampled` goes with that one.
    source = next((label for label in (strong, weak) if GRADER in label.ratings), strong)
    return replace(
        later,
        ratings=ratings,
        sampled=source.sampled,
        skipped=later.skipped or (earlier.skipped and not later.sampled),
        revised=source.revised,
        tag=later.tag or earlier.tag,
        note=later.note or earlier.note,
    )


def edited(earlier: Label, form: Label, shown: Collection[str]) -> Label:
    """The earlier label as a form leaves it. A field that was `shown` and is empty is removed."""
    ratings = {name: value for name, value in earlier.ratings.items() if name not in shown}
    ratings |= form.ratings
    remarks = {name: getattr(form, name) for name in ("tag", "note") if name in shown}
    label = replace(earlier, ratings=ratings, time=form.time, **remarks)
    if form.sampled or form.skipped:
        # Only the rating on the grader's scale corrects a score, so `sampled` goes with that one.
        is_blind = GRADER in form.ratings or (
            earlier.sampled if GRADER in ratings else form.sampled
        )
        return replace(label, sampled=is_blind, skipped=form.skipped)
    if earlier.blind_rating is not None and GRADER in ratings:
        return replace(label, revised=earlier.revised or ratings[GRADER] != earlier.blind_rating)
    return replace(label, sampled=False, revised=False) if GRADER in shown else label
