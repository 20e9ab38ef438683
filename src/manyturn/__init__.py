"""Measure how much a language model or chatbot loses over many turns.

Only the names here are public. They load on first use, which keeps the command line quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from manyturn.core.version import __version__

if TYPE_CHECKING:
    from manyturn.api.gating import assert_passes
    from manyturn.api.grading import grade
    from manyturn.api.importing import import_logs
    from manyturn.api.runs import Run, estimate, open_run, rescore, run, run_async
    from manyturn.core.errors import InputError, ManyturnError
    from manyturn.core.score import Score
    from manyturn.report.report import Report

__all__ = [
    "InputError",
    "ManyturnError",
    "Report",
    "Run",
    "Score",
    "__version__",
    "assert_passes",
    "estimate",
    "grade",
    "import_logs",
    "open_run",
    "rescore",
    "run",
    "run_async",
]

_HOMES = (
    "core.errors",
    "core.score",
    "report.report",
    "api.runs",
    "api.grading",
    "api.importing",
    "api.gating",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        for home in _HOMES:
            if found := getattr(importlib.import_module(f"manyturn.{home}"), name, None):
                return found
    raise AttributeError(f"module 'manyturn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
