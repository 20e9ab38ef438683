"""Removes the parts of a reply that only recite the conversation or list its words.

Such text holds every answer that was ever mentioned, and takes no understanding to write. A rule
that reads what is left gives it nothing, and still passes a reply that quotes and then answers.
"""

import itertools
import re
from collections.abc import Iterator, Sequence

_WORD = re.compile(r"([^\W_]+)")
_ITEM = r"[^\s,;|]++"
_BETWEEN_ITEMS = r"(?:[ ]?[,;|\n][\s,;|]*+(?:(?:[-*•]|\d{1,4}[.)]|and|or) )?| or | / )"
_LIST = re.compile(rf"(?<![^\s,;|]){_ITEM}(?:{_BETWEEN_ITEMS}{_ITEM}){{5,}}+")
# "Friday, then?" may be answered with the same two words.
_SHORTEST_RECITED = 4
_SHORTEST_CONTENT_WORD = 4
_NEARLY_ALL = 0.9
# Prose of this many words repeats many of them, and a list of words does not.
_LONG = 60
_RECENT_CHARACTERS = 100_000


def without_recital(reply: str, told: Sequence[str]) -> str:
    """The reply, less any list of the user's words and any copies of the user's messages.

    `told` holds those messages, and ends with the one that the reply answers. A copy of just one
    earlier message stays, since "The meeting is on Friday" is both a fact and an answer.
    """
    parts = _WORD.split(reply)
    words = " ".join(parts[1::2]).casefold().split()
    messages = [_words(message) for message in told]
    text = f" {' '.join(words)} "
    copies = {
        copy: copy in text
        for message in messages
        if len(message) >= _SHORTEST_RECITED and (copy := f" {' '.join(message)} ")
    }
    found = [copy for copy, present in copies.items() if present]
    latest = [copy for copy in found if copy.split() == messages[-1]]
    spans = [] if all(copies.values()) else list(_all_told(words, messages))
    for copy in found if len(found) - len(latest) > 1 else latest:
        spans += _places(copy, text)
    for start, end in spans:
        parts[2 * start + 1 : 2 * end] = [""] * (2 * (end - start) - 1)
        parts[2 * end] = parts[2 * end].lstrip(".?!") or " "
    return _without_lists("".join(parts), messages)


def is_mostly_from(reply: str, others: Sequence[str], told: Sequence[str]) -> bool:
    """Whether over half of a long reply copies the `others`, or lists their words.

    What the messages in `told` also say does not count, since a right answer may repeat that.
    """
    words = _words(reply)
    if len(words) < _LONG:
        return False
    heard = _words(" ".join(others)[-_RECENT_CHARACTERS:])
    is_list = 2 * sum(map(len, _LIST.findall(reply))) > len(reply)
    length = 1 if is_list else _SHORTEST_RECITED
    known = set(_runs(heard, length)).difference(_runs(_words(" ".join(told)), length))
    return 2 * sum(run in known for run in _runs(words, length)) > len(words)


def _runs(words: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(length)), strict=False)


def _without_lists(reply: str, messages: Sequence[Sequence[str]]) -> str:
    """The reply, less each list of single words that holds most of some message's words."""
    contents = [content for message in messages if len(content := _content(message)) > 2]
    known = set().union(*contents)

    def unless_told(found: re.Match[str]) -> str:
        listed = known.intersection(_words(found[0]))
        most = len(listed) > 1 and any(2 * len(listed & each) > len(each) for each in contents)
        return " " if most and "|-" not in found[0] else found[0]  # A table is no list of words.

    return _LIST.sub(unless_told, reply)


def _all_told(words: list[str], messages: Sequence[Sequence[str]]) -> Iterator[tuple[int, int]]:
    """The spans that string together nearly all of the user's words, in any order."""
    known = set(itertools.chain(*messages))
    content = _content(list(known))
    enough = max(6, _NEARLY_ALL * len(content))
    distinct = set(words)
    if len(content & distinct) < enough:
        return
    if len(words) >= _LONG and len(distinct) >= _NEARLY_ALL * len(words):
        yield 0, len(words)
    is_known = bytes(map(known.__contains__, words))
    for run in re.finditer(b"\x01{%d,}" % enough, is_known):
        if len(content.intersection(words[run.start() : run.end()])) >= enough:
            yield run.span()


def _places(copy: str, text: str) -> Iterator[tuple[int, int]]:
    """The span in words of each copy in the text. Both start and end with a space."""
    at, start, length = 0, 0, copy.count(" ") - 1
    while (found := text.find(copy, at)) >= 0:
        start += text.count(" ", at, found)
        yield start, start + length
        at, start = found + len(copy) - 1, start + length


def _words(text: str) -> list[str]:
    return [word.casefold() for word in _WORD.findall(text)]


def _content(words: Sequence[str]) -> set[str]:
    return {word for word in words if len(word) >= _SHORTEST_CONTENT_WORD}
