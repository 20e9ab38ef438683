"""The commands that experiment on a run's failures: diagnose and shrink."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from manyturn.cli import options as shared
from manyturn.cli.console import INCOMPLETE, write_json

_Model = Annotated[
    str | None, Option(metavar="SPEC", help="The model to ask. Imported logs need one, or --agent.")
]
_Agent = Annotated[
    str | None, Option("--agent", metavar="AGENT", help="A bot's YAML file, or module:name.")
]
_Judge = Annotated[
    str | None, Option("--helper", metavar="SPEC", help="The judge, if the run has none.")
]
_Temperature = Annotated[float | None, Option(metavar="T", help="Of the model that is named.")]
_MaxTokens = Annotated[int | None, Option(metavar="N", help="The cap on that model's replies.")]


def diagnose(
    folder: shared.Folder,
    tasks: shared.Tasks = None,
    settings: Annotated[
        list[str] | None, Option(metavar="A,B", help="Only failures in these settings.")
    ] = None,
    conversation: Annotated[
        str | None, Option(metavar="ID", help="Only this conversation, by its id in `export`.")
    ] = None,
    limit: Annotated[
        int | None, Option(metavar="N", help="Failures for each agent and task; 30 by default.")
    ] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="Plays of each experiment; by default 2 to 20.")
    ] = None,
    model: _Model = None,
    agent: _Agent = None,
    helper: _Judge = None,
    temperature: _Temperature = None,
    max_tokens: _MaxTokens = None,
    base_url: shared.BaseUrl = None,
    moved: shared.Moved = None,
    concurrency: shared.Concurrency = None,
    budget: Annotated[
        float | None, Option(metavar="USD", help="Stop once the experiments have cost this.")
    ] = None,
    estimate: shared.Estimate = False,
    as_json: shared.AsJson = False,
) -> None:
    """Find out by experiment why a run's conversations fail, and what to try."""
    chosen = shared.given(locals(), "folder", "estimate", "as_json")

    from rich.console import Console

    from manyturn.api import diagnosing
    from manyturn.cli.progress import CARRIES_ON, Progress
    from manyturn.report.costs import outline_estimate
    from manyturn.report.diagnosis import Wording, outline_diagnosis
    from manyturn.report.terminal import show
    from manyturn.store import database
    from manyturn.store.reader import Reader

    if estimate:
        show(outline_estimate(diagnosing.estimate(folder, chosen), "experiment"), Console())
        return
    found = Progress("experiment").follow(
        lambda listener: diagnosing.investigate(folder, chosen, listener), CARRIES_ON
    )
    if as_json:
        write_json(found)
    else:
        with database.reading(folder.expanduser()) as connection:
            wording = Wording.of(Reader(connection))
        show(outline_diagnosis(found, str(folder), wording), Console())
    if not found.complete:
        raise Exit(INCOMPLETE)


def shrink(
    folder: shared.Folder,
    conversation: Annotated[
        str, Option(metavar="ID", help="The failed conversation, by its id in `export` or its log.")
    ],
    out: Annotated[Path, Option(metavar="FILE", help="The scenario to write, as .yaml or .json.")],
    turn: Annotated[
        int | None, Option(metavar="N", help="The failing turn to keep; by default the first.")
    ] = None,
    model: _Model = None,
    agent: _Agent = None,
    helper: _Judge = None,
    temperature: _Temperature = None,
    max_tokens: _MaxTokens = None,
    base_url: shared.BaseUrl = None,
    moved: shared.Moved = None,
    concurrency: shared.Concurrency = None,
    budget: Annotated[
        float | None, Option(metavar="USD", help="Stop once this search has cost this.")
    ] = None,
    estimate: shared.Estimate = False,
    as_json: shared.AsJson = False,
) -> None:
    """Cut a failed conversation down to the smallest that still fails, as a scenario."""
    chosen = shared.given(locals(), "folder", "out", "estimate", "as_json")

    from rich.console import Console

    from manyturn.api import shrinking
    from manyturn.cli.progress import CARRIES_ON, Progress
    from manyturn.report.shrink import outline_shrink_estimate, outline_shrunk
    from manyturn.report.terminal import show

    if estimate:
        show(outline_shrink_estimate(shrinking.estimate(folder, chosen)), Console())
        return
    found = Progress().follow(lambda _: shrinking.search(folder, out, chosen), CARRIES_ON)
    if as_json:
        write_json(found)
    else:
        show(outline_shrunk(found), Console())
    if found.outcome != "shrunk":
        raise Exit(INCOMPLETE)
