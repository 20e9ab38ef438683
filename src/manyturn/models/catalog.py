"""From `provider/name` to a model."""

import asyncio
import difflib

from manyturn.core.config import EXAMPLE_MODEL, ModelConfig
from manyturn.core.errors import InputError
from manyturn.core.model import Model
from manyturn.core.plugins import extensions, load_extension
from manyturn.models.configured import PluginModel
from manyturn.models.prices import listed_models
from manyturn.models.providers import ANY_LLM, ANY_LLM_NAMES, PROVIDERS, locate

_PROVIDER_NAMES = (*PROVIDERS, "local", *ANY_LLM_NAMES, ANY_LLM)


class Catalog:
    """The models of one run. Roles that name the same model share its rate limit and weights."""

    def __init__(self) -> None:
        self._made: list[tuple[ModelConfig, Model]] = []
        self._processor = asyncio.Lock()

    def get(self, config: ModelConfig) -> Model:
        for known, model in self._made:
            if known == config:
                return model
        self._made.append((config, model := self._open(config)))
        return model

    def _open(self, config: ModelConfig) -> Model:
        # These import aiohttp, which is slow, and which a report or a Python agent never needs.
        provider, name = split_name(config.name)
        if provider == "local":
            from manyturn.models.local.model import LocalModel

            return LocalModel(config, name, self._processor)
        if provider in PROVIDERS:
            from manyturn.models.remote import RemoteModel

            return RemoteModel(config, locate(provider, name, config))
        if provider in _PROVIDER_NAMES:
            from manyturn.models.library import LibraryModel

            return LibraryModel(config, provider, name)
        return PluginModel(config, load_extension("providers", provider))


def is_model_name(spec: str) -> bool:
    provider = spec.strip().partition("/")[0].lower()
    return provider in _PROVIDER_NAMES or provider in extensions("providers")


def split_name(spec: str) -> tuple[str, str]:
    provider, _, name = spec.strip().partition("/")
    if name and is_model_name(spec):
        return provider.lower(), name
    raise InputError(f"Unknown model {spec!r}. {_hint(spec, provider, name)}")


def _hint(spec: str, provider: str, name: str) -> str:
    if spec.endswith(".gguf"):
        return f"Did you mean 'local/{spec}'?"
    if name and (near := difflib.get_close_matches(provider.lower(), _PROVIDER_NAMES, 1, 0.7)):
        return f"Did you mean '{near[0]}/{name}'?"
    listed = listed_models()
    owners = {
        model: owner
        for owner in ("gemini", "anthropic", "openai")
        for model in listed[PROVIDERS[owner].price_list or owner]
    }
    if not name and (near := difflib.get_close_matches(spec.lower(), owners, 1)):
        return f"Did you mean '{owners[near[0]]}/{near[0]}'?"
    example = f"local/{spec}" if name else EXAMPLE_MODEL
    return f"Write provider/name, such as {example}. Providers: {', '.join(_PROVIDER_NAMES)}."
