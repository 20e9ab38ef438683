"""The commands that play or grade: demo, run, audit, fix, rescore and grade."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from manyturn.cli import options as shared
from manyturn.cli.console import GATE_FAILED, INCOMPLETE, say, write_json, write_json_lines
from manyturn.core.config import EXAMPLE_MODEL

MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


def demo(
    model: Annotated[str, Option(metavar="SPEC", help="The model to watch.")] = MODEL,
    limit: Annotated[int, Option(metavar="N", help="How many cases to play.")] = 30,
    out: shared.Out = None,
) -> None:
    """Watch a small real model get lost in conversation. It needs no key."""
    from manyturn.api import runs
    from manyturn.cli.narration import Narrator, introduce, show_one_failure, suggest_next_steps
    from manyturn.cli.progress import conclude
    from manyturn.core.messages import REASONING_TOKENS

    options = {
        "model": model,
        "tasks": "record",
        "options": {"difficulty": 2},
        "limit": limit,
        "temperature": 0,
        "max_tokens": _demo_cap(model, out),
        "reasoning_tokens": REASONING_TOKENS,
        "out": out,
    }
    introduce(model)
    run = Narrator().follow(lambda listener: runs.play("sharded", options, listener))
    show_one_failure(run)
    conclude(run)
    suggest_next_steps(run)


def _demo_cap(model: str, out: str | None) -> int:
    """The most tokens in a reply. A run that is resumed keeps the limit that it began with."""
    from manyturn.store import database
    from manyturn.store.reader import Reader

    # A right answer takes about 40 tokens, and some of the small model's wrong ones never end.
    cap = 200 if model == MODEL else 500
    if not (out and database.holds_run(folder := Path(out).expanduser())):
        return cap
    with database.reading(folder) as connection:
        return int(Reader(connection).definition().get("max_tokens") or cap)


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
        Option("--model", metavar="SPEC", help=f"A model to test, such as {EXAMPLE_MODEL}."),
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
        list[str] | None,
        Option(
            "--policy",
            metavar="NAME",
            help="What the model is shown: a name such as search:2k, file.py:Class, or a URL.",
        ),
    ] = None,
    systems: Annotated[
        list[str] | None,
        Option("--system", metavar="TEXT|FILE", help="A system prompt. Each makes an agent."),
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
    reasoning_tokens: Annotated[
        int | None,
        Option(metavar="N", help="Extra room if the model reasons. 16000 without --max-tokens."),
    ] = None,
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
    from manyturn.report.costs import outline_estimate
    from manyturn.report.terminal import show

    if estimate:
        show(outline_estimate(runs.estimate(source, **chosen)), Console())
    else:
        played = Progress().follow(lambda listener: runs.play(source, chosen, listener))
        conclude(played, junit, summary, gated=True)


def audit(
    source: Annotated[
        str,
        Argument(metavar="SUITE|RUN.yaml", help="A suite or a run file.", autocompletion=_suites),
    ],
    data: shared.Data = None,
    tasks: shared.Tasks = None,
    settings: Annotated[
        list[str] | None, Option(metavar="A,B", help="The ways to present each case.")
    ] = None,
    limit: shared.Limit = None,
    seed: shared.Seed = None,
    rules: shared.Rules = None,
    helper: shared.Helper = None,
    base_url: shared.BaseUrl = None,
    budget: Annotated[
        float | None, Option(metavar="USD", help="Stop once the helpers have cost this.")
    ] = None,
    concurrency: shared.Concurrency = None,
    databases: shared.Databases = None,
    no_sandbox: shared.NoSandbox = None,
    plugins: shared.Plugins = None,
    columns: shared.Columns = None,
    options: shared.SuiteOptions = None,
    gate: Annotated[
        bool,
        Option("--gate", help="Exit 1 if a case is free or unpassable, or 3 if it cannot tell."),
    ] = False,
    as_json: shared.AsJson = False,
) -> None:
    """Test the test: find cases that give free marks, or that cannot be passed."""
    chosen = shared.given(locals(), "source", "gate", "as_json")

    from rich.console import Console

    from manyturn.api.auditing import play_audit
    from manyturn.cli.progress import Progress
    from manyturn.report.audit import outline_audit
    from manyturn.report.terminal import show

    found = Progress().follow(lambda listener: play_audit(source, chosen, listener))
    if as_json:
        write_json(found)
    else:
        show(outline_audit(found), Console())
    if gate and (found.free or found.unpassable):
        raise Exit(GATE_FAILED)
    if not found.complete or (gate and found.unaudited):
        raise Exit(INCOMPLETE)


def fix(
    folder: shared.Folder,
    helper: Annotated[
        str | None, Option(metavar="SPEC", help="A model to write system prompts from failures.")
    ] = None,
    model: Annotated[
        str | None,
        Option(metavar="SPEC", help="The model to fix, for imported logs or of several."),
    ] = None,
    agent: Annotated[
        str | None, Option("--agent", metavar="AGENT", help="The same for a bot or module:name.")
    ] = None,
    policies: Annotated[
        list[str] | None,
        Option("--policy", metavar="NAME", help="Try this one, in place of the built-in ones."),
    ] = None,
    systems: Annotated[
        list[str] | None,
        Option("--system", metavar="TEXT|FILE", help="Also try this system prompt."),
    ] = None,
    tasks: shared.Tasks = None,
    settings: Annotated[
        list[str] | None, Option(metavar="A,B", help="Only these settings.")
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", help="The most cases to confirm on; 200 by default.")
    ] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="Plays of each of those cases; 1 by default.")
    ] = None,
    temperature: Annotated[float | None, Option(metavar="T", help="For imported logs.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="For imported logs.")] = None,
    base_url: shared.BaseUrl = None,
    moved: shared.Moved = None,
    concurrency: shared.Concurrency = None,
    budget: Annotated[
        float | None, Option(metavar="USD", help="Stop once the search has cost this.")
    ] = None,
    estimate: shared.Estimate = False,
    as_json: shared.AsJson = False,
) -> None:
    """Search for a policy or system prompt that cures a run's failures, and confirm it."""
    chosen = shared.given(locals(), "folder", "estimate", "as_json")

    from rich.console import Console

    from manyturn.api import fixing
    from manyturn.cli.progress import CARRIES_ON, Progress
    from manyturn.report.costs import outline_estimate
    from manyturn.report.fix import outline_fix
    from manyturn.report.terminal import show

    if estimate:
        show(outline_estimate(fixing.estimate(folder, chosen), "trial"), Console())
        return
    found = Progress("trial").follow(
        lambda listener: fixing.search(folder, chosen, listener), CARRIES_ON
    )
    if as_json:
        write_json(found)
    else:
        show(outline_fix(found), Console())
    if not found.complete:
        raise Exit(INCOMPLETE)


