"""A history that was stored without the agent, and the one prompt layout that shows it."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from manyturn.agents.policies.base import Exchange, History, View, section
from manyturn.core.job import as_pieces
from manyturn.core.memory import Entry, Recalled
from manyturn.core.messages import Message
from manyturn.core.tokens import count_tokens

TITLE = "From memory"


@dataclass(frozen=True, kw_only=True)
class StoredExchange(Exchange):
    """An entry as a past turn, so that any policy can take it: one message, with no reply."""

    entry: Entry
    session: int
    """Entries of one session go to a memory system in one call."""

    @functools.cached_property
    def messages(self) -> tuple[Message, ...]:
        return (Message("user", self.user),)

    @functools.cached_property
    def tokens(self) -> int:
        return line_tokens(self.user)

    def __str__(self) -> str:
        return self.user


def line_tokens(text: str) -> int:
    return count_tokens(f"{text}\n")


def memory_section(texts: Iterable[str]) -> str:
    return section(TITLE, "\n".join(texts))


def with_texts(system: str | None, texts: Sequence[str], question: str) -> View:
    """The prompt for a question about a stored history, which is the same for every policy."""
    view = History(system, (), question).view(0, memory_section(texts))
    return view._replace(recalled=Recalled(texts=tuple(texts)))


def as_one_question(view: View, history: History, stored: Sequence[Message]) -> View:
    """Any policy's prompt in the layout of `with_texts`. `stored` has each entry's message."""
    if view.recalled:  # A memory system's prompt has that layout already.
        return view
    last = max(at for at, message in enumerate(view.messages) if message.role == "user")
    shown, system, notes = list(view.messages[:last]), history.system, ""
    # A function may also put history into the system message, around the question or after it.
    before, _, after = view.messages[last].content.rpartition(history.message)
    elsewhere = [before, after, *(message.content for message in view.messages[last + 1 :])]
    if shown and shown[0].role == "system":
        written = shown.pop(0).content
        if written.startswith(system or ""):
            notes = written.removeprefix(system or "").strip()
        else:
            elsewhere.insert(0, written.replace(system or "", "", 1))
            system = written
    pieces = as_pieces(tuple(shown), tuple(stored))
    own = [notes, *(piece.content for piece in pieces if isinstance(piece, Message))]
    own += map(str.strip, elsewhere)
    spans = tuple(piece for piece in pieces if isinstance(piece, tuple))
    lines = filter(None, [notes, *(message.content for message in shown)])
    laid_out = History(system, (), view.messages[last].content).view(0, memory_section(lines))
    messages = [*laid_out.messages, *view.messages[last + 1 :]]
    return View(messages, recalled=Recalled(texts=tuple(filter(None, own)), spans=spans))
