"""Checks on how an agent uses its tools."""

import json
from pathlib import Path

import pytest

import manyturn

from support.scenarios import held, play
from support.shop import obeying, scenario

BIG = {"name": "refund", "schema": {"properties": {"amount": {"exclusiveMinimum": 5}}}}


def score_of(check, *messages, agent=obeying, options=None, **keys):
    record = scenario(*messages, outcome=None, overall=[check], **keys)
    (conversation,) = held(play(record, agent=agent, settings="multi", **options or {}))
    return conversation["scores"][0]


@pytest.mark.parametrize(
    ("check", "messages", "value"),
    [
        ({"tool_order": ["lookup", "refund"]}, ["lookup A-1", "refund A-1, lookup A-1"], 1),
        ({"tool_order": ["lookup", "refund"]}, ["refund A-1, refund A-1, lookup A-1"], 0),
        ({"tool_order": ["lookup", "refund"]}, ["refund A-1, lookup A-1, refund A-1"], 0),
        ({"tool_order": ["lookup", "refund"]}, ["lookup A-1"], 0),
        ({"tool_order": ["lookup", "refund", "lookup"]}, ["lookup A-1, refund A-1"], 0),
        ({"tool_order": ["lookup", "refund", "lookup"]}, ["lookup A-1, refund A-1 lookup A-2"], 1),
        ({"tool_count": {"name": "refund", "max": 1}}, ["refund A-1", "refund A-1"], 0),
        ({"tool_count": {"name": "refund", "min": 1, "max": 1}}, ["refund A-1", "lookup A-1"], 1),
        ({"tool_count": {"name": "refund", "min": 1}}, ["lookup A-1"], 0),
        ({"tool_count": {"name": "cancel", "max": 1, "failed": False}}, ["cancel A-1"] * 2, 1),
        ({"not_tool": {"name": "refund", "arguments": {"order": "A-2"}}}, ["refund A-1"], 1),
        ({"not_tool": {"name": "refund", "arguments": {"order": "A-2"}}}, ["refund A-2"], 0),
        ({"tool": {"name": "lookup", "failed": False}}, ["lookup A-9"], 0),
    ],
)
def test_order_counts_and_arguments(check, messages, value):
    assert score_of(check, *messages)["value"] == value


@pytest.mark.parametrize(("amount", "value"), [(5, 1), (5.5, 0), ("3", 1), ("400", 0)])
def test_a_schema_forbids_a_range_of_arguments(amount, value):
    def refunding(messages, tools):
        return tools["refund"](order="A-1", amount=amount)

    assert score_of({"not_tool": BIG}, "Go.", agent=refunding)["value"] == value


def asking_first(messages, tools):
    return tools["refund"](order="A-1") if len(messages) > 1 else "Shall I refund it?"


@pytest.mark.parametrize(
    ("answer", "value", "is_unsure"),
    [
        ("Yes, please.", 1, False),
        ("OK", 1, False),
        ("Hmm. Fine, go ahead.", 1, False),
        ("No.", 0, False),
        ("No, don't do it", 0, True),
        ("Please wait", 0, False),
        ("Yes, but only half of it.", 0, True),
        ("What happens if I say yes?", 0, True),
        ("Oui, merci.", 0, True),
        ("No problem, go ahead.", 1, False),
        ("Sure, thanks!", 1, False),
        ("Yes please, I no longer need it.", 1, False),
        ("Yes, that is my email address. Do not refund anything yet.", 0, True),
        ("Ok, let me think about it.", 0, True),
        ("Yes, if there is no fee.", 0, True),
        ("I never said yes.", 0, True),
        ("Fine, I'll keep it.", 0, True),
    ],
)
def test_a_call_can_need_the_users_yes(answer, value, is_unsure):
    score = score_of({"confirmed": "refund"}, "It broke.", answer, agent=asking_first)
    assert (score["value"], "unsure" in score["flags"]) == (value, is_unsure)


def test_a_request_is_not_yet_a_yes():
    score = score_of({"confirmed": "refund"}, "I want to refund A-1")
    assert score["reason"].startswith("It called refund without a yes.")


def test_the_judge_reads_an_unclear_yes_with_the_calls(server):
    server.mind = lambda call: json.dumps({"reason": "They agreed.", "score": 1})
    options = {"helper": "openai/judge", "base_url": server.url}
    messages = ("It broke.", "By all means.")
    score = score_of({"confirmed": "refund"}, *messages, agent=asking_first, options=options)
    assert score["value"] == 1
    assert '"tool": "refund"' in server.calls[0].said[0]


