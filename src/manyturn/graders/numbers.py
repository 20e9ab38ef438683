"""Reads numbers and arithmetic as people and models write them. Nothing is run as code."""

import ast
import functools
import math
import operator
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

from manyturn.graders.blocks import parse_python

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_ONES = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_WORD_VALUES = dict(zip([*_ONES, *_TENS], [*range(20), *range(20, 100, 10)], strict=True))
_WORD = "|".join(sorted([*_WORD_VALUES, "hundred", *_SCALES], key=len, reverse=True))
_IN_WORDS = re.compile(
    rf"\b(?:{'|'.join(_WORD_VALUES)})\b(?:(?:[ -]|(?<=hundred) and )(?:{_WORD})\b){{0,12}}",
    re.IGNORECASE,
)
_IN_DIGITS = re.compile(
    r"""(?=[-$€£.\d])(?<![\w.])
    (?P<minus>(?<![\d)%]\ )(?<![)%])-)?
    [$€£]?(?P<inner_minus>(?<=[$€£])-)?
    (?: (?:(?P<whole>\d{1,9})\ )?(?P<top>\d{1,15})/(?P<bottom>[1-9]\d{0,14})(?![\d/]|[.,]\d)
      | (?P<plain>(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,30})(?:\.\d{1,30})?|\.\d{1,30})(?!\d) )
    (?:\ (?P<scale>thousand|million|billion)\b|k\b|%)?""",
    re.VERBOSE | re.ASCII,
)
_TYPESET = (
    (r"\\(?:text\w*|mathrm|mathbf|mbox)\s*\{([^{}]*)\}", r"\1"),
    (r"(?<=\d)\{,\}|(?<=\d)(?:\\,|,\\!|[\u202f\u2009\u00a0])(?=\d{3}\b)", ","),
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


def untypeset(text: str) -> str:
    """LaTeX and typographic signs as plain text. `\\boxed{…}` stays, since it marks an answer."""
    if text.isascii() and not any(sign in text for sign in ("\\", "{", "$$", "  ", "\t")):
        return text
    for pattern, plain in _TYPESET:
        text = re.sub(pattern, plain, text)
    return text


def find_numbers(text: str) -> Iterator[Number]:
    for found in _IN_DIGITS.finditer(text):
        yield Number(_value(found[0]), found[0], *found.span())


@functools.lru_cache(maxsize=4096)  # Exact arithmetic is slow, and the same numbers keep coming.
def _value(written: str) -> Fraction:
    found = _IN_DIGITS.match(written)
    assert found is not None
    if found["plain"]:
        value = Fraction(found["plain"].replace(",", ""))
    else:
        value = int(found["whole"] or 0) + Fraction(int(found["top"]), int(found["bottom"]))
    value *= 1000 if written.endswith("k") else _SCALES.get(found["scale"], 1)
    return -value if found["minus"] or found["inner_minus"] else value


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
    values = {number.value for number in list(find_numbers(plain)) or find_number_words(plain)}
    return values.pop() if len(values) == 1 else None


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
_EQUATION = re.compile(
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
