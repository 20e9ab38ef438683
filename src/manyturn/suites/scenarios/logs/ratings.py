"""Users' ratings, on whatever scale a log has them."""

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from manyturn.files.shapes import normalise_key

_ANY_FIELD = "rating"
KEYS = "rating feedback user_rating user_feedback thumbs thumbs_up vote stars csat liked".split()
_BY_USER = re.compile(r"feedback|thumb|csat|satisf|(^|_)(user|rating|vote|stars?|liked?)($|_)")
_GOOD = "up thumbs_up good positive like liked helpful useful upvote true 👍".split()
_BAD = "down thumbs_down bad negative dislike disliked unhelpful downvote false 👎".split()
_WORDS = dict.fromkeys(_GOOD, 1.0) | dict.fromkeys([*_BAD, *(f"not_{word}" for word in _GOOD)], 0.0)
_SCALES = ((0, 1), (-1, 1), (1, 5), (0, 5), (0, 10), (0, 100))
_FIVE_POINT = ("stars", "csat")
_OWN_SCALE = (*_FIVE_POINT, "thumbs", "vote")
"""Fields that each have their own scale. The other names imply none, and share one."""


def read_rating(name: str, value: Any) -> str | None:
    """A rating as it was written, such as "stars=4". Free text is none."""
    if isinstance(value, dict):
        keyed = {normalise_key(key): item for key, item in value.items()}
        own = (read_rating(key, keyed[key]) for key in KEYS if key in keyed)
        shared = (read_rating(name, keyed[key]) for key in ("value", "score") if key in keyed)
        return next(filter(None, (*own, *shared)), None)
    text = str(value).strip()
    known = _share(text) is not None or _number(text) is not None
    return f"{normalise_key(name).replace('=', '')}={text}" if known else None


def is_by_user(name: str) -> bool:
    """Whether a tracing tool's score of this name is a user's rating, and no evaluator's."""
    return bool(_BY_USER.search(normalise_key(name)))


def as_shares(written: Collection[str]) -> dict[str, float]:
    """Each rating in 0–1. Numbers use the narrowest usual scale that fits all of their field."""
    shares = {}
    fields: dict[str, dict[str, float]] = defaultdict(dict)
    for rating in written:
        name, _, text = rating.partition("=")
        if (share := _share(text)) is not None:
            shares[rating] = share
        elif (number := _number(text)) is not None:
            fields[name if name in _OWN_SCALE else _ANY_FIELD][rating] = number
    for name, numbers in fields.items():
        least, most = min(numbers.values()), max(numbers.values())
        scales = _SCALES[2:] if name in _FIVE_POINT and least >= 1 else _SCALES  # One star is bad.
        if fitting := [(low, high) for low, high in scales if low <= least and most <= high]:
            low, high = fitting[0]
            shares |= {rating: (number - low) / (high - low) for rating, number in numbers.items()}
    return shares


def lowest(*written: str | None) -> str | None:
    """The worst of some ratings of one thing, so that a thumbs-up never hides a thumbs-down."""
    given = [rating for rating in written if rating]
    shares = as_shares(given) if len(given) > 1 else {}
    return min(given, key=lambda rating: shares.get(rating, 1.0), default=None)


def _share(text: str) -> float | None:
    """A rating in 0–1, if it needs no scale: a word, or a number such as 4/5."""
    given, _, most = (_number(part.strip()) for part in text.partition("/"))
    for low, high in _SCALES:
        if given is not None and low <= given <= high == most:
            return (given - low) / (high - low)
    return _WORDS.get(normalise_key(text))


def _number(text: str) -> float | None:
    found = re.fullmatch(r"[-+]?(\d+(\.\d*|,\d\d?)?|\.\d+)", text, re.ASCII)
    return float(text.replace(",", ".")) if found else None
