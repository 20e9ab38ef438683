"""Replaces each option in a reply with a numbered mark, so its words cannot be read as cues."""

import functools
import re
from collections.abc import Iterable, Sequence

Option = Sequence[str]
"""The wordings of one answer."""

MARK = r"⟦[\d ]+⟧"

# Other signs stay part of an option, since they tell "C++" from "C", and "A-" from "A".
_SEPARATOR = r"(?<![\s_-])[\s_-]+(?=[^\s_-])"


def marked(text: str, options: Sequence[str | Option], *, inflected: bool = False) -> str:
    """The text with ⟦n⟧ wherever option n occurs as whole words, in upper or lower case."""
    wordings = ((option,) if isinstance(option, str) else tuple(option) for option in options)
    pattern, numbers = _finder(tuple(wordings), inflected)
    plain = re.sub("[⟦⟧]", "", text).replace("’", "'")
    return pattern.sub(lambda found: f"⟦{numbers[(found.lastindex or 1) - 1]}⟧", plain)


def options_in(text: str) -> list[int]:
    """The numbers in the text's marks, in order and without repeats. A mark may hold several."""
    numbers = " ".join(re.findall(r"⟦([\d ]+)⟧", text)).split()
    return list(dict.fromkeys(map(int, numbers)))


def named(text: str, options: Iterable[str]) -> list[str]:
    """The options that the text names at all."""
    known = list(options)
    return [known[index] for index in options_in(marked(text, known))]


def spelling(option: str) -> str:
    """A canonical form, equal for two wordings that `marked` does not tell apart."""
    return re.sub(_SEPARATOR, " ", option.strip().lower().replace("’", "'"))


@functools.lru_cache(maxsize=256)
def _finder(options: tuple[Option, ...], inflected: bool) -> tuple[re.Pattern[str], list[int]]:
    numbers: dict[str, int] = {}
    for number, option in enumerate(options):
        for wording in filter(None, map(spelling, option)):
            numbers.setdefault(wording, number)
    wordings = sorted(numbers, key=len, reverse=True)  # So that "sky blue" is not also "blue".
    groups = "|".join(f"({_pattern(wording)})" for wording in wordings) or "(?!)"
    whole = rf"(?<![^\W_])(?:{groups}){'(?:e?s|ing)?' * inflected}(?![^\W_])"
    return re.compile(whole, re.IGNORECASE), [numbers[wording] for wording in wordings]


def _pattern(wording: str) -> str:
    """A pattern for the wording. A number does not match inside a price or a time."""
    before = r"(?<!\d[.,:])" * wording[0].isdecimal()
    after = r"(?![.,:]\d)" * wording[-1].isdecimal()
    if wording == "may":  # The month, and not the verb.
        return r"(?<!you )(?<!\bit )may(?! (?:be|have|also|not|i|it|you|your|the|want|need)\b)"
    return before + _SEPARATOR.join(map(re.escape, wording.split(" "))) + after
