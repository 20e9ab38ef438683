"""A column of answers as a spreadsheet saved it: numbers and dates of any locale, and errors."""

import datetime
import re
from collections.abc import Iterable

from manyturn.core.text import shorten
from manyturn.files.shapes import Origin
from manyturn.graders.answers import dates
from manyturn.graders.answers.words import ALIAS

_AS_TEXT = "If it is meant as it stands, give its record the `answer_type` text."
# Most errors end in ! or ? in every language. The rest are "not available" and LibreOffice's.
_ERROR = re.compile(
    r"#[¡¿]?[^\W\d][\w/. ]{0,24}[!?]|#{3,}|(?:Err|Fehler|Erreur|Errore|Fout) ?: ?5\d\d"
    r"|#(?:[NIНΔ][/.]?[ABDTVДΥ]\.?|N/?A N/?A|YOK|BRAK|HIÁNYZIK|NENÍ_K_DISPOZICI|NEDOSTUPNÝ"
    r"|GETTING_DATA)"
)
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₽₩₺]|CHF|EUR|USD|GBP|Fr\.|kr\.?|zł)"
_AMOUNT = re.compile(
    rf"(?P<sign>[-−]?)(?:(?P<currency>{_CURRENCY})\s*(?P<inner_sign>-?))?"
    r"(?P<digits>\d(?:[\d.,'’\s]{0,40}\d)?)(?P<unit>(?:[eE][-+]?\d+)?[^\d,]*)"
)
_FORMS = {
    ".": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:,\d\d(?=,))*(?:[,'’\s]\d{3})+)(?:\.\d+)?"),
    ",": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,\d+)?"),
}
"""The digits of a number, by its decimal mark."""
_PLAIN = re.compile(r"[\d,.]+|[\d\u00a0\u202f\u2009.]+")
_TWO_NUMBERS = re.compile(r"-?[1-9]\d*,[1-9]\d*")
_ADDRESS = re.compile(r"\d+(?:\.\d+){3}")
_LOSS = re.compile(rf"(?:{_CURRENCY}\s*)?\((?:{_CURRENCY}\s*[\d.,]+|[\d,]+\.\d\d)\)")
_FORCED_TEXT = re.compile(r'="([^"]*)"')
_MIDNIGHT = re.compile(r"(?<=\d)(?:[ T]00?:00(?::00(?:\.0+)?)?Z?| 12:00(?::00)? AM)$")
_ASKS_A_DATE = re.compile(
    r"(?:^|[.!?] )when(?:\?| (?:did|was|is|were|does|do|will)\b)|\b(?:what|which) date\b",
    re.IGNORECASE,
)
_SHORT_YEAR = re.compile(
    r"(?:[0-2]?\d|3[01])/(?:[0-2]?\d|3[01])/\d\d|[0-3]\d([-.])(?:0\d|1[0-2])\1\d\d"
    rf"|[0-3]?\d-(?:{dates.MONTH})-\d\d",
    re.IGNORECASE,
)


def refuse_error(field: str, cell: str, origin: Origin) -> None:
    """Raises `InputError` if the cell is a spreadsheet's error, such as #DIV/0!."""
    text = cell.strip()
    if _ERROR.fullmatch(text) and not (text.startswith("#") and text != text.upper()):
        raise origin.error(
            f"its {field} is {text}, which is a spreadsheet's error. Mend the cell. {_AS_TEXT}"
        )


def refuse_day_count(question: str, answer: str, origin: Origin) -> None:
    """Raises `InputError` if the answer is a date that lost its format, such as 45651."""
    if re.fullmatch(r"[1-5]\d{4}", answer) and _ASKS_A_DATE.search(question):
        day = datetime.date(1899, 12, 30) + datetime.timedelta(days=int(answer))
        raise origin.error(
            f"the answer {answer} looks like a spreadsheet's count of days for {day}. "
            "Write it as that date, or give it the `answer_type` number."
        )


