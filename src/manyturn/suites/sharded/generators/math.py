"""Word problems of one to six steps: a story told in stages, or people compared with each other."""

from fractions import Fraction
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

from manyturn.suites.pools import PEOPLE, sentence
from manyturn.suites.sharded.generators.math_stories import STORIES, Stage

_COLLECTIBLES = ["marbles", "stamps", "stickers", "shells", "postcards", "coins", "beads", "comics"]
_LARGEST = 100_000


class _Problem(NamedTuple):
    question: str
    facts: list[str]
    numbers: list[int]
    """The one that each fact states."""
    results: list[Fraction]
    """Of each step. The last is the answer."""
    working: list[str]


def word_problem(random: Random, steps: int) -> dict[str, Any]:
    tell = random.choice((_story, _story, _comparison))
    problem = tell(random, steps)
    while not _is_fair(problem):
        problem = tell(random, steps)
    facts = [sentence(fact) for fact in problem.facts]
    question = f"{sentence(problem.question)[:-1]}?"
    return {
        "question": " ".join([*facts, question]),
        "answer": "\n".join([*problem.working, f"#### {problem.results[-1]}"]),
        "shards": [question, *facts],
    }


def _is_fair(problem: _Problem) -> bool:
    """Every quantity is whole, and neither an echo nor an early stop hits the answer."""
    *earlier, answer = problem.results
    whole = all(it.denominator == 1 and 1 < it < _LARGEST for it in problem.results)
    return whole and answer not in (*earlier, *problem.numbers)


def _apply(value: Fraction, operation: str, number: int) -> tuple[Fraction, str]:
    """The result, and a line of working."""
    working = f"{value} {operation} {number}"
    match operation:
        case "+":
            result = value + number
        case "-":
            result = value - number
        case "×":
            result = value * number
        case "÷":
            result = value / number
        case "% off":
            result, working = value * (100 - number) / 100, f"{value} × {100 - number} ÷ 100"
        case _:
            result, working = number - value, f"{number} - {value}"
    return result, f"{working} = {result}"


def _story(random: Random, steps: int) -> _Problem:
    start, *stages = random.choice(STORIES)
    chosen: list[Stage] = []
    while len(chosen) < steps:
        chosen = [it for it in stages if not it.optional or random.random() < 0.6][:steps]
    name = random.choice(PEOPLE)
    numbers = [random.choice(stage.numbers) for stage in (start, *chosen)]
    facts = [
        random.choice(stage.wordings).format(name=name, n=number)
        for stage, number in zip((start, *chosen), numbers, strict=True)
    ]
    results, working = [Fraction(numbers[0])], []
    for stage, number in zip(chosen, numbers[1:], strict=True):
        result, line = _apply(results[-1], stage.operation, number)
        results.append(result)
        working.append(line)
    return _Problem(chosen[-1].question.format(name=name), facts, numbers, results, working)


def _comparison(random: Random, steps: int) -> _Problem:
    things = random.choice(_COLLECTIBLES)
    adds_up = steps > 1 and random.random() < 0.5
    people = random.sample(PEOPLE, steps + 1 - adds_up)
    numbers = [random.randint(4, 40)]
    facts = [f"{people[0]} {random.choice(('has', 'owns'))} {numbers[0]} {things}"]
    results, working = [Fraction(numbers[0])], []
    for known, new in pairwise(people):
        operation = random.choice("++--×÷")
        numbers.append(random.randint(2, 5) if operation in "×÷" else random.randint(2, 25))
        relation = random.choice(_RELATIONS[operation])
        facts.append(relation.format(new=new, known=known, n=numbers[-1], things=things))
        result, line = _apply(results[-1], operation, numbers[-1])
        results.append(result)
        working.append(line)
    question = f"how many {things} does {people[-1]} have"
    # A sum could let a fact cancel out, but no relation here turns more into less.
    if adds_up:
        other = random.randrange(len(people) - 1)
        question = f"how many {things} do {people[other]} and {people[-1]} have together"
        result, line = _apply(results[-1], "+", int(results[other]))
        results.append(result)
        working.append(line)
    if random.random() < 0.5:
        random.shuffle(facts)
    return _Problem(question, facts, numbers, results, working)


_RELATIONS = {
    "+": ("{new} has {n} more {things} than {known}", "{known} has {n} fewer {things} than {new}"),
    "-": ("{new} has {n} fewer {things} than {known}", "{known} has {n} more {things} than {new}"),
    "×": ("{new} has {n} times as many {things} as {known}",),
    "÷": ("{known} has {n} times as many {things} as {new}",),
}
