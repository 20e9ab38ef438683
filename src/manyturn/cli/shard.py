"""`manyturn shard`"""

import shlex
from typing import Annotated

from typer import Option

from manyturn.cli import options as shared


def shard(
    data: shared.Questions,
    out: shared.OutFile,
    helper: Annotated[
        str | None,
        Option(metavar="SPEC", help="The model that cuts and rewords. Without it, by sentence."),
    ] = None,
    solver: Annotated[
        str | None,
        Option("--model", metavar="SPEC", help="The model that verifies; by default the helper."),
    ] = None,
    plays: Annotated[
        int | None,
        Option("--repeats", metavar="N", help="Plays of each setting that verify; 10 by default."),
    ] = None,
    keep_unverified: Annotated[
        bool, Option("--keep-unverified", help="Also write those that the model cannot solve.")
    ] = False,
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
    """Cut questions into shards, to be told one turn at a time."""
    chosen = shared.given(
        locals(), "out", "keep_unverified", "estimate", "as_json", roles=["solver"]
    )

    from manyturn.api import authoring
    from manyturn.cli import making

    shop = authoring.for_sharding(out, chosen)
    if estimate:
        making.show_estimate(shop)
        return
    checked = helper or solver or run_file
    caveat = "" if checked else "They are unverified, since no --model was named.\n"
    then = f"{caveat}Test on them: manyturn run sharded --data {shlex.quote(str(out))} --model SPEC"
    making.make(
        shop,
        lambda listener: authoring.write_cases(shop, out, listener, keep_unverified),
        as_json,
        then,
    )
