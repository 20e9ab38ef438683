"""The embedded engine with one setting changed at a time, on the demo's first 8 cases."""

import contextlib
import json
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import gguf
import xllamacpp

import manyturn
from manyturn.models.local import convert, model, weights

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
DEMO = {"tasks": "record", "options": {"difficulty": 2}, "temperature": 0, "max_tokens": 200}


def served_with(change):
    def server(params, start=xllamacpp.Server):
        change(params)
        return start(params)

    return patch("xllamacpp.Server", server)


@contextlib.contextmanager
def batches_of(size):
    def slots(params):
        params.n_parallel, params.n_ctx = size, size * params.n_ctx

    unlocked = patch("manyturn.models.catalog.asyncio", Lock=contextlib.nullcontext)
    with served_with(slots), patch.object(model.LocalModel, "concurrency", size), unlocked:
        yield


@contextlib.contextmanager
def quantised(kind):
    source = weights._snapshot(NAME, ["*.json", "model*.safetensors"])
    with tempfile.TemporaryDirectory() as folder:
        with patch.object(convert, "_QUANTISATION", gguf.GGMLQuantizationType[kind]):
            convert.to_gguf(source, file := Path(folder, "model.gguf"))
        with patch.object(weights, "obtain", lambda name: file):
            yield


def no_drafts(params):
    params.speculative.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NONE]


print("| Setting | Tokens a second | Conversations unchanged, of 24 |\n|---|--:|--:|")
first = None
for title, changed in {
    "As shipped": contextlib.nullcontext(),
    "One thread": patch.dict("os.environ", {model.THREADS: "1"}),
    "No reuse of prefixes": patch.dict(model._UNTRIMMED, cache_prompt=False),
    "Four conversations in a batch": batches_of(4),
    "No drafts": served_with(no_drafts),
    "16-bit weights": quantised("F16"),
    "4-bit weights": quantised("Q4_0"),
    "As shipped, again": contextlib.nullcontext(),
}.items():
    with changed, tempfile.TemporaryDirectory() as out:
        began = time.perf_counter()
        run = manyturn.run("sharded", model=f"local/{NAME}", limit=8, out=out, **DEMO)
        seconds = time.perf_counter() - began
        tokens = json.loads(run.report().to_json())["spending"][0]["output_tokens"]
        said = [conversation["messages"] for conversation in run.conversations()]
    first = first or said
    unchanged = sum(messages in first for messages in said)
    print(f"| {title} | {tokens / seconds:.0f} | {unchanged} |", flush=True)
