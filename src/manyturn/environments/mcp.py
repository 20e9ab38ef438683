"""An environment whose tools come from the user's own MCP server."""

import contextlib
import functools
import inspect
import logging
import os
import re
import shlex
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from manyturn.core.errors import Fault, InputError, describe, suggest
from manyturn.core.messages import Tool
from manyturn.core.plugins import require_extra
from manyturn.core.templates import Secrets, fill_text, variables_in
from manyturn.core.text import shorten
from manyturn.environments.environment import Environment, ToolError, declared_tools
from manyturn.environments.state import encode_json

log = logging.getLogger("manyturn")

_QUIET = logging.NullHandler()
_MOST_PAGES = 100
_LOG_BYTES = 2**16
_NAMED_VALUE = re.compile(r"(?:[?&]|(?<!\S)-+)([\w-]+)[= ](?!-)([^&\s]+)")
_PASSWORD = re.compile(r"://[^/\s:]*:([^@/\s]+)@")
_CRASH = re.compile(r"Error executing tool \S+(: Error (executing tool|reading resource) \S+)*")
"""What the official Python SDK says of a crash in a tool. For a refusal, it adds the reason."""


class McpEnvironment(Environment):
    """The tools of an MCP server. Set `url` or `command`, on the class or in `setup`.

    `${NAME}` in any of these attributes is an environment variable. Each conversation connects
    after its `setup`. To grade an outcome, override `snapshot`.
    """

    url: str = ""
    """A server that speaks streamable HTTP."""
    headers: Mapping[str, str] = {}
    command: str | Sequence[str] = ()
    """A server that speaks over stdio. It is started for each conversation."""
    env: Mapping[str, str] = {}
    cwd: str | Path = ""
    """Where the command runs. By default, in the folder of the class's file."""
    hidden_tools: Sequence[str] = ()
    """Tools that only this class may call, such as one that gives the state."""

    _errors: IO[str] | None = None

    @classmethod
    def is_external(cls) -> bool:
        return True

    def check_settings(self) -> None:
        """Raises `InputError` if the SDK or an environment variable is missing."""
        require_extra("mcp", "An MCP server")
        for name in sorted(variables_in([text for _, text in self._settings()])):
            if not os.getenv(name, "").strip():
                raise InputError(f"set the environment variable {name}, for the MCP server.")

    @functools.cached_property
    def _secrets(self) -> Secrets:
        return Secrets(self._settings())

    def list_tools(self) -> list[Tool]:
        tools, cursor = {}, None
        for _ in range(_MOST_PAGES):
            with self._faults():
                page = self._ask("list_tools", cursor=cursor)
            for each in page.tools:
                about = self._secrets.hide(each.description or "")
                tools[each.name] = Tool(each.name, about, each.input_schema)
            if not (cursor := page.next_cursor):
                tools |= {tool.name: tool for tool in declared_tools(type(self))}
                if typo := next((name for name in self.hidden_tools if name not in tools), None):
                    raise Fault(f"{typo!r} in `hidden_tools` is no tool. {suggest(typo, tools)}")
                return [tool for name, tool in tools.items() if name not in self.hidden_tools]
        raise Fault(f"the MCP server's list of tools passed {_MOST_PAGES} pages, the limit.")

    def call_tool(self, name: str, arguments: dict[str, Any]) -> Any:
        """The text that the server's tool gives. Raises `ToolError` if the tool refuses."""
        from mcp import MCPError, types

        if any(tool.name == name for tool in declared_tools(type(self))):
            return super().call_tool(name, arguments)
        with self._faults():
            try:
                result = self._ask("call_tool", name=name, arguments=arguments)
            except MCPError as error:
                if error.code != types.INVALID_PARAMS:
                    raise
                raise ToolError(self._secrets.hide(error.message)) from None
        texts = [part.text if part.type == "text" else f"[{part.type}]" for part in result.content]
        if not texts and result.structured_content is not None:
            texts = [encode_json(result.structured_content).decode()]
        text = self._secrets.hide("\n".join(texts))
        if not result.is_error:
            return text
        if _CRASH.fullmatch(text):
            raise Fault(f"it crashed in the MCP server ({text}). The server's log says why.")
        if name not in self.hidden_tools:
            _warn_of_error(name)
        raise ToolError(text)

    def close(self) -> None:
        """Disconnects, and stops the command. If you override this, call it too."""
        with self._faults():
            self._to_close.close()

    def _ask(self, method: str, **arguments: Any) -> Any:
        portal, client = self._connection
        return portal.call(functools.partial(getattr(client, method), **arguments))

    @functools.cached_property
    def _to_close(self) -> contextlib.ExitStack:
        return contextlib.ExitStack()

    @functools.cached_property
    def _connection(self) -> tuple[Any, Any]:
        """The SDK's client, and the thread with the event loop that it lives in."""
        self.check_settings()
        if bool(self.url) == bool(self.command):
            raise InputError(f"give {type(self).__name__} either a `url` or a `command`.")
        import httpx2
        from anyio.from_thread import start_blocking_portal
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        # Python would print a traceback, and perhaps a key, for each stray line from the server.
        logging.getLogger("mcp.client").addHandler(_QUIET)
        enter = self._to_close.enter_context
        portal = enter(start_blocking_portal())
        if self.url:
            http = httpx2.AsyncClient(headers=_filled(self.headers), timeout=self.timeout)
            enter(portal.wrap_async_context_manager(http))
            transport = streamable_http_client(
                fill_text(self.url, {}), http_client=http, keep_open_on_network_error=True
            )
        else:
            program, *words = (fill_text(word, {}) for word in self._words())
            folder = self.cwd or Path(inspect.getfile(type(self))).parent
            server = StdioServerParameters(
                command=program, args=words, env=_filled(self.env), cwd=folder
            )
            self._errors = enter(tempfile.TemporaryFile("a+", errors="replace"))  # noqa: SIM115
            transport = stdio_client(server, self._errors)
        client = Client(transport, read_timeout_seconds=self.timeout)
        return portal, enter(portal.wrap_async_context_manager(client))

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        """Raises a failure of the server or the connection as a `Fault` that holds no key."""
        try:
            yield
        except ToolError:
            raise
        except Exception as error:
            said = f"The MCP server: {describe(error)}{self._last_error_line()}"
            raise Fault(shorten(self._secrets.hide(said), 350)) from None

    def _last_error_line(self) -> str:
        if not self._errors or self._errors.closed:
            return ""
        self._errors.seek(max(0, self._errors.seek(0, os.SEEK_END) - _LOG_BYTES))
        lines = self._errors.read().strip().splitlines()
        return f". It last wrote: {lines[-1]}" if lines else ""

    def _words(self) -> list[str]:
        command = self.command
        return shlex.split(command) if isinstance(command, str) else list(map(str, command))

    def _settings(self) -> Iterator[tuple[str, str]]:
        """Each text that may hold a key, with the name that it goes by."""
        named = [*self.headers.items(), *self.env.items(), ("", self.url)]
        for name, text in (*named, ("", " ".join(self._words()))):
            yield name, str(text)
            yield from _NAMED_VALUE.findall(str(text))
            yield from (("password", found) for found in _PASSWORD.findall(str(text)))


class McpServer(McpEnvironment):
    """A server that a scenario's file describes."""

    version = 1

    def __init__(self, **settings: Any) -> None:
        vars(self).update(settings)

    def keys_written_out(self) -> list[str]:
        """The names of the settings that hold a key itself, and not a variable for it."""
        return self._secrets.written_out


@functools.cache
def _warn_of_error(tool: str) -> None:
    """Warns once for each tool, since MCP reports a crash and a refusal in the same way."""
    log.warning(
        "The MCP server's tool %s gave an error, which the agent got as a refusal. If it was a "
        "crash, a failed score may be the server's fault. `manyturn view` shows each result.",
        tool,
    )


def _filled(templates: Mapping[str, str]) -> dict[str, str]:
    return {name: fill_text(str(text), {}) for name, text in templates.items()}
