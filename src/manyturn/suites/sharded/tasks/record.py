"""A JSON object, built from facts."""

import json
import re
from collections.abc import Mapping, Sequence
from random import Random
from typing import Annotated, Any, ClassVar, NamedTuple

from msgspec import Meta

from manyturn.core.case import Verdict
from manyturn.core.model import Ask
from manyturn.core.text import listed, shorten
from manyturn.files.shapes import normalise_key
from manyturn.graders.blocks import json_objects, parse_json
from manyturn.graders.numbers import parse_number
from manyturn.suites.pools import CITIES, COLOURS, DAYS, PEOPLE, sentence
from manyturn.suites.sharded.task import Grading, Reading, ShardedOptions, Task, Text, attempt_if

_PLACEHOLDER = re.compile(r"string|number|integer|int|str|<[^>]*>|\.\.\.|None|", re.IGNORECASE)


class _RecordField(NamedTuple):
    key: str
    values: Sequence[str | int]
    wordings: tuple[str, ...]


def _field(key: str, values: str | Sequence[str | int], *wordings: str) -> _RecordField:
    """A field. Each of its wordings names the subject, so that facts make sense in any order."""
    pool = values.split() if isinstance(values, str) else values
    plain = () if key.endswith("s") else ("the {thing}'s {key} is {value}",)
    return _RecordField(key, pool, (*plain, *wordings))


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
        sentence(random.choice(wordings).format(thing=thing, key=key, value=answer[key]))
        for key, _, wordings in random.sample(fields, size)
    ]
    return {"question": " ".join([goal, *facts]), "answer": answer, "shards": [goal, *facts]}


class RecordTask(Task, frozen=True, kw_only=True):
    question: Text
    answer: Annotated[dict[str, str | int | float | bool], Meta(min_length=1)]

    name = "record"
    answer_form = "one JSON object with a value for each key"
    prompts: ClassVar = {
        "system": "You are a JSON API. You reply with one line of JSON and no explanation, "
        'for example: {"size": "large", "count": 2}',
        "full": "$question",
        "concat": "$shards",
    }

    @classmethod
    def generate(cls, random: Random, options: ShardedOptions) -> dict[str, Any]:
        return record_request(random, 1 + (options.difficulty or random.randint(1, 6)))

    def read(self, reply: str) -> Reading:
        return attempt_if(self._find_object(reply), reply)

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        text = self._find_object(answer)
        if text is None:
            return Verdict(0.0, "The answer is not a JSON object.")
        problems = _problems(_unwrapped(parse_json(text)), self.answer)
        return Verdict(float(not problems), " ".join(problems) or "Every key and value is right.")

    def _find_object(self, reply: str) -> str | None:
        """The last JSON object with most of the keys asked for, which a stray snippet lacks."""
        asked = set(map(normalise_key, self.answer))
        latest = list(json_objects(reply))[-1000:]  # Only a runaway reply has more.
        objects = [(text, _unwrapped(value)) for text, value in latest]
        filled = [(text, _keys(value)) for text, value in objects if not _is_template(value)]
        matching = [(text, keys) for text, keys in filled if 2 * len(asked & keys) > len(asked)]
        return (matching or filled)[-1][0] if filled else None


def _is_template(given: Mapping[Any, Any]) -> bool:
    return all(_PLACEHOLDER.fullmatch(str(value)) for value in given.values())


def _unwrapped(given: dict[Any, Any]) -> dict[Any, Any]:
    """The inner object of a wrapper such as `{"pet": {…}}`, or else the object itself."""
    only = next(iter(given.values()))
    return only if len(given) == 1 and isinstance(only, dict) else given


def _keys(given: Mapping[Any, Any]) -> set[str]:
    return {normalise_key(str(key)) for key in given}


def _problems(given: Mapping[Any, Any], expected: Mapping[str, Any]) -> list[str]:
    wanted = {normalise_key(key): value for key, value in expected.items()}
    found = _keys(given)
    problems = [f"{key!r} is missing." for key in expected if normalise_key(key) not in found]
    for key, value in given.items():
        if (normalised := normalise_key(str(key))) not in wanted:
            problems.append(f"{shorten(str(key), 40)!r} was not asked for.")
        elif not _same(value, wanted[normalised]):
            problems.append(
                f"{key!r} is {_show(value)}, and should be {_show(wanted[normalised])}."
            )
    return problems[:8]


def _same(given: Any, expected: Any) -> bool:
    """Whether two values agree apart from their form: "rex" is "Rex", and "7" is 7."""
    is_scalar = isinstance(given, str | int | float)
    if not is_scalar or isinstance(given, bool) != isinstance(expected, bool):
        return False
    if isinstance(expected, str | bool):
        return str(given).casefold().split() == str(expected).casefold().split()
    bare = re.fullmatch(r"\s*-?\$?[\d,.]+(?:e[+-]\d+)?\s*", str(given))
    return bool(bare) and parse_number(str(given)) == parse_number(str(expected))


def _show(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value)
    return shorten(text, 40)
