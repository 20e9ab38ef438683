"""The JSON Schema of a scenario file, with which an editor completes and checks it."""

from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, UnsetType

from manyturn.environments.session import ToolFailure
from manyturn.graders.checks.outcome import ExpectedOutcome
from manyturn.graders.checks.registry import CHECKS
from manyturn.suites.scenarios.records import Lists, WrittenScenario

_ANY_TEXT = ["string", "number", "boolean"]


def scenario_schema() -> dict[str, Any]:
    """The schema, made from the types that the reader uses so that the two cannot drift apart."""
    fields = [
        (name, Annotated[kind.shape, Meta(description=kind.about)] | UnsetType, UNSET)
        for name, kind in CHECKS.items()
    ]
    check = msgspec.defstruct("Check", fields, forbid_unknown_fields=True)
    (scenarios, checks, variables, fail, outcome), parts = msgspec.json.schema_components(
        [
            list[WrittenScenario],
            list[check],  # type: ignore[valid-type]
            list[Lists],
            list[str | ToolFailure],
            ExpectedOutcome,
        ]
    )
    # The reader takes these as they were typed, so their fields have no type of their own.
    parts["WrittenTurn"]["properties"]["expect"] = checks
    parts["WrittenScenario"]["properties"] |= {
        "every_turn": checks,
        "overall": checks,
        "variables": variables,
        "fail": fail,
        "outcome": outcome,
    }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "manyturn scenarios",
        "type": "object",
        "properties": {"$schema": {"type": "string"}, "scenarios": _forgiving(scenarios)},
        "patternProperties": {"^x-": {}},
        "required": ["scenarios"],
        "additionalProperties": False,
        "$defs": _forgiving(parts),
    }


def _forgiving(schema: Any) -> Any:
    """Loosens a schema to match the reader: `007` and `no` may be text, and one item a list."""
    if isinstance(schema, list):
        return list(map(_forgiving, schema))
    if not isinstance(schema, dict):
        return schema
    schema = {key: part if key == "default" else _forgiving(part) for key, part in schema.items()}
    if schema.get("type") == "string":
        return schema | {"type": _ANY_TEXT}
    if schema.get("type") == "array" and "items" in schema:
        about = {"description": schema.pop("description")} if "description" in schema else {}
        return {**about, "anyOf": [schema, schema["items"]]}
    return schema
