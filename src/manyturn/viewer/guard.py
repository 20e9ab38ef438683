"""Who may talk to the viewer, and what its pages may do."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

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


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def guard(token: str | None) -> Middleware:
    """With no token, only a loopback name will do: another site's could be rebound to us."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if token:
            _require_token(request, token)
        elif not is_loopback(_host_of(request)):
            raise web.HTTPForbidden(text="Open the viewer at localhost, or start it with --host.")
        origin = request.headers.get("Origin", "")
        is_own = origin.partition("://")[2] == request.host
        if (origin or request.method == "POST") and not is_own:
            raise web.HTTPForbidden(text="That request came from another site.")
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _host_of(request: web.Request) -> str | None:
    try:
        return urlsplit(f"//{request.headers.get('Host', '')}").hostname
    except ValueError:
        return None


def _require_token(request: web.Request, token: str) -> None:
    """It moves from the address into a cookie, so that no link which is passed on holds it."""
    # Cookies know no ports, so each viewer on a host has one of its own.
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
