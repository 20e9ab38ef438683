"""The page on which a person accepts, edits or rejects one made case."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from aiohttp import web
from msgspec import Meta, Struct

from manyturn.core.errors import InputError
from manyturn.review import made
from manyturn.review.made import Made
from manyturn.viewer.site import (
    SITE,
    Count,
    Links,
    page,
    parse,
    redirect,
    require_name,
    reviewer_of,
    uncached,
)


class _Form(Struct, frozen=True):
    item: Count = 0
    """The case's number, from 1."""
    saved: Count = 0
    """The number of the case that was decided just before."""
    version: str = ""
    reviewer: Annotated[str, Meta(max_length=100)] = ""
    note: Annotated[str, Meta(max_length=20_000)] = ""
    action: str = ""


def show_case(request: web.Request) -> web.Response:
    cases, asked = _cases(request), parse(request.query, _Form)
    if max(asked.item, asked.saved) > len(cases):
        raise web.HTTPNotFound(text=f"There are only {len(cases):,} cases.")
    return _page(request, cases, asked.item or _next_undecided(cases, 0), saved=asked.saved)


async def decide(request: web.Request) -> web.Response:
    form = await request.post()
    fields, cases = parse(form, _Form), _cases(request)
    if not 0 < fields.item <= len(cases):
        raise web.HTTPNotFound(text=f"There are only {len(cases):,} cases.")
    case, undo = cases[fields.item - 1], fields.action == "undo"
    texts = {key.removeprefix("text."): str(form[key]) for key in form if key.startswith("text.")}
    note = fields.note.replace("\r\n", "\n").strip()
    try:
        reviewer = require_name(fields.reviewer)
        if case.version != fields.version:
            raise InputError("This case has changed since you opened it. Check it, and save again.")
        if undo:
            made.undo(case)
        else:
            made.decide(case, fields.action != "reject", texts, reviewer, note)
    except InputError as error:
        return _page(request, cases, fields.item, problem=str(error), reviewer=fields.reviewer)
    onward = fields.item if undo else _next_undecided(cases, fields.item) or None
    address = Links(request.match_info["name"]).to("review", item=onward, saved=fields.item)
    return redirect(address, reviewer)


def _cases(request: web.Request) -> list[Made]:
    return made.read_made(request.app[SITE].cases[request.match_info["name"]])


def _next_undecided(cases: Sequence[Made], after: int) -> int:
    """The number of another undecided case: a later one if there is any. 0 if there is none."""
    numbers = (*range(after + 1, len(cases) + 1), *range(1, after))
    return next((number for number in numbers if not cases[number - 1].decision), 0)


def _page(
    request: web.Request,
    cases: Sequence[Made],
    number: int,
    saved: int = 0,
    problem: str = "",
    reviewer: str = "",
) -> web.Response:
    response = page(
        request,
        "made.html",
        400 if problem else 200,
        cases=cases,
        number=number,
        saved=saved,
        problem=problem,
        reviewer=reviewer or reviewer_of(request),
        undecided=_next_undecided(cases, number),
        tally=Counter(case.decision or "waiting" for case in cases),
    )
    return uncached(response)
