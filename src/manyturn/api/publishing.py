"""A run as files to share, and its labels to and from a spreadsheet."""

from collections import Counter
from pathlib import Path

from manyturn.files.text import write_text
from manyturn.report.charts.overview import charts, diagnosis_chart
from manyturn.report.dossier import Dossier
from manyturn.report.export import scores_to_csv
from manyturn.report.html.pages import to_html
from manyturn.review.labels import add_labels, read_labels
from manyturn.review.sheets import labels_from_csv, labels_to_csv
from manyturn.store import database
from manyturn.store.reader import Reader


def publish(folder: Path, html: Path | None, csv: Path | None, svg: Path | None) -> list[Path]:
    """Writes those that are named, and returns the files. `svg` is a folder."""
    with database.reading(folder) as connection:
        store = Reader(connection)
        dossier = Dossier.of(folder, store)
        texts = {html: to_html(dossier, store)} if html else {}
        texts |= {csv: scores_to_csv(store)} if csv else {}
    texts |= _drawings(dossier, svg) if svg else {}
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


def _drawings(dossier: Dossier, folder: Path) -> dict[Path, str]:
    findings = dossier.diagnosis.findings if dossier.diagnosis else []
    seen: Counter[str] = Counter()
    files = {}
    for chart in (*charts(dossier), *filter(None, map(diagnosis_chart, findings))):
        seen[chart.name] += 1
        name = chart.name + f"-{seen[chart.name]}" * (seen[chart.name] > 1)
        canvas = chart.draw(lambda selection: None)
        canvas.caption(chart.title, chart.note)
        files[folder / f"{name}.svg"] = canvas.svg()
    return files
