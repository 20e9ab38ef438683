"""The pages that only read a run."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import Annotated, NamedTuple

from aiohttp import web
from msgspec import Meta, Struct

from manyturn.diagnosis.experiments import EXPERIMENTS
from manyturn.report.charts.forms import timeline
from manyturn.report.export import scores_to_csv
from manyturn.report.html.pages import at_both_widths, to_html
from manyturn.report.reading import ConversationView, TurnGroup, at_once, read
from manyturn.report.scores import ScoreTable
from manyturn.report.snapshot import RunSnapshot
from manyturn.store.reader import Entry, Reader
from manyturn.viewer import labelling
from manyturn.viewer.cache import Answer
from manyturn.viewer.finding import Filter, Found, Ratings, Snippet, find, read_ratings, snippet
from manyturn.viewer.site import (
    ROWS,
    Count,
    Links,
    LoadedRun,
    RunSource,
    download,
    page,
    parse,
    run_of,
    uncached,
    view_of,
)
from manyturn.viewer.triaging import triage_of

routes = web.RouteTableDef()


class _Listing(Struct, frozen=True):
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

    name: str
    """Its setting, or its experiment."""
    title: str
    job: str
    place: int
    value: float | None


class ListRow(NamedTuple):
    entry: Entry
    reason: str
    snippet: Snippet | None


@routes.get("/{name}/")
async def overview(request: web.Request) -> web.Response:
    run = run_of(request)
    loaded = await run.loaded()
    entries = loaded.snapshot.scores.entries
    reviewing = run.ask_once(
        loaded, "review", lambda store: labelling.for_overview(run.folder, store, entries)
    )
    review, ratings = await asyncio.gather(reviewing, _ratings(run, loaded))
    return page(
        request,
        "run.html",
        **loaded.overview,
        loaded=loaded,
        review=review.value or [],
        thumbs_down=sum(any(one.is_down for one in own) for own in (ratings.value or {}).values()),
        live=loaded.live(review, ratings),
    )


@routes.get("/{name}/stamp")
async def stamp(request: web.Request) -> web.Response:
    return web.Response(text=(await run_of(request).loaded()).stamp)


@routes.get("/{name}/conversations")
async def conversations(request: web.Request) -> web.Response:
    run, start = run_of(request), parse(request.query, _Listing).start
    wanted, loaded = parse(request.query, Filter), await run.loaded()
    ratings, listed = await _listed(run, loaded, wanted)

    def rows(store: Reader) -> list[ListRow]:
        if not (found := listed.value):
            return []
        return [_row(store, found, entry, wanted.q) for entry in found.entries[start:][:ROWS]]

    return page(
        request,
        "conversations.html",
        loaded=loaded,
        snapshot=loaded.snapshot,
        links=Links(run.name, wanted),
        wanted=wanted,
        experiment=EXPERIMENTS.get(wanted.experiment or ""),
        found=listed.value,
        ratings=ratings.value or {},
        rows=await run.ask(rows),
        start=start,
        size=ROWS,
        live=loaded.live(ratings, listed),
    )


@routes.get("/{name}/conversations/{job}")
async def conversation(request: web.Request) -> web.Response:
    run, showing = run_of(request), parse(request.query, _Showing)
    wanted, loaded = parse(request.query, Filter), await run.loaded()
    snapshot, job = loaded.snapshot, request.match_info["job"]
    links = Links(run.name, wanted, showing.raw)
    view = await view_of(run, job, showing.score)
    ratings, listed = await _listed(run, loaded, wanted)
    _mark_rated(view, ratings)

    def gather(store: Reader) -> dict[str, object]:
        entries = snapshot.scores.by_job.get(job, ())
        entry = next((entry for entry in entries if entry.place == showing.score), None)
        companions = _companions(snapshot.scores, store, entry) if entry else []
        companions_first = sorted(companions, key=lambda other: other.name != wanted.experiment)
        companion = next((one for one in companions_first if showing.beside in ("", one.job)), None)
        has_timeline = view.is_interleaved and not view.asks_apart
        drawn = has_timeline and timeline(view, lambda *at: links.conversation(job, *at))
        return {
            "view": view,
            "entry": entry,
            "companions": companions,
            "companion": companion,
            "beside": companion and read(store, companion.job, companion.place),
            "timeline": drawn and at_both_widths(drawn),
            "found": listed.value,
            "neighbours": _neighbours(listed.value.entries if listed.value else [], entry),
            "ratings": (ratings.value or {}).get(job, ()),
            **labelling.for_conversation(run.folder, store, entry),
        }

    is_settled = view.state.status == "done" and listed.value is not None
    live = None if is_settled else loaded.live(listed)
    values = {"snapshot": snapshot, "links": links, "showing": showing, "live": live}
    return uncached(page(request, "conversation.html", **values, **await run.ask(gather)))


@routes.get("/{name}/conversations/{job}/turns")
async def turns(request: web.Request) -> web.Response:
    """The turns inside a fold, loaded when it is opened."""
    run, showing = run_of(request), parse(request.query, _Showing)
    view = await view_of(run, request.match_info["job"], showing.score)
    _mark_rated(view, await _ratings(run, await run.loaded()))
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


async def _ratings(run: RunSource, loaded: LoadedRun) -> Answer[Ratings]:
    return await run.ask_once(loaded, "ratings", lambda store: read_ratings(run.folder, store))


def _mark_rated(view: ConversationView, ratings: Answer[Ratings]) -> None:
    """The stored chat has its latest ratings, which may hide an earlier thumbs-down."""
    given = dict((ratings.value or {}).get(view.state.job.id, ()))
    for turn in view.turns:
        turn.rating = given.get(turn.number, turn.rating)


async def _listed(
    run: RunSource, loaded: LoadedRun, wanted: Filter
) -> tuple[Answer[Ratings], Answer[Found]]:
    """The users' ratings, and the scores that pass the filter."""
    ratings = await _ratings(run, loaded)
    triaged = await triage_of(run, loaded) if wanted.group else Answer(None, None, is_current=True)
    if ratings.value is None or (wanted.group and triaged.value is None):
        return ratings, Answer(None, None, is_current=False)
    group = triaged.value.group(wanted.group) if triaged.value else None
    question = partial(find, loaded.snapshot.scores, ratings.value, group, wanted)
    listed = await run.ask_once(loaded, wanted, question, uses=(ratings.stamp, triaged.stamp))
    return ratings, listed._replace(is_current=listed.is_current and triaged.is_current)


