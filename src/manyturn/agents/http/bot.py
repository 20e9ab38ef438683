"""An HTTP bot as an agent. A stateful one is never sent a turn twice in a session."""

import functools
import logging
import os
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from manyturn.agents.http.client import Client, Refused
from manyturn.agents.http.description import PARTS, PLACEHOLDERS, RequestTemplate, Start, read_bot
from manyturn.agents.http.reading import NotJson, ReplyReader, WrongPath, find
from manyturn.agents.mcp.endpoint import CANNOT_REACH, Endpoint, Endpoints
from manyturn.core.errors import Fault, InputError, ManyturnError, Restart, RunStopped, suggest
from manyturn.core.hashing import digest
from manyturn.core.messages import Reply, Request, hide_in, newest_text, openai_format
from manyturn.core.model import Model
from manyturn.core.templates import fill_url, placeholders_in, variables_in
from manyturn.core.text import count, moment, shorten
from manyturn.core.timing import Stopwatch
from manyturn.models.failures import Cause, Failure
from manyturn.models.network import Response
from manyturn.models.retry import Retrier

log = logging.getLogger("manyturn")


class HttpBot(Model):
    mutable = True

    def __init__(self, path: Path, label: str) -> None:
        file, self._origin = read_bot(path)
        bot, version = file.http, file.version or file.http.version
        self.label, self.described = label, bot
        self.stateful, self.restarts = not bot.uses("messages"), bot.restarts
        # A bot that is given a session id may keep each request, even if that holds the history.
        self.repeatable = bot.uses("idempotency_key") or not (self.stateful or bot.uses("session"))
        self.start_is_repeatable = "idempotency_key" in placeholders_in(bot.headers) or bool(
            bot.start and bot.start.uses("idempotency_key")
        )
        self._variables_checked = False
        self.takes_system = bot.ever_uses("system") or bot.ever_uses("messages")
        self.reports_tools = bot.tool_calls is not None
        self.runs_tools = bot.takes_mcp_url
        self.endpoints = Endpoints(label, bot.mcp_listen, bot.mcp_public_url)
        self.reader = ReplyReader(bot, bot.reply, self.warn_about)
        start_reply = bot.start.reply if bot.start else None
        self.start_reader = ReplyReader(bot, start_reply or bot.reply, self.warn_about)
        self.client = Client(bot)
        self.retrier = Retrier(bot.retries, self._warn)
        self.warn_once = functools.cache(lambda text: log.warning("%s", text))
        # Digests, since an address or a body may hold a secret. Headers are left out for that.
        self.identity = {
            "name": label,
            "version": os.path.expandvars(version) if version else None,
            "base_url": digest(os.path.expandvars(bot.url)).hex()[:8],
            "request": digest(bot.body, bot.form, bot.reply, bot.tool_calls, bot.stream).hex()[:8],
        }
        # Only those that are set, so that runs from before these keys existed still match.
        reading = {
            "events": bot.events,
            "strip_reasoning": bot.strip_reasoning,
            "start.reply": start_reply,
            "variables": bot.variables and digest(bot.variables).hex()[:8],
        }
        self.identity |= {key: value for key, value in reading.items() if value}

    def check(self) -> None:
        for trail, call in self.described.calls():
            for part in PARTS:
                self._require(variables_in(getattr(call, part)), (*trail, part))
            example = fill_url(call.url, dict.fromkeys(placeholders_in(call.url), "1"))
            if not _is_web_address(example):
                raise self._origin.error("`url` must look like http://host/path.", (*trail, "url"))
        self._require(variables_in(self.identity["version"]), ("version",))
        bot = self.described
        if self.runs_tools:
            self._require(variables_in([bot.mcp_listen, bot.mcp_public_url]), ("http",))
            self.endpoints.check()
        if self.stateful and not (bot.uses("session") or bot.session or bot.start):
            self.warn_once(
                f"{self.label} is sent no {{{{session}}}}, so only cookies keep users apart."
            )
        for name, _ in () if self._variables_checked else bot.scenario_placeholders():
            self.warn_about(
                f"is sent no {{{{{name}}}}} here, since only a scenario could fill it. To send "
                "one, give it a default under `variables` in the bot's file."
            )

    def check_variables(self, given: Mapping[str, Collection[str]], later: Collection[str]) -> None:
        self._variables_checked = True
        known = {*PLACEHOLDERS, *later, *(name for names in given.values() for name in names)}
        default = "give it a default under `variables` in the bot's file"
        for name, trail in self.described.scenario_placeholders():
            if name not in known:
                hint = suggest(name, sorted(known))
                problem = f"is not known. {hint} Or add it to the scenarios, or {default}."
                raise self._origin.error(f"{{{{{name}}}}} {problem}", trail)
            lacking = [case for case, names in given.items() if name not in names]
            if lacking and name not in later:
                raise self._origin.error(
                    f"{{{{{name}}}}} has no value in {count(len(lacking), 'scenario')}, such as "
                    f"{lacking[0]!r}. Add it to their `variables`, or {default}.",
                    trail,
                )

    async def complete(self, request: Request) -> Reply:
        raise NotImplementedError("a bot answers within a session")

    async def start(self) -> None:
        if self.runs_tools:
            await self.endpoints.start()

    async def close(self) -> None:
        await self.endpoints.close()
        await self.client.close()
        found = self.reader.found_tool_calls or self.start_reader.found_tool_calls
        if self.reports_tools and self.retrier.ever_answered and not found:
            self.warn_once(
                f"No response had anything at `{self.described.tool_calls}`. Check that path."
            )

    def open_session(self, session: str) -> Model:
        return _BotSession(self, session)

    def explain(self, failure: Failure) -> ManyturnError:
        """The error to raise for a request that will not be tried again."""
        said = self.describe(failure)
        match failure.cause:
            case Cause.BAD_KEY | Cause.NO_CREDIT:
                return RunStopped(f"{self.label} refused us. Check its headers and login. ({said})")
            case Cause.UNREACHABLE | Cause.UNTRUSTED:
                return RunStopped(f"Cannot reach {self.label}. Check that it is up. ({said})")
            case Cause.NOT_FOUND if not self.retrier.ever_answered:
                return self._origin.error(f"check `url` and `method`. ({said})", ("http", "url"))
        return Fault(f"{self.label} failed: {said}")

    def explain_path(self, error: WrongPath) -> ManyturnError:
        """The error to raise for a wrong path. It blames the file if no reply was ever read."""
        said = self.client.secrets.hide(str(error))
        if self.retrier.ever_answered:
            return Fault(f"{self.label}: {said}")
        cure = "List the right ones under `events`" if error.key == "events" else "Correct the path"
        return InputError(f"{self._origin.place(('http', error.key))}: {said}. {cure}.")

    def warn_about(self, text: str) -> None:
        self.warn_once(f"{self.label} {self.client.secrets.hide(text)}")

    def describe(self, failure: Failure) -> str:
        return shorten(self.client.secrets.hide(failure.message), 400)

    def _require(self, variables: set[str], trail: tuple[str | int, ...]) -> None:
        for name in sorted(variables):
            value = os.getenv(name, "").strip()
            if not value or not value.isprintable():
                how = " again, with no line break in it" * bool(value)
                raise self._origin.error(f"set the environment variable {name}{how}.", trail)

    def _warn(self, failure: Failure) -> None:
        self.warn_once(f"{self.label} keeps failing. Still trying. ({self.describe(failure)})")


