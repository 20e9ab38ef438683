"""Mem0 as a memory system: --policy with_mem0.py:Mem0

It needs `pip install mem0ai`, and calls the server that OPENAI_BASE_URL names, or else OpenAI.
"""

import os
import tempfile

# Mem0 reads these when it is imported. With an OpenRouter key, it would call OpenRouter instead.
_HOME = tempfile.TemporaryDirectory()
os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": _HOME.name}
if os.getenv("OPENROUTER_API_KEY"):
    raise RuntimeError("Mem0 would send the history to OpenRouter. Unset OPENROUTER_API_KEY.")

from mem0 import Memory  # noqa: E402

MODEL = os.getenv("MEMORY_MODEL", "gpt-5.4-mini")
EMBEDDER = os.getenv("MEMORY_EMBEDDER")
DIMENSIONS = int(os.getenv("MEMORY_DIMENSIONS", "1536"))
OWNER = {"user_id": "history"}


class Mem0:
    """Has a model pick facts out of each session, and searches those."""

    infer = True

    def __init__(self):
        self.folder = tempfile.TemporaryDirectory()
        embedder = {"model": EMBEDDER, "embedding_dims": DIMENSIONS}
        vectors = {"path": f"{self.folder.name}/vectors", "embedding_model_dims": DIMENSIONS}
        self.memory = Memory.from_config(
            {
                "llm": {"provider": "openai", "config": {"model": MODEL}},
                "embedder": {"provider": "openai", "config": embedder},
                "vector_store": {"provider": "qdrant", "config": vectors},
                "history_db_path": f"{self.folder.name}/history.db",
            }
        )

    def add(self, turns):
        # Mem0 takes no timestamp, so the time goes in the text.
        lines = [f"[{turn['time']}] {turn['speaker']}: {turn['text']}" for turn in turns]
        messages = [{"role": "user", "content": line} for line in lines]
        self.memory.add(messages, infer=self.infer, **OWNER)

    def search(self, query, k):
        found = self.memory.search(query, filters=OWNER, top_k=k)
        return [item["memory"] for item in found["results"]]

    def memories(self):
        held = self.memory.get_all(filters=OWNER, top_k=1_000_000)
        return [item["memory"] for item in held["results"]]

    def close(self):
        self.memory.vector_store.client.close()
        self.memory.close()
        self.folder.cleanup()


class Verbatim(Mem0):
    """Stores each turn as it is, and so calls only the embedder."""

    infer = False
