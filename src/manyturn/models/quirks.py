"""What one server has refused, and how a request is rewritten so that it is accepted."""

import logging
import re
from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from manyturn.core.messages import Message, Request, rough_usage
from manyturn.core.text import lazy_pattern
from manyturn.models.dialects.base import Json
from manyturn.models.dialects.openai import OpenAI

log = logging.getLogger("manyturn")

_NO_REPLY = "(no reply)"
_CAPS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_ESSENTIAL = "stream options truncate shift plugins provider tools max_output_tokens".split()
_FOLDED, _SCHEMA = "system_in_first_message", "json_schema"
# How a complaint may name a parameter. any-llm sends Bedrock a schema as a forced tool.
_CALLED = {
    _SCHEMA: r"response_format|json_schema|output.format|output_config(?!\.effort)|text\.format"
    r"|tool_choice: type",
    "cache_control": "cache_control|cachePoint|prompt caching",
    "include": "Encrypted content|'include'",
    "text": r"text\.verbosity",
}
_UNSUPPORTED = lazy_pattern(
    r"unsupported|not support|n't support|deprecated|unrecognized|unknown (parameter|name|field)"
    r"|extra inputs|not permitted|not allowed|only be set|cannot both|unavailable"
    r"|only \S+ is allowed|enabled only for",
    re.IGNORECASE,
)
_NO_SYSTEM = lazy_pattern(
    r"system (role|message|prompt)s? (is |are )?not (supported|allowed)|roles must alternate"
    r"|does not support 'system'|developer instruction is not enabled",
    re.IGNORECASE,
)
# OpenRouter does not say which parameter it means.
_NO_ROUTE = lazy_pattern("can handle the requested parameters", re.IGNORECASE)


