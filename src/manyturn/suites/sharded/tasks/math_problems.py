"""Generated word problems of one to six steps: a story told in stages, or people compared."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

from manyturn.suites.pools import PEOPLE, sentence


class StoryStage(NamedTuple):
    operation: str
    """What its number does to the result so far."""
    numbers: Sequence[int]
    wordings: tuple[str, ...]
    question: str = ""
    """The question to ask if the story ends at this stage."""
    optional: bool = False


_PERCENTS = (10, 20, 25, 50)

_BAKERY = (
    StoryStage(
        "",
        range(3, 13),
        ("{name} bakes {n} trays of rolls a day", "every day {name} fills {n} trays with rolls"),
    ),
    StoryStage(
        "×",
        range(6, 25, 2),
        ("each tray holds {n} rolls", "there are {n} rolls on a tray"),
        "how many rolls does {name} bake in a day",
    ),
    StoryStage(
        "-",
        range(2, 13),
        (
            "each day {n} of the rolls burn and are thrown away",
            "{name} throws out {n} burnt rolls a day",
        ),
        "how many rolls does {name} have left to sell each day",
        optional=True,
    ),
    StoryStage(
        "÷",
        range(2, 7),
        ("the rolls for sale are packed {n} to a bag", "a bag for sale holds {n} rolls"),
        "how many bags of rolls does {name} fill in a day",
    ),
    StoryStage(
        "×",
        range(2, 9),
        ("every bag is sold, for ${n}", "the bags all sell at ${n} each"),
        "how many dollars does {name} take in a day from selling rolls",
    ),
    StoryStage(
        "-",
        range(8, 40),
        (
            "{name}'s only cost is ${n} a day for ingredients",
            "baking costs {name} ${n} a day in all",
        ),
        "how many dollars of profit does {name} make on rolls in a day",
        optional=True,
    ),
    StoryStage(
        "×",
        range(2, 7),
        ("{name} bakes and sells on {n} days a week", "{name}'s bakery works {n} days a week"),
        "how many dollars does {name} gain from rolls in a week",
    ),
)
_SHOPPING = (
    StoryStage(
        "", range(2, 13), ("{name} buys {n} notebooks", "{name} puts {n} notebooks in the basket")
    ),
    StoryStage(
        "×",
        range(2, 16),
        ("a notebook costs ${n}", "notebooks are priced at ${n} each"),
        "how many dollars do {name}'s notebooks cost",
    ),
    StoryStage(
        "+",
        range(6, 45),
        ("{name} also buys a bag for ${n}", "{name}'s one other item is a ${n} lamp"),
        "how many dollars does {name}'s shopping cost in all",
        optional=True,
    ),
    StoryStage(
        "% off",
        _PERCENTS,
        (
            "the shop takes {n}% off the price of all the goods",
            "all the goods are {n}% off at the till",
        ),
        "how many dollars does {name} pay for the goods",
        optional=True,
    ),
    StoryStage(
        "+",
        range(3, 13),
        (
            "delivery adds a fixed ${n}, which is never discounted",
            "a flat delivery fee of ${n} goes on the final bill",
        ),
        "how many dollars is {name}'s final bill",
        optional=True,
    ),
    StoryStage(
        "÷",
        range(2, 6),
        (
            "the final bill is paid in {n} equal instalments",
            "{name} splits the final bill into {n} equal instalments",
        ),
        "how many dollars is one of {name}'s instalments",
    ),
    StoryStage(
        "from",
        (100, 120, 150, 200),
        ("{name} has ${n} before paying anything", "{name} starts with ${n}"),
        "how many dollars does {name} have left after paying the first instalment",
    ),
)
_WAGES = (
    StoryStage(
        "",
        range(3, 10),
        ("{name} works {n} hours a shift", "each of {name}'s shifts lasts {n} hours"),
    ),
    StoryStage(
        "×",
        range(9, 26),
        ("{name} is paid ${n} an hour", "{name}'s hourly wage is ${n}"),
        "how many dollars does {name} earn in a shift",
    ),
    StoryStage(
        "+",
        range(5, 30),
        ("{name} also gets ${n} in tips each shift", "tips add ${n} to each of {name}'s shifts"),
        "how many dollars does {name} make in a shift, all told",
        optional=True,
    ),
    StoryStage(
        "×",
        range(2, 7),
        ("{name} works {n} shifts a week", "there are {n} shifts in {name}'s week"),
        "how many dollars does {name} make in a week",
    ),
    StoryStage(
        "% off",
        _PERCENTS[:3],
        ("tax takes {n}% of all that {name} makes", "{name} pays {n}% tax on all income"),
        "how many dollars does {name} keep each week after tax",
        optional=True,
    ),
    StoryStage(
        "-",
        range(20, 125, 5),
        (
            "{name} spends ${n} a week and saves what is left",
            "{name} saves all take-home pay but ${n} a week",
        ),
        "how many dollars does {name} save in a week",
    ),
    StoryStage(
        "×",
        range(3, 13),
        (
            "{name} saves for {n} weeks before a holiday",
            "{name} starts saving {n} weeks before a holiday",
        ),
        "how many dollars does {name} save for the holiday",
    ),
)
_ORCHARD = (
    StoryStage(
        "",
        range(3, 13),
        ("{name}'s orchard has {n} rows of trees", "{name} planted {n} rows of apple trees"),
    ),
    StoryStage(
        "×",
        range(4, 13),
        ("each row has {n} trees", "there are {n} trees to a row"),
        "how many trees are in {name}'s orchard",
    ),
    StoryStage(
        "-",
        range(2, 10),
        (
            "a storm destroyed {n} of the trees before the harvest",
            "{n} of the trees were cut down before the harvest",
        ),
        "how many trees does {name} have at harvest time",
        optional=True,
    ),
    StoryStage(
        "×",
        range(10, 55, 5),
        (
            "each tree at the harvest gives {n} apples",
            "{name} picks {n} apples from every standing tree",
        ),
        "how many apples does {name} pick",
    ),
    StoryStage(
        "% off",
        _PERCENTS,
        (
            "{n}% of the picked apples are bruised and thrown away",
            "{name} discards {n}% of the picked apples as bad",
        ),
        "how many good apples does {name} have",
        optional=True,
    ),
    StoryStage(
        "÷",
        (10, 12, 15, 20, 25),
        ("a crate holds {n} good apples", "the good apples are packed {n} to a crate"),
        "how many crates of apples does {name} fill",
    ),
    StoryStage(
        "×",
        range(4, 16),
        ("each crate sells for ${n}", "{name} sells every crate, at ${n} each"),
        "how many dollars does {name} get for the apples",
    ),
)
_DRIVING = (
    StoryStage(
        "",
        range(2, 8),
        (
            "{name} drives on the highway for {n} hours to reach a cabin",
            "the highway to {name}'s cabin takes {n} hours",
        ),
    ),
    StoryStage(
        "×",
        range(40, 75, 5),
        (
            "{name}'s highway speed is {n} miles an hour",
            "on the highway {name} covers {n} miles each hour",
        ),
        "how many highway miles does {name} drive to the cabin",
    ),
    StoryStage(
        "+",
        range(5, 65, 5),
        (
            "after the highway come {n} miles of country road to the cabin",
            "the only other part of the way is {n} miles of country road",
        ),
        "how many miles does {name} drive to the cabin",
        optional=True,
    ),
    StoryStage(
        "×",
        range(2, 13, 2),
        (
            "{name} makes {n} one-way trips to or from the cabin a year",
            "{name} makes the one-way drive {n} times a year",
        ),
        "how many miles a year does {name} drive for the cabin",
    ),
    StoryStage(
        "÷",
        (20, 25, 30, 40),
        ("the car goes {n} miles on a gallon", "a gallon of fuel lasts {name} {n} miles"),
        "how many gallons a year does {name} use for the cabin",
    ),
    StoryStage(
        "×",
        range(3, 7),
        ("fuel costs ${n} a gallon", "{name} pays ${n} for a gallon of fuel"),
        "how many dollars a year does {name} spend on fuel for the cabin",
    ),
    StoryStage(
        "+",
        range(20, 95, 5),
        (
            "tolls, the only cost besides fuel, come to ${n} a year",
            "besides fuel, the drives need just a ${n} yearly road pass",
        ),
        "how many dollars a year do {name}'s drives for the cabin cost",
    ),
)

STORIES = (_BAKERY, _SHOPPING, _WAGES, _ORCHARD, _DRIVING)

_COLLECTIBLES = ["marbles", "stamps", "stickers", "shells", "postcards", "coins", "beads", "comics"]
_LARGEST = 100_000
_RELATIONS = {
    "+": ("{new} has {n} more {things} than {known}", "{known} has {n} fewer {things} than {new}"),
    "-": ("{new} has {n} fewer {things} than {known}", "{known} has {n} more {things} than {new}"),
    "×": ("{new} has {n} times as many {things} as {known}",),
    "÷": ("{known} has {n} times as many {things} as {new}",),
}


class _WordProblem(NamedTuple):
    question: str
    facts: list[str]
    numbers: list[int]
    """The number that each fact states."""
    results: list[Fraction]
    """The result of each step. The last is the answer."""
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


def _is_fair(problem: _WordProblem) -> bool:
    """Whether every result is whole, and the answer is neither a given nor an earlier result."""
    *earlier, answer = problem.results
    whole = all(result.denominator == 1 and 1 < result < _LARGEST for result in problem.results)
    return whole and answer not in (*earlier, *problem.numbers)


def _add_step(results: list[Fraction], working: list[str], operation: str, number: int) -> None:
    """Applies an operation to the last result, and appends its result and its line of working."""
    value = results[-1]
    line = f"{value} {operation} {number}"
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
            result, line = value * (100 - number) / 100, f"{value} × {100 - number} ÷ 100"
        case _:
            result, line = number - value, f"{number} - {value}"
    results.append(result)
    working.append(f"{line} = {result}")


def _story(random: Random, steps: int) -> _WordProblem:
    start, *stages = random.choice(STORIES)
    chosen: list[StoryStage] = []
    while len(chosen) < steps:
        chosen = [stage for stage in stages if not stage.optional or random.random() < 0.6][:steps]
    name = random.choice(PEOPLE)
    numbers = [random.choice(stage.numbers) for stage in (start, *chosen)]
    facts = [
        random.choice(stage.wordings).format(name=name, n=number)
        for stage, number in zip((start, *chosen), numbers, strict=True)
    ]
    results = [Fraction(numbers[0])]
    working: list[str] = []
    for stage, number in zip(chosen, numbers[1:], strict=True):
        _add_step(results, working, stage.operation, number)
    return _WordProblem(chosen[-1].question.format(name=name), facts, numbers, results, working)


def _comparison(random: Random, steps: int) -> _WordProblem:
    things = random.choice(_COLLECTIBLES)
    adds_up = steps > 1 and random.random() < 0.5
    people = random.sample(PEOPLE, steps + 1 - adds_up)
    numbers = [random.randint(4, 40)]
    facts = [f"{people[0]} {random.choice(('has', 'owns'))} {numbers[0]} {things}"]
    results = [Fraction(numbers[0])]
    working: list[str] = []
    for known, new in pairwise(people):
        operation = random.choice("++--×÷")
        numbers.append(random.randint(2, 5) if operation in "×÷" else random.randint(2, 25))
        relation = random.choice(_RELATIONS[operation])
        facts.append(relation.format(new=new, known=known, n=numbers[-1], things=things))
        _add_step(results, working, operation, numbers[-1])
    question = f"how many {things} does {people[-1]} have"
    # A sum could let a fact cancel out, but no relation here turns more into less.
    if adds_up:
        other = random.randrange(len(people) - 1)
        question = f"how many {things} do {people[other]} and {people[-1]} have together"
        _add_step(results, working, "+", int(results[other]))
    if random.random() < 0.5:
        random.shuffle(facts)
    return _WordProblem(question, facts, numbers, results, working)
