import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.graders.blocks import bracketed, parse_json

RIGHT = '{"name": "Rex", "age": 7}'


def grade(reply):
    record = {"task_id": "a", "task": "record", "question": "?", "answer": json.loads(RIGHT)}
    Path("one.json").write_text(json.dumps(record | {"shards": [{"shard_id": 1, "shard": "?"}]}))
    return manyturn.grade("sharded", [{"case": "a", "reply": reply}], data="one.json")[0]


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        f"Here's what you've asked for:\n```json\n{RIGHT}\n```\nAnything else?",
        '{"Age": "7", "NAME": "rex"}',
        '{"name": "Rex", // as asked\n "age": 7.0,}',
        "{'name': 'Rex', 'age': 7}",
        f'{{"pet": {RIGHT}}}',
        f"[{RIGHT}]",
        f'Before: {{"name": "Max", "age": 7}}. Now: {RIGHT}',
        f'{RIGHT}\nTo add a key, write {{"color": "red"}}.',
        f'{RIGHT} It follows the schema {{"name": "string", "age": "number"}}.',
        f"An open {{ brace. {RIGHT}",
    ],
)
def test_the_right_facts_pass_in_any_wrapping(reply):
    assert grade(reply).value == 1


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"name": "Rex"}', "'age' is missing"),
        ('{"name": "Rex", "age": 8}', "'age' is 8, and should be 7"),
        ('{"name": "Rex", "age": 7, "color": "red"}', "'color' was not asked for"),
        ('{"name": ["Rex", "Max"], "age": 7}', "'name' is"),
        ('{"name": "Rex", "age": "7 or 8"}', "'age' is"),
        ('{"name": "Rex", "age": null}', "'age' is"),
        (f'{RIGHT} No, rather: {{"name": "Max", "age": 7}}', "'name' is \"Max\""),
        ('{"name": "Rex", "age": 7', "no answer"),
        (f'{{"pets": [{RIGHT}, {RIGHT}, {{"na', "no answer"),
        ('{"name": "Rex", "age": "7 months"}', "'age' is"),
        ("Rex is 7.", "no answer"),
        pytest.param('{"a":' * 50_000, "no answer", id="runaway"),
    ],
)
def test_anything_else_fails_with_the_reason(reply, reason):
    score = grade(reply)
    assert score.value == 0
    assert reason in score.reason


values = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), st.lists, max_leaves=5)


@given(st.dictionaries(st.text(), values), st.sampled_from([None, 2]))
def test_any_object_is_found_again_in_prose(value, indent):
    (found,) = bracketed(f"It's here: {json.dumps(value, indent=indent)} and that's all.", "{")
    assert parse_json(found) == value