class AnswerColumn:
    """The answers of one file. The unambiguous ones decide how the others are read."""

    def __init__(self, answers: Iterable[str], semicolons: bool) -> None:
        self._semicolons = semicolons
        self._marks: set[str] = set()
        self._orders: set[dates.Order] = set()
        for answer in map(str.strip, answers):
            if found := dates.NUMERIC.match(answer):
                orders = dates.readings(found).keys() - {"year first"}
                self._orders |= orders if len(orders) == 1 else set()
            elif len(marks := _decimal_marks(answer)) == 1 and not self._may_be_two(answer):
                self._marks |= marks

    def key_of(self, answer: str, origin: Origin) -> str:
        """The answer in an unambiguous form. One that is already unambiguous is unchanged."""
        text = answer.strip()
        if forced := _FORCED_TEXT.fullmatch(text):
            return forced[1]
        if _LOSS.fullmatch(text):
            return self.key_of("-" + re.sub("[()]", "", text), origin)
        day = _MIDNIGHT.sub("", text)
        if _SHORT_YEAR.fullmatch(day.partition(" ")[0]):
            raise origin.error(
                f"the answer {shorten(text, 40)!r} looks like a date with a two-digit year. "
                f"Write it as YYYY-MM-DD. {_AS_TEXT}"
            )
        if (found := dates.NUMERIC.match(day)) and dates.readings(found):
            return self._date(found, origin) if day != text or _two_ways(found) else answer
        return self._number(text, origin) or answer

    def _date(self, found: re.Match[str], origin: Origin) -> str:
        if not _two_ways(found):
            return found.string
        readings = dates.readings(found)
        # No locale that writes dates with full stops puts the month first.
        orders = self._orders or ({"day first"} if found["sign"] == "." else set())
        if len(orders) != 1:
            raise origin.error(
                f"the answer {found[0]!r} could have its day or its month first. Write it as "
                f"{' or '.join(map(str, readings.values()))}. {_AS_TEXT}"
            )
        settled = f"{readings[next(iter(orders))]}{found.string[found.end() :]}"
        return ALIAS.join((settled, found.string))

    def _number(self, text: str, origin: Origin) -> str | None:
        """The number with a decimal point, or None if the text needs no change."""
        if not (marks := _decimal_marks(text)) or not (found := _AMOUNT.fullmatch(text)):
            return None
        digits = found["digits"]
        values = {mark: re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") for mark in marks}
        if len(set(values.values())) > 1:
            marks = self._marks or (marks if self._semicolons else {"."})
            if len(marks) > 1:
                doubt = "comma" if "," in digits else "point"
                raise origin.error(
                    f"{text!r} could have a decimal {doubt} or a thousands mark. Write it as "
                    f"{min(values.values()).replace('.', ',' if self._semicolons else '.')}0 or "
                    f"{max(values.values())}."
                )
        elif self._may_be_two(text) and self._marks != {","}:
            raise origin.error(
                f"{text!r} could be one number or two. Write it as {text.replace(',', '.')} or as "
                f"{text.replace(',', ', ')!r}."
            )
        currency = found["currency"] or ""
        usual = not any(map(str.isspace, text[: found.start("digits")]))
        as_written = _PLAIN.fullmatch(digits) and not re.search(r",\d\d,", digits)
        if "." in marks and usual and as_written:
            return None
        before, after = (currency, "") if currency in "$€£" else ("", f" {currency}")
        sign = "-" if found["sign"] or found["inner_sign"] else ""
        return f"{sign}{before}{values[max(marks)]}{found['unit']}{after}"

    def _may_be_two(self, text: str) -> bool:
        alone = not self._semicolons and _decimal_marks(text) == {","}
        return alone and bool(_TWO_NUMBERS.fullmatch(text))


def _two_ways(found: re.Match[str]) -> bool:
    return len(set(dates.readings(found).values())) > 1


def _decimal_marks(text: str) -> set[str]:
    """The decimal marks with which the text is a number: both for 1.250, and none for 3.10.2."""
    found = _AMOUNT.fullmatch(text)
    if not found or _ADDRESS.fullmatch(text):
        return set()
    return {mark for mark, form in _FORMS.items() if form.fullmatch(found["digits"])}
