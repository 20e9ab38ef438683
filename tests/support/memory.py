"""Short ways to play the memory suite, and to grade one reply in it."""

import json
import tempfile
from pathlib import Path

import manyturn

from support.rememberer import remember


def play_memory(out, agent=remember, span="8k", options=None, **config):
    given = {"span": span, **(options or {})}
    return manyturn.run("memory", agent=agent, out=out, options=given, **config)


def woven(run):
    (conversation,) = (each for each in run.conversations() if each["setting"] != "isolated")
    return conversation


def said(conversation):
    """Each turn's annotations, with its two texts."""
    texts = [message["content"] for message in conversation["messages"]]
    turns = zip(conversation["turns"], texts[::2], texts[1::2], strict=True)
    return [turn | {"user": user, "reply": reply} for turn, user, reply in turns]


def task_means(run, policy=""):
    rows = (row for row in run.report().rows if row.setting != "isolated")
    return {row.task: row.mean for row in rows if row.agent.partition("+")[2] == policy}


def table(run, name):
    analyses = json.loads(run.report().to_json())["analyses"]
    return [row for each in analyses if each["name"] == name for row in each["rows"]]


def define(folder, scenario, script, expected, questions=1, **more):
    """Writes a test as the authors define one, and gives the folder to name in `data`."""
    file = folder / "definitions" / scenario / "0.def.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    asks = [False] * (len(script) - questions) + [True] * questions
    fields = {"script": script, "is_question": asks, "expected_responses": expected}
    file.write_text(json.dumps(fields | more))
    return folder / "definitions"


def grade_replies(scenario, script, expected, replies, **options):
    with tempfile.TemporaryDirectory() as folder:
        data = define(Path(folder), scenario, script, expected)
        submissions = [{"case": f"{scenario} - 0", "reply": reply} for reply in replies]
        return manyturn.grade("memory", submissions, data=data, **options)
