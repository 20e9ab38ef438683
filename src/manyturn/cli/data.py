"""`manyturn data`"""

from typing import Annotated

import typer

from manyturn.cli.console import say
from manyturn.core.errors import unknown

app = typer.Typer(no_args_is_help=True, help="List and download the published data sets.")


@app.command("list")
def list_sets() -> None:
    """Show each data set, with its credit and licence."""
    from manyturn.suites.registry import published_sets

    for it in published_sets().values():
        state = f"in {it.folder}" if it.is_fetched() else "not fetched"
        print(f"{it.name} ({state})\n  {it.description}\n  {it.credit}\n  Licence: {it.licence}")


@app.command()
def fetch(name: Annotated[str, typer.Argument(metavar="NAME", help="From `data list`.")]) -> None:
    """Download and check a data set, and print its folder."""
    from manyturn.files import downloads
    from manyturn.suites.registry import published_sets

    sets = published_sets()
    if name not in sets:
        raise unknown("data set", name, sets)
    say(f"{sets[name].credit}\nLicence: {sets[name].licence}")
    print(downloads.fetch(sets[name]))
    say(f"Use it with: --data {name}")
