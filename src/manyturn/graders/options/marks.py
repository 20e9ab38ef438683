"""A reply with a numbered mark for each option, whose own words then cannot read as cues."""

import functools
import re
from collections.abc import Iterable, Sequence

Option = Sequence[str]
"""The wordings of one answer."""

MARK = r"⟦\d+⟧"

# Other signs stay part of an option, since they tell "C++" from "C", and "A-" from "A".
_JOINT = r"(?<![\s_-])[\s_-]+(?=[^\s_-])"


def marked(text: str, options: Sequence[Option], *, inflected: bool = False) -> str:
    """Option n becomes ⟦n⟧, where it stands as whole words, in any case."""
    pattern, numbers = _finder(tuple(map(tuple, options)), inflected)
    plain = re.sub("[⟦⟧]", "", text).replace("’", "'")
    return pattern.sub(lambda found: f"⟦{numbers[(found.lastindex or 1) - 1]}⟧", plain)


def options_in(text: str) -> list[int]:
    """In order, and without repeats. A list of options may share one mark."""
    numbers = " ".join(re.findall(r"⟦([\d ]+)⟧", text)).split()
    return list(dict.fromkeys(map(int, numbers)))


def named(text: str, options: Iterable[str]) -> list[str]:
    """The options that the text names at all."""
    known = list(options)
    return [known[it] for it in options_in(marked(text, [[it] for it in known]))]


def spelling(option: str) -> str:
    """The same for two wordings that a mark would not tell apart."""
    return re.sub(_JOINT, " ", option.strip().lower().replace("’", "'"))


@functools.lru_cache(maxsize=256)
def _finder(options: tuple[Option, ...], inflected: bool) -> tuple[re.Pattern[str], list[int]]:
    numbers: dict[str, int] = {}
    for number, option in enumerate(options):
        for wording in filter(None, map(spelling, option)):
            numbers.setdefault(wording, number)
    wordings = sorted(numbers, key=len, reverse=True)  # So that "sky blue" is not also "blue".
    groups = "|".join(f"({_pattern(it)})" for it in wordings) or "(?!)"
    whole = rf"(?<![^\W_])(?:{groups}){'(?:e?s|ing)?' * inflected}(?![^\W_])"
    return re.compile(whole, re.IGNORECASE), [numbers[it] for it in wordings]


def _pattern(wording: str) -> str:
    """A digit that is part of a price or a time is not that number."""
    before = r"(?<!\d[.,:])" * wording[0].isdecimal()
    after = r"(?![.,:]\d)" * wording[-1].isdecimal()
    return before + _JOINT.join(map(re.escape, wording.split(" "))) + after
