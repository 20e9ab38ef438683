"""One conversation's use of an environment: running calls, and keeping what each one changed."""

import asyncio
import contextlib
import functools
import inspect
import logging
import threading
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import msgspec
from msgspec.structs import replace

from manyturn.core.config import Options, Positive, Text
from manyturn.core.errors import Fault
from manyturn.core.messages import MAX_REPLY_BYTES, Tool, ToolCall
from manyturn.core.plugins import describe_with_place
from manyturn.core.text import shorten, well_formed
from manyturn.core.threads import CallThread
from manyturn.core.timing import time_limit
from manyturn.core.transcript import Turn
from manyturn.environments.environment import Environment, ToolError
from manyturn.environments.state import (
    State,
    apply_changes,
    changes_between,
    decode_changes,
    encode_changes,
    encode_json,
    private_copy,
)

log = logging.getLogger("manyturn")
_warn_once = functools.cache(lambda text: log.warning("%s", text))

T = TypeVar("T")

_MESSAGES = {"error": "The service is unavailable.", "timeout": "The request timed out."}


class ToolFailure(Options, frozen=True, kw_only=True):
    """A failure to plant in a tool, to see what the agent then does and says."""

    tool: Text
    kind: Literal["error", "timeout"] = "error"
    """A timeout is reported at once, so the run does not wait."""
    message: str = ""
    times: Positive | None = None
    """How many calls fail, from the first. By default, all."""
    takes_effect: bool = False
    """The tool runs, and only its answer is lost."""

    def result(self) -> str:
        return error_text(self.message or _MESSAGES[self.kind])


def planted_failure(failures: Sequence[ToolFailure], name: str, nth: int) -> ToolFailure | None:
    """The failure, if any, that is due in the nth call of a tool."""
    due = (each for each in failures if each.tool == name and nth <= (each.times or nth))
    return next(due, None)


def error_text(reason: object) -> str:
    return f"Error: {reason}"


