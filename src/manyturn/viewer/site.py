"""What every handler needs: the runs on view, their addresses, and a way to render a page."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, unquote, urlencode

import jinja2
import msgspec
from aiohttp import web
from msgspec import Meta

from manyturn.core.errors import InputError, ManyturnError
from manyturn.core.hashing import digest
from manyturn.files.shapes import convert
from manyturn.report.html.pages import overview
from manyturn.report.reading import ConversationView, read
from manyturn.report.scores import Selection
from manyturn.report.snapshot import RunSnapshot
from manyturn.review.labels import about
from manyturn.store import database
from manyturn.store.reader import Entry, Reader

log = logging.getLogger("manyturn")

T = TypeVar("T")
Count = Annotated[int, Meta(ge=0, le=10**9)]

_REVIEWER_COOKIE = "manyturn-reviewer"
_A_YEAR = 365 * 86_400
_RELOAD_WAIT = 0.4
"""Seconds that a page waits for a newer snapshot before it uses the last one."""


@dataclass(frozen=True)
class Links:
    """The URLs of one run. Each holds all that its page needs, so it can be shared."""

    name: str
    within: Selection = field(default_factory=Selection)
    """The list that the reader came from, which "next" and "previous" step through."""
    raw: bool = False

    def to(self, page: str = "", **query: object) -> str:
        given = {name: value for name, value in query.items() if value not in (None, "", False)}
        return f"/{quote(self.name, safe='')}/{page}" + f"?{urlencode(given)}" * bool(given)

    def listing(self, selection: Selection, **more: object) -> str:
        return self.to("conversations", **msgspec.to_builtins(selection) | more)

    def conversation(
        self, job: str, place: int = 0, turn: int | None = None, **more: object
    ) -> str:
        query = msgspec.to_builtins(self.within) | {"score": place, "raw": int(self.raw)} | more
        return self.to(f"conversations/{quote(job)}", **query) + f"#turn-{turn}" * bool(turn)

    def turns(self, view: ConversationView, first: int, last: int, blind: bool, prefix: str) -> str:
        page = f"conversations/{quote(view.state.job.id)}/turns"
        shown = {"blind": int(blind), "raw": int(self.raw), "prefix": prefix}
        return self.to(page, score=view.place, first=first, last=last, **shown)

    def shown(self, step: int) -> str:
        return self.to(f"steps/{step}")


@dataclass(frozen=True)
class LoadedRun:
    stamp: str
    snapshot: RunSnapshot
    overview: dict[str, Any]
    sample: list[Entry]
    """The scored entries, in one random order for all reviewers so that their labels overlap."""


class RunSource:
    """A snapshot of a run that follows its store, and never writes to it."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        self._loaded = self._read()
        self._renewal: asyncio.Task[None] | None = None

    async def loaded(self) -> LoadedRun:
        if self._stamp() != self._loaded.stamp:
            if self._renewal is None or self._renewal.done():
                self._renewal = asyncio.create_task(self._renew())
            await asyncio.wait([self._renewal], timeout=_RELOAD_WAIT)
        return self._loaded

    async def ask(self, question: Callable[[Reader], T]) -> T:
        """Reads the store in a thread, so that one slow page holds up no other."""

        def answer() -> T:
            with database.reading(self.folder) as connection:
                return question(Reader(connection))

        return await asyncio.to_thread(answer)

    async def _renew(self) -> None:
        try:
            self._loaded = await asyncio.to_thread(self._read)
        except ManyturnError as error:
            log.debug("Cannot read %s again: %s", self.folder, error)

    def _read(self) -> LoadedRun:
        stamp = self._stamp()
        with database.reading(self.folder) as connection:
            snapshot = RunSnapshot.of(self.folder, Reader(connection))
        scored = (entry for entry in snapshot.scores.entries if entry.value is not None)
        sample = sorted(scored, key=lambda entry: digest(snapshot.config.seed, about(entry)))
        return LoadedRun(stamp, snapshot, overview(snapshot, Links(self.name).listing), sample)

    def _stamp(self) -> str:
        changes = []
        for name in (database.FILE_NAME, f"{database.FILE_NAME}-wal"):
            with contextlib.suppress(OSError):
                if (found := (self.folder / name).stat()).st_size:
                    changes.append((found.st_size, found.st_mtime_ns))
        return digest(changes).hex()[:12]


@dataclass(frozen=True)
class Site:
    runs: Mapping[str, RunSource]
    cases: Mapping[str, Path]
    """Files and folders of made cases."""
    templates: jinja2.Environment


SITE = web.AppKey("site", Site)


def run_of(request: web.Request) -> RunSource:
    if (run := request.app[SITE].runs.get(request.match_info["name"])) is None:
        raise web.HTTPNotFound(text="No run of that name is on view.")
    return run


def parse(values: Mapping[str, Any], kind: type[T]) -> T:
    """A query or a form as a `kind`. A blank value counts as absent."""
    return convert({name: value for name, value in values.items() if value != ""}, kind)


async def view_of(run: RunSource, job: str, place: int) -> ConversationView:
    snapshot = (await run.loaded()).snapshot
    if (view := await run.ask(lambda store: read(snapshot, store, job, place))) is None:
        raise web.HTTPNotFound(text="This run has no such conversation.")
    return view


def page(request: web.Request, template: str, status: int = 200, /, **values: Any) -> web.Response:
    site, name = request.app[SITE], request.match_info.get("name")
    known = name in site.runs or name in site.cases
    usual = {"site": site, "links": Links(name) if name and known else None, "live": None}
    reviewer = unquote(request.cookies.get(_REVIEWER_COOKIE, ""))
    text = site.templates.get_template(template).render(usual | {"reviewer": reviewer} | values)
    return web.Response(text=text, status=status, content_type="text/html")


def redirect(place: str, reviewer: str) -> web.Response:
    """A redirect to follow a form, with a cookie that keeps the reviewer's name."""
    if not reviewer.strip():
        raise InputError("Give your name, so that reviewers can be told apart.")
    response = web.Response(status=303, headers={"Location": place})
    response.set_cookie(
        _REVIEWER_COOKIE, quote(reviewer.strip()), max_age=_A_YEAR, httponly=True, samesite="Lax"
    )
    return response


def download(text: str, name: str, kind: str) -> web.Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return web.Response(text=text, content_type=kind, headers=headers)
