"""The examples for Mem0 and LangMem, with the real libraries against the loopback server.

The server's model and embedder are stand-ins, so these show the wiring and no library's score.
"""

import importlib.util
import json
import re
import zlib
from pathlib import Path

import pytest

import manyturn

from support.commands import start
from support.server import Raw, completion

EXAMPLES = Path(__file__).parents[2] / "examples/memory"
DIMENSIONS = 256
TURNS = {"Ann": "My dog is called Biscuit.", "Bob": "My cat is called Marble."}


def mind(call):
    if call.path.endswith("/embeddings"):
        texts = call.body["input"]
        texts = [texts] if isinstance(texts, str) else texts
        data = [{"index": at, "embedding": embed(text)} for at, text in enumerate(texts)]
        return Raw({"data": data, "model": "any"}, headers={"Content-Type": "application/json"})
    seen = json.dumps(call.messages)
    facts = [f"{name} says: {text}" for name, text in TURNS.items() if text in seen]
    if call.body.get("tools"):
        arguments = (json.dumps({"content": fact}) for fact in facts)
        calls = [
            {"id": f"c{at}", "type": "function", "function": {"name": "Memory", "arguments": each}}
            for at, each in enumerate(arguments)
        ]
        reply = completion(None, "tool_calls", tool_calls=calls)
    elif call.body.get("response_format"):
        reply = completion(json.dumps({"memory": [{"text": fact} for fact in facts]}))
    else:
        reply = completion(" ".join(re.findall(r"is called (\w+)", call.messages[0]["content"])))
    return Raw(reply.body, headers={"Content-Type": "application/json"})


def embed(text):
    vector = [0.0] * DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % DIMENSIONS] += 1
    return vector


@pytest.mark.slow
@pytest.mark.parametrize(
    ("library", "policy"),
    [
        ("mem0", "with_mem0.py:Mem0"),
        ("mem0", "with_mem0.py:Verbatim"),
        ("langmem", "with_langmem.py:LangMem"),
    ],
)
def test_a_library_keeps_each_history_apart_and_finds_it(library, policy, server, out, monkeypatch):
    if not importlib.util.find_spec(library):
        pytest.skip(f"needs {library}")
    server.mind = mind
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("MEMORY_DIMENSIONS", str(DIMENSIONS))
    histories = [
        {
            "id": name,
            "history": [{"id": "1", "speaker": name, "text": text, "time": "2023-05-08"}],
            "questions": [{"question": "What is my pet called?", "answer": pet, "evidence": ["1"]}],
        }
        for name, text in TURNS.items()
        for pet in re.findall(r"called (\w+)", text)
    ]
    Path("pets.json").write_text(json.dumps(histories))
    options = ["--data", "pets.json", "--settings", "history", "--policy", EXAMPLES / policy]
    with start("run", "recall", "--model", "openai/gpt-6-luna", *options, "--out", out) as process:
        _, errors = process.communicate(timeout=300)
    assert process.returncode == 0, errors

    played = list(manyturn.open_run(out).conversations())
    assert sorted(each["messages"][-1]["content"] for each in played) == ["Biscuit", "Marble"]
    for recalled in (each["turns"][0]["notes"]["recalled"] for each in played):
        assert recalled["memories"] == recalled["texts"]
