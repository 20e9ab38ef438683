"""Requests for a function that filters, changes, orders and shortens a list."""

import json
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, NamedTuple

from manyturn.suites.pools import CITIES, COLOURS, sentence

_TESTS = 12


class _CodeStep(NamedTuple):
    """A line of the function. Each wording says where it goes, so facts can come in any order."""

    code: str
    wordings: tuple[str, ...]
    numbers: Sequence[int] = (0,)


class _Family(NamedTuple):
    thing: str
    draw: Callable[[Random], Any]
    stages: tuple[tuple[_CodeStep, ...], ...]
    """Groups of steps. A request takes at most one step from each, in this order."""


def _step(code: str, *wordings: str, numbers: Sequence[int] = (0,)) -> _CodeStep:
    return _CodeStep(code, wordings, numbers)


_ONCE = _step(
    "list(dict.fromkeys(items))",
    "an input {thing} that repeats counts only the first time",
    "ignore later copies of an input {thing}",
)
_REVERSE = _step(
    "items[::-1]", "list the results in the opposite order to the input, without sorting"
)
_FIRST = _step(
    "items[:{n}]",
    "as the very last step, keep only the first {n} items",
    "after all else, cut the result to its first {n} items",
    numbers=range(2, 5),
)

_NUMBERS = _Family(
    "integer",
    lambda random: random.randint(-9, 24),
    (
        (
            _step(
                "[x for x in items if x % 2 == 0]",
                "use only the even input numbers",
                "ignore the odd input numbers",
            ),
            _step(
                "[x for x in items if x % 2]",
                "use only the odd input numbers",
                "ignore the even input numbers",
            ),
            _step(
                "[x for x in items if x % {n}]",
                "ignore input numbers that are divisible by {n}",
                numbers=(3, 4, 5),
            ),
        ),
        (
            _step(
                "[x for x in items if x > {n}]",
                "use only input numbers greater than {n}",
                numbers=range(-3, 7),
            ),
            _step(
                "[x for x in items if x < {n}]",
                "use only input numbers less than {n}",
                numbers=range(10, 20),
            ),
        ),
        (_ONCE,),
        (
            _step(
                "[x * {n} for x in items]",
                "each number that is used gets multiplied by {n}",
                numbers=range(2, 10),
            ),
            _step(
                "[x + {n} for x in items]",
                "add {n} to each number that is used",
                numbers=range(2, 30),
            ),
            _step("[x * x for x in items]", "each number that is used gets squared"),
        ),
        (
            _step("sorted(items)", "sort the resulting numbers from smallest to largest"),
            _step(
                "sorted(items, reverse=True)", "sort the resulting numbers from largest to smallest"
            ),
            _REVERSE,
        ),
        (_FIRST,),
    ),
)
_WORDS = _Family(
    "word",
    lambda random: random.choice([*COLOURS, *CITIES[:12]]).lower(),
    (
        (
            _step(
                "[x for x in items if len(x) > {n}]",
                "use only input words longer than {n} letters",
                numbers=(3, 4, 5),
            ),
            _step(
                "[x for x in items if len(x) < {n}]",
                "use only input words shorter than {n} letters",
                numbers=(6, 7),
            ),
        ),
        (
            _step(
                "[x for x in items if 'e' in x]", "use only input words that contain the letter e"
            ),
            _step(
                "[x for x in items if x[0] != 'b']",
                "ignore input words that start with the letter b",
            ),
        ),
        (_ONCE,),
        (
            _step("[x.upper() for x in items]", "each word that is used goes into upper case"),
            _step("[x[::-1] for x in items]", "each word that is used gets spelt backwards"),
            _step(
                "[x[:{n}] for x in items]",
                "each word that is used is cut to its first {n} letters",
                numbers=(2, 3),
            ),
        ),
        (
            _step("sorted(items)", "sort the resulting words alphabetically"),
            _REVERSE,
        ),
        (_FIRST,),
    ),
)
_GOALS = (
    "Write a Python function that takes a list of {thing}s and returns a new list.",
    "I need a Python function whose one argument is a list of {thing}s. It returns a list.",
    "Give me a Python function that makes a new list from a list of {thing}s.",
)


def function_request(random: Random, size: int) -> dict[str, Any]:
    while True:
        family = random.choice((_NUMBERS, _WORDS))
        steps = [random.choice(family.stages[at]) for at in sorted(random.sample(range(6), size))]
        numbers = [random.choice(step.numbers) for step in steps]
        lines = [step.code.format(n=n) for step, n in zip(steps, numbers, strict=True)]
        inputs = [[], *([family.draw(random) for _ in range(4 + n)] for n in range(_TESTS))]
        outputs = _results(lines, inputs)
        shortened = ([line for line in lines if line != dropped] for dropped in lines)
        if all(_results(fewer, inputs) != outputs for fewer in shortened):
            break
    goal = random.choice(_GOALS).format(thing=family.thing)
    facts = [
        sentence(random.choice(step.wordings).format(n=n, thing=family.thing))
        for step, n in zip(steps, numbers, strict=True)
    ]
    tests = [
        {"input": json.dumps(a), "output": json.dumps(b)}
        for a, b in zip(inputs, outputs, strict=True)
    ]
    body = "".join(f"    items = {line}\n" for line in lines)
    return {
        "question_content": " ".join([goal, *facts]),
        "metadata": {"func_name": "solve"},
        "public_test_cases": json.dumps(tests),
        "solution": f"def solve(items):\n{body}    return items",
        "shards": [goal, *facts],
    }


def _results(lines: Sequence[str], inputs: Sequence[list[Any]]) -> list[list[Any]]:
    """The output for each input. `lines` always come from this file, so `eval` is safe."""
    results = list(inputs)
    for line in lines:
        results = list(map(eval(f"lambda items: {line}"), results))
    return results
