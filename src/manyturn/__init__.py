"""Measure how much a language model or chatbot loses over many turns.

Only the names here are public. They load on first use, which keeps the command line quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from manyturn.core.version import __version__

if TYPE_CHECKING:
    from manyturn.agents.policies.mitigations import mitigate
    from manyturn.api.auditing import audit
    from manyturn.api.comparing import assert_no_regression, compare
    from manyturn.api.diagnosing import diagnose
    from manyturn.api.episodes import Env, make_env
    from manyturn.api.exporting import export
    from manyturn.api.fixing import fix
    from manyturn.api.gating import assert_passes
    from manyturn.api.grading import grade
    from manyturn.api.importing import import_logs
    from manyturn.api.runs import Run, estimate, open_run, rescore, run, run_async
    from manyturn.api.shrinking import shrink
    from manyturn.api.triaging import triage
    from manyturn.auditing.findings import Audit
    from manyturn.core.case import Score
    from manyturn.core.errors import InputError, ManyturnError
    from manyturn.diagnosis.diagnoser import Diagnosis
    from manyturn.diagnosis.fix.results import Fix
    from manyturn.diagnosis.shrinker import Shrunk
    from manyturn.engine.estimate import Estimate
    from manyturn.report.comparison.differences import Comparison
    from manyturn.report.report import Report
    from manyturn.triaging.groups import Triage

__all__ = [
    "Audit",
    "Comparison",
    "Diagnosis",
    "Env",
    "Estimate",
    "Fix",
    "InputError",
    "ManyturnError",
    "Report",
    "Run",
    "Score",
    "Shrunk",
    "Triage",
    "__version__",
    "assert_no_regression",
    "assert_passes",
    "audit",
    "compare",
    "diagnose",
    "estimate",
    "export",
    "fix",
    "grade",
    "import_logs",
    "make_env",
    "mitigate",
    "open_run",
    "rescore",
    "run",
    "run_async",
    "shrink",
    "triage",
]

_HOMES = {
    "core.errors": ("InputError", "ManyturnError"),
    "core.case": ("Score",),
    "diagnosis.diagnoser": ("Diagnosis",),
    "engine.estimate": ("Estimate",),
    "report.comparison.differences": ("Comparison",),
    "report.report": ("Report",),
    "api.runs": ("Run", "estimate", "open_run", "rescore", "run", "run_async"),
    "auditing.findings": ("Audit",),
    "api.auditing": ("audit",),
    "api.comparing": ("assert_no_regression", "compare"),
    "api.diagnosing": ("diagnose",),
    "api.episodes": ("Env", "make_env"),
    "api.exporting": ("export",),
    "api.fixing": ("fix",),
    "diagnosis.fix.results": ("Fix",),
    "api.shrinking": ("shrink",),
    "diagnosis.shrinker": ("Shrunk",),
    "api.triaging": ("triage",),
    "triaging.groups": ("Triage",),
    "api.gating": ("assert_passes",),
    "api.grading": ("grade",),
    "api.importing": ("import_logs",),
    "agents.policies.mitigations": ("mitigate",),
}


if not TYPE_CHECKING:  # Or a type checker would accept any name.

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"manyturn.{home}"), name)
        raise AttributeError(f"module 'manyturn' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
