"""The ratings that real users left in chat logs, on whatever scale those use."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from manyturn.files.shapes import normalise_key

RATING = "rating"
"""A turn's note: what its user made of the reply, in 0–1."""

_KEYS = ("rating", "feedback", "user_rating", "user_feedback", "thumbs", "vote", "stars", "csat")
_WORDS = {
    **dict.fromkeys("up thumbs_up good positive like liked helpful upvote true 👍".split(), 1.0),
    **dict.fromkeys(
        "down thumbs_down bad negative dislike disliked unhelpful downvote false 👎".split(), 0.0
    ),
}
_SCALES = ((0, 1), (-1, 1), (1, 5), (0, 5), (0, 10), (0, 100))
_FIVE_POINT = ("stars", "csat")
_OWN_SCALE = (*_FIVE_POINT, "thumbs", "vote")
"""The other names say nothing of a scale, and share one."""


def rating_in(record: Any, within: str = "") -> str | None:
    """As it was written, after the name of its field. Free text beside it is passed over."""
    for key, found in record.items() if isinstance(record, dict) else ():
        if (name := normalise_key(key)) not in (*_KEYS, *(("value", "score") if within else ())):
            continue
        name, text = name if name in _KEYS else within, str(found).strip()
        if isinstance(found, dict):
            if not within and (inner := rating_in(found, name)):
                return inner
        elif normalise_key(text) in _WORDS or _number(text) is not None:
            return f"{name}={text}"
    return None


def as_shares(written: Sequence[str]) -> dict[str, float]:
    """Numbers are read on the narrowest usual scale that holds all of a file's of their kind."""
    shares = {}
    fields: dict[str, dict[str, float]] = defaultdict(dict)
    for it in written:
        name, _, text = it.partition("=")
        if (share := _WORDS.get(normalise_key(text))) is not None:
            shares[it] = share
        elif (number := _number(text)) is not None:
            fields[name if name in _OWN_SCALE else RATING][it] = number
    for name, numbers in fields.items():
        least, most = min(numbers.values()), max(numbers.values())
        scales = _SCALES[2:] if name in _FIVE_POINT and least >= 1 else _SCALES  # One star is bad.
        if scale := next((it for it in scales if it[0] <= least and most <= it[1]), None):
            low, high = scale
            shares |= {it: (number - low) / (high - low) for it, number in numbers.items()}
    return shares


def _number(text: str) -> float | None:
    return (
        float(text)
        if text.isascii() and text.removeprefix("-").replace(".", "", 1).isdigit()
        else None
    )