class Quirks:
    """The parameters that one server has refused, and the requests rewritten without them."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._refused: set[str] = set()

    def request(self, request: Request) -> Request:
        schema = None if _SCHEMA in self._refused else request.schema
        return replace(request, messages=self._messages(request.messages), schema=schema)

    def parameters(self, wanted: Json) -> Json:
        # A cap is renamed and never dropped.
        return {
            _CAPS[name] if name in self._refused else name: value
            for name, value in wanted.items()
            if name not in self._refused or name in _CAPS
        }

    def record(self, parameters: Json) -> Json:
        """What was sent, as the run stores it."""
        return parameters | {_FOLDED: True} if _FOLDED in self._refused else parameters

    def learn(self, complaint: str, request: Request, wanted: Json, sent: Json) -> bool:
        """Notes what the server refused, and says whether the call is now worth making again."""
        names = [name for name in sent if name in wanted and name not in _ESSENTIAL]
        if _NO_SYSTEM.search(complaint):
            culprit = None if _FOLDED in sent else _FOLDED
        else:
            culprit = _culprit(complaint, [_SCHEMA] * bool(request.schema) + names)
        if culprit and culprit not in self._refused:
            self._refused.add(culprit)
            if culprit == _FOLDED:
                log.warning("%s takes no system message; it joins the first message.", self._label)
            elif culprit not in _CAPS:
                log.warning("%s refuses %r, so it is no longer sent.", self._label, culprit)
        return culprit is not None

    def _messages(self, messages: Sequence[Message]) -> Sequence[Message]:
        # Several APIs reject a history that holds an empty message.
        if not all(map(str.strip, map(attrgetter("content"), messages))):
            messages = list(map(_never_empty, messages))
        if _FOLDED in self._refused and len(messages) > 1 and messages[0].role == "system":
            first = Message("user", f"{messages[0].content}\n\n{messages[1].content}")
            return [first, *messages[2:]]
        return messages


def _never_empty(message: Message) -> Message:
    is_empty = not (message.content.strip() or message.tool_calls)
    return replace(message, content=_NO_REPLY) if is_empty else message


def _culprit(complaint: str, candidates: Sequence[str]) -> str | None:
    if _NO_ROUTE.search(complaint):
        return next((name for name in (_SCHEMA, "temperature") if name in candidates), None)
    if not _UNSUPPORTED.search(complaint):
        return None
    # The first one named is at fault: "`temperature` may only be set to 1 when `thinking`…".
    named = {
        name: found.start()
        for name in candidates
        if (found := re.search(_CALLED.get(name) or rf"\b{re.escape(name)}\b", complaint))
    }
    return min(named, key=named.__getitem__, default=None)


# Reasoning that was sent back

_ABOUT_ECHO = lazy_pattern("reasoning_content|reasoning_details|extra_content")
_STALE_ECHO = lazy_pattern("bound to a different conversation|invalid_encrypted_content")


def with_other_echo(complaint: str, request: Request) -> Request | None:
    """The request with its reasoning removed or filled in, if the server refused it for that."""
    is_unknown = _ABOUT_ECHO.search(complaint) and _UNSUPPORTED.search(complaint)
    if is_unknown or _STALE_ECHO.search(complaint):
        messages = list(map(_without_echo, request.messages))
    elif "reasoning_content" in complaint:
        messages = list(map(_with_blank_reasoning, request.messages))
    else:
        return None
    return None if messages == list(request.messages) else replace(request, messages=messages)


def _without_echo(message: Message) -> Message:
    calls = tuple(replace(call, echo="") for call in message.tool_calls)
    return Message(message.role, message.content, calls)


def _with_blank_reasoning(message: Message) -> Message:
    """A reply that was inserted into the history has no reasoning, and DeepSeek wants the field."""
    if message.echo or message.role != "assistant":
        return message
    return replace(message, echo=OpenAI().write_echo({"reasoning_content": ""}))


# A cap that is too high

_CONTEXT = lazy_pattern(
    r"(?:context (?:length|size|window)|model length) (?:is |of )?(\d+)|> (\d+)"
)
_PROMPT = lazy_pattern(
    r"(\d+) (?:tokens )?(?:in the messages|in your prompt|input tokens|from the input)|(\d+) \+ \d"
)
_REQUESTED = lazy_pattern(r"requested (?:about |a total of )?(\d+) tokens")
_ABOUT_CAP = lazy_pattern(
    r"max_(?:completion_|output_|new_)?tokens|max(?:imum )?(?:output ?)?tokens", re.I
)
_TOO_HIGH = lazy_pattern(r"too large|at most|less than|exceeds|maximum allowed|valid range|\d > \d")
SMALLEST_CAP = 16


def context_sizes(complaint: str, request: Request) -> tuple[int, int] | None:
    """The tokens of the context and of the prompt, if a complaint of overflow gives them."""
    text = _without_commas(complaint)
    if not (context := _number(_CONTEXT, text)):
        return None
    if total := _number(_REQUESTED, text):
        # Some servers count the cap in their total, and some do not.
        counts_cap = re.search(rf"\b{request.max_tokens} (?:tokens )?(?:in|for) the", text)
        prompt = total - request.max_tokens * bool(counts_cap)
    else:
        prompt = _number(_PROMPT, text)
    if not prompt and _ABOUT_CAP.search(text) and request.max_tokens >= context:
        prompt = rough_usage(request.messages, 0).input
    return (context, prompt) if prompt and prompt + SMALLEST_CAP <= context else None


def output_limit(complaint: str, cap: int) -> int | None:
    """The most tokens that the model can write, if the complaint is that the cap is above it."""
    if not (_ABOUT_CAP.search(complaint) and _TOO_HIGH.search(complaint)):
        return None
    said = _without_commas(complaint.partition(":")[2])  # Not the HTTP status.
    numbers = map(int, re.findall(r"(?<![\w.-])\d{3,9}\b", said))
    return max((number for number in numbers if number < cap), default=None)


def _number(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.search(text)
    return int(next(filter(None, found.groups()))) if found else 0


def _without_commas(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)
