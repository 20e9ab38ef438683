"""The part that a number plays in a sentence: a label, a side figure, or one guess of several."""

import re
from fractions import Fraction
from typing import Literal, NamedTuple

from manyturn.graders.numbers import Number, find_numbers
from manyturn.graders.prose import phrases

Measure = Literal["money", "share", "time", "count"]

_TIME_UNIT = r"(?:second|minute|hour|day|night|week|fortnight|month|year)"
_TIME_AFTER = phrases(
    rf"\**(?:(?:-| to )\d+)?[ -](?:(?:business|working|calendar) )?({_TIME_UNIT})"
)
_MONEY_AFTER = phrases(r"\** ?(?:[€£¥元円]|(?:dollar|euro|cent|buck|usd|eur|gbp)s?\b)")
_ASKED_UNIT = phrases(
    r"\bhow (?:many|much) (?:more |fewer |total |business |working )?(\w+)",
    r"\bnumber of (\w+)",
    r"\bin (\w+s)\b",
)
_ASKS: dict[Measure, re.Pattern[str]] = {
    "share": phrases(r"percent"),
    "time": phrases(rf"\bhow (?:long|soon|much time|many (?:\w+ )?{_TIME_UNIT})"),
    "count": phrases(r"\bhow many\b(?! (?:\w+ )?(?:dollar|cent|euro|pound))"),
    "money": phrases(
        r"\b(?:cost|pay|paid|spen[dt]|earn|money|price|charge|profit|save|owe|fee|bill|balance)",
        r"\bhow much (?:is|are|was|for)\b",
    ),
}
_AUXILIARIES = "is are was were do does did will would can has have of for in".split()
_ASKS_A_QUANTITY = phrases(r"\bhow (?:many|much|long|old|far|soon)\b", r"\btotal\b")
_ASKS_AN_AGE = phrases(r"\bhow old\b")
_YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
_ASKS_A_RATE = phrases(r"\b(?:each|per|every|apiece|average|split|daily|weekly|monthly|hourly)\b")
_ASKS_A_DIFFERENCE = phrases(r"\b(?:more|less|fewer|longer|older|difference|save|extra|than)\b")
_ASKS_THE_PAST = phrases(
    r"\b(?:did|was|were|had|used to|before|earlier|previous|original|initial|old|start|begin)"
)

_MONTH = (
    r"(?-i:(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?))\b"
)
# Digits that name a thing or a moment: codes, telephone numbers, dates and times.
_NAMES = phrases(
    r"#\d[\d-]*|(?-i:\b[A-Z]{1,5}[-‑]\d[\d-]*|\b[A-Z]{2,4} \d{3,}\b(?![.,]\d))(?<!USD \d\d\d)",
    r"(?:\+\d{1,3}[ -]|\b1-)?(?:\(\d{3}\) ?|\b\d{3,4}[-. ])\d{3}[-. ]\d{4}\b|\b\d{3}-\d{4}\b",
    r"\b\d{1,4}([-/.])\d\d?\1\d{1,4}\b|\b24/7\b|\b\d\d?:\d\d\b|\b\d\d? ?[ap]\.?m\b",
    rf"\b{_MONTH}\.? \d\d?\b(?:, \d{{4}}\b)?|\b\d\d? {_MONTH}(?:,? \d{{4}}\b)?",
    rf"\b(?:in|since|of|until|{_MONTH}) (?:19|20)\d\d\b(?! [a-z]+s\b)",
    r"\b\d+(?:st|nd|rd|th)\b",
)
_NAMED_BY = phrases(
    r"\b(order|invoice|ticket|case|booking|account|item|model|version|section|article|clause|page"
    r"|flight|gate|platform|room|row|seat|aisle|floor|size|code|reference|extension|option|step"
    r"|ending|id|sku)s?(?: (?:in|with)| (?:number|no\.?|id|code)(?: is|:)?)? [*`]*$"
)
_COUNTS_SOMETHING = phrases(r"\** (?!is\b|was\b|has\b|ships\b|arrives\b|costs\b)[a-z]+s\b")
_RATE_AFTER = phrases(rf"\**(?: \w+)? ?(?:each\b|per\b|apiece|/[a-z]|an? (?:{_TIME_UNIT}|head))")
_DIFFERENCE_AFTER = phrases(r"\**(?: \w+)? (?:more|less|fewer|extra|higher|lower|cheaper)\b")
_DIFFERENCE_BEFORE = phrases(
    r"\b(?:another|extra|additional|sav(?:es?|ing)(?: you)?|by)[ *]+$",
    r"\b(?:gain|increase|difference) of[ *]+$",
)
_BOUND_BEFORE = phrases(
    r"\b(?:under|over|above|below|than|from|out of|of the|(?:minimum|maximum) of)[ *]+$"
)

_ROW_OF_GUESSES = re.compile(r"(?<![\d.,])(?:\$?\d[\d.]{0,20}[,;] ){2,30}\$?\d")
_OR = r"(?:,? or (?:maybe |perhaps |possibly )?| to | ?– ?|-)"
_ALTERNATIVE_AFTER = phrases(
    rf"\**{_OR}\**(?=\$?\d)", r"\**(?: \w+)?,? or (?:maybe|perhaps|possibly) \**(?=\$?\d)"
)
_ALTERNATIVE_BEFORE = phrases(
    r"(?<![\d.,/])(\$?\d(?:[\d,.]*\d)?%?)\**"
    rf"(?:{_OR}|(?: \w+)?,? or (?:maybe|perhaps|possibly) )\**$",
    r"\bbetween \W*(\d[\d,.]*)[^.]{0,20} and \W*$",
)
_BETWEEN = phrases(r"\bbetween \**$")
_CHANGES = phrases(
    r"\b(?:rais|increas|decreas|reduc|lower|drop|chang|r[io]s[ei]|f[ae]ll|cut|jump|gr[eo]w|updat"
    r"|went|gone|goes|up\b|down\b|br[io]\w*|doubl|tripl|correct|extend|shorten|takes? (?:you|it|us"
    r"|the))\w*(?: \w+){0,4} from \**(?:\$?\d[\d,.]*%?\** to \**)?$"
)


