"""A GGUF model that runs in this process."""

import asyncio
import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from msgspec.structs import replace

from manyturn.core.config import ModelConfig
from manyturn.core.errors import InputError
from manyturn.core.messages import Reply, Request
from manyturn.core.plugins import require_extra
from manyturn.core.threads import in_thread
from manyturn.models.configured import ConfiguredModel
from manyturn.models.dialects.openai import OpenAI
from manyturn.models.local import weights
from manyturn.models.local.prompted_tools import PromptedTools, read_calls
from manyturn.models.prices import Pricing
from manyturn.models.providers import Endpoint
from manyturn.models.remote import RemoteModel

DEFAULT_CONTEXT = 8192
THREADS = "MANYTURN_THREADS"
_EVERY_LAYER = 999
_SPINS = "300"
_DRAFT_AFTER, _DRAFT_LENGTH = 6, 11

# llama.cpp trims the distribution by default, and hosted models do not.
_UNTRIMMED = {"top_k": 0, "top_p": 1.0, "min_p": 0.0}


class LocalModel(ConfiguredModel):
    """llama.cpp's server opens a loopback port even when embedded, so we talk to it there.

    That reuses the client of every other model, and lets Ctrl-C end a reply that is under way.
    """

    # One conversation at a time keeps its history in the KV cache from turn to turn.
    concurrency = 1

    def __init__(self, config: ModelConfig, name: str, processor: asyncio.Lock) -> None:
        super().__init__(config, Pricing(name, None, config.price))
        self.identity["weights"] = weights.fingerprint(name)
        self._name = name
        # Engines that run at once fight over the same cores, and all of them crawl.
        self._processor = processor
        self._server: Any = None
        self._client: RemoteModel | None = None
        self._file_name = ""
        self._takes_tools = True

    def context(self) -> int:
        return self.config.context or DEFAULT_CONTEXT

    def check(self) -> None:
        require_extra("local", self.label)

    async def start(self) -> None:
        path = await in_thread(lambda: weights.obtain(self._name))
        key = secrets.token_hex(16)
        self._file_name = path.name
        self._server = await in_thread(lambda: _serve(path, self.config.context, key))
        headers = {"Authorization": f"Bearer {key}"}
        address = urlsplit(f"{self._server.listening_address}/v1")
        self._takes_tools = await _takes_tools(self._server.listening_address, headers)
        dialect = (OpenAI if self._takes_tools else PromptedTools)(seeded=True, extra=_UNTRIMMED)
        endpoint = Endpoint(self._name, address, dialect, headers, key)
        self._client = RemoteModel(replace(self.config, retries=1), endpoint, direct=True)
        await self._client.start()

    async def complete(self, request: Request) -> Reply:
        assert self._client, "start() comes first"
        async with self._processor:
            reply = replace(await self._client.complete(request), served_by=self._file_name)
        return read_calls(reply) if request.tools and not self._takes_tools else reply

    async def close(self) -> None:
        if self._client:
            await self._client.close()
        self._server = None


async def _takes_tools(address: str, headers: dict[str, str]) -> bool:
    """Whether the model's chat template shows it the tools."""
    async with aiohttp.request("GET", f"{address}/props", headers=headers) as response:
        return bool((await response.json())["chat_template_caps"]["supports_tools"])


def _serve(path: Path, context: int | None, key: str) -> Any:
    # A thread that waits for another spins before it sleeps, by default for milliseconds. On a
    # busy machine, that keeps the other off the core. OpenMP reads this when it is loaded.
    os.environ.setdefault("GOMP_SPINCOUNT", _SPINS)
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.n_ctx = context or DEFAULT_CONTEXT
    params.n_parallel = 1
    params.n_gpu_layers = _EVERY_LAYER  # A build with no GPU ignores it.
    params.cache_ram_mib = 512
    params.api_keys = [key]
    params.ui = params.endpoint_slots = False
    params.verbosity = -1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    # Replies often repeat the history. Where the last few tokens occurred before, the engine takes
    # those that followed them as a draft, and checks it in one step. It keeps only the tokens
    # that the model would have written.
    drafts = params.speculative
    drafts.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    drafts.ngram_simple.size_n, drafts.ngram_simple.size_m = _DRAFT_AFTER, _DRAFT_LENGTH
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise InputError(
            f"llama.cpp cannot load {path} ({error}). "
            "Check that it is a whole GGUF chat model, and that it fits in memory."
        ) from None


def _threads() -> int:
    if (named := os.getenv(THREADS, "")).isdecimal() and int(named):
        return int(named)
    # llama.cpp counts the host's cores, even where this process may use only a few of them.
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = usable or 1
    return cores if cores <= 4 else min(16, max(4, cores // 2))
