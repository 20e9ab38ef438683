"""Requests for a JSON object, with one fact for each key."""

from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from manyturn.suites.pools import CITIES, COLOURS, DAYS, PEOPLE, listed, sentence


class _Field(NamedTuple):
    key: str
    values: Sequence[str | int]
    wordings: tuple[str, ...]


def _field(key: str, values: str | Sequence[str | int], *wordings: str) -> _Field:
    """Wordings name their subject, so that facts make sense in any order."""
    pool = values.split() if isinstance(values, str) else values
    plain = () if key.endswith("s") else ("the {thing}'s {key} is {value}",)
    return _Field(key, pool, (*plain, *wordings))


_NAME = _field("name", PEOPLE, "the {thing} is called {value}")
_COLOUR = _field("color", COLOURS, "the color of the {thing} is {value}")
_CITY = _field("city", CITIES, "the {thing} is in the city of {value}")
_PRICE = _field("price", range(11, 990), "the price of the {thing} is {value}")
_YEAR = _field("year", range(1961, 2024), "the {thing} is from the year {value}")
_OWNER = _field("owner", PEOPLE, "the owner of the {thing} is {value}")
_RATING = _field("rating", range(41, 99), "the {thing} has a rating of {value}")
_DAY = _field("day", DAYS, "the {thing} is on {value}")

_THINGS = {
    "customer": (
        _NAME,
        _field("age", range(18, 90), "the {thing} is {value} years old"),
        _field("city", CITIES, "the {thing} lives in {value}"),
        _field(
            "job",
            "baker dentist farmer lawyer nurse pilot plumber teacher",
            "the {thing}'s job title is {value}",
        ),
        _field(
            "language",
            "Arabic Dutch French Greek Hindi Korean Polish",
            "the {thing} speaks {value}",
        ),
        _field("points", range(100, 999), "the {thing} has {value} points"),
        _field(
            "plan",
            "basic family premium student trial",
            "the plan that the {thing} chose is {value}",
        ),
    ),
    "pet": (
        _field(
            "name",
            "Biscuit Coco Luna Milo Nala Pepper Rocky Toby Ziggy",
            "the {thing} is called {value}",
        ),
        _field(
            "species",
            "cat dog ferret hamster lizard parrot rabbit turtle",
            "the {thing} is a {value}",
        ),
        _field("age", range(2, 17), "the {thing} is {value} years old"),
        _field("weight", range(2, 40), "the {thing} has a weight of {value}"),
        _COLOUR,
        _OWNER,
        _CITY,
    ),
    "car": (
        _field(
            "brand",
            "Audi Fiat Honda Kia Mazda Nissan Skoda Volvo",
            "the brand of the {thing} is {value}",
        ),
        _field("seats", range(2, 10), "the {thing} has {value} seats"),
        _field("mileage", range(120, 999), "the {thing} has a mileage of {value}"),
        _COLOUR,
        _YEAR,
        _OWNER,
        _CITY,
    ),
    "book": (
        _field(
            "title",
            "Afterglow Driftwood Ember Harvest Lantern Monsoon Undertow",
            "the {thing} is titled {value}",
        ),
        _field("author", PEOPLE, "the {thing} was written by {value}"),
        _field("pages", range(90, 900), "the {thing} has {value} pages"),
        _field(
            "genre",
            "biography fantasy history horror mystery poetry travel",
            "the genre of the {thing} is {value}",
        ),
        _YEAR,
        _PRICE,
        _RATING,
    ),
    "product": (
        _field(
            "name",
            "backpack blender kettle lamp mirror pillow toaster",
            "the name of the {thing} is {value}",
        ),
        _field(
            "material",
            "bamboo copper cotton glass leather steel wool",
            "the {thing} is made of {value}",
        ),
        _field("quantity", range(3, 99), "the quantity of the {thing} is {value}"),
        _COLOUR,
        _PRICE,
        _RATING,
        _YEAR,
    ),
    "meeting": (
        _field(
            "topic",
            "budget design hiring marketing pricing safety travel",
            "the {thing} is about {value}",
        ),
        _field("host", PEOPLE, "the {thing} is hosted by {value}"),
        _field("room", range(101, 599), "the {thing} is in room {value}"),
        _field("guests", range(3, 60), "the {thing} has {value} guests"),
        _field("minutes", range(15, 125, 5), "the {thing} lasts {value} minutes"),
        _DAY,
        _CITY,
    ),
}
_GOALS = (
    "Write a JSON object for a {thing}, with only the keys {keys}.",
    "I need a {thing} as a JSON object. Use just the keys {keys}.",
    "Make a JSON object with exactly the keys {keys} to describe a {thing}.",
    "Give me a JSON object about a {thing}. Its only keys are {keys}.",
)


def record_request(random: Random, size: int) -> dict[str, Any]:
    thing = random.choice(list(_THINGS))
    fields = random.sample(_THINGS[thing], size)
    answer = {field.key: random.choice(field.values) for field in fields}
    goal = random.choice(_GOALS).format(thing=thing, keys=listed([f'"{key}"' for key in answer]))
    facts = [
        sentence(
            random.choice(field.wordings).format(
                thing=thing, key=field.key, value=answer[field.key]
            )
        )
        for field in random.sample(fields, size)
    ]
    return {"question": " ".join([goal, *facts]), "answer": answer, "shards": [goal, *facts]}
