"""Human labels, and their CSV form. They go in an append-only file that needs no run lock."""

import contextlib
import os
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from manyturn.core.errors import InputError, suggest
from manyturn.core.table import collect, group_by
from manyturn.files.shapes import Origin, convert
from manyturn.files.tables import Columns, SheetRow, read_table, to_csv, unguarded
from manyturn.files.text import read_bytes
from manyturn.store.reader import Entry, Reader

FILE_NAME = "labels.jsonl"
GRADER = "grader"
"""The rating on the grader's own scale, which the score is compared with."""
QUALITIES = ("coherence", "recall", "responsiveness")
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

_RATINGS = (GRADER, *QUALITIES, USER)
_KEYS = ("conversation", "case", "turn")
_COLUMNS = (*_KEYS, "reviewer", *_RATINGS, "tag", "note", "sampled", "time", "said")
_OF_SCORES = ("agent", "task", "setting", "repeat", "score", "answer", "reason", "flags")
_WORDS = {"pass": "1", "yes": "1", "true": "1", "fail": "0", "no": "0", "false": "0"}
_MOST_BYTES = 256 * 2**20
_Rating = Annotated[float, Meta(ge=0, le=1)]
ScoreKey = tuple[str, str, int | None]
"""The conversation, case and turn that identify a score."""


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
    """Whether the score was drawn at random and rated blind, as a corrected score requires."""
    said: str = ""
    """A digest of the conversation's text, which changes if a gate plays it again."""
    time: str = field(default_factory=_now)

    @property
    def about(self) -> ScoreKey:
        return self.conversation, self.case, self.turn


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
    """The labels of `read_history`, merged into one for each reviewer and score."""
    latest: dict[object, Label] = {}
    for label in read_history(folder, store):
        key = label.about, label.reviewer
        latest[key] = _amended(latest[key], label) if key in latest else label
    return list(latest.values())


def read_history(folder: Path, store: Reader) -> list[Label]:
    """Every label as given, oldest first, except those whose conversation has since changed."""
    path, found = folder / FILE_NAME, []
    lines = read_bytes(path, _MOST_BYTES).splitlines() if path.is_file() else []
    for number, line in enumerate(lines, 1):
        try:
            found.append(msgspec.json.decode(line, type=Label))
        except msgspec.ValidationError as error:
            raise Origin(path, number).error(f"{error}. Mend or remove the line.") from None
        except msgspec.DecodeError:  # Blank, or torn by a crash.
            continue
    said = {job: store.text_digest(job) for job in {label.conversation for label in found}}
    return [label for label in found if label.said == said[label.conversation]]


def _amended(earlier: Label, later: Label) -> Label:
    """Merges two labels. A blind rating wins, or the sample would take on the grader's view."""
    weak, strong = (later, earlier) if earlier.sampled and not later.sampled else (earlier, later)
    # Only the rating on the grader's scale corrects a score, so `sampled` goes with that one.
    source = next((label for label in (strong, weak) if GRADER in label.ratings), strong)
    return replace(
        later,
        ratings=weak.ratings | strong.ratings,
        sampled=source.sampled,
        tag=later.tag or earlier.tag,
        note=later.note or earlier.note,
    )


def labels_to_csv(labels: Sequence[Label]) -> str:
    def cell(label: Label, column: str) -> object:
        return label.ratings.get(column) if column in _RATINGS else getattr(label, column)

    return to_csv(_COLUMNS, ([cell(label, column) for column in _COLUMNS] for label in labels))


def labels_from_csv(path: Path, store: Reader) -> list[Label]:
    """A spreadsheet's labels, all checked before any is kept. Unfilled rows are left out."""
    by_job = group_by(store.index(), lambda entry: entry.job)
    rows = read_table(path, Columns(_COLUMNS, open=True))
    _check_headings(path, rows)
    if not (filled := [row for row in rows if any(map(row.get, (*_RATINGS, "tag", "note")))]):
        raise InputError(f"{path} holds no labels. Fill in {', '.join(_RATINGS)}, tag or note.")
    return [_label(row, _entry(row, by_job), store) for row in filled]


def _check_headings(path: Path, rows: Sequence[SheetRow]) -> None:
    """Other columns are allowed, but a misspelt one would lose its ratings unseen."""
    used = {name for row in rows for name, _ in row.cells}
    unused = [column for column in _COLUMNS if column not in used]
    for name in sorted(used - {*_COLUMNS, *_OF_SCORES}):
        if (hint := suggest(name, unused)).endswith("?"):
            problem = f"{path}: unknown column {name!r}."
            raise InputError(f"{problem} {hint} A heading after # is ignored.")


def _entry(row: SheetRow, by_job: dict[str, list[Entry]]) -> Entry:
    job, case, turn = (unguarded(row.get(key)) for key in _KEYS)
    if job not in by_job:
        raise row.origin.error(
            f"the run has no conversation {job!r}. Take it from `manyturn report --csv`."
        )
    meant = [entry for entry in by_job[job] if case in ("", entry.unit.case)]
    exact = [entry for entry in meant if str(entry.unit.turn or "") == turn.removesuffix(".0")]
    of_user = row.get(USER) and not (turn or exact or row.get(GRADER))
    if of_user and len({entry.unit.case for entry in meant}) == 1:  # It rates the whole chat.
        return meant[0]._replace(unit=meant[0].unit._replace(turn=None))
    if len(meant := exact or ([] if turn else meant)) != 1:
        problem = f"that matches {len(meant)} scores."
        raise row.origin.error(f"{problem} Give the `case` and `turn` of one.")
    return meant[0]


def _label(row: SheetRow, entry: Entry, store: Reader) -> Label:
    said = store.transcript(entry.job).text_digest()
    if row.get("said") not in ("", said):
        raise row.origin.error("that conversation has been played again since. Remove the row.")
    if (sampled := _share(row, "sampled") if row.get("sampled") else 0) not in (0, 1):
        raise row.origin.error("`sampled` must be true or false.")
    texts = {name: unguarded(row.get(name)) for name in ("reviewer", "tag", "note", "time")}
    fields = {
        **dict(zip(_KEYS, about(entry), strict=True)),
        **{name: text for name, text in texts.items() if text},
        "ratings": {name: _share(row, name) for name in _RATINGS if row.get(name)},
        "sampled": bool(sampled),
        "said": said,
    }
    return convert(fields, Label, row.origin)


def _share(row: SheetRow, column: str) -> float:
    text = row.get(column)
    with contextlib.suppress(ValueError):
        if 0 <= (share := float(_WORDS.get(text.lower(), text).replace(",", "."))) <= 1:
            return share
    wanted = "true or false" if column == "sampled" else "a number from 0 to 1, pass or fail"
    raise row.origin.error(f"`{column}` is {text[:40]!r}. Write {wanted}.")
