"""Runs a suite that makes cases: it resumes, keeps to a budget, and overwrites no edits."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from manyturn.agents.cast import assemble
from manyturn.api.configure import run_file_under
from manyturn.core.errors import InputError, RunStopped
from manyturn.core.job import Job, Status
from manyturn.core.threads import block_on
from manyturn.core.transcript import Transcript
from manyturn.engine import estimate as estimation
from manyturn.engine.launch import Production
from manyturn.engine.schedule import Watcher
from manyturn.engine.suite import Suite
from manyturn.files.records import spell_records
from manyturn.files.text import sha256, write_text
from manyturn.store import database
from manyturn.store.ledger import Spending
from manyturn.store.writer import Writer
from manyturn.suites.registry import open_suite

S = TypeVar("S", bound=Suite[Any])

_AS_WRITTEN = "as-written.json"


class Work(NamedTuple):
    done: list[tuple[Job, Any, Transcript]]
    """Each finished job that was asked for, with its case."""
    problems: list[str]
    """Why some are missing. The same call again carries on."""
    spending: list[Spending]


class Workshop(Generic[S]):
    def __init__(self, kind: type[S], folder: Path | None, options: Mapping[str, Any]) -> None:
        """`folder` holds the journal, so that no reply is paid for twice."""
        fields = {**options, "suite": kind.name, "out": folder and str(folder)}
        config, origin = run_file_under(fields.pop("run_file", None), fields)
        suite = open_suite(config, origin, kind)
        assert isinstance(suite, kind)
        self.suite, self._folder = suite, folder
        self._cast = assemble(suite.config, kind.playing_roles, {})

    def estimate(self) -> estimation.Estimate:
        self.suite.config = replace(self.suite.config, budget=None)
        return block_on(estimation.estimate(self.suite, self._cast, self._folder))

    async def work(self, outputs: Sequence[Path], watcher: Watcher) -> Work:
        production = Production(self.suite, self._cast)
        production.check()
        self._refuse_to_overwrite(outputs)
        problems = []
        opened = database.writing(self._folder) if self._folder else database.scratch(None)
        with opened as connection:
            store = Writer(connection)
            try:
                await production.play(store, watcher)
            except RunStopped as stop:
                problems.append(str(stop))
            stored = {state.job.id: state for state in store.jobs()}
            states = [stored[job.id] for job in production.plan.jobs]
            done = [
                (it.job, production.plan.cases[it.job.case], store.transcript(it.job.id))
                for it in states
                if it.status is Status.DONE
            ]
            problems += [
                f"{it.job.case}, {it.job.setting}: {it.fault}" for it in states if it.fault
            ]
            return Work(done, problems, store.spending())

    def write(self, files: Mapping[Path, Sequence[Mapping[str, Any]]]) -> None:
        assert self._folder
        self._refuse_to_overwrite(list(files))
        written = self._as_written()
        for path, records in files.items():
            text = spell_records(records, path)
            # Noted first, so that a crash between the two cannot make our own file look edited.
            written.append(hashlib.sha256(text.encode()).hexdigest())
            write_text(self._folder / _AS_WRITTEN, json.dumps(sorted(set(written))))
            write_text(path, text)

    def _as_written(self) -> list[str]:
        file = self._folder / _AS_WRITTEN if self._folder else None
        return list(json.loads(file.read_text())) if file and file.is_file() else []

    def _refuse_to_overwrite(self, paths: Sequence[Path]) -> None:
        """People review and correct what was made, and that must not be lost."""
        for path in paths:
            if path.is_dir():
                raise InputError(f"{path} is a folder. Give --out a file, such as made.jsonl.")
            if path.exists() and sha256(path) not in self._as_written():
                raise InputError(
                    f"{path} is not as this command left it. Move it, or choose another --out."
                )
