"""`manyturn report`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from manyturn.cli import options as shared
from manyturn.cli.console import say
from manyturn.core.errors import InputError


def report(
    folder: shared.Folder,
    as_json: shared.AsJson = False,
    markdown: shared.AsMarkdown = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write one page to share.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write each score as a row.")] = None,
    svg: Annotated[
        Path | None, Option(metavar="DIR", help="Write each chart, for a paper.")
    ] = None,
    fail_under: shared.FailUnder = None,
    allow_unscored: shared.AllowUnscored = None,
    junit: shared.Junit = None,
    summary: shared.Summary = None,
) -> None:
    """Print a run's gaps and scores, even while it is going."""
    from manyturn.api.gating import gate_of
    from manyturn.api.runs import open_run
    from manyturn.cli.progress import deliver

    if as_json and markdown:
        raise InputError("Choose one of --json and --markdown.")
    run = open_run(folder)
    gate = None if fail_under is None else gate_of(run, fail_under, allow_unscored)
    if wants_files := html or csv or svg:
        from manyturn.api.publishing import publish

        say(f"Wrote {', '.join(map(str, publish(folder, html, csv, svg))) or 'nothing'}.")
    if as_json:
        print(run.report().to_json())
    elif markdown:
        print(run.report().to_markdown(), end="")
    elif not wants_files:
        run.report().show()
    deliver(run, gate, junit, summary)
