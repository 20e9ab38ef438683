"""Labels as a spreadsheet: the export, and an import that undoes no newer work."""

import contextlib
import enum
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from manyturn.core.errors import InputError, suggest
from manyturn.core.table import group_by
from manyturn.core.text import printable
from manyturn.files.shapes import Origin, convert
from manyturn.files.tables import Columns, SheetRow, read_table, to_csv, unguarded
from manyturn.review.labels import (
    BY_REVIEWERS,
    GRADER,
    USER,
    Label,
    about,
    amended,
    now,
    read_versions,
    replace_labels,
)
from manyturn.store.reader import Entry, Reader

_RATINGS = (*BY_REVIEWERS, USER)
_KEYS = ("conversation", "case", "turn")
_FILLED_IN = (*_RATINGS, "tag", "note")
_COLUMNS = (*_KEYS, "reviewer", *_FILLED_IN, "sampled", "time", "said")
_OF_SCORES = ("agent", "task", "setting", "repeat", "score", "answer", "reason", "flags")
_WORDS = {"pass": "1", "yes": "1", "true": "1", "fail": "0", "no": "0", "false": "0"}


class Effect(enum.Enum):
    """What importing a row did."""

    ADDED = enum.auto()
    CHANGED = enum.auto()
    REMOVED = enum.auto()
    SAME = enum.auto()
    OUTDATED = enum.auto()
    """Nothing, since the label was changed after the row was written."""
    OUTRANKED = enum.auto()
    """A rating of the row gave way to a stored one, by the rules of `amended`."""


class ImportedRow(NamedTuple):
    origin: Origin
    effect: Effect


def labels_to_csv(labels: Sequence[Label]) -> str:
    """The labels as CSV, after the byte order mark by which Excel knows UTF-8."""

    def cell(label: Label, column: str) -> object:
        return label.ratings.get(column) if column in _RATINGS else getattr(label, column)

    rows = ([cell(label, column) for column in _COLUMNS] for label in labels if not label.is_empty)
    return "\ufeff" + to_csv(_COLUMNS, rows)


def import_sheet(path: Path, folder: Path, store: Reader) -> list[ImportedRow]:
    """Saves a spreadsheet's labels in the run, if all of its rows are sound."""
    by_job = group_by(store.index(), lambda entry: entry.job)
    rows = read_table(path, Columns(_COLUMNS, open=True))
    _check_headings(path, rows)
    if not (filled := [row for row in rows if any(map(row.get, _FILLED_IN)) or _exported_at(row)]):
        raise InputError(f"{path} holds no labels. Fill in {', '.join(_RATINGS)}, tag or note.")
    stored, changed, imported = read_versions(folder, store), [], []
    for row in filled:
        written = _label(row, _entry(row, by_job), store)
        versions = stored.setdefault(written.key, [])
        label, effect = _apply(row, written, versions)
        if label:
            versions.append(label)
            changed.append(label)
        imported.append(ImportedRow(row.origin, effect))
    if changed:
        replace_labels(folder, changed)
    return imported


def _apply(row: SheetRow, written: Label, versions: Sequence[Label]) -> tuple[Label | None, Effect]:
    """The label to save for a row, if any, given every state that the stored label has had."""
    if not versions:
        return (None, Effect.SAME) if written.is_empty else (written, Effect.ADDED)
    *earlier, current = versions
    exported = _exported_at(row)
    label = _edited(current, written, row) if exported else amended(current, written)
    outranked = not written.ratings.items() <= label.ratings.items()
    if _content(label) == _content(current):
        return None, Effect.OUTRANKED if outranked else Effect.SAME
    written_at, changed_at = _moment(row.get("time")), _moment(current.time)
    if written_at and changed_at:
        is_outdated = written_at < changed_at
    else:  # A row with no time is old if the label once held all that it says.
        is_outdated = any(_content(amended(old, written)) == _content(old) for old in earlier)
    if is_outdated:
        return None, Effect.OUTDATED
    if label.is_empty:
        return current.emptied(), Effect.REMOVED
    effect = Effect.ADDED if current.is_empty else Effect.CHANGED
    return replace(label, time=now()), Effect.OUTRANKED if outranked else effect


def _edited(current: Label, written: Label, row: SheetRow) -> Label:
    """The label as an exported row has it. An empty cell removes, and a missing column does not."""
    kept = {name: value for name, value in current.ratings.items() if name not in row.columns}
    shown = {name: getattr(written, name) for name in ("tag", "note") if name in row.columns}
    if "sampled" not in row.columns:
        written = replace(written, sampled=current.sampled)
    if current.blind_rating is not None and GRADER in written.ratings and not written.sampled:
        return amended(current, written)
    return replace(current, ratings=kept | written.ratings, sampled=written.sampled, **shown)


def _content(label: Label) -> object:
    """What a label says, without the differences that a trip through a spreadsheet makes."""
    ratings = {name: round(value, 6) for name, value in label.ratings.items()}
    texts = [printable(text).split() for text in (label.tag, label.note)]
    return ratings, texts, label.sampled and bool(ratings)


def _exported_at(row: SheetRow) -> datetime | None:
    """For a row that the export wrote, the time of its label."""
    return _moment(row.get("time")) if row.get("said") else None


def _moment(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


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
    texts = {name: unguarded(row.get(name)) for name in ("reviewer", "tag", "note")}
    texts["time"] = row.get("time") if _moment(row.get("time")) else ""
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
