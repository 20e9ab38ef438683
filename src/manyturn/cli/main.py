"""The `manyturn` command, and how errors become messages and exit statuses."""

import contextlib
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Annotated

import typer

from manyturn.cli import authoring, diagnosing, exporting, playing, reading, setup, triaging
from manyturn.cli.console import BAD_INPUT, INCOMPLETE, complain, show_log
from manyturn.core.errors import InputError, ManyturnError
from manyturn.core.version import __version__

_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": playing.demo,
    "run": playing.run,
    "audit": playing.audit,
    "report": reading.report,
    "view": reading.view,
    "triage": triaging.triage,
    "diagnose": diagnosing.diagnose,
    "shrink": diagnosing.shrink,
    "fix": playing.fix,
    "compare": reading.compare,
    "export": exporting.export,
    "labels": reading.labels,
    "grade": playing.grade,
    "rescore": playing.rescore,
    "import": setup.import_logs,
    "check": setup.check,
    "init": setup.init,
    "schema": setup.schema,
    "evolve": authoring.evolve,
    "shard": authoring.shard,
    "compose": authoring.compose,
    "author": authoring.author,
}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"manyturn {__version__}")
        raise typer.Exit


def manyturn(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Measure how much a language model or chatbot loses over many turns."""


def build_app(asked: str = "") -> typer.Typer:
    app = typer.Typer(
        callback=manyturn,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    # Typer reads every command's signature, which only the general help needs.
    for name in [asked] if asked in _COMMANDS else _COMMANDS:
        app.command(name)(_COMMANDS[name])
    app.add_typer(setup.app, name="data")
    return app


@contextlib.contextmanager
def _terminating_as_ctrl_c() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP raise `KeyboardInterrupt`, so that any command closes its files."""
    with contextlib.ExitStack() as undo:
        for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)
                undo.callback(signal.signal, number, signal.SIG_DFL)
        yield


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    show_log()
    # By default, start-up would spend much of its time collecting. `Progress` lowers this again.
    gc.set_threshold(200_000)
    try:
        with _terminating_as_ctrl_c():
            build_app(*sys.argv[1:2])(prog_name="manyturn")
    except ManyturnError as error:
        complain(str(error))
        sys.exit(BAD_INPUT if isinstance(error, InputError) else INCOMPLETE)
    except BrokenPipeError:  # As with `| head`. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        gc.freeze()  # Or Python walks every object once more on its way out.
