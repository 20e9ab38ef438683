"""The commands that bring in a project's own files: init, schema, check, import and data."""

import json
import shlex
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from manyturn.cli import options as shared
from manyturn.cli.console import say, write_json
from manyturn.core.errors import InputError, unknown
from manyturn.core.text import printable

_LONGEST_LINE = 1000
# Where a file goes, if not under its own name. A packaged test or dotfile would confuse tools.
_PLACES = {
    "workflow.yml": ".github/workflows/manyturn.yml",
    "bot.py.txt": "bot.py",
    "test_bot.py.txt": "test_bot.py",
}


def init(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to write it.")] = Path(),
) -> None:
    """Write a starter folder: a small bot, its scenarios, a run file, a test and a workflow."""
    from manyturn.suites.scenarios.schema import scenario_schema

    starter = files("manyturn.cli") / "starter"
    texts = {
        _PLACES.get(file.name, file.name): file.read_text(encoding="utf-8")
        for file in starter.iterdir()
    }
    texts["scenarios.schema.json"] = json.dumps(scenario_schema(), indent=2) + "\n"
    if taken := sorted(name for name in texts if (folder / name).exists()):
        raise InputError(
            f"{folder / taken[0]} exists already. Name a new folder: manyturn init evals"
        )
    try:
        for name, text in sorted(texts.items()):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")
            print(f"Wrote {folder / name}")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Name another.") from None
    print(f"\nTry it: manyturn run {shlex.quote(str(folder / 'run.yaml'))}")


def schema() -> None:
    """Print the JSON Schema of a scenario file, for editors."""
    from manyturn.suites.scenarios.schema import scenario_schema

    write_json(scenario_schema())


def check(
    agent: Annotated[
        str, typer.Argument(metavar="AGENT", help="A bot's YAML file, module:name, or a model.")
    ],
    base_url: shared.BaseUrl = None,
) -> None:
    """Hold a short conversation, to see that an agent remembers and keeps sessions apart."""
    from manyturn.api.checking import check_agent
    from manyturn.core.threads import block_on

    found = block_on(
        check_agent(agent, base_url, lambda line: print(printable(line[:_LONGEST_LINE])))
    )
    print()
    if found.remembers:
        print("It remembered turn one.")
    else:
        print("It did NOT remember turn one. If it should, check that it is sent its session's id.")
    if found.leaks:
        print("Sessions LEAK: the second was told the first one's order.")
    else:
        print("Sessions did not leak into each other.")
    raise typer.Exit(found.leaks or not found.remembers)


def import_logs(
    paths: Annotated[list[Path], Argument(metavar="PATH", help="Log files or folders.")],
    out: Annotated[
        Path, Option(metavar="DIR", help="The run's folder, or the file for --as-scenarios.")
    ],
    checks: Annotated[
        Path | None, Option(metavar="FILE", help="The checks to hold chat logs to.")
    ] = None,
    mask: Annotated[
        bool, Option("--mask", help="Hide e-mail addresses, phone and card numbers in chat logs.")
    ] = False,
    as_scenarios: Annotated[
        bool, Option("--as-scenarios", help="Write chat logs as scenarios to play, not as a run.")
    ] = False,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD=NAME",
            help="What home-made logs call a field or a speaker, as in text=said or user=Kunde. "
            "Repeat it for each.",
        ),
    ] = None,
    data: Annotated[
        list[str] | None, Option(metavar="PATH", help="Rescore a paper's logs with this data.")
    ] = None,
    rules: shared.Rules = None,
) -> None:
    """Make a run from chat logs, or the logs of a paper's own tools with their scores."""
    from manyturn.api import importing

    columns: dict[str, list[str]] = {}
    for pair in column or ():
        field, _, name = pair.partition("=")
        if not name.strip():
            raise InputError(f"--column takes FIELD=NAME, such as text=said, and not {pair!r}.")
        columns.setdefault(field, []).append(name)
    if as_scenarios:
        importing.logs_to_scenarios(paths, out, checks=checks, mask=mask, columns=columns)
    else:
        run = importing.import_logs(
            paths, out, checks=checks, mask=mask, columns=columns, data=data, rules=rules
        )
        report = run.report()
        if checks or any(row.scored or row.suite != "scenarios" for row in report.rows):
            report.show(brief=True)
        else:
            say("Nothing is scored yet. For that, give --checks, or a judge to `manyturn rescore`.")
        say(f"To see what went wrong, and how often: manyturn triage {shlex.quote(str(out))}")


app = typer.Typer(no_args_is_help=True, help="List and download the published data sets.")


@app.command("list")
def list_sets() -> None:
    """Show each data set, with its credit and licence."""
    from manyturn.suites.registry import published_sets

    for data in published_sets().values():
        state = f"in {data.folder}" if data.is_fetched() else "not fetched"
        about = (data.description, data.credit, f"Licence: {data.licence}")
        print(f"{data.name} ({state})", *about, sep="\n  ")


@app.command()
def fetch(name: Annotated[str, typer.Argument(metavar="NAME", help="From `data list`.")]) -> None:
    """Download and check a data set, and print its folder."""
    from manyturn.files import downloads
    from manyturn.suites.registry import published_sets

    sets = published_sets()
    if name not in sets:
        raise unknown("data set", name, sets)
    say(f"{sets[name].credit}\nLicence: {sets[name].licence}")
    print(folder := downloads.fetch(sets[name]))
    logs = f"manyturn import {shlex.quote(str(folder))} --out DIR"
    say(f"Use it with: {logs if sets[name].holds_logs else f'--data {name}'}")
