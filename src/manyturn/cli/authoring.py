"""The commands that make cases: evolve, shard, compose and author."""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from manyturn.cli import options as shared
from manyturn.cli.console import say
from manyturn.core.text import count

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

    run = authoring.for_evolving(out, audit, chosen)
    if estimate:
        making.show_estimate(run)
        return
    then = f"Test on it: manyturn run questions --data {shlex.quote(str(out))} --model SPEC"
    making.make(run, partial(authoring.write_evolved, run, out), as_json, then if out else "")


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

    run = authoring.for_sharding(out, chosen)
    if estimate:
        making.show_estimate(run)
        return
    checked = helper or solver or run_file
    caveat = "" if checked else "They are unverified, since no --model was named.\n"
    then = f"{caveat}Test on them: manyturn run sharded --data {shlex.quote(str(out))} --model SPEC"
    write = partial(authoring.write_cases, run, out, keep_unverified=keep_unverified)
    making.make(run, write, as_json, then)


def compose(
    data: shared.Questions,
    out: shared.OutFile,
    columns: shared.Columns = None,
    options: shared.SuiteOptions = None,
    limit: shared.FirstQuestions = None,
    as_json: shared.AsJson = False,
) -> None:
    """Turn questions into memory tests, with their facts spread over a long conversation."""
    chosen = shared.given(locals(), "out", "as_json")

    from manyturn.api import authoring
    from manyturn.cli import making

    run = authoring.for_composing(out, chosen)
    then = f"Test on them: manyturn run memory --data {shlex.quote(str(out))} --model SPEC"
    making.make(run, partial(authoring.write_cases, run, out), as_json, then)


def author(
    data: Annotated[
        list[str], Argument(metavar="PATH", help="Documents: text files, JSON Lines or folders.")
    ],
    out: shared.OutFile,
    helper: Annotated[str, Option(metavar="SPEC", help="The model that writes.")],
    base_url: shared.BaseUrl = None,
    tasks: shared.Tasks = None,
    limit: Annotated[int | None, Option(metavar="N", help="Only the first N documents.")] = None,
    seed: shared.Seed = None,
    concurrency: shared.Concurrency = None,
    budget: shared.Budget = None,
    estimate: shared.Estimate = False,
) -> None:
    """Write expansion, refinement and follow-up dialogues about your own documents."""
    chosen = shared.given(locals(), "out", "estimate")

    from manyturn.api import authoring
    from manyturn.cli import making
    from manyturn.cli.progress import Progress

    run = authoring.for_dialogues(out, chosen)
    if estimate:
        making.show_estimate(run)
        return
    done = Progress("item").follow(partial(authoring.write_dialogues, run, out))
    if done.dialogues:
        say(f"Wrote {count(done.dialogues, 'dialogue')} and {count(done.twins, 'twin')}.")
        say(f"Review them, and then: manyturn run dialogues --data {shlex.quote(str(out))}")
    making.exit_if_incomplete(done.problems)
