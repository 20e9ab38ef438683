"""The page that shows a run's failed conversations in groups."""

import asyncio
import functools
from pathlib import Path

from aiohttp import web
from msgspec import Struct

from manyturn.report import triage as wording
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.triaging.groups import Examination, Triage
from manyturn.triaging.helper import JOURNAL, Reading, stored_reading
from manyturn.viewer.site import Count, page, parse, run_of

routes = web.RouteTableDef()

_ROWS = 50


class _Showing(Struct, frozen=True):
    by: str = ""
    group: str = ""
    start: Count = 0


@routes.get("/{name}/triage")
async def triage(request: web.Request) -> web.Response:
    run, showing = run_of(request), parse(request.query, _Showing)
    loaded, journals = await run.loaded(), (run.folder / JOURNAL).glob(database.FILE_NAME)
    stamps = loaded.stamp, *(file.stat().st_mtime_ns for file in journals)
    found, keys = await asyncio.to_thread(_triage, run.folder, showing.by, stamps)
    groups = [group for group in found.groups if group.count and showing.group in ("", group.name)]
    if showing.group and not groups:
        raise web.HTTPNotFound(text="This run has no such group.")
    return page(
        request,
        "triage.html",
        triage=found,
        headline=wording.headline(found),
        explanation=wording.explanation(found) if found.conversations else "",
        notes=list(wording.notes(found)),
        slices=list(wording.slice_tables(found)),
        groups=groups,
        keys=keys,
        scored={entry.job for entry in loaded.snapshot.scores.entries},
        showing=showing,
        rows=_ROWS if showing.group else wording.EXAMPLES,
    )


@functools.lru_cache(maxsize=4)
def _triage(folder: Path, by: str, stamps: object) -> tuple[Triage, list[str]]:
    """The triage and the keys to slice by. They are kept until the files' `stamps` change."""
    with database.reading(folder) as connection:
        examination = Examination(store := Reader(connection), [by] if by else [])
        readings = _stored_readings(folder / JOURNAL, store, examination.to_read())
    return examination.triage(readings), list(examination.keys)


def _stored_readings(folder: Path, store: Reader, jobs: list[str]) -> dict[str, Reading]:
    if not database.holds_run(folder):
        return {}
    with database.reading(folder) as connection:
        journal = Reader(connection)
        found = ((job, stored_reading(journal, job, store.transcript(job))) for job in jobs)
        return {job: reading for job, reading in found if reading}
