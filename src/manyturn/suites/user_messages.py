"""Rules that read a simulated user's messages, and the agent's requests to that user."""

import re

from manyturn.core.reasoning import split_reasoning


def spoken(message: str) -> str | None:
    """The words that the person would type, or None if the message is out of role."""
    return re.sub(r"###[A-Z_-]+###", "", split_reasoning(message)[0]).strip()


def asks(reply: str) -> bool:
    """Whether the reply waits for an answer. "Anything else?" does not."""
    return "?" in reply and "anything else" not in reply.lower()


def asks_to_confirm(reply: str) -> bool:
    """Whether the reply waits for a yes."""
    return bool(re.search(r"(?i)shall i|go ahead|proceed|confirm\b", reply))
