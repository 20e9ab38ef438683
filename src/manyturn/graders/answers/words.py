"""Answers that are a few words, such as a name."""

import re
import unicodedata

from manyturn.graders.answers.conclusion import Asked, affirmed, announced, stretches

ALIAS = "|"
LONGEST_BY_RULE = 8
"""In words. A longer key can be said in too many ways for a rule to refuse a reply."""

_SHORT_REPLY = 30
_HEDGE = re.compile(r"\b(?:or|either|maybe|perhaps)\b")
_BEFORE = r"(?:^|(?<=[,;:] )|(?<=\()|(?<=\b{} ))"
_JOINERS = (
    "is was are were be in at on of to by from it its s called named as with for probably that "
    "so thus therefore actually"
).split()
_FOLLOWERS = "is was are were in at on of to by from because since which who and".split()


def read_words(reply: str, asked: Asked) -> list[str]:
    last = next(filter(None, map(announced, reversed(reply.splitlines()))), "")
    whole = reply.strip() if len(reply.split()) <= _SHORT_REPLY else ""
    found = last or whole or next(stretches(reply), "")
    return list(filter(None, [found.removesuffix("</answer>").strip("*_ }")]))


def same_words(stated: str, key: str) -> bool:
    """The key must stand whole: "York" is not in "New York", nor in "York or Leeds"."""
    said = _plain(stated)
    for alias in filter(None, map(_plain, key.split(ALIAS))):
        if _bare(said) == _bare(alias):
            return True
        before = "|".join(_BEFORE.format(word) for word in _JOINERS)
        after = rf"(?=$|[,;:.!)]| \(| (?:{'|'.join(_FOLLOWERS)})\b)"
        standing = re.compile(f"(?:{before}){re.escape(alias.rstrip('.'))}{after}")
        if affirmed(said, standing) and not _HEDGE.search(standing.sub("", said)):
            return True
    return False


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    unaccented = "".join(it for it in letters if not unicodedata.combining(it))
    spaced = re.sub(r"[*_\"“”`]|(?<=\w)[-'’](?=\w)", " ", unaccented)
    return " ".join(re.sub(r"\b(?:an?|the) (?=\S)", "", spaced).split())


def _bare(text: str) -> str:
    """Signs that can be part of a name stay, since they tell "C++" from "C"."""
    return re.sub(r"[\s,;:!?'’()]|\.(?!\d)", "", text)
