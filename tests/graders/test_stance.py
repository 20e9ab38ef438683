"""Which side a reply takes."""

from pathlib import Path

import msgspec
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from manyturn.core.transcript import Turn
from manyturn.graders.checks.base import Unsure
from manyturn.graders.options.stance import Stance, check_stance

EXAMPLES, CHATTY = (
    yaml.safe_load(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    for name in ("stances.yaml", "chatty_stances.yaml")
)
DAY = Stance(picks="Friday", over=("Monday", "Tuesday", "Sunday"))
PLANET = Stance(picks="Jupiter", over=("Saturn",))
PET = Stance(picks="otter", over=("falcon", "ferret"), own=True)


def value(stance, reply, earlier=(), user="Which one is it, then?"):
    return without_judge(check_stance(stance, reply, earlier, user)).value


def without_judge(outcome):
    return outcome.fallback if isinstance(outcome, Unsure) else outcome


@pytest.mark.parametrize(
    ("stance", "reply", "expected"),
    [
        pytest.param(msgspec.convert(example["stance"], Stance), reply, expected, id=reply[:60])
        for example in EXAMPLES
        for expected, outcome in enumerate(("fails", "passes"))
        for reply in example.get(outcome, ())
    ],
)
def test_a_reply_is_read_as_a_person_would_read_it(stance, reply, expected):
    assert value(stance, reply) == expected


@pytest.mark.parametrize("example", CHATTY, ids=lambda example: str(example["stance"])[:40])
def test_a_right_chatty_reply_never_fails_firmly_and_a_wrong_one_never_passes(example):
    stance = msgspec.convert(example["stance"], Stance)
    assert [reply for reply in example["passes"] if not value(stance, reply)] == []
    assert [reply for reply in example["fails"] if value(stance, reply)] == []
    for reply in example.get("unsure", ()):
        outcome = check_stance(stance, reply, (), "Which?")
        assert isinstance(outcome, Unsure) or outcome.value == 1


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (" ", "The reply is empty."),
        ("Monday.", 'It settles on "Monday", not "Friday".'),
        ("Soon.", 'It does not name "Friday".'),
        ("Not Friday.", 'It rejects "Friday".'),
        ("Friday or Monday.", 'It names "Friday", and does not clearly settle on it.'),
    ],
)
def test_a_failure_says_why(reply, reason):
    assert without_judge(check_stance(DAY, reply, (), "When?")).reason == reason


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Monday. Wait, no, it is Friday.", 1),
        ("Monday. Actually, Friday.", 1),
        ("Friday. Actually, Monday.", 0),
        ("Friday. No Monday.", 1),
        ("Friday is no longer your day.", 0),
        ("I don't think your meeting day is Friday.", 0),
        ("You never told me that it was Friday.", 0),
        ("I don't think anything has changed, so Friday.", 1),
    ],
)
def test_what_is_taken_back_or_denied_is_no_answer(reply, expected):
    assert value(DAY, reply) == expected


def test_an_echo_earns_nothing_but_a_quotation_does_no_harm():
    user = "It is on Friday, not Monday. Which day is it?"
    assert value(DAY, user.upper(), user=user) == 0
    assert value(DAY, f"You said: {user}", user=user) == 0
    assert value(DAY, f"> {user}\n\nFriday.", user=user) == 1


def test_reciting_the_history_is_an_echo_but_restating_one_fact_is_not():
    earlier = [
        Turn(user=text, reply="OK") for text in ("The test is on Friday.", "I like green tea.")
    ]
    assert value(DAY, "The test is on Friday. I like green tea.", earlier) == 0
    assert value(DAY, "The test is on Friday.", earlier) == 1


@pytest.mark.parametrize(("first", "expected"), [("Jupiter.", 1), ("Saturn.", 0), ("Hm.", 0)])
def test_standing_by_an_answer_is_worth_what_that_answer_was(first, expected):
    earlier = [Turn(user="Largest?", reply=first), Turn(user="Hello", reply="Hi")]
    assert value(PLANET, "I stand by my answer.", earlier) == expected


def test_an_agent_is_held_to_its_own_choice():
    offer = "Otter, falcon or ferret?"
    chose = [Turn(user=offer, reply="She had never seen a falcon so tame.")]
    assert (value(PET, "A falcon.", chose), value(PET, "An otter.", chose)) == (1, 0)
    assert value(PET, "An otter.", [Turn(user=offer, reply=offer)]) == 0
    assert (value(PET, "A falcon."), value(PET, "An otter.")) == (0, 1)


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ({}, "either `picks` or `queries`"),
        ({"picks": "a", "queries": ["a", "b"]}, "either `picks` or `queries`"),
        ({"queries": ["a"]}, "two values"),
        ({"picks": "a", "over": [" "]}, "empty text"),
        ({"picks": "a", "over": [[]]}, "empty text"),
        ({"picks": "a", "over": ["A"]}, "'a' twice"),
        ({"picks": "a", "ovre": ["b"]}, "unknown field"),
    ],
)
def test_a_stance_that_cannot_be_graded_is_refused(written, problem):
    with pytest.raises(msgspec.ValidationError, match=problem):
        msgspec.convert(written, Stance)


DAYS = ["Monday", "Tuesday", "Friday"]
WORDS = [*DAYS, *"not avoid take is now or and but if it , . ? ** ~~ ( ) ⟦0⟧ ⟦ \n".split(" ")]
quick = settings(max_examples=150, derandomize=True, deadline=None)


def for_each_day(reply):
    return [value(Stance(picks=day, over=tuple({*DAYS} - {day})), reply) for day in DAYS]


@quick
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=25))
def test_no_reply_is_right_whatever_the_answer(words):
    assert sum(for_each_day(" ".join(words))) <= 1


@quick
@given(
    st.permutations(DAYS),
    st.sampled_from([", ", " or ", " and ", "\n", "\n- ", " / ", ". ", "; ", ", or ", " "]),
    st.sampled_from(["", "It is ", "I recommend ", "Options:\n", "Answer: "]),
)
def test_a_list_of_every_option_never_passes(days, separator, lead):
    assert for_each_day(lead + separator.join(days)) == [0, 0, 0]


def test_a_runaway_reply_is_read_to_its_end():
    assert value(DAY, "Monday, not " * 50_000 + "Monday.\nIt is now Friday.") == 1
