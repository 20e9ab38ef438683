"""Reads a unit of measure in any of its spellings, such as "km/h", "sq ft" or "degrees Celsius".

It tells units apart. Only those in `notation.UNITS` are also converted.
"""

import re
from typing import NamedTuple

from manyturn.graders.answers import notation
from manyturn.graders.prose import phrases


class Unit(NamedTuple):
    kind: str
    """What it measures. Units of one kind could be converted."""
    name: str
    power: int = 1


_SPELLINGS = {
    "time": "millisecond ms, second sec s, minute min, hour hr h, day, week wk, fortnight, "
    "month mo, year yr annum, decade, century centuries",
    "length": "nanometer nanometre nm, millimeter millimetre mm, centimeter centimetre cm, "
    "meter metre m, kilometer kilometre km, inch inches, foot feet ft, yard yd, mile mi",
    "area": "acre, hectare ha",
    "mass": "microgram mcg µg μg, milligram mg, gram gramme g gm, kilogram kilogramme kilo kg, "
    "ounce oz, pound lb gbp quid, ton tonne",
    "volume": "milliliter millilitre ml cc, centiliter centilitre cl, deciliter decilitre dl, "
    "liter litre l ltr, gallon gal, quart qt, pint, cup, tablespoon tbsp, teaspoon tsp",
    "temperature": "degree deg, celsius centigrade, fahrenheit, kelvin",
    "energy": "joule j, kilojoule kj, calorie cal kilocalorie kcal, wh, kwh, mwh",
    "power": "watt w, kilowatt kw, megawatt mw, gigawatt gw, horsepower hp",
    "voltage": "millivolt mv, volt v, kilovolt kv",
    "current": "milliamp milliampere ma, amp ampere",
    "frequency": "hertz hz, kilohertz khz, megahertz mhz, gigahertz ghz, rpm",
    "pressure": "pascal pa, kilopascal kpa, psi, atmosphere atm, mmhg",
    "data": "byte, kilobyte kb, megabyte mb, gigabyte gb gig, terabyte tb",
    "share": "percent pct percentage",
    # No currency is converted to another.
    "dollars": "cent penny pennies pence, dollar usd buck",
    "euros": "euro eur",
    "yen": "yen jpy",
    "yuan": "yuan cny rmb",
    "rupees": "rupee inr",
}
UNITS = {
    spelling: Unit(kind, names.split()[0])
    for kind, listed in _SPELLINGS.items()
    for names in listed.split(", ")
    for name in names.split()
    for spelling in (name, name + "s" * (len(name) > 1))
}
_SIGNS = notation.CURRENCY_SIGNS | {"%": "percent"}
_POWERS = {"square": 2, "sq": 2, "²": 2, "2": 2, "squared": 2}
_POWERS |= {"cubic": 3, "cu": 3, "³": 3, "3": 3, "cubed": 3}
# Each of these, at the start of a unit, is short for the words beside it.
_SHORT_FORMS = {
    r"mph\b": "miles per hour",
    r"km?ph\b": "km per hour",
    r"(?:°|deg(?:rees?)?) ?(?:c|celsius|centigrade)\b|℃": "celsius",
    r"(?:°|deg(?:rees?)?) ?(?:f|fahrenheit)\b|℉": "fahrenheit",
    r"(?:°|deg(?:rees?)?) ?(?:k|kelvin)\b": "kelvin",
    "°": "degrees",
    r"per cent\b": "percent",
    r"(?:fl\.?|fluid) ?(?:oz|ounces?)\b": "ounces",
    r"watt[- ]hours?\b": "wh",
    r"kilowatt[- ]hours?\b": "kwh",
    r"megawatt[- ]hours?\b": "mwh",
    **{re.escape(sign): name for sign, name in _SIGNS.items()},
}
_SHORT_FORM = phrases(rf"[ -]?(?:{'|'.join(f'({form})' for form in _SHORT_FORMS)})")
_UNIT = phrases(
    r"[ -]?(?:(?:us|imperial|metric|business|working|full|whole|more|extra) )?"
    r"(?:(square|sq|cubic|cu)\.? ?)?([a-zµμ]+)(?:\^?\{?([²³23])\}?| (squared|cubed))?(?![\w'’])"
)
_PER = phrases(r"(?: of \w+)?(?: ?/| (?:per|an?|each|every)(?= ))")
_RATE_IN_A_WORD = phrases(r" (hourly|daily|weekly|monthly|yearly|annually)\b")
_PERIODS = {"daily": "day", "annually": "year"}


class Reading(NamedTuple):
    unit: Unit | None
    per: Unit | None
    end: int


def of_sign(number: str) -> Unit | None:
    """The unit of a number that is written with a sign, such as "$5" or "5%"."""
    return next((UNITS[name] for sign, name in _SIGNS.items() if sign in number), None)


def read(text: str) -> Reading:
    """The unit that the text opens with, and the unit that it is a rate of."""
    if short := _SHORT_FORM.match(text):
        unit, per, _ = _read_in_words(list(_SHORT_FORMS.values())[(short.lastindex or 0) - 1])
        return (
            Reading(unit, per, short.end()) if per else Reading(unit, *read_rate(text, short.end()))
        )
    return _read_in_words(text)


def read_rate(text: str, start: int) -> tuple[Unit | None, int]:
    """The unit in the "per hour" or "a day" at `start`, and the end of those words."""
    if word := _RATE_IN_A_WORD.match(text, start):
        adverb = word[1].lower()
        return UNITS.get(_PERIODS.get(adverb, adverb.removesuffix("ly"))), word.end()
    per = _PER.match(text, start)
    unit, end = _unit_at(text, per.end()) if per else (None, start)
    return unit, end if unit else start


def are_alike(one: Unit, other: Unit) -> bool:
    """Whether the two are one unit. Plain "degrees" are those of any scale."""
    return one == other or (one.kind == other.kind and "degree" in (one.name, other.name))


def are_converted(one: Unit | None, other: Unit | None) -> bool:
    """Whether `notation.UNITS` has the factor between the two."""
    if not (one and other and one.power == other.power == 1):
        return False
    first, second = notation.UNITS.get(one.name), notation.UNITS.get(other.name)
    return bool(first and second and first.measures == second.measures)


def _read_in_words(text: str) -> Reading:
    unit, end = _unit_at(text, 0)
    return Reading(unit, *read_rate(text, end)) if unit else Reading(None, None, 0)


def _unit_at(text: str, start: int) -> tuple[Unit | None, int]:
    found = _UNIT.match(text, start)
    if not found or not (unit := UNITS.get(found[2].lower())):
        return None, start
    power = _POWERS.get((found[1] or found[3] or found[4] or "").lower(), 1)
    return unit._replace(power=power), found.end()
