"""A comparison of two runs as a page, for the viewer and for `compare --html`."""

from typing import Any

from markupsafe import Markup

from manyturn.core.table import Table
from manyturn.report.blocks import Command, Note
from manyturn.report.comparison.changes import TITLES, RunChanges
from manyturn.report.comparison.wording import comparison_opening, outline_comparison
from manyturn.report.html.pages import style_sheet, templates
from manyturn.report.snapshot import RunSnapshot
from manyturn.store import database
from manyturn.store.reader import Reader

_ROWS, _WITH_CONVERSATIONS = 200, 20
"""For each list of a file: the most rows, and how many of them come with their conversations."""


def comparison_values(changes: RunChanges) -> dict[str, Any]:
    """The values for the template `changes.html`."""
    opening = comparison_opening(changes.comparison)
    rest = list(outline_comparison(changes.comparison))[len(opening) :]
    warnings = [block for block in rest if isinstance(block, Note) and block.alarming]
    # The page lists the changed conversations itself, so it needs no command or table for them.
    flips = [block for block in rest if isinstance(block, Table) and block.name == "flipped"]
    return {
        "changes": changes,
        "opening": [block for block in (*opening, *warnings) if not isinstance(block, Command)],
        "titles": TITLES,
        "tables": [block for block in rest if block not in (*warnings, *flips)],
    }


def comparison_to_html(changes: RunChanges) -> str:
    """The comparison as one HTML file that opens offline and has no script."""
    shown = [one for own in changes.examples.values() for one in own[:_WITH_CONVERSATIONS]]
    old_jobs, new_jobs = [one.old_job for one in shown], [one.new_job for one in shown]
    names, views = [], []
    for side, jobs in ((changes.old, old_jobs), (changes.new, new_jobs)):
        with database.reading(side.run.path) as connection:
            snapshot = RunSnapshot.of(side.run.path, store := Reader(connection))
            views.append(
                [one.read(job, snapshot, store) for one, job in zip(shown, jobs, strict=True)]
            )
            names.append(snapshot.name)
    return (
        templates()
        .get_template("comparison.html")
        .render(
            **comparison_values(changes),
            names=names,
            conversations=dict(zip(shown, zip(*views, strict=True), strict=True)),
            size=_ROWS,
            with_conversations=_WITH_CONVERSATIONS,
            style=Markup(style_sheet()),
        )
    )
