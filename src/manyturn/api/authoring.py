"""Making cases: dialogues from documents, and evolved, sharded or composed questions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from manyturn.api.workshop import Work, Workshop
from manyturn.authoring.composing import Composing
from manyturn.authoring.dialogues import DialogueAuthor, work_folder
from manyturn.authoring.drafts import to_records
from manyturn.authoring.evolution import layout
from manyturn.authoring.evolution.suites import Audit, Evolve
from manyturn.authoring.outcome import Maker, Result
from manyturn.authoring.sharding import UNVERIFIED, Sharding
from manyturn.core.errors import InputError
from manyturn.engine.schedule import Watcher
from manyturn.files.records import SUFFIXES
from manyturn.report.yields import Yield
from manyturn.suites.questions.question import ORIGINAL
from manyturn.suites.questions.sources import SEEDS, SUFFIX

_HIDDEN_WORK = ".work"


class Authored(NamedTuple):
    dialogues: int
    twins: int
    problems: list[str]


def for_dialogues(out: Path, options: Mapping[str, Any]) -> Workshop[DialogueAuthor]:
    # Each kind of dialogue is one way to present a document: to the engine, a setting.
    fields = {**options, "tasks": [], "settings": options.get("tasks", [])}
    return Workshop(DialogueAuthor, _beside(out), fields)


def for_evolving(out: Path | None, audit: bool, options: Mapping[str, Any]) -> Workshop[Any]:
    if out and out.is_file():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if not (out or audit):
        raise InputError("Name the folder to write, as in --out evolved.")
    return Workshop(Audit if audit else Evolve, out and out / _HIDDEN_WORK, options)


def for_sharding(out: Path, options: Mapping[str, Any]) -> Workshop[Sharding]:
    return Workshop(Sharding, _beside(out), options)


def for_composing(out: Path, options: Mapping[str, Any]) -> Workshop[Composing]:
    return Workshop(Composing, _beside(out), options)


async def write_dialogues(shop: Workshop[DialogueAuthor], out: Path, watcher: Watcher) -> Authored:
    work = await shop.work([out], watcher)
    records = [record for _, case, draft in work.done for record in to_records(case, draft)]
    shop.write({out: records} if records else {})
    twins = sum(len(record["conv"]) == 1 for record in records)
    return Authored(len(records) - twins, twins, work.problems)


async def write_evolved(shop: Workshop[Any], out: Path | None, watcher: Watcher) -> Yield:
    """An audit needs no `out`. With one, it writes a copy in which what it flags has failed."""
    stems = [SEEDS if it == ORIGINAL else it for it in shop.suite.config.settings]
    work = await shop.work([out / f"{it}{SUFFIX}" for it in stems] if out else [], watcher)
    results = list(layout.without_duplicates(_results(shop.suite, work)))
    if out:
        seeds = [it for it in shop.suite.load() if it.setting == ORIGINAL]
        shop.write(layout.to_files(out, seeds, results))
    evolved = [it for it in results if it.setting != ORIGINAL]
    return Yield.of(evolved, work.problems, work.spending)


async def write_cases(
    shop: Workshop[Any], out: Path, watcher: Watcher, keep_unverified: bool = False
) -> Yield:
    """For `shard` and `compose`, which make one record of each question."""
    work = await shop.work([out], watcher)
    results = _results(shop.suite, work)
    allowed = {UNVERIFIED} if keep_unverified else set()
    fit = (it.outcome for it in results if all(flaw.cause in allowed for flaw in it.outcome.flaws))
    kept = [outcome.made for outcome in fit if outcome.made]
    shop.write({out: kept} if kept else {})
    return Yield.of(results, work.problems, work.spending, written=len(kept))


def _results(suite: Maker[Any, Any], work: Work) -> Sequence[Result[Any, Any]]:
    return [Result(case, job.setting, suite.outcome_of(draft)) for job, case, draft in work.done]


def _beside(out: Path) -> Path:
    if out.is_dir() or out.suffix.lower() not in SUFFIXES:
        raise InputError(f"{out} cannot be the output. Give --out a file, such as made.jsonl.")
    return work_folder(out)
