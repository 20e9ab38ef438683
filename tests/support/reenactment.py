"""Plays logged conversations again, with each role saying what it really said, to count calls."""

import gzip
import json
import re
import tempfile
from collections import Counter

import manyturn

from support.server import Server
from support.sharded import by_model, reader_says, untold, user_says


def calls_by_role(log, data):
    """The calls that one log's conversations take, with the helper in both roles."""
    goals = {task["task_id"]: task["shards"][0]["shard"] for task in json.loads(data.read_text())}
    logged = map(json.loads, gzip.decompress(log.read_bytes()).splitlines())
    scripts = {
        goals[record["task_id"]]: _script(record) for record in logged if record["task_id"] in goals
    }
    readings = {turn["reply"]: turn for script in scripts.values() for turn in script}

    def agent(call):
        script = scripts[call.said[0]]
        return script[min(len(call.said), len(script)) - 1]["reply"]

    def user(call):
        goal = json.loads(re.search(r"as JSON:\n(.*)", call.said[0])[1])[0]["you"]
        offered = untold(call)
        turn = next((step for step in scripts[goal] if step.get("shard") in offered), None)
        shard = turn["shard"] if turn else next(iter(offered))
        # The log has no second tries, so those are taken to be faithful.
        return user_says(int(shard), turn["said"] if turn and not call.said[1:] else offered[shard])

    def reader(call):
        turn = readings.get(json.loads(re.search(r"whatever it says:\n(.*)", call.said[0])[1]), {})
        return reader_says(turn.get("type", "discussion"), turn.get("answer", ""))

    helpers = {"user": "openai/user", "reader": "openai/reader"}
    with (
        Server(by_model(agent=agent, user=user, reader=reader)) as server,
        tempfile.TemporaryDirectory() as out,
    ):
        options = {"data": data, "helpers": helpers, "base_url": server.url, "out": out}
        assert manyturn.run("sharded", model="openai/agent", settings="sharded", **options).complete
    return Counter(call.body["model"] for call in server.calls)


def _script(conversation):
    """The turns that told a shard."""
    turns, shard = [], None
    for entry in conversation["trace"]:
        role, content = entry["role"], entry["content"]
        if role == "user":
            turns.append({"said": content.rpartition("Also,")[2].strip(), "shard": shard})
            shard = None
        elif role == "assistant":
            turns[-1]["reply"] = content or ""
        elif role == "log" and content["type"] == "hint_revealed":
            shard = str(content["shard_id"])
        elif role == "log" and content["type"] == "system-verification":
            turns[-1]["type"] = content["response"]["response_type"]
        elif role == "log" and content["type"] == "answer-evaluation":
            turns[-1]["answer"] = content["exact_answer"]
    return [turn for turn in turns if turn["shard"]]
