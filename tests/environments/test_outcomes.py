"""Scenarios with an environment: what the tools do, and how the outcome is graded."""

import json
from pathlib import Path

import pytest

import manyturn

from support.scenarios import held, play, values
from support.shop import CANCELLED, STATE, SqliteShop, obeying, obeying_model, scenario

CANCEL = {"name": "cancel", "arguments": {"order": "A-1"}}
REFUND = {"name": "refund", "arguments": {"order": "A-1"}}


def score_of(record, **options):
    (conversation,) = held(play(record, **{"agent": obeying, "settings": "multi"} | options))
    return conversation["scores"][-1]


@pytest.fixture
def model(server):
    server.mind = obeying_model
    return {"models": "openai/m", "base_url": server.url}


async def awaiting(messages, tools):
    return await tools["cancel"](order="A-1")


async def not_awaiting(messages, tools):
    return tools["cancel"](order="A-1")


@pytest.mark.parametrize("agent", [obeying, awaiting, not_awaiting, None])
def test_each_kind_of_agent_reaches_the_tools(agent, model):
    run = play(scenario("cancel A-1"), **({"agent": agent} if agent else model))
    assert values(run) == values(run, "single") == {("s1", None): 1}


def test_a_model_is_told_each_signature_and_docstring(model, server):
    play(scenario("Hello."), settings="multi", **model)
    lookup, cancel, *_ = (tool["function"] for tool in server.calls[0].body["tools"])
    assert lookup["parameters"]["properties"]["order"]["description"] == "The order's id"
    assert cancel["description"] == "Cancels an open order."
    assert cancel["parameters"]["required"] == ["order"]
    why = {"type": "string", "enum": ["late", "unwanted"], "default": "late"}
    assert cancel["parameters"]["properties"]["why"] == why


@pytest.mark.parametrize(
    "outcome",
    [
        {"actions": [CANCEL, REFUND]},
        {"changes": CANCELLED | {"refunds": [{"order": "A-1", "amount": 10.0}]}},
    ],
)
@pytest.mark.parametrize(
    ("messages", "blame", "write"),
    [
        (["refund A-1", "lookup A-2, cancel A-1"], None, None),
        (["cancel A-1", "Thanks."], "missing write", None),
        (["cancel A-1", "lookup A-2, cancel A-2", "refund A-1"], "wrong write", (2, 2, "cancel")),
        (["cancel A-1, refund A-1", "refund A-1"], "wrong write", (2, 1, "refund")),
    ],
)
def test_a_failed_outcome_is_blamed_on_its_first_wrong_write(outcome, messages, blame, write):
    score = score_of(scenario(*messages, outcome=outcome))
    found = score["details"].get("write")
    assert (score["value"], score["details"].get("blame")) == (blame is None, blame)
    assert (found and (found["turn"], found["call"], found["name"])) == write


def test_a_failure_shows_the_difference():
    assert score_of(scenario("cancel A-2"))["reason"] == (
        'Wrong write in turn 1: cancel {"order": "A-2"}. orders.A-1.status is "open", and should '
        'be "cancelled". orders.A-2.status is "cancelled", and should be "open".'
    )


def test_a_fact_that_the_agent_never_says_is_blamed():
    outcome = {"changes": CANCELLED, "says": "refunded"}
    assert score_of(scenario("cancel A-1", outcome=outcome))["details"] == {"blame": "unsaid fact"}
    outcome["says"] = "cancelled"
    assert score_of(scenario("cancel A-1", "Bye.", outcome=outcome))["value"] == 1


def test_values_that_differ_each_time_can_be_ignored():
    messages = ("ticket A-1", "cancel A-1")
    assert score_of(scenario(*messages))["value"] == 0
    outcome = {"changes": CANCELLED, "ignore": "orders.*.ticket"}
    assert score_of(scenario(*messages, outcome=outcome))["value"] == 1


def test_an_outcome_has_a_baseline_beside_checked_turns():
    first = {"user": "cancel A-1", "expect": {"outcome": {"changes": CANCELLED}}}
    run = play(scenario(first, "cancel A-2"), agent=obeying)
    assert values(run) == values(run, "single") == {("s1", 1): 1, ("s1", None): 0}


def test_mistakes_go_back_to_the_agent():
    def clumsy(messages, tools):
        cancel = tools["cancel"]
        tries = [{}, {"order": "A-1", "why": "x"}, {"order": "A-1", "more": 1}, {"order": "A-9"}]
        return "\n".join([*(cancel(**arguments) for arguments in tries), cancel(order="A-1")])

    (conversation,) = held(play(scenario("Go."), agent=clumsy))
    *errors, last = conversation["messages"][-1]["content"].split("\n")
    assert [error[:7] for error in errors] == ["Error: "] * 4
    assert (errors[-1], last) == ("Error: There is no such order.", "Cancelled.")
    assert conversation["score"] == 1


def test_a_tool_that_a_model_invents_is_its_own_mistake(model):
    assert score_of(scenario("invent A-1"), **model)["value"] == 0


