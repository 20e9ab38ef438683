"""A rating, from whatever a judge really wrote."""

import re

from msgspec import Struct

from manyturn.graders.blocks import json_objects

_NUMBER = r"-?\d{1,4}(?:\.\d{1,4})?"
_STATED = re.compile(
    rf"\[\[({_NUMBER})\]\]|\b(?:score|rating)\W{{0,4}}[:=]\W{{0,4}}?({_NUMBER})", re.I
)


class Rating(Struct, frozen=True):
    score: float
    reasoning: str
    extras: dict[str, float] = {}


def read_rating(text: str, judged: str = "") -> Rating | None:
    """None unless exactly one rating is stated. One that quotes `judged` is not the judge's."""
    ratings = []
    for written, fields in json_objects(text):
        named = {str(key).lower(): value for key, value in fields.items()}
        numbers = {k: float(str(v)) for k, v in named.items() if re.fullmatch(_NUMBER, str(v))}
        score = numbers.pop("score", numbers.pop("rating", None))
        if score is not None and written not in judged:
            reasoning = named.get("reasoning") or named.get("rationale") or ""
            ratings.append(Rating(score, str(reasoning), numbers))
    if not ratings:
        stated = (it for it in _STATED.finditer(text) if it[0] not in judged)
        ratings = [Rating(float(it[1] or it[2]), text.strip()) for it in stated]
    return ratings[-1] if len({rating.score for rating in ratings}) == 1 else None
