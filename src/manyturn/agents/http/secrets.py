"""The secrets in a bot's file, which must reach no run, report or error."""

import os
import re
from urllib.parse import quote

from manyturn.agents.http.description import Bot
from manyturn.agents.http.templates import placeholders_in, variables_in
from manyturn.core.machine import REAL_KEY_LENGTH

_TELLING_NAME = re.compile("auth|key|token|secret|pass|cookie|credential|sig", re.IGNORECASE)
# A short plain word may be in a reply in good faith.
_SHORTEST, _SHORTEST_WORD = 4, 9


class Secrets:
    def __init__(self, bot: Bot) -> None:
        self._values: set[str] = set()
        for _, call in bot.calls():
            fields = {**(call.body if isinstance(call.body, dict) else {}), **(call.form or {})}
            query = dict(re.findall(r"[?&](\w+)=([^&]*)", call.url))
            for name, template in (*call.headers.items(), *fields.items(), *query.items()):
                self._collect(name, template)
            self._collect("", [call.url, call.body])

    def add(self, value: str) -> None:
        if len(value) >= (_SHORTEST_WORD if value.isalpha() else _SHORTEST):
            self._values |= {value, quote(value, safe="")}

    def hide(self, text: str) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            text = text.replace(value, "[secret]")
        return text

    def _collect(self, name: str, template: object) -> None:
        """Hiding an ordinary value, such as a language, would change replies and so scores."""
        telling = _TELLING_NAME.search(name)
        for variable in (variables := variables_in(template)):
            value = os.getenv(variable, "").strip()
            looks_random = len(value) >= REAL_KEY_LENGTH and not re.search(r"\s|://", value)
            if telling or looks_random or _TELLING_NAME.search(variable):
                self.add(value)
        if telling and isinstance(template, str) and not (variables or placeholders_in(template)):
            for part in (template, *re.split(r"[\s;,]+|(?<=\w)=(?!=|$)", template)):
                self.add(part)
