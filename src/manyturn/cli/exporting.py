"""The command that writes a run for other programs: export."""

from manyturn.cli import options as shared
from manyturn.cli.console import write_json_lines


def export(folder: shared.Folder) -> None:
    """Write each conversation and its scores as a line of JSON."""
    from manyturn.api.runs import open_run

    write_json_lines(open_run(folder).conversations())
