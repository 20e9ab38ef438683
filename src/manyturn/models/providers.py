"""Where each provider is, and how it is told who we are."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, quote, urlencode, urlsplit

from manyturn.core.config import ModelConfig
from manyturn.core.errors import InputError
from manyturn.models.dialects.anthropic import Anthropic
from manyturn.models.dialects.base import Dialect
from manyturn.models.dialects.ollama import Ollama
from manyturn.models.dialects.openai import OpenAI, Responses


@dataclass(frozen=True)
class Provider:
    dialect: Dialect
    url: str | None
    url_variable: str | None = None
    keys: dict[str, str] = field(default_factory=dict)
    """Environment variables, in order of preference, and the header that each goes in."""
    headers: dict[str, str] = field(default_factory=dict)
    """Other headers, and the environment variables that fill them."""
    price_list: str | None = None
    """Its name in genai-prices. Servers that users run themselves have none."""


_BEARER = "Authorization"
_COMPATIBLE = OpenAI()
_ONLY_RESPONSES = re.compile(r"(?:gpt-[\d.]+|o\d)-pro\b|.*codex|o\d.*deep-research")

PROVIDERS = {
    "openai": Provider(
        OpenAI(cap="max_completion_tokens"),
        "https://api.openai.com/v1",
        "OPENAI_BASE_URL",
        {"OPENAI_API_KEY": _BEARER},
        {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"},
        price_list="openai",
    ),
    "azure": Provider(
        OpenAI(cap="max_completion_tokens"),
        None,
        "AZURE_OPENAI_ENDPOINT",
        {"AZURE_OPENAI_API_KEY": "api-key", "AZURE_OPENAI_AD_TOKEN": _BEARER},
        price_list="azure",
    ),
    "anthropic": Provider(
        Anthropic(),
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        {"ANTHROPIC_API_KEY": "x-api-key", "ANTHROPIC_AUTH_TOKEN": _BEARER},
        price_list="anthropic",
    ),
    "gemini": Provider(
        _COMPATIBLE,
        "https://generativelanguage.googleapis.com/v1beta/openai",
        keys={"GEMINI_API_KEY": _BEARER, "GOOGLE_API_KEY": _BEARER},
        price_list="google",
    ),
    "openrouter": Provider(
        OpenAI(
            extra={
                # Otherwise it cuts the middle out of long histories, and ignores parameters.
                "plugins": [{"id": "context-compression", "enabled": False}],
                "provider": {"require_parameters": True},
            },
            serves_claude=True,
        ),
        "https://openrouter.ai/api/v1",
        keys={"OPENROUTER_API_KEY": _BEARER},
        price_list="openrouter",
    ),
    "vllm": Provider(_COMPATIBLE, "http://localhost:8000/v1", keys={"VLLM_API_KEY": _BEARER}),
    "llamacpp": Provider(_COMPATIBLE, None, keys={"LLAMA_API_KEY": _BEARER}),
    "ollama": Provider(
        Ollama(), "http://localhost:11434", "OLLAMA_HOST", {"OLLAMA_API_KEY": _BEARER}
    ),
}
ANY_LLM = "any-llm"
ANY_LLM_NAMES = {"bedrock": "bedrock", "vertex": "vertexai"}
"""The providers that need no `any-llm/` before them, and any-llm's own names for them."""


@dataclass(frozen=True)
class Endpoint:
    model: str
    """The name that the server knows it by."""
    base: SplitResult
    dialect: Dialect
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    key: str = field(default="", repr=False)
    key_variable: str | None = None
    """Where the key is, or should be."""
    needs_key: bool = False
    price_list: str | None = None
    may_use_responses: bool = False
    """Requests may go to the Responses API if the server asks for that."""
    is_hosted: bool = False
    """It is a provider's own service, and not a server that the user runs."""

    def url(self, path: str = "") -> str:
        base = self.base
        if path == Responses.path and "/openai/deployments/" in base.path:  # Azure has it in v1.
            base = base._replace(path=base.path.partition("deployments/")[0] + "v1", query="")
        return base._replace(path=base.path + path).geturl()


