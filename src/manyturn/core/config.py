"""The one typed configuration: the command line's options, the run file, and what a run stores."""

from collections.abc import Mapping
from string import Template
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from manyturn.core.errors import InputError, suggest, unknown

Positive = Annotated[int, Meta(ge=1)]
Tokens = Annotated[int, Meta(ge=0, le=10_000_000)]
Amount = Annotated[float, Meta(ge=0, le=1e12)]
Share = Annotated[float, Meta(ge=0, le=1)]
Temperature = Annotated[float, Meta(ge=0, le=2)]
Text = Annotated[str, Meta(min_length=1)]
Rules = Literal["strict", "paper"]

# Every hint and preset takes its models from here. Replace them when a shutdown is announced.
EXAMPLE_MODEL = "openai/gpt-6-luna"
EXAMPLE_HELPER = "openai/gpt-5.4-mini"
"""It reasons only on request, so it takes a temperature, as simulated users and judges need."""


class Options(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The base of every group of options, so that a misspelt key is never ignored."""


class Price(Options, frozen=True, kw_only=True):
    """US dollars for a million tokens."""

    input: Amount
    output: Amount
    cached: Amount | None = None


class ModelConfig(Options, frozen=True, kw_only=True):
    name: str
    label: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    temperature: Temperature | None = None
    max_tokens: Positive | None = None
    reasoning_tokens: Tokens | None = None
    api: Literal["chat", "responses"] | None = None
    context: Positive | None = None
    parameters: dict[str, Any] = {}
    price: Price | None = None
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 600.0
    retries: Annotated[int, Meta(ge=0, le=100)] = 11


class SystemPrompt(Options, frozen=True, kw_only=True):
    """Text for the end of an agent's system message. With no text, the agent stays as it is."""

    name: str = ""
    text: str = ""


class Config(Options, frozen=True, kw_only=True):
    suite: str
    preset: str | None = None
    data: list[str] = []
    tasks: list[str] = []
    settings: list[str] = []
    models: list[str | ModelConfig] = []
    base_url: str | None = None
    agents: list[str] = []
    policies: list[str] = []
    systems: list[str | SystemPrompt] = []
    helper: str | ModelConfig | None = None
    helpers: dict[str, list[str | ModelConfig]] = {}
    repeats: Annotated[int, Meta(ge=1, le=10_000)] = 1
    precision: Annotated[float, Meta(ge=0.001, lt=1)] | None = None
    limit: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    seed: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] = 0
    rules: Rules = "strict"
    temperature: Temperature | None = None
    max_tokens: Positive | None = None
    reasoning_tokens: Tokens | None = None
    max_tool_rounds: Annotated[int, Meta(ge=1, le=10_000)] = 100
    options: dict[str, Any] = {}
    prompts: dict[str, str] = {}
    plugins: list[str] = []
    concurrency: Annotated[int, Meta(ge=1, le=4096)] = 16
    engine: Literal["local", "ray"] = "local"
    ray_address: str | None = None
    workers: Annotated[int, Meta(ge=1, le=4096)] | None = None
    budget: Amount | None = None
    fail_under: Share | None = None
    allow_unscored: Share = 0.0
    moved: bool = False
    out: str | None = None


LAUNCH_KEYS = ("concurrency", "engine", "ray_address", "workers", "budget")
"""The keys that say how a run is carried out, and alter no result."""


def model_config(model: str | ModelConfig) -> ModelConfig:
    return ModelConfig(name=model) if isinstance(model, str) else model


def with_overrides(defaults: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, str]:
    for name, text in overrides.items():
        if not defaults:
            raise InputError("This suite has no prompts to replace. Remove `prompts`.")
        if name not in defaults:
            raise unknown("prompt", name, defaults)
        usual = [f"${field}" for field in Template(defaults[name]).get_identifiers()]
        if usual and not Template(text).get_identifiers():
            raise InputError(
                f"The prompt {name} would hold nothing of the case. Use {', '.join(usual)}."
            )
    return {**defaults, **overrides}


def fill(prompts: Mapping[str, str], name: str, values: Mapping[str, str]) -> str:
    """A prompt with its values. They are put in as they are, so a `$` in a case stays text."""
    template = Template(prompts[name])
    for placeholder in template.get_identifiers():
        if placeholder not in values:
            hint = suggest(f"${placeholder}", [f"${field}" for field in values])
            raise InputError(f"The prompt {name} has no value for ${placeholder}. {hint}")
    return template.safe_substitute(values).strip()


def is_for_grading(name: str) -> bool:
    """Whether a prompt shapes no conversation, so that a rescore may change it."""
    return name.startswith("judge.") or name.endswith(".rubric")
