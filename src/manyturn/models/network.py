"""HTTP, with proxies found as other Python tools find them."""

import asyncio
import io
import re
import urllib.request
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

import aiohttp
import msgspec

from manyturn.core.errors import InputError, describe
from manyturn.core.machine import trusted_certificates
from manyturn.core.messages import MAX_REPLY_BYTES
from manyturn.core.text import read_json
from manyturn.core.version import __version__
from manyturn.models.failures import Cause, Failure

_CONNECT_SECONDS = 10


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: Any
    """Decoded JSON, or else the text that came."""
    text: str = ""


class Carrier(Protocol):
    async def send(self, url: str, body: Any = None, method: str = "POST") -> Response: ...

    async def close(self) -> None: ...


class _Traffic:
    """Counts of the calls to one server."""

    in_flight = most_in_flight = answered = 0


class _TimeLimit:
    """Limits a call's time, without counting its wait at a server that takes calls in turn."""

    def __init__(self, seconds: float, traffic: _Traffic) -> None:
        self._seconds, self._traffic, self._answered_at_start = seconds, traffic, traffic.answered
        self._timeout = asyncio.timeout(None)

    async def __aenter__(self) -> None:
        traffic = self._traffic
        traffic.in_flight += 1
        traffic.most_in_flight = max(traffic.most_in_flight, traffic.in_flight)
        self._start_timer()
        await self._timeout.__aenter__()

    async def __aexit__(self, *error: Any) -> None:
        self._traffic.in_flight -= 1
        self._timer.cancel()
        await self._timeout.__aexit__(*error)

    def _start_timer(self) -> None:
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(self._seconds, self._expire, self._traffic.answered)

    def _expire(self, answered_before: int) -> None:
        # If more calls were answered than could have been ahead of it, it is in no queue.
        most_ahead = self._answered_at_start + self._traffic.most_in_flight
        if answered_before < self._traffic.answered < most_ahead:
            self._start_timer()
        else:
            self._timeout.reschedule(asyncio.get_running_loop().time())


class Connection:
    """A pool of connections to one server."""

    def __init__(
        self, url: str, headers: Mapping[str, str], timeout: float, *, direct: bool = False
    ) -> None:
        # aiohttp's own `trust_env` looks the proxy up in a thread for each request.
        self._proxy = None if direct else _proxy_for(url)
        self._timeout = timeout
        self._traffic = _Traffic()
        secure = url.startswith("https:") or (self._proxy or "").startswith("https:")
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=trusted_certificates() if secure else True),
            timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        # Not on the session, whose headers aiohttp also sends to a proxy.
        self._headers = {
            "User-Agent": f"manyturn/{__version__}",
            "Content-Type": "application/json",
            **headers,
        }

    async def send(
        self,
        url: str,
        body: Any = None,
        method: str = "POST",
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        """A body goes as JSON, unless it is bytes. Raises `Failure` if no whole response comes."""
        try:
            async with (
                _TimeLimit(self._timeout, self._traffic),
                self._session.request(
                    method,
                    url,
                    data=None if body is None else _encode(body),
                    headers=self._with(headers) if headers else self._headers,
                    proxy=self._proxy,
                    middlewares=() if method == "POST" else (_send_once,),
                    allow_redirects=False,  # The key would follow to wherever it points.
                ) as response,
            ):
                text = await _read(response)
                self._traffic.answered += 1
                return Response(response.status, response.headers, _decode(text), text)
        except aiohttp.ClientConnectorCertificateError as error:
            raise Failure(Cause.UNTRUSTED, str(error.certificate_error)) from None
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientHttpProxyError,
        ) as error:
            raise Failure(Cause.UNREACHABLE, _without_passwords(str(error))) from None
        except TimeoutError:
            raise Failure(Cause.TIMEOUT, f"no reply within {self._timeout:g} s") from None
        except (aiohttp.ClientError, OSError) as error:
            raise Failure(Cause.TRANSIENT, _without_passwords(describe(error))) from None

    def _with(self, headers: Mapping[str, str]) -> dict[str, str]:
        replaced = {name.lower() for name in headers}
        return {k: v for k, v in self._headers.items() if k.lower() not in replaced} | dict(headers)

    async def close(self) -> None:
        await self._session.close()


def _encode(body: Any) -> bytes | io.BytesIO:
    encoded = body if isinstance(body, bytes) else msgspec.json.encode(body)
    # aiohttp writes a stream in pieces, and warns that a large body would block its loop.
    return encoded if len(encoded) < 2**19 else io.BytesIO(encoded)


async def _read(response: aiohttp.ClientResponse) -> str:
    raw = bytearray()
    async for chunk in response.content.iter_any():
        raw += chunk
        if len(raw) > MAX_REPLY_BYTES:
            limit = MAX_REPLY_BYTES // 2**20
            raise Failure(Cause.REJECTED, f"the reply is larger than {limit} MiB, the limit")
    try:
        # An error page may be in any encoding, and its status must still get through.
        return raw.decode("utf-8-sig", "strict" if response.ok else "backslashreplace")
    except UnicodeDecodeError:
        raise Failure(Cause.TRANSIENT, "a response that is not UTF-8") from None


def _decode(text: str) -> Any:
    try:
        return read_json(text)
    except (ValueError, RecursionError):
        return text


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """aiohttp sends a GET or PUT again if the connection drops. Only we know when that is safe."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise Failure(Cause.TRANSIENT, _without_passwords(describe(error))) from None


def _proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    proxies = urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(parts.netloc):
        return None
    if proxy.lower().startswith("socks"):
        raise InputError(
            "SOCKS proxies are not supported. Name an HTTP proxy in HTTPS_PROXY, "
            f"or add {parts.hostname} to NO_PROXY."
        )
    return proxy if "://" in proxy else f"http://{proxy}"


def _without_passwords(text: str) -> str:
    return re.sub(r"://[^/@\s]+@", "://", text)
