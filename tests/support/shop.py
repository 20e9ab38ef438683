"""A small shop with tools, and agents of each kind that obey a user's commands in it."""

import json
import re
import sqlite3
import uuid
from typing import Annotated, Literal

from manyturn.extend import Environment, ToolError, tool

from support.server import completion

STATE = {"orders": {"A-1": {"status": "open"}, "A-2": {"status": "open"}}, "refunds": []}
CANCELLED = {"orders": {"A-1": {"status": "cancelled"}}}


class Shop(Environment):
    @tool
    def lookup(self, order: Annotated[str, "The order's id"]):
        """Gives an order."""
        if order not in self.state["orders"]:
            raise ToolError("There is no such order.")
        return self.state["orders"][order]

    @tool
    def cancel(self, order: str, why: Literal["late", "unwanted"] = "late") -> str:
        """Cancels an open order."""
        if self.lookup(order)["status"] != "open":
            raise ToolError("It is not open.")
        self.state["orders"][order]["status"] = "cancelled"
        return "Cancelled."

    @tool
    async def refund(self, order: str, amount: float = 10) -> str:
        """Refunds an order."""
        self.state["refunds"].append({"order": order, "amount": amount})
        return "Refunded."

    @tool
    def ticket(self, order: str) -> str:
        """Opens a ticket, whose id is new each time."""
        self.state["orders"][order]["ticket"] = number = uuid.uuid4().hex
        return number

    @tool
    def crash(self, order: str):
        """Has a bug."""
        return self.state["no such table"]


class SqliteShop(Environment):
    opened = closed = 0

    def setup(self):
        SqliteShop.opened += 1
        self.db = sqlite3.connect(":memory:")
        self.db.execute("CREATE TABLE orders (id, status)")
        rows = [(name, order["status"]) for name, order in self.state["orders"].items()]
        self.db.executemany("INSERT INTO orders VALUES (?, ?)", rows)

    def snapshot(self):
        rows = self.db.execute("SELECT * FROM orders")
        return {"orders": {name: {"status": status} for name, status in rows}}

    def close(self):
        SqliteShop.closed += 1
        self.db.close()

    @tool
    def cancel(self, order: str) -> str:
        """Cancels an order."""
        self.db.execute("UPDATE orders SET status = 'cancelled' WHERE id = ?", [order])
        return "Cancelled."


def scenario(*messages, **keys):
    """A scenario in the shop. By default, A-1 must end cancelled."""
    turns = [{"user": text} if isinstance(text, str) else text for text in messages]
    usual = {"environment": "support.shop:Shop", "state": STATE, "outcome": {"changes": CANCELLED}}
    return {key: value for key, value in (usual | {"turns": turns} | keys).items() if value}


def commands(text):
    """The calls that a message asks for, as in "cancel A-1, then refund A-1"."""
    return re.findall(r"\b(lookup|cancel|refund|ticket|crash|invent) (A-\d)", text)


def obeying(messages, tools):
    results = [tools[name](order=order) for name, order in commands(messages[-1]["content"])]
    return " ".join(results) or "Go on."


def obeying_model(call):
    """A server's mind. It makes one call in each response, and then says their results."""
    since = call.messages[max(n for n, m in enumerate(call.messages) if m["role"] == "user") :]
    results = [message["content"] for message in since if message["role"] == "tool"]
    for name, order in commands(since[0]["content"])[len(results) :]:
        function = {"name": name, "arguments": json.dumps({"order": order})}
        return completion(None, "tool_calls", tool_calls=[{"id": "c", "function": function}])
    return " ".join(results) or "Go on."
