"""Rewrites the many notations for a quantity into those that `graders.numbers` reads."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from manyturn.graders.numbers import (
    Number,
    ascii_digits,
    find_number_words,
    find_numbers,
    untypeset,
)


class MeasureUnit(NamedTuple):
    measures: str
    size: Fraction


_SIZES: dict[str, dict[str, int | str]] = {
    "time": {
        "second sec": 1,
        "minute min": 60,
        "hour hr": 3600,
        "day": 86_400,
        "week": 604_800,
    },
    "calendar": {"month": 1, "year yr": 12, "decade": 120},
    "length": {
        "millimeter millimetre mm": "0.001",
        "centimeter centimetre cm": "0.01",
        "meter metre m": 1,
        "kilometer kilometre km": 1000,
        "inch inches": "0.0254",
        "foot feet ft": "0.3048",
        "yard": "0.9144",
        "mile": "1609.344",
    },
    "mass": {"milligram mg": "0.001", "gram g": 1, "kilogram kg": 1000},
    "weight": {"ounce oz": 1, "pound lb": 16},
    "volume": {"milliliter millilitre ml": 1, "liter litre": 1000},
    "money": {"cent": 1, "dollar": 100},
    **{name: {name: 1} for name in ("euro", "yen", "rupee")},  # No currency converts to another.
}
UNITS = {
    spelling: MeasureUnit(measures, Fraction(size))
    for measures, sizes in _SIZES.items()
    for names, size in sizes.items()
    for name in names.split()
    for spelling in (name, name + "s" * (len(name) > 1))
}
CURRENCY_SIGNS = {"$": "dollar", "€": "euro", "£": "pound", "¥": "yen", "₹": "rupee"}
_ANY_CASE = re.IGNORECASE | re.ASCII
_UNIT = rf"(?:{'|'.join(UNITS)})\b(?![-^²³])"
_SPACE = "[ \u00a0\u2009\u202f]"
# The end of "**2**" or of "$\boxed{2}$", which does not part a number from its unit.
_MARKUP_END = r"(?:\*\*|\}\$?){0,2}"
_UNIT_AFTER = re.compile(rf"{_MARKUP_END}({_SPACE}?)(?:\*\*)?({_UNIT})", _ANY_CASE)
_MOST_DIGITS = 30
_ENGLISH = re.compile(r"[-$€£]*(?:(?:\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d+)?|[\d ]+/\d+)%?")
_START = r"(?<![\w.,/])"
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "eighth": 8, "tenth": 10}
_PARTS_OF_AN_HOUR = {"quarter past": 15, "half past": 30, "quarter to": 45}
_SMALL = "one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
_PART_OF_THE_DAY = (
    r"(?:[ap]\.?m|noon|midnight|tonight|(?:in the|this|at) (?:morning|afternoon|evening|night))\b"
)
_COUNT = rf"{_START}(\d{{1,9}}|(?<!-)(?<!ty )(?:{_SMALL}))"


def plain_notation(text: str) -> str:
    """The text with quantities such as "¼", "1.8e1" and "two and a half" in plain digits."""
    text = ascii_digits(text)
    for pattern, rewrite in _TYPESET:
        text = re.sub(pattern, rewrite, text)
    text = untypeset(text)
    for pattern, rewrite in _WORDED:
        text = re.sub(pattern, rewrite, text, flags=_ANY_CASE)
    return text


def in_english_notation(text: str) -> str:
    """The text with numbers such as "12,5", "70 000" and "3万" as plain decimals."""
    for number in reversed(list(find_numbers(text))):
        if not _ENGLISH.fullmatch(number.text):
            currency = "".join(sign for sign in "$€£" if sign in number.text)
            plain = currency + _digits(number.value) + "%" * number.text.endswith("%")
            text = text[: number.start] + plain + text[number.end :]
    return text


def plain_times(text: str) -> str:
    """The text with each time of day in one piece: "**7:00** (PM)" becomes "**7:00 PM**"."""
    text = untypeset(ascii_digits(text).replace("{:}", ":"))
    for pattern, rewrite in _TIMES:
        text = re.sub(pattern, rewrite, text, flags=_ANY_CASE)
    return text


def unit_after(number: Number, text: str) -> str:
    """The unit of measure after a number, with a space if it has one. "Apples" is no unit."""
    if not (found := _UNIT_AFTER.match(text, number.end)):
        return ""
    return f" {found[2]}" if found[1] else found[2]


def unit_of(number: Number, text: str) -> MeasureUnit | None:
    signed = (name for sign, name in CURRENCY_SIGNS.items() if sign in number.text)
    return UNITS.get(next(signed, unit_after(number, text).strip().lower()))


def _count(written: str) -> Fraction:
    return Fraction(written) if written.isdecimal() else next(find_number_words(written)).value


def _digits(value: Fraction) -> str:
    """The value as a decimal if that is exact, and otherwise as a fraction."""
    decimal = Decimal(value.numerator) / value.denominator
    return f"{decimal:f}" if Fraction(decimal) == value else str(value)


def _scientific(found: re.Match[str]) -> str:
    digits = f"{Decimal(found[1]).scaleb(int(found[2])):f}"
    return digits if len(digits) <= _MOST_DIGITS else found[0]


def _recurring(found: re.Match[str]) -> str:
    whole, fixed, cycle = found.groups()
    tail = Fraction(int(cycle), (10 ** len(cycle) - 1) * 10 ** len(fixed))
    return str(Fraction(f"{whole}.{fixed}0") + tail)


def _fraction(found: re.Match[str]) -> str:
    if found[0].lower().endswith(" quarters"):  # "Three quarters" may be coins.
        return found[0]
    return str(_count(found[1]) / _PARTS[found[2].casefold()])


def _compound(found: re.Match[str]) -> str:
    """The quantity in its larger unit: 2 hours and 30 minutes become 2.5 hours."""
    large, small = UNITS[found[2].casefold()], UNITS[found[4].casefold()]
    rest = int(found[3]) * small.size / large.size
    if large.measures != small.measures or rest >= 1:
        return found[0]
    return f"{_digits(int(found[1]) + rest)} {found[2]}"


def _spoken_time(found: re.Match[str]) -> str:
    """The time in digits: "half past eight" becomes 8:30."""
    hour, minutes = int(_count(found[2])), _PARTS_OF_AN_HOUR[found[1].lower()]
    if minutes == 45 and hour == 12:  # An AM or PM after it would become wrong.
        return found[0]
    return f"{hour - (minutes == 45) or 12}:{minutes}"


_Rewrite = tuple[str, str | Callable[[re.Match[str]], str]]
_TYPESET: tuple[_Rewrite, ...] = (
    (r"(?<=\d)(?=[¼¾⅓-⅞])", " "),
    (r"[¼¾⅓-⅞]|(?<!\d)(?<!\d )½", lambda found: unicodedata.normalize("NFKC", found[0])),
    ("⁄", "/"),
    (r"(\\[dt]?frac) ?(\d) ?(\d)", r"\1{\2}{\3}"),
    (r"(?<!\d)(\d{1,9})\.(\d{0,9})\\(?:overline|bar)\{(\d{1,9})\}", _recurring),
    # Dollar signs around a formula are not money.
    (r"(?<![\\$])\$(-?[\d.,/]{1,30})\$(?![$\d])", r"\1"),
)
_WORDED: tuple[_Rewrite, ...] = (
    (
        rf"{_START}(\d{{1,9}}(?:\.\d{{1,20}})?)(?:e| ?[×x*] ?10\^\{{?)([-+]?\d\d?)\b\}}?",
        _scientific,
    ),
    (rf"{_COUNT} and a half\b", lambda found: _digits(_count(found[1]) + Fraction(1, 2))),
    (rf"{_START}({_SMALL})[ -]({'|'.join(_PARTS)})s?\b(?![ -]?grade)(?=[.,*]|$| of\b)", _fraction),
    (
        rf"(?:^|(?<=[:=] )|(?<=\bis ))(?:minus|negative) {_COUNT}\b",
        lambda found: f"-{_count(found[1])}",
    ),
    (rf"{_START}(\d{{1,9}}) ?({_UNIT})(?:,| and)? (\d{{1,3}}) ?({_UNIT})", _compound),
)
_TIMES: tuple[_Rewrite, ...] = (
    (rf"\b({'|'.join(_PARTS_OF_AN_HOUR)}) (1[0-2]|[1-9]|{_SMALL})\b", _spoken_time),
    (rf"(?<=\d){_SPACE}(?:\(|\*\*)({_PART_OF_THE_DAY}\.?)(?:\)|\*\*)", r" \1"),
    (rf"(?<=\d)({_MARKUP_END}){_SPACE}({_PART_OF_THE_DAY})", r" \2\1"),
    (r"\b12(?::00| o['’]clock) (?=noon|midnight)", ""),
    (r"(?:(?<=\d )|(?<=clock ))tonight\b", "at night"),
    (r"(?:(?<=\d )|(?<=clock ))this (?=morning|afternoon|evening)", "in the "),
)
