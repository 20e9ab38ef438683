"""Reads a rating from a judge's reply, in whatever format the judge wrote it.

The most explicit form that the judge used decides: a JSON object, then double brackets, then
words. Ratings that disagree give none, and a number counts only where it is said to be the rating:
not where it is quoted, supposed or denied.
"""

import re
from typing import Any, NamedTuple

from msgspec import Struct

from manyturn.graders.blocks import json_objects
from manyturn.graders.prose import phrases

_NUMBER = r"-?\d{1,4}(?:\.\d{1,4})?"
_VALUE = (
    rf"(?P<score>{_NUMBER})(?!\.?\d|\w| ?%)"
    rf"(?:(?:,| ?[-–] ?| (?:to|or) (?:an? )?)(?P<other>{_NUMBER}))?"
    r"(?:[\]*]{0,2} ?\(?(?:/|out of) ?(?P<scale>\d{1,4}))?"
)
_RATING = r"(?:rating|score)"
_REPLY = r"(?:response|answer|reply|conversation)"
_THE_REPLY = rf"(?:it|th(?:e|is)(?: assistant['’]s)? {_REPLY}|this)"
_LINK = r"(?: (?:as|at|with))?(?: \w+ly)?(?: an?)?(?: solid| perfect)? [*\"\[]{0,2}"
_A_RATING_OF = rf"an? (?:\w+ )?{_RATING} of"


def _leading_to_a_value(*leads: str) -> re.Pattern[str]:
    return phrases(f"(?m)(?:{'|'.join(leads)}){_VALUE}")


_BARE = _leading_to_a_value("")
# After a name, a bracket or `=`, double brackets are code.
_BRACKETED = re.compile(rf"(?<![\w\])=])(?<!= )\[\[ ?{_VALUE} ?\]\]")
_DECLARED = _leading_to_a_value(
    rf"\bI(?:['’]d| would| will)? (?:rate|score|give) {_THE_REPLY}(?: {_A_RATING_OF})?{_LINK}"
)
# "Confidence score: 9" rates something else, and "1. Accuracy" under a heading starts a list.
_LABEL = rf"(?:(?<!\w)(?<!\w )|\b(?:final|overall|my|the|of) ){_RATING}[*\"'\]]{{0,3}}"
_LABELLED = _leading_to_a_value(
    rf"{_LABEL}(?: \([^()\n]{{1,20}}\))? ?[:=][ \t*\"'\[]{{0,6}}",
    rf"{_LABEL}[:*]{{0,3}} ?\n[\s*\[]{{0,6}}(?!\d+[.)] +\S)",
    rf"<{_RATING}>\s{{0,4}}",
    r"^[*# ]{0,6}overall[*:]{1,5} \*{0,2}(?=[\d.]{1,4} ?(?:/|out of))",
)
_DESCRIBED = _leading_to_a_value(
    rf"\b{_REPLY} (?:is|would be) (?:rated|scored){_LINK}",
    rf"\b(?:my|final|overall) {_RATING} (?:is|remains|would be){_LINK}",
    rf"\bassistant['’]s(?: {_REPLY})? (?:{_RATING}|rate) (?:is|remains|would be){_LINK}",
    rf"\b(?:{_RATING}|evaluation) (?:for|of) {_THE_REPLY} (?:is|remains|would be){_LINK}",
    rf"\b(?:earn|deserv|merit|warrant)\w* (?:it |them )?{_A_RATING_OF}{_LINK}",
)
_IN_WORDS = (_DECLARED, _LABELLED, _DESCRIBED)
# A quotation, a sentence that only supposes, and what follows a denial.
_NOT_ASSERTED = re.compile(
    r'(?<![^\s(])["“](?!(?:\w+_)?(?:score|rating)")[^"“”\n]{1,200}["”](?!:)'
    r"|\b(?:if|unless|had it|otherwise)\b[^.!?\n]{0,200}\bwould\b[^.!?\n]{0,200}"
    r"|\bwould\b[^,.!?\n]{0,200}\b(?:if|unless|had it)\b"
    r"|(?:\bnot|\bnever|n['’]t)(?: \w+ly| quite)? (?:earn|deserve|merit|warrant)\b",
    re.IGNORECASE,
)