def rescore(
    folder: shared.Folder,
    rules: shared.Rules = None,
    data: Annotated[
        list[str] | None, Option(metavar="PATH", help="The cases that imported logs lack.")
    ] = None,
    helper: shared.Helper = None,
    base_url: shared.BaseUrl = None,
    databases: shared.Databases = None,
    no_sandbox: shared.NoSandbox = None,
    plugins: shared.Plugins = None,
    options: shared.SuiteOptions = None,
    concurrency: shared.Concurrency = None,
    engine: shared.Engine = None,
    ray_address: shared.RayAddress = None,
    workers: shared.Workers = None,
    budget: shared.Budget = None,
) -> None:
    """Grade a run's stored replies again, without calling the agent."""
    chosen = shared.given(locals(), "folder")

    from manyturn.api import runs
    from manyturn.cli.progress import Progress, conclude

    conclude(Progress().follow(lambda listener: runs.grade_again(folder, chosen, listener)))


def grade(
    suite: Annotated[str, Argument(metavar="SUITE", help="The suite whose graders to use.")],
    data: shared.Data = None,
    tasks: shared.Tasks = None,
    limit: shared.Limit = None,
    seed: shared.Seed = None,
    rules: shared.Rules = None,
    helper: shared.Helper = None,
    base_url: shared.BaseUrl = None,
    databases: shared.Databases = None,
    no_sandbox: shared.NoSandbox = None,
    plugins: shared.Plugins = None,
    columns: shared.Columns = None,
    options: shared.SuiteOptions = None,
) -> None:
    """Grade your own replies, given as {"case", "reply"} lines on standard input."""
    chosen = shared.given(locals(), "suite")

    from manyturn.api.grading import grade_records
    from manyturn.files.records import read_records
    from manyturn.files.text import STANDARD_INPUT

    if sys.stdin.isatty():
        say('Type {"case": …, "reply": …} lines, then Ctrl-D.')
    scores = grade_records(suite, read_records(STANDARD_INPUT), chosen)
    write_json_lines(
        {"case": score.case, "score": score.value, "answer": score.answer, "reason": score.reason}
        for score in scores
    )
    if unscored := [score for score in scores if score.value is None]:
        say(f"{len(unscored):,} unscored. The first: {unscored[0].reason}", "yellow")
