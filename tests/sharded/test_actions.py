from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn.graders.calls import FunctionCall, find_calls, parse_calls

from support.sharded import grade_one

TYPES = {
    "city": "string",
    "cost": "float",
    "pets": "boolean",
    "days": "array",
    "extra": "dict",
    "note": "string",
}
PROPERTIES = {name: {"type": kind} for name, kind in TYPES.items()}
PROPERTIES["days"]["items"] = {"type": "integer"}
RECORD = {
    "task": "actions",
    "function": [
        {"name": "trip.book", "parameters": {"properties": PROPERTIES, "required": ["city"]}}
    ],
    "fully_specified_question": [[{"role": "user", "content": "?"}]],
    "reference_answer": [
        {"trip.book": {"city": ["Rome", "St. Paul"], "cost": [5.0, ""], "pets": [True, ""]}},
        {
            "trip.book": {
                "city": ["Rome"],
                "days": [[1, 2], ""],
                "extra": [{"bed": ["twin"], "tv": [1, ""]}, ""],
            }
        },
    ],
}
ROME = "trip.book(city='Rome')"


@pytest.mark.parametrize(
    "first",
    [
        'trip.book(city="st paul")',
        "trip.book(city='St. Paul', cost=5)",
        "trip.book(city='St. Paul', pets=true)",
        "trip.book('ignored', city='St. Paul')",
        "trip.book(city='Rome', days=[1, 2], extra={'bed': 'Twin'})",
    ],
)
@pytest.mark.parametrize(
    "frame",
    [
        "[{}, {}]",
        "[{1}, {0}]",
        "{}\n{}",
        "print({})\nprint({}, end='')",
        "First {}, and then [{}].",
    ],
)
def test_right_calls_pass_in_any_order_and_layout(first, frame):
    assert grade_one(RECORD, frame.format(first, ROME)).value == 1


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        ("book(city='Rome')", "should be trip.book"),
        ("trip.book('Rome')", "city is missing"),
        ("trip.book(city='Oslo')", "should be 'Rome'"),
        ("trip.book(city=Rome)", "wrong type"),
        ("trip.book(city='Rome', note='hi')", "note should not be there"),
        ("trip.book(city='St Paul', cost='5')", ""),
        ("trip.book(city='St Paul', pets=1)", ""),
        ("trip.book(city='Rome', days=[2, 1])", ""),
        ("trip.book(city='Rome', extra={'tv': 1})", ""),
        ("trip.book(city='St Paul', cost=2 + 3)", "not a plain value"),
        ("trip.book(city=open('made', 'w'))", "not a plain value"),
        ("trip.book(city=)", "cannot be read"),
        (f"{ROME}, {ROME}", "It makes 3 calls, and should make 2."),
    ],
)
def test_wrong_calls_score_zero_and_are_never_run(first, reason):
    score = grade_one(RECORD, f"[{first}, {ROME}]")
    assert (score.value, reason in score.reason) == (0, True), score.reason
    assert not Path("made").exists()


def test_a_corrected_list_replaces_the_one_before():
    right, wrong = f"[{ROME}, {ROME}]", f"[{ROME}, trip.book(city='Oslo')]"
    assert grade_one(RECORD, f"I had {wrong}. It should be {right}").value == 1
    assert grade_one(RECORD, f"I had {right}. It should be {wrong}").value == 0
    assert grade_one(RECORD, f"I had {right}. It should be [{ROME}]").value == 0
    assert grade_one(RECORD, f"{right} In general: [trip.book(city=...)]").value == 1


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        (f"```\n{ROME}, {ROME}\n```", 1),
        (f"[trip.book(city='St Paul', cost=2 + 3), {ROME}]", 1),
        (f"[trip.book(city='St Paul', pets=true), {ROME}]", 0),
        (f"Here you are: [{ROME}, {ROME}]", 0),
        (f"[trip.book(city=open('made', 'w')), {ROME}]", 0),
    ],
)
def test_the_papers_rule(reply, score):
    assert grade_one(RECORD, reply, rules="paper").value == score


literals = st.recursive(st.integers() | st.text() | st.booleans(), st.lists, max_leaves=4)


@given(st.lists(literals, min_size=1, max_size=3))
def test_any_literals_are_read_back_from_prose(values):
    written = ", ".join(f"a.b(x={value!r})" for value in values)
    found = find_calls(f"It's done, as f(x) shows: [{written}]. That's all.", ["a.b"])
    assert parse_calls(found) == [FunctionCall("a.b", {"x": value}) for value in values]
