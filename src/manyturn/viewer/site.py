"""What every handler needs: the things on view, the request's parts, and a way to answer."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, unquote

import jinja2
from aiohttp import web
from msgspec import Meta

from manyturn.core.errors import InputError
from manyturn.files.shapes import convert
from manyturn.report.reading import Reading, read
from manyturn.viewer.links import Links
from manyturn.viewer.source import RunSource

T = TypeVar("T")
Count = Annotated[int, Meta(ge=0, le=10**9)]

_REVIEWER = "manyturn-reviewer"
_A_YEAR = 365 * 86_400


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


def given(values: Mapping[str, Any], kind: type[T]) -> T:
    """A query or a form, in which a blank is the same as nothing."""
    return convert({name: value for name, value in values.items() if value != ""}, kind)


async def reading_of(run: RunSource, job: str, place: int) -> Reading:
    snapshot = (await run.loaded()).snapshot
    if (reading := await run.ask(lambda store: read(snapshot, store, job, place))) is None:
        raise web.HTTPNotFound(text="This run has no such conversation.")
    return reading


def reviewer_of(request: web.Request) -> str:
    return unquote(request.cookies.get(_REVIEWER, ""))


def page(request: web.Request, template: str, status: int = 200, /, **values: Any) -> web.Response:
    site, name = request.app[SITE], request.match_info.get("name")
    known = name in site.runs or name in site.cases
    usual = {"site": site, "links": Links(name) if name and known else None, "live": None}
    text = site.templates.get_template(template).render(
        usual | {"reviewer": reviewer_of(request)} | values
    )
    return web.Response(text=text, status=status, content_type="text/html")


def onward(place: str, reviewer: str) -> web.Response:
    """After a form. The reviewer's name is kept for the next one."""
    if not reviewer.strip():
        raise InputError("Give your name, so that reviewers can be told apart.")
    response = web.Response(status=303, headers={"Location": place})
    response.set_cookie(
        _REVIEWER, quote(reviewer.strip()), max_age=_A_YEAR, httponly=True, samesite="Lax"
    )
    return response


def download(text: str, name: str, kind: str) -> web.Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return web.Response(text=text, content_type=kind, headers=headers)
