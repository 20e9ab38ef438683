"""`manyturn export`"""

from manyturn.cli.console import write_json_lines
from manyturn.cli.options import Folder


def export(folder: Folder) -> None:
    """Write each conversation and its scores as a line of JSON."""
    from manyturn.api.runs import open_run

    write_json_lines(open_run(folder).conversations())