class _BotSession(Model):
    def __init__(self, bot: HttpBot, session: str) -> None:
        self.label, self.identity = bot.label, bot.identity
        self._bot, self._described = bot, bot.described
        self._session: Any = None if bot.described.session else str(uuid.UUID(session))
        self._cookies: dict[str, str] = {}
        self._variables: Mapping[str, str] = {}
        self._begun = False
        self._endpoint: Endpoint | None = None

    async def complete(self, request: Request) -> Reply:
        if request.tools and not self._bot.runs_tools:
            cure = 'Send it "{{mcp_url}}" in its file, and use a new --out.'
            if request.needs_tools:
                raise Fault(f"This needs tools, and {self.label} cannot reach them. {cure}")
            self._bot.warn_about(f"{CANNOT_REACH} {cure}")
        self._variables = request.variables
        self._warn_of_system(request)
        key = str(uuid.uuid4())
        try:
            reply, retries = await self._bot.retrier.call(lambda: self._attempt(request, key))
        except Failure as failure:
            raise self._bot.explain(failure) from None
        except WrongPath as error:
            raise self._bot.explain_path(error) from None
        return replace(hide_in(reply, self._bot.client.secrets.hide), retries=retries)

    async def close_session(self) -> None:
        try:
            if self._begun and (end := self._described.end):
                await self._send(end, {})
        except (Failure, RunStopped):  # The conversation is over either way.
            self._bot.warn_about("did not accept an `end` request.")
        finally:
            if self._endpoint:
                self._endpoint.close()

    async def _attempt(self, request: Request, key: str) -> Reply:
        """One try at a turn. Raises `Failure` only if another try could not repeat a tool call."""
        bot = self._bot
        if not bot.runs_tools:
            return await self._turn(request, key)
        endpoint = self._endpoint = self._endpoint or await bot.endpoints.open()
        try:
            with endpoint.turn(request):
                return await self._turn(request, key)
        except Failure as failure:
            if endpoint.was_called:
                said = bot.describe(failure)
                raise Restart(f"{self.label} failed after it called a tool: {said}") from None
            is_harmless = isinstance(failure, Refused) or self._described.uses("idempotency_key")
            if request.tools and not is_harmless:
                # It may still be at work, and call a tool later. So the next try has a new address.
                if self._described.start and self._described.start.uses("mcp_url"):
                    raise Restart(f"{self.label} failed: {bot.describe(failure)}") from None
                endpoint.close()
                self._endpoint = None
            raise

    async def _turn(self, request: Request, key: str) -> Reply:
        bot, start = self._bot, None if self._begun else self._described.start
        if start and not start.carries_message:
            response = await self._send(start, _values(self._described, request, key))
            self._note_session(response, bot.start_reader.values(response))
            start = None
        try:
            reply = await self._open_with_message(start, request, key) if start else None
            self._begun = True
            if reply is None:
                values = _values(self._described, request, key)
                reply = await self._exchange(self._described, values, bot.reader)
        except Failure as failure:
            if flag := failure.flag:
                return Reply(flags=(flag,))
            repeatable = bot.repeatable if self._begun else bot.start_is_repeatable
            if repeatable or isinstance(failure, Refused):
                raise
            raise Restart(f"{self.label} failed: {bot.describe(failure)}") from None
        # Each turn would otherwise open a new session, and the bot would seem to forget.
        if self._session is None:
            raise WrongPath("The response has no session id where `session` says", "session")
        return reply

    async def _open_with_message(self, start: Start, request: Request, key: str) -> Reply | None:
        """Sends a `start` that holds a message, and gives its reply if that answers the request."""
        bot, said = self._bot, request.messages
        first = next(index for index, message in enumerate(said) if message.role == "user")
        # A bot that takes the history may join it midway, and `start` is for its first message.
        midway = first < len(said) - 1 and not (bot.stateful or start.uses("messages"))
        opening = replace(request, messages=said[: first + 1]) if midway else request
        try:
            reply = await self._exchange(start, _values(start, opening, key), bot.start_reader)
        except (WrongPath, NotJson):
            if start.reply or bot.start_reader.found_reply:
                raise
            # Some bots only take the message as a title for the conversation.
            bot.warn_about(
                "gave no reply to the message in `start`, so it is sent as a turn too. If the "
                "reply is at another path, give `start` its own `reply`."
            )
            return None
        return None if midway else reply

    async def _exchange(
        self, call: RequestTemplate, values: dict[str, Any], reader: ReplyReader
    ) -> Reply:
        stopwatch = Stopwatch()
        response = await self._send(call, values)
        latency = stopwatch.seconds()
        if self._described.session:
            self._note_session(response, reader.values(response))
        return replace(reader.read(response), latency=latency)

    async def _send(self, call: RequestTemplate, values: dict[str, Any]) -> Response:
        own = {name: text for name, text in self._variables.items() if name not in PLACEHOLDERS}
        mcp_url = self._endpoint.url if self._endpoint else None
        values = {**own, **values, "session": self._session, "mcp_url": mcp_url}

        def repeats_no_tool_call() -> bool:
            return call is self._described.end or not (self._endpoint and self._endpoint.was_called)

        return await self._bot.client.send(call, values, self._cookies, repeats_no_tool_call)

    def _warn_of_system(self, request: Request) -> None:
        if request.messages[0].role != "system" or request.needs_system or not self._bot.stateful:
            return
        if not self._described.ever_uses("system"):
            self._bot.warn_about("is not sent system messages, since its file has no {{system}}.")

    def _note_session(self, response: Response, values: list[Any]) -> None:
        if not (source := self._described.session):
            return
        given = [
            *(find(source.body, value) for value in values if source.body),
            response.headers.get(source.header or ""),
            self._cookies.get(source.cookie or ""),
        ]
        self._session = next((value for value in given if value not in (None, "")), self._session)


def _values(call: RequestTemplate, request: Request, key: str) -> dict[str, Any]:
    first, sees_system = request.messages[0], call.uses("system")
    system = first.content if first.role == "system" else None
    return {
        "message": newest_text(request, sees_system=sees_system),
        "messages": openai_format(request.messages[bool(system and sees_system) :]),
        "system": system,
        "time": moment(request.time).isoformat(),
        "idempotency_key": key,
    }


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
