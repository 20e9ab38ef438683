"""`manyturn diagnose`"""

from typing import Annotated

from typer import Exit, Option

from manyturn.cli import options as shared
from manyturn.cli.console import INCOMPLETE, write_json


def diagnose(
    folder: shared.Folder,
    tasks: shared.Tasks = None,
    settings: Annotated[
        list[str] | None, Option(metavar="A,B", help="Only failures in these settings.")
    ] = None,
    conversation: Annotated[
        str | None, Option(metavar="ID", help="Only this conversation, by its id in `export`.")
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", help="Failures for each agent and task; 30 by default.")
    ] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="Plays of each experiment; by default 2 to 20.")
    ] = None,
    base_url: shared.BaseUrl = None,
    moved: shared.Moved = None,
    concurrency: shared.Concurrency = None,
    budget: Annotated[
        float | None, Option(metavar="USD", help="Stop once the experiments have cost this.")
    ] = None,
    estimate: shared.Estimate = False,
    as_json: shared.AsJson = False,
) -> None:
    """Find out by experiment why a run's conversations fail, and what to try."""
    chosen = shared.given(locals(), "folder", "estimate", "as_json")

    from rich.console import Console

    from manyturn.api import diagnosing
    from manyturn.cli.progress import Progress
    from manyturn.report.diagnosis import outline_diagnosis
    from manyturn.report.outline import outline_estimate
    from manyturn.report.terminal import show

    if estimate:
        show(outline_estimate(diagnosing.estimate(folder, chosen), "experiment"), Console())
        return
    found = Progress("experiment").follow(lambda it: diagnosing.investigate(folder, chosen, it))
    if as_json:
        write_json(found)
    else:
        show(outline_diagnosis(found, str(folder)), Console())
    if not found.complete:
        raise Exit(INCOMPLETE)
