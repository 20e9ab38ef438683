"""Agents with one planted fault each, and the same sums as cases of several suites."""

import json
import random
import re

import manyturn

from support.dialogues import standing, write
from support.minds import CRATES, sum_record, write_sums

CAUSES = ("own-mistakes", "forgetting", "distraction", "fragmentation", "noise")
SLIP = 0.05
"""Each also errs now and then for no reason, as a real model does."""


def solve(said, guess=False):
    text = " ".join(said)
    if "Question" in said[-1] and "crate" not in text:
        return "SO IT IS." if "capitals" in text else "So it is."
    lot = re.search(r"lot L\d+(?=\?)|$", text[text.rfind("how many") :])[0]
    facts = re.findall(r"crate (\w) holds (\d+)(?: apples in (lot L\d+))?", text)
    amounts = {crate: amount for crate, amount, where in facts if where in ("", lot)}
    if len(amounts) < CRATES and not guess:
        return "Tell me more."
    return f"The answer is {sum(map(int, amounts.values()))}."


def faulty(cause, seed=0, slip=SLIP):
    """An agent that takes the whole history. Its `calls` holds what it was shown."""
    chance = random.Random(seed)

    async def agent(messages):
        agent.calls.append(messages)
        said = [message["content"] for message in messages if message["role"] == "user"]
        own = [
            message["content"]
            for message in messages
            if message["content"].startswith("The answer")
        ]
        thrown = any(not re.search("crate|capitals|Question", text) for text in said)
        thrown |= len(set(re.findall(r"lot L\d+", " ".join(said)))) > 1
        if chance.random() < (0.5 if cause == "noise" else slip) or (
            cause == "distraction" and thrown
        ):
            return "The answer is 1."
        if cause == "own-mistakes":
            return own[0] if own else solve(said, guess=True)
        if cause == "fragmentation":
            return max(
                (solve([text]) for text in said), key=lambda text: text.startswith("The answer")
            )
        return solve(said[-2:] if cause == "forgetting" else said)

    agent.calls, agent.version = [], 1
    return agent


def cases_for(suite, folder, count):
    """Options for a run of so many cases, which has irrelevant turns where the suite can."""
    records = list(map(sum_record, range(count)))
    if suite == "sharded":
        return {"data": write_sums(folder / "sums.json", count), "settings": "full,sharded"}
    if suite == "dialogues":
        dialogues = [standing(str(number), turns=3) for number in range(count)]
        return {"data": write(folder / "dialogues.jsonl", *dialogues), "settings": "single,front@1"}
    written = [
        {
            "id": record["task_id"],
            "statements": [f"{shard['shard']} in lot L{number}" for shard in record["shards"][1:]],
            "question": record["shards"][0]["shard"],
            "answer": record["answer"].rpartition(" ")[2],
        }
        for number, record in enumerate(records)
    ]
    if suite == "memory":
        return {"data": write(folder / "tests.jsonl", *written), "options": {"span": "500"}}
    scenarios = [
        {
            "id": record["id"],
            "turns": [
                {"user": "Nice weather today.", "kind": "filler"},
                *({"user": fact} for fact in record["statements"]),
                {"user": record["question"], "expect": [{"contains": f" {record['answer']}."}]},
            ],
        }
        for record in written
    ]
    (folder / "scenarios.json").write_text(json.dumps({"scenarios": scenarios}))
    return {"data": folder / "scenarios.json"}


def diagnosed(suite, agent, folder, count=30, run_options=None, **options):
    folder.mkdir(exist_ok=True)
    chosen = cases_for(suite, folder, count) | (run_options or {})
    run = manyturn.run(suite, agents=agent, out=folder / "run", **chosen)
    return manyturn.diagnose(run.path, agents=agent, **options)
