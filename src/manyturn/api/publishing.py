"""Stored runs as results to share: HTML, CSV, charts and labels."""

from collections import Counter
from pathlib import Path

from manyturn.files.text import write_text
from manyturn.report.charts.overview import charts, diagnosis_chart
from manyturn.report.export import scores_to_csv
from manyturn.report.html.pages import to_html
from manyturn.report.snapshot import RunSnapshot
from manyturn.review.labels import add_labels, labels_from_csv, labels_to_csv, read_labels
from manyturn.store import database
from manyturn.store.reader import Reader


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
    with database.reading(folder) as connection:
        labels = labels_from_csv(sheet, Reader(connection))
    add_labels(folder, labels)
    return len(labels)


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
