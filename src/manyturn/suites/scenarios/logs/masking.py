"""Hides the personal data in a conversation."""

import json
import re
from collections import defaultdict
from typing import Any

from msgspec.structs import replace

from manyturn.core.transcript import Round, Turn

_PERSONAL = re.compile(
    r"""(?P<email>[\w.%+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})
      | (?P<date>(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d(?![-/.]?\d)
          | [0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d(?![-/.]?\d)
          | (?:19|20)\d\d\ ?[-–]\ ?(?:19|20)\d\d(?![-\ ]?\d))
      | \+?\(?\d(?:(?:[^\S\n]{0,2}[-‐‑–./()]?[^\S\n]?)\d){6,40}""",
    re.VERBOSE,
)
_AMOUNT = re.compile(r"[1-9]\d{0,7}(?:\.\d{1,2})?|\d{1,3}\.\d+|[1-9](?:[. ]\d{3}){2}")
_SHORTEST_CARD = 13


class Mask:
    """Replaces the e-mail addresses, phone and card numbers of one conversation with labels.

    A value keeps its numbered label throughout, so that memory of it can still be checked.
    """

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def text(self, text: str) -> str:
        return _PERSONAL.sub(self._label, text)

    def json(self, text: str) -> str:
        """Masks JSON value by value, so that escapes hide nothing and the result is still JSON."""
        try:
            return json.dumps(self.value(json.loads(text)), ensure_ascii=False)
        except (ValueError, RecursionError):
            return self.text(text)

    def turn(self, turn: Turn) -> Turn:
        masked = replace(turn, user=self.text(turn.user))
        return masked.with_rounds(list(map(self._round, turn.all_rounds())))

    def _round(self, response: Round) -> Round:
        calls = tuple(
            replace(
                call,
                arguments=self.json(call.arguments),
                result=call.result and self.json(call.result),
            )
            for call in response.tool_calls
        )
        return Round(self.text(response.reasoning), self.text(response.text), calls)

    def value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.value, value))
        masked = self.text(str(value))
        return value if masked == str(value) else masked

    def _label(self, found: re.Match[str]) -> str:
        if found["date"] or _AMOUNT.fullmatch(found[0]):
            return found[0]
        if found["email"]:
            kind, value = "email", found[0].lower()
        else:
            # No checksum: a card number that was mistyped is still worth hiding.
            value = "".join(filter(str.isdigit, found[0]))
            kind = "card" if len(value) >= _SHORTEST_CARD and found[0][0] != "+" else "phone"
        numbers = self._numbers[kind]
        return f"[{kind} {numbers.setdefault(value, len(numbers) + 1)}]"
