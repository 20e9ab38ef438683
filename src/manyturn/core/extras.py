"""The packages that only some runs need."""

import importlib.util

from manyturn.core.errors import InputError

_MODULES = {
    "local": ("xllamacpp", "gguf", "huggingface_hub"),
    "bleu": ("sacrebleu",),
    "providers": ("any_llm",),
    "ray": ("ray",),
    "embed": ("onnxruntime", "tokenizers", "huggingface_hub"),
}


def require_extra(extra: str, wanted_by: str) -> None:
    if not all(map(importlib.util.find_spec, _MODULES[extra])):
        # pip adds it to the manyturn that is installed, wherever that came from.
        raise InputError(f"{wanted_by} needs an extra. Run: pip install 'manyturn[{extra}]'")
