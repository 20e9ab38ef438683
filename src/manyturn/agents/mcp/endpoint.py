"""The MCP addresses of an agent's conversations. The SDK is imported when one is first needed."""

import asyncio
import contextlib
import functools
import logging
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, urlsplit

from manyturn.core.errors import Fault, InputError
from manyturn.core.messages import Request, Tool, ToolCall
from manyturn.core.plugins import require_extra
from manyturn.core.threads import in_thread

if TYPE_CHECKING:
    from manyturn.agents.mcp.server import Server

log = logging.getLogger("manyturn")

CANNOT_REACH = (
    "cannot reach the tools that it is offered. Unless it has its own for the same work, its "
    "scores may show only that."
)
_EVERY_INTERFACE = ("0.0.0.0", "::")


class Endpoints:
    """Gives each conversation of one agent an `Endpoint`."""

    def __init__(self, label: str, listen: str | None, public_url: str | None) -> None:
        self.warn = functools.cache(lambda text: log.warning("%s %s", label, text))
        self.were_opened = self.were_reached = self.offered_tools = False
        self._label = label
        self._listen = os.path.expandvars(str(listen or "127.0.0.1"))
        self._public_url = os.path.expandvars(str(public_url or "")).rstrip("/")
        self._server: Server | None = None
        self._starting = asyncio.Lock()
        self._to_close = contextlib.ExitStack()

    def check(self) -> None:
        require_extra("mcp", f"The `mcp_url` of {self._label}")
        listen, public = _parsed(f"//{self._listen}"), _parsed(self._public_url)
        problem = None
        if not listen or listen.path:
            problem = "`mcp_listen` must be a host with an optional port, such as 0.0.0.0:8931"
        elif self._public_url and not (public and public.scheme in ("http", "https")):
            problem = "`mcp_public_url` must look like http://host.docker.internal:8931"
        elif listen.hostname in _EVERY_INTERFACE and not public:
            problem = "add `mcp_public_url`, the address at which it reaches this machine"
        elif public and public.port and not listen.port:
            problem = f"give `mcp_listen` a port too, as in {self._listen}:{public.port}"
        if problem:
            raise InputError(f"For {self._label}, {problem}.")

    async def start(self) -> "Server":
        async with self._starting:
            self._server = self._server or await in_thread(self._join_server)
        return self._server

    async def open(self) -> "Endpoint":
        server, self.were_opened = await self.start(), True
        base = urlsplit(self._public_url or f"http://{self._listen}")
        if not urlsplit(f"//{self._listen}").port:
            base = base._replace(netloc=f"{base.netloc.removesuffix(':0')}:{server.port}")
        return Endpoint(self, server.endpoints, base.geturl())

    async def close(self) -> None:
        if self._server:
            self._server, self._starting = None, asyncio.Lock()
            await in_thread(self._to_close.close)
        if self.offered_tools and not self.were_reached:
            self.warn(
                "never connected to its `mcp_url`, so its scores may show only that. If it runs "
                "in a container or on another machine, set `mcp_listen` and `mcp_public_url`."
            )

    def _join_server(self) -> "Server":
        self.check()
        from manyturn.agents.mcp.server import shared_server  # Slow to import.

        listen = urlsplit(f"//{self._listen}")
        try:
            return self._to_close.enter_context(shared_server(listen.hostname, listen.port))
        except OSError as error:
            problem = f"Cannot serve MCP at {self._listen} ({error.strerror})."
            raise InputError(f"{problem} Change `mcp_listen` of {self._label}.") from None


class Endpoint:
    """One conversation's address, and the tools behind it. The server's threads call it too."""

    def __init__(self, owner: Endpoints, served: dict[str, "Endpoint"], base_url: str) -> None:
        self._owner, self._served, self._token = owner, served, secrets.token_hex(24)
        self.url = f"{base_url}/{self._token}/mcp"
        self.tools: Sequence[Tool] = ()
        self.was_called = False
        """A tool has been called in this turn."""
        self._run_tool: Callable[[str, str], ToolCall] | None = None
        served[self._token] = self

    @contextlib.contextmanager
    def turn(self, request: Request) -> Iterator[None]:
        """Lets the request's tools be called. They stay listed afterwards."""
        self.tools, self._run_tool, self.was_called = request.tools, request.run_tool, False
        try:
            yield
            self._owner.offered_tools |= bool(request.tools)
        finally:
            self._run_tool = None

    def note_request(self) -> None:
        self._owner.were_reached = True

    def call(self, name: str, arguments: str) -> ToolCall:
        """The call with its result. It blocks."""
        self.was_called = True  # First, so that no call begins unseen as the turn ends.
        try:
            if run_tool := self._run_tool:
                return run_tool(name, arguments)
            problem = "There is no such tool."
            if self.tools:
                problem = "The turn is over."
                self._owner.warn("called a tool after it had replied. Such calls are refused.")
        except Fault as fault:  # The engine has noted it, and acts on it when the turn ends.
            problem = str(fault)
        return ToolCall(name, arguments, result=f"Error: {problem}", failed=True)

    def close(self) -> None:
        self._served.pop(self._token, None)


def _parsed(url: str) -> SplitResult | None:
    """The parts of an address, or None if it lacks a host or has a bad port."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        host, _ = parts.hostname, parts.port
        return parts if host and not (parts.query or parts.fragment) else None
    return None