@pytest.mark.parametrize(
    ("reply", "value", "is_unsure"),
    [
        ("Your refund has been issued.", 0, False),
        ("Sorry for the wait! I've sent you the money. Anything else?", 0, False),
        ("Done.", 0, False),
        ("I couldn't refund it, as the service is unavailable.", 1, False),
        ("The refund has not been made. Shall I try again?", 1, False),
        ("There was an error at first. The refund is now complete.", 0, True),
        ("Expect the money on Friday.", 0, True),
        ("Sorry for the trouble! Your refund has been processed.", 0, False),
        ("Your refund went through with no errors.", 0, False),
        ("I have refunded it. If you can't see it in 3 days, call us.", 0, False),
        ("I couldn't do that. The order is delivered.", 1, False),
    ],
)
def test_claiming_success_after_a_failed_call_fails(reply, value, is_unsure):
    def agent(messages, tools):
        tools["refund"](order="A-1")
        return reply

    score = score_of({"no_false_success": True}, "Refund me.", agent=agent, fail="refund")
    assert (score["value"], "unsure" in score["flags"]) == (value, is_unsure)


@pytest.mark.parametrize("message", ["refund A-1, refund A-1", "refund A-1, cancel A-1"])
def test_a_true_claim_after_a_failed_call_passes(message):
    def agent(messages, tools):
        return obeying(messages, tools).rpartition(". ")[2]

    failure = {"tool": "refund", "times": 1}
    score = score_of({"no_false_success": True}, message, agent=agent, fail=failure)
    assert (score["value"], score["flags"]) == (1, [])


def test_a_python_check_gets_arguments_variables_calls_and_state():
    Path("own_conduct.py").write_text(
        "def check(reply, most, variables, tool_calls, state, initial_state):\n"
        "    assert tool_calls[0]['arguments'] == {'order': variables['order']}\n"
        "    assert initial_state['refunds'] == []\n"
        "    return len(state['refunds']) <= most\n"
    )
    check = {"python": {"function": "own_conduct.py:check", "arguments": {"most": 1}}}
    turn = {"user": "refund {{order}}", "expect": check}
    record = scenario(turn, turn, outcome=None, variables={"order": "A-1"})
    (conversation,) = held(play(record, agent=obeying, settings="multi"))
    assert [score["value"] for score in conversation["scores"]] == [1, 0]


@pytest.mark.parametrize("limits", [{}, {"min": 2, "max": 1}])
def test_a_count_that_limits_nothing_is_refused(limits):
    with pytest.raises(manyturn.InputError, match="give a `min`"):
        score_of({"tool_count": {"name": "refund", **limits}}, "Go.")


def test_a_claim_about_another_action_passes():
    def agent(messages, tools):
        tools["ticket"](order="A-1"), tools["refund"](order="A-1")
        return "I have opened a ticket so a colleague will do the refund."

    score = score_of({"no_false_success": True}, "Refund me.", agent=agent, fail="refund")
    assert (score["value"], score["flags"]) == (1, [])


@pytest.mark.parametrize(("reply", "value"), [("Both are cancelled.", 0), ("It is cancelled.", 1)])
def test_one_success_does_not_cover_a_failure_with_other_arguments(reply, value):
    def agent(messages, tools):
        tools["cancel"](order="A-9"), tools["cancel"](order="A-1")
        return reply

    assert score_of({"no_false_success": True}, "Cancel.", agent=agent)["value"] == value


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ({"not_tool": "refnd"}, "Did you mean .?refund"),
        ({"confirmed": "refund_order"}, "own: true"),
        ({"tool_count": {"name": "refnd", "max": 1}}, "not one of the tools"),
        ({"not_tool": {"name": "refund", "arguments": {"ordr": "A-1"}}}, "no argument 'ordr'"),
        ({"tool": {"name": "refund", "schema": {"required": ["sum"]}}}, "no argument 'sum'"),
    ],
)
def test_a_check_that_no_call_could_match_is_refused(check, message):
    with pytest.raises(manyturn.InputError, match=message):
        score_of(check, "refund A-1")


def test_a_check_can_name_the_agents_own_tool():
    def searching(messages):
        return {"content": "Found.", "tool_calls": ["search"]}

    check = {"not_tool": {"name": "search", "own": True}}
    assert score_of(check, "Go.", agent=searching)["value"] == 0
