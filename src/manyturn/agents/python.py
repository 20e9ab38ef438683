"""A user's Python function or class, tested as a model is."""

import contextlib
import functools
import inspect
import json
import logging
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from manyturn.agents.mcp.endpoint import CANNOT_REACH, Endpoint, Endpoints
from manyturn.agents.usage import field, read_cost, read_usage
from manyturn.core.errors import Fault, InputError
from manyturn.core.machine import key_hider
from manyturn.core.messages import (
    MAX_REPLY_BYTES,
    Reply,
    Request,
    Tool,
    ToolCall,
    Usage,
    hide_in,
    make_reply,
    newest_text,
    openai_format,
    read_tool_calls,
)
from manyturn.core.model import Model
from manyturn.core.plugins import describe_with_place, wrap_errors
from manyturn.core.text import shorten
from manyturn.core.threads import CallOutcome
from manyturn.core.timing import TimedCalls, time_limit

log = logging.getLogger("manyturn")

T = TypeVar("T")

_METHODS = ("__call__", "reply", "respond", "chat")
_HISTORY_NAMES = ("messages", "history", "conversation")
_MESSAGE_NAMES = ("message", "msg", "text", "prompt", "query", "question", "user_message")
_EXTRAS = ("session", "system", "time", "variables", "tools", "mcp_url")


class PythonModel(Model):
    mutable = runs_tools = True

    def __init__(self, label: str, target: Callable[..., Any]) -> None:
        version = getattr(target, "version", None)
        self.label = label
        self.identity = {"name": label, "version": None if version is None else str(version)}
        self.target = target
        self.timeout = time_limit(target, label)
        self.strip_reasoning = bool(getattr(target, "strip_reasoning", False))
        self.warn_once = functools.cache(lambda text: log.warning("%s", text))
        self._highest_cost: float | None = None
        self.method = self._find_method() if inspect.isclass(target) else None
        self._function = getattr(target, self.method) if self.method else target
        self.is_async = inspect.iscoroutinefunction(self._function)
        first, *others = self._parameters()
        self.takes_history = _takes_history(first, default=self.method is None)
        self.extras = {other.name: other for other in others if other.name in _EXTRAS}
        self.takes_system = self.takes_history or "system" in self.extras
        declared = getattr(target, "stateful", None)
        if declared is False and not self.takes_history:
            raise InputError(f"{label} has `stateful = False`, so it must take `messages`.")
        # An object may keep state, and what is given only the newest message must keep some.
        assumed = self.method is not None or not self.takes_history
        self.stateful = declared if isinstance(declared, bool) else assumed
        address = (getattr(target, name, None) for name in ("mcp_listen", "mcp_public_url"))
        self.endpoints = Endpoints(label, *address)

    def requires(self, extra: str) -> bool:
        """Whether it has this parameter, with no default."""
        return extra in self.extras and self.extras[extra].default is inspect.Parameter.empty

    def check(self) -> None:
        if self.requires("mcp_url"):
            self.endpoints.check()

    async def start(self) -> None:
        if self.requires("mcp_url"):
            await self.endpoints.start()

    async def close(self) -> None:
        await self.endpoints.close()

    async def complete(self, request: Request) -> Reply:
        raise NotImplementedError("a Python agent answers within a session")

    def price(self, usage: Usage) -> float | None:
        """The highest cost that it has reported for a reply, which a budget sets aside for each."""
        return self._highest_cost

    def note_cost(self, cost: float | None) -> None:
        if cost is not None:
            self._highest_cost = max(cost, self._highest_cost or 0.0)

    def open_session(self, session: str) -> Model:
        return _PythonSession(self, session)

    def _find_method(self) -> str:
        for name in _METHODS:
            if any(name in vars(base) for base in getattr(self.target, "__mro__", ())):
                return name
        raise InputError(f"{self.label} needs one of these methods: {', '.join(_METHODS)}.")

    def _parameters(self) -> list[inspect.Parameter]:
        try:
            parameters = list(inspect.signature(self._function).parameters.values())
        except (TypeError, ValueError):
            parameters = []
        if self.method and inspect.isfunction(inspect.getattr_static(self.target, self.method)):
            parameters = parameters[1:]
        unfilled = [
            other.name
            for other in parameters[1:]
            if other.default is other.empty
            and other.name not in _EXTRAS
            and other.kind not in (other.VAR_POSITIONAL, other.VAR_KEYWORD)
        ]
        if not parameters or unfilled:
            raise InputError(
                f"{self.label} must take `messages` (the whole history) or `message` (the newest "
                f"text), and after it only these: {', '.join(_EXTRAS)}."
            )
        return parameters


