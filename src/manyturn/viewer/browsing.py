"""The pages that only read a run."""

import time
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from aiohttp import web
from markupsafe import Markup
from msgspec import Meta, Struct

from manyturn.diagnosis.experiments import EXPERIMENTS
from manyturn.report.charts.forms import timeline
from manyturn.report.export import scores_to_csv
from manyturn.report.html.pages import to_html
from manyturn.report.reading import TurnGroup, at_once, read
from manyturn.report.scores import ScoreTable, Selection
from manyturn.report.snapshot import RunSnapshot
from manyturn.store.reader import Entry, Reader
from manyturn.viewer import labelling
from manyturn.viewer.site import Count, Links, download, page, parse, run_of, view_of

routes = web.RouteTableDef()

_ROWS = 50
_SEARCH_SECONDS, _SEARCHED_AT_ONCE = 0.5, 400


class _Listing(Struct, frozen=True):
    q: Annotated[str, Meta(max_length=500)] = ""
    start: Count = 0


class _Showing(Struct, frozen=True):
    score: Count = 0
    beside: str = ""
    raw: bool = False
    saved: str = ""
    first: Count = 1
    last: Count = 0
    blind: bool = False
    prefix: Annotated[str, Meta(pattern="^(beside-)?$")] = ""


class Companion(NamedTuple):
    """Another conversation that can be shown beside this one."""

    title: str
    job: str
    place: int
    value: float | None


@routes.get("/{name}/")
async def overview(request: web.Request) -> web.Response:
    run = run_of(request)
    loaded = await run.loaded()
    entries = loaded.snapshot.scores.entries
    blocks = await run.ask(lambda store: labelling.for_overview(run.folder, store, entries))
    return page(request, "run.html", **loaded.overview, review=blocks, live=loaded.stamp)


@routes.get("/{name}/stamp")
async def stamp(request: web.Request) -> web.Response:
    return web.Response(text=(await run_of(request).loaded()).stamp)


@routes.get("/{name}/conversations")
async def conversations(request: web.Request) -> web.Response:
    run = run_of(request)
    selection, listing = parse(request.query, Selection), parse(request.query, _Listing)
    loaded = await run.loaded()
    chosen = loaded.snapshot.scores.select(selection)

    def rows(store: Reader) -> tuple[list[tuple[Entry, str]], int]:
        found, stop = _matching(store, chosen, listing)
        scores = (store.scores(entry.job)[entry.place : entry.place + 1] for entry in found)
        reasons = (own[0].reason if own else "" for own in scores)
        return list(zip(found, reasons, strict=True)), stop

    found, stop = await run.ask(rows)
    return page(
        request,
        "conversations.html",
        snapshot=loaded.snapshot,
        links=Links(run.name, selection),
        selection=selection,
        everything=Selection(),
        listing=listing,
        rows=found,
        total=len(chosen),
        stop=stop,
        size=_ROWS,
        live=loaded.stamp,
    )


@routes.get("/{name}/conversations/{job}")
async def conversation(request: web.Request) -> web.Response:
    run, showing = run_of(request), parse(request.query, _Showing)
    loaded = await run.loaded()
    snapshot, job = loaded.snapshot, request.match_info["job"]
    links = Links(run.name, parse(request.query, Selection), showing.raw)
    view = await view_of(run, job, showing.score)

    def gather(store: Reader) -> dict[str, object]:
        entries = snapshot.scores.by_job.get(job, ())
        entry = next((entry for entry in entries if entry.place == showing.score), None)
        companions = _companions(snapshot.scores, store, entry) if entry else []
        wanted = (other for other in companions if showing.beside in ("", other.job))
        companion = next(wanted, None)
        is_woven = view.is_interleaved and not view.asks_apart
        drawn = is_woven and timeline(view, lambda *at: links.conversation(job, *at))
        return {
            "view": view,
            "entry": entry,
            "companions": companions,
            "companion": companion,
            "beside": companion and read(snapshot, store, companion.job, companion.place),
            "timeline": Markup(drawn or ""),
            "neighbours": _neighbours(snapshot.scores.select(links.within), entry),
            **labelling.for_conversation(run.folder, store, entry),
            "live": None if view.state.status == "done" else loaded.stamp,
        }

    shown = await run.ask(gather)
    values = {"snapshot": snapshot, "links": links, "showing": showing}
    return page(request, "conversation.html", **values, **shown)


@routes.get("/{name}/conversations/{job}/turns")
async def turns(request: web.Request) -> web.Response:
    """The turns inside a fold, loaded when it is opened."""
    run, showing = run_of(request), parse(request.query, _Showing)
    view = await view_of(run, request.match_info["job"], showing.score)
    folded = view.turns[showing.first - 1 : showing.last]
    links = Links(run.name, raw=showing.raw)
    shown = max(1, at_once(folded))
    parts = {"turns": folded[:shown], "rest": TurnGroup(folded[shown:], "more")}
    return page(request, "turns.html", view=view, showing=showing, links=links, **parts)


@routes.get(r"/{name}/steps/{step:\d{1,15}}")
async def shown_to_the_model(request: web.Request) -> web.Response:
    step = int(request.match_info["step"])
    messages = await run_of(request).ask(lambda store: store.request(step))
    return page(request, "shown.html", messages=messages)


@routes.get("/{name}/report.html")
async def report(request: web.Request) -> web.Response:
    run = run_of(request)
    text = await run.ask(lambda store: to_html(RunSnapshot.of(run.folder, store), store))
    return download(text, f"{run.name}.html", "text/html")


@routes.get("/{name}/scores.csv")
async def export_scores(request: web.Request) -> web.Response:
    run = run_of(request)
    return download(await run.ask(scores_to_csv), f"{run.name}-scores.csv", "text/csv")


def _matching(
    store: Reader, entries: Sequence[Entry], listing: _Listing
) -> tuple[list[Entry], int]:
    """A page of matches, and the index to go on from. A long search returns early."""
    at, text = listing.start, listing.q.strip()
    if not text:
        return list(entries[at : at + _ROWS]), min(len(entries), at + _ROWS)
    found: list[Entry] = []
    deadline = time.monotonic() + _SEARCH_SECONDS
    while at < len(entries) and time.monotonic() < deadline:
        batch = entries[at : at + _SEARCHED_AT_ONCE]
        jobs = store.jobs_saying(text, {entry.job for entry in batch})
        for entry in batch:
            at += 1
            if entry.job in jobs or text.casefold() in entry.unit.case.casefold():
                found.append(entry)
            if len(found) == _ROWS:
                return found, at
    return found, at


def _companions(scores: ScoreTable, store: Reader, entry: Entry) -> list[Companion]:
    other = scores.counterpart(entry)
    found = [Companion(other.setting, other.job, other.place, other.value)] if other else []
    for job, score in store.experiments_on(entry.job):
        if job.setting in EXPERIMENTS and job.repeat == 1 and score.unit == entry.unit:
            found.append(Companion(EXPERIMENTS[job.setting].change, job.id, 0, score.value))
    return found


def _neighbours(entries: Sequence[Entry], entry: Entry | None) -> dict[str, object]:
    if entry not in entries or entry is None:
        return {}
    at = entries.index(entry)
    return {
        "at": at + 1,
        "total": len(entries),
        "previous": entries[at - 1] if at else None,
        "next": entries[at + 1] if at + 1 < len(entries) else None,
    }
