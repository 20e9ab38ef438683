"""An expected answer, and its type."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from manyturn.core.text import shorten
from manyturn.graders.answers import closed, dates, quantities, selection, words
from manyturn.graders.answers.conclusion import boxed
from manyturn.graders.answers.notation import UNITS, in_english_notation, plain_notation
from manyturn.graders.numbers import find_number_words, find_numbers

AnswerType = Literal["number", "numbers", "yes-no", "kinship", "choice", "choices", "time", "text"]

# "3 May", "44 BC" and "12 Monkeys" are more than their numbers.
_NO_UNIT = rf"(?:{dates.MONTH}|bce?|ad|ce)\b|(?!(?:{'|'.join(UNITS)})\b)(?-i:[A-Z][a-z]{{2}})"
_ONE_QUANTITY = re.compile(
    r"(?:about |approximately |~)?-?[$€£]?-?\.?\d(?:\d|,\d{3}|\.\d|/\d| \d+/\d)*(?<!\b0\d)"
    rf" ?[%°$€£]?(?: (?!{_NO_UNIT})[^\W\d][^\W\d]*(?:/[^\W\d]+)?){{0,3}}\.?",
    re.IGNORECASE,
)
_CODE = re.compile(r"0\d+")


class Key(Struct, frozen=True, omit_defaults=True):
    type: AnswerType
    text: str
    """The answer as written, except that a verdict is `yes` or `no` and a choice is its letter.

    Several right choices are their letters in order, as in "A, C".
    """
    choices: tuple[str, ...] = ()

    def __str__(self) -> str:
        if not self.choices:
            return self.text
        letters = self.text.split(selection.BETWEEN)
        return "; ".join(self.choices[closed.LETTERS.index(letter)] for letter in letters)


def make_key(
    written: str,
    choices: Sequence[str] = (),
    declared: AnswerType | None = None,
    like: AnswerType | None = None,
) -> Key:
    """A key of the `declared` type, or else the type its text shows, or else `like` if that fits.

    Raises `ValueError` if the answer cannot be of that type.
    """
    text = written.rpartition("####")[2].strip()
    if choices:
        key = _choice_key(text, choices, declared)
        wanted = "one of its choices, or the letters of some"
    else:
        text = boxed(text) or text
        text = text if declared == "text" else _one_number(text) or text
        kind = declared or _infer_type(text) or _as_like(text, like) or "text"
        key, wanted = _typed_key(text, kind), f"of the type {kind}"
    if key is None:
        raise ValueError(f"the answer {shorten(text, 40)!r} is not {wanted}")
    return key


def _choice_key(text: str, choices: Sequence[str], declared: AnswerType | None) -> Key | None:
    if not (letters := selection.letters_of(text, choices)):
        return None
    several = selection.BETWEEN in letters or declared == "choices"
    return Key("choices" if several else "choice", letters, tuple(choices))


def _typed_key(text: str, kind: AnswerType) -> Key | None:
    match kind:
        case "number" | "numbers" if parts := quantities.parts(text):
            return Key("numbers" if len(parts) > 1 else "number", text)
        case "yes-no" if verdict := closed.yes_or_no({"1": "yes", "0": "no"}.get(text, text)):
            return Key(kind, verdict)
        case "time" if quantities.time_of(text):
            return Key(kind, text)
        case "kinship" if closed.relations(text):
            return Key(kind, text)
        case "text" if text:
            return Key(kind, text)
    return None


def _infer_type(text: str) -> AnswerType | None:
    if closed.yes_or_no(text):
        return "yes-no"
    if quantities.time_of(text):
        return "time"
    in_words = (number.text for number in find_number_words(text))
    if _is_quantity(in_english_notation(plain_notation(text)).strip()) or text in in_words:
        return "number"
    return "kinship" if closed.is_relation(text) else None


def _is_quantity(text: str) -> bool:
    """Whether the text is one number that holds all its digits, unlike "20/07/1969" or "3.10.2"."""
    first = next(find_numbers(text), None)
    whole = first is not None and not any(map(str.isdecimal, text[first.end :]))
    return whole and bool(_ONE_QUANTITY.fullmatch(text)) and not _CODE.fullmatch(text)


def _one_number(text: str) -> str | None:
    """The first alias, if all the aliases are the same number, as in "four|4"."""
    first, *others = aliases = words.aliases(text)
    numeric = others and all(_infer_type(alias) == "number" for alias in aliases)
    return first if numeric and all(quantities.same_quantity(n, first) for n in others) else None


def _as_like(text: str, like: AnswerType | None) -> AnswerType | None:
    """The type `like`, if a key in prose holds such an answer, as "Corey is 12 years old" does."""
    if like in ("number", "numbers") and quantities.parts(text):
        return "number"
    return "kinship" if like == "kinship" and closed.relations(text) else None
