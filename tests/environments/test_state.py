"""A private copy of the state behaves as a deep copy does, and its changes rebuild it."""

import copy
import json
import pickle

from hypothesis import given
from hypothesis import strategies as st

from manyturn.environments.state import (
    apply_changes,
    changes_between,
    decode_changes,
    encode_changes,
    private_copy,
)

KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | st.text("xy", max_size=1),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)
STATES = st.dictionaries(KEYS, VALUES)
WAYS_IN = [
    lambda group: [group[key] for key in group],
    lambda group: list(map(group.get, group)),
    lambda group: list(group.values()),
    lambda group: [value for _, value in group.items()],
    lambda group: list(dict(group).values()),
    lambda group: list({**group}.values()),
    lambda group: list(group.copy().values()),
    lambda group: list(copy.copy(group).values()),
    lambda group: list((group | {}).values()),
    lambda group: list(({} | group).values()),
    lambda group: [group.setdefault(key) for key in group],
    lambda group: [group.pop(key) for key in list(group)],
    lambda group: [group.popitem()[1] for _ in list(group)],
]


def scribble(value, way_in):
    if isinstance(value, dict):
        for inner in way_in(value):
            scribble(inner, way_in)
        value["new"] = []
    elif isinstance(value, list):
        for inner in value:
            scribble(inner, way_in)
        value.append("new")


@given(STATES)
def test_no_way_of_reading_a_copy_reaches_the_shared_state(state):
    before = copy.deepcopy(state)
    for way_in in WAYS_IN:
        lazy, deep = private_copy(state), copy.deepcopy(state)
        scribble(lazy, way_in), scribble(deep, way_in)
        assert state == before
        assert lazy == deep == json.loads(json.dumps(lazy)) == pickle.loads(pickle.dumps(lazy))
        assert apply_changes(state, changes_between(state, lazy)) == deep


@given(STATES, STATES)
def test_stored_changes_lead_from_one_state_to_the_other(first, second):
    before = copy.deepcopy(first)
    stored = encode_changes(list(changes_between(first, second)))
    assert apply_changes(first, decode_changes(stored)) == second
    assert (first, bool(stored)) == (before, first != second)


def test_what_json_lacks_is_stored_as_json_and_changes_only_once():
    live = {"pair": (1, 2), "by_number": {7: "seven"}}
    state = apply_changes({}, changes_between({}, live))
    assert state == {"pair": [1, 2], "by_number": {"7": "seven"}}
    assert not list(changes_between(state, live))
