"""Small chat logs, written and imported."""

import json
from pathlib import Path

import manyturn


def call(name, result):
    """The messages of one tool call and its result."""
    asked = {"id": "c", "type": "function", "function": {"name": name, "arguments": "{}"}}
    return [
        {"role": "assistant", "content": "", "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "c", "content": result},
    ]


def chat(name, *said, **metadata):
    """The user and the agent speak by turns. A reply is a text, or a list of texts and calls."""
    messages = []
    for number, parts in enumerate(said):
        role = "assistant" if number % 2 else "user"
        for part in [parts] if isinstance(parts, str) else parts:
            messages += [{"role": role, "content": part}] if isinstance(part, str) else part
    return {"id": str(name), "messages": messages, **metadata}


def imported(*chats, checks=None, **options):
    Path("chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    if checks:
        Path("checks.yaml").write_text(checks)
    return manyturn.import_logs(
        "chats.jsonl", "run", checks=checks and "checks.yaml", **options
    ).path


def names(triage):
    """The names of the conversations in each group."""
    return {group.name: [one.name for one in group.findings] for group in triage.groups}
