"""A user's Python function or class, tested as a model is."""

import asyncio
import inspect
import time
from collections.abc import Callable, Mapping
from typing import Any

from manyturn.core.errors import Fault, InputError, describe
from manyturn.core.machine import REAL_KEY_LENGTH, secrets_in_environment, without_secrets
from manyturn.core.messages import (
    MAX_REPLY_BYTES,
    Reply,
    Request,
    Usage,
    make_reply,
    newest_text,
    openai_format,
    read_tool_calls,
)
from manyturn.core.model import Model
from manyturn.core.text import shorten
from manyturn.core.threads import CallThread

_METHODS = ("__call__", "reply", "respond", "chat")
_HISTORY_NAMES = ("messages", "history", "conversation")
_MESSAGE_NAMES = ("message", "msg", "text", "prompt", "query", "question", "user_message")
_EXTRAS = ("session", "system", "time")


class PythonModel(Model):
    mutable = True

    def __init__(self, label: str, target: Callable[..., Any]) -> None:
        version = getattr(target, "version", None)
        self.label = label
        self.identity = {"name": label, "version": None if version is None else str(version)}
        self.target = target
        self.secrets = secrets_in_environment(shortest=REAL_KEY_LENGTH)
        self.method = self._find_method() if inspect.isclass(target) else None
        first, *others = self._parameters()
        self.takes_history = _takes_history(first, default=self.method is None)
        self.extras = [other.name for other in others if other.name in _EXTRAS]
        declared = getattr(target, "stateful", None)
        if declared is False and not self.takes_history:
            raise InputError(f"{label} has `stateful = False`, so it must take `messages`.")
        # An object may keep state, and what is given only the newest message must keep some.
        assumed = self.method is not None or not self.takes_history
        self.stateful = declared if isinstance(declared, bool) else assumed

    async def complete(self, request: Request) -> Reply:
        raise NotImplementedError("a Python agent answers within a session")

    def price(self, usage: Usage) -> float:
        """Nothing, since what the code spends cannot be seen from here."""
        return 0.0

    def open_session(self, session: str) -> Model:
        return _PythonSession(self, session)

    def _find_method(self) -> str:
        for name in _METHODS:
            if any(name in vars(base) for base in getattr(self.target, "__mro__", ())):
                return name
        raise InputError(f"{self.label} needs one of these methods: {', '.join(_METHODS)}.")

    def _parameters(self) -> list[inspect.Parameter]:
        function = getattr(self.target, self.method) if self.method else self.target
        try:
            parameters = list(inspect.signature(function).parameters.values())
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
    def __init__(self, agent: PythonModel, session: str) -> None:
        self.label, self.identity = agent.label, agent.identity
        self._agent = agent
        self._session = session
        self._function: Callable[..., Any] | None = None
        self._worker: CallThread | None = None

    async def complete(self, request: Request) -> Reply:
        began = time.perf_counter()
        try:
            result = await self._call(request)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            problem = shorten(without_secrets(describe(error)), 400)
            raise Fault(f"{self.label} raised {problem}") from error
        latency = time.perf_counter() - began
        try:
            calls = read_tool_calls(_field(result, "tool_calls"), answered=True)
        except TypeError as error:
            raise Fault(f"In what {self.label} returned, {error}.") from None
        text = "" if calls and _field(result, "content") is None else self._text(result)
        return make_reply(text, tool_calls=calls, latency=latency, cost=0.0)

    async def close_session(self) -> None:
        if self._worker:
            self._worker.close()

    async def _call(self, request: Request) -> Any:
        agent = self._agent
        first, extras = self._arguments(request)
        unbound = getattr(agent.target, agent.method) if agent.method else agent.target

        def call() -> Any:
            if self._function is None:
                self._function = getattr(agent.target(), agent.method) if agent.method else unbound
            return self._function(first, **extras)

        if inspect.iscoroutinefunction(unbound):
            return await call()
        # One thread for the whole conversation, since objects such as SQLite's are tied to theirs.
        self._worker = self._worker or CallThread()
        result = await self._worker.run(call)
        return await result if inspect.isawaitable(result) else result

    def _arguments(self, request: Request) -> tuple[Any, dict[str, Any]]:
        messages = request.messages
        system = messages[0].content if messages[0].role == "system" else None
        offered = {"session": self._session, "system": system, "time": request.time}
        extras = {name: offered[name] for name in self._agent.extras}
        if self._agent.takes_history:
            return openai_format(messages), extras
        return newest_text(request, sees_system="system" in extras), extras

    def _text(self, result: Any) -> str:
        text = result if isinstance(result, str) else _field(result, "content")
        if isinstance(text, list) and all(
            isinstance(block, Mapping) and "type" in block for block in text
        ):
            text = "".join(str(block["text"]) for block in text if block["type"] == "text")
        if not isinstance(text, str):
            kind = "None" if result is None else f"a {type(result).__name__}"
            raise Fault(f"{self.label} returned {kind}. Return the reply as a string.")
        if len(text) > MAX_REPLY_BYTES:
            raise Fault(f"{self.label} returned over {MAX_REPLY_BYTES // 2**20} MiB, the limit.")
        return without_secrets(text, self._agent.secrets)


def _field(message: Any, name: str) -> Any:
    return message.get(name) if isinstance(message, Mapping) else getattr(message, name, None)


def _takes_history(parameter: inspect.Parameter, default: bool) -> bool:
    if parameter.annotation in (str, "str"):
        return False
    if parameter.name in _HISTORY_NAMES or "list" in str(parameter.annotation).lower():
        return True
    return default and parameter.name not in _MESSAGE_NAMES
