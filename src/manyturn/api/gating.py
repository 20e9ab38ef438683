"""A run held to a bar, and the files that a CI job wants."""

from pathlib import Path

from manyturn.api.configure import Source
from manyturn.api.runs import Run, open_run
from manyturn.core.errors import InputError
from manyturn.files.text import write_text
from manyturn.report import failures
from manyturn.report.blocks import Block, Heading, Note, fenced, to_markdown
from manyturn.report.failures import to_junit
from manyturn.report.gate import Gate, GateResult, judge_run
from manyturn.store import database
from manyturn.store.reader import Reader

_SHOWN = 5


def assert_passes(
    run: Source, fail_under: float | None = None, allow_unscored: float | None = None
) -> None:
    """For pytest: the gate of `--fail-under`, with failed conversations in the message.

    What is not given comes from the run's own keys. With no bar there either, it is 1.
    """
    __tracebackhide__ = True
    run = run if isinstance(run, Run) else open_run(run)
    gate = gate_of(run, fail_under, allow_unscored) or gate_of(run, 1.0, allow_unscored)
    assert gate is not None
    if gate.outcome is not GateResult.PASSED:
        parts = [str(gate), run.stopped, *_examples(run), f"The run is in {run.path}."]
        raise AssertionError("\n\n".join(filter(None, parts)))


def gate_of(
    run: Run, fail_under: float | None = None, allow_unscored: float | None = None
) -> Gate | None:
    """What is not given comes from the run's own configuration. None if there is no bar."""
    with database.reading(run.path) as connection:
        store = Reader(connection)
        config = store.config()
        bar = config.fail_under if fail_under is None else fail_under
        allowed = config.allow_unscored if allow_unscored is None else allow_unscored
        if not 0 <= (bar or 0) <= 1 or not 0 <= allowed <= 1:
            raise InputError("A bar and a share lie between 0 and 1. Write 90% as 0.9.")
        gate = None if bar is None else judge_run(store, bar, allowed)
        if gate and gate.outcome is GateResult.PASSED and run.stopped and store.is_complete():
            # Every score is there, so what failed is the run's end, such as a provider's `close`.
            return Gate(GateResult.UNDECIDED, [run.stopped, *gate.findings])
        return gate


def write_junit(run: Run, path: Path) -> None:
    write_text(path, to_junit(run.conversations()))


def write_summary(run: Run, gate: Gate | None, path: Path) -> None:
    """Markdown that fits a pull request: the verdict, the figures and a few failures."""
    verdict: list[Block] = (
        [Heading(str(gate).partition("\n")[0]), *map(Note, gate.findings[:20])] if gate else []
    )
    examples = [fenced(text) for text in _examples(run)]
    parts = [to_markdown(verdict), run.report().to_markdown(brief=True), *examples]
    write_text(path, "\n\n".join(filter(None, map(str.strip, parts))) + "\n")


def _examples(run: Run) -> list[str]:
    failed = failures.failures(run.conversations())
    more = [f"… and {len(failed) - _SHOWN:,} more."] * (len(failed) > _SHOWN)
    return [*map(failures.written_out, failed[:_SHOWN]), *more]
