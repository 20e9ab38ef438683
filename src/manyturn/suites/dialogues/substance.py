"""Whether a reply answers at all. A rule checks only its form, which a non-answer can have too."""

import re

from msgspec import Struct

from manyturn.graders.instructions import mentions

_STEM = 4
_PIECE_END = re.compile(r"(?<=[.?!:])\s+|\n")


class Substance(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a generator knows of any right answer."""

    facts: tuple[str, ...] = ()
    """It names them all."""
    decoys: tuple[str, ...] = ()
    """It names none of them."""
    topic: tuple[str, ...] = ()
    """It has a word that starts as one of these does, if there are any."""

    def fault_in(self, reply: str) -> str:
        if missing := [fact for fact in self.facts if not mentions(reply, fact)]:
            return f"It must name {' and '.join(missing)}."
        if named := [decoy for decoy in self.decoys if mentions(reply, decoy)]:
            return f"It must not name {' or '.join(named)}."
        on_topic = {it[:_STEM] for it in words(reply)} & {it[:_STEM] for it in self.topic}
        return "It does not speak to the question." if self.topic and not on_topic else ""


def evasion_in(reply: str, asked: str) -> str:
    """To quote a passage may be an answer. To give back the request, and no more, is not."""
    if not (said := _pieces(reply)):
        return "It has no words."
    heard = _pieces(asked)
    requests = [*list(heard)[-1:], *(it for it, asks in heard.items() if asks)]
    echoes = said.keys() <= heard.keys() and not said.keys().isdisjoint(requests)
    return "It only repeats what it was asked." if echoes else ""


def words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def _pieces(text: str) -> dict[tuple[str, ...], bool]:
    """The words of each sentence or line, and whether it is a question."""
    return {words(it): it.endswith("?") for it in _PIECE_END.split(text) if words(it)}
