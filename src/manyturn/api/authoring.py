"""Writing dialogues from a user's own documents."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from manyturn.agents.cast import assemble
from manyturn.api.configure import Setup
from manyturn.authoring.dialogues import DialogueAuthor, work_folder
from manyturn.authoring.drafts import to_records
from manyturn.core.config import Config
from manyturn.core.errors import InputError, RunStopped, unknown
from manyturn.core.job import Status
from manyturn.core.threads import block_on
from manyturn.engine import estimate as estimation
from manyturn.engine.launch import Production
from manyturn.engine.schedule import Watcher
from manyturn.files.shapes import convert
from manyturn.store import database
from manyturn.store.writer import Writer

_AS_WRITTEN = "as-written.jsonl"


class Authored(NamedTuple):
    dialogues: int
    twins: int
    problems: list[str]
    """Why some are missing. The same call again carries on."""


def estimate(out: Path, options: Mapping[str, Any]) -> estimation.Estimate:
    suite, cast = _set_up(out, {**options, "budget": None})
    return block_on(estimation.estimate(suite, cast, work_folder(out)))


async def author_dialogues(out: Path, options: Mapping[str, Any], watcher: Watcher) -> Authored:
    suite, cast = _set_up(out, options)
    production = Production(suite, cast)
    production.check()
    as_written = work_folder(out) / _AS_WRITTEN
    _refuse_to_overwrite(out, as_written)
    problems = []
    with database.writing(work_folder(out)) as connection:
        store = Writer(connection)
        try:
            await production.play(store, watcher)
        except RunStopped as stop:
            problems.append(str(stop))
        states = list(store.jobs())
        records = [
            record
            for job in (state.job for state in states if state.status is Status.DONE)
            for record in to_records(suite.restore(store.case(job.case)), store.transcript(job.id))
        ]
    problems += [f"{it.job.case}, {it.job.setting}: {it.fault}" for it in states if it.fault]
    if records:
        lines = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        for path in (out, as_written):
            path.write_text(lines, "utf-8")
    twins = sum(len(record["conv"]) == 1 for record in records)
    return Authored(len(records) - twins, twins, problems)


def _set_up(out: Path, options: Mapping[str, Any]) -> Setup:
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file, such as dialogues.jsonl.")
    fields = {**options, "suite": DialogueAuthor.name, "out": str(work_folder(out))}
    config = convert(fields, Config)
    # Each kind of dialogue is one way to present a document: to the engine, a setting.
    kinds = [name.strip().lower() for given in config.tasks for name in given.split(",")]
    if wrong := [kind for kind in kinds if kind not in DialogueAuthor.settings]:
        raise unknown("task", wrong[0], DialogueAuthor.settings)
    config = replace(
        config,
        settings=list(dict.fromkeys(kinds or DialogueAuthor.settings)),
        tasks=[],
        temperature=DialogueAuthor.temperature,
        max_tokens=DialogueAuthor.max_tokens,
    )
    return Setup(DialogueAuthor(config), assemble(config, DialogueAuthor.playing_roles, {}))


def _refuse_to_overwrite(out: Path, as_written: Path) -> None:
    """People review and correct what the author wrote, and that must not be lost."""
    ours = out.is_file() and as_written.is_file() and out.read_bytes() == as_written.read_bytes()
    if out.exists() and not ours:
        raise InputError(f"{out} is not as this command left it. Move it, or choose another --out.")
