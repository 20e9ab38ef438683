"""Generated requests for one to three calls of a function."""

from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from manyturn.suites.pools import CITIES, COLOURS, PEOPLE, sentence

_ORDINALS = ("first", "second", "third")
_HOW_MANY = ("one", "two", "three")
# By difficulty: the calls, the parameters that differ between them, and those that they share.
_SHAPES = {1: (1, 2, 0), 2: (2, 1, 1), 3: (2, 2, 0), 4: (2, 2, 1), 5: (3, 2, 0), 6: (3, 2, 1)}


class _Parameter(NamedTuple):
    name: str
    values: Sequence[str | int]
    wording: str
    """The words that follow a subject such as "the first booking"."""


class _OfferedFunction(NamedTuple):
    name: str
    description: str
    verb: str
    thing: str
    parameters: tuple[_Parameter, ...]


_CITY = _Parameter("city", CITIES, "is for the city of {}")
_TOOLS = (
    _OfferedFunction(
        "hotel.book",
        "Books a hotel room.",
        "make",
        "booking",
        (
            _CITY,
            _Parameter("nights", range(2, 15), "lasts {} nights"),
            _Parameter("guest", PEOPLE, "is for the guest {}"),
        ),
    ),
    _OfferedFunction(
        "get_forecast",
        "Gets a weather forecast.",
        "get",
        "forecast",
        (
            _CITY,
            _Parameter("days", range(2, 11), "covers {} days"),
            _Parameter("language", ("Dutch", "French", "Greek", "Polish"), "is written in {}"),
        ),
    ),
    _OfferedFunction(
        "send_payment",
        "Sends money to a person.",
        "send",
        "payment",
        (
            _Parameter("recipient", PEOPLE, "goes to {}"),
            _Parameter("amount", range(15, 900), "has the amount {}"),
            _Parameter("currency", ("CHF", "EUR", "GBP", "JPY"), "is in {}"),
        ),
    ),
    _OfferedFunction(
        "shop.order_shirts",
        "Orders shirts.",
        "place",
        "order",
        (
            _Parameter("color", COLOURS, "is for {} shirts"),
            _Parameter("quantity", range(2, 40), "has a quantity of {}"),
            _Parameter("size", range(34, 48, 2), "is in size {}"),
        ),
    ),
    _OfferedFunction(
        "schedule_meeting",
        "Schedules a meeting.",
        "schedule",
        "meeting",
        (
            _Parameter("host", PEOPLE, "is hosted by {}"),
            _Parameter("minutes", range(15, 125, 5), "lasts {} minutes"),
            _Parameter("room", range(101, 400), "is in room {}"),
        ),
    ),
)
_GOALS = (
    "Please {verb} {count} {things}.",
    "I want you to {verb} {count} {things}.",
    "Can you {verb} {count} {things} for me?",
)


def calls_request(random: Random, difficulty: int) -> dict[str, Any]:
    tool = random.choice(_TOOLS)
    count, own, shared = _SHAPES[difficulty]
    parameters = random.sample(tool.parameters, own + shared)
    values = {name: random.sample(pool, count) for name, pool, _ in parameters[:own]}
    values |= {name: [random.choice(pool)] * count for name, pool, _ in parameters[own:]}

    ordinals = [f"{ordinal} " for ordinal in _ORDINALS[:count]] if count > 1 else [""]
    facts = [
        f"the {ordinal}{tool.thing} {wording.format(values[name][call])}"
        for call, ordinal in enumerate(ordinals)
        for name, _, wording in parameters[:own]
    ]
    facts += [
        f"every {tool.thing} {wording.format(values[name][0])}"
        for name, _, wording in parameters[own:]
    ]
    things = tool.thing + "s" * (count > 1)
    goal = random.choice(_GOALS).format(verb=tool.verb, count=_HOW_MANY[count - 1], things=things)
    shards = [goal, *map(sentence, facts)]
    return {
        "function": [_schema(tool, parameters)],
        "fully_specified_question": [[{"role": "user", "content": " ".join(shards)}]],
        "reference_answer": [
            {tool.name: {name: [values[name][call]] for name in values}} for call in range(count)
        ],
        "shards": shards,
    }


def _schema(tool: _OfferedFunction, parameters: Sequence[_Parameter]) -> dict[str, Any]:
    properties = {
        name: {"type": "integer" if isinstance(pool, range) else "string"}
        for name, pool, _ in parameters
    }
    described = {"type": "dict", "properties": properties, "required": list(properties)}
    return {"name": tool.name, "description": tool.description, "parameters": described}