def _row(store: Reader, found: Found, entry: Entry, text: str) -> ListRow:
    scores = store.scores(entry.job)[entry.place : entry.place + 1]
    mention = found.mentions.get(entry)
    turn = store.turn(entry.job, mention.first) if mention else None
    cause = found.findings.get(entry) or next(iter(scores), None)
    return ListRow(entry, cause.reason if cause else "", snippet(turn, text) if turn else None)


def _companions(scores: ScoreTable, store: Reader, entry: Entry) -> list[Companion]:
    found = []
    if other := scores.counterpart(entry):
        found.append(Companion(other.setting, other.setting, other.job, other.place, other.value))
    for job, score in store.experiments_on(entry.job):
        if job.setting in EXPERIMENTS and job.repeat == 1 and score.unit == entry.unit:
            title = EXPERIMENTS[job.setting].change
            found.append(Companion(job.setting, title, job.id, 0, score.value))
    return found


def _neighbours(entries: Sequence[Entry], entry: Entry | None) -> dict[str, object]:
    if entry not in entries or entry is None:
        return {}
    at = entries.index(entry)
    return {
        "at": at + 1,
        "page": at - at % ROWS,
        "total": len(entries),
        "previous": entries[at - 1] if at else None,
        "next": entries[at + 1] if at + 1 < len(entries) else None,
    }
