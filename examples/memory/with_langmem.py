"""LangMem as a memory system: --policy with_langmem.py:LangMem

It needs `pip install langmem orjson`, and calls the server at OPENAI_BASE_URL, or else OpenAI.
"""

import os

os.environ |= {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}

from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from langgraph.store.memory import InMemoryStore
from langmem import create_memory_store_manager

MODEL = os.getenv("MEMORY_MODEL", "gpt-5.4-mini")
EMBEDDER = {"model": name} if (name := os.getenv("MEMORY_EMBEDDER")) else {}
DIMENSIONS = int(os.getenv("MEMORY_DIMENSIONS", "1536"))
NAMESPACE = ("memories",)


class LangMem:
    """Has a model write and revise memories after each session, and searches those."""

    def __init__(self):
        # The check of the length would download a tokenizer.
        embedder = OpenAIEmbeddings(check_embedding_ctx_length=False, **EMBEDDER)
        self.store = InMemoryStore(index={"dims": DIMENSIONS, "embed": embedder})
        self.manager = create_memory_store_manager(
            ChatOpenAI(model=MODEL), namespace=NAMESPACE, store=self.store
        )

    def add(self, turns):
        lines = [f"[{turn['time']}] {turn['speaker']}: {turn['text']}" for turn in turns]
        self.manager.invoke({"messages": [{"role": "user", "content": line} for line in lines]})

    def search(self, query, k):
        found = self.store.search(NAMESPACE, query=query, limit=k)
        return [item.value["content"]["content"] for item in found]

    def memories(self):
        return self.search(None, 1_000_000)
