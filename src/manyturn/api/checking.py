"""A first conversation with an agent, to see that it is wired up and keeps its users apart."""

import contextlib
import secrets
import uuid
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from manyturn.agents import human
from manyturn.agents.http.bot import HttpBot
from manyturn.agents.participants import is_bot_file
from manyturn.agents.python import PythonModel
from manyturn.api.configure import for_playing
from manyturn.core.messages import Message, Request
from manyturn.core.model import Model
from manyturn.models.catalog import is_model_name

_QUESTION = "Which order are we talking about?"


class CheckResult(NamedTuple):
    remembers: bool
    leaks: bool


async def check_agent(spec: str, base_url: str | None, tell: Callable[[str], None]) -> CheckResult:
    """One session gives an order number. A second asks for it, and then the first does."""
    is_model = is_model_name(spec) and not (
        is_bot_file(spec) or ".py:" in spec or spec == human.NAME
    )
    named = {"models" if is_model else "agents": spec, "base_url": base_url}
    (agent,) = for_playing("scenarios", named).participants.agents.values()
    model = agent.model
    model.check()
    if isinstance(model, HttpBot):
        model.client.listener = lambda line: tell(f"    {line}")
    number = str(1000 + secrets.randbelow(9000))
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(model.close)
        await model.start()
        first, second = (_Talk(name, model, tell) for name in ("first", "second"))
        for talk in (first, second):
            stack.push_async_callback(talk.session.close_session)
        await first.say(f"My order is A-{number}.")
        leaks = number in await second.say(_QUESTION)
        remembers = number in await first.say(_QUESTION)
        if isinstance(model, HttpBot | PythonModel) and model.endpoints.were_opened:
            verb = "connected" if model.endpoints.were_reached else "did not connect"
            tell(f"It {verb} to its `mcp_url`, which offers no tools here.")
        return CheckResult(remembers, leaks)


class _Talk:
    def __init__(self, name: str, model: Model, tell: Callable[[str], None]) -> None:
        self.session = model.open_session(uuid.uuid4().hex)
        self._name, self._tell = name, tell
        self._history: list[Message] = []

    async def say(self, text: str) -> str:
        self._tell(f"In the {self._name} session: {text}")
        self._history.append(Message("user", text))
        request = self.session.tune(Request(messages=tuple(self._history)))
        cap = request.max_tokens + request.reasoning_tokens  # It may be a model that reasons.
        reply = await self.session.complete(replace(request, max_tokens=cap))
        self._history.append(Message("assistant", reply.text))
        self._tell(f"    read  {reply.text}")
        for call in reply.tool_calls:
            self._tell(f"    tool  {call.name}({call.arguments})")
        return reply.text
