"""`manyturn compare`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from manyturn.cli import options as shared
from manyturn.cli.console import say, write_json
from manyturn.core.errors import InputError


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
        bool, Option("--gate", help="Exit 1 if B is worse, beyond noise and the tolerance.")
    ] = False,
    tolerance: Annotated[
        float, Option(metavar="X", help="A fall that does not matter, such as 0.02.")
    ] = 0.0,
    allow_unscored: shared.AllowUnscored = None,
    as_json: shared.AsJson = False,
    markdown: shared.AsMarkdown = False,
) -> None:
    """Pair two runs or agents by case, and say which differences are beyond noise."""
    from rich.console import Console

    from manyturn.api import publishing
    from manyturn.report.comparison.wording import judge_comparison, outline_comparison
    from manyturn.report.markdown import to_markdown
    from manyturn.report.terminal import show

    if not 0 <= (allow_unscored or 0) <= 1:
        raise InputError("--allow-unscored is a share between 0 and 1. Write 5% as 0.05.")
    comparison = publishing.compare(*folders, agents=agents or (), tolerance=tolerance)
    if as_json:
        write_json(comparison)
    elif markdown:
        print(to_markdown(outline_comparison(comparison)), end="")
    else:
        show(outline_comparison(comparison), Console())
    if gate:
        verdict = judge_comparison(comparison, allow_unscored or 0.0)
        say(f"\n{verdict}", "red" if verdict.outcome else "green")
        raise Exit(verdict.outcome)
