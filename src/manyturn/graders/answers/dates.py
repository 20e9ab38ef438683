"""Calendar dates in words or digits, and one spelling for them all."""

import contextlib
import datetime
import re
from typing import Literal

Order = Literal["day first", "month first", "year first"]

MONTHS = (
    "january february march april may june july august september october november december"
).split()
MONTH = "|".join([*MONTHS, *(month[:3] for month in MONTHS), "sept"])
NUMERIC = re.compile(
    r"(?<![\w./-])(?:(?P<year>\d{4})(?P<mark>[-/.]) ?(?P<month>\d\d?)(?P=mark) ?(?P<day>\d\d?)"
    r"|(?P<first>\d\d?)(?P<sign>[-/.]) ?(?P<second>\d\d?)(?P=sign) ?(?P<last>\d{4}))"
    r"(?:T(?=\d\d:))?(?![/-]?\d(?!\d:)|\.\d)"
)

_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?:\.?(?:,? |[-,/])(?P<year>\d{3,4})\b)?"
_SPELLINGS = (
    rf"(?P<year>\d{{4}})[年년] ?(?P<month>0?[1-9]|1[0-2])[月월] ?{_DAY}[日일]",
    rf"\b{_DAY}(?:\.? (?:of )?|[-/])(?P<month>{MONTH})\b{_YEAR}",
    rf"\b(?P<month>{MONTH})\.?[ -](?:the )?{_DAY}\b{_YEAR}",
)
_MONTH_OF_A_YEAR = rf"(?i)\b({MONTH})(?:\.?,?| of) (?=\d{{4}}\b)"


def readings(found: re.Match[str]) -> dict[Order, datetime.date]:
    """The dates that a match of `NUMERIC` can be. 03/04/2024 has two, and 31/31/2024 none."""
    parts: dict[Order, tuple[str, ...]] = {"year first": found.group("year", "month", "day")}
    if found["last"]:
        parts = {
            "day first": found.group("last", "second", "first"),
            "month first": found.group("last", "first", "second"),
        }
    dates: dict[Order, datetime.date] = {}
    for order, (year, month, day) in parts.items():
        with contextlib.suppress(ValueError):
            dates[order] = datetime.date(int(year), int(month), int(day))
    return dates


def in_one_spelling(text: str) -> str:
    """The text with each date as "3 may 2024". One that can be read two ways is unchanged."""
    for spelling in _SPELLINGS:
        text = re.sub(spelling, _from_words, text, flags=re.IGNORECASE)
    text = re.sub(_MONTH_OF_A_YEAR, lambda found: f"{found[1][:3].lower()} ", text)
    return NUMERIC.sub(_from_digits, text)


def _from_words(found: re.Match[str]) -> str:
    month = found["month"].lower()
    name = MONTHS[int(month) - 1] if month.isdecimal() else month
    return " ".join(filter(None, (str(int(found["day"])), name[:3], found["year"])))


def _from_digits(found: re.Match[str]) -> str:
    dates = set(readings(found).values())
    if len(dates) != 1:
        return found[0]
    (date,) = dates
    return f"{date.day} {MONTHS[date.month - 1][:3]} {date.year}{' ' * found[0].endswith('T')}"
