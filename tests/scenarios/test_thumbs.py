"""A user's thumbs-down stands, whatever other ratings a log has for the same thing."""

import pytest

import manyturn

from support.dialogues import write
from support.runs import summary

HI = {"role": "user", "content": "Hi"}


def reply(text, **more):
    return {"role": "assistant", "content": text, **more}


def chat(*messages, **more):
    return {"id": "a", "messages": messages, **more}


LOGS = {
    "two turns": lambda a, b: [chat(HI, reply("One", thumbs=a), HI, reply("Two", thumbs=b))],
    "a turn and the chat": lambda a, b: [chat(HI, reply("One", thumbs=a), thumbs=b)],
    "one reply in two parts": lambda a, b: [chat(HI, reply("A", thumbs=a), reply("B", thumbs=b))],
    "two people on the chat": lambda a, b: [
        chat(HI, reply("One")),
        *({"conversation_id": "a", "thumbs": thumb} for thumb in (a, b)),
    ],
    "two people on a reply": lambda a, b: [
        chat(HI, reply("One", id="m")),
        *({"conversation_id": "a", "message_id": "m", "thumbs": thumb} for thumb in (a, b)),
    ],
}


@pytest.mark.parametrize("order", [("down", "up"), ("up", "down"), (0, 1)], ids=str)
@pytest.mark.parametrize("layout", LOGS)
def test_a_thumbs_up_never_hides_a_thumbs_down(tmp_path, layout, order):
    run = manyturn.import_logs(write(tmp_path / "logs.jsonl", *LOGS[layout](*order)), "run")
    assert {"user": 0} in [label["ratings"] for label in summary(run)["review"]["labels"]]
