"""`manyturn import`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def import_logs(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Log files or folders.")],
    out: Annotated[
        Path, Option(metavar="DIR", help="The run's folder, or the file for --as-scenarios.")
    ],
    checks: Annotated[
        Path | None, Option(metavar="FILE", help="The checks to hold chat logs to.")
    ] = None,
    mask: Annotated[
        bool, Option("--mask", help="Hide e-mail addresses, phone and card numbers in chat logs.")
    ] = False,
    as_scenarios: Annotated[
        bool, Option("--as-scenarios", help="Write chat logs as scenarios to play, not as a run.")
    ] = False,
) -> None:
    """Make a run from chat logs, or the logs of a paper's own tools with their scores."""
    from manyturn.api import importing

    if as_scenarios:
        importing.logs_to_scenarios(paths, out, checks=checks, mask=mask)
    else:
        importing.import_logs(paths, out, checks=checks, mask=mask).report().show(brief=True)
