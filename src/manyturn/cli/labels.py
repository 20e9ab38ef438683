"""`manyturn labels`"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from manyturn.cli import options as shared
from manyturn.cli.console import say
from manyturn.core.text import count


def labels(
    folder: shared.Folder,
    sheet: Annotated[
        Path | None,
        Option("--import", metavar="FILE", help="Add the labels of a CSV or xlsx file."),
    ] = None,
) -> None:
    """Write a run's human labels as CSV, or add some."""
    from manyturn.api import publishing

    if sheet:
        say(f"Added {count(publishing.import_labels(folder, sheet), 'label')}.")
    else:
        sys.stdout.write(publishing.export_labels(folder))
