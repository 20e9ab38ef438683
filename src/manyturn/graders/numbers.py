"""Reads numbers and arithmetic as people and models write them. Nothing is run as code."""

import ast
import functools
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from manyturn.core.text import lazy_pattern
from manyturn.graders.blocks import parse_python
from manyturn.graders.prose import phrases

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_WORD_VALUES = dict(zip([*_ONES, *_TENS], [*range(20), *range(20, 100, 10)], strict=True))
_WORD = "|".join(sorted([*_WORD_VALUES, "hundred", *_SCALES], key=len, reverse=True))
_IN_WORDS = lazy_pattern(
    rf"\b(?:{'|'.join(_WORD_VALUES)})\b(?:(?:[ -]|(?<=hundred) and )(?:{_WORD})\b){{0,12}}",
    re.IGNORECASE,
)
_SCALE_WORDS = {
    word: 10**power
    for power, words in {
        3: "thousand tausend tsd mil mille mila duizend tusen tys тыс тысяча тысячи тысяч ribu "
        "nghìn ألف آلاف هزار אלף हज़ार हजार พัน",
        4: "หมื่น",
        5: "lakh lakhs लाख แสน",
        6: "million millions millionen mio millón millones milhão milhões milione milioni miljoen "
        "miljoner mln milyon млн миллион миллиона миллионов juta triệu مليون ملايين میلیون מיליון "
        "ล้าน",
        7: "crore crores करोड़",
        9: "billion milliard milliards milliarde milliarden mrd miliardi miljard bilhão bilhões "
        "milyar млрд миллиард миллиарда миллиардов miliar tỷ مليار",
        12: "trillion",
    }.items()
    for word in words.split()
}
_SCALE_LETTERS = {"k": 10**3, "K": 10**3, "M": 10**6, "B": 10**9, "bn": 10**9}
_HAN_DIGITS = dict(zip("零一二三四五六七八九〇两兩", [*range(10), 0, 2, 2], strict=True))
_HAN_UNITS = {
    sign: 10**power
    for power, signs in {1: "十", 2: "百백", 3: "千천", 4: "万萬만", 8: "亿億억", 12: "兆"}.items()
    for sign in signs
}
_HAN_DIGIT = f"[{''.join(_HAN_DIGITS)}]"
# 千克 is a kilogram, 百分之 is per cent, and 만큼 is "as much as".
_HAN_UNIT = f"[{''.join(_HAN_UNITS)}](?![克米瓦卡큼]|分[之比点])"
_IN_DIGITS = phrases(
    rf"""(?x-i:(?=[-$€£.0-9一-龥])(?<![0-9A-Za-z_.])
    (?P<minus>(?<![\d)%]\ )(?<![)%])-)?
    (?P<currency>[$€£])?(?P<inner_minus>(?<=[$€£])-)?
    (?: (?:(?P<whole>\d{{1,9}})\ )?(?P<top>\d{{1,15}})/(?P<bottom>[1-9]\d{{0,14}})(?![\d/]|[.,]\d)
      | (?P<han>(?:\d{{1,9}}(?:,\d{{3}})?(?:\.\d{{1,9}})?\ ?(?:{_HAN_UNIT}){{1,2}}\ ?){{1,6}}
                (?:(?<!\ )\d{{1,4}}(?!\d)|(?<!\ ))
              | (?:{_HAN_DIGIT}{_HAN_UNIT}|十{_HAN_DIGIT})(?:{_HAN_DIGIT}|{_HAN_UNIT}){{0,20}}
                (?!点))
      | (?P<spaced>(?<!\d\ )[1-9]\d{{0,2}}(?:[ '’\u00a0\u2009\u202f]\d{{3}}){{1,9}}
                   (?:\.\d{{1,30}}|,\d\d?)?)(?![.,\ /]?\d|-[a-z\d])
      | (?P<dotted>[1-9]\d{{0,2}}(?:(?:\.\d{{3}}){{1,9}},\d\d?|(?:\.\d{{3}}){{2,9}}))(?![.,]?\d)
      | (?P<grouped>(?:[1-9]\d{{0,2}}(?:,\d{{3}}){{1,9}}|[1-9]\d?(?:,\d\d){{1,5}},\d{{3}})(?!\d)
                    (?:\.\d{{1,30}})?)(?!\d)
      | (?<!\d,)(?!(?<=[(\[])\d{{1,30}},\d{{1,30}}[)\]])  # A list or a pair has no decimal comma.
        (?P<comma>\d{{1,30}},(?!(?:19|20)\d\d\b)\d{{1,30}})(?![.,]?\d)
      | (?P<plain>\d{{1,30}}(?:\.\d{{1,30}})?|\.\d{{1,30}})(?!\d) )
    (?: [ \u00a0](?P<scale>(?i:{"|".join(sorted(_SCALE_WORDS, key=len, reverse=True))}))
        (?![^\W\u0e00-\u0e7f])
      | (?P<letter>k|(?(currency)(?:[KMB]|bn)|(?!)))\b
      | % )?)"""
)
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_OTHER_SIGNS = {"٪": "%", "％": "%", "٫": ".", "．": ".", "٬": "'", "，": ","}
_TYPESET = (
    (r"\\(?:text\w*|mathrm|mathbf|mbox)\s*\{([^{}]*)\}", r"\1"),
    (r"(?<=\d)\{,\}|(?<=\d)(?:\\,|,\\!)(?=\d{3}\b)", ","),
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac\s*\{\s*\\?\$?([^{}]*)\}\s*\{([^{}]*)\}", r"\1/\2"),
    (r"\\([$%])", r"\1"),
    (r"\\(?:times|cdot)\b", "×"),
    (r"\\div\b", "÷"),
    (r"\\approx\b|≈", "="),
    (r"\\[()\[\]]|\$\$|\\[,; !]|\\(?:left|right|quad)\b|\^\{?\\circ\}?", " "),
    (r"−|(?<!\w)–(?=\$?\d)", "-"),
    (r"(?<=\d) ?½", ".5"),
    (r"[^\S\n]{2,}", " "),
)


