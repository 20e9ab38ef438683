"""The page that shows a run's failed conversations in groups."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from aiohttp import web
from msgspec import Struct
from msgspec.structs import replace

from manyturn.report import triage as wording
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.triaging.groups import Examination, Finding, Group, Triage
from manyturn.triaging.helper import JOURNAL, Reading, stored_reading
from manyturn.viewer.cache import Answer
from manyturn.viewer.finding import Filter, scores_in
from manyturn.viewer.site import ROWS, Count, Links, LoadedRun, RunSource, page, parse, run_of

routes = web.RouteTableDef()


class _Showing(Struct, frozen=True):
    by: str = ""
    group: str = ""
    start: Count = 0


class Triaged(NamedTuple):
    triage: Triage
    keys: list[str]
    """All that the run can be sliced by."""

    def group(self, name: str | None) -> Group | None:
        return next((one for one in self.triage.groups if one.count and one.name == name), None)


@routes.get("/{name}/triage")
async def triage(request: web.Request) -> web.Response:
    run, showing = run_of(request), parse(request.query, _Showing)
    loaded = await run.loaded()
    answer = await triage_of(run, loaded, showing.by)
    values = {"loaded": loaded, "showing": showing, "live": loaded.live(answer)}
    if not answer.value:
        return page(request, "triage.html", **values, triage=None)
    if showing.group and not answer.value.group(showing.group):
        raise web.HTTPNotFound(text="This run has no such group.")
    found, size = answer.value.triage, ROWS if showing.group else wording.EXAMPLES
    groups = [group for group in found.groups if group.count and showing.group in ("", group.name)]

    def rows(group: Group) -> list[tuple[Finding, str | None]]:
        shown = replace(group, findings=group.findings[showing.start : showing.start + size])
        links = Links(run.name, Filter(group=group.name))
        addresses = {
            entry.job: links.conversation(entry.job, entry.place, finding.turn)
            for entry, finding in scores_in(shown, loaded.snapshot.scores)
        }
        return [(finding, addresses.get(finding.conversation)) for finding in shown.findings]

    return page(
        request,
        "triage.html",
        **values,
        triage=found,
        headline=wording.headline(found),
        explanation=wording.explanation(found) if found.conversations else "",
        notes=list(wording.notes(found)),
        slices=list(wording.slice_tables(found)),
        groups=[(group, rows(group)) for group in groups],
        keys=answer.value.keys,
        size=size,
    )


async def triage_of(run: RunSource, loaded: LoadedRun, by: str = "") -> Answer[Triaged]:
    """The triage, which is kept until the run or a helper's readings of it change."""
    journals = (run.folder / JOURNAL).glob(database.FILE_NAME)
    stamp = loaded.stamp, *(file.stat().st_mtime_ns for file in journals)
    return await run.triages.get(by, stamp, partial(_triage, run.folder, by), loaded.patience)


def _triage(folder: Path, by: str) -> Triaged:
    with database.reading(folder) as connection:
        examination = Examination(store := Reader(connection), [by] if by else [])
        readings = _stored_readings(folder / JOURNAL, store, examination.to_read())
    return Triaged(examination.triage(readings), list(examination.keys))


def _stored_readings(folder: Path, store: Reader, jobs: list[str]) -> dict[str, Reading]:
    if not database.holds_run(folder):
        return {}
    with database.reading(folder) as connection:
        journal = Reader(connection)
        found = ((job, stored_reading(journal, job, store.transcript(job))) for job in jobs)
        return {job: reading for job, reading in found if reading}
