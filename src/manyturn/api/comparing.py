"""Two runs compared, and the gate on a regression from one to the other."""

from collections.abc import Sequence
from pathlib import Path

from manyturn.api.configure import Source
from manyturn.api.runs import open_run
from manyturn.core.errors import InputError
from manyturn.files.text import write_text
from manyturn.report import failures
from manyturn.report.comparison import differences
from manyturn.report.comparison.differences import Comparison, Side, compare_lines
from manyturn.report.comparison.falls import Change
from manyturn.report.comparison.verdict import Verdict, judge_comparison
from manyturn.report.gate import GateResult

_SHOWN = 5


def compare(*runs: Source, agents: Sequence[str] = (), tolerance: float = 0.0) -> Comparison:
    """Compares two runs case by case. With more, it compares the latest two and adds a trend."""
    return compare_lines(_read(runs, agents, tolerance), tolerance)


def assert_no_regression(
    baseline: Source,
    run: Source,
    *,
    agents: Sequence[str] = (),
    tolerance: float = 0.0,
    allow_unscored: float = 0.0,
) -> None:
    """For pytest: the gate of `compare --gate`, with conversations that fell in the message.

    A gate that cannot be decided raises too.
    """
    __tracebackhide__ = True
    comparison, (gate, fallen) = compare_and_judge(
        [baseline, run], agents, tolerance, allow_unscored
    )
    if gate.outcome is not GateResult.PASSED:
        old, new = (compared.path for compared in comparison.runs)
        where = f"The run is in {new}, and its baseline in {old}."
        parts = [str(gate), *comparison.warnings, *_examples(run, fallen), where]
        raise AssertionError("\n\n".join(parts))


def compare_and_judge(
    runs: Sequence[Source], agents: Sequence[str], tolerance: float, allow_unscored: float
) -> tuple[Comparison, Verdict]:
    lines = _read(runs, agents, tolerance, allow_unscored)
    comparison = compare_lines(lines, tolerance)
    return comparison, judge_comparison(lines, comparison, allow_unscored)


def write_comparison(
    page: Path,
    runs: Sequence[Source],
    agents: Sequence[str],
    tolerance: float,
    allow_unscored: float,
) -> tuple[Comparison, Verdict]:
    """As `compare_and_judge`, and writes what got worse and better as one HTML page."""
    from manyturn.report.comparison.changes import RunChanges
    from manyturn.report.html.comparison import comparison_to_html

    changes = RunChanges.of(
        _read(runs, agents, tolerance, allow_unscored), tolerance, allow_unscored
    )
    write_text(page, comparison_to_html(changes))
    return changes.comparison, changes.verdict


def _read(
    runs: Sequence[Source], agents: Sequence[str], tolerance: float, allow_unscored: float = 0.0
) -> list[list[Side]]:
    if not 0 <= allow_unscored <= 1:
        raise InputError("The share of scores that may be missing lies in 0–1. Write 5% as 0.05.")
    if not runs:
        raise InputError("Name the runs to compare.")
    if not 0 <= tolerance <= 1:
        raise InputError("A tolerance lies between 0 and 1. Write 2 points as 0.02.")
    if isinstance(runs[0], list | tuple):
        raise InputError("Give each run as an argument of its own, as in compare(*runs).")
    stored = [differences.read(Path(run).expanduser()) for run in runs]
    return differences.line_up(stored, [agents] if isinstance(agents, str) else agents)


def _examples(run: Source, fallen: Sequence[Change]) -> list[str]:
    """The worst conversation of each of the first few cases that fell."""
    worst: dict[tuple[str, str], str] = {}
    for change in fallen:
        marks = change.new.marks
        worst.setdefault((change.place.agent, change.case), min(marks, key=marks.__getitem__))
    wanted = list(dict.fromkeys(worst.values()))[:_SHOWN]
    found = {row["id"]: row for row in open_run(run).conversations() if row["id"] in wanted}
    return [failures.written_out(found[conversation]) for conversation in wanted]
