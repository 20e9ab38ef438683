"""`manyturn author`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from manyturn.cli import options as shared
from manyturn.cli.console import INCOMPLETE, say
from manyturn.core.text import count

_PROBLEMS_SHOWN = 5


def author(
    data: Annotated[
        list[str], Argument(metavar="PATH...", help="Documents: text files, JSON Lines or folders.")
    ],
    out: Annotated[
        Path, Option(metavar="FILE", help="The JSON Lines to write. Naming it again resumes.")
    ],
    helper: Annotated[str, Option(metavar="SPEC", help="The model that writes.")],
    base_url: shared.BaseUrl = None,
    tasks: shared.Tasks = None,
    limit: Annotated[int | None, Option(metavar="N", help="Only the first N documents.")] = None,
    seed: shared.Seed = None,
    concurrency: shared.Concurrency = None,
    budget: shared.Budget = None,
    estimate: Annotated[
        bool, Option("--estimate", help="Print calls, tokens and cost, and call nothing.")
    ] = False,
) -> None:
    """Write expansion, refinement and follow-up dialogues about your own documents."""
    chosen = shared.given(locals(), "out", "estimate")

    from rich.console import Console

    from manyturn.api import authoring
    from manyturn.cli.progress import Progress
    from manyturn.report.outline import outline_estimate
    from manyturn.report.terminal import show

    if estimate:
        show(outline_estimate(authoring.estimate(out, chosen)), Console())
        return
    done = Progress().follow(lambda watcher: authoring.author_dialogues(out, chosen, watcher))
    if done.dialogues:
        say(f"Wrote {count(done.dialogues, 'dialogue')} and {count(done.twins, 'twin')}.")
        say(f"Review them, and then: manyturn run dialogues --data {shlex.quote(str(out))}")
    if done.problems:
        say("\n".join([*done.problems[:_PROBLEMS_SHOWN], "The same command carries on."]), "yellow")
        raise Exit(INCOMPLETE)
