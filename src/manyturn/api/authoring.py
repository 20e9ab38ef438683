"""Making cases: dialogues from documents, and evolved, sharded or composed questions."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from manyturn.agents.participants import assemble
from manyturn.api.configure import run_file_under
from manyturn.authoring.composing import Composing
from manyturn.authoring.dialogues import DialogueAuthor, to_records, work_folder
from manyturn.authoring.evolution import layout
from manyturn.authoring.evolution.suites import Audit, Evolve
from manyturn.authoring.generator import CaseAttempt, CaseGenerator
from manyturn.authoring.sharding import UNVERIFIED, Sharding
from manyturn.core.errors import InputError, RunStopped
from manyturn.core.job import Job, Status
from manyturn.core.threads import block_on
from manyturn.core.transcript import Transcript
from manyturn.engine import estimate as estimation
from manyturn.engine.plan import make_plan
from manyturn.engine.runner import Runner, preflight
from manyturn.engine.schedule import ProgressListener
from manyturn.engine.suite import Suite
from manyturn.files.records import SUFFIXES, format_records
from manyturn.files.text import sha256, write_text
from manyturn.report.yields import Yield
from manyturn.store import database
from manyturn.store.ledger import Spending
from manyturn.store.writer import Writer
from manyturn.suites.questions.question import ORIGINAL
from manyturn.suites.questions.sources import SEEDS, SUFFIX
from manyturn.suites.registry import open_suite

S = TypeVar("S", bound=Suite[Any])

_AS_WRITTEN = "as-written.json"
_HIDDEN_WORK = ".work"


class Work(NamedTuple):
    done: list[tuple[Job, Any, Transcript]]
    """Each finished job that was asked for, with its case."""
    problems: list[str]
    """Why some jobs are not finished. Repeating the call resumes them."""
    spending: list[Spending]


class AuthoringRun(Generic[S]):
    def __init__(self, kind: type[S], folder: Path | None, options: Mapping[str, Any]) -> None:
        """`folder` holds the journal, so that no reply is paid for twice."""
        fields = {**options, "suite": kind.name, "out": folder and str(folder)}
        config, origin = run_file_under(fields.pop("run_file", None), fields)
        suite = open_suite(config, origin, kind)
        assert isinstance(suite, kind)
        self.suite, self._folder = suite, folder
        self._participants = assemble(suite.config, kind.playing_roles, {})

    def estimate(self) -> estimation.Estimate:
        suite = type(self.suite)(replace(self.suite.config, **estimation.FOR_ESTIMATE))
        return block_on(estimation.estimate(suite, self._participants, self._folder))

    async def work(self, outputs: Sequence[Path], listener: ProgressListener) -> Work:
        plan = make_plan(self.suite, self._participants)
        preflight(self.suite, self._participants, plan)
        self._refuse_to_overwrite(outputs)
        problems = []
        opened = database.writing(self._folder) if self._folder else database.scratch(None)
        with opened as connection:
            store = Writer(connection)
            try:
                async with Runner(store, self.suite, self._participants, listener) as runner:
                    await runner.play(plan)
            except RunStopped as stop:
                problems.append(str(stop))
            stored = {state.job.id: state for state in store.jobs()}
            states = [stored[job.id] for job in plan.jobs]
            finished = (state.job for state in states if state.status is Status.DONE)
            done = [(job, plan.cases[job.case], store.transcript(job.id)) for job in finished]
            faults = ((state.job, state.fault) for state in states if state.fault)
            problems += [f"{job.case}, {job.setting}: {fault}" for job, fault in faults]
            return Work(done, problems, store.spending())

    def write(self, files: Mapping[Path, Sequence[Mapping[str, Any]]]) -> None:
        assert self._folder
        self._refuse_to_overwrite(list(files))
        written = self._written_digests()
        for path, records in files.items():
            text = format_records(records, path)
            # Noted first, so that a crash between the two cannot make our own file look edited.
            written.append(hashlib.sha256(text.encode()).hexdigest())
            write_text(self._folder / _AS_WRITTEN, json.dumps(sorted(set(written))))
            write_text(path, text)

    def _written_digests(self) -> list[str]:
        file = self._folder / _AS_WRITTEN if self._folder else None
        return list(json.loads(file.read_text())) if file and file.is_file() else []

    def _refuse_to_overwrite(self, paths: Sequence[Path]) -> None:
        """Refuses a file that this command did not write as it is, so that no review is lost."""
        for path in paths:
            if path.is_dir():
                raise InputError(f"{path} is a folder. Give --out a file, such as made.jsonl.")
            if path.exists() and sha256(path) not in self._written_digests():
                raise InputError(
                    f"{path} is not as this command left it. Move it, or choose another --out."
                )


class Authored(NamedTuple):
    dialogues: int
    twins: int
    problems: list[str]


def for_dialogues(out: Path, options: Mapping[str, Any]) -> AuthoringRun[DialogueAuthor]:
    # The user's tasks are kinds of dialogue, which the engine treats as settings of a document.
    fields = {**options, "tasks": [], "settings": options.get("tasks", [])}
    return AuthoringRun(DialogueAuthor, _work_folder_for(out), fields)


def for_evolving(out: Path | None, audit: bool, options: Mapping[str, Any]) -> AuthoringRun[Any]:
    if out and out.is_file():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if not (out or audit):
        raise InputError("Name the folder to write, as in --out evolved.")
    return AuthoringRun(Audit if audit else Evolve, out and out / _HIDDEN_WORK, options)


def for_sharding(out: Path, options: Mapping[str, Any]) -> AuthoringRun[Sharding]:
    return AuthoringRun(Sharding, _work_folder_for(out), options)


def for_composing(out: Path, options: Mapping[str, Any]) -> AuthoringRun[Composing]:
    return AuthoringRun(Composing, _work_folder_for(out), options)


async def write_dialogues(
    run: AuthoringRun[DialogueAuthor], out: Path, listener: ProgressListener
) -> Authored:
    work = await run.work([out], listener)
    records = [record for _, case, draft in work.done for record in to_records(case, draft)]
    run.write({out: records} if records else {})
    twins = sum(len(record["conv"]) == 1 for record in records)
    return Authored(len(records) - twins, twins, work.problems)


async def write_evolved(
    run: AuthoringRun[Any], out: Path | None, listener: ProgressListener
) -> Yield:
    """Evolves or audits. Given `out`, an audit writes a copy with its flagged items as failed."""
    stems = [SEEDS if name == ORIGINAL else name for name in run.suite.config.settings]
    work = await run.work([out / f"{stem}{SUFFIX}" for stem in stems] if out else [], listener)
    results = list(layout.without_duplicates(_results(run.suite, work)))
    if out:
        seeds = [case for case in run.suite.load() if case.setting == ORIGINAL]
        run.write(layout.to_files(out, seeds, results))
    evolved = [result for result in results if result.setting != ORIGINAL]
    return Yield.of(evolved, work.problems, work.spending)


async def write_cases(
    run: AuthoringRun[Any], out: Path, listener: ProgressListener, keep_unverified: bool = False
) -> Yield:
    """Runs `shard` or `compose`, which make one record from each question."""
    work = await run.work([out], listener)
    results = _results(run.suite, work)
    allowed = {UNVERIFIED} if keep_unverified else set()
    outcomes = (result.outcome for result in results)
    fit = (outcome for outcome in outcomes if all(flaw.cause in allowed for flaw in outcome.flaws))
    kept = [outcome.made for outcome in fit if outcome.made]
    run.write({out: kept} if kept else {})
    return Yield.of(results, work.problems, work.spending, written=len(kept))


def _results(suite: CaseGenerator[Any, Any], work: Work) -> Sequence[CaseAttempt[Any, Any]]:
    return [
        CaseAttempt(case, job.setting, suite.outcome_of(draft)) for job, case, draft in work.done
    ]


def _work_folder_for(out: Path) -> Path:
    if out.is_dir() or out.suffix.lower() not in SUFFIXES:
        raise InputError(f"{out} cannot be the output. Give --out a file, such as made.jsonl.")
    return work_folder(out)