@dataclass(frozen=True)
class EnvironmentSpec:
    """How to make a conversation's environment."""

    kind: type[Environment]
    state: State | None = None
    """Conversations share it, and none can change it."""
    failures: Sequence[ToolFailure] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for the class."""


class Session:
    """An environment, from `setup` to `close`. Each method blocks, and any thread may call it.

    The user's code runs in one thread, since a SQLite connection must stay where it was opened.
    Whatever it raises, other than a `ToolError`, is a `Fault`.
    """

    tools: Sequence[Tool]
    setup_changes: str
    """What `setup` changed in the spec's state."""

    def __init__(self, spec: EnvironmentSpec) -> None:
        self.spec = spec
        self.state: State = spec.state or {}
        """The state after the latest call. Do not change it."""
        self._name, self._limit = spec.kind.__name__, time_limit(spec.kind, spec.kind.__name__)
        self._thread = CallThread()
        self._environment: Any = None
        self._calls: Counter[str] = Counter()

    def open(self) -> None:
        self._in_thread(f"Setting up {self._name}", self._open)

    def close(self) -> None:
        """A failure here is only logged, since it changes nothing that was recorded."""
        try:
            self._in_thread(f"`close` of {self._name}", self._close)
        except Fault as fault:
            _warn_once(str(fault))
        finally:
            self._thread.close()

    def run(self, call: ToolCall) -> ToolCall:
        """The call with its result, and with what it changed."""
        return self._in_thread(f"The tool {call.name}", functools.partial(self._run, call))

    def replay(self, recorded: ToolCall) -> None:
        """Runs a recorded call again. If the tool does something else now, the record wins."""
        before = self.state
        if self.run(recorded).changes != recorded.changes:
            self.restore(before, recorded.changes)

    def restore(self, state: State, changes: str) -> None:
        """Sets the environment's state to `state` with these changes applied."""
        self.state = apply_changes(state, decode_changes(changes))
        self._environment.state = private_copy(self.state)

    def new_changes(self) -> str:
        """What has changed since the latest call, as when a bot reaches the database by itself."""
        return self._in_thread(f"`snapshot` of {self._name}", self._take_changes)

    def _open(self) -> None:
        environment = self.spec.kind(**self.spec.options)
        own = getattr(environment, "state", {})
        environment.state = private_copy(own if self.spec.state is None else self.spec.state)
        self._environment = environment
        wait(environment.setup())
        self.tools = tuple(wait(environment.list_tools()))
        self.setup_changes = self._take_changes()

    def _close(self) -> None:
        if self._environment is not None:
            wait(self._environment.close())

    def _run(self, call: ToolCall) -> ToolCall:
        self._calls[call.name] += 1
        failure = planted_failure(self.spec.failures, call.name, self._calls[call.name])
        result, failed = "", False
        try:
            if not failure or failure.takes_effect:
                result = self._result_of(call)
        except ToolError as error:
            result, failed = error_text(error), True
        if failure:
            result, failed = failure.result(), True
        changes = self._take_changes()
        return replace(call, result=well_formed(result), failed=failed, changes=changes)

    def _result_of(self, call: ToolCall) -> str:
        if all(tool.name != call.name for tool in self.tools):
            raise ToolError(f"There is no tool named {call.name}.")
        try:
            arguments = msgspec.json.decode(call.arguments.strip() or "{}", type=dict[str, Any])
        except (msgspec.DecodeError, RecursionError):
            raise ToolError("The arguments must be a JSON object.") from None
        result = wait(self._environment.call_tool(call.name, arguments))
        return _within_limit(result if isinstance(result, str) else encode_json(result).decode())

    def _take_changes(self) -> str:
        now = wait(self._environment.snapshot())
        if not isinstance(now, dict):
            raise Fault(f"The state of {self._name} is a {type(now).__name__}. Make it a dict.")
        changes = list(changes_between(self.state, now))
        self.state = apply_changes(self.state, changes)
        return _within_limit(encode_changes(changes))

    def _in_thread(self, who: str, work: Callable[[], T]) -> T:
        try:
            outcome = self._thread.submit(work).result(self._limit)
        except TimeoutError:
            limit, self._limit = self._limit, 1.0  # Its thread is stuck, so `close` must not wait.
            cure = f"If it needs longer, give {self._name} a higher `timeout` attribute."
            raise Fault(f"{who} did not return within {limit:g} s. {cure}") from None
        if (error := outcome.error) is not None:
            verb = "failed:" if isinstance(error, Fault) else "raised"
            raise Fault(f"{who} {verb} {shorten(describe_with_place(error), 400)}") from error
        return outcome.unwrap()


def _within_limit(text: str) -> str:
    if len(text) > MAX_REPLY_BYTES:
        raise Fault(f"A result or a change of state may be {MAX_REPLY_BYTES // 2**20} MiB at most.")
    return text


def wait(result: Any) -> Any:
    """The result, which is first awaited if it is awaitable.

    All async tools share an event loop of their own. The run's loop would not do, since an async
    agent may block it while it waits for a tool.
    """
    if not inspect.isawaitable(result):
        return result
    with _STARTING:
        loop = _tools_loop()
    return asyncio.run_coroutine_threadsafe(_awaited(result), loop).result()


async def _awaited(result: Awaitable[T]) -> T:
    try:
        return await result
    except (SystemExit, KeyboardInterrupt) as error:  # These would stop the loop.
        raise Fault(describe_with_place(error)) from None


_STARTING = threading.Lock()


@functools.cache
def _tools_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def run_calls(spec: EnvironmentSpec, calls: Iterable[ToolCall]) -> tuple[list[ToolCall], State]:
    """Runs calls in a new environment. Gives them with their results, and the state after them."""
    with contextlib.closing(Session(spec)) as session:
        session.open()
        return list(map(session.run, calls)), session.state


def state_before(spec: EnvironmentSpec, turns: Sequence[Turn]) -> State:
    """The state in which a recorded conversation began."""
    setup = turns[0].engine_notes.setup_changes if turns else ""
    return apply_changes(spec.state or {}, decode_changes(setup))


def state_after(spec: EnvironmentSpec, turns: Sequence[Turn]) -> State:
    """The state after the first turns of a recorded conversation. No tool is run."""
    state = state_before(spec, turns)
    for turn in turns:
        for changes in (*(call.changes for call in turn.tool_calls), turn.engine_notes.changes):
            state = apply_changes(state, decode_changes(changes))
    return state
