"""A bot's file for the loopback server, and scenarios for it."""

import json
import re
from collections import defaultdict
from pathlib import Path

from support.server import Raw

BODY = {"session": "{{session}}", "text": "{{message}}"}


def write_bot(server, name="bot.yaml", **http):
    described = {"url": f"{server.root}/chat", "body": BODY, "reply": "answer.text"} | http
    Path(name).write_text(json.dumps({"http": described}, indent=1))
    return name


def write_orders(count, turns=4, **fields):
    def scenario(number):
        asides = [{"user": f"Aside {turn}."} for turn in range(turns - 2)]
        question = {
            "user": "Which order are we talking about?",
            "expect": [{"contains": f"A-{number}"}],
        }
        return {
            "id": f"order-{number}",
            "turns": [{"user": f"My order is A-{number}."}, *asides, question],
            **fields,
        }

    Path("orders.json").write_text(
        json.dumps({"scenarios": [scenario(1000 + n) for n in range(count)]})
    )
    return "orders.json"


def recall(history):
    return "Order " + " ".join(re.findall(r"A-\d+", " ".join(history)))


class Shop:
    """Keeps each session's messages, and repeats the order numbers in them."""

    def __init__(self):
        self.sessions = defaultdict(list)

    def hear(self, session, text):
        self.sessions[session].append(text)
        return recall(self.sessions[session])

    def __call__(self, call):
        return answer(self.hear(call.body["session"], call.body["text"]))


def answer(text, headers=None, **fields):
    return Raw({"answer": {"text": text}, **fields}, headers=headers or {})
