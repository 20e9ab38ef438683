"""Starting, resuming, estimating, rescoring and opening runs."""

import asyncio
import itertools
import logging
import shlex
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from manyturn.api.configure import Source, for_playing, stored_run
from manyturn.api.grading import for_rescoring
from manyturn.api.precision import parts_until_precise
from manyturn.core.config import LAUNCH_KEYS
from manyturn.core.errors import InputError, RunStopped
from manyturn.core.plugins import wrap_plugin_errors
from manyturn.core.threads import block_on
from manyturn.engine import estimate as estimation
from manyturn.engine.imports import is_imported
from manyturn.engine.plan import make_plan
from manyturn.engine.runner import Runner, preflight, regrade
from manyturn.engine.schedule import ProgressListener
from manyturn.report import export, frames
from manyturn.report.report import Report
from manyturn.review.made import warn_of_undecided
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.store.writer import Writer

if TYPE_CHECKING:
    from pandas import DataFrame

log = logging.getLogger("manyturn")

_ADD_NOTHING = {
    *LAUNCH_KEYS,
    "base_url",
    "moved",
    "reasoning_tokens",
    "fail_under",
    "allow_unscored",
}


@dataclass(frozen=True)
class Run:
    """A run's folder. Each method reads it as it is at that moment."""

    path: Path
    complete: bool
    """Whether all that was asked for is scored. If not, running it again carries on."""
    stopped: str | None = None
    """Why it ended early, such as a refused key or a spent budget."""

    def __fspath__(self) -> str:
        """Lets a `Run` be passed wherever a run's folder can."""
        return str(self.path)

    def report(self) -> Report:
        with database.reading(self.path) as connection:
            return Report.of(Reader(connection), self.path)

    def conversations(self) -> Iterator[dict[str, Any]]:
        """The objects that `manyturn export` writes."""
        with database.reading(self.path) as connection:
            yield from export.conversations(Reader(connection))

    def to_pandas(self, table: frames.TableName = "scores") -> "DataFrame":
        """A row for each score, turn, gap, or mean of a task in a setting."""
        with database.reading(self.path) as connection:
            return frames.data_frame(Reader(connection), table)


def run(source: Source, /, **options: Any) -> Run:
    """Plays a suite, a run file, or the rest of a stored run. Options are a run file's keys."""
    return block_on(play(source, options, ProgressListener()))


async def run_async(source: Source, /, **options: Any) -> Run:
    """`run` in the caller's event loop, for agents that share it."""
    with wrap_plugin_errors():
        return await play(source, options, ProgressListener())


@wrap_plugin_errors()
def estimate(source: Source, /, **options: Any) -> estimation.Estimate:
    """What `run` would cost with the same arguments. Nothing is called or written."""
    suite, participants = for_playing(source, options, **estimation.FOR_ESTIMATE)
    folder = Path(suite.config.out).expanduser() if suite.config.out else None
    return block_on(estimation.estimate(suite, participants, folder, _rest_of(source, options)))


def rescore(folder: Source, /, **options: Any) -> Run:
    """Grades the stored replies again. The agent is never called."""
    return block_on(grade_again(folder, options, ProgressListener()))


def open_run(folder: Source, /) -> Run:
    path = Path(folder).expanduser()
    with database.reading(path) as connection:
        return Run(path, Reader(connection).is_complete())


async def play(source: Source, options: Mapping[str, Any], listener: ProgressListener) -> Run:
    suite, participants = for_playing(source, options)
    config = suite.config
    plan = make_plan(suite, participants, None if config.precision else _rest_of(source, options))
    preflight(suite, participants, plan)
    warn_of_undecided(config.data)
    folder = Path(config.out).expanduser() if config.out else _new_folder(suite.name)

    async def work(store: Writer) -> bool:
        parts = parts_until_precise(plan, config, suite.baseline, store.scored_jobs)
        async with Runner(store, suite, participants, listener) as runner:
            return await runner.play(plan, parts if config.precision else None, folder)

    return await _launch(folder, work)


async def grade_again(
    folder: Source, options: Mapping[str, Any], listener: ProgressListener
) -> Run:
    path = Path(folder).expanduser()
    suite, participants = for_rescoring(path, options)
    return await _launch(path, lambda store: regrade(store, suite, participants, listener))


def _rest_of(source: Source, options: Mapping[str, Any]) -> Path | None:
    """The stored run to finish as it is, unless the options ask for more."""
    return stored_run(source) if options.keys() <= _ADD_NOTHING else None


async def _launch(folder: Path, work: Callable[[Writer], Awaitable[bool]]) -> Run:
    go_on = f"To go on: manyturn run {shlex.quote(str(folder))}"
    try:
        with database.writing(folder) as connection:
            complete = await work(store := Writer(connection))
            imported = is_imported(store)
    except RunStopped as stop:
        log.warning("%s\n%s", stop, go_on)
        return Run(folder, complete=False, stopped=str(stop))
    except asyncio.CancelledError:
        log.warning("Stopped. Every reply so far is kept.\n%s", go_on)
        raise
    if not complete:
        log.warning(
            "Some conversations are unscored. The report gives the causes.%s",
            "" if imported else f"\n{go_on}",
        )
    return Run(folder, complete)


def _new_folder(suite: str) -> Path:
    stem = f"runs/{suite}-{datetime.now().astimezone():%Y%m%d-%H%M%S}"
    for number in itertools.count(1):
        folder = Path(stem if number == 1 else f"{stem}-{number}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"Cannot make {folder}: {error.strerror}. Pass --out.") from None
        break
    return folder
