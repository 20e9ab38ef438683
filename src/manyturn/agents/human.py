"""A person at the terminal, for a human baseline."""

import sys

from manyturn.core.errors import Fault, RunStopped
from manyturn.core.messages import Reply, Request, Usage, make_reply
from manyturn.core.model import Model
from manyturn.core.text import printable
from manyturn.core.threads import in_thread
from manyturn.core.timing import Stopwatch

NAME = "human"


class Human(Model):
    label = NAME
    stateful = attended = True
    concurrency = 1

    def __init__(self) -> None:
        self.identity = {"name": NAME}

    def price(self, usage: Usage) -> float:
        return 0.0

    async def complete(self, request: Request) -> Reply:
        if request.needs_tools:
            raise Fault("This needs tools, and a person at the terminal cannot call them.")
        *earlier, newest = request.messages
        if all(message.role == "system" for message in earlier):
            _show("\n--- A new conversation. End a line with \\ to write another. ---")
            for message in earlier:
                _show(f"Your instructions: {message.content}")
        _show(f"\nUser: {newest.content}\nYou: ", end="")
        stopwatch = Stopwatch()
        text = await in_thread(_read)
        return make_reply(text, latency=stopwatch.seconds(), cost=0.0)


def _show(text: str, end: str = "\n") -> None:
    print(printable(text), end=end, file=sys.stderr, flush=True)


def _read() -> str:
    lines = []
    while line := sys.stdin.readline():
        lines.append(line.rstrip("\r\n").removesuffix("\\"))
        if not line.rstrip("\r\n").endswith("\\"):
            return "\n".join(lines)
    raise RunStopped("The input ended before the conversations did.")
