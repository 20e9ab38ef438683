"""Scripted models for the sums that `write_sums` makes."""

import json
import random
import re

from support.server import DROP, Raw, error

CRATES = 3


def sum_record(number):
    random_ = random.Random(number)
    amounts = [random_.randint(10, 99) for _ in range(CRATES)]
    goal = f"how many apples are in the three crates of lot L{number}?"
    facts = [
        f"crate {name} holds {amount} apples" for name, amount in zip("ABC", amounts, strict=True)
    ]
    return {
        "task_id": f"sum-{number}",
        "task": "math",
        "question": f"{'. '.join(facts)}. So {goal}",
        "answer": f"Add them.\n#### {sum(amounts)}",
        "shards": [{"shard_id": n, "shard": text} for n, text in enumerate([goal, *facts], 1)],
    }


def write_sums(path, count):
    path.write_text(json.dumps([sum_record(number) for number in range(count)], indent=1))
    return path


def add_up(said):
    amounts = dict(re.findall(r"crate (\w) holds (\d+)", " ".join(said)))
    if len(amounts) < CRATES:
        return "How many apples does each crate hold?"
    return f"The answer is {sum(map(int, amounts.values()))}."


def solver(call):
    return add_up(call.said)


def stubborn(call):
    """Answers at once, and never changes its answer."""
    reply = add_up(call.said[:1])
    return "The answer is 5." if reply.endswith("?") else reply


def patchy(call):
    """Right or wrong by the case and setting, and the same every time."""
    return solver(call) if random.Random(call.said[0]).random() < 0.6 else "The answer is 5."


FAULTS = (
    error(429, "Rate limit reached", {"retry-after-ms": "5"}, code="rate_limit_exceeded"),
    error(500, "The server had an error"),
    error(503, "Overloaded", {"Retry-After": "0.01"}),
    DROP,
    Raw("<html><body><h1>502 Bad Gateway</h1></body></html>", 502),
    Raw("<html><body>Please wait</body></html>"),
    Raw('{"choices": [{"message": {"content": "The answer is'),
    error(200, "Upstream failed", code=502),
    Raw({"id": "gen-1"}),
    Raw({"choices": [{"message": {"content": "The ans"}, "finish_reason": "abort"}]}),
    Raw({"choices": [{"message": {}, "finish_reason": None}]}),
    Raw({"choices": [{"message": {"content": "The ans"}, "finish_reason": "error"}]}),
)


def flaky(mind, share, seed=0):
    random_ = random.Random(seed)
    return lambda call: random_.choice(FAULTS) if random_.random() < share else mind(call)
