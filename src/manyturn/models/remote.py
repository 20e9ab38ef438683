"""A model behind an HTTP API."""

import logging
import math
import time

from msgspec.structs import replace

from manyturn.core.config import ModelConfig
from manyturn.core.errors import Fault, InputError, ManyturnError, RunStopped, suggest
from manyturn.core.machine import REAL_KEY_LENGTH
from manyturn.core.messages import Reply, Request, Usage
from manyturn.core.text import shorten
from manyturn.models.configured import ConfiguredModel
from manyturn.models.dialects.base import Json
from manyturn.models.failures import Cause, Failure, classify, error_in
from manyturn.models.network import Carrier, Connection
from manyturn.models.prices import Pricing
from manyturn.models.providers import Endpoint
from manyturn.models.quirks import Quirks
from manyturn.models.retry import LONGEST_WAIT, Retrier

log = logging.getLogger("manyturn")

_SECONDS_BETWEEN_WARNINGS = 30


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
            began = time.perf_counter()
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
            return replace(reply, sent=sent, latency=time.perf_counter() - began)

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
            text, reasoning = (it.replace(key, "[key]") for it in (reply.text, reply.reasoning))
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
