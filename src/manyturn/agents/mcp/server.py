"""The MCP server behind all endpoints: the official SDK's protocol, served by aiohttp.

It has a thread and an event loop of its own, since an agent may block the run's loop while it waits
for a tool. It keeps no MCP sessions: the address alone says which conversation is calling.
"""

import asyncio
import contextlib
import json
import logging
import socket
import threading
from collections.abc import AsyncIterator, Iterator, MutableMapping
from typing import Any

from aiohttp import web
from anyio.from_thread import start_blocking_portal
from mcp import types
from mcp.server import Server as Protocol
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from manyturn.agents.mcp.endpoint import Endpoint
from manyturn.core.messages import MAX_REPLY_BYTES
from manyturn.core.threads import in_thread
from manyturn.core.version import __version__

# With no handler, Python would print each complaint about a bad request.
_quiet = logging.getLogger("mcp.server")
_quiet.addHandler(logging.NullHandler())

_BACKLOG = 4096
_servers: dict[tuple[str | None, int | None], "Server"] = {}
_lock = threading.Lock()


@contextlib.contextmanager
def shared_server(host: str | None, port: int | None) -> Iterator["Server"]:
    """The server at this address. It runs for as long as any agent uses it."""
    with _lock:
        server = _servers[host, port] = _servers.get((host, port)) or Server(host or "", port or 0)
        server.users += 1
    try:
        yield server
    finally:
        with _lock:
            server.users -= 1
            if not server.users:
                _servers.pop((host, port)).close()


class Server:
    def __init__(self, host: str, port: int) -> None:
        self.users = 0
        self.endpoints: dict[str, Endpoint] = {}
        """By the secret in their address."""
        protocol = Protocol(
            "manyturn", version=__version__, on_list_tools=_list_tools, on_call_tool=_call_tool
        )
        self._manager = StreamableHTTPSessionManager(
            protocol, json_response=True, stateless=True, max_request_body_size=MAX_REPLY_BYTES
        )
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with contextlib.ExitStack() as stack:
            listener = stack.enter_context(socket.create_server((host, port), family=family))
            self.port: int = listener.getsockname()[1]
            portal = stack.enter_context(start_blocking_portal())
            stack.enter_context(portal.wrap_async_context_manager(self._serving(listener)))
            self.close = stack.pop_all().close

    @contextlib.asynccontextmanager
    async def _serving(self, listener: socket.socket) -> AsyncIterator[None]:
        app = web.Application(client_max_size=MAX_REPLY_BYTES)
        app.router.add_route("*", "/{prefix:(?:.*/)?}{token}/mcp{slash:/?}", self._handle)
        runner = web.AppRunner(app, access_log=None, logger=_quiet, shutdown_timeout=0.1)
        async with self._manager.run():
            await runner.setup()
            try:
                await web.SockSite(runner, listener, backlog=_BACKLOG).start()
                yield
            finally:
                await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.Response:
        """Passes a request to the SDK, which speaks ASGI."""
        if (endpoint := self.endpoints.get(request.match_info["token"])) is None:
            raise web.HTTPNotFound
        endpoint.note_request()
        incoming: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        incoming.put_nowait({"type": "http.request", "body": await request.read()})
        sent: list[MutableMapping[str, Any]] = []

        async def send(message: MutableMapping[str, Any]) -> None:
            sent.append(message)

        headers = [(name.lower(), value) for name, value in request.raw_headers]
        scope = {"type": "http", "method": request.method, "path": "/mcp", "query_string": b""}
        await self._manager.handle_request(
            scope | {"headers": headers, "endpoint": endpoint}, incoming.get, send
        )
        start, *parts = sent
        return web.Response(
            status=start["status"],
            headers=[(name.decode(), value.decode()) for name, value in start["headers"]],
            body=b"".join(part.get("body", b"") for part in parts),
        )


async def _list_tools(context: Any, _: object) -> types.ListToolsResult:
    tools = [
        types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema())
        for tool in context.request.scope["endpoint"].tools
    ]
    return types.ListToolsResult(tools=tools)


async def _call_tool(context: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
    endpoint: Endpoint = context.request.scope["endpoint"]
    arguments = json.dumps(asked.arguments or {}, ensure_ascii=False)
    call = await in_thread(lambda: endpoint.call(asked.name, arguments))
    text = types.TextContent(type="text", text=call.result or "")
    return types.CallToolResult(content=[text], is_error=call.failed)
