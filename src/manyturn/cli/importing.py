"""`manyturn import`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def import_logs(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Log files or folders.")],
    out: Annotated[Path, Option(metavar="DIR", help="The run's folder.")],
) -> None:
    """Make a run from the logs of a paper's own tools, keeping their scores."""
    from manyturn.api import importing

    importing.import_logs(paths, out).report().show(brief=True)