_SCORE_KEY = re.compile(rf"(?:(?:final|overall)[ _]?)?{_RATING}")
_REASONING_KEYS = ("reasoning", "rationale", "explanation")


class Rating(Struct, frozen=True):
    score: float
    reasoning: str
    extras: dict[str, float] = {}
    out_of: int | None = None
    """The top of the scale, if the judge named one."""


class _Stated(NamedTuple):
    score: float
    out_of: int | None


def read_rating(text: str, judged: str = "") -> Rating | None:
    """The one rating stated, or None. Anything that may be quoted from `judged` does not count."""
    quotable = [_lower_keys(fields) for _, fields in json_objects(judged)]
    planted = _scores(_find(judged, _BRACKETED, *_IN_WORDS) + _in_objects(quotable))
    objects = ((raw, _lower_keys(fields)) for raw, fields in json_objects(text))
    verdicts = {
        raw: fields for raw, fields in objects if _score_values(fields) and fields not in quotable
    }
    if reasoned := [fields for fields in verdicts.values() if fields.keys() & _REASONING_KEYS]:
        return _from_objects(reasoned, [])
    in_brackets = _scores(_find(judged, _BRACKETED))
    bracketed = [stated for stated in _find(text, _BRACKETED) if stated.score not in in_brackets]
    # Amid prose, an object with no reasoning may be part of what the judge is describing.
    if terse := [
        fields
        for written, fields in verdicts.items()
        if _stands_alone(written, text) or not _scores(_in_objects([fields])) & planted
    ]:
        return _from_objects(terse, bracketed)
    said = _find(_NOT_ASSERTED.sub(" … ", text), *((_DECLARED,) if bracketed else _IN_WORDS))
    own = [stated for stated in said or _bare(text) if stated.score not in planted]
    return _agreed(bracketed + own, text.strip(), {})


def _lower_keys(fields: dict[Any, Any]) -> dict[str, Any]:
    return {str(key).strip().lower(): value for key, value in fields.items()}


def _score_values(fields: dict[str, Any]) -> list[Any]:
    return [value for key, value in fields.items() if _SCORE_KEY.fullmatch(key)]


def _stands_alone(written: str, text: str) -> bool:
    return text.replace(written, "").strip("` \n").lower() in ("", "json")


def _in_objects(verdicts: list[dict[str, Any]]) -> list[_Stated]:
    return [
        stated for fields in verdicts for value in _score_values(fields) for stated in _bare(value)
    ]


def _from_objects(verdicts: list[dict[str, Any]], also_stated: list[_Stated]) -> Rating | None:
    fields = verdicts[-1]
    reasoning = next(filter(None, map(fields.get, _REASONING_KEYS)), "")
    extras = {
        name: float(value)
        for name, value in fields.items()
        if not _SCORE_KEY.fullmatch(name) and re.fullmatch(_NUMBER, str(value))
    }
    return _agreed(_in_objects(verdicts) + also_stated, str(reasoning), extras)


def _bare(value: object) -> list[_Stated]:
    found = _BARE.fullmatch(str(value).strip().strip("*").removesuffix("."))
    return _readings(found) if found else []


def _find(text: str, *patterns: re.Pattern[str]) -> list[_Stated]:
    matches = (found for pattern in patterns for found in pattern.finditer(text))
    return [stated for found in matches for stated in _readings(found)]


def _readings(found: re.Match[str]) -> list[_Stated]:
    """The ratings in a match. "7 or 8" gives both, which then disagree."""
    out_of = int(found["scale"]) if found["scale"] else None
    return [_Stated(float(number), out_of) for number in found.group("score", "other") if number]


def _scores(stated: list[_Stated]) -> set[float]:
    return {rating.score for rating in stated}


def _agreed(stated: list[_Stated], reasoning: str, extras: dict[str, float]) -> Rating | None:
    scales = {rating.out_of for rating in stated} - {None}
    if len(_scores(stated)) != 1 or len(scales) > 1:
        return None
    return Rating(stated[0].score, reasoning, extras, scales.pop() if scales else None)
