"""`manyturn report`"""

from typing import Annotated

from typer import Option

from manyturn.cli.options import Folder
from manyturn.core.errors import InputError


def report(
    folder: Folder,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="Print Markdown.")] = False,
) -> None:
    """Print a run's gaps and scores, even while it is going."""
    from manyturn.api.runs import open_run

    if as_json and markdown:
        raise InputError("Choose one of --json and --markdown.")
    result = open_run(folder).report()
    if as_json:
        print(result.to_json())
    elif markdown:
        print(result.to_markdown(), end="")
    else:
        result.show()
