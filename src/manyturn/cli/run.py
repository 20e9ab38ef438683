"""`manyturn run`"""

from typing import Annotated

from typer import Argument, Option

from manyturn.cli import options as shared


def _suites() -> list[str]:
    from manyturn.suites.registry import suite_names

    return suite_names()


def run(
    source: Annotated[
        str,
        Argument(
            metavar="SUITE|RUN.yaml|DIR",
            help="A suite, a run file, or a run to go on with.",
            autocompletion=_suites,
        ),
    ],
    models: Annotated[
        list[str] | None,
        Option("--model", metavar="SPEC", help="A model to test, such as openai/gpt-4o-mini."),
    ] = None,
    agents: Annotated[
        list[str] | None,
        Option("--agent", metavar="AGENT", help="A bot's YAML file, module:name, or human."),
    ] = None,
    base_url: shared.BaseUrl = None,
    data: shared.Data = None,
    tasks: shared.Tasks = None,
    settings: Annotated[
        list[str] | None, Option(metavar="A,B", help="The ways to present each case.")
    ] = None,
    policies: Annotated[
        list[str] | None, Option("--policy", metavar="NAME", help="What the model is shown.")
    ] = None,
    span: Annotated[
        list[str] | None, Option(metavar="2k,32k", help="Tokens that a memory test spreads over.")
    ] = None,
    helper: shared.Helper = None,
    preset: Annotated[
        str | None, Option(metavar="NAME", help="`paper` sets all that the paper used.")
    ] = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Plays of each case.")] = None,
    precision: Annotated[
        float | None,
        Option(metavar="X", help="Stop once each gap is known to ±X. --repeats is then the most."),
    ] = None,
    limit: shared.Limit = None,
    seed: shared.Seed = None,
    temperature: Annotated[float | None, Option(metavar="T", help="Of the agent.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="The cap on a reply.")] = None,
    max_tool_rounds: Annotated[
        int | None,
        Option(
            metavar="N", help="A turn that needs more rounds of tool calls fails. 100 if unset."
        ),
    ] = None,
    rules: shared.Rules = None,
    databases: shared.Databases = None,
    no_sandbox: shared.NoSandbox = None,
    plugins: shared.Plugins = None,
    columns: shared.Columns = None,
    options: shared.SuiteOptions = None,
    out: shared.Out = None,
    concurrency: shared.Concurrency = None,
    engine: shared.Engine = None,
    ray_address: shared.RayAddress = None,
    workers: shared.Workers = None,
    budget: shared.Budget = None,
    fail_under: shared.FailUnder = None,
    allow_unscored: shared.AllowUnscored = None,
    junit: shared.Junit = None,
    summary: shared.Summary = None,
    moved: shared.Moved = None,
    estimate: shared.Estimate = False,
) -> None:
    """Play a suite against models or agents, and print the report."""
    chosen = shared.given(locals(), "source", "estimate", "junit", "summary")

    from rich.console import Console

    from manyturn.api import runs
    from manyturn.cli.progress import Progress, conclude
    from manyturn.report.outline import outline_estimate
    from manyturn.report.terminal import show

    if estimate:
        show(outline_estimate(runs.estimate(source, **chosen)), Console())
    else:
        played = Progress().follow(lambda listener: runs.play(source, chosen, listener))
        conclude(played, junit, summary, gated=True)
