"""`manyturn check`"""

from typing import Annotated

import typer

from manyturn.cli import options as shared
from manyturn.core.text import printable

_LONGEST_LINE = 1000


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
