"""The commands that read a run: report, view, compare and labels."""

import contextlib
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from manyturn.cli import options as shared
from manyturn.cli.console import say, write_json
from manyturn.core.errors import InputError
from manyturn.core.text import count


def report(
    folder: shared.Folder,
    as_json: shared.AsJson = False,
    markdown: shared.AsMarkdown = False,
    latex: Annotated[bool, Option("--latex", help="Print the tables as LaTeX.")] = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write one page to share.")] = None,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Write each score as a row.")] = None,
    svg: Annotated[
        Path | None, Option(metavar="DIR", help="Write each chart, for a paper.")
    ] = None,
    paper: Annotated[
        bool, Option("--paper", help="Also print the tables that follow the suite's paper.")
    ] = False,
    fail_under: shared.FailUnder = None,
    allow_unscored: shared.AllowUnscored = None,
    junit: shared.Junit = None,
    summary: shared.Summary = None,
) -> None:
    """Print a run's gaps and scores, even while it is going."""
    from manyturn.api.gating import gate_of
    from manyturn.api.runs import open_run
    from manyturn.cli.progress import deliver

    if as_json + markdown + latex > 1:
        raise InputError("Choose one of --json, --markdown and --latex.")
    run = open_run(folder)
    gate = None if fail_under is None else gate_of(run, fail_under, allow_unscored)
    if wants_files := html or csv or svg:
        from manyturn.api.publishing import publish

        say(f"Wrote {', '.join(map(str, publish(folder, html, csv, svg))) or 'nothing'}.")
    if as_json:
        print(run.report().to_json())
    elif markdown:
        print(run.report().to_markdown(paper=paper), end="")
    elif latex:
        print(run.report().to_latex(), end="")
    elif not wants_files:
        run.report().show(paper=paper)
    deliver(run, gate, junit, summary)


def view(
    paths: Annotated[
        list[Path],
        Argument(metavar="DIR", help="Runs, a folder of them, or made cases. Two are compared."),
    ],
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Any but loopback needs the token that is printed.")
    ] = "127.0.0.1",
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="By default the first free from 7575."),
    ] = None,
    browser: Annotated[bool, Option(help="Open a browser, when run in a terminal.")] = True,
) -> None:
    """Read a run's conversations and charts in a browser, and label them."""
    import asyncio
    import os
    import webbrowser

    from manyturn.core.threads import block_on
    from manyturn.viewer.app import serving

    # With no display, Python would start a text browser in this very terminal.
    has_display = sys.platform != "linux" or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY")))

    async def serve() -> None:
        say("Reading…")
        async with serving(paths, host, port) as address:
            print(address, flush=True)
            say("Ctrl-C stops the viewer.")
            if browser and has_display and sys.stdout.isatty():
                webbrowser.open(address)
            await asyncio.Event().wait()

    with contextlib.suppress(KeyboardInterrupt):
        block_on(serve())


def compare(
    folders: Annotated[
        list[Path],
        Argument(metavar="DIR", help="Runs: the old one first. One will do, with two agents."),
    ],
    agents: Annotated[
        list[str] | None,
        Option("--agent", metavar="LABEL", help="Once for all runs, or once for each side."),
    ] = None,
    gate: Annotated[
        bool,
        Option("--gate", help="Exit 1 if these cases got worse in B, or 3 if it cannot tell."),
    ] = False,
    tolerance: Annotated[
        float, Option(metavar="X", help="A fall in a mean that does not matter, such as 0.02.")
    ] = 0.0,
    allow_unscored: shared.AllowUnscored = None,
    as_json: shared.AsJson = False,
    markdown: shared.AsMarkdown = False,
    html: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write one page of what got worse and better, to share."),
    ] = None,
) -> None:
    """Pair two runs or agents by case, and say which differences are beyond noise."""
    from rich.console import Console

    from manyturn.api import comparing
    from manyturn.report.blocks import Heading, Note, to_markdown
    from manyturn.report.comparison.wording import outline_comparison
    from manyturn.report.terminal import show

    verdict, asked = None, (folders, agents or (), tolerance, allow_unscored or 0.0)
    if html:
        comparison, judged = comparing.write_comparison(html, *asked)
        verdict = judged.gate if gate else None
        say(f"Wrote {html}.")
    elif gate:
        comparison, (verdict, _) = comparing.compare_and_judge(*asked)
    else:
        comparison = comparing.compare(*folders, agents=agents or (), tolerance=tolerance)
    if as_json:
        write_json(comparison)
    elif markdown:
        if verdict:
            headline = Heading(str(verdict).partition("\n")[0])
            print(to_markdown([headline, *map(Note, verdict.findings)]))
        print(to_markdown(outline_comparison(comparison)), end="")
    elif not html:
        show(outline_comparison(comparison), Console())
    if verdict:
        say(f"\n{verdict}", "red" if verdict.outcome else "green")
        raise Exit(verdict.outcome)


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
        sys.stdout.buffer.write(publishing.export_labels(folder).encode())
