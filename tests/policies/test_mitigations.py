"""Mitigations, as policies of a run and as functions for an application."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn

from support.faults import cases_for, faulty, solve
from support.runs import summary

POLICIES = ["recap", "snowball", "drop-replies", "consolidate", "remind", "ask-first"]
IMAGE = {"type": "image_url", "image_url": {"url": "data:,"}}


def chat(*texts):
    roles = ["user", "assistant"] * len(texts)
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


def ranked(run):
    return next(table["rows"] for table in summary(run)["analyses"] if table["name"] == "policies")


def test_policies_are_ranked_by_the_share_of_the_gap_that_they_win_back(play, server):
    server.mind = lambda call: solve(call.said[-2:])
    rows = ranked(play(settings="full,sharded", policies=["all", "remind", "snowball", "recap"]))
    assert [(row["policy"], row["recovered"]) for row in rows] == [
        ("snowball", 1),
        ("recap", 1),
        ("all", None),
        ("remind", 0),
    ]
    low, high = rows[0]["interval"]
    assert 0 < low < 1 <= high
    assert rows[0]["tokens"] > rows[1]["tokens"] > 0 and rows[0]["cost"] > 0


@pytest.mark.parametrize(
    ("cause", "cures"),
    [
        ("own-mistakes", {"drop-replies", "consolidate"}),
        ("fragmentation", {"recap", "snowball", "consolidate"}),
    ],
)
def test_each_fault_has_its_own_cures(tmp_path, cause, cures):
    options = cases_for("sharded", tmp_path, 6)
    run = manyturn.run("sharded", agents=faulty(cause, slip=0), policies=POLICIES, **options)
    assert {row["policy"] for row in ranked(run) if row["mean"] == 1} == cures


@pytest.mark.parametrize("policy", [*POLICIES, "consolidate:model"])
def test_the_function_shows_a_model_just_what_the_policy_did(once, play, server, policy):
    server.mind = lambda call: "Tell me more."
    (played,) = play(settings="sharded", limit=1, policies=policy).conversations()
    rewrite = {"rewrite": lambda prompt: "Tell me more."} if policy.endswith("model") else {}
    assert (
        manyturn.mitigate(played["messages"][:-1], policy, **rewrite) == server.calls[-1].messages
    )


def test_a_bot_with_its_own_memory_can_be_given_a_recap_and_no_more(tmp_path):
    async def goldfish(message):
        return solve([message])

    options = cases_for("sharded", tmp_path, 2)
    assert (
        ranked(manyturn.run("sharded", agents=goldfish, policies=["all", "recap"], **options))[0][
            "mean"
        ]
        == 1
    )
    with pytest.raises(manyturn.InputError, match="keeps its own history"):
        manyturn.run("sharded", agents=goldfish, policies="consolidate", **options)


def test_only_standing_instructions_are_repeated():
    messages = chat("Hello. From now on, reply in French. Must I pay?", "Oui.", "Why?")
    last = manyturn.mitigate(messages, "remind")[-1]["content"]
    assert last == "Why?\n\nRemember what I asked earlier:\n- From now on, reply in French."


def test_pictures_and_the_tool_calls_under_way_are_kept():
    messages = chat([{"type": "text", "text": "This one."}, IMAGE], "Nice.", "Price it.")
    messages += [
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "9"},
    ]
    merged, *rest = manyturn.mitigate(messages, "consolidate")
    assert merged["content"] == [{"type": "text", "text": "- This one.\n- Price it."}, IMAGE]
    assert rest == messages[-2:] == manyturn.mitigate(messages, "drop-replies")[-2:]


@given(st.lists(st.text(min_size=1), max_size=7), st.sampled_from(POLICIES))
def test_nothing_that_the_user_said_is_lost_and_the_input_is_untouched(texts, policy):
    messages = chat(*texts)
    before = copy.deepcopy(messages)
    shown = "".join(message["content"] for message in manyturn.mitigate(messages, policy))
    assert messages == before
    assert all(text in shown for text in texts[::2])


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("at", [0, 1])
def test_a_picture_that_is_sent_without_words_is_kept(policy, at):
    texts = ["What is it?", "A cat."]
    messages = chat(*texts, [IMAGE]) if at else chat([IMAGE], "A cat.", "What is it?")
    assert str(manyturn.mitigate(messages, policy)).count("data:,") == 1
    if policy in ("drop-replies", "consolidate"):
        assert "A cat." not in str(manyturn.mitigate(messages, policy))


@pytest.mark.parametrize("policy", POLICIES)
def test_an_sdks_reply_object_may_be_in_the_history(policy):
    first, reply, last = messages = chat("Book a table.", "Done.", "On Friday.")

    class Reply:
        def model_dump(self, exclude_none):
            return reply

    assert manyturn.mitigate([first, Reply(), last], policy) == manyturn.mitigate(messages, policy)
    with pytest.raises(manyturn.InputError, match="A message is a dict"):
        manyturn.mitigate("Book a table.", policy)
