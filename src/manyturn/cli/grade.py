"""`manyturn grade`"""

import sys
from typing import Annotated

from typer import Argument

from manyturn.cli import options as shared
from manyturn.cli.console import say, write_json_lines


def grade(
    suite: Annotated[str, Argument(metavar="SUITE", help="The suite whose graders to use.")],
    data: shared.Data = None,
    tasks: shared.Tasks = None,
    limit: shared.Limit = None,
    seed: shared.Seed = None,
    rules: shared.Rules = None,
    helper: shared.Helper = None,
    base_url: shared.BaseUrl = None,
    databases: shared.Databases = None,
    no_sandbox: shared.NoSandbox = None,
    plugins: shared.Plugins = None,
    columns: shared.Columns = None,
    options: shared.SuiteOptions = None,
) -> None:
    """Grade your own replies, given as {"case", "reply"} lines on standard input."""
    chosen = shared.given(locals(), "suite")

    from manyturn.api.grading import grade_records
    from manyturn.files.records import read_records
    from manyturn.files.text import STANDARD_INPUT

    if sys.stdin.isatty():
        say('Type {"case": …, "reply": …} lines, then Ctrl-D.')
    scores = grade_records(suite, read_records(STANDARD_INPUT), chosen)
    write_json_lines(
        {"case": it.case, "score": it.value, "answer": it.answer, "reason": it.reason}
        for it in scores
    )
    if unscored := [score for score in scores if score.value is None]:
        say(f"{len(unscored):,} unscored. The first: {unscored[0].reason}", "yellow")
