"""A comparison of two runs as a page, for the viewer and for `compare --html`."""

from typing import Any

from markupsafe import Markup

from manyturn.report.comparison.changes import TITLES, RunChanges
from manyturn.report.comparison.wording import (
    comparison_opening,
    comparison_tables,
    comparison_warnings,
)
from manyturn.report.html.pages import style_sheet, templates
from manyturn.store import database
from manyturn.store.reader import Reader

_ROWS, _WITH_CONVERSATIONS = 200, 20
"""For each list of a file: the most rows, and how many of them come with their conversations."""


def comparison_values(changes: RunChanges) -> dict[str, Any]:
    """The values for the template `changes.html`."""
    comparison = changes.comparison
    return {
        "changes": changes,
        "opening": [*comparison_opening(comparison), *comparison_warnings(comparison)],
        "titles": TITLES,
        # The page lists the changed scores itself.
        "tables": list(comparison_tables(comparison, with_flips=False)),
    }


def comparison_to_html(changes: RunChanges) -> str:
    """The comparison as one HTML file that opens offline and has no script."""
    shown = [one for own in changes.examples.values() for one in own[:_WITH_CONVERSATIONS]]
    with (
        database.reading(changes.old.run.path) as old_run,
        database.reading(changes.new.run.path) as new_run,
    ):
        old, new = Reader(old_run), Reader(new_run)
        conversations = {
            one: (one.read(one.old_job, old), one.read(one.new_job, new)) for one in shown
        }
    template = templates().get_template("comparison.html")
    return template.render(
        **comparison_values(changes),
        names=[side.run.path.resolve().name for side in (changes.old, changes.new)],
        conversations=conversations,
        size=_ROWS,
        with_conversations=_WITH_CONVERSATIONS,
        style=Markup(style_sheet()),
    )
