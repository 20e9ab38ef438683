"""The command that sorts a run's failed conversations into groups: triage."""

from typing import Annotated

from typer import Exit, Option

from manyturn.cli import options as shared
from manyturn.cli.console import INCOMPLETE, write_json


def triage(
    folder: shared.Folder,
    helper: Annotated[
        str | None,
        Option(metavar="SPEC", help="A model that reads each conversation for more failures."),
    ] = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="Slice by a metadata key, or by agent, setting or task."),
    ] = None,
    base_url: shared.BaseUrl = None,
    concurrency: shared.Concurrency = None,
    budget: Annotated[
        float | None, Option(metavar="USD", help="Stop once the helper's reading has cost this.")
    ] = None,
    estimate: shared.Estimate = False,
    as_json: shared.AsJson = False,
) -> None:
    """Count the conversations that failed, and sort them into named groups with examples."""
    chosen = shared.given(locals(), "folder", "estimate", "as_json")

    from rich.console import Console

    from manyturn.api import triaging
    from manyturn.cli.progress import CARRIES_ON, Progress
    from manyturn.report.costs import outline_estimate
    from manyturn.report.terminal import show
    from manyturn.report.triage import outline_triage

    if estimate:
        expected = triaging.estimate(folder, chosen)
        if as_json:
            write_json(expected)
        else:
            show(outline_estimate(expected, verb="read"), Console())
        return
    found = Progress().follow(
        lambda listener: triaging.examine(folder, chosen, listener), CARRIES_ON
    )
    if as_json:
        write_json(found)
    else:
        show(outline_triage(found, str(folder)), Console())
    if not found.complete:
        raise Exit(INCOMPLETE)
