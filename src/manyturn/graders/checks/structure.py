"""Checks on a reply's JSON and latency."""

import contextlib
import json
import re
from collections.abc import Iterator
from typing import Any

from manyturn.core.case import Verdict
from manyturn.core.text import shorten
from manyturn.files.shapes import Place, Trail, Unquoted, format_trail
from manyturn.graders.blocks import bracketed, unfenced
from manyturn.graders.checks import json_schema
from manyturn.graders.checks.base import PASSED, CheckContext, failed
from manyturn.graders.checks.json_schema import TYPES, is_type_name
from manyturn.graders.checks.patterns import TOO_SLOW
from manyturn.graders.checks.text import plain

_STRICT = json.JSONDecoder(parse_constant=int)  # `int` refuses NaN and Infinity.


def json_shape(shape: Any, context: CheckContext) -> Verdict:
    """Checks the reply's last JSON value, so that a reply cannot pass by offering several."""
    if json_schema.is_schema(shape):
        return _meets_schema(shape, context.reply)
    values = list(_json_values(context.reply))
    if not values:
        return failed("It holds no valid JSON.")
    if shape is True:
        return PASSED
    alike = [value for value in values if type(value) is type(shape)] or values
    problem = mismatch(alike[-1], shape)
    return failed(f"In its JSON, {problem}.") if problem else PASSED


def vet_shape(shape: Any, at: Place) -> Any:
    if shape is not True and not isinstance(shape, dict | list):
        raise at.error(
            f"`json` cannot be {shape!r}. Write `true`, a JSON Schema, or the keys with a type or "
            "a value each: {name: string, paid: true}."
        )
    if isinstance(shape, dict) and json_schema.is_schema(shape):
        json_schema.vet_schema(shape, at)
    return shape


def latency(seconds: float, context: CheckContext) -> Verdict:
    if not all(turn.latency for turn in context.turns):
        return Verdict(None, "The reply was not timed, so `latency` cannot be checked.")
    slowest = max(turn.latency for turn in context.turns)
    if slowest > seconds:
        return failed(f"It took {slowest:.3g} s, and may take {seconds:g}.")
    return PASSED


def _meets_schema(schema: dict[str, Any], reply: str) -> Verdict:
    try:  # A schema may ask for a bare string or number.
        values = [_STRICT.decode(unfenced(reply))]
    except (ValueError, RecursionError):
        values = list(_json_values(reply))
    if not values:
        return failed("It holds no valid JSON.")
    wanted = TYPES.get(str(schema.get("type")), ())
    value = ([value for value in values if type(value) in wanted] or values)[-1]
    if json_schema.is_too_large(value):
        limit = f"{json_schema.MOST_VALUES:,} values, the limit for a schema"
        return Verdict(None, f"Its JSON has over {limit}. Use a shape or a `python` check.")
    try:
        problem = json_schema.violation(value, schema)
    except TOO_SLOW:
        return Verdict(None, json_schema.SLOW_PATTERN)
    except RecursionError:
        return Verdict(None, "The schema's `$ref` goes too deep. Check that it is not a loop.")
    return failed(f"In its JSON, {problem}.") if problem else PASSED


def _json_values(reply: str) -> Iterator[Any]:
    """The reply's JSON values, parsed as strictly as a program would parse them."""
    lines = set(reply.strip().split("\n"))
    for text in _json_texts(reply):
        # Among prose, [1] is a footnote and [ ] a tick box.
        if text in lines or any(sign in text for sign in ',{"\n'):
            with contextlib.suppress(ValueError, RecursionError):
                yield _STRICT.decode(text)


def _json_texts(reply: str) -> Iterator[str]:
    """The bracketed spans. The first may be of any length, while `bracketed` reads only a tail."""
    end = 0
    if opener := re.search(r"[{\[]", reply):
        with contextlib.suppress(ValueError, RecursionError):
            end = _STRICT.raw_decode(reply, opener.start())[1]
            yield reply[opener.start() : end]
    yield from bracketed(reply[end:])


def mismatch(value: Any, shape: Any, trail: Trail = ()) -> str | None:
    """Where a JSON value first differs from a shape, or None if it has that shape."""
    if isinstance(shape, dict) and isinstance(value, dict):
        if missing := [key for key in shape if key not in value]:
            return f"{format_trail((*trail, missing[0]))} is missing"
        parts = [(key, value[key], inner) for key, inner in shape.items()]
    elif isinstance(shape, list) and isinstance(value, list) and _length_fits(value, shape):
        parts = [(index, item, shape[index % len(shape)]) for index, item in enumerate(value)]
    elif _fits(value, shape):
        return None
    else:
        where = format_trail(trail) or "the value"
        return f"{where} is {_shown(value)}, and should be {_shown(shape)}"
    problems = (mismatch(item, inner, (*trail, key)) for key, item, inner in parts)
    return next(filter(None, problems), None)


def _length_fits(items: list[Any], shape: list[Any]) -> bool:
    """Whether the lengths fit. A list of one type allows any length, and other lists their own."""
    return len(items) == len(shape) or (len(shape) == 1 and _only_types(shape[0]))


def _only_types(shape: Any) -> bool:
    if isinstance(shape, dict | list):
        return all(map(_only_types, shape.values() if isinstance(shape, dict) else shape))
    return is_type_name(shape)


def _fits(value: Any, shape: Any) -> bool:
    if is_type_name(shape):
        return type(value) in TYPES[shape]
    if isinstance(shape, str) and isinstance(value, str):
        return plain(value) == plain(shape)
    # A variable or a cell cannot say whether it holds 42 or "42".
    value = Unquoted(value).guess() if value and isinstance(value, str) else value
    shape = Unquoted(shape).guess() if shape and isinstance(shape, str) else shape
    return bool(value == shape) and isinstance(value, bool) == isinstance(shape, bool)


def _shown(value: Any) -> str:
    if is_type_name(value):
        return f"of the type {value}"
    return shorten(json.dumps(value, ensure_ascii=False), 60)
