"""A provider from another package."""

from typing import Any

from msgspec.structs import asdict, replace

from manyturn.core.config import ModelConfig
from manyturn.core.errors import Fault, InputError, RunStopped
from manyturn.core.messages import Reply, Request, Usage, make_reply
from manyturn.core.model import Model
from manyturn.core.plugins import validate, wrap_errors
from manyturn.models.configured import ConfiguredModel
from manyturn.models.prices import Pricing


class PluginModel(ConfiguredModel):
    """It has only to answer. Its label, parameters and price are handled as any model's are."""

    def __init__(self, config: ModelConfig, kind: Any) -> None:
        super().__init__(config, Pricing(config.name, None, config.price))
        if not (isinstance(kind, type) and issubclass(kind, Model)):
            raise InputError(f"The provider of {config.name} must be a subclass of Model.")
        with wrap_errors(f"The provider of {config.name}", InputError):
            self._plugin: Model = kind(*[config] * (kind.__init__ is not object.__init__))
        try:
            own = getattr(self._plugin, "identity", {})
            self.identity |= validate(own, dict[str, Any], f"The `identity` of {config.name}")
        except Fault as fault:
            raise InputError(str(fault)) from None

    def price(self, usage: Usage) -> float | None:
        return super().price(usage) if self.config.price else None

    async def start(self) -> None:
        with wrap_errors(f"`start` of {self.label}", RunStopped):
            await self._plugin.start()

    async def close(self) -> None:
        with wrap_errors(f"`close` of {self.label}", RunStopped):
            await self._plugin.close()

    async def complete(self, request: Request) -> Reply:
        with wrap_errors(self.label, Fault):
            given: object = await self._plugin.complete(request)
        whole = Reply(text=given) if isinstance(given, str) else given
        fields = asdict(validate(whole, Reply, f"The `Reply` of {self.label}"))
        reply = make_reply(fields.pop("text"), **fields)
        return replace(reply, cost=self._cost(request, reply))