class Number(NamedTuple):
    value: Fraction
    text: str
    start: int
    end: int
    others: tuple[Fraction, ...] = ()
    """What else it could mean: "1.250" is 1250 in German, and "2 500" may be two numbers."""


def ascii_digits(text: str) -> str:
    """The text with the digits and number signs of every script as their ASCII twins."""
    if text.isascii():
        return text
    if any(sign in text for sign in "．，"):  # Between ASCII digits, these end a clause.
        text = re.sub("(?<=[０-９])[．，](?=[０-９])", lambda sign: _OTHER_SIGNS[sign[0]], text)
    digits = {sign: str(unicodedata.decimal(sign)) for sign in set(text) if sign.isdecimal()}
    return text.translate(str.maketrans(digits | {sign: _OTHER_SIGNS[sign] for sign in "％٪٫٬"}))


def untypeset(text: str) -> str:
    """LaTeX and typographic signs as plain text. `\\boxed{…}` stays, since it marks an answer."""
    if text.isascii() and not any(sign in text for sign in ("\\", "{", "$$", "  ", "\t")):
        return text
    text = ascii_digits(text)
    for pattern, plain in _TYPESET:
        text = re.sub(pattern, plain, text)
    return text


def find_numbers(text: str) -> Iterator[Number]:
    """Each number in digits or Chinese numerals, with any marks for decimals and groups."""
    for found in _IN_DIGITS.finditer(text):
        value, *others = _values(found[0])
        yield Number(value, found[0], *found.span(), tuple(others))


@functools.lru_cache(maxsize=4096)  # Exact arithmetic is slow, and the same numbers keep coming.
def _values(written: str) -> tuple[Fraction, ...]:
    """Each value that the number could have, the likeliest in English first."""
    found = _IN_DIGITS.match(written)
    assert found is not None
    if found["top"]:
        values = [int(found["whole"] or 0) + Fraction(int(found["top"]), int(found["bottom"]))]
    elif found["han"]:
        values = [_han_value(found["han"])]
    elif digits := found["spaced"]:
        pieces = digits.replace(",", ".").split(" ")
        values = [Fraction(re.sub(r"[^\d.]", "", "".join(pieces)))]
        if re.fullmatch(r"\d+ [1-9][\d.,]+", digits):
            values += map(Fraction, pieces)
    elif digits := found["dotted"] or found["comma"]:
        values = [Fraction(digits.replace(".", "").replace(",", "."))]
    else:
        digits = found["grouped"] or found["plain"]
        values = [Fraction(digits.replace(",", ""))]
        if _THOUSANDS_OR_DECIMALS.fullmatch(digits):
            values.append(Fraction(digits.replace(".", "").replace(",", ".")))
    word = (found["scale"] or "").lower()
    scale = _SCALE_WORDS.get(word) or _SCALE_LETTERS.get(found["letter"], 1)
    if word == "mil":  # It is a thousand in Spanish, and slang for a million in English.
        values.append(values[0] * 1000)
    sign = -1 if found["minus"] or found["inner_minus"] else 1
    return tuple(sign * scale * value for value in values)


