"""The pages that compare a run with an earlier one, or two agents of one run."""

import asyncio
from collections.abc import Sequence
from typing import Any

import msgspec
from aiohttp import web
from msgspec import Struct

from manyturn.core.errors import InputError
from manyturn.report.comparison import differences
from manyturn.report.comparison.changes import TITLES, Direction, Example, RunChanges
from manyturn.report.html.comparison import comparison_to_html, comparison_values
from manyturn.viewer.cache import Answer
from manyturn.viewer.site import (
    AGAIN,
    ROWS,
    SITE,
    Count,
    Links,
    RunSource,
    Site,
    download,
    page,
    parse,
    run_of,
)

routes = web.RouteTableDef()


class Sides(Struct, frozen=True, omit_defaults=True):
    """What to compare the address's run with. Without agents, they pair up as in `compare`."""

    old: str = ""
    old_agent: str = ""
    new_agent: str = ""


class _Listing(Struct, frozen=True):
    only: Direction | None = None
    start: Count = 0


class _Opened(Struct, frozen=True):
    task: str | None = None
    case: str = ""
    turn: int | None = None


def earlier(site: Site, name: str) -> str | None:
    """The last run before this one that scored some of its cases: as named, or else by date."""
    if not ((run := site.runs.get(name)) and (own := run.latest.value)):
        return None
    runs = list(site.runs.values())
    if site.watched:
        runs.sort(key=lambda other: other.started or "")
    for other in reversed(runs[: runs.index(run)]):
        if (then := other.latest.value) and then.sample:
            is_same_suite = then.snapshot.config.suite == own.snapshot.config.suite
            if is_same_suite and not then.cases.isdisjoint(own.cases):
                return other.name
    return None


@routes.get("/{name}/compare")
async def compare(request: web.Request) -> web.Response:
    run, sides = run_of(request), parse(request.query, Sides)
    await run.loaded()
    if not sides.old and (old := earlier(request.app[SITE], run.name)):
        raise web.HTTPFound(Links(run.name).to("compare", old=old))
    return await changes_page(request, run, sides)


async def changes_page(request: web.Request, new: RunSource, sides: Sides) -> web.Response:
    values: dict[str, Any] = {"changes": None, "problem": None, "old": None}
    await new.loaded()
    if sides.old:
        values["old"] = old = run_of(request, sides.old)
        try:
            changes = (await _changes(request, old, new, sides)).value
        except InputError as error:
            values["problem"] = str(error)
        else:
            values |= comparison_values(changes) if changes else {}
    listing = parse(request.query, _Listing)
    return page(
        request,
        "compare.html",
        **values,
        **_addresses(new, sides),
        new=new,
        old_links=Links(sides.old),
        listing=listing,
        size=ROWS,
        live=AGAIN,
    )


@routes.get("/{name}/compare.html")
async def export_comparison(request: web.Request) -> web.Response:
    new, sides = run_of(request), parse(request.query, Sides)
    old = run_of(request, sides.old)
    changes = (await _changes(request, old, new, sides, wait=True)).value
    assert changes
    text = await asyncio.to_thread(comparison_to_html, changes)
    return download(text, f"{old.name}-to-{new.name}.html", "text/html")


@routes.get("/{name}/compare/{job}")
async def before_and_after(request: web.Request) -> web.Response:
    new, sides, opened = run_of(request), parse(request.query, Sides), parse(request.query, _Opened)
    old = run_of(request, sides.old)
    if not (changes := (await _changes(request, old, new, sides)).value):
        return await changes_page(request, new, sides)  # It loads this address until it is ready.
    direction, at = _place(changes, request.match_info["job"], opened)
    examples = changes.examples[direction]
    example = examples[at]
    before = await old.ask(lambda store: example.read(example.old_job, store))
    after = await new.ask(lambda store: example.read(example.new_job, store))
    return page(
        request,
        "before_and_after.html",
        **_addresses(new, sides),
        changes=changes,
        example=example,
        before=before,
        after=after,
        old_links=Links(old.name),
        direction=direction,
        title=TITLES[direction],
        examples=examples,
        at=at,
        size=ROWS,
    )


def _addresses(new: RunSource, sides: Sides) -> dict[str, object]:
    links, query = Links(new.name), msgspec.to_builtins(sides)

    def address(page: str = "compare", **more: object) -> str:
        return links.to(page, **query | more)

    def open_example(example: Example) -> str:
        change = example.change
        which = {"task": change.place.task, "case": change.case, "turn": change.turn}
        return address(f"compare/{example.new_job}", **which)

    return {"links": links, "sides": sides, "address": address, "open_example": open_example}


async def _changes(
    request: web.Request, old: RunSource, new: RunSource, sides: Sides, wait: bool = False
) -> Answer[RunChanges]:
    """The comparison. With `wait`, a first one is waited for even if the runs are large."""
    then, now = await old.loaded(), await new.loaded()
    agents = _agents(sides, then.snapshot.scores.agents, now.snapshot.scores.agents)
    if old is new and len(set(agents)) != 2:
        raise InputError("Choose another run, or two different agents of this one.")

    def compute() -> RunChanges:
        stored = [differences.read(run.folder) for run in dict.fromkeys((old, new))]
        return RunChanges.of(differences.line_up(stored, agents))

    cache, key, stamp = request.app[SITE].comparisons, (new.name, sides), (then.stamp, now.stamp)
    answer = await cache.get(key, stamp, compute, then.patience or now.patience)
    return await cache.get(key, stamp, compute, None) if wait and not answer.value else answer


def _agents(sides: Sides, old: Sequence[str], new: Sequence[str]) -> list[str]:
    """If one side names an agent, the other takes the same one, or else its first."""
    if not (named := sides.old_agent or sides.new_agent):
        return []
    chosen = ((sides.old_agent, old), (sides.new_agent, new))
    return [
        own or (named if named in present else next(iter(present), "")) for own, present in chosen
    ]


def _place(changes: RunChanges, job: str, opened: _Opened) -> tuple[Direction, int]:
    for direction, examples in changes.examples.items():
        for at, (change, _, new_job) in enumerate(examples):
            is_its_job = job == new_job or job in change.new.marks
            if is_its_job and opened == _Opened(change.place.task, change.case, change.turn):
                return direction, at
    raise web.HTTPNotFound(text="That score does not differ between these runs.")
