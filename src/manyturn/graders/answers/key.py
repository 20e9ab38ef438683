"""An expected answer, and its type."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from manyturn.core.text import shorten
from manyturn.graders.answers import closed, quantities, words
from manyturn.graders.answers.conclusion import boxed
from manyturn.graders.answers.notation import UNITS, plainly
from manyturn.graders.numbers import find_number_words, find_numbers

AnswerType = Literal["number", "numbers", "yes-no", "kinship", "choice", "time", "text"]

# "3 May", "44 BC" and "12 Monkeys" are more than their numbers.
_NO_UNIT = rf"(?:{words.MONTH}|bce?|ad|ce)\b|(?!(?:{'|'.join(UNITS)})\b)(?-i:[A-Z][a-z]{{2}})"
_ONE_QUANTITY = re.compile(
    r"(?:about |approximately |~)?-?[$€£]?-?\.?\d(?:\d|,\d{3}|\.\d|/\d| \d+/\d)*(?<!\b0\d)"
    rf" ?[%°$€£]?(?: (?!{_NO_UNIT})[^\W\d][^\W\d]*(?:/[^\W\d]+)?){{0,3}}\.?",
    re.IGNORECASE,
)
_CODE = re.compile(r"0\d+")


class Key(Struct, frozen=True, omit_defaults=True):
    type: AnswerType
    text: str
    """As it was written, except that a verdict is `yes` or `no`, and a choice is its letter."""
    choices: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.choices[closed.LETTERS.index(self.text)] if self.choices else self.text


def make_key(
    written: str,
    choices: Sequence[str] = (),
    declared: AnswerType | None = None,
    like: AnswerType | None = None,
) -> Key:
    """The type is the `declared` one, or the one that shows, or else is tried as `like`.

    Raises `ValueError` if the answer cannot be of that type.
    """
    text = written.rpartition("####")[2].strip()
    if not choices:
        text = boxed(text) or text
        text = text if declared == "text" else _one_number(text) or text
    kind = "choice" if choices else declared or _evident(text) or _as_like(text, like) or "text"
    canonical = {
        "choice": lambda: closed.letter_of(text, choices),
        "yes-no": lambda: closed.yes_or_no({"1": "yes", "0": "no"}.get(text, text)),
        "time": lambda: quantities.time_of(text) and text,
        "kinship": lambda: closed.relations(text) and text,
        "text": lambda: text,
    }.get(kind, lambda: quantities.parts(text) and text)()
    if not canonical or not isinstance(canonical, str):
        wanted = "one of its choices, or the letter of one" if choices else f"of the type {kind}"
        raise ValueError(f"the answer {shorten(text, 40)!r} is not {wanted}")
    if kind in ("number", "numbers"):
        kind = "numbers" if len(quantities.parts(text)) > 1 else "number"
    return Key(kind, canonical, tuple(choices))


def _evident(text: str) -> AnswerType | None:
    if closed.yes_or_no(text):
        return "yes-no"
    if quantities.time_of(text):
        return "time"
    if _is_quantity(plainly(text).strip()) or any(
        it.text == text for it in find_number_words(text)
    ):
        return "number"
    return "kinship" if closed.is_relation(text) else None


def _is_quantity(text: str) -> bool:
    """One number must take up all its digits, which none does in "20/07/1969" or "3.10.2"."""
    first = next(find_numbers(text), None)
    whole = first is not None and not any(map(str.isdecimal, text[first.end :]))
    return whole and bool(_ONE_QUANTITY.fullmatch(text)) and not _CODE.fullmatch(text)


def _one_number(text: str) -> str | None:
    """For aliases that are all the same number, such as "four|4"."""
    first, *others = words.aliases(text)
    same = (_evident(it) == "number" and quantities.same_quantity(it, first) for it in others)
    return first if others and _evident(first) == "number" and all(same) else None


def _as_like(text: str, like: AnswerType | None) -> AnswerType | None:
    """For a key in prose, such as "Corey is 12 years old"."""
    if like in ("number", "numbers") and quantities.parts(text):
        return "number"
    return "kinship" if like == "kinship" and closed.relations(text) else None
