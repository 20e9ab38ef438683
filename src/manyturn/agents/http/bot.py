"""The bot as an agent. One that keeps its own history is never sent a turn twice in a session."""

import contextlib
import functools
import logging
import os
import uuid
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from manyturn.agents.http.client import Client, Refused
from manyturn.agents.http.description import RequestTemplate, read_bot
from manyturn.agents.http.reading import ReplyReader, WrongPath, find
from manyturn.agents.http.templates import fill_url, variables_in
from manyturn.core.errors import Fault, InputError, ManyturnError, Restart, RunStopped
from manyturn.core.hashing import digest
from manyturn.core.messages import Reply, Request, Usage, newest_text, openai_format
from manyturn.core.model import Model
from manyturn.core.text import moment, shorten
from manyturn.core.timing import Stopwatch
from manyturn.models.failures import Cause, Failure
from manyturn.models.network import Response
from manyturn.models.retry import Retrier

log = logging.getLogger("manyturn")


class HttpBot(Model):
    mutable = True

    def __init__(self, path: Path, label: str) -> None:
        file, self._origin = read_bot(path)
        self.label, self.described = label, file.http
        bot = file.http
        self.stateful, self.restarts = not bot.uses("messages"), bot.restarts
        # A bot that is given a session id may keep each request, even if that holds the history.
        self.repeatable = bot.uses("idempotency_key") or not (self.stateful or bot.uses("session"))
        self.reports_tools = bot.tool_calls is not None
        self.reader = ReplyReader(bot)
        self.client = Client(bot)
        self.retrier = Retrier(bot.retries, self._warn)
        self.warn_once = functools.cache(lambda text: log.warning("%s", text))
        # Digests, since an address or a body may hold a secret. Headers are left out for that.
        self.identity = {
            "name": label,
            "version": os.path.expandvars(version)
            if (version := file.version or bot.version)
            else None,
            "base_url": digest(os.path.expandvars(bot.url)).hex()[:8],
            "request": digest(bot.body, bot.form, bot.reply, bot.tool_calls, bot.stream).hex()[:8],
        }

    def price(self, usage: Usage) -> float:
        """Nothing, since what a bot spends cannot be seen from here."""
        return 0.0

    def check(self) -> None:
        for trail, call in self.described.calls():
            for part in ("url", "headers", "body", "form"):
                self._require(variables_in(getattr(call, part)), (*trail, part))
            if not _is_web_address(fill_url(call.url, {})):
                raise self._origin.error("`url` must look like http://host/path.", (*trail, "url"))
        self._require(variables_in(self.identity["version"]), ("version",))
        bot = self.described
        if self.stateful and not (bot.uses("session") or bot.session or bot.start):
            self.warn_once(
                f"{self.label} is sent no {{{{session}}}}, so only cookies keep users apart."
            )

    async def complete(self, request: Request) -> Reply:
        raise NotImplementedError("a bot answers within a session")

    async def close(self) -> None:
        await self.client.close()
        if self.reports_tools and self.retrier.ever_answered and not self.reader.found_tool_calls:
            self.warn_once(
                f"No response had anything at `{self.described.tool_calls}`. Check that path."
            )

    def open_session(self, session: str) -> Model:
        return _BotSession(self, session)

    def explain(self, failure: Failure) -> ManyturnError:
        said = self.describe(failure)
        match failure.cause:
            case Cause.BAD_KEY | Cause.NO_CREDIT:
                return RunStopped(f"{self.label} refused us. Check its headers and login. ({said})")
            case Cause.UNREACHABLE | Cause.UNTRUSTED:
                return RunStopped(f"Cannot reach {self.label}. Check that it is up. ({said})")
            case Cause.NOT_FOUND if not self.retrier.ever_answered:
                return self._origin.error(f"check `url` and `method`. ({said})", ("http", "url"))
        return Fault(f"{self.label} failed: {said}")

    def misread(self, error: WrongPath) -> ManyturnError:
        said = self.client.secrets.hide(str(error))
        if self.retrier.ever_answered:
            return Fault(f"{self.label}: {said}")
        return InputError(f"{self._origin.place(('http', 'reply'))}: {said}. Correct the path.")

    def describe(self, failure: Failure) -> str:
        return shorten(self.client.secrets.hide(failure.message), 400)

    def _require(self, variables: set[str], trail: tuple[str | int, ...]) -> None:
        for name in sorted(variables):
            value = os.getenv(name, "").strip()
            if not value or not value.isprintable():
                raise self._origin.error(
                    f"set the environment variable {name}, on one line.", trail
                )

    def _warn(self, failure: Failure) -> None:
        self.warn_once(f"{self.label} keeps failing. Still trying. ({self.describe(failure)})")


