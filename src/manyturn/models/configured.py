"""Models that a `ModelConfig` describes: what they share, and the wrapper of a plugin's."""

import re
from typing import Any

from msgspec.structs import asdict, replace

from manyturn.core.config import ModelConfig
from manyturn.core.errors import Fault, InputError, RunStopped
from manyturn.core.machine import key_hider
from manyturn.core.messages import (
    Reply,
    Request,
    Usage,
    hide_in,
    make_reply,
    rough_tokens,
    rough_usage,
)
from manyturn.core.model import Model
from manyturn.core.plugins import validate, wrap_errors
from manyturn.core.timing import Stopwatch
from manyturn.models.prices import Pricing

_DECIDES_REPLIES = ("name", "temperature", "max_tokens", "context", "parameters")
_SET_BY_US = ("model", "messages", "input", "stream", "background", "n")
_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict", "n_predict")
# Knowing these saves one cut reply. Any other model gets its room once it is seen to reason.
_REASONS_BY_DEFAULT = re.compile(
    r"gpt-(?:5(?!\.[1-4])|[6-9]|oss)|/o\d|claude-[a-z]+-[5-9]|gemini-(?:2\.5|[3-9])"
    r"|deepseek-(?:r|v4)|magistral|qwq|codex|[-/]thinking",
    re.IGNORECASE,
)
_REASONING_SWITCHES = ("reasoning_effort", "reasoning", "thinking", "think")


class ConfiguredModel(Model):
    def __init__(self, config: ModelConfig, pricing: Pricing) -> None:
        if taken := [name for name in _SET_BY_US if name in config.parameters]:
            raise InputError(f"{config.name}: manyturn sets {taken[0]!r} itself. Remove it.")
        if any(
            re.search("api.?key|secret|password|authorization", name, re.I)
            for name in config.parameters
        ):
            raise InputError(
                f"{config.name}: `parameters` are stored, so a key goes in `api_key_env`."
            )
        self.label = config.label or config.name
        self.identity = {name: getattr(config, name) for name in _DECIDES_REPLIES}
        self.config = config
        self._pricing = pricing
        options = config.parameters.get("options")  # Ollama's.
        caps = (options if isinstance(options, dict) else {}) | config.parameters
        named = [caps[name] for name in _CAPS if isinstance(caps.get(name), int) and caps[name] > 0]
        self._cap_in_parameters: int | None = max(named, default=None)
        switches = {str(config.parameters.get(name)).lower() for name in _REASONING_SWITCHES}
        self.reasons = bool(switches - {"none", "false"} or _REASONS_BY_DEFAULT.search(config.name))

    def tune(self, request: Request) -> Request:
        config = self.config
        temperature = request.temperature if config.temperature is None else config.temperature
        cap = config.max_tokens or request.max_tokens
        room = self._reasoning_tokens(request.reasoning_tokens)
        return replace(request, temperature=temperature, max_tokens=cap, reasoning_tokens=room)

    def cap(self, request: Request) -> int:
        own = self._cap_in_parameters
        return own + (self.config.reasoning_tokens or 0) if own else request.max_tokens

    def price(self, usage: Usage) -> float | None:
        return self._pricing.price(usage)

    def context(self) -> int | None:
        return self.config.context or self._pricing.context

    def _reasoning_tokens(self, offered: int) -> int:
        """The model's own room to reason, none if it has a cap of its own, or else the run's."""
        config = self.config
        if self._cap_in_parameters:
            return 0
        if config.reasoning_tokens is not None or config.max_tokens:
            return config.reasoning_tokens or 0
        thinking = config.parameters.get("thinking")
        budget = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
        return max(offered, budget) if offered and isinstance(budget, int) else offered

    def _parameters_without_cap(self) -> dict[str, Any]:
        """The user's parameters without their cap, which each API sends under its own name."""
        named = _CAPS if self._cap_in_parameters else ()
        return {name: value for name, value in self.config.parameters.items() if name not in named}

    def _cost(self, request: Request, reply: Reply) -> float | None:
        if reply.cost is not None and not self.config.price:
            return reply.cost
        # Without the server's counts a rough cost is kept, so that a budget still holds.
        output = rough_tokens(reply.text + reply.reasoning)
        return self.price(reply.usage or rough_usage(request.messages, output))


class PluginModel(ConfiguredModel):
    """A plugin's provider. Its label, parameters and price are handled as any model's are."""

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
        stopwatch = Stopwatch()
        with wrap_errors(self.label, Fault):
            given: object = await self._plugin.complete(request)
        whole = Reply(text=given) if isinstance(given, str) else given
        fields = asdict(validate(whole, Reply, f"The `Reply` of {self.label}"))
        reply = hide_in(make_reply(fields.pop("text"), **fields), key_hider())
        latency = reply.latency or stopwatch.seconds()
        return replace(reply, cost=self._cost(request, reply), latency=latency)
