"""A model behind an HTTP API."""

import logging
import math
import re
import time

from msgspec.structs import replace

from manyturn.core.config import ModelConfig
from manyturn.core.errors import Fault, InputError, ManyturnError, RunStopped, suggest
from manyturn.core.machine import REAL_KEY_LENGTH
from manyturn.core.messages import Flag, Reply, Request, Usage, ended_below, hide_in, rough_usage
from manyturn.core.text import shorten
from manyturn.core.timing import Stopwatch
from manyturn.models.configured import ConfiguredModel
from manyturn.models.dialects.anthropic import Anthropic
from manyturn.models.dialects.base import Dialect, Json
from manyturn.models.dialects.openai import Responses
from manyturn.models.failures import Cause, Failure, classify, error_in
from manyturn.models.network import Carrier, Connection
from manyturn.models.prices import Pricing
from manyturn.models.providers import Endpoint
from manyturn.models.quirks import (
    SMALLEST_CAP,
    Quirks,
    context_sizes,
    output_limit,
    with_other_echo,
)
from manyturn.models.retry import LONGEST_WAIT, Retrier

log = logging.getLogger("manyturn")

_SECONDS_BETWEEN_WARNINGS = 30
_NEEDS_RESPONSES = re.compile(
    r"v1/responses|responses api|not a chat model|chatCompletion operation does not work", re.I
)


class RemoteModel(ConfiguredModel):
    def __init__(self, config: ModelConfig, endpoint: Endpoint, *, direct: bool = False) -> None:
        super().__init__(config, Pricing(endpoint.model, endpoint.price_list, config.price))
        self.identity["base_url"] = endpoint.url()
        self._endpoint = endpoint
        self._config_to_send = replace(config, parameters=self._parameters_without_cap())
        self._output_limit: int | None = None
        self._urls = {path: endpoint.url(path) for path in (endpoint.dialect.path, Responses.path)}
        if config.api:
            self.identity["api"] = config.api
        self._dialects = dict.fromkeys((False, True), endpoint.dialect)
        """The API for requests without tools, and for those with. Some models need two."""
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
        """One try. If the server says that the cap does not fit the context, it is lowered."""
        cap = self.cap(request)
        request, lowered = replace(request, max_tokens=min(cap, self._output_limit or cap)), False
        while True:
            reply, request = await self._send_until_accepted(request)
            sizes = Flag.OVERFLOW in reply.flags and context_sizes(reply.finish or "", request)
            if not (sizes and (smaller := self._fit_context(request, *sizes, again=lowered))):
                break
            request, lowered = smaller, True
        if Flag.TRUNCATED in reply.flags and (lowered or self._is_full(request, reply)):
            return replace(reply, flags=(Flag.OVERFLOW,))
        return reply

    async def _send_until_accepted(self, request: Request) -> tuple[Reply, Request]:
        """The reply, and the form of the request that the server took."""
        while True:
            dialect, shown = self._dialects[bool(request.tools)], self._quirks.request(request)
            wanted = dialect.parameters(shown, self._config_to_send)
            parameters = self._quirks.parameters(wanted)
            sent = self._quirks.record(parameters)
            stopwatch = Stopwatch()
            try:
                reply = await self._post(dialect, dialect.history(shown) | parameters)
            except Failure as failure:
                said = failure.message
                if failure.flag:
                    reply = self._failed_reply(failure, request)
                elif failure.cause not in (Cause.REJECTED, Cause.NOT_FOUND):
                    raise
                elif other := self._other_form(said, request, dialect):
                    request = other
                    continue
                elif not _NEEDS_RESPONSES.search(said) and self._quirks.learn(
                    said, shown, wanted, sent
                ):
                    continue
                else:
                    raise
            # Outside a conversation with tools, only Responses wants anything back.
            wanted_back = request.tools or reply.tool_calls or isinstance(dialect, Responses)
            echo = reply.echo if wanted_back else ""
            return replace(reply, echo=echo, sent=sent, latency=stopwatch.seconds()), request

    async def _post(self, dialect: Dialect, body: Json) -> Reply:
        assert self._connection, "start() comes first"
        body = {"model": self._endpoint.model} | body
        response = await self._connection.send(self._urls[dialect.path], body)
        if response.status != 200 or error_in(response.body):
            raise classify(response.status, response.headers, response.body)
        try:
            reply = dialect.read(response.body)
        except (LookupError, TypeError, AttributeError):
            raise Failure(
                Cause.TRANSIENT, "HTTP 200 with a body that is not a whole reply"
            ) from None
        if len(key := self._endpoint.key) >= REAL_KEY_LENGTH:
            reply = hide_in(reply, lambda text: text.replace(key, "[key]"))
        served_by = response.body.get("model")
        return replace(reply, served_by=str(served_by) if served_by else None)

    def _failed_reply(self, failure: Failure, request: Request) -> Reply:
        """The reply that an error stands for. If the model wrote up to the cap, that is billed."""
        assert failure.flag
        was_cut = failure.cause is Cause.CUT_AT_CAP
        cost = self.price(rough_usage(request.messages, request.max_tokens)) if was_cut else 0.0
        return Reply(flags=(failure.flag,), finish=self._scrub(failure.message), cost=cost)

    def _other_form(self, complaint: str, request: Request, dialect: Dialect) -> Request | None:
        """The request to send next, if another API, a lower cap or other reasoning will do."""
        may_switch = self._endpoint.may_use_responses and not isinstance(dialect, Responses)
        if may_switch and _NEEDS_RESPONSES.search(complaint):
            self._dialects[bool(request.tools)] = Responses()
            return request
        if limit := output_limit(complaint, request.max_tokens):
            self._require_flexible(request, f"can write at most {limit:,} tokens")
            self._output_limit = limit
            return replace(request, max_tokens=limit)
        return with_other_echo(complaint, request)

    def _fit_context(
        self, request: Request, context: int, prompt: int, again: bool
    ) -> Request | None:
        """The request with a cap that fits beside its prompt, or None if that cannot help."""
        if request.max_tokens >= context:
            self._require_flexible(request, f"has a context of only {context:,} tokens")
        # Some servers give only a lower bound of the prompt's size.
        cap = min(context - prompt, request.max_tokens // 2) if again else context - prompt
        return (
            replace(request, max_tokens=cap) if SMALLEST_CAP <= cap < request.max_tokens else None
        )

    def _require_flexible(self, request: Request, limit: str) -> None:
        """Stops the run if the cap is too high and the user named it. Our own is just lowered."""
        if not request.reasoning_tokens:
            raise RunStopped(
                f"{self.label} {limit}, so a cap of {request.max_tokens:,} cannot fit. "
                "Lower --max-tokens or the model's own `max_tokens`, or name none."
            )

    def _is_full(self, request: Request, reply: Reply) -> bool:
        """Whether a full context, and not the cap, ended a cut reply."""
        if isinstance(self._endpoint.dialect, Anthropic):  # It has a stop reason for that.
            return False
        if not (reply.usage and ended_below(request.max_tokens, reply)):
            return False
        # A hosted service may instead have a limit of its own on output.
        context = (self.context() or math.inf) if self._endpoint.is_hosted else 0
        return reply.usage.input + reply.usage.output >= 0.95 * context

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
