"""JSON Schemas in the `json` check: telling one from a shape, vetting it, and applying it."""

import difflib
import functools
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from manyturn.core.text import shorten
from manyturn.files.shapes import Place, Trail, format_trail
from manyturn.graders.checks import patterns

MOST_VALUES = 10_000
"""The largest JSON that is checked, in values. The library takes about 30 µs for each."""
TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "any": (str, int, float, bool, list, dict, type(None)),
}
"""The types that a shape can name, each with its Python types."""
SLOW_PATTERN = f"A pattern in the schema ran for {patterns.REGEX_SECONDS:g} s. Simplify it."

_DRAFT = "https://json-schema.org/draft/2020-12/schema"
_MARKS = {"$schema", "$ref", "$defs"}
_CONTAINERS = {"object", "array"}
_ABOUT_CONTAINERS = set(
    "properties required items prefixItems additionalProperties patternProperties propertyNames "
    "minItems maxItems uniqueItems contains minProperties maxProperties".split()
)
_COMBINERS = ("allOf", "anyOf", "oneOf")
_ANNOTATIONS = set(
    "title description default examples deprecated readOnly writeOnly definitions then else "
    "minContains maxContains contentEncoding contentMediaType contentSchema id".split()
)
# The library checks other formats only if more packages are there, so verdicts would vary.
_FORMATS = ("date", "email", "ipv4", "ipv6", "uuid")


def is_type_name(value: Any) -> bool:
    return isinstance(value, str) and value in TYPES


def is_schema(value: Any) -> bool:
    """Whether the value is a schema. `{type: string}` is a shape, for JSON with a key "type"."""
    if not isinstance(value, dict):
        return False
    if any(not is_type_name(value[key]) for key in value.keys() & _MARKS):
        return True
    if any(isinstance(value.get(key), list) for key in _COMBINERS):
        return True
    kinds = value.get("type")
    if _CONTAINERS & set(map(str, kinds if isinstance(kinds, list) else [kinds])):
        keywords = value.keys() & _ABOUT_CONTAINERS
        return len(value) == 1 or any(not is_type_name(value[key]) for key in keywords)
    # With its `type` missing or misspelt, a schema still shows in its properties.
    properties = value.get("properties")
    if not isinstance(properties, dict) or value.keys() - {"type"} - _ABOUT_CONTAINERS:
        return False
    typed = [isinstance(inner, dict) and "type" in inner for inner in properties.values()]
    return isinstance(value.get("required"), list) or (bool(typed) and all(typed))


