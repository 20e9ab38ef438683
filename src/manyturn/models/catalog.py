"""From `provider/name` to a model."""

import asyncio
import difflib

from manyturn.core.config import EXAMPLE_MODEL, ModelConfig
from manyturn.core.errors import InputError
from manyturn.core.model import Model
from manyturn.core.plugins import extensions, load_extension
from manyturn.models.configured import PluginModel
from manyturn.models.library import ANY, SHORT_NAMES, LibraryModel
from manyturn.models.local.model import LocalModel
from manyturn.models.prices import listed_models
from manyturn.models.providers import PROVIDERS, locate
from manyturn.models.remote import RemoteModel

_PROVIDER_NAMES = (*PROVIDERS, "local", *SHORT_NAMES, ANY)


class Catalog:
    """The models of one run. Roles that name the same model share its rate limit and weights."""

    def __init__(self) -> None:
        self._made: list[tuple[ModelConfig, Model]] = []
        self._processor = asyncio.Lock()

    def get(self, config: ModelConfig) -> Model:
        for known, model in self._made:
            if known == config:
                return model
        provider, name = split_name(config.name)
        if provider == "local":
            model = LocalModel(config, name, self._processor)
        elif provider in PROVIDERS:
            model = RemoteModel(config, locate(provider, name, config))
        elif provider in _PROVIDER_NAMES:
            model = LibraryModel(config, provider, name)
        else:
            model = PluginModel(config, load_extension("providers", provider))
        self._made.append((config, model))
        return model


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
