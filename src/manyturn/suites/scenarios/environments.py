"""A scenario's `environment`, `state` and `fail`: as they are written, and as a case holds them."""

import inspect
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct, field, structs

from manyturn.core.config import Options
from manyturn.core.errors import InputError, suggest
from manyturn.core.messages import Tool
from manyturn.environments.environment import Environment, declared_tools
from manyturn.environments.mcp import McpEnvironment, McpServer
from manyturn.environments.session import EnvironmentSpec, ToolFailure
from manyturn.environments.state import State, StateFile
from manyturn.files.code import load_object, locate
from manyturn.files.shapes import Place
from manyturn.files.text import missing_file, sha256
from manyturn.graders.checks.conduct import calls_named_in
from manyturn.graders.checks.registry import ON_TOOL_CALLS, NamedCheck


class WrittenServer(Options, frozen=True, kw_only=True):
    """The user's own MCP server, as the source of tools."""

    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    command: str | list[str] = ""
    env: dict[str, str] = field(default_factory=dict)
    hidden_tools: list[str] = field(default_factory=list)


class ScenarioEnvironment(Struct, frozen=True, kw_only=True, omit_defaults=True):
    source: str
    """The class, as `file.py:Name` or `module:Name`."""
    options: dict[str, Any] = field(default_factory=dict)
    state: State | None = None
    state_file: StateFile | None = None
    failures: tuple[ToolFailure, ...] = ()

    def spec(self) -> EnvironmentSpec:
        state = self.state_file.read() if self.state_file else self.state
        return EnvironmentSpec(load_object(self.source), state, self.failures, self.options)


def read_environment(source: Any, state: Any, fail: Any, at: Place) -> ScenarioEnvironment | None:
    """The environment of the scenario at this place, from its three keys."""
    if source is None:
        if given := [key for key, value in (("state", state), ("fail", fail)) if value is not None]:
            raise (at / given[0]).error(f"`{given[0]}` needs an `environment`, as in shop.py:Shop.")
        return None
    place = at / "environment"
    if isinstance(source, str) and source.startswith(("http://", "https://")):
        source = {"url": source}
    if isinstance(source, dict):
        if state is not None:
            cure = "To set it up, subclass `manyturn.extend.McpEnvironment`."
            raise (at / "state").error(f"an MCP server keeps its own state. {cure}")
        located, options = f"{McpServer.__module__}:McpServer", _server_options(source, place)
    else:
        located, options = locate(place.convert(source, str), at.origin.path), {}
    try:
        _require_environment(load_object(located), options)
    except InputError as error:
        raise place.error(str(error)) from None
    is_file = isinstance(state, str)
    environment = ScenarioEnvironment(
        source=located,
        options=options,
        state=None if is_file or state is None else (at / "state").convert(state, State),
        state_file=_state_file(state, at / "state") if is_file else None,
        failures=tuple(_failure(*item) for item in (at / "fail").items(fail)),
    )
    for failure in environment.failures:
        require_tool(environment, failure.tool, at / "fail")
    return environment


def require_tool(environment: ScenarioEnvironment, name: str, at: Place) -> None:
    """Refuses the name of a tool that the environment lacks, if its class tells that."""
    known = [tool.name for tool in known_tools(environment)]
    if known and name not in known:
        kind = environment.source.rpartition(":")[2]
        raise at.error(f"{kind} has no tool {name!r}. {suggest(name, known)}")


def known_tools(environment: ScenarioEnvironment) -> Sequence[Tool]:
    """The environment's tools, or none if they are known only once it is set up."""
    kind = load_object(environment.source)
    return declared_tools(kind) if kind.list_tools is Environment.list_tools else ()


def misnamed_call(checks: Iterable[NamedCheck], tools: Sequence[Tool]) -> str | None:
    """What is wrong with the first check that names a tool or an argument which is not offered.

    No call could match it, so a check that only forbids would always pass.
    """
    offered = {tool.name: tool.schema()["properties"] for tool in tools}
    for check in (check for check in checks if tools and check.name in ON_TOOL_CALLS):
        for call in (call for call in calls_named_in(check.value) if not call.own):
            if call.name not in offered:
                return (
                    f"`{check.name}` names {call.name!r}, which is not one of the tools. "
                    f"{suggest(call.name, offered)} If the agent has that tool of its own, write "
                    f"{{name: {call.name}, own: true}}."
                )
            for name in call.argument_names():
                if (known := offered[call.name]) and name not in known:
                    return f"{call.name} has no argument {name!r}. {suggest(name, known)}"
    return None


def require_state(environment: ScenarioEnvironment, at: Place) -> None:
    """Refuses an outcome if the state cannot be read, since it would never seem to change."""
    kind = load_object(environment.source)
    if issubclass(kind, McpEnvironment) and kind.snapshot is Environment.snapshot:
        cure = "Subclass `manyturn.extend.McpEnvironment`, and give it a `snapshot` method."
        raise at.error(f"an outcome needs the MCP server's state. {cure}")


def _server_options(written: Any, at: Place) -> dict[str, Any]:
    server = at.convert(written, WrittenServer)
    if bool(server.url) == bool(server.command):
        raise at.error("an MCP server needs either a `url` or a `command`.")
    if server.env if server.url else server.headers:
        raise at.error("`headers` go with a `url`, and `env` with a `command`. Remove the other.")
    if server.url and not server.url.startswith(("http://", "https://", "${")):
        raise (at / "url").error("`url` must look like http://host/mcp.")
    options = structs.asdict(server)
    if server.command:
        options["cwd"] = str((at.origin.path or Path()).parent.resolve())
    try:
        if isinstance(server.command, str):
            options["command"] = shlex.split(server.command)
    except ValueError:
        raise (at / "command").error("a quote in `command` is not closed.") from None
    for name in McpServer(**options).keys_written_out():
        cure = "Put it in an environment variable, and write ${NAME} here."
        raise at.error(f"the value of {name} looks like a key, which the run would store. {cure}")
    return {key: value for key, value in options.items() if value}


def _require_environment(kind: Any, options: dict[str, Any]) -> None:
    if not (isinstance(kind, type) and issubclass(kind, Environment)):
        raise InputError("this must name a subclass of `manyturn.extend.Environment`.")
    try:
        inspect.signature(kind).bind()
    except TypeError:
        raise InputError(
            f"`__init__` of {kind.__name__} must need no argument. Use `self.state` in `setup`."
        ) from None
    if issubclass(kind, McpEnvironment):
        kind(**options).check_settings()
    has_own_tools = kind.list_tools is not Environment.list_tools
    if not (declared_tools(kind) or has_own_tools or kind.is_external()):
        raise InputError(f"{kind.__name__} has no tool. Put @tool above each method that is one.")


def _state_file(written: str, at: Place) -> StateFile:
    path = ((at.origin.path or Path()).parent / Path(written).expanduser()).resolve()
    if not path.is_file():
        raise at.error(str(missing_file(path)))
    file = StateFile(str(path), sha256(path))
    file.read()
    return file


def _failure(written: Any, at: Place) -> ToolFailure:
    return at.convert({"tool": written} if isinstance(written, str) else written, ToolFailure)