def _han_value(written: str) -> Fraction:
    """The value of 3万, 1億2000万 or 四十二. A lone last digit is the next unit: 3万5 is 35000."""
    total = group = pending = Fraction(0)
    pieces = re.findall(r"[\d.]+|\S", written.replace(",", ""))
    largest = 0
    for piece in pieces:
        if (unit := _HAN_UNITS.get(piece)) is None:
            pending = Fraction(_HAN_DIGITS.get(piece, piece))
        elif unit < 10**4:
            group, pending = group + (pending or 1) * unit, Fraction(0)
        else:
            lower = group + pending
            total = (total + lower) * unit if unit > largest else total + lower * unit
            group, pending, largest = Fraction(0), Fraction(0), max(largest, unit)
    if len(pieces[-1]) == 1 and pieces[-2] in _HAN_UNITS:
        pending *= _HAN_UNITS[pieces[-2]] // 10
    return total + group + pending


def find_number_words(text: str) -> Iterator[Number]:
    for found in _IN_WORDS.finditer(text):
        total = group = 0
        for word in re.split("[ -]", found[0].lower()):
            if word in _SCALES:
                total, group = total + group * _SCALES[word], 0
            else:
                group = group * 100 if word == "hundred" else group + _WORD_VALUES.get(word, 0)
        yield Number(Fraction(total + group), found[0], *found.span())


@functools.lru_cache(maxsize=4096)
def parse_number(text: str) -> Fraction | None:
    """The value of a text that states one number, and None if it states none or several."""
    plain = untypeset(text)
    numbers = find_numbers(plain) if _IN_DIGITS.search(plain) else find_number_words(plain)
    first = next(numbers, None)
    return first.value if first and all(other.value == first.value for other in numbers) else None


def same_number(given: Fraction, expected: Fraction) -> bool:
    """Whether they match: exactly for a whole number, and otherwise as 0.3333 matches 1/3."""
    if expected.denominator == 1:
        return given == expected
    return abs(given - expected) <= min(abs(expected) / 1000, Fraction(1, 10_000))


_LONGEST_EXPRESSION = 500
_MOST_BITS = 512

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "abs": abs,
    "min": min,
    "max": max,
    "round": lambda value: math.floor(value + Fraction(1, 2)),
}
_AS_PYTHON = (
    (r"[$€£]", ""),
    (r"(?<=\d),(?=\d{3}(?!\d))", ""),
    (r"×|(?<=[\d)]) ?x ?(?=[\d(])", "*"),
    ("÷", "/"),
    (r"\^", "**"),
    (r"([\d.]+)%", r"(\1/100)"),
)
_OPERAND = r"\(*[$€£]?\d[\d,]*(?:\.\d+)?%?\)*"
# This matches whole equations only. One that goes on in words or letters cannot be checked.
_EQUATION = lazy_pattern(
    rf"(?:^|(?<=[:;=<] )|(?<=<<)|(?<=[.,] )|(?<=\bis )|(?<=\bso ))"
    rf"({_OPERAND}(?: ?[-+*/×÷] ?{_OPERAND}){{1,20}}) ?= ?[$€£]?"
    r"(-?\d[\d,]*(?:\.(\d+))?)(?![\d%]|[.,]\d| ?[-+*/×÷x(]| \d| (?:remainder|r|with)\b)",
    re.MULTILINE,
)


def evaluate(expression: str) -> Fraction:
    """The exact value. Raises `ValueError` for anything but arithmetic of a reasonable size."""
    if len(expression) > _LONGEST_EXPRESSION:
        raise ValueError(f"it is over {_LONGEST_EXPRESSION} characters")
    source = untypeset(expression).strip()
    for pattern, python in _AS_PYTHON:
        source = re.sub(pattern, python, source)
    tree = parse_python(source, "eval")
    assert isinstance(tree, ast.Expression)
    try:
        return _calculate(tree.body)
    except (ArithmeticError, TypeError, RecursionError) as error:
        raise ValueError(f"it cannot be worked out ({error})") from None


def wrong_sums(text: str) -> Iterator[str]:
    """Each equation in the text that does not hold, to as many places as it gives."""
    for found in _EQUATION.finditer(untypeset(text)):
        try:
            value, claimed = evaluate(found[1]), evaluate(found[2].rstrip(","))
        except ValueError:
            continue
        if abs(value - claimed) * 10 ** len(found[3] or "") >= 1:
            yield f"{found[1]} is {float(value):g}, not {found[2].rstrip(',')}"


def _calculate(node: ast.AST) -> Fraction:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            result = Fraction(str(number))
        case ast.UnaryOp(op=sign, operand=inner) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_calculate(inner))
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            if abs(power := _calculate(right)) > _MOST_BITS:
                raise ValueError("a power in it is too large")
            result = Fraction(_calculate(left) ** power)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            result = Fraction(_OPERATORS[type(sign)](_calculate(left), _calculate(right)))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _FUNCTIONS:
            result = Fraction(_FUNCTIONS[name](*map(_calculate, arguments)))
        case _:
            raise ValueError("it is not plain arithmetic")
    if max(result.numerator.bit_length(), result.denominator.bit_length()) > _MOST_BITS:
        raise ValueError("a number in it is too large")
    return result
