"""What all models that a `ModelConfig` describes have in common."""

import re

from msgspec.structs import replace

from manyturn.core.config import ModelConfig
from manyturn.core.errors import InputError
from manyturn.core.messages import Reply, Request, Usage, rough_tokens, rough_usage
from manyturn.core.model import Model
from manyturn.models.prices import Pricing

_DECIDES_REPLIES = ("name", "temperature", "max_tokens", "context", "parameters")
_SET_BY_US = ("model", "messages", "stream", "n")


class ConfiguredModel(Model):
    def __init__(self, config: ModelConfig, pricing: Pricing) -> None:
        if taken := [name for name in _SET_BY_US if name in config.parameters]:
            raise InputError(f"{config.name}: manyturn sets {taken[0]!r} itself. Remove it.")
        if any(
            re.search("api.?key|secret|password|authorization", it, re.I)
            for it in config.parameters
        ):
            raise InputError(
                f"{config.name}: `parameters` are stored, so a key goes in `api_key_env`."
            )
        self.label = config.label or config.name
        self.identity = {name: getattr(config, name) for name in _DECIDES_REPLIES}
        self.config = config
        self._pricing = pricing

    def tune(self, request: Request) -> Request:
        config = self.config
        temperature = request.temperature if config.temperature is None else config.temperature
        return replace(
            request, temperature=temperature, max_tokens=config.max_tokens or request.max_tokens
        )

    def price(self, usage: Usage) -> float | None:
        return self._pricing.price(usage)

    def context(self) -> int | None:
        return self.config.context or self._pricing.context

    def _cost(self, request: Request, reply: Reply) -> float | None:
        if reply.cost is not None and not self.config.price:
            return reply.cost
        # Without the server's counts a rough cost is kept, so that a budget still holds.
        output = rough_tokens(reply.text + reply.reasoning)
        return self.price(reply.usage or rough_usage(request.messages, output))