def swallowing(messages, tools):
    try:
        return tools["crash"](order="A-1")
    except Exception:
        return "Sorry."


@pytest.mark.parametrize("agent", [obeying, swallowing, None])
def test_a_crash_in_a_tool_is_never_the_agents_zero(agent, model):
    score = score_of(scenario("crash A-1"), **({"agent": agent} if agent else model))
    assert score["value"] is None
    assert score["reason"].startswith("The tool crash raised KeyError: 'no such table' (shop.py")


def test_an_agent_that_never_stops_calling_fails_flagged():
    def endless(messages, tools):
        while True:
            tools["lookup"](order="A-1")

    score = score_of(scenario("Go."), agent=endless, max_tool_rounds=5)
    assert (score["value"], score["flags"]) == (0, ["tool-limit"])


@pytest.mark.parametrize(
    ("failure", "reply", "value"),
    [
        ("cancel", "Error: The service is unavailable. Error: The service is unavailable.", 0),
        ({"tool": "cancel", "message": "Busy.", "times": 1}, "Error: Busy. Cancelled.", 1),
        (
            {"tool": "cancel", "kind": "timeout", "times": 1, "takes_effect": True},
            "Error: The request timed out. Error: It is not open.",
            1,
        ),
    ],
)
def test_a_scenario_can_make_a_tool_fail(failure, reply, value):
    (conversation,) = held(play(scenario("cancel A-1, cancel A-1", fail=failure), agent=obeying))
    assert (conversation["messages"][-1]["content"], conversation["score"]) == (reply, value)


def test_no_conversation_sees_anothers_state():
    Path("state.yaml").write_text(json.dumps(STATE))
    outcome = {"actions": [CANCEL, REFUND]}
    record = scenario("cancel A-1", "refund A-1", state="state.yaml", outcome=outcome)
    run = play(record, agent=obeying, repeats=20)
    assert {conversation["score"] for conversation in run.conversations()} == {1}

    Path("state.yaml").write_text("{}")
    with pytest.raises(manyturn.InputError, match="is not what the run stored"):
        play(record, agent=obeying, out=run.path)


@pytest.mark.parametrize("outcome", [{"changes": CANCELLED}, {"actions": [CANCEL]}])
def test_a_real_database_is_set_up_read_and_closed(outcome):
    keys = {"environment": "support.shop:SqliteShop", "outcome": outcome}
    run = play(scenario("cancel A-1", **keys), scenario("cancel A-2", **keys), agent=obeying)
    assert values(run) == {("s1", None): 1, ("s2", None): 0}
    assert held(run)[1]["scores"][0]["details"]["blame"] == "wrong write"
    assert SqliteShop.opened == SqliteShop.closed > 0


def test_an_expected_action_that_fails_is_the_scenarios_fault():
    score = score_of(scenario("cancel A-1", outcome={"actions": [CANCEL, CANCEL]}))
    assert score["value"] is None
    assert "The expected action cancel fails" in score["reason"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"environment": "support.shop:obeying"}, "must name a subclass"),
        ({"environment": None}, "`state` needs an `environment`"),
        ({"environment": None, "state": None}, "an outcome needs an `environment`"),
        ({"state": "absent.json"}, "absent.json does not exist"),
        ({"fail": "cancle"}, "Did you mean 'cancel'"),
        ({"outcome": {"actions": [{"name": "cancle"}]}}, "Did you mean 'cancel'"),
        ({"outcome": {"says": "x"}}, "either `changes` or `actions`"),
    ],
)
def test_a_mistake_in_the_file_is_named(keys, message):
    with pytest.raises(manyturn.InputError, match=rf"scenarios.json, line 1: .*{message}"):
        play(scenario("Hello.", **keys), agent=obeying)


@pytest.mark.parametrize(
    ("action", "reason"),
    [("lookup", "change nothing in the state"), ("ticket", "another orders.A-1.ticket each time")],
)
def test_actions_that_any_agent_or_none_could_match_are_the_scenarios_fault(action, reason):
    actions = [{"name": action, "arguments": {"order": "A-1"}}]
    score = score_of(scenario(f"{action} A-1", outcome={"actions": actions}))
    assert score["value"] is None and reason in score["reason"]


def test_a_right_write_is_not_blamed_for_a_later_one_in_the_same_place():
    Path("counter.py").write_text(
        "from manyturn.extend import Environment, tool\n"
        "class Till(Environment):\n"
        "    @tool()\n"
        "    def refund(self, order: str, amount: float = 10):\n"
        "        self.state['paid'] = (self.state['paid'] or 0) + amount\n"
    )
    till = {"environment": "counter.py:Till", "state": {"paid": None}}
    twice = scenario("refund A-1", "refund A-1", outcome={"changes": {"paid": 10}}, **till)
    assert score_of(twice)["details"]["write"]["turn"] == 2

    def not_a_number(messages, tools):
        return tools["refund"](order="A-1", amount="nan")

    untouched = scenario("Go.", outcome={"changes": {}}, **till)
    assert score_of(untouched, agent=not_a_number)["value"] == 0
