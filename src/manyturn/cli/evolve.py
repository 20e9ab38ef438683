"""`manyturn evolve`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from manyturn.cli import options as shared

_ROLES = ("prefilter", "creator", "verifier", "formulator", "solver")
_Role = Annotated[str | None, Option(metavar="SPEC", help="This role's own model.")]


def evolve(
    data: shared.Questions,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to write. Naming it again resumes.")
    ] = None,
    audit: Annotated[
        bool, Option("--audit", help="Check an evolved set, and make nothing new.")
    ] = False,
    settings: Annotated[
        list[str] | None,
        Option("--mode", metavar="A,B", help="Only these modes. `complex+addnoise` is a chain."),
    ] = None,
    rounds: Annotated[
        int | None, Option(metavar="N", help="Evolve what was accepted again, N times in all.")
    ] = None,
    helper: Annotated[
        str | None, Option(metavar="SPEC", help="The model for every role that has none.")
    ] = None,
    prefilter: _Role = None,
    creator: _Role = None,
    verifier: _Role = None,
    formulator: _Role = None,
    solver: _Role = None,
    base_url: shared.BaseUrl = None,
    run_file: shared.RunFile = None,
    columns: shared.Columns = None,
    options: shared.SuiteOptions = None,
    limit: shared.FirstQuestions = None,
    seed: shared.Seed = None,
    concurrency: shared.Concurrency = None,
    budget: shared.Budget = None,
    estimate: shared.Estimate = False,
    as_json: shared.AsJson = False,
) -> None:
    """Make fresh, verified questions from a file of questions and answers."""
    chosen = shared.given(locals(), "out", "audit", "estimate", "as_json", roles=_ROLES)

    from manyturn.api import authoring
    from manyturn.cli import making

    shop = authoring.for_evolving(out, audit, chosen)
    if estimate:
        making.show_estimate(shop)
        return
    then = f"Test on it: manyturn run questions --data {shlex.quote(str(out))} --model SPEC"
    making.make(
        shop,
        lambda listener: authoring.write_evolved(shop, out, listener),
        as_json,
        then * bool(out),
    )
