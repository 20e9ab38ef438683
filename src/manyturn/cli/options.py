"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from manyturn.core.errors import InputError

Folder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]
Data = Annotated[
    list[str] | None,
    Option(metavar="PATH", help="A file or folder of cases. Without it, cases are generated."),
]
Tasks = Annotated[list[str] | None, Option("--task", metavar="NAME", help="Only this task.")]
Limit = Annotated[int | None, Option(metavar="N", help="Cases for each task.")]
Seed = Annotated[int | None, Option(metavar="N", help="Seeds generated cases and every draw.")]
Rules = Annotated[
    str | None, Option(metavar="strict|paper", help="`paper` scores as the paper did, faults too.")
]
Out = Annotated[
    str | None, Option(metavar="DIR", help="The run's folder. Naming it again resumes the run.")
]
BaseUrl = Annotated[
    str | None, Option(metavar="URL", help="Points openai/… models at a compatible server.")
]
Helper = Annotated[
    str | None, Option(metavar="SPEC", help="The model that plays the user, reads and judges.")
]
Budget = Annotated[float | None, Option(metavar="USD", help="Stop once the run has cost this.")]
Concurrency = Annotated[
    int | None, Option(metavar="N", help="Conversations at once for each model; 16 by default.")
]
SuiteOptions = Annotated[
    list[str] | None, Option("--option", metavar="NAME=VALUE", help="One of the suite's options.")
]


def given(**options: Any) -> dict[str, Any]:
    """Only what the user typed, so that the rest comes from the run file or the defaults."""
    return {name: value for name, value in options.items() if value not in (None, [], {})}


def pairs(assignments: list[str] | None) -> dict[str, Any]:
    from manyturn.files.shapes import Unquoted

    parts = [assignment.partition("=") for assignment in assignments or []]
    if wrong := [name for name, equals, _ in parts if not equals]:
        raise InputError(f"--option takes NAME=VALUE, and {wrong[0]!r} has no value.")
    return {name: Unquoted(value) for name, _, value in parts}
