"""`diagnose` and `shrink` on imported chats, with an agent that is named."""

import json
import re
from pathlib import Path

import pytest

import manyturn

from support.commands import manyturn_command
from support.dialogues import with_judge
from support.server import completion

QUESTION = "Where is it?"


def logged(number, **keys):
    """A chat in which the bot looked an order up, and then lost track of it."""
    order = f"A-{number}"
    function = {"name": "lookup", "arguments": json.dumps({"order": order, "bin": "1e3"})}
    messages = [
        {"role": "system", "content": "You work in a shop."},
        {"role": "user", "content": f"My order is {order}."},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": function}]},
        {"role": "tool", "tool_call_id": "c", "content": "Shipped."},
        {"role": "assistant", "content": "Noted."},
    ]
    for text, reply in [("Nice day.", "Noted."), ("I like tea.", "Noted."), (QUESTION, "Which?")]:
        messages += [{"role": "user", "content": text}, {"role": "assistant", "content": reply}]
    return {"id": f"chat-{number}", "messages": messages, **keys}


def imported(*chats, checks="every_turn: [not_contains: Which]"):
    Path("log.jsonl").write_text("\n".join(map(json.dumps, chats)))
    Path("checks.yaml").write_text(checks or "")
    return manyturn.import_logs("log.jsonl", "run", checks=checks and "checks.yaml")


def order_in(messages, reach):
    said = [message["content"] for message in messages if message["role"] == "user"]
    return QUESTION in said[-1] and (re.findall(r"A-\d+", " ".join(said[-reach:])) or ["?"])[0]


def remembering(reach, suffix=""):
    """An agent that sees only so many of the user's messages."""

    def agent(messages, tools):
        if not (order := order_in(messages, reach)):
            return "Noted."
        return "Which?" if order == "?" else tools["lookup"](order=order + suffix, bin="1e3")

    return agent


def forgetful_model(call):
    if call.messages[-1]["role"] == "tool":
        return call.messages[-1]["content"]
    if not (order := order_in(call.messages, 2)) or order == "?":
        return "Which?" if order else "Noted."
    function = {"name": "lookup", "arguments": f'{{"bin":"1e3", "order":"{order}"}}'}
    return completion(None, "tool_calls", tool_calls=[{"id": "c", "function": function}])


@pytest.mark.slow
def test_logged_failures_are_diagnosed_with_a_model_whose_calls_the_log_answers(server):
    run, server.mind = imported(*map(logged, range(6))), forgetful_model
    before = run.report().rows
    model = ["--model", "openai/gpt-4o-mini", "--base-url", server.url]
    command = ["diagnose", "run", *model, "--repeats", 1]
    assert "experiments to play" in manyturn_command(*command, "--estimate").stdout
    assert not server.calls
    manyturn_command(*command, "--budget", "0.0001", status=3)
    said = " ".join(manyturn_command(*command).stdout.split())
    assert "6 failed over turns and passed in one message" in said and ": forgetting" in said
    results = [call.messages[-1] for call in server.calls if call.messages[-1]["role"] == "tool"]
    assert {message["content"] for message in results} == {"Shipped."}
    calls = len(server.calls)
    (finding,) = json.loads(manyturn_command(*command, "--json").stdout)["findings"]
    assert len(server.calls) == calls and run.report().rows == before
    assert finding["example"] in [each["id"] for each in run.conversations()]
    manyturn_command("report", "run", "--html", "report.html")
    assert ": forgetting" in Path("report.html").read_text()


def test_logged_failures_get_a_baseline_and_a_cause():
    found = manyturn.diagnose(
        imported(*map(logged, range(6))).path, agent=remembering(2), repeats=1
    )
    assert (found.recurrence[0].recurred, found.findings[0].cause) == (6, "forgetting")


def test_a_logged_chat_is_shrunk_with_its_tools_and_system_message():
    agent = remembering(1)
    found = manyturn.shrink(
        imported(logged(1)).path, conversation="chat-1", out="s.yaml", agent=agent
    )
    assert found.turns == [1, 4]
    single, multi = manyturn.run("scenarios", data="s.yaml", agent=agent).conversations()
    assert single["messages"][0]["content"] == "You work in a shop."
    assert [each["messages"][-1]["content"] for each in (single, multi)] == ["Shipped.", "Which?"]


def test_a_failure_that_does_not_recur_is_said_so(server):
    imported(logged(1))
    server.mind = lambda call: "On its way."
    model = ["--model", "openai/test", "--base-url", server.url]
    shrinking = ["shrink", "run", "--conversation", "chat-1", "--out", "s.yaml"]
    for command, status in [(["diagnose", "run"], 0), (shrinking, 3)]:
        said = manyturn_command(*command, *model, status=status).stdout
        assert "does not recur with this agent" in " ".join(said.split())


def test_a_call_that_the_log_cannot_answer_is_never_a_zero():
    run = imported(logged(1), checks="overall: [contains: Shipped]")
    agent = remembering(9, suffix="0")
    found = manyturn.diagnose(run.path, agent=agent, repeats=2)
    (recurrence,) = found.recurrence
    assert (found.complete, recurrence.unscored, recurrence.unanswered) == (True, 1, 4)
    shrunk = manyturn.shrink(run.path, conversation="chat-1", out="s.yaml", agent=agent)
    assert shrunk.outcome == "unscored" and '"A-10"' in shrunk.why_unscored


def test_a_listed_error_counts_as_a_failed_call():
    def agent(messages, tools):
        tools["refund"](order="A-1")
        return "I have refunded your order."

    result = {"arguments": {"order": "A-1"}, "result": "No.", "failed": True}
    turn = {"user": "Refund A-1.", "expect": [{"no_false_success": True}]}
    scenario = {"id": "a", "tools": [{"name": "refund", "results": [result]}], "turns": [turn]}
    Path("s.json").write_text(json.dumps(scenario))
    rows = manyturn.run("scenarios", data="s.json", agent=agent).report().rows
    assert {row.mean for row in rows} == {0}


def test_a_bad_rating_alone_is_not_enough_and_nor_is_no_agent():
    run = imported(logged(1, rating="down"), checks=None)
    with pytest.raises(manyturn.InputError, match="Name one, as in --model"):
        manyturn.diagnose(run.path)
    needed = r"rated 1 chat badly.*needs a check or a judge"
    with pytest.raises(manyturn.InputError, match=needed):
        manyturn.diagnose(run.path, agent=remembering(1))
    with pytest.raises(manyturn.InputError, match=needed):
        manyturn.shrink(run.path, conversation="chat-1", out="s.yaml", agent=remembering(1))


@pytest.mark.slow
def test_a_judge_can_stand_in_for_checks(server):
    server.mind = with_judge(forgetful_model, lambda shown: int("Which" not in str(shown)))
    run = imported(logged(1, rating="down"), checks=None)
    manyturn.rescore(run.path, helper="openai/judge", base_url=server.url)
    model = {"model": "openai/test", "base_url": server.url}
    found = manyturn.shrink(run.path, conversation="chat-1", out="s.yaml", **model)
    assert (found.outcome, found.turns[0::2]) == ("shrunk", [1, 4])
    assert "--helper openai/judge" in found.command
