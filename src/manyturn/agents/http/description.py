"""The file that describes a bot."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import jmespath
from msgspec import Meta, field

from manyturn.core.config import Options
from manyturn.core.errors import suggest
from manyturn.core.templates import placeholders_in
from manyturn.files.shapes import Origin, Trail, convert
from manyturn.files.yaml import read_yaml

PLACEHOLDERS = "message messages system session time token idempotency_key mcp_url".split()
"""The built-in ones. Any other placeholder is a scenario's variable."""
WHOLE = "@"
"""The path to all of a response."""
PARTS = ("url", "headers", "body", "form")
_ESSENTIAL = ("message", "messages", "session", "mcp_url")


class RequestTemplate(Options, frozen=True, kw_only=True):
    url: str
    method: Literal["POST", "GET", "PUT", "PATCH", "DELETE"] = "POST"
    headers: dict[str, str] = field(default_factory=dict)
    body: Any = None
    form: dict[str, str] | None = None

    def uses(self, placeholder: str) -> bool:
        return placeholder in placeholders_in([self.url, self.headers, self.body, self.form])


class Start(RequestTemplate, frozen=True, kw_only=True):
    reply: str | None = None
    """A JMESPath to the reply to the first message, if it is not where later replies are."""

    @property
    def carries_message(self) -> bool:
        return self.uses("message") or self.uses("messages")


class Login(RequestTemplate, frozen=True, kw_only=True):
    token: str | None = None
    """A JMESPath. Without it, only the login's cookies are used."""


class SessionSource(Options, frozen=True, kw_only=True):
    """Where the server gives the session's id."""

    body: str | None = None
    header: str | None = None
    cookie: str | None = None


class Bot(RequestTemplate, frozen=True, kw_only=True):
    reply: str = WHOLE
    tool_calls: str | None = None
    stream: Literal["deltas", "snapshots"] | None = None
    events: list[str] = field(default_factory=list)
    """The types of a stream's events that hold the reply. By default, their names tell."""
    strip_reasoning: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    """Values for the placeholders that a scenario does not fill."""
    session: SessionSource | None = None
    start: Start | None = None
    end: RequestTemplate | None = None
    login: Login | None = None
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 120.0
    retries: Annotated[int, Meta(ge=0, le=100)] = 11
    restarts: Annotated[int, Meta(ge=0, le=100)] = 25
    version: str | None = None
    mcp_listen: str | None = None
    """The host, and optionally the port, at which `{{mcp_url}}` is served."""
    mcp_public_url: str | None = None
    """The address at which the bot reaches `mcp_listen`."""

    @property
    def takes_mcp_url(self) -> bool:
        return self.uses("mcp_url") or bool(self.start and self.start.uses("mcp_url"))

    def calls(self) -> Iterator[tuple[Trail, RequestTemplate]]:
        yield ("http",), self
        for name in ("start", "end", "login"):
            if call := getattr(self, name):
                yield ("http", name), call

    def ever_uses(self, placeholder: str) -> bool:
        """Whether any of its requests has the placeholder. `uses` looks only at a turn's."""
        return any(call.uses(placeholder) for _, call in self.calls())

    def scenario_placeholders(self) -> Iterator[tuple[str, Trail]]:
        """Each placeholder that is not built in and has no default, and where it is written."""
        for trail, call in self.calls():
            for part in PARTS:
                names = placeholders_in(getattr(call, part)) - {*PLACEHOLDERS, *self.variables}
                yield from ((name, (*trail, part)) for name in sorted(names))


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
    for name, trail in bot.scenario_placeholders():
        # A typo in a built-in name could leave a bot without its messages or its session.
        meant = difflib.get_close_matches(name.lower(), _ESSENTIAL, n=1, cutoff=0.85)
        if "login" in trail or (meant and not bot.ever_uses(meant[0])):
            raise origin.error(f"{{{{{name}}}}} is not known. {suggest(name, PLACEHOLDERS)}", trail)
    for name in bot.variables.keys() & PLACEHOLDERS:
        raise origin.error(f"{{{{{name}}}}} is built in. Rename it.", ("http", "variables"))
    if bot.start and bot.start.reply and not bot.start.carries_message:
        cure = 'Put "{{message}}" in its `body`.'
        raise origin.error(f"`start` has a `reply`, and no message. {cure}", ("http", "start"))
    if not (bot.uses("message") or bot.uses("messages")):
        cure = 'Put "{{message}}" (the newest) or "{{messages}}" (all) in `body`.'
        raise origin.error(f"nothing is sent to the bot. {cure}", ("http", "body"))
    if bot.login and bot.login.uses("mcp_url"):
        problem = "all conversations share `login`, so it has no {{mcp_url}}. Move that to `start`."
        raise origin.error(problem, ("http", "login"))
    if (bot.mcp_listen or bot.mcp_public_url) and not bot.takes_mcp_url:
        raise origin.error('the bot is sent no "{{mcp_url}}". Put it in `body`.', ("http", "body"))
    if bot.uses("token") and not (bot.login and bot.login.token):
        raise origin.error("{{token}} needs a `login` with a `token` path. Add one.", ("http",))


def _check_paths(bot: Bot, origin: Origin) -> None:
    paths: dict[Trail, str | None] = {
        ("reply",): bot.reply,
        ("start", "reply"): bot.start.reply if bot.start else None,
        ("tool_calls",): bot.tool_calls,
        ("session", "body"): bot.session.body if bot.session else None,
        ("login", "token"): bot.login.token if bot.login else None,
    }
    for trail, path in paths.items():
        try:
            jmespath.compile(path or WHOLE)
        except jmespath.exceptions.JMESPathError:
            problem = f"{path!r} is not a JMESPath. Write it like choices[0].message.content."
            raise origin.error(problem, ("http", *trail)) from None
