"""Conversations that failed, written out for a person: in a test's message, or a pull request."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from manyturn.core.text import printable, shorten

Conversation = dict[str, Any]
"""As `export` gives it."""

_LONGEST_MESSAGE = 600
_MOST_MESSAGES = 24


def failed_scores(conversation: Conversation) -> list[dict[str, Any]]:
    return [it for it in conversation["scores"] if it["value"] is not None and it["value"] < 1]


def failures(conversations: Iterable[Conversation]) -> list[Conversation]:
    """The critical ones first."""
    failed = filter(failed_scores, conversations)
    return sorted(failed, key=lambda it: not any(score["critical"] for score in failed_scores(it)))


def title(conversation: Conversation) -> str:
    repeat = f", repeat {conversation['repeat']}" * (conversation["repeat"] > 1)
    return printable(
        f"{conversation['case'] or conversation['suite']} ({conversation['setting']}{repeat})"
    )


def reasons(conversation: Conversation) -> Iterator[str]:
    for score in failed_scores(conversation):
        where = f"Turn {score['turn']}" if score["turn"] else score["case"]
        yield printable(f"{where}: {shorten(score['reason'], _LONGEST_MESSAGE)}")


def written_out(conversation: Conversation) -> str:
    lines = [f"{it['role']:>9}: {_gist(it)}" for it in conversation["messages"]]
    if len(lines) > _MOST_MESSAGES:
        half = _MOST_MESSAGES // 2
        lines[half:-half] = [f"           … {len(lines) - _MOST_MESSAGES} more messages …"]
    return printable(
        "\n".join(
            [f"{title(conversation)}, {conversation['agent']}", *lines, *reasons(conversation)]
        )
    )


def _gist(message: dict[str, Any]) -> str:
    functions = (call["function"] for call in message.get("tool_calls", ()))
    calls = ", ".join(f"{it['name']}({it['arguments']})" for it in functions)
    return shorten(f"{message['content']} {calls}", _LONGEST_MESSAGE)


def fenced(text: str) -> str:
    """In a Markdown fence that nothing inside it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