class Wanted(NamedTuple):
    """What a question asks for."""

    text: str
    measure: Measure | None
    unit: str
    """The word after "how many", in the singular."""

    @property
    def is_quantity(self) -> bool:
        return bool(self.measure or _ASKS_A_QUANTITY.search(self.text))

    @property
    def may_be_past(self) -> bool:
        return bool(_ASKS_THE_PAST.search(self.text))


def wanted_by(question: str) -> Wanted:
    measure = next((name for name, cue in _ASKS.items() if cue.search(question)), None)
    asked = _ASKED_UNIT.search(question)
    word = asked[asked.lastindex or 0].lower() if asked else ""
    return Wanted(question, measure, "" if word in _AUXILIARIES else word.removesuffix("s"))


def in_wanted_unit(number: Number, sentence: str, wanted: Wanted) -> bool:
    measure = _measure(number, sentence)
    following = re.findall(r"\w+|[.,;]", sentence[number.end : number.end + 60].lower())[:2]
    if measure != "share" and wanted.unit and any(w.startswith(wanted.unit) for w in following):
        return True
    if measure == "money":
        return bool(_ASKS["money"].search(wanted.text))
    return measure == "share" and wanted.measure == "share"


def in_other_measure(number: Number, sentence: str, wanted: Wanted) -> bool:
    """Whether the number is of another kind than was asked for, as days are for a price."""
    measure = _measure(number, sentence)
    if measure is None or wanted.measure is None or in_wanted_unit(number, sentence, wanted):
        return False
    return measure != wanted.measure


def in_other_unit(number: Number, sentence: str, wanted: Wanted) -> bool:
    """Whether the number is a time that may need converting, as "2 weeks" does to days."""
    unit = _TIME_AFTER.match(sentence, number.end)
    return unit is not None and unit[1].lower() not in wanted.text.lower()


def is_label(number: Number, sentence: str, wanted: Wanted) -> bool:
    """Whether the number names a thing or a moment, and is not the name that was asked for."""
    if _measure(number, sentence) in ("money", "share"):
        return False
    if _YEAR.fullmatch(number.text) and _ASKS_AN_AGE.search(wanted.text):
        return not _TIME_AFTER.match(sentence, number.end)
    near = max(0, number.start - 40)
    named = _NAMED_BY.search(sentence[near : number.start])
    if named and not wanted.is_quantity and named[1].lower() in wanted.text.lower():
        return False
    if named and not _COUNTS_SOMETHING.match(sentence, number.end):
        return True
    names = _NAMES.finditer(sentence, near, number.end + 40)
    return any(name.start() < number.end <= name.end() for name in names)


def is_unasked_rate(number: Number, sentence: str, wanted: Wanted) -> bool:
    return bool(_RATE_AFTER.match(sentence, number.end)) and not _ASKS_A_RATE.search(wanted.text)


def is_side_figure(number: Number, sentence: str, wanted: Wanted) -> bool:
    """Whether the number is a bound, or a difference where none was asked for."""
    before = sentence[max(0, number.start - 30) : number.start]
    differs = _DIFFERENCE_AFTER.match(sentence, number.end) or _DIFFERENCE_BEFORE.search(before)
    difference = differs and not _ASKS_A_DIFFERENCE.search(wanted.text)
    return bool(difference or _BOUND_BEFORE.search(before))


def is_hedged(number: Number, sentence: str) -> bool:
    """Whether the number is one of several offered. Two forms of a value ("0.2 or 20%") are one."""
    before = sentence[max(0, number.start - 80) : number.start]
    rows = _ROW_OF_GUESSES.finditer(sentence, max(0, number.start - 200), number.end + 200)
    if any(row.start() <= number.start < row.end() for row in rows) or _BETWEEN.search(before):
        return True
    others: list[Number] = []
    if link := _ALTERNATIVE_AFTER.match(sentence, number.end):
        others += list(find_numbers(sentence[link.end() : link.end() + 60]))[:1]
    if link := _ALTERNATIVE_BEFORE.search(before):
        others += find_numbers(link[1] or link[2])
    differs = any(_differ(other.value, number.value) for other in others)
    return differs and not _CHANGES.search(before)  # "It rose from 5 to 8" is no range.


def _differ(other: Fraction, value: Fraction) -> bool:
    return all(abs(other - form) > abs(form) / 100 for form in (value, value * 100, value / 100))


def _measure(number: Number, sentence: str) -> Measure | None:
    if "%" in number.text or sentence.startswith((" percent", " %"), number.end):
        return "share"
    if set(number.text) & set("$€£") or _MONEY_AFTER.match(sentence, number.end):
        return "money"
    return "time" if _TIME_AFTER.match(sentence, number.end) else None


def is_money(number: Number, sentence: str) -> bool:
    return _measure(number, sentence) == "money"
