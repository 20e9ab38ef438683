"""A JSON object, built from facts."""

import json
import re
from collections.abc import Mapping
from random import Random
from typing import Annotated, Any, ClassVar

from msgspec import Meta

from manyturn.core.case import Verdict
from manyturn.core.model import Ask
from manyturn.core.text import shorten
from manyturn.files.shapes import normalise_key
from manyturn.graders.blocks import json_objects, parse_json
from manyturn.graders.numbers import parse_number
from manyturn.suites.sharded.generators.record import record_request
from manyturn.suites.sharded.options import ShardedOptions
from manyturn.suites.sharded.reading import Reading, attempt_if
from manyturn.suites.sharded.task import Grading, Task, Text

_PLACEHOLDER = re.compile(r"string|number|integer|int|str|<[^>]*>|\.\.\.|None|", re.IGNORECASE)


class Record(Task, frozen=True, kw_only=True):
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
        """The last one with most of the keys that were asked for, which a stray snippet lacks."""
        asked = set(map(normalise_key, self.answer))
        objects = [(text, _unwrapped(value)) for text, value in json_objects(reply)]
        filled = [it for it in objects if not _is_template(it[1])]
        candidates = [it for it in filled if 2 * len(asked & _keys(it[1])) > len(asked)] or filled
        return candidates[-1][0] if candidates else None


def _is_template(given: Mapping[Any, Any]) -> bool:
    return all(_PLACEHOLDER.fullmatch(str(value)) for value in given.values())


def _unwrapped(given: dict[Any, Any]) -> dict[Any, Any]:
    """`{"pet": {…}}` holds the same facts."""
    only = next(iter(given.values()))
    return only if len(given) == 1 and isinstance(only, dict) else given


def _keys(given: Mapping[Any, Any]) -> set[str]:
    return {normalise_key(str(key)) for key in given}


def _problems(given: Mapping[Any, Any], expected: Mapping[str, Any]) -> list[str]:
    wanted = {normalise_key(key): value for key, value in expected.items()}
    found = _keys(given)
    problems = [f"{key!r} is missing." for key in expected if normalise_key(key) not in found]
    for key, value in given.items():
        if (folded := normalise_key(str(key))) not in wanted:
            problems.append(f"{shorten(str(key), 40)!r} was not asked for.")
        elif not _same(value, wanted[folded]):
            problems.append(f"{key!r} is {_show(value)}, and should be {_show(wanted[folded])}.")
    return problems[:8]


def _same(given: Any, expected: Any) -> bool:
    """Content counts, and form does not: "rex" is "Rex", and "7" is 7."""
    if not isinstance(given, str | int | float) or (
        isinstance(given, bool) != isinstance(expected, bool)
    ):
        return False
    if isinstance(expected, str | bool):
        return str(given).casefold().split() == str(expected).casefold().split()
    bare = re.fullmatch(r"\s*-?\$?[\d,.]+(?:e[+-]\d+)?\s*", str(given))
    return bool(bare) and parse_number(str(given)) == parse_number(str(expected))


def _show(value: Any) -> str:
    return shorten(
        json.dumps(value, ensure_ascii=False) if isinstance(value, str) else str(value), 40
    )