def locate(provider_name: str, model: str, config: ModelConfig) -> Endpoint:
    provider = PROVIDERS[provider_name]
    base = _base_url(provider_name, config)
    dialect = provider.dialect
    if provider_name == "azure":
        base = _azure_url(base, model)
    elif provider_name == "openai" and not _is_home(provider, base):
        # Another provider's address gets that provider's key and quirks, never OpenAI's key.
        hosts = (
            other for other in PROVIDERS.values() if other.price_list and _is_home(other, base)
        )
        provider = next(hosts, provider)
        borrowed = provider is not PROVIDERS["openai"] and isinstance(provider.dialect, OpenAI)
        # Some compatible servers ignore `max_completion_tokens`, and would run uncapped.
        dialect = provider.dialect if borrowed else _COMPATIBLE

    variable, header = _key_variable(provider, config)
    key = _read_key(variable)
    headers = {
        name: value
        for name, var in provider.headers.items()
        if (value := os.getenv(var, "").strip())
    }
    if key:
        headers[header] = f"Bearer {key}" if header == _BEARER else key
    hosted = provider_name == "azure" or bool(provider.price_list and _is_home(provider, base))
    return Endpoint(
        model=model,
        base=base,
        dialect=_chosen_api(dialect, provider, model, config),
        may_use_responses=isinstance(dialect, OpenAI) and not config.api,
        headers=dialect.headers | headers,
        key=key,
        key_variable=variable,
        needs_key=hosted or config.api_key_env is not None,
        price_list=provider.price_list,
        is_hosted=hosted,
    )


def _chosen_api(dialect: Dialect, provider: Provider, model: str, config: ModelConfig) -> Dialect:
    if config.api and not isinstance(dialect, OpenAI):
        raise InputError(f"{config.name}: `api` is for OpenAI and servers like it. Remove it.")
    by_name = provider.price_list in ("openai", "azure") and _ONLY_RESPONSES.match(model)
    return Responses() if config.api == "responses" or (by_name and not config.api) else dialect


def key_in(config: ModelConfig) -> str:
    """The key that the model's own `api_key_env` names, if any."""
    return _read_key(_key_variable(Provider(_COMPATIBLE, None), config)[0])


def _read_key(variable: str | None) -> str:
    key = os.environ.get(variable, "").strip() if variable else ""
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{variable} holds characters that no key has. Copy the key again.")
    return key


def check_url(text: str) -> SplitResult:
    """A URL is stored with the run, so one that holds a secret is refused, and never repeated."""
    try:
        url = urlsplit(text.strip())
        valid = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("A base URL must look like http://localhost:8000/v1. Check its start.")
    names = " ".join(name for name, _ in parse_qsl(url.query))
    if "@" in url.netloc or re.search("key|token|secret|sig|code|pass|auth", names, re.IGNORECASE):
        raise InputError(
            f"The base URL for {url.hostname} holds a password or key, which would be stored with "
            "the run. Put the key in an environment variable, and name that in `api_key_env`."
        )
    return url


def _base_url(provider_name: str, config: ModelConfig) -> SplitResult:
    provider = PROVIDERS[provider_name]
    text = config.base_url or os.getenv(provider.url_variable or "") or provider.url
    if not text:
        cure = f"Set {provider.url_variable}, or pass" if provider.url_variable else "Pass"
        raise InputError(f"{config.name} has no address. {cure} --base-url.")
    if provider_name == "ollama" and "://" not in text:
        text = _ollama_url(text.strip())
    url = check_url(text)
    path = url.path.rstrip("/").removesuffix(provider.dialect.path).removesuffix(Responses.path)
    if not isinstance(provider.dialect, OpenAI):
        path = path.removesuffix("/v1")
    return url._replace(path=path, fragment="")


def _ollama_url(text: str) -> str:
    """A URL for `OLLAMA_HOST`, which may be just a host or a port."""
    address, slash, path = text.partition("/")
    if address == "ollama.com":
        return f"https://{text}"
    if address.count(":") > 1 and not address.startswith("["):  # An IPv6 address with no port.
        address = f"[{address}]"
    host = f"127.0.0.1{address}" if address.startswith(":") else address
    port = "" if re.search(r":\d+$", host) else ":11434"
    return f"http://{host}{port}{slash}{path}"


def _azure_url(base: SplitResult, deployment: str) -> SplitResult:
    if "/openai/" in base.path:
        return base
    root = base.path.removesuffix("/openai")
    if version := os.getenv("OPENAI_API_VERSION"):
        path = f"{root}/openai/deployments/{quote(deployment, safe='')}"
        return base._replace(path=path, query=urlencode({"api-version": version}))
    return base._replace(path=f"{root}/openai/v1")


def _is_home(provider: Provider, url: SplitResult) -> bool:
    return provider.url is not None and urlsplit(provider.url).hostname == url.hostname


def _key_variable(provider: Provider, config: ModelConfig) -> tuple[str | None, str]:
    if config.api_key_env is not None:
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,63}", config.api_key_env):
            raise InputError(
                f"`api_key_env` for {config.name} takes the name of an environment variable, "
                "such as MY_KEY, and never the key itself."
            )
        return config.api_key_env, next(iter(provider.keys.values()), _BEARER)
    choices = sorted(provider.keys.items(), key=lambda choice: not os.getenv(choice[0]))
    return choices[0] if choices else (None, _BEARER)
