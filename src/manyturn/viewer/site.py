"""What every handler needs: the runs on view, their addresses, and a way to render a page."""

import asyncio
import contextlib
import itertools
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import quote, unquote, urlencode

import jinja2
import msgspec
from aiohttp import web
from msgspec import Meta

from manyturn.core.errors import InputError
from manyturn.core.hashing import digest
from manyturn.files.shapes import convert
from manyturn.report.html.pages import overview
from manyturn.report.reading import ConversationView, read
from manyturn.report.scores import Selection
from manyturn.report.snapshot import RunSnapshot
from manyturn.review import labels
from manyturn.review.made import read_made
from manyturn.store import database
from manyturn.store.reader import Entry, Reader
from manyturn.viewer.cache import PATIENCE, Answer, Cache, Cached
from manyturn.viewer.finding import Filter

T = TypeVar("T")
Count = Annotated[int, Meta(ge=0, le=10**9)]

ROWS = 50
"""The rows on one page of a list."""
_REVIEWER_COOKIE = "manyturn-reviewer"
_A_YEAR = 365 * 86_400
_LOG = f"{database.FILE_NAME}-wal"
_QUIET_SECONDS = 120
"""An unfinished run that has written nothing for this long counts as stopped."""
_LARGE_RUN = 5000
"""From this many scores, a page does not wait for slow work, and fills itself in later."""
_ANSWERS_KEPT, _TRIAGES_KEPT, _COMPARISONS_KEPT = 16, 4, 3

AGAIN = "again"
"""As a page's `live` stamp: the page keeps loading itself, and shows what has changed."""


@dataclass(frozen=True)
class Links:
    """The URLs of one run. Each holds all that its page needs, so it can be shared."""

    name: str
    within: Selection = field(default_factory=Filter)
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
    state: Literal["finished", "running", "stopped"]
    played: int
    planned: int
    lost: int
    cases: frozenset[tuple[str, str]]
    """Each case with each setting that it is played in."""

    @property
    def patience(self) -> float | None:
        return PATIENCE if len(self.snapshot.scores.entries) >= _LARGE_RUN else None

    def live(self, *answers: Answer[Any]) -> str:
        """The `live` stamp of a page that shows this run and these answers."""
        return self.stamp if all(answer.is_current for answer in answers) else AGAIN


class RunSource:
    """A snapshot of a run that follows its store, and never writes to it."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.folder = name, folder
        self.latest: Cached[LoadedRun] = Cached()
        self._answers = Cache(_ANSWERS_KEPT)
        self.triages = Cache(_TRIAGES_KEPT)

    @property
    def started(self) -> str | None:
        loaded = self.latest.value
        return loaded.snapshot.summary.launches[0].started if loaded else None

    async def refresh(self, patience: float | None = PATIENCE) -> None:
        await self.latest.renew(self._stamp(), self._read, patience)

    async def loaded(self) -> LoadedRun:
        """The latest snapshot that could be read. Only the first is waited for in full."""
        await self.refresh(PATIENCE if self.latest.value else None)
        if self.latest.value is None:
            raise self.latest.error or InputError(f"{self.folder} cannot be read yet.")
        return self.latest.value

    async def ask(self, question: Callable[[Reader], T]) -> T:
        """Reads the store in a thread, so that one slow page holds up no other."""
        return await asyncio.to_thread(self._answer, question)

    async def ask_once(
        self, loaded: LoadedRun, key: Hashable, question: Callable[[Reader], T], uses: Hashable = ()
    ) -> Answer[T]:
        """As `ask`, with the answer kept until the run, its labels or `uses` change."""
        stamp = loaded.stamp, self._written(labels.FILE_NAME), uses
        return await self._answers.get(key, stamp, lambda: self._answer(question), loaded.patience)

    def _answer(self, question: Callable[[Reader], T]) -> T:
        with database.reading(self.folder) as connection:
            return question(Reader(connection))

    def _read(self) -> LoadedRun:
        stamp, is_live = self._stamp(), self._is_being_written()
        snapshot, (played, planned) = self._answer(
            lambda store: (RunSnapshot.of(self.folder, store), store.progress())
        )
        scored = (entry for entry in snapshot.scores.entries if entry.value is not None)
        sample = sorted(scored, key=lambda entry: digest(snapshot.config.seed, labels.about(entry)))
        return LoadedRun(
            stamp,
            snapshot,
            overview(snapshot, Links(self.name).listing),
            sample,
            state="finished" if snapshot.summary.complete else "running" if is_live else "stopped",
            played=played,
            planned=planned,
            lost=len(snapshot.scores.select(Selection(outcome="lost"))),
            cases=frozenset((entry.unit.case, entry.setting) for entry in snapshot.scores.entries),
        )

    def _stamp(self) -> str:
        changes = self._written(database.FILE_NAME), self._written(_LOG), self._is_being_written()
        return digest(changes).hex()[:12]

    def _is_being_written(self) -> bool:
        """Looks at the log, which a writer empties as it ends. Trying its lock could block it."""
        log = self._written(_LOG)
        return log is not None and time.time() - log[1] < _QUIET_SECONDS

    def _written(self, name: str) -> tuple[int, float] | None:
        """The size and time of one of the run's files, unless it is empty or absent."""
        with contextlib.suppress(OSError):
            if (found := (self.folder / name).stat()).st_size:
                return found.st_size, found.st_mtime
        return None


