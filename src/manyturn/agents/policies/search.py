"""Searching the turns that have left the prompt, by their words or by their meaning."""

import functools
import heapq
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from manyturn.agents.policies.base import Exchange
from manyturn.core.errors import InputError, describe
from manyturn.core.plugins import require_extra
from manyturn.core.text import shorten
from manyturn.core.threads import in_thread
from manyturn.core.tokens import count_tokens, paginate

WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_]+")
_STOP_WORDS = frozenset(
    "a an and are as at be by did do for from has have i in is it me my of on or that the this to "
    "was we what which will with you your user assistant".split()
)
_QUERY_TERMS = 32


class Index(Protocol):
    async def add(self, passages: Sequence[str]) -> None: ...

    async def rank(self, query: str, most: int) -> list[int]:
        """The passages' positions, best first."""


class TermIndex:
    """A BM25 index that grows. Libraries would index everything again at every turn."""

    def __init__(self, k1: float, b: float) -> None:
        self._k1, self._b = k1, b
        self._postings: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self._lengths: list[int] = []
        self._total = 0

    def add(self, counts: Counter[str]) -> None:
        position = len(self._lengths)
        for term, count in counts.items():
            self._postings[term].append((position, count))
        self._lengths.append(counts.total())
        self._total += counts.total()

    def holders(self, term: str) -> int:
        """How many of the texts have the term."""
        return len(self._postings.get(term, ()))

    def rarity(self, term: str) -> float:
        holders = self.holders(term)
        return math.log(1 + (len(self._lengths) - holders + 0.5) / (holders + 0.5))

    def scores(self, weights: Mapping[str, float]) -> dict[int, float]:
        """The score of each text that has one of the terms, by its position."""
        k1, b, size, total = self._k1, self._b, len(self._lengths), self._total
        known = filter(self.holders, weights)
        scores: dict[int, float] = defaultdict(float)
        # Of a long query, the rarest terms say nearly all, and cost the least.
        for term in sorted(known, key=lambda t: (-weights[t], self.holders(t)))[:_QUERY_TERMS]:
            rarity = weights[term] * self.rarity(term)
            for position, count in self._postings[term]:
                length = 1 - b + b * self._lengths[position] * size / total
                scores[position] += rarity * count * (k1 + 1) / (count + k1 * length)
        return scores


class Bm25:
    def __init__(self) -> None:
        self._index = TermIndex(k1=1.5, b=0.75)

    async def add(self, passages: Sequence[str]) -> None:
        for passage in passages:
            self._index.add(Counter(_terms(passage)))

    async def rank(self, query: str, most: int) -> list[int]:
        scores = self._index.scores(dict.fromkeys(_terms(query), 1.0))
        return heapq.nlargest(most, scores, key=lambda position: (scores[position], position))


def _terms(text: str) -> list[str]:
    return [
        word.removesuffix("s") for word in WORD.findall(text.casefold()) if word not in _STOP_WORDS
    ]


DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
_FILES = ("tokenizer.json", "onnx/model.onnx")
_LONGEST_INPUT = 255


class Embedder:
    """A run's embedding model: a Hugging Face repository, or a folder laid out like one."""

    def __init__(self, name: str) -> None:
        require_extra("embed", "Dense retrieval")
        self.name = name

    def embed(self, texts: Sequence[str]) -> Any:
        """Unit vectors. Each text runs alone, so its vector never depends on its neighbours."""
        import numpy as np

        tokenizer, session = self._loaded
        names = {node.name for node in session.get_inputs()}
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
        similarity = np.concatenate([[], *(batch @ wanted for batch in self._batches)])
        return [int(position) for position in np.argsort(-similarity, kind="stable")[:most]]


_PASSAGE = 128
_CANDIDATES = 100


class Archive:
    """The turns that have left the prompt, as passages that can be searched."""

    def __init__(self, index: Index) -> None:
        self.turns = 0
        """How many of the oldest turns it holds."""
        self._index = index
        self._passages: list[str] = []

    async def take(self, past: Sequence[Exchange], end: int) -> None:
        """Makes sure that it holds the turns before `end`."""
        await self.add([str(exchange) for exchange in past[self.turns : end]])
        self.turns = max(self.turns, end)

    async def add(self, texts: Sequence[str]) -> None:
        passages = [page.strip() for text in texts for page in paginate(text, _PASSAGE)]
        self._passages += passages
        await self._index.add(passages)

    async def search(self, queries: Sequence[str], room: int) -> str:
        """The best passages that fit, oldest first. The queries take turns to choose."""
        rankings = [await self._index.rank(query, _CANDIDATES) for query in queries]
        chosen = []
        for position in dict.fromkeys(itertools.chain(*itertools.zip_longest(*rankings))):
            if (
                position is not None
                and (size := count_tokens(self._passages[position]) + 1) <= room
            ):
                chosen.append(position)
                room -= size
        return "\n\n".join(self._passages[position] for position in sorted(chosen))
