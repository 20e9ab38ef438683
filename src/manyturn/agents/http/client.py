"""Logs in to a bot, sends its requests, and keeps their secrets out of what comes back."""

import asyncio
import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from urllib.parse import urlencode, urlsplit

from manyturn.agents.http.description import PLACEHOLDERS, Bot, RequestTemplate
from manyturn.agents.http.reading import find
from manyturn.core.errors import RunStopped
from manyturn.core.templates import Secrets, fill_text, fill_url, fill_value, placeholders_in
from manyturn.models.failures import Cause, Failure, classify
from manyturn.models.network import Connection, Response

_UNAUTHORISED = 401


class Refused(Failure):
    """The bot certainly did not act on the request, so it may be sent again."""


class Client:
    def __init__(self, bot: Bot) -> None:
        self.secrets = Secrets(_named_templates(bot))
        self.listener: Callable[[str], None] | None = None
        """It is given a line for each request and response, as `manyturn check` shows them."""
        self._bot = bot
        self._connections: dict[str, Connection] = {}
        self._token: str | None = None
        self._cookies: dict[str, str] = {}
        self._logins = 0
        self._logging_in = asyncio.Lock()

    async def send(
        self,
        call: RequestTemplate,
        values: Mapping[str, Any],
        cookies: dict[str, str],
        may_resend: Callable[[], bool],
    ) -> Response:
        """Sends a request. After a 401, it logs in again and resends it if `may_resend` allows.

        `cookies` are the session's own, and gain those that the response sets.
        """
        await self._log_in(unless_after=0)
        logins = self._logins
        response = await self._send(call, values, cookies)
        if response.status == _UNAUTHORISED and self._bot.login:
            await self._log_in(unless_after=logins)
            if may_resend():
                response = await self._send(call, values, cookies)
        cookies.update(_cookies_set(response))
        return _accepted(response)

    async def close(self) -> None:
        for connection in self._connections.values():
            await connection.close()

    async def _log_in(self, unless_after: int) -> None:
        """Conversations that meet the same expired token share one renewal."""
        if not (login := self._bot.login):
            return
        async with self._logging_in:
            if self._logins > unless_after:
                return
            try:
                response = _accepted(await self._send(login, {}, {}))
            except Failure as failure:
                raise Refused(failure.cause, f"at login, {failure.message}", failure.wait) from None
            self._cookies = _cookies_set(response)
            token = find(login.token, response.body) if login.token else ""
            if not isinstance(token, str):
                raise RunStopped(
                    f"The login's response has no text at `{login.token}`. Correct `token`."
                )
            self._token, self._logins = token, self._logins + 1
            for secret in (token, *self._cookies.values()):
                self.secrets.add(secret)

    async def _send(
        self, call: RequestTemplate, values: Mapping[str, Any], cookies: Mapping[str, str]
    ) -> Response:
        values = {**self._bot.variables, **values, "token": self._token}
        for name in placeholders_in(call.url.partition("?")[0]) - set(PLACEHOLDERS):
            if not values.get(name):
                cure = "Give it a default under `variables` in the bot's file."
                raise Refused(Cause.REJECTED, f"its `url` has no value for {{{{{name}}}}}. {cure}")
        url = fill_url(call.url, values)
        # The bot's own headers, such as its key, go with its start and end, but not to a login.
        templates = call.headers if call is self._bot.login else self._bot.headers | call.headers
        headers = {
            name: text
            for name, template in templates.items()
            if (text := fill_text(template, values))
        }
        for name, text in headers.items():
            if "\n" in text or "\r" in text:
                raise Refused(Cause.REJECTED, f"its header {name} cannot hold a line break.")
        if jar := {**self._cookies, **cookies}:
            pairs = [headers.pop("Cookie", ""), *(f"{name}={value}" for name, value in jar.items())]
            headers["Cookie"] = "; ".join(filter(None, pairs))
        body = shown = fill_value(call.body, values)
        if call.form is not None:
            shown = fill_value(call.form, values)
            body = urlencode(shown).encode()
            headers = {"Content-Type": "application/x-www-form-urlencoded"} | headers
        origin = "{0.scheme}://{0.netloc}".format(urlsplit(url))
        if origin not in self._connections:
            self._connections[origin] = Connection(origin, {}, self._bot.timeout)
        try:
            response = await self._connections[origin].send(url, body, call.method, headers)
        except Failure as failure:
            unsent = failure.cause in (Cause.UNREACHABLE, Cause.UNTRUSTED)
            raise (Refused if unsent else Failure)(failure.cause, failure.message) from None
        if self.listener and call is not self._bot.login:
            sent = f"sent  {call.method} {urlsplit(url).path} {_json(shown)}"
            for line in (sent, f"got   {response.status} {_json(response.body)}"):
                self.listener(self.secrets.hide(line))
        return response


def _accepted(response: Response) -> Response:
    """The response, if its status is a success. Otherwise it raises `Failure`."""
    if 200 <= response.status < 300:
        return response
    failure = classify(response.status, response.headers, response.body)
    may_have_acted = response.status >= 500 or response.status == 408
    raise (Failure if may_have_acted else Refused)(failure.cause, failure.message, failure.wait)


def _named_templates(bot: Bot) -> Iterator[tuple[str, object]]:
    for _, call in bot.calls():
        fields = {**(call.body if isinstance(call.body, dict) else {}), **(call.form or {})}
        query = dict(re.findall(r"[?&](\w+)=([^&]*)", call.url))
        yield from (*call.headers.items(), *fields.items(), *query.items())
        yield "", [call.url, call.body]


def _cookies_set(response: Response) -> dict[str, str]:
    lines = (value for name, value in response.headers.items() if name.lower() == "set-cookie")
    pairs = (line.partition(";")[0].partition("=") for line in lines)
    return {name.strip(): value.strip() for name, _, value in pairs}


def _json(value: Any) -> str:
    return "" if value is None else json.dumps(value, ensure_ascii=False)
