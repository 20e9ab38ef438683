"""E-mail addresses, phone numbers and card numbers, replaced by numbered labels."""

import json
import re
from collections import defaultdict
from typing import Any

_PERSONAL = re.compile(
    r"""(?P<email>[\w.%+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})
      | (?P<innocent>(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d(?![-/.]?\d)
          | [0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d(?![-/.]?\d)
          | (?:19|20)\d\d\ ?[-–]\ ?(?:19|20)\d\d(?![-\ ]?\d))
      | \+?\(?\d(?:(?:[^\S\n]{0,2}[-‐‑–./()]?[^\S\n]?)\d){6,40}""",
    re.VERBOSE,
)
_AMOUNT = re.compile(r"[1-9]\d{0,7}(?:\.\d{1,2})?|\d{1,3}\.\d+|[1-9](?:[. ]\d{3}){2}")
_SHORTEST_CARD = 13


class Mask:
    """For one conversation. A value keeps its label, so that memory of it can still be checked."""

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def text(self, text: str) -> str:
        return _PERSONAL.sub(self._label, text)

    def json(self, text: str) -> str:
        """Value by value, so that escapes hide nothing and the result is still JSON."""
        try:
            return json.dumps(self._value(json.loads(text)), ensure_ascii=False)
        except (ValueError, RecursionError):
            return self.text(text)

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._value(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._value, value))
        masked = self.text(str(value))
        return value if masked == str(value) else masked

    def _label(self, found: re.Match[str]) -> str:
        if found["innocent"] or _AMOUNT.fullmatch(found[0]):
            return found[0]
        if found["email"]:
            kind, value = "email", found[0].lower()
        else:
            # No checksum: a card number that was mistyped is still worth hiding.
            value = "".join(filter(str.isdigit, found[0]))
            kind = "card" if len(value) >= _SHORTEST_CARD and found[0][0] != "+" else "phone"
        numbers = self._numbers[kind]
        return f"[{kind} {numbers.setdefault(value, len(numbers) + 1)}]"
