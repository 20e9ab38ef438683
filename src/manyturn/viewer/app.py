"""The viewer's server: who may talk to it, what its pages may do, and its top-level routes."""

import asyncio
import contextlib
import ipaddress
import secrets
import socket
from collections.abc import AsyncIterator, Sequence
from importlib import resources
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from manyturn.core.errors import InputError, ManyturnError
from manyturn.report.html.pages import style_sheet, templates
from manyturn.viewer import browsing, comparing, labelling, reviewing, triaging
from manyturn.viewer.site import AGAIN, SITE, Links, Site, page

_USUAL_PORT = 7575
_PORTS_TRIED = 20
_LARGEST_FORM = 8 * 2**20
_TOKEN = "token"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}
_CACHED_FOR_A_DAY = {"Cache-Control": "private, max-age=86400"}


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def _guard(token: str | None) -> Middleware:
    """Refuses other sites. With no token, the host must be loopback, to stop DNS rebinding."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if token:
            _require_token(request, token)
        elif not _is_loopback(_host_of(request)):
            raise web.HTTPForbidden(text="Open the viewer at localhost, or start it with --host.")
        origin = request.headers.get("Origin", "")
        is_own = origin.partition("://")[2] == request.host
        if (origin or request.method == "POST") and not is_own:
            raise web.HTTPForbidden(text="That request came from another site.")
        return await handler(request)

    return check


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)


def _host_of(request: web.Request) -> str | None:
    try:
        return urlsplit(f"//{request.headers.get('Host', '')}").hostname
    except ValueError:
        return None


def _require_token(request: web.Request, token: str) -> None:
    """Checks the token, and moves it from the URL to a cookie so that no shared link holds it."""
    # Cookies are shared by a host's ports, so the name holds the port to keep viewers apart.
    cookie = f"manyturn-{request.host.rpartition(':')[2]}".replace("]", "")
    given = request.query.get(_TOKEN) or request.cookies.get(cookie, "")
    if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
        raise web.HTTPUnauthorized(
            text="Open the address that `manyturn view` printed, token and all."
        )
    if _TOKEN in request.query and request.method == "GET":
        place = request.rel_url.without_query_params(_TOKEN)
        onward = web.HTTPSeeOther("/" + str(place).lstrip("/\\"))
        onward.set_cookie(cookie, token, httponly=True, samesite="Lax")
        raise onward


@contextlib.asynccontextmanager
async def serving(paths: Sequence[Path], host: str, port: int | None) -> AsyncIterator[str]:
    """Serves the paths and yields the URL to open, which holds a token unless it is loopback."""
    token = None if _is_loopback(host) else secrets.token_urlsafe(24)
    app = web.Application(middlewares=[_guard(token), _error_pages], client_max_size=_LARGEST_FORM)
    app[SITE] = Site(paths, templates(__package__))
    await _read_at_the_start(app[SITE])
    app.on_response_prepare.append(_add_headers)
    app.add_routes([web.get("/", _home), web.get(r"/{stem:[a-z]+}.{kind:css|js}", _asset)])
    app.add_routes(
        [
            *browsing.routes,
            *comparing.routes,
            *triaging.routes,
            *reviewing.routes,
            *labelling.routes,
        ]
    )
    app.add_routes([web.get("/{name}", _redirect_name)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await _listen(runner, host, port)
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        address = f"http://{f'[{name}]' if ':' in name else name}:{runner.addresses[0][1]}/"
        yield address + f"?token={token}" * bool(token)
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, host: str, port: int | None) -> None:
    ports = range(_USUAL_PORT, _USUAL_PORT + _PORTS_TRIED) if port is None else [port]
    for candidate in ports:
        try:
            await web.TCPSite(runner, host, candidate).start()
            return
        except OSError as error:
            if candidate == ports[-1]:
                problem = f"Cannot listen on {host}, port {candidate}: {error.strerror}."
                raise InputError(f"{problem} Name another --host or --port.") from None


async def _read_at_the_start(site: Site) -> None:
    """A run that was named must be readable. One found in a folder shows its fault on its card."""
    for run in site.runs.values():
        await (run.loaded() if run.folder in site.named else run.refresh(None))


async def _home(request: web.Request) -> web.Response:
    site = request.app[SITE]
    site.rescan()
    names = [*site.runs, *site.cases]
    if len(names) == 1 and not site.watched:
        raise web.HTTPFound(Links(names[0]).to("review" if site.cases else ""))
    await asyncio.gather(*(run.refresh() for run in site.runs.values()))
    if len(names) == 2 and not site.watched and (old := comparing.earlier(site, names[1])):
        return await comparing.changes_page(request, site.runs[names[1]], comparing.Sides(old))
    runs = list(site.runs.values())
    if site.watched:
        runs.sort(key=lambda run: run.started or "unread", reverse=True)
    cards = [(run, Links(run.name), comparing.earlier(site, run.name)) for run in runs]
    return page(request, "home.html", cards=cards, cases=list(map(Links, site.cases)), live=AGAIN)


async def _redirect_name(request: web.Request) -> web.Response:
    """Redirects a bare name, typed or cut short, to its first page."""
    name = request.match_info["name"]
    raise web.HTTPFound(Links(name).to("review" if name in request.app[SITE].cases else ""))


async def _asset(request: web.Request) -> web.Response:
    """A file of `static/`. The viewer's style sheet begins with that of the HTML report."""
    name = "{stem}.{kind}".format_map(request.match_info)
    if not (file := resources.files(__package__).joinpath("static", name)).is_file():
        raise web.HTTPNotFound
    text = style_sheet() * (name == "viewer.css") + file.read_text("utf-8")
    kind = "text/css" if name.endswith(".css") else "text/javascript"
    return web.Response(text=text, content_type=kind, headers=_CACHED_FOR_A_DAY)


@web.middleware
async def _error_pages(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPNotFound as error:
        message = "There is no such page." if (error.text or "").startswith("404") else error.text
        return page(request, "error.html", 404, title="Not found", message=message)
    except web.HTTPMethodNotAllowed:
        return page(request, "error.html", 405, title="Not found", message="There is no such page.")
    except ManyturnError as error:
        return page(request, "error.html", 400, title="That did not work", message=str(error))
