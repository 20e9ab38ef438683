"""What the commands that make cases share."""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

from rich.console import Console
from typer import Exit

from manyturn.api.authoring import AuthoringRun
from manyturn.cli.console import INCOMPLETE, say, write_json
from manyturn.cli.progress import Progress
from manyturn.engine.schedule import ProgressListener
from manyturn.report.costs import outline_estimate
from manyturn.report.terminal import show
from manyturn.report.yields import Yield, outline_yield

_PROBLEMS_SHOWN = 5


def show_estimate(run: AuthoringRun[Any]) -> None:
    show(outline_estimate(run.estimate(), "item", "make"), Console())


def make(
    run: AuthoringRun[Any],
    work: Callable[[ProgressListener], Coroutine[Any, Any, Yield]],
    as_json: bool,
    afterwards: str,
) -> None:
    made = Progress("item").follow(work)
    if as_json:
        write_json(made)
    else:
        show(outline_yield(made, run.suite.config.settings), Console())
    if made.written and afterwards:
        say(afterwards)
    exit_if_incomplete(made.problems)


def exit_if_incomplete(problems: Sequence[str]) -> None:
    if problems:
        say("\n".join([*problems[:_PROBLEMS_SHOWN], "The same command carries on."]), "yellow")
        raise Exit(INCOMPLETE)
