"""Stored runs as results to share: HTML, CSV, charts and labels."""

import logging
from collections import Counter
from pathlib import Path

from manyturn.core.table import group_by
from manyturn.core.text import count
from manyturn.files.text import write_text
from manyturn.report.charts.overview import charts, diagnosis_chart
from manyturn.report.export import scores_to_csv
from manyturn.report.html.pages import to_html
from manyturn.report.snapshot import RunSnapshot
from manyturn.review.labels import read_labels
from manyturn.review.sheets import Effect, import_sheet, labels_to_csv
from manyturn.store import database
from manyturn.store.reader import Reader

log = logging.getLogger("manyturn")

_PLACES_NAMED = 5
_DONE = {
    Effect.CHANGED: "Changed %s.",
    Effect.REMOVED: "Removed %s.",
    Effect.SAME: "The run already had %s.",
}
_NOT_DONE = {
    Effect.OUTDATED: "Left out %s, since the run has a newer label from that reviewer (%s). "
    "To change such a label, export the labels again and edit the new file.",
    Effect.OUTRANKED: "In %s, the stored rating was kept, since it was given blind or is a user's "
    "lower one (%s). To change such a rating, export the labels and edit its row.",
}


def publish(folder: Path, html: Path | None, csv: Path | None, svg: Path | None) -> list[Path]:
    """Writes each format that has a path, and returns the files. `svg` is a folder."""
    with database.reading(folder) as connection:
        store = Reader(connection)
        snapshot = RunSnapshot.of(folder, store)
        texts = {html: to_html(snapshot, store)} if html else {}
        texts |= {csv: scores_to_csv(store)} if csv else {}
    texts |= _drawings(snapshot, svg) if svg else {}
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)


def export_labels(folder: Path) -> str:
    with database.reading(folder) as connection:
        return labels_to_csv(read_labels(folder, Reader(connection)))


def import_labels(folder: Path, sheet: Path) -> int:
    """Returns how many labels are new, and logs what became of the sheet's other rows."""
    with database.reading(folder) as connection:
        imported = import_sheet(sheet, folder, Reader(connection))
    by_effect = group_by(imported, lambda row: row.effect)
    for effect, rows in by_effect.items():
        if effect in _DONE:
            log.info(_DONE[effect], count(len(rows), "label"))
        elif effect in _NOT_DONE:
            places = "; ".join(row.origin.place() for row in rows[:_PLACES_NAMED])
            more = "; and more" * (len(rows) > _PLACES_NAMED)
            log.warning(_NOT_DONE[effect], count(len(rows), "row"), places + more)
    return len(by_effect.get(Effect.ADDED, ()))


def _drawings(snapshot: RunSnapshot, folder: Path) -> dict[Path, str]:
    findings = snapshot.diagnosis.findings if snapshot.diagnosis else []
    seen: Counter[str] = Counter()
    files = {}
    for chart in (*charts(snapshot), *filter(None, map(diagnosis_chart, findings))):
        seen[chart.name] += 1
        name = chart.name + f"-{seen[chart.name]}" * (seen[chart.name] > 1)
        canvas = chart.draw(lambda selection: None)
        canvas.caption(chart.title, chart.note)
        files[folder / f"{name}.svg"] = canvas.svg()
    return files
