"""What a server turns out to refuse, learnt from its first refusal and worked around after."""

import logging
import re
from collections.abc import Sequence
from operator import attrgetter

from manyturn.core.messages import Message
from manyturn.models.dialects.base import Json

log = logging.getLogger("manyturn")

_NO_REPLY = "(no reply)"
_CAPS = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_ESSENTIAL = ("stream", "options", "truncate", "shift", "plugins", "provider", "tools")
_ALSO_CALLED = {"response_format": "json_schema", "output_config": "output format"}
_UNSUPPORTED = re.compile(
    r"unsupported|not support|n't support|deprecated|unrecognized|unknown (parameter|name|field)"
    r"|extra inputs|not permitted|not allowed|only be set|cannot both|unavailable",
    re.IGNORECASE,
)
_NO_SYSTEM = re.compile(
    r"system (role|message|prompt)s? (is |are )?not (supported|allowed)|roles must alternate"
    r"|does not support 'system'|developer instruction is not enabled",
    re.IGNORECASE,
)
# OpenRouter does not say which parameter it means.
_NO_ROUTE = re.compile("can handle the requested parameters", re.IGNORECASE)
_FOLDED = "system_in_first_message"


class Quirks:
    def __init__(self, label: str) -> None:
        self._label = label
        self._refused: set[str] = set()

    def messages(self, messages: Sequence[Message]) -> Sequence[Message]:
        # Several APIs reject a history that holds an empty message.
        shown = list(messages)
        if not all(map(str.strip, map(attrgetter("content"), shown))):
            shown = [
                it if it.content.strip() or it.tool_calls else Message(it.role, _NO_REPLY)
                for it in shown
            ]
        if _FOLDED in self._refused and len(shown) > 1 and shown[0].role == "system":
            shown[:2] = [Message("user", f"{shown[0].content}\n\n{shown[1].content}")]
        return shown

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

    def learn(self, complaint: str, wanted: Json, sent: Json) -> bool:
        """Whether the same call is now worth making in another form."""
        culprit = self._culprit(complaint, wanted, sent)
        if culprit and culprit not in self._refused:
            self._refused.add(culprit)
            if culprit == _FOLDED:
                log.warning("%s takes no system message; it joins the first message.", self._label)
            elif culprit not in _CAPS:
                log.warning("%s refuses %r, so it is no longer sent.", self._label, culprit)
        return culprit is not None

    def _culprit(self, complaint: str, wanted: Json, sent: Json) -> str | None:
        if _NO_SYSTEM.search(complaint):
            return None if _FOLDED in sent else _FOLDED
        candidates = [name for name in sent if name in wanted and name not in _ESSENTIAL]
        if _NO_ROUTE.search(complaint):
            return next((it for it in ("response_format", "temperature") if it in sent), None)
        if not _UNSUPPORTED.search(complaint):
            return None
        # The first one named is at fault: "`temperature` may only be set to 1 when `thinking`…".
        named = [
            (found.start(), name)
            for name in candidates
            for word in (name, _ALSO_CALLED.get(name, name))
            if (found := re.search(rf"\b{re.escape(word)}\b", complaint))
        ]
        return min(named)[1] if named else None
