"""A provider's error, in any of its envelopes, sorted by what to do about it."""

import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from manyturn.core.messages import Flag
from manyturn.core.text import lazy_pattern


class Cause(Enum):
    TRANSIENT = auto()
    THROTTLED = auto()
    TIMEOUT = auto()
    UNREACHABLE = auto()
    UNTRUSTED = auto()
    BAD_KEY = auto()
    NO_CREDIT = auto()
    NOT_FOUND = auto()
    REJECTED = auto()
    OVERFLOW = auto()
    FILTERED = auto()
    BAD_TOOL_CALL = auto()
    CUT_AT_CAP = auto()


_FLAGS = {
    Cause.OVERFLOW: Flag.OVERFLOW,
    Cause.FILTERED: Flag.REFUSED,
    Cause.BAD_TOOL_CALL: Flag.BAD_TOOL_CALL,
    Cause.CUT_AT_CAP: Flag.TRUNCATED,
}


@dataclass
class Failure(Exception):
    cause: Cause
    message: str
    wait: float | None = None
    """Seconds that the provider asked for."""

    @property
    def flag(self) -> Flag | None:
        """The flag of a failure that is how the model's reply ended, and so counts as one."""
        return _FLAGS.get(self.cause)


def _any_of(*patterns: str) -> re.Pattern[str]:
    return lazy_pattern("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    "context_length_exceeded",
    "exceed_context_size_error",
    "(prompt|input) is too long",
    "exceed context limit",
    "exceeds the maximum number of tokens allowed",
    "maximum context length",
    "max_tokens must be at least 1",
    "exceeds the (available )?context (length|size|window)",
    "longer than the maximum model length",
    "context (the|that) overflows",
    "greater than the context length",
    "maximum prompt length is",
    "exceeded model token limit",
    "reduce the length of the messages",
)
_FILTERED = _any_of(
    "content_filter",
    "content filtering",
    "content_policy_violation",
    "invalid_prompt",
    "cyber_policy",
    "requires moderation",
    "flagged_input",
)
_NO_CREDIT = _any_of(
    "insufficient_quota",
    "billing_error",
    "credit balance is too low",
    "reached your specified API usage limits",
    "enforced_spend_limit_reached",
)
_BY_WORDING = {
    Cause.FILTERED: _FILTERED,
    Cause.BAD_TOOL_CALL: _any_of("tool_use_failed"),
    Cause.CUT_AT_CAP: _any_of("could not finish the message because max_tokens"),
    Cause.NOT_FOUND: _any_of("model_not_found"),
}
_BAD_KEY = _any_of(
    "invalid_api_key",
    "authentication_error",
    "api_key_invalid",
    "api key not valid",
    "security token included in the request is",
)
_THROTTLED = _any_of("rate_limit", "overloaded", "resource_exhausted", "server busy")
# Gemini words its minute and daily limits alike. Only the quota's id tells them apart.
_DAILY_QUOTA = _any_of(r'"quotaId": "[^"]*PerDay')
_NEVER_FITS = _any_of("request too large for")
# How OpenRouter, vLLM and DeepSeek say that the server, and not the model, ended the reply.
_ABORTED = ("error", "abort", "insufficient_system_resource")
_RETRY_DELAY = re.compile(r'"retryDelay": "(\d+(?:\.\d+)?)s"')


def error_in(body: Any) -> Any:
    """The error that a body carries, even under status 200, or None."""
    if isinstance(body, list):
        return error_in(body[0]) if body else None
    if not isinstance(body, dict):
        return None
    if body.get("error"):
        return body["error"]
    if body.get("object") == "error":
        return body
    choices = body.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    if isinstance(choice, dict) and (
        choice.get("error") or choice.get("finish_reason") in _ABORTED
    ):
        return choice.get("error") or "the provider failed in the middle of the reply"
    return None


def classify(status: int, headers: Mapping[str, str], body: Any) -> Failure:
    """`body` is decoded JSON, or else the text that came."""
    error = error_in(body) or body
    if isinstance(error, dict):  # Groq quotes the model here, which may have written any words.
        error = {name: value for name, value in error.items() if name != "failed_generation"}
    evidence = error if isinstance(error, str) else json.dumps(error)
    message = f"HTTP {status}: {_message(error)}"
    if status == 200:
        status = _inner_status(error, evidence)
    cause = _cause(status, evidence)
    match headers.get("x-should-retry"), cause:
        case "true", Cause.REJECTED:
            cause = Cause.TRANSIENT
        case "false", Cause.TRANSIENT | Cause.THROTTLED:
            cause = Cause.REJECTED
    if 300 <= status < 400:
        message += f" (it redirects to {headers.get('Location', '').partition('?')[0]})"
    return Failure(cause, message, _wait(headers, evidence))


def _cause(status: int, evidence: str) -> Cause:
    if status == 401 or (status < 500 and _BAD_KEY.search(evidence)):
        return Cause.BAD_KEY
    if status == 402 or _NO_CREDIT.search(evidence) or _DAILY_QUOTA.search(evidence):
        return Cause.NO_CREDIT
    if status == 429:
        return Cause.REJECTED if _NEVER_FITS.search(evidence) else Cause.THROTTLED
    # Before the status is read, since older llama.cpp servers answer 500 for this.
    if _OVERFLOW.search(evidence):
        return Cause.OVERFLOW
    for cause, wording in _BY_WORDING.items():
        if status in (400, 403) and wording.search(evidence):
            return cause
    if status in (503, 529):
        return Cause.THROTTLED
    if status in (408, 409) or status >= 500:
        return Cause.TRANSIENT
    return Cause.NOT_FOUND if status in (404, 405) or status < 400 else Cause.REJECTED


def _inner_status(error: Any, evidence: str) -> int:
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch("[45][0-9][0-9]", code):
        return int(code)
    if _THROTTLED.search(evidence):
        return 429
    ours = "invalid_request_error" in evidence or _BAD_KEY.search(evidence)
    return 400 if ours or _FILTERED.search(evidence) else 500


def _message(error: Any) -> str:
    if isinstance(error, dict):
        metadata = error.get("metadata")  # OpenRouter keeps the upstream's own words here.
        upstream = metadata.get("raw", "") if isinstance(metadata, dict) else ""
        error = f"{error.get('message') or error.get('detail') or json.dumps(error)} {upstream}"
    text = str(error).strip()
    return "a web page, not an API's reply" if text.startswith("<") else text or "empty"


def _wait(headers: Mapping[str, str], evidence: str) -> float | None:
    if (milliseconds := _number(headers.get("retry-after-ms"))) is not None:
        return milliseconds / 1000
    if after := headers.get("retry-after"):
        if (seconds := _number(after)) is not None:
            return seconds
        try:
            return max(0.0, parsedate_to_datetime(after).timestamp() - time.time())
        except (ValueError, OverflowError):
            return None
    delay = _RETRY_DELAY.search(evidence)
    return float(delay[1]) if delay else None


def _number(text: str | None) -> float | None:
    try:
        value = float(text or "")
    except ValueError:
        return None
    return value if math.isfinite(value) and value >= 0 else None
