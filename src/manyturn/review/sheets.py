"""Labels as CSV, to and from a spreadsheet."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from manyturn.core.errors import InputError, suggest
from manyturn.core.table import group_by
from manyturn.files.shapes import convert
from manyturn.files.tables import Columns, Row, read_table, to_csv, unguarded
from manyturn.review.labels import GRADER, QUALITIES, USER, Label, about
from manyturn.store.reader import Entry, Reader

_RATINGS = (GRADER, *QUALITIES, USER)
_COLUMNS = (
    "conversation",
    "case",
    "turn",
    "reviewer",
    *_RATINGS,
    "tag",
    "note",
    "sampled",
    "time",
    "said",
)
_OF_SCORES = ("agent", "task", "setting", "repeat", "score", "answer", "reason", "flags")
_WORDS = {"pass": "1", "yes": "1", "true": "1", "fail": "0", "no": "0", "false": "0"}


def labels_to_csv(labels: Sequence[Label]) -> str:
    def row(label: Label) -> list[object]:
        return [label.ratings.get(it) if it in _RATINGS else getattr(label, it) for it in _COLUMNS]

    return to_csv(_COLUMNS, map(row, labels))


def labels_from_csv(path: Path, store: Reader) -> list[Label]:
    """All are checked before any is kept. Rows with nothing filled in are left out."""
    by_job = group_by(store.index(), lambda entry: entry.job)
    rows = read_table(path, Columns(_COLUMNS, open=True))
    _check_headings(path, rows)
    if not (filled := [it for it in rows if any(map(it.get, (*_RATINGS, "tag", "note")))]):
        raise InputError(f"{path} holds no labels. Fill in {', '.join(_RATINGS)}, tag or note.")
    return [_label(row, _entry(row, by_job), store) for row in filled]


def _check_headings(path: Path, rows: Sequence[Row]) -> None:
    """Other columns are allowed, but a misspelt one would lose its ratings unseen."""
    used = {name for row in rows for name, _ in row.cells}
    unused = [it for it in _COLUMNS if it not in used]
    for name in sorted(used - {*_COLUMNS, *_OF_SCORES}):
        if (hint := suggest(name, unused)).endswith("?"):
            raise InputError(
                f"{path}: unknown column {name!r}. {hint} A heading after # is ignored."
            )


def _entry(row: Row, by_job: dict[str, list[Entry]]) -> Entry:
    job, case, turn = (unguarded(row.get(it)) for it in ("conversation", "case", "turn"))
    if job not in by_job:
        raise row.origin.error(
            f"the run has no conversation {job!r}. Take it from `manyturn report --csv`."
        )
    meant = [it for it in by_job[job] if case in ("", it.unit.case)]
    exact = [it for it in meant if str(it.unit.turn or "") == turn.removesuffix(".0")]
    if len(meant := exact or ([] if turn else meant)) != 1:
        raise row.origin.error(
            f"that matches {len(meant)} scores. Give the `case` and `turn` of one."
        )
    return meant[0]


def _label(row: Row, entry: Entry, store: Reader) -> Label:
    said = store.transcript(entry.job).text_digest()
    if row.get("said") not in ("", said):
        raise row.origin.error("that conversation has been played again since. Remove the row.")
    if (sampled := _share(row, "sampled") if row.get("sampled") else 0) not in (0, 1):
        raise row.origin.error("`sampled` must be true or false.")
    texts = {name: unguarded(row.get(name)) for name in ("reviewer", "tag", "note", "time")}
    fields = {
        **dict(zip(("conversation", "case", "turn"), about(entry), strict=True)),
        **{name: text for name, text in texts.items() if text},
        "ratings": {name: _share(row, name) for name in _RATINGS if row.get(name)},
        "sampled": bool(sampled),
        "said": said,
    }
    return convert(fields, Label, row.origin)


def _share(row: Row, column: str) -> float:
    text = row.get(column)
    with contextlib.suppress(ValueError):
        if 0 <= (share := float(_WORDS.get(text.lower(), text).replace(",", "."))) <= 1:
            return share
    wanted = "true or false" if column == "sampled" else "a number from 0 to 1, pass or fail"
    raise row.origin.error(f"`{column}` is {text[:40]!r}. Write {wanted}.")
