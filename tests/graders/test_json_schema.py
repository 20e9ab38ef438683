"""JSON Schemas in the `json` check."""

import json
from pathlib import Path

import pytest

import manyturn

ORDER = {
    "type": "object",
    "required": ["id"],
    "additionalProperties": False,
    "properties": {
        "id": {"type": "string", "pattern": "^A-"},
        "total": {"$ref": "#/$defs/amount"},
        "tags": {"type": "array", "uniqueItems": True},
        "at": {"type": "string", "format": "date-time"},
    },
    "$defs": {"amount": {"type": "number", "minimum": 0}},
}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


def grade(written, reply):
    """Grades by a scenario file whose `json` check starts on line 6."""
    value = written if isinstance(written, str) else json.dumps(written)
    head = "scenarios:\n  - id: a\n    turns:\n      - user: Hi\n        expect:\n"
    Path("s.yaml").write_text(f"{head}          - json: {value}\n")
    return manyturn.grade("scenarios", [{"case": "a", "reply": reply}], data="s.yaml")[0]


@pytest.mark.parametrize(
    ("schema", "reply", "score"),
    [
        (ORDER, 'See [1]:\n```json\n{"id": "A-1", "total": 2.5, "tags": [1, true]}\n```', 1),
        (ORDER, '{"id": "A-1", "at": "2025-03-03T09:00:00Z"}', 1),
        (ORDER, '{"id": "A-1", "at": "Monday"}', 0),
        (ORDER, '{"id": "B-1"}', 0),
        (ORDER, '{"id": "A-1", "total": -1}', 0),
        (ORDER, '{"id": "A-1", "tags": [{"a": 1}, {"a": 1.0}]}', 0),
        (ORDER, '{"id": "A-1", "more": 1}', 0),
        (ORDER, '{"id": "A-1"} or rather {"id": 7}', 0),
        (ORDER, "No JSON here.", 0),
        ("{type: array, minItems: 2, items: {type: [integer, 'null']}}", "[1, null]", 1),
        ("{type: array, minItems: 2}", "[1]", 0),
        ({"$schema": DRAFT_7, "type": "integer"}, "42", 1),
        ({"$schema": DRAFT_7, "items": [{"type": "string"}]}, "[1, 2]", 0),
        ({"$ref": "#"}, "{}", None),
        ({"type": "array"}, json.dumps([0] * 20_000), None),
        # These are shapes, for JSON that has such keys.
        ({"type": "string"}, '{"type": "cat"}', 1),
        ({"type": "object", "name": "string"}, '{"type": {}, "name": "x"}', 1),
        ({"type": "Feature", "properties": {"a": "string"}}, '{"type": "Feature"}', 0),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_schema_tells_right_from_wrong(schema, reply, score):
    assert grade(schema, reply).value == score


def test_the_reason_names_the_place():
    assert "total breaks the schema" in grade(ORDER, '{"id": "A-1", "total": -1}').reason


def test_a_shape_reads_json_of_any_length():
    reply = json.dumps([{"a": "x"}, *[{"a": 1}] * 30_000])
    assert grade([{"a": "any"}], reply).value == 1
    assert grade([{"a": "integer"}], reply).value == 0


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ("{type: text}", "properties.a.type"),
        ("{type: integer, minimun: 1}", "Did you mean 'minimum'"),
        ("{pattern: '(a'}", "not a regular expression"),
        ("{$ref: '#/$defs/absent'}", "is not in it"),
    ],
)
def test_a_bad_schema_is_refused_with_its_line(rule, complaint):
    lines = ["", "type: object", "properties:", f"  a: {rule}"]
    with pytest.raises(manyturn.InputError, match=f"s.yaml, line 9: .*{complaint}"):
        grade(f"\n{' ' * 14}".join(lines), "{}")


def test_a_remote_reference_is_refused_and_not_fetched(server):
    with pytest.raises(manyturn.InputError, match="nothing is fetched"):
        grade({"$ref": f"{server.url}/order.json"}, "{}")
    assert not server.calls