def vet_schema(schema: dict[str, Any], at: Place) -> None:
    """Raises an error that names the place of the first fault in the schema."""
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.jsonschema import specification_with

    if (draft := _draft(schema)) is None:
        raise (at / "$schema").error(f"`$schema` names no known draft. Write {_DRAFT}")
    try:
        schema = json.loads(json.dumps(schema, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise at.error(f"the JSON Schema is not JSON ({error}). Quote that value.") from None
    if fault := best_match(draft(draft.META_SCHEMA, registry=Registry()).iter_errors(schema)):
        raise _fault(at, tuple(fault.absolute_path), f"{shorten(fault.message, 200)}. Correct it.")
    root = specification_with(draft.ID_OF(draft.META_SCHEMA)).create_resource(schema)
    known = {*draft.VALIDATORS, *draft.META_SCHEMA.get("properties", ()), *_ANNOTATIONS}
    trails = {id(part): trail for trail, part in _parts(schema)}
    pending = [(root, Registry().resolver_with_root(root))]
    while pending:
        resource, resolver = pending.pop()
        if isinstance(part := resource.contents, dict):
            _vet_part(part, resolver, known, at, trails[id(part)])
            pending += [(sub, resolver.in_subresource(sub)) for sub in resource.subresources()]


def is_too_large(value: Any) -> bool:
    return any(count == MOST_VALUES for count, _ in enumerate(_parts(value)))


def violation(value: Any, schema: dict[str, Any]) -> str | None:
    """How the value breaks the schema, or None. A slow pattern raises `patterns.TOO_SLOW`."""
    from jsonschema.exceptions import best_match
    from referencing import Registry

    # An empty registry fetches nothing. Without `$schema`, a `$ref` to the root keeps our keywords.
    rules = {key: rule for key, rule in schema.items() if key != "$schema"}
    validator = _guarded(_draft(schema))(rules, registry=Registry(), format_checker=_formats())
    if (error := next(validator.iter_errors(value), None)) is None:
        return None
    error = best_match([error])
    where = format_trail(tuple(error.absolute_path)) or "the value"
    return f"{where} breaks the schema: {shorten(error.message, 160)}"


def _vet_part(
    part: dict[str, Any], resolver: Any, known: set[str], at: Place, trail: Trail
) -> None:
    from referencing.exceptions import Unresolvable

    for key in part.keys() & {"$ref", "$dynamicRef"}:
        try:
            resolver.lookup(part[key])
        except (Unresolvable, ValueError):
            problem = f"{part[key]!r} is not in it, and nothing is fetched. Copy it into `$defs`."
            raise _fault(at, (*trail, key), problem) from None
    # The standard ignores a keyword that it does not know, so a misspelt one would pass anything.
    for key in (key for key in part if key not in known and not key.startswith(("x-", "$"))):
        if close := difflib.get_close_matches(key, sorted(known), 1, 0.8):
            raise _fault(at, (*trail, key), f"{key!r} is no keyword. Did you mean {close[0]!r}?")
    if "pattern" in part:
        patterns.vet_patterns([part["pattern"]], _within(at, (*trail, "pattern")))
    patterns.vet_patterns([*part.get("patternProperties", ())], _within(at, trail))


def _within(at: Place, trail: Trail) -> Place:
    return functools.reduce(lambda place, step: place / step, trail, at)


def _fault(at: Place, trail: Trail, problem: str) -> Exception:
    return _within(at, trail).error(f"in the JSON Schema at {format_trail(trail)}, {problem}")


def _parts(value: Any) -> Iterator[tuple[Trail, Any]]:
    """The value and all that it holds, each with its trail."""
    pending: list[tuple[Trail, Any]] = [((), value)]
    while pending:
        trail, part = pending.pop()
        yield trail, part
        if isinstance(part, dict | list):
            inner = part.items() if isinstance(part, dict) else enumerate(part[:MOST_VALUES])
            pending += [((*trail, key), item) for key, item in inner]


def _draft(schema: dict[str, Any]) -> Any:
    """The validator for the schema's draft, or None if that is unknown."""
    from jsonschema.validators import validator_for

    return validator_for({"$schema": str(schema.get("$schema", _DRAFT))}, default=None)


@functools.cache
def _guarded(draft: Any) -> Any:
    """The validator, with a time limit on `pattern` and a `uniqueItems` that is not quadratic."""
    from jsonschema import ValidationError
    from jsonschema.validators import extend

    def pattern(validator: Any, wanted: str, value: Any, schema: Any) -> Iterator[Exception]:
        if isinstance(value, str) and not patterns.search(wanted, value):
            yield ValidationError(f"{shorten(value, 60)!r} does not match {wanted!r}")

    def unique(validator: Any, wanted: bool, value: Any, schema: Any) -> Iterator[Exception]:
        if wanted and isinstance(value, list) and len(set(map(_hashable, value))) < len(value):
            yield ValidationError("it holds an item twice")

    return extend(draft, {"pattern": pattern, "uniqueItems": unique})


def _hashable(value: Any) -> object:
    """A stand-in that is equal where JSON values are: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    if isinstance(value, list):
        return ("list", *map(_hashable, value))
    return ("boolean", value) if isinstance(value, bool) else value


@functools.cache
def _formats() -> Any:
    from jsonschema import FormatChecker

    def is_moment(value: object) -> bool:
        return not isinstance(value, str) or bool(datetime.fromisoformat(value.upper()).tzinfo)

    checker = FormatChecker(_FORMATS)
    checker.checks("date-time", raises=ValueError)(is_moment)
    return checker
