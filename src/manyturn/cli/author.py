"""`manyturn author`"""

import shlex
from typing import Annotated

from typer import Argument, Option

from manyturn.cli import options as shared
from manyturn.cli.console import say
from manyturn.core.text import count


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

    shop = authoring.for_dialogues(out, chosen)
    if estimate:
        making.show_estimate(shop)
        return
    done = Progress("item").follow(lambda listener: authoring.write_dialogues(shop, out, listener))
    if done.dialogues:
        say(f"Wrote {count(done.dialogues, 'dialogue')} and {count(done.twins, 'twin')}.")
        say(f"Review them, and then: manyturn run dialogues --data {shlex.quote(str(out))}")
    making.exit_if_incomplete(done.problems)
