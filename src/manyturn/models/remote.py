"""A model behind an HTTP API."""

import logging
import math
import re
import time
from collections.abc import Sequence
from operator import attrgetter

from msgspec.structs import replace

from manyturn.core.config import ModelConfig
from manyturn.core.errors import Fault, InputError, ManyturnError, RunStopped, suggest
from manyturn.core.machine import REAL_KEY_LENGTH
from manyturn.core.messages import Message, Reply, Request, Usage
from manyturn.core.text import shorten
from manyturn.core.timing import Stopwatch
from manyturn.models.configured import ConfiguredModel
from manyturn.models.dialects.base import Json
from manyturn.models.failures import Cause, Failure, classify, error_in
from manyturn.models.network import Carrier, Connection
from manyturn.models.prices import Pricing
from manyturn.models.providers import Endpoint
from manyturn.models.retry import LONGEST_WAIT, Retrier

log = logging.getLogger("manyturn")

_SECONDS_BETWEEN_WARNINGS = 30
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
    """The parameters that one server has refused, and the requests rewritten without them."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._refused: set[str] = set()

    def messages(self, messages: Sequence[Message]) -> Sequence[Message]:
        # Several APIs reject a history that holds an empty message.
        shown = list(messages)
        if not all(map(str.strip, map(attrgetter("content"), shown))):
            shown = [
                message
                if message.content.strip() or message.tool_calls
                else Message(message.role, _NO_REPLY)
                for message in shown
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
            return next((name for name in ("response_format", "temperature") if name in sent), None)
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


class RemoteModel(ConfiguredModel):
    def __init__(self, config: ModelConfig, endpoint: Endpoint, *, direct: bool = False) -> None:
        super().__init__(config, Pricing(endpoint.model, endpoint.price_list, config.price))
        self.identity["base_url"] = endpoint.url()
        self._endpoint = endpoint
        self._url = endpoint.url(endpoint.dialect.path)
        self._direct = direct
        self._retrier = Retrier(config.retries, self._warn)
        self._warned = -math.inf
        self._quirks = Quirks(self.label)
        self._connection: Carrier | None = None

    def check(self) -> None:
        if self._endpoint.needs_key and not self._endpoint.key:
            raise InputError(f"{self.label} needs a key. Set {self._endpoint.key_variable}.")

    async def start(self) -> None:
        url, headers = self._endpoint.url(), self._endpoint.headers
        self._connection = Connection(url, headers, self.config.timeout, direct=self._direct)

    async def close(self) -> None:
        if self._connection:
            await self._connection.close()

    async def complete(self, request: Request) -> Reply:
        if request.temperature > (highest := self._endpoint.dialect.max_temperature):
            raise InputError(f"{self.label} takes a temperature up to {highest:g}. Lower it.")
        try:
            reply, retries = await self._retrier.call(lambda: self._attempt(request))
        except Failure as failure:
            raise await self._explain(failure) from None
        cost = self._cost(request, reply)
        return replace(reply, retries=retries, cost=cost, saved=self._saving(reply.usage))

    async def _attempt(self, request: Request) -> Reply:
        dialect = self._endpoint.dialect
        wanted = dialect.parameters(request, self.config)
        while True:
            parameters = self._quirks.parameters(wanted)
            sent = self._quirks.record(parameters)
            history = dialect.history(self._quirks.messages(request.messages))
            stopwatch = Stopwatch()
            try:
                reply = await self._post({"model": self._endpoint.model} | history | parameters)
            except Failure as failure:
                if flag := failure.flag:
                    reply = Reply(flags=(flag,), finish=self._scrub(failure.message), cost=0.0)
                elif failure.cause in (Cause.REJECTED, Cause.NOT_FOUND) and self._quirks.learn(
                    failure.message, wanted, sent
                ):
                    continue
                else:
                    raise
            return replace(reply, sent=sent, latency=stopwatch.seconds())

    async def _post(self, body: Json) -> Reply:
        assert self._connection, "start() comes first"
        dialect = self._endpoint.dialect
        response = await self._connection.send(self._url, body)
        if response.status != 200 or error_in(response.body):
            raise classify(*response)
        try:
            reply = dialect.read(response.body)
        except (LookupError, TypeError, AttributeError):
            raise Failure(
                Cause.TRANSIENT, "HTTP 200 with a body that is not a whole reply"
            ) from None
        if len(key := self._endpoint.key) >= REAL_KEY_LENGTH:
            text, reasoning = (part.replace(key, "[key]") for part in (reply.text, reply.reasoning))
            reply = replace(reply, text=text, reasoning=reasoning)
        served_by = response.body.get("model")
        return replace(reply, served_by=str(served_by) if served_by else None)

    def _saving(self, usage: Usage | None) -> float:
        if not (usage and (usage.cached or usage.cache_written)):
            return 0.0
        plain, cached = self.price(replace(usage, cached=0, cache_written=0)), self.price(usage)
        return 0.0 if plain is None or cached is None else plain - cached

    def _warn(self, failure: Failure) -> None:
        if time.monotonic() - self._warned > _SECONDS_BETWEEN_WARNINGS:
            self._warned = time.monotonic()
            log.warning(
                "%s keeps failing. Still trying. (%s)", self.label, self._scrub(failure.message)
            )

    async def _explain(self, failure: Failure) -> ManyturnError:
        said = self._scrub(failure.message)
        where = self._endpoint.url()
        variable = self._endpoint.key_variable or "`api_key_env` in the run file"
        match failure.cause:
            case Cause.BAD_KEY if self._endpoint.key:
                return RunStopped(f"{self.label} refused the key in {variable}. Check it. ({said})")
            case Cause.BAD_KEY:
                return RunStopped(f"{self.label} needs a key. Set {variable}. ({said})")
            case Cause.NO_CREDIT:
                return RunStopped(
                    f"The account for {self.label} is out of credit or quota. ({said})"
                )
            case Cause.UNTRUSTED:
                cure = "Name your authority's certificate bundle in SSL_CERT_FILE."
                return RunStopped(f"The certificate of {where} is not trusted. {cure} ({said})")
            case Cause.UNREACHABLE:
                cure = "Check the address, and that the server is up."
                return RunStopped(f"Cannot reach {self.label} at {where}. {cure} ({said})")
            case Cause.NOT_FOUND if not self._retrier.ever_answered:
                cure = await self._other_models()
                return InputError(
                    f"{where} does not serve {self._endpoint.model!r}. {cure} ({said})"
                )
        if (failure.wait or 0) > LONGEST_WAIT:
            return RunStopped(f"{self.label} asks for a pause of {failure.wait:.0f} s. ({said})")
        return Fault(f"{self.label} failed: {said}")

    async def _other_models(self) -> str:
        assert self._connection, "start() comes first"
        dialect = self._endpoint.dialect
        try:
            listing = await self._connection.send(
                self._endpoint.url(dialect.models_path), method="GET"
            )
            names = dialect.model_names(listing.body)
        except (Failure, LookupError, TypeError):
            names = []
        if not names or self._endpoint.model in names:
            return "Check the model's name and the base URL, which often ends in /v1."
        return suggest(self._endpoint.model, names)

    def _scrub(self, text: str) -> str:
        key = self._endpoint.key
        return shorten(text.replace(key, "[key]") if len(key) > 3 else text, 400)
