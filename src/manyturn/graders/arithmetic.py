"""Sums that a model wrote, worked out exactly. Nothing in them is ever run as code."""

import ast
import math
import operator
import re
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

from manyturn.graders.blocks import parse_python
from manyturn.graders.numbers import untypeset

LONGEST = 500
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
# Only a sum that is there whole: one that goes on in words or letters cannot be checked.
_EQUATION = re.compile(
    rf"(?:^|(?<=[:;=<] )|(?<=<<)|(?<=[.,] )|(?<=\bis )|(?<=\bso ))"
    rf"({_OPERAND}(?: ?[-+*/×÷] ?{_OPERAND}){{1,20}}) ?= ?[$€£]?"
    r"(-?\d[\d,]*(?:\.(\d+))?)(?![\d%]|[.,]\d| ?[-+*/×÷x(]| \d| (?:remainder|r|with)\b)",
    re.MULTILINE,
)


def evaluate(expression: str) -> Fraction:
    """Raises `ValueError` for anything but arithmetic of a sane size."""
    if len(expression) > LONGEST:
        raise ValueError(f"it is over {LONGEST} characters")
    source = untypeset(expression).strip()
    for pattern, python in _AS_PYTHON:
        source = re.sub(pattern, python, source)
    tree = parse_python(source, "eval")
    assert isinstance(tree, ast.Expression)
    try:
        return _value(tree.body)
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


def _value(node: ast.AST) -> Fraction:
    match node:
        case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
            result = Fraction(str(number))
        case ast.UnaryOp(op=sign, operand=inner) if type(sign) in _OPERATORS:
            result = _OPERATORS[type(sign)](_value(inner))
        case ast.BinOp(left=left, op=ast.Pow(), right=right):
            if abs(power := _value(right)) > _MOST_BITS:
                raise ValueError("a power in it is too large")
            result = Fraction(_value(left) ** power)
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            result = Fraction(_OPERATORS[type(sign)](_value(left), _value(right)))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in _FUNCTIONS:
            result = Fraction(_FUNCTIONS[name](*map(_value, arguments)))
        case _:
            raise ValueError("it is not plain arithmetic")
    if max(result.numerator.bit_length(), result.denominator.bit_length()) > _MOST_BITS:
        raise ValueError("a number in it is too large")
    return result
