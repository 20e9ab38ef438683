"""The ratings that real users left in chat logs, on whatever scale those use."""

from collections.abc import Sequence
from typing import Any

from manyturn.files.shapes import fold
from manyturn.suites.scenarios.records import typed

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


def rating_in(record: Any) -> str | None:
    """As it was written."""
    found = typed(record, *_KEYS) if isinstance(record, dict) else None
    if isinstance(found, dict):
        found = typed(found, *_KEYS, "value", "score")
    text = fold(str(found))
    return text if text in _WORDS else str(found) if _number(str(found)) is not None else None


def as_shares(written: Sequence[str]) -> dict[str, float]:
    """Numbers are read on the narrowest usual scale that holds all of a file's."""
    numbers = {it: number for it in written if (number := _number(it)) is not None}
    fits = (it for it in _SCALES if all(it[0] <= number <= it[1] for number in numbers.values()))
    low, high = next(fits, (0, 0))
    return _WORDS | {it: (number - low) / (high - low) for it, number in numbers.items() if high}


def _number(text: str) -> float | None:
    return (
        float(text)
        if text.isascii() and text.removeprefix("-").replace(".", "", 1).isdigit()
        else None
    )
