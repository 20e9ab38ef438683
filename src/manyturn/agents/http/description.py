"""The file that describes a bot."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import jmespath
from msgspec import Meta, field

from manyturn.agents.http.templates import PLACEHOLDERS, placeholders_in
from manyturn.core.config import Options
from manyturn.core.errors import suggest
from manyturn.files.shapes import Origin, Trail, convert
from manyturn.files.yaml import read_yaml


class RequestTemplate(Options, frozen=True, kw_only=True):
    url: str
    method: Literal["POST", "GET", "PUT", "PATCH", "DELETE"] = "POST"
    headers: dict[str, str] = field(default_factory=dict)
    body: Any = None
    form: dict[str, str] | None = None


class Login(RequestTemplate, frozen=True, kw_only=True):
    token: str | None = None
    """A JMESPath. Without it, only the login's cookies are used."""


class SessionSource(Options, frozen=True, kw_only=True):
    """Where the server gives the session's id."""

    body: str | None = None
    header: str | None = None
    cookie: str | None = None


class Bot(RequestTemplate, frozen=True, kw_only=True):
    reply: str = "@"
    tool_calls: str | None = None
    stream: Literal["deltas", "snapshots"] | None = None
    session: SessionSource | None = None
    start: RequestTemplate | None = None
    end: RequestTemplate | None = None
    login: Login | None = None
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 120.0
    retries: Annotated[int, Meta(ge=0, le=100)] = 11
    restarts: Annotated[int, Meta(ge=0, le=100)] = 25
    version: str | None = None

    def uses(self, placeholder: str) -> bool:
        """Whether the request for a turn holds this placeholder."""
        return placeholder in placeholders_in([self.url, self.headers, self.body, self.form])

    def calls(self) -> Iterator[tuple[Trail, RequestTemplate]]:
        yield ("http",), self
        for name in ("start", "end", "login"):
            if call := getattr(self, name):
                yield ("http", name), call


class BotFile(Options, frozen=True, kw_only=True):
    http: Bot
    version: str | None = None


def read_bot(path: Path) -> tuple[BotFile, Origin]:
    written, origin = read_yaml(path)
    if not isinstance(written, dict):
        raise origin.error("a bot's file starts with `http:`, and has `url`, `body` and `reply`.")
    described = convert(written, BotFile, origin)
    _check_placeholders(described.http, origin)
    _check_paths(described.http, origin)
    return described, origin


def _check_placeholders(bot: Bot, origin: Origin) -> None:
    for trail, call in bot.calls():
        for part in ("url", "headers", "body", "form"):
            for name in placeholders_in(getattr(call, part)) - set(PLACEHOLDERS):
                problem = f"{{{{{name}}}}} is not known. {suggest(name, PLACEHOLDERS)}"
                raise origin.error(problem, (*trail, part))
    if not (bot.uses("message") or bot.uses("messages")):
        cure = 'Put "{{message}}" (the newest) or "{{messages}}" (all) in `body`.'
        raise origin.error(f"nothing is sent to the bot. {cure}", ("http", "body"))
    if bot.uses("token") and not (bot.login and bot.login.token):
        raise origin.error("{{token}} needs a `login` with a `token` path. Add one.", ("http",))


def _check_paths(bot: Bot, origin: Origin) -> None:
    paths: dict[Trail, str | None] = {
        ("reply",): bot.reply,
        ("tool_calls",): bot.tool_calls,
        ("session", "body"): bot.session.body if bot.session else None,
        ("login", "token"): bot.login.token if bot.login else None,
    }
    for trail, path in paths.items():
        try:
            jmespath.compile(path or "@")
        except jmespath.exceptions.JMESPathError:
            problem = f"{path!r} is not a JMESPath. Write it like choices[0].message.content."
            raise origin.error(problem, ("http", *trail)) from None
