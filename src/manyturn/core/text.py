"""Small tools for text: making it safe to store and show, formatting it, and counting it."""

import functools
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from typing import Any, Literal, cast


class _LazyPattern:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = found = getattr(re.compile(self.pattern, self._flags), name)
        return found


def lazy_pattern(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """`re.compile` at first use. A long pattern takes milliseconds, and a run needs few of them."""
    return cast(re.Pattern[str], _LazyPattern(pattern, flags))


_SURROGATE = re.compile("[\ud800-\udfff]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def well_formed(value: Any) -> Any:
    """Text or JSON data without lone surrogates, which JSON allows and UTF-8 cannot hold.

    Apply it wherever text enters: from JSON, from YAML, or from a user's code.
    """
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {well_formed(key): well_formed(item) for key, item in value.items()}
    return list(map(well_formed, value)) if isinstance(value, list) else value


def read_json(text: str, **options: Any) -> Any:
    """`json.loads`, with a result that is `well_formed`."""
    value = json.loads(text, **options)
    return well_formed(value) if "\\ud" in text or "\\uD" in text else value


def printable(text: str) -> str:
    """Spells out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def shorten(text: str, limit: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def bulleted(texts: Sequence[str]) -> str:
    """The texts as a list. If one has several lines, blank lines part them in place of bullets."""
    if any("\n" in text for text in texts):
        return "\n\n".join(texts)
    return "\n".join(f"- {text}" for text in texts)


def listed(items: list[str], conjunction: str = "and") -> str:
    """The items as in "a, b and c"."""
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.1 or amount == 0 else f"${Decimal(f'{amount:.2g}'):f}"


def moment(seconds: float) -> datetime:
    """The date and time on a conversation's virtual clock."""
    return datetime(2025, 3, 3, 9, tzinfo=UTC) + timedelta(seconds=seconds)


def stamped(text: str, seconds: float) -> str:
    """The text with its time in front. An age would change each turn and defeat prompt caches."""
    stamp = f"[{moment(seconds):%Y-%m-%d %H:%M}] "
    return stamp + text.removeprefix(stamp)


# These ignore case, since a reply may have been asked for in capitals or in lower case.
_ABBREVIATION = r"\b(?i:mrs?|dr|prof|vs|approx|capt|sgt|e\.g|i\.e)\."
_SHORT_FORM = r"\b(?:Ms|St|Mt|Jr|Sr|Gen|Lt|Fig)\."
_INITIAL = r"\b(?![ap]\.m)(?:[A-Za-z]\.){2,}|(?<![\w'’°])[A-HJ-Z]\.(?= [A-Z])"
_OPENING_WORD = r" (?:The|This|That|These|There|It|Its|He|She|They|We|You|But|However|In|If|So)\b"
_LIST_NUMBER = r"^[ \t*#]{0,8}\d{1,3}[.)](?=\s)"
_NOT_AN_END = re.compile(
    f"(?=[A-Za-z]{{1,6}}\\.)(?:{_ABBREVIATION}|(?:{_SHORT_FORM}|{_INITIAL})(?!{_OPENING_WORD}))"
    f"|{_LIST_NUMBER}",
    re.MULTILINE,
)
# These may end a sentence too, so they do only before a capital.
_MAYBE_AN_END = re.compile(
    r"(?:\b(?:etc|Inc|Ltd|[ap]\.m)\.|(?<=\w )No\.|\.\.\.|[!?][\"”])(?= [a-z\d(])"
)
# Unicode's sentence terminals in living scripts, which need no space after them.
_TERMINALS = "。｡！？﹒﹖﹗।॥؟۔։።፧။។៕།᠃᙮꓿‼‽⁇⁈⁉\u037e"
_END = rf"(?:[.!?][\"'”’»)\]*_]{{0,4}}(?=\s|$)|[{_TERMINALS}]|(?<!\d)．|．(?!\d))[」』）]?"
_HEADING = r"^ {0,3}#{1,6} .*|^\*\*[^*.!?\n]{1,80}\*\* *(?=\n\s*\S)"
_RUNS_ON = r"[:,][* ]{0,4}\n(?:[ \t*#]{0,8}\d{1,3}[.)](?=\s))?|\n(?=[a-z])"
_NOT_A_BREAK = re.compile(f"{_HEADING}|{_RUNS_ON}", re.MULTILINE)


# For each script that puts no spaces between words: the most, usual and fewest letters in a word,
# as an average over a sentence.
_LETTERS_A_WORD = {
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f": (3, 1.6, 1),  # Chinese characters
    "\u3041-\u30fa\u30fc": (5, 2.2, 1),  # Japanese kana
    "\u0e01-\u0eff\u0f40-\u0fbc\u1000-\u103f\u1780-\u17d3": (7, 4, 2.5),  # Thai and its neighbours
}
UNSPACED = "".join(_LETTERS_A_WORD)
"""The letters of those scripts, for use in a regular expression's brackets."""


def count_words(text: str) -> int:
    """Counts what stands between spaces or long dashes, but not list numbers or bare marks.

    In a script without spaces it is an estimate from the number of letters.
    """
    return _word_counts(text)[1]


def word_range(text: str) -> tuple[int, int]:
    """The fewest and the most words that the text may have. With spaces, they are equal."""
    fewest, _, most = _word_counts(text)
    return fewest, most


@functools.lru_cache(maxsize=4)
def _word_counts(text: str) -> tuple[int, ...]:
    text = re.sub(f"{_LIST_NUMBER}|[—፡]", " ", text, flags=re.MULTILINE)
    unspaced = [0.0, 0.0, 0.0]
    for letters, lengths in () if text.isascii() else _LETTERS_A_WORD.items():
        rest, runs = re.subn(f"[{letters}]+", " ", text)
        found, text = len(text) - len(rest) + runs, rest
        unspaced = [words + found / size for words, size in zip(unspaced, lengths, strict=True)]
    spaced = len(re.findall(r"[^\W_]\S*", text))
    return tuple(spaced + math.ceil(words) for words in unspaced)


def folded(text: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """The text without case, and with one spelling for each accented letter."""
    if text.isascii():
        return text.lower()
    # Normalising a run of accents takes quadratic time, so a joiner breaks it up, as in UAX 15.
    text = re.sub(r"[^\w\x00-\x7f]{30}(?=[^\w\x00-\x7f])", "\\g<0>\u034f", text)
    caseless = unicodedata.normalize(form, text).casefold().replace("i\u0307", "i")
    return unicodedata.normalize(form, caseless)


def count_sentences(text: str, *, by_line: bool = True) -> int:
    """With `by_line`, a list item counts even with no full stop, and a heading does not."""
    return len(split_sentences(_NOT_A_BREAK.sub(" ", text) if by_line else text, by_line=by_line))


def split_sentences(text: str, *, by_line: bool = True) -> list[str]:
    """The sentences, each as it was written. With `by_line`, a line break also ends one."""
    ends = pairwise([0, *sentence_ends(text, by_line=by_line)])
    pieces = (text[start:end].strip() for start, end in ends)
    return list(filter(re.compile(r"[^\W_]").search, pieces))


def sentence_ends(text: str, *, by_line: bool = True) -> list[int]:
    """The position after each sentence. The last is the end of the text."""
    masked = _MAYBE_AN_END.sub(_masked, _NOT_AN_END.sub(_masked, text))
    return [*(found.end() for found in re.finditer(_END + "|\n+" * by_line, masked)), len(text)]


def _masked(found: re.Match[str]) -> str:
    return "x" * len(found[0])
