"""Arguments that several commands share."""

from collections.abc import Mapping, Sequence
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
    str | None,
    Option(
        metavar="strict|paper",
        help="`paper` scores as the paper did, faults too.",
        autocompletion=lambda: ["strict", "paper"],
    ),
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
Engine = Annotated[
    str | None, Option(metavar="local|ray", help="`ray` spreads the work over a Ray cluster.")
]
RayAddress = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Of the cluster. By default a local one starts.")
]
Workers = Annotated[int | None, Option(metavar="N", help="On the cluster; by default one a core.")]
SuiteOptions = Annotated[
    list[str] | None, Option("--option", metavar="NAME=VALUE", help="One of the suite's options.")
]
FailUnder = Annotated[
    float | None,
    Option(metavar="X", help="Exit 1 if a multi-turn mean is below X, or a critical case fails."),
]
AllowUnscored = Annotated[
    float | None, Option(metavar="SHARE", help="The share of scores that a gate may lack.")
]
Junit = Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML.")]
Summary = Annotated[Path | None, Option(metavar="FILE", help="Write Markdown for a pull request.")]
Plugins = Annotated[
    list[str] | None,
    Option("--plugin", metavar="FILE", help="Python with suites, tasks or scenarios of your own."),
]
Databases = Annotated[
    str | None, Option(metavar="DIR", help="Spider's databases, with one folder for each.")
]
NoSandbox = Annotated[
    bool | None,
    Option("--no-sandbox", help="Run the model's code even where no sandbox exists. Dangerous."),
]

Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="FIELD=NAME", help="Your file's name for `question` or `answer`."),
]
Estimate = Annotated[
    bool, Option("--estimate", help="Print calls, tokens and cost, and call nothing.")
]
Moved = Annotated[
    bool | None, Option("--moved", help="Go on, though the same model has a new address.")
]
AsMarkdown = Annotated[bool, Option("--markdown", help="Print Markdown.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

Questions = Annotated[
    list[str],
    Argument(metavar="PATH", help="Questions and answers: JSON, CSV, xlsx or a folder."),
]
FirstQuestions = Annotated[int | None, Option(metavar="N", help="Only the first N seeds.")]
OutFile = Annotated[
    Path, Option(metavar="FILE", help="The .json or .jsonl to write. Naming it again resumes.")
]
RunFile = Annotated[
    Path | None, Option(metavar="FILE", help="YAML with `helpers`, `prompts` and other run keys.")
]

# Flags that are short for one of the suite's options.
_SUITE_FLAGS = ("databases", "no_sandbox", "span", "rounds", "plays")


def given(arguments: Mapping[str, Any], *but: str, roles: Sequence[str] = ()) -> dict[str, Any]:
    """The arguments that the user typed, as a run file's keys. The rest keep their defaults."""
    typed = {k: v for k, v in arguments.items() if k not in but and v not in (None, [])}
    if helpers := {role: typed.pop(role) for role in roles if role in typed}:
        typed["helpers"] = helpers
    options = _pairs("--option", typed.pop("options", None))
    if "columns" in typed:
        options["columns"] = _pairs("--column", typed.pop("columns"))
    options |= {name: typed.pop(name) for name in _SUITE_FLAGS if name in typed}
    return typed | {"options": options} if options else typed


def _pairs(flag: str, assignments: list[str] | None) -> dict[str, Any]:
    from manyturn.files.shapes import Unquoted

    parts = [assignment.partition("=") for assignment in assignments or []]
    if wrong := [name for name, equals, _ in parts if not equals]:
        raise InputError(f"{flag} takes NAME=VALUE, and {wrong[0]!r} has no value.")
    return {name: Unquoted(value) for name, _, value in parts}
