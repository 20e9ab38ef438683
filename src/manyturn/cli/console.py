"""Results go to standard output, and everything else to standard error."""

import functools
import logging
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from manyturn.core.text import printable

if TYPE_CHECKING:
    from rich.console import Console

GATE_FAILED = 1
BAD_INPUT = 2
INCOMPLETE = 3


@functools.cache
def messages() -> "Console":
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(text: str, style: str | None = None) -> None:
    messages().print(printable(text), style=style)


def complain(text: str) -> None:
    say(f"Error: {text}", "red")


def write_json(record: object) -> None:
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(record), indent=2))


def write_json_lines(records: Iterable[object]) -> None:
    import json

    # ASCII is safe in any terminal and locale, and leaves only one kind of line break.
    for record in records:
        sys.stdout.write(json.dumps(record) + "\n")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), "yellow" if record.levelno >= logging.WARNING else None)


def show_log() -> None:
    log = logging.getLogger("manyturn")
    log.handlers = [_Handler()]
    log.propagate = False
    log.setLevel(logging.DEBUG if os.getenv("MANYTURN_DEBUG") else logging.INFO)
