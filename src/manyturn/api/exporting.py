"""Exporting a run: as conversations, as training data, or as scenarios."""

import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args

from manyturn.api.configure import Source, configure
from manyturn.core.errors import InputError, unknown
from manyturn.core.plugins import wrap_plugin_errors
from manyturn.core.text import count
from manyturn.core.threads import block_on
from manyturn.diagnosis.corrections import Corrections, find_corrections
from manyturn.engine.imports import is_imported
from manyturn.engine.suite import Suite
from manyturn.report.export import conversations
from manyturn.report.training import TrainingData
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.suites.registry import open_suite
from manyturn.suites.scenarios.writing import as_scenario

log = logging.getLogger("manyturn")

Format = Literal["conversations", "sft", "preference", "scenarios"]


def export(
    folder: Source,
    /,
    *,
    format: Format = "conversations",  # noqa: A002
    failed: bool = False,
) -> Iterator[dict[str, Any]]:
    """The objects that `manyturn export` writes. No model is called.

    `failed` leaves out the conversations that passed, as `preference` and `scenarios` always do.
    """
    if format not in get_args(Format):
        raise unknown("format", format, get_args(Format))
    path = Path(folder).expanduser()
    database.require_run(path)
    return _export(path, format, failed)


def _export(path: Path, form: Format, failed: bool) -> Iterator[dict[str, Any]]:
    if form == "conversations":
        with database.reading(path) as connection:
            yield from conversations(Reader(connection), only_failed=failed)
        return
    config, origin, _ = configure(path, {})
    suite = open_suite(config, origin)
    if form == "scenarios":
        with wrap_plugin_errors(), database.reading(path) as connection:
            yield from _scenarios(suite, Reader(connection))
        return

    # In a notebook this runs in another thread, so it needs a connection of its own.
    async def corrections() -> Corrections:
        with database.reading(path) as connection:
            return await find_corrections(suite, Reader(connection))

    found = block_on(corrections())
    with wrap_plugin_errors(), database.reading(path) as connection:
        data = TrainingData(suite, Reader(connection), found)
        yield from data.examples(only_corrected=failed) if form == "sft" else data.preferences()


def _scenarios(suite: Suite[Any], store: Reader) -> Iterator[dict[str, Any]]:
    """Each failed conversation up to its first failure, with the checks that it failed."""
    imported, problems, written = is_imported(store), [], 0
    for state, scores in store.scored_jobs():
        job = state.job
        if not (failures := [score for score in scores if score.failed]):
            continue
        try:
            if (stored := store.case(job.case)).get("absent"):
                raise InputError("The imported log does not hold its case.")
            case, transcript = suite.restore(stored), store.transcript(job.id)
            record = as_scenario(suite, case, transcript, failures[0], imported)
        except InputError as error:
            problems.append(f"{failures[0].case} cannot be a scenario. {error}")
        else:
            name = re.sub(r"\W+", "-", failures[0].case).strip("-")[:60]
            yield {"id": f"{name}-{job.id[:6]}"} | record
            written += 1
    log.info("Wrote %s, one for each failed conversation.", count(written, "scenario"))
    if problems:
        log.warning("Left out: %s. %s", count(len(problems), "failed conversation"), problems[0])
