"""Short ways to write a scenario, play it and read what came of it."""

import json
from pathlib import Path

import manyturn

from support.runs import query

ORDER = [
    {"user": "My order is A-1042."},
    {"user": "Which order are we talking about?", "expect": [{"contains": "A-1042"}]},
]


def remembering(messages):
    return " ".join(message["content"] for message in messages if message["role"] == "user")


def forgetful(messages):
    return messages[-1]["content"]


def play(*scenarios, agent=remembering, **options):
    """Each scenario is a record, and needs no id."""
    records = [{"id": f"s{number}", **record} for number, record in enumerate(scenarios, 1)]
    Path("scenarios.json").write_text(json.dumps({"scenarios": records}))
    agents = {} if "models" in options else {"agents": [agent]}
    return manyturn.run("scenarios", data="scenarios.json", **agents, **options)


def held(run, setting="multi"):
    return [chat for chat in run.conversations() if chat["setting"] == setting]


def values(run, setting="multi"):
    return {
        (s["case"], s["turn"]): s["value"] for chat in held(run, setting) for s in chat["scores"]
    }


def said(conversation):
    return [message["content"] for message in conversation["messages"] if message["role"] == "user"]


def cases_of(path):
    """The cases that a file gives, as a run stores them."""
    out = Path(f"{path}.run")
    manyturn.run("scenarios", data=path, agents=[remembering], settings="multi", out=out)
    return [json.loads(body) for (body,) in query(out, "SELECT body FROM cases ORDER BY rowid")]
