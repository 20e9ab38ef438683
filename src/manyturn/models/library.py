"""Bedrock, Vertex and the long tail of providers, through any-llm."""

import asyncio
import inspect
import logging
import os
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import msgspec

from manyturn.core.config import ModelConfig
from manyturn.core.errors import InputError, describe
from manyturn.core.machine import without_secrets
from manyturn.core.plugins import require_extra
from manyturn.core.text import shorten, well_formed
from manyturn.models.dialects.base import Json
from manyturn.models.dialects.openai import OpenAI
from manyturn.models.failures import Cause, Failure, classify
from manyturn.models.network import Response
from manyturn.models.providers import ANY_LLM, ANY_LLM_NAMES, Endpoint, check_url, key_in
from manyturn.models.remote import RemoteModel

log = logging.getLogger("manyturn")

_SMALLEST_CACHED = 1024
_PRICE_LISTS = {
    "bedrock": "aws",
    "vertexai": "google",
    "vertexaianthropic": "google",
    "xai": "x-ai",
}


class LibraryModel(RemoteModel):
    """A model that any-llm sends the requests to. Retries, quirks and flags are still ours."""

    def __init__(self, config: ModelConfig, prefix: str, name: str) -> None:
        provider, _, model = (
            name.partition("/") if prefix == ANY_LLM else (ANY_LLM_NAMES[prefix], "", name)
        )
        if not model:
            raise InputError("Write any-llm/PROVIDER/MODEL, such as any-llm/mistral/mistral-large.")
        if config.api:
            raise InputError(f"{config.name}: any-llm chooses the API. Remove `api`.")
        self._provider = provider.lower()
        endpoint = Endpoint(
            model,
            check_url(config.base_url) if config.base_url else urlsplit(self._provider),
            OpenAI(serves_claude=self._provider == "bedrock"),
            key=key_in(config),
            key_variable=config.api_key_env or f"the credentials for {provider}",
            needs_key=config.api_key_env is not None,
            price_list=_PRICE_LISTS.get(self._provider, self._provider),
            is_hosted=not config.base_url,
        )
        super().__init__(config, endpoint)

    def check(self) -> None:
        super().check()
        require_extra("providers", self.label)
        _ = self._client
        if self._provider == "deepseek" and "reasoning_effort" not in self.config.parameters:
            log.warning(
                "any-llm turns off the reasoning of %s. To test it with reasoning, set "
                "`reasoning_effort` in its `parameters`.",
                self.label,
            )

    async def start(self) -> None:
        self._connection = _LibraryCarrier(self._client, self.config.timeout)

    @cached_property
    def _client(self) -> Any:
        os.environ.setdefault("ANY_LLM_UNIFIED_EXCEPTIONS", "1")  # Or each error also warns.
        from any_llm import AnyLLM

        try:
            return AnyLLM.create(self._provider, self._endpoint.key or None, self.config.base_url)
        except Exception as error:  # A missing package, key or region, in each SDK's own type.
            said = shorten(without_secrets(str(error)), 400)
            raise InputError(f"{self.label} cannot be used: {said}") from None


class _LibraryCarrier:
    def __init__(self, client: Any, timeout: float) -> None:
        self._client, self._timeout = client, timeout

    async def send(self, url: str, body: Any = None, method: str = "POST") -> Response:
        if method != "POST":
            raise Failure(Cause.NOT_FOUND, "its models are not listed")
        arguments = msgspec.json.decode(msgspec.json.encode(body))
        if caches := self._client.PROVIDER_NAME == "bedrock" and arguments.pop("cache_control", 0):
            _add_cache_point(arguments["messages"])
        try:
            async with asyncio.timeout(self._timeout):
                completion = await self._client.acompletion(**arguments)
            reply = completion.model_dump(mode="json", warnings=False)
        except TimeoutError:
            raise Failure(Cause.TIMEOUT, f"no reply within {self._timeout:g} s") from None
        except Exception as error:
            raise _failure(getattr(error, "original_exception", None) or error) from None
        for message in (choice["message"] for choice in reply["choices"] or ()):
            if isinstance(thought := message.get("reasoning"), dict):
                message["reasoning"] = thought.get("content")
        if caches and reply["usage"]:
            _count_cache_writes(reply["usage"])
        return Response(200, {}, well_formed(reply))

    async def close(self) -> None:
        """Closes the provider's SDK client, since any-llm itself has no `close`."""
        close = getattr(getattr(self._client, "client", None), "close", None)
        if close and inspect.isawaitable(closing := close()):
            await closing


def _add_cache_point(messages: list[Json]) -> None:
    """Marks the user's last message for Bedrock's prompt cache. any-llm passes the block on."""
    last = next(message for message in reversed(messages) if message["role"] == "user")
    point = {"cachePoint": {"type": "default"}}
    last["content"] = [{"type": "text", "text": last["content"]}, point]


def _count_cache_writes(usage: Json) -> None:
    """any-llm drops Bedrock's count of these, so all that was not read is priced as written."""
    if usage["prompt_tokens"] >= _SMALLEST_CACHED:
        cached = (usage["prompt_tokens_details"] or {}).get("cached_tokens") or 0
        written = usage["prompt_tokens"] - cached
        usage["prompt_tokens_details"] = {"cached_tokens": cached, "cache_write_tokens": written}


def _failure(error: Exception) -> Failure:
    """Classifies an SDK's exception by its HTTP status. any-llm itself goes only by keywords."""
    said, response = without_secrets(describe(error)), getattr(error, "response", None)
    of_boto = response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}
    statuses = (
        getattr(error, "status_code", None),
        getattr(error, "code", None),
        of_boto.get("HTTPStatusCode"),
    )
    if status := next((code for code in statuses if isinstance(code, int)), None):
        return classify(status, getattr(response, "headers", None) or {}, said)
    if "connect" in said.lower():
        return Failure(Cause.UNREACHABLE, said)
    if "timeout" in type(error).__name__.lower():
        return Failure(Cause.TIMEOUT, said)
    # With no status, either the SDK refused the request, or it could not read the reply.
    refused = any(word in type(error).__name__ for word in ("Param", "Invalid", "Credential"))
    return Failure(Cause.REJECTED if refused else Cause.TRANSIENT, said)
