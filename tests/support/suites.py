"""A small run of every suite, and a mind that gets a mix of scores in them."""

import json
import random
import re
from pathlib import Path

import manyturn

from support import tau
from support.server import completion

EXAMPLES = Path(__file__).parents[2] / "examples"
SUITES = {
    "sharded": ["--task", "record", "--limit", "6", "--settings", "full,sharded,recap"],
    "memory": ["--span", "2k", "--limit", "1"],
    "dialogues": ["--limit", "2"],
    "scenarios": ["--data", EXAMPLES / "shop_bot" / "scenarios.yaml", "--repeats", "3"],
    "questions": ["--data", EXAMPLES / "questions.csv", "--repeats", "3"],
    "recall": ["--option", "histories=2", "--option", "length=2k"],
}


def fickle(call):
    """Its reply hangs on the whole history, so one turn lost or doubled alters all after it."""
    draw = random.Random(repr(call.messages))
    heard = " ".join(draw.sample(call.said, min(3, len(call.said))))[:400]
    number = draw.choice(re.findall(r"\d+", heard) or ["1"])
    return draw.choice([heard, heard.upper(), f"{heard} The answer is {number}."])


def acting(call):
    """`fickle`, but it cancels the last order named before about half of its replies."""
    named = re.findall(r"[A-C]-\d+|#1", " ".join(call.said))
    if call.messages[-1]["role"] == "tool" or not named or len(fickle(call)) % 2:
        return fickle(call)
    name, arguments = tau.CANCEL if "#1" in named else ("cancel_order", {"order": named[-1]})
    function = {"name": name, "arguments": json.dumps(arguments)}
    return completion(None, "tool_calls", tool_calls=[{"id": "c", "function": function}])


def outcome(folder):
    return {
        played["id"]: (
            played["status"],
            played["messages"],
            [score["value"] for score in played["scores"]],
        )
        for played in manyturn.open_run(folder).conversations()
    }
