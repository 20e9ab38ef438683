"""Comparing runs, or the agents of one."""

from collections.abc import Sequence
from pathlib import Path

from manyturn.api.configure import Source
from manyturn.core.errors import InputError
from manyturn.report.comparison import sides
from manyturn.report.comparison.differences import Comparison, compare_lines


def compare(*runs: Source, agents: Sequence[str] = (), tolerance: float = 0.0) -> Comparison:
    """B less A, paired by case. With more than two runs, the latest two, and a trend over all."""
    if not runs:
        raise InputError("Name the runs to compare.")
    if not 0 <= tolerance <= 1:
        raise InputError("A tolerance lies between 0 and 1. Write 2 points as 0.02.")
    if isinstance(runs[0], list | tuple):
        raise InputError("Give each run as an argument of its own, as in compare(*runs).")
    paths = [Path(it).expanduser() for it in runs]
    named = [agents] if isinstance(agents, str) else agents
    return compare_lines(sides.line_up(list(map(sides.read, paths)), named), tolerance)