class _PythonSession(Model):
    mutable = True

    def __init__(self, agent: PythonModel, session: str) -> None:
        self.label, self.identity = agent.label, agent.identity
        self._agent = agent
        self._session = session
        self._instance: Any = None
        self._endpoint: Endpoint | None = None
        self._calls = TimedCalls(agent.timeout)

    def price(self, usage: Usage) -> float | None:
        return self._agent.price(usage)

    async def complete(self, request: Request) -> Reply:
        agent = self._agent
        if agent.requires("mcp_url") or (request.run_tool and "mcp_url" in agent.extras):
            self._endpoint = self._endpoint or await agent.endpoints.open()
        first, extras = self._arguments(request)
        if agent.method and self._instance is None:
            await self._call(self._construct, f"`__init__` of {self.label}")

        def respond() -> Any:
            function = getattr(self._instance, agent.method) if agent.method else agent.target
            return function(first, **extras)

        with self._endpoint.turn(request) if self._endpoint else contextlib.nullcontext():
            outcome = await self._call(respond, self.label)
        with wrap_errors(f"What {self.label} returned", Fault):
            reply = self._read(outcome.value, outcome.seconds)
        agent.note_cost(reply.cost)
        return hide_in(reply, key_hider())

    async def close_session(self) -> None:
        names = ("aclose", "close") if self._agent.is_async else ("close", "aclose")
        try:
            methods = (getattr(self._instance, name, None) for name in names)
            if close := next(filter(callable, methods), None):
                await self._call(close, f"Closing {self.label}")
        finally:
            self._calls.close()
            if self._endpoint:
                self._endpoint.close()

    def _construct(self) -> None:
        self._instance = self._agent.target()

    async def _call(self, call: Callable[[], Any], who: str) -> CallOutcome[Any]:
        """Raises `Fault` if the call raises anything, or takes too long."""
        on_the_loop = self._agent.is_async or inspect.iscoroutinefunction(call)
        try:
            outcome = await self._calls.run(call, on_the_loop=on_the_loop)
        except TimeoutError:
            raise Fault(
                f"{who} did not return within {self._agent.timeout:g} s. "
                "If it needs longer, give it a higher `timeout` attribute."
            ) from None
        if (error := outcome.error) is not None:
            raise Fault(f"{who} raised {shorten(describe_with_place(error), 400)}") from error
        return outcome

    def _arguments(self, request: Request) -> tuple[Any, dict[str, Any]]:
        messages = request.messages
        offered: dict[str, Any] = {
            "session": self._session,
            "system": messages[0].content if messages[0].role == "system" else None,
            "time": request.time,
            "variables": dict(request.variables),
        }
        if self._endpoint:
            offered["mcp_url"] = self._endpoint.url
        if request.run_tool:
            offered["tools"] = {
                tool.name: _ToolFunction(tool, request.run_tool) for tool in request.tools
            }
        wanted = self._agent.extras
        if self._agent.requires("tools"):
            offered.setdefault("tools", {})
        if request.tools and not wanted.keys() & {"tools", "mcp_url"}:
            self._agent.warn_once(
                f"{self.label} {CANNOT_REACH} Give it a `tools` or `mcp_url` parameter."
            )
        extras = {name: offered[name] for name in wanted if name in offered}
        if self._agent.takes_history:
            return openai_format(messages), extras
        return newest_text(request, sees_system="system" in extras), extras

    def _read(self, result: Any, latency: float) -> Reply:
        try:
            calls = read_tool_calls(field(result, "tool_calls"), answered=True)
        except TypeError as error:
            raise Fault(f"In what {self.label} returned, {error}.") from None
        return make_reply(
            "" if calls and field(result, "content") is None else self._text(result),
            strip_reasoning=self._agent.strip_reasoning,
            tool_calls=calls,
            usage=self._reported(read_usage, result),
            cost=self._reported(read_cost, result),
            latency=latency,
        )

    def _reported(self, read: Callable[[Any], T | None], result: Any) -> T | None:
        """What `read` finds. An unreadable figure is unknown, and the reply still counts."""
        try:
            return read(result)
        except ValueError as error:
            self._agent.warn_once(f"In what {self.label} returned, {error}. It counts as unknown.")
            return None

    def _text(self, result: Any) -> str:
        text = str.__str__(result) if isinstance(result, str) else field(result, "content")
        if isinstance(text, list) and all(field(block, "type") for block in text):
            blocks = (block for block in text if field(block, "type") == "text")
            text = "".join(str(field(block, "text") or "") for block in blocks)
        if not isinstance(text, str):
            kind = "None" if result is None else f"a {type(result).__name__}"
            raise Fault(f"{self.label} returned {kind}. Return the reply as a string.")
        if len(text) > MAX_REPLY_BYTES:
            raise Fault(f"{self.label} returned over {MAX_REPLY_BYTES // 2**20} MiB, the limit.")
        return text


class _ToolFunction:
    """A tool as a Python agent gets it: a function of keyword arguments that gives text."""

    def __init__(self, tool: Tool, run: Callable[[str, str], ToolCall]) -> None:
        self.name, self.description, self.parameters = tool.name, tool.description, tool.schema()
        self._run = run

    def __call__(self, /, *unnamed: Any, **arguments: Any) -> str:
        if unnamed:
            first = next(iter(self.parameters["properties"]), "name")
            raise TypeError(f"give {self.name} its arguments by name, as in {first}=…")
        return _Result(self._run(self.name, json.dumps(arguments, default=str)).result)


class _Result(str):
    """Text that an async agent may also await, so that one function serves every agent."""

    def __await__(self) -> Generator[Any, None, str]:
        yield from ()
        return str(self)


def _takes_history(parameter: inspect.Parameter, default: bool) -> bool:
    if parameter.annotation in (str, "str"):
        return False
    if parameter.name in _HISTORY_NAMES or "list" in str(parameter.annotation).lower():
        return True
    return default and parameter.name not in _MESSAGE_NAMES
