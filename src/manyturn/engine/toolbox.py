"""Runs the tools of one conversation, for a model that asks or for an agent that calls them."""

import functools
import threading
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeAlias

from msgspec.structs import replace

from manyturn.core.errors import Fault
from manyturn.core.machine import key_hider
from manyturn.core.messages import Flag, Reply, Tool, ToolCall, hide_in_call
from manyturn.core.model import Effects
from manyturn.core.plugins import validate, wrap_errors
from manyturn.core.text import shorten
from manyturn.core.threads import in_thread
from manyturn.core.transcript import EngineNotes
from manyturn.environments.session import Session, wait

CallTool: TypeAlias = Callable[[Tool, ToolCall], Awaitable[str]]

_ROLE = "tool"


class Toolbox:
    """The environment's tools, and those that `chat.say` offers beside them."""

    def __init__(self, session: Session | None, call_tool: CallTool, effects: Effects) -> None:
        self._session, self._call_tool, self._effects = session, call_tool, effects
        self.tools = session.tools if session else ()
        self.is_needed = bool(session and self.tools and not session.spec.kind.is_external())
        """The state can change only through these tools."""
        self._setup_changes = ""

    async def begin(self) -> None:
        """Records what `setup` did, which may be something else when the run resumes."""
        if session := self._session:

            async def changes() -> str:
                return key_hider()(session.setup_changes)

            self._setup_changes = await self._effects.effect(_ROLE, "setup", changes, str)
            if self._setup_changes != await changes():
                session.restore(session.spec.state or {}, self._setup_changes)

    async def answer(self, call: ToolCall, offered: Sequence[Tool]) -> ToolCall:
        """Runs a call that a model asked for, and records it. A recorded call keeps its result."""
        about = (call.name, call.arguments)
        if tool := _find(call, offered):
            run = functools.partial(self._plain_result, tool, call)
            return replace(call, result=await self._effects.effect(_ROLE, about, run, str))
        if not self._session:
            return replace(call, result="There is no such tool.")
        is_live = False

        async def run_live() -> ToolCall:
            nonlocal is_live
            is_live = True
            return await in_thread(lambda: self.run(ToolCall(*about), ()))

        done = await self._effects.effect(_ROLE, about, run_live, ToolCall)
        if not is_live:
            await self.replay([done])
        return replace(done, id=call.id, echo=call.echo)

    def run(self, call: ToolCall, offered: Sequence[Tool]) -> ToolCall:
        """The call with its result. It blocks, and records nothing."""
        if tool := _find(call, offered):
            with wrap_errors(f"The tool {call.name}", Fault):
                return replace(call, result=wait(self._plain_result(tool, call)))
        if not self._session:
            return replace(call, result="There is no such tool.")
        return hide_in_call(self._session.run(call), key_hider())

    async def replay(self, calls: Sequence[ToolCall]) -> None:
        """Brings the environment to where these recorded calls left it."""
        for call in calls:
            if self._session and _find(call, self.tools):
                await in_thread(functools.partial(self._session.replay, call))

    async def end_turn(self) -> EngineNotes:
        """The changes of state that the turn must hold, since no call of its own holds them."""
        setup, self._setup_changes = self._setup_changes, ""
        changes = ""
        if self._session and self._session.spec.kind.is_external():
            changes = key_hider()(await in_thread(self._session.new_changes))
        return EngineNotes(setup_changes=setup, changes=changes)

    async def _plain_result(self, tool: Tool, call: ToolCall) -> str:
        return key_hider()(validate(await self._call_tool(tool, call), str, "The tool's result"))


class AgentCalls:
    """The calls that an agent with its own loop makes in one turn. Its reply then holds them."""

    def __init__(self, toolbox: Toolbox, offered: Sequence[Tool], limit: int) -> None:
        self._toolbox, self._offered, self._limit = toolbox, offered, limit
        self._lock = threading.Lock()
        self._calls: list[ToolCall] = []
        self._fault: Fault | None = None
        self._is_open, self._is_over_limit = False, False

    def run(self, name: str, arguments: str) -> ToolCall:
        """`Request.run_tool`. A `Fault` also ends the conversation, whatever the agent does."""
        with self._lock:
            if self._fault or not self._is_open:
                raise self._fault or Fault("A tool was called after its turn had ended.")
            if len(self._calls) == self._limit:
                self._is_over_limit = True
                raise Fault(f"A turn may make {self._limit} tool calls at most.")
            call = ToolCall(name, arguments, id=f"call_{len(self._calls) + 1}")
            try:
                self._calls.append(self._toolbox.run(call, self._offered))
            except Fault as fault:
                self._fault = fault
                raise
            return self._calls[-1]

    async def collect(self, answer: Awaitable[Reply]) -> Reply:
        """The agent's reply, with the calls that it made meanwhile."""
        self._is_open = True
        try:
            reply = await answer
        except Fault as fault:
            if not (self._fault or self._is_over_limit):
                if self._calls:  # The agent may have crashed on a result that it did not expect.
                    last = self._calls[-1]
                    call = f"{last.name} {shorten(last.arguments, 80)}"
                    result = shorten(last.result or "", 80)
                    fault.args = (f"{fault} Its last tool call, {call}, had returned: {result}",)
                raise
            reply = Reply()
        finally:
            self._is_open = False
        if self._lock.locked():  # The agent did not wait for a call, which must still be recorded.
            await in_thread(self._wait_for_call)
        if self._fault:
            raise self._fault
        if not self._calls:
            return reply
        # It may report these calls too, beside those of its own tools.
        made = {call.name for call in self._calls}
        others = [call for call in reply.tool_calls if call.name not in made]
        calls = tuple(hide_in_call(call, key_hider()) for call in (*self._calls, *others))
        flags = [flag for flag in reply.flags if flag is not Flag.EMPTY]
        flags += [Flag.TOOL_LIMIT] * self._is_over_limit
        return replace(reply, tool_calls=calls, flags=tuple(flags))

    def _wait_for_call(self) -> None:
        with self._lock:
            pass


def _find(call: ToolCall, tools: Sequence[Tool]) -> Tool | None:
    return next((tool for tool in tools if tool.name == call.name), None)