class Site:
    """What is on view. Folders of runs are watched, so runs come and go without a restart."""

    def __init__(self, paths: Sequence[Path], templates: jinja2.Environment) -> None:
        self.templates, self.comparisons = templates, Cache(_COMPARISONS_KEPT)
        self.launch = time.time_ns()
        """Part of the address of each style sheet and script, so that a browser may keep them."""
        self.runs: dict[str, RunSource] = {}
        self.cases: dict[str, Path] = {}
        """Files and folders of made cases."""
        self.watched = [path for path in paths if _runs_in(path)]
        self.named = [path for path in dict.fromkeys(paths) if path not in self.watched]
        for path in self.named:
            self._add(path)
        self.rescan()

    def rescan(self) -> None:
        present = [*self.named, *(run for folder in self.watched for run in _runs_in(folder))]
        self.runs = {name: run for name, run in self.runs.items() if run.folder in present}
        known = {*self.named, *(run.folder for run in self.runs.values())}
        for path in dict.fromkeys(present):
            if path not in known and database.holds_run(path):
                self._add(path)

    def _add(self, path: Path) -> None:
        stem = path.resolve().name
        names = (stem + f"-{number}" * (number > 1) for number in itertools.count(1))
        name = next(name for name in names if name not in self.runs and name not in self.cases)
        if database.holds_run(path):
            self.runs[name] = RunSource(name, path)
        else:
            read_made(path)
            self.cases[name] = path


def _runs_in(path: Path) -> list[Path]:
    """The runs inside a folder of runs, except the `.work` journals of generated cases."""
    inner = [] if database.holds_run(path) or not path.is_dir() else sorted(path.iterdir())
    return [run for run in inner if database.holds_run(run) and not run.name.endswith(".work")]


SITE = web.AppKey("site", Site)


def run_of(request: web.Request, name: str | None = None) -> RunSource:
    """The run of this name, or by default the one that the address begins with."""
    site, name = request.app[SITE], name or request.match_info["name"]
    if name not in site.runs:
        site.rescan()
    if name not in site.runs:
        raise web.HTTPNotFound(text="No run of that name is on view.")
    return site.runs[name]


def links_of(request: web.Request) -> Links:
    """The run's links, which keep the filter and search of the list that the reader came from."""
    return Links(request.match_info["name"], parse(request.query, Filter))


def parse(values: Mapping[str, Any], kind: type[T]) -> T:
    """A query or a form as a `kind`. A blank value counts as absent."""
    return convert({name: value for name, value in values.items() if value != ""}, kind)


async def view_of(run: RunSource, job: str, place: int) -> ConversationView:
    if (view := await run.ask(lambda store: read(store, job, place))) is None:
        raise web.HTTPNotFound(text="This run has no such conversation.")
    return view


def reviewer_of(request: web.Request) -> str:
    return unquote(request.cookies.get(_REVIEWER_COOKIE, ""))


def page(request: web.Request, template: str, status: int = 200, /, **values: Any) -> web.Response:
    site, name = request.app[SITE], request.match_info.get("name")
    known = name in site.runs or name in site.cases
    usual = {"site": site, "links": Links(name) if name and known else None, "live": None}
    reviewer = reviewer_of(request)
    text = site.templates.get_template(template).render(usual | {"reviewer": reviewer} | values)
    return web.Response(text=text, status=status, content_type="text/html")


def uncached(response: web.Response) -> web.Response:
    """Makes Back load the page again, so that it shows what is saved now."""
    response.headers["Cache-Control"] = "no-store"
    return response


def require_name(reviewer: str) -> str:
    if not (name := " ".join(reviewer.split())):
        raise InputError("Give your name, so that reviewers can be told apart.")
    return name


def redirect(place: str, reviewer: str) -> web.Response:
    """A redirect to follow a form, with a cookie that keeps the reviewer's name."""
    response = web.Response(status=303, headers={"Location": place})
    response.set_cookie(
        _REVIEWER_COOKIE, quote(reviewer), max_age=_A_YEAR, httponly=True, samesite="Lax"
    )
    return response


def download(text: str, name: str, kind: str) -> web.Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return web.Response(text=text, content_type=kind, headers=headers)
