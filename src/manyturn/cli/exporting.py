"""The command that writes a run for other programs: export."""

from typing import Annotated, Any

from typer import Option

from manyturn.cli import options as shared
from manyturn.cli.console import write_json_lines


def export(
    folder: shared.Folder,
    failed: Annotated[
        bool, Option("--failed", help="Leave out the conversations that passed.")
    ] = False,
    form: Annotated[
        str,
        Option(
            "--format",
            metavar="NAME",
            help="conversations; sft or preference, to train on; scenarios, to play again.",
        ),
    ] = "conversations",
) -> None:
    """Write each conversation as a line of JSON: with its scores, or as training data."""
    from manyturn.api import exporting

    name: Any = form  # `export` refuses an unknown one.
    write_json_lines(exporting.export(folder, format=name, failed=failed))
