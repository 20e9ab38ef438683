"""A live line on a terminal, and an occasional plain one elsewhere."""

import asyncio
import gc
import shlex
import time
from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar

import typer
from rich.console import RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from manyturn.api import gating
from manyturn.api.runs import Run
from manyturn.cli.console import INCOMPLETE, messages, say
from manyturn.core.text import count, dollars
from manyturn.core.threads import block_on
from manyturn.engine.schedule import ProgressCounts, ProgressListener
from manyturn.report.gate import Gate

T = TypeVar("T")

CARRIES_ON = "Stopped. Every reply so far is kept, and the same command carries on."
_SECONDS_BETWEEN_LINES = 10


class Progress(ProgressListener):
    def __init__(self, noun: str = "conversation") -> None:
        self._noun, self._showing = noun, False
        self._live: Live | None = None

    def follow(
        self, launch: Callable[[ProgressListener], Coroutine[Any, Any, T]], if_stopped: str = ""
    ) -> T:
        try:
            return block_on(launch(self))
        except KeyboardInterrupt:
            if if_stopped:
                say(if_stopped)
            raise typer.Exit(INCOMPLETE) from None
        finally:
            if self._live:
                self._live.stop()

    def began(self, counts: ProgressCounts) -> None:
        self._counts, self._done_before = counts, counts.done
        self._began = time.monotonic()
        already = f", {counts.done:,} already done" if counts.done else ""
        say(f"{'Next batch: ' * self._showing}{count(counts.total, self._noun)}{already}.")
        if counts.attended or self._showing:  # Work that comes in batches begins many times.
            return
        self._showing = True
        gc.freeze()  # The modules and cases are here to stay, so no collection need look at them.
        gc.set_threshold(20_000)
        if messages().is_terminal:
            self._live = Live(console=messages(), get_renderable=self._render, transient=True)
            self._live.start()
        else:
            self._say_status_later()

    def _say_status_later(self) -> None:
        def tick() -> None:
            say(self._status())
            self._say_status_later()

        asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_LINES, tick)

    def _render(self) -> RenderableType:
        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(self._counts.total, self._counts.done, width=20), self._status())
        return line

    def _status(self) -> str:
        counts = self._counts
        parts = [f"{counts.done:,}/{counts.total:,} done", count(counts.meter.calls, "call")]
        if counts.meter.spent:
            parts.append(dollars(counts.meter.spent))
        if counts.unscored:
            parts.append(f"{counts.unscored:,} unscored")
        if (fresh := counts.done - self._done_before) >= 3:
            left = (time.monotonic() - self._began) / fresh * (counts.total - counts.done)
            parts.append(f"about {left / 60:.0f} min left" if left > 90 else f"{left:.0f} s left")
        return ", ".join(parts)


def conclude(
    run: Run, junit: Path | None = None, summary: Path | None = None, *, gated: bool = False
) -> None:
    """Prints the report, unless the run stopped with nothing to show, and sets the exit status."""
    report = run.report()
    if not run.stopped or any(row.scored for row in report.rows):
        print()
        report.show(brief=True)
        say(f"For the whole report: manyturn report {shlex.quote(str(run.path))}")
    gate = gating.gate_of(run) if gated else None
    deliver(run, gate, junit, summary)
    if not run.complete:
        raise typer.Exit(INCOMPLETE)


def deliver(run: Run, gate: Gate | None, junit: Path | None, summary: Path | None) -> None:
    """Writes the files for CI. A gate then has the last word, and sets the exit status."""
    if junit:
        gating.write_junit(run, junit)
    if summary:
        gating.write_summary(run, gate, summary)
    if gate:
        say(f"\n{gate}", "red" if gate.outcome else "green")
        raise typer.Exit(gate.outcome)
