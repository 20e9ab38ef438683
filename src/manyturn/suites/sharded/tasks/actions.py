"""Several function calls in one reply, as in the Berkeley Function Calling Leaderboard."""

import json
from collections.abc import Mapping, Sequence
from random import Random
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec
from msgspec import Meta, Struct

from manyturn.core.case import Verdict
from manyturn.core.config import Rules
from manyturn.core.model import Ask
from manyturn.graders.calls import Accepted, Function, find_calls, mismatch, parse_calls
from manyturn.suites.pools import CITIES, COLOURS, PEOPLE, sentence
from manyturn.suites.sharded.task import (
    Grading,
    Reading,
    ReplyType,
    ShardedOptions,
    Task,
    Text,
    unanswered,
)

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


_Filled = Meta(min_length=1)


def _written(accepted: Accepted) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in _first_choices(accepted).items())


def _first_choices(value: Any) -> Any:
    """The first accepted value of each parameter or key. "" accepts that it is left out."""
    if isinstance(value, dict):
        listed = {key: item if isinstance(item, list) else [item] for key, item in value.items()}
        given = {key: [item for item in items if item != ""] for key, items in listed.items()}
        return {key: _first_choices(items[0]) for key, items in given.items() if items}
    return list(map(_first_choices, value)) if isinstance(value, list) else value


class Said(Struct, frozen=True):
    content: Text


class Actions(Task, frozen=True, kw_only=True):
    function: Annotated[list[dict[str, Any]], _Filled]
    fully_specified_question: Annotated[list[Annotated[list[Said], _Filled]], _Filled]
    reference_answer: Annotated[list[dict[str, dict[str, Annotated[list[Any], _Filled]]]], _Filled]

    name = "actions"
    reference = "reference_answer"
    answer_form = "a list of function calls with real values"
    prompts: ClassVar = {
        "system": "You can call these functions:\n$functions\n\n"
        "Reply with nothing but a list of all the calls that the request needs, written like "
        "[name(parameter=value), name(parameter=value)]. If something that you need is missing, "
        "say what it is.",
        "full": "$question",
        "concat": "$shards",
    }

    def __post_init__(self) -> None:
        Task.__post_init__(self)
        try:
            self._expected()
        except KeyError as error:
            raise ValueError(f"'reference_answer' calls {error}, which 'function' lacks") from None
        except msgspec.ValidationError as error:
            raise ValueError(f"each 'function' needs a name and parameters ({error})") from None

    @classmethod
    def generate(cls, random: Random, options: ShardedOptions) -> dict[str, Any]:
        return calls_request(random, options.difficulty or random.randint(1, 6))

    def values(self) -> Mapping[str, str]:
        functions = json.dumps(self.function, ensure_ascii=False)
        return {"functions": functions, "question": self.fully_specified_question[0][0].content}

    def gold_reply(self) -> str:
        calls = (
            f"{function.name}({_written(accepted)})" for function, accepted in self._expected()
        )
        return f"[{', '.join(calls)}]"

    def read(self, reply: str) -> Reading:
        names = [function["name"] for function in self.function]
        if (calls := find_calls(reply, names)) is None:
            return Reading(unanswered(reply), sure=not any(f"{name}(" in reply for name in names))
        try:
            parse_calls(calls)
        except ValueError:  # A syntax error, or a template with blanks.
            return Reading(ReplyType.ANSWER_ATTEMPT, calls, sure=False)
        return Reading(ReplyType.ANSWER_ATTEMPT, calls)

    def extract(self, reply: str, rules: Rules) -> str | None:
        return reply if rules == "paper" else self.read(reply).answer

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        try:
            calls = parse_calls(answer, as_the_paper=grading.rules == "paper")
        except ValueError as error:
            return Verdict(0.0, f"The calls cannot be read: {error}.")
        problem = mismatch(calls, self._expected())
        return Verdict(float(problem is None), problem or "Every call is right.")

    def _expected(self) -> list[tuple[Function, Accepted]]:
        functions = msgspec.convert(self.function, list[Function])
        by_name = {function.name: function for function in functions}
        return [(by_name[name], call[name]) for call in self.reference_answer for name in call]