class _BotSession(Model):
    def __init__(self, bot: HttpBot, session: str) -> None:
        self.label, self.identity = bot.label, bot.identity
        self._bot, self._described = bot, bot.described
        self._session: Any = None if bot.described.session else str(uuid.UUID(session))
        self._cookies: dict[str, str] = {}
        self._begun = False

    async def complete(self, request: Request) -> Reply:
        values = self._values(request)
        try:
            reply, retries = await self._bot.retrier.call(lambda: self._attempt(values))
        except Failure as failure:
            raise self._bot.explain(failure) from None
        except WrongPath as error:
            raise self._bot.misread(error) from None
        hide = self._bot.client.secrets.hide
        calls = (
            replace(call, arguments=hide(call.arguments), result=hide(call.result or ""))
            for call in reply.tool_calls
        )
        hidden = {
            "text": hide(reply.text),
            "reasoning": hide(reply.reasoning),
            "tool_calls": tuple(calls),
        }
        return replace(reply, retries=retries, cost=0.0, **hidden)

    async def close_session(self) -> None:
        if self._begun and (end := self._described.end):
            with contextlib.suppress(Failure, RunStopped):  # The conversation is over either way.
                await self._send(end, {})

    async def _attempt(self, values: dict[str, Any]) -> Reply:
        if not self._begun and (start := self._described.start):
            response = await self._send(start, values)
            self._note_session(response, [response.body])
        self._begun = True
        stopwatch = Stopwatch()
        try:
            response = await self._send(self._described, values)
            reply, events = self._bot.reader.read(response)
        except Failure as failure:
            if flag := failure.flag:
                return Reply(flags=(flag,))
            if self._bot.repeatable or isinstance(failure, Refused):
                raise
            raise Restart(f"{self.label} failed: {self._bot.describe(failure)}") from None
        self._note_session(response, events)
        return replace(reply, latency=stopwatch.seconds())

    async def _send(self, call: RequestTemplate, values: dict[str, Any]) -> Response:
        return await self._bot.client.send(call, values | {"session": self._session}, self._cookies)

    def _values(self, request: Request) -> dict[str, Any]:
        first, sees_system = request.messages[0], self._described.uses("system")
        system = first.content if first.role == "system" else None
        if system and self._bot.stateful and not (sees_system or request.needs_system):
            self._bot.warn_once(
                f"{self.label} is not sent system messages, since its file has no {{{{system}}}}."
            )
        return {
            "message": newest_text(request, sees_system=sees_system),
            "messages": openai_format(request.messages[bool(system and sees_system) :]),
            "system": system,
            "time": moment(request.time).isoformat(),
            "idempotency_key": str(uuid.uuid4()),
        }

    def _note_session(self, response: Response, events: list[Any]) -> None:
        if not (source := self._described.session):
            return
        given = [
            *(find(source.body, event) for event in events if source.body),
            response.headers.get(source.header or ""),
            self._cookies.get(source.cookie or ""),
        ]
        self._session = next((value for value in given if value not in (None, "")), self._session)
        # Each turn would otherwise open a new session, and the bot would seem to forget.
        if self._session is None and self._begun:
            raise WrongPath("The response has no session id where `session` says")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
