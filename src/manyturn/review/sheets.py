"""Labels as CSV, to and from a spreadsheet."""

from collections.abc import Sequence
from pathlib import Path

from manyturn.files.shapes import convert
from manyturn.files.tables import Columns, Row, read_table, to_csv, unguarded
from manyturn.review.labels import GRADER, QUALITIES, USER, Label, about
from manyturn.store.index import Entry
from manyturn.store.reader import Reader

_RATINGS = (GRADER, *QUALITIES, USER)
_COLUMNS = ("conversation", "case", "turn", "reviewer", *_RATINGS, "tag", "note", "sampled", "time")
_WORDS = {"pass": "1", "yes": "1", "true": "1", "fail": "0", "no": "0", "false": "0"}


def labels_to_csv(labels: Sequence[Label]) -> str:
    def row(label: Label) -> list[object]:
        return [label.ratings.get(it) if it in _RATINGS else getattr(label, it) for it in _COLUMNS]

    return to_csv(_COLUMNS, map(row, labels))


def labels_from_csv(path: Path, store: Reader) -> list[Label]:
    """All are checked before any is kept. Rows with nothing filled in are left out."""
    by_job: dict[str, list[Entry]] = {}
    for entry in store.index():
        by_job.setdefault(entry.job, []).append(entry)
    rows = read_table(path, Columns(_COLUMNS, open=True))
    filled = (it for it in rows if any(map(it.get, (*_RATINGS, "tag", "note"))))
    return [_label(row, _entry(row, by_job), store) for row in filled]


def _entry(row: Row, by_job: dict[str, list[Entry]]) -> Entry:
    job, case, turn = (unguarded(row.get(it)) for it in ("conversation", "case", "turn"))
    if job not in by_job:
        raise row.origin.error(
            f"the run has no conversation {job!r}. Take its `id` from `manyturn export`."
        )
    meant = [it for it in by_job[job] if case in ("", it.unit.case)]
    exact = [it for it in meant if str(it.unit.turn or "") == turn.removesuffix(".0")]
    if len(meant := exact or ([] if turn else meant)) != 1:
        raise row.origin.error(
            f"that matches {len(meant)} scores. Give the `case` and `turn` of one."
        )
    return meant[0]


def _label(row: Row, entry: Entry, store: Reader) -> Label:
    written = {name: _WORDS.get(row.get(name).lower(), row.get(name)) for name in _RATINGS}
    ratings = {name: text.replace(",", ".") for name, text in written.items() if text}
    texts = {name: unguarded(row.get(name)) for name in ("reviewer", "tag", "note", "time")}
    fields = {
        **dict(zip(("conversation", "case", "turn"), about(entry), strict=True)),
        **{name: text for name, text in texts.items() if text},
        "ratings": ratings,
        "sampled": _WORDS.get(row.get("sampled").lower(), row.get("sampled")) == "1",
        "said": store.transcript(entry.job).said(),
    }
    return convert(fields, Label, row.origin)
