"""Ranking by meaning, with an ONNX sentence embedder."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from manyturn.core.errors import InputError, describe
from manyturn.core.extras import require_extra
from manyturn.core.text import shorten
from manyturn.core.threads import in_thread

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model.onnx")
_LONGEST_INPUT = 255


class Embedder:
    """One for a run. `name` is a Hugging Face repository, or a folder laid out like one."""

    def __init__(self, name: str) -> None:
        require_extra("embed", "Dense retrieval")
        self.name = name

    def embed(self, texts: Sequence[str]) -> Any:
        """Unit vectors. Each text runs alone, so its vector never depends on its neighbours."""
        import numpy as np

        tokenizer, session = self._loaded
        names = {it.name for it in session.get_inputs()}
        means = []
        for text in texts:
            *body, end = tokenizer.encode(text, padding=None, truncation=None).ids
            ids = np.array([[*body[:_LONGEST_INPUT], end]])
            offered = {"input_ids": ids, "attention_mask": ids >= 0, "token_type_ids": ids < 0}
            inputs = {name: offered[name].astype(np.int64) for name in names}
            means.append(session.run(None, inputs)[0][0].mean(axis=0))
        return np.array(means) / np.linalg.norm(means, axis=1, keepdims=True)

    @functools.cached_property
    def _loaded(self) -> tuple[Any, Any]:
        import onnxruntime
        from huggingface_hub import hf_hub_download
        from tokenizers import Tokenizer

        folder = Path(self.name).expanduser()
        try:
            vocabulary, weights = (
                str(folder / file) if folder.is_dir() else hf_hub_download(self.name, file)
                for file in _FILES
            )
            tokenizer = Tokenizer.from_file(vocabulary).compile()
            session = onnxruntime.InferenceSession(weights, providers=["CPUExecutionProvider"])
        except Exception as error:  # Three libraries, each with errors of its own.
            raise InputError(
                f"Cannot load the embedder {self.name} ({shorten(describe(error), 200)}). Name a "
                f"Hugging Face repository or a folder that holds {' and '.join(_FILES)}."
            ) from None
        return tokenizer, session


class Dense:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._batches: list[Any] = []

    async def add(self, passages: Sequence[str]) -> None:
        if passages:
            self._batches.append(await in_thread(lambda: self._embedder.embed(passages)))

    async def rank(self, query: str, most: int) -> list[int]:
        import numpy as np

        # Also with nothing to search, so that a wrong name shows before any call is paid for.
        (wanted,) = await in_thread(lambda: self._embedder.embed([query]))
        likeness = np.concatenate([[], *(batch @ wanted for batch in self._batches)])
        return [int(it) for it in np.argsort(-likeness, kind="stable")[:most]]
