"""A token count that is the same for every agent, and needs no vocabulary to be downloaded."""

import re
from collections.abc import Iterable

from manyturn.core.errors import InputError
from manyturn.core.table import collect

# This splits text as the cl100k tokenizer first does. It also splits long words, as cl100k must.
_TOKEN = re.compile(
    r"""[ ]?[A-Z]{2,3}(?![a-z])
      | [ ][a-z]{1,10}
      | [ ]?[A-Z][a-z]{0,6}
      | ['’-]?[a-z]{1,6}
      | [0-9]{1,3}
      | [ ]?[!-/:-@\[-`{-~]{1,3}\n*
      | \s{1,16}
      | .""",
    re.VERBOSE | re.DOTALL,
)
_BREAK = re.compile(r"(?<=\n)|(?<=[.!?] )|(?<=[.!?][\"”’] )")
_SIZE = re.compile(r"(\d{1,9}(?:\.\d{1,3})?) ?([km]?)")
_UNITS = {"m": 1_000_000, "k": 1000, "": 1}
_SIZE_IN_A_NAME = re.compile(r"(?<=[@:])([1-9]\d{0,8}(?:\.\d{1,3})?[km]?)\b")


def count_tokens(text: str) -> int:
    return len(_TOKEN.findall(text))


def clip(text: str, limit: int) -> str:
    return "".join(_TOKEN.findall(text)[:limit])


def paginate(text: str, limit: int) -> list[str]:
    """Pages of at most `limit` tokens that end at sentences if they can, and join to `text`."""
    pages: list[str] = []
    room = 0
    for sentence in _BREAK.split(text):
        tokens = _TOKEN.findall(sentence)
        for start in range(0, len(tokens), limit):
            part = tokens[start : start + limit]
            if len(part) > room:
                pages.append("")
                room = limit
            pages[-1] += "".join(part)
            room -= len(part)
    return pages


def parse_size(text: str) -> int:
    """`32k` is 32,000 tokens."""
    found = _SIZE.fullmatch(text.strip().lower())
    if not found or not (size := round(float(found[1]) * _UNITS[found[2]])):
        raise InputError(f"{text!r} is not a number of tokens. Write it as 1500, 32k or 1m.")
    return size


def format_size(tokens: int) -> str:
    return next(f"{tokens // unit}{sign}" for sign, unit in _UNITS.items() if tokens % unit == 0)


def by_size(names: Iterable[str]) -> list[str]:
    """The distinct names as they came, but with `x@2k` before `x@32k`, and `y:4` before `y:16`."""
    families = collect((_SIZE_IN_A_NAME.sub("", name), name) for name in dict.fromkeys(names))
    return [
        name
        for family in families.values()
        for name in sorted(
            family, key=lambda name: [*map(parse_size, _SIZE_IN_A_NAME.findall(name))]
        )
    ]
