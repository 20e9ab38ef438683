"""Stories that can stop after any stage. Each fact states one number, and stands on its own."""

from collections.abc import Sequence
from typing import NamedTuple


class Stage(NamedTuple):
    operation: str
    """What its number does to the result so far."""
    numbers: Sequence[int]
    wordings: tuple[str, ...]
    question: str = ""
    """For a story that ends here."""
    optional: bool = False


_PERCENTS = (10, 20, 25, 50)

_BAKERY = (
    Stage(
        "",
        range(3, 13),
        ("{name} bakes {n} trays of rolls a day", "every day {name} fills {n} trays with rolls"),
    ),
    Stage(
        "×",
        range(6, 25, 2),
        ("each tray holds {n} rolls", "there are {n} rolls on a tray"),
        "how many rolls does {name} bake in a day",
    ),
    Stage(
        "-",
        range(2, 13),
        (
            "each day {n} of the rolls burn and are thrown away",
            "{name} throws out {n} burnt rolls a day",
        ),
        "how many rolls does {name} have left to sell each day",
        True,
    ),
    Stage(
        "÷",
        range(2, 7),
        ("the rolls for sale are packed {n} to a bag", "a bag for sale holds {n} rolls"),
        "how many bags of rolls does {name} fill in a day",
    ),
    Stage(
        "×",
        range(2, 9),
        ("every bag is sold, for ${n}", "the bags all sell at ${n} each"),
        "how many dollars does {name} take in a day from selling rolls",
    ),
    Stage(
        "-",
        range(8, 40),
        (
            "{name}'s only cost is ${n} a day for ingredients",
            "baking costs {name} ${n} a day in all",
        ),
        "how many dollars of profit does {name} make on rolls in a day",
        True,
    ),
    Stage(
        "×",
        range(2, 7),
        ("{name} bakes and sells on {n} days a week", "{name}'s bakery works {n} days a week"),
        "how many dollars does {name} gain from rolls in a week",
    ),
)
_SHOPPING = (
    Stage(
        "", range(2, 13), ("{name} buys {n} notebooks", "{name} puts {n} notebooks in the basket")
    ),
    Stage(
        "×",
        range(2, 16),
        ("a notebook costs ${n}", "notebooks are priced at ${n} each"),
        "how many dollars do {name}'s notebooks cost",
    ),
    Stage(
        "+",
        range(6, 45),
        ("{name} also buys a bag for ${n}", "{name}'s one other item is a ${n} lamp"),
        "how many dollars does {name}'s shopping cost in all",
        True,
    ),
    Stage(
        "% off",
        _PERCENTS,
        (
            "the shop takes {n}% off the price of all the goods",
            "all the goods are {n}% off at the till",
        ),
        "how many dollars does {name} pay for the goods",
        True,
    ),
    Stage(
        "+",
        range(3, 13),
        (
            "delivery adds a fixed ${n}, which is never discounted",
            "a flat delivery fee of ${n} goes on the final bill",
        ),
        "how many dollars is {name}'s final bill",
        True,
    ),
    Stage(
        "÷",
        range(2, 6),
        (
            "the final bill is paid in {n} equal instalments",
            "{name} splits the final bill into {n} equal instalments",
        ),
        "how many dollars is one of {name}'s instalments",
    ),
    Stage(
        "from",
        (100, 120, 150, 200),
        ("{name} has ${n} before paying anything", "{name} starts with ${n}"),
        "how many dollars does {name} have left after paying the first instalment",
    ),
)
_WAGES = (
    Stage(
        "",
        range(3, 10),
        ("{name} works {n} hours a shift", "each of {name}'s shifts lasts {n} hours"),
    ),
    Stage(
        "×",
        range(9, 26),
        ("{name} is paid ${n} an hour", "{name}'s hourly wage is ${n}"),
        "how many dollars does {name} earn in a shift",
    ),
    Stage(
        "+",
        range(5, 30),
        ("{name} also gets ${n} in tips each shift", "tips add ${n} to each of {name}'s shifts"),
        "how many dollars does {name} make in a shift, all told",
        True,
    ),
    Stage(
        "×",
        range(2, 7),
        ("{name} works {n} shifts a week", "there are {n} shifts in {name}'s week"),
        "how many dollars does {name} make in a week",
    ),
    Stage(
        "% off",
        _PERCENTS[:3],
        ("tax takes {n}% of all that {name} makes", "{name} pays {n}% tax on all income"),
        "how many dollars does {name} keep each week after tax",
        True,
    ),
    Stage(
        "-",
        range(20, 125, 5),
        (
            "{name} spends ${n} a week and saves what is left",
            "{name} saves all take-home pay but ${n} a week",
        ),
        "how many dollars does {name} save in a week",
    ),
    Stage(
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
    Stage(
        "",
        range(3, 13),
        ("{name}'s orchard has {n} rows of trees", "{name} planted {n} rows of apple trees"),
    ),
    Stage(
        "×",
        range(4, 13),
        ("each row has {n} trees", "there are {n} trees to a row"),
        "how many trees are in {name}'s orchard",
    ),
    Stage(
        "-",
        range(2, 10),
        (
            "a storm destroyed {n} of the trees before the harvest",
            "{n} of the trees were cut down before the harvest",
        ),
        "how many trees does {name} have at harvest time",
        True,
    ),
    Stage(
        "×",
        range(10, 55, 5),
        (
            "each tree at the harvest gives {n} apples",
            "{name} picks {n} apples from every standing tree",
        ),
        "how many apples does {name} pick",
    ),
    Stage(
        "% off",
        _PERCENTS,
        (
            "{n}% of the picked apples are bruised and thrown away",
            "{name} discards {n}% of the picked apples as bad",
        ),
        "how many good apples does {name} have",
        True,
    ),
    Stage(
        "÷",
        (10, 12, 15, 20, 25),
        ("a crate holds {n} good apples", "the good apples are packed {n} to a crate"),
        "how many crates of apples does {name} fill",
    ),
    Stage(
        "×",
        range(4, 16),
        ("each crate sells for ${n}", "{name} sells every crate, at ${n} each"),
        "how many dollars does {name} get for the apples",
    ),
)
_DRIVING = (
    Stage(
        "",
        range(2, 8),
        (
            "{name} drives on the highway for {n} hours to reach a cabin",
            "the highway to {name}'s cabin takes {n} hours",
        ),
    ),
    Stage(
        "×",
        range(40, 75, 5),
        (
            "{name}'s highway speed is {n} miles an hour",
            "on the highway {name} covers {n} miles each hour",
        ),
        "how many highway miles does {name} drive to the cabin",
    ),
    Stage(
        "+",
        range(5, 65, 5),
        (
            "after the highway come {n} miles of country road to the cabin",
            "the only other part of the way is {n} miles of country road",
        ),
        "how many miles does {name} drive to the cabin",
        True,
    ),
    Stage(
        "×",
        range(2, 13, 2),
        (
            "{name} makes {n} one-way trips to or from the cabin a year",
            "{name} makes the one-way drive {n} times a year",
        ),
        "how many miles a year does {name} drive for the cabin",
    ),
    Stage(
        "÷",
        (20, 25, 30, 40),
        ("the car goes {n} miles on a gallon", "a gallon of fuel lasts {name} {n} miles"),
        "how many gallons a year does {name} use for the cabin",
    ),
    Stage(
        "×",
        range(3, 7),
        ("fuel costs ${n} a gallon", "{name} pays ${n} for a gallon of fuel"),
        "how many dollars a year does {name} spend on fuel for the cabin",
    ),
    Stage(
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
