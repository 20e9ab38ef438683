"""Tool calls for a model whose chat template has no place for tools, as SmolLM2's has none.

llama.cpp would drop the tools in silence. So they are described in the system message, and calls
are written in the tags that SmolLM2 and most other open models were trained on.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from manyturn.core.config import ModelConfig
from manyturn.core.messages import Flag, Message, Reply, Request, Tool, ToolCall, read_tool_calls
from manyturn.core.text import read_json
from manyturn.models.dialects.base import Json, function_tool
from manyturn.models.dialects.openai import OpenAI

_INSTRUCTION = """You can call these functions:
<tools>{tools}</tools>

To call one, reply in exactly this form:
<tool_call>[{{"name": "the_function", "arguments": {{"a_parameter": "its value"}}}}]</tool_call>
If no function fits, or you lack a value that it needs, answer the user in plain words."""
_GO_ON = "That call is done, so do not repeat it. If that was all, tell me in words what happened."
"""Without it, SmolLM2-1.7B makes the same call again and again."""
_CALLS = re.compile(r"<tool_call>(.*?)(?:</tool_call>|\Z)", re.DOTALL)


@dataclass(frozen=True)
class PromptedTools(OpenAI):
    def parameters(self, request: Request, config: ModelConfig) -> Json:
        return super().parameters(replace(request, tools=()), config)

    def history(self, request: Request) -> Json:
        if not request.tools:
            return super().history(request)
        return {"messages": list(_as_text(request.messages, request.tools))}


def read_calls(reply: Reply) -> Reply:
    """The reply, with the calls that its text holds in tags moved to `tool_calls`."""
    if not (written := _CALLS.findall(reply.text)):
        return reply
    calls: list[ToolCall] = []
    try:
        for each in written:
            calls += read_tool_calls(read_json(each), answered=False)
    except (ValueError, TypeError, RecursionError):
        return replace(reply, flags=(*reply.flags, Flag.BAD_TOOL_CALL))
    text = _CALLS.sub("", reply.text).strip()
    flags = reply.flags or (() if text or calls else (Flag.EMPTY,))
    return replace(reply, text=text, tool_calls=tuple(calls), flags=flags)


def _as_text(messages: Sequence[Message], tools: Sequence[Tool]) -> Iterator[Message]:
    system = [message.content for message in messages if message.role == "system"]
    described = _INSTRUCTION.format(tools=json.dumps(list(map(function_tool, tools))))
    yield Message("system", "\n\n".join([*system, described]))
    for message in messages[len(system) :]:
        if not (calls := message.tool_calls):
            yield message
            continue
        written = (f'{{"name": "{call.name}", "arguments": {call.arguments}}}' for call in calls)
        text = f"{message.content}\n<tool_call>[{', '.join(written)}]</tool_call>"
        yield Message("assistant", text.strip())
        results = (f"The function {call.name} returned: {call.result}" for call in calls)
        yield Message("user", "\n".join([*results, _GO_ON]))
