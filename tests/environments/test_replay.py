"""A conversation with tools is resumed, rescored, diagnosed and viewed from its record."""

import asyncio
import json
import re
import signal
from pathlib import Path

import pytest

import manyturn

from support.commands import manyturn_command, start, wait_until
from support.runs import query, set_back_to_unplayed, summary
from support.scenarios import held, play
from support.shop import CANCELLED, SqliteShop, commands, obeying, obeying_model, scenario

REFUNDS = [{"order": "A-1", "amount": 10}, {"order": "A-2", "amount": 10}]
LONG = scenario(
    *("refund A-1, ticket A-1", "cancel A-1, cancel A-1", "refund A-2, lookup A-1"),
    outcome={"changes": CANCELLED | {"refunds": REFUNDS}, "ignore": "*.ticket"},
)


def turns_of(run):
    """Each conversation's calls, with their results and changes."""
    return [[turn["tool_calls"] for turn in each["turns"]] for each in run.conversations()]


def forget_from_turn(folder, turn):
    set_back_to_unplayed(folder)
    query(folder, f"DELETE FROM steps WHERE turn >= {turn - 1}")


@pytest.mark.parametrize("is_model", [True, False])
def test_a_resumed_conversation_has_the_state_that_was_recorded(is_model, server, out):
    asked = []

    def agent(messages, tools):
        asked.append(messages)
        return obeying(messages, tools)

    server.mind = obeying_model
    who = {"models": "openai/m", "base_url": server.url} if is_model else {"agent": agent}
    first = turns_of(play(LONG, settings="multi", out=out, **who))
    forget_from_turn(out, 3)
    asked.clear(), server.calls.clear()
    resumed = play(LONG, settings="multi", out=out, **who)

    assert turns_of(resumed) == first  # The last lookup shows the first ticket's random id.
    assert held(resumed)[0]["score"] == 1
    assert len(asked) + len(server.calls) == (3 if is_model else 1)


def test_a_killed_run_repeats_no_call_and_ends_in_the_same_states(server, out, monkeypatch):
    async def slow(call):
        await asyncio.sleep(0.005)
        return obeying_model(call)

    server.mind = slow
    record = scenario("refund A-1", "cancel A-1, refund A-2", outcome=LONG["outcome"])
    model = {"models": "openai/m", "base_url": server.url, "repeats": 8}
    unbroken, needed = turns_of(play(record, **model)), len(server.calls)
    server.calls.clear()

    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=":")
    flags = ("--model", "openai/m", "--base-url", server.url, "--repeats", 8, "--concurrency", 2)
    with start("run", "scenarios", "--data", "scenarios.json", *flags, "--out", out) as process:
        wait_until(lambda: len(server.calls) > needed / 3)
        process.send_signal(signal.SIGKILL)
        process.communicate()
    ((recorded,),) = query(out, "SELECT count(*) FROM steps WHERE role = 'agent'")
    wait_until(lambda: not server.active)
    server.calls.clear()

    resumed = manyturn.run(out)
    assert 0 < len(server.calls) == needed - recorded
    assert turns_of(resumed) == unbroken
    assert {conversation["score"] for conversation in resumed.conversations()} == {1}


def test_a_conversation_on_a_real_database_starts_again(out):
    record = scenario("cancel A-1", "Thanks.", environment="support.shop:SqliteShop")
    play(record, agent=obeying, settings="multi", out=out)
    forget_from_turn(out, 2)
    resumed = play(record, agent=obeying, settings="multi", out=out)
    assert (held(resumed)[0]["score"], summary(resumed)["restarts"]) == (1, 1)


def test_a_rescore_needs_no_database():
    record = scenario("cancel A-2", environment="support.shop:SqliteShop")
    run = play(record, agent=obeying)
    before, opened = list(run.conversations()), SqliteShop.opened
    assert list(manyturn.rescore(run).conversations()) == before
    assert SqliteShop.opened == opened


def test_a_changed_environment_is_noticed(out, monkeypatch):
    record = scenario("cancel A-1", environment="support.shop:SqliteShop")
    play(record, agent=obeying, out=out)
    monkeypatch.setattr(SqliteShop, "version", 2)
    with pytest.raises(manyturn.InputError, match="environment SqliteShop was"):
        play(record, agent=obeying, out=out)


@pytest.mark.parametrize("policy", ["none", "window:200", "recap", "drop-replies"])
def test_a_policy_changes_what_is_seen_and_not_the_state(policy, server):
    def mind(call):
        call.messages[-1]["content"] = call.messages[-1]["content"].rpartition("\n")[2]
        return obeying_model(call) if len(commands(call.said[-1])) == 1 else "Noted."

    server.mind = mind
    record = scenario("refund A-1", "cancel A-1", "refund A-2", outcome=LONG["outcome"])
    run = play(record, settings="multi", models="openai/m", base_url=server.url, policies=policy)
    assert held(run)[0]["score"] == 1


def forgetting(messages, tools):
    """It acts on the order that the newest message names, or else on the wrong one."""
    text = messages[-1]["content"]
    if "Cancel it" in text and "Cancelled" not in str(messages):
        return tools["cancel"](order=next(iter(re.findall(r"A-\d", text)), "A-2"))
    return "Go on."


def hasty(messages, tools):
    """It acts at once, on the order that was named last."""
    text = messages[-1]["content"]
    if "Cancel" in text and "Cancelled" not in str(messages):
        return tools["cancel"](order=re.findall(r"A-\d", text)[-1])
    return "Go on."


def diagnosed(agent, *messages, **keys):
    run = play(*[scenario(*messages, **keys)] * 6, agent=agent)
    (finding,) = manyturn.diagnose(run, agents=[agent], repeats=2).findings
    assert summary(run)["analyses"][-1]["rows"][0]["wrong_write"] == 6
    return finding.cause, {(point.turn, point.turns) for point in finding.turning_points}


def test_diagnose_tries_its_cures_where_the_wrong_write_was_made():
    messages = ("My order is A-1.", "It is late.", "Cancel it.", "Thanks.", "Bye.")
    assert diagnosed(forgetting, *messages) == ("forgetting", {(3, 5)})


@pytest.mark.parametrize("shop", ["Shop", "SqliteShop"])
def test_diagnose_finds_the_turn_after_which_the_state_is_lost(shop):
    messages = ("Hello.", "Cancel A-2.", "Sorry, I meant A-1.", "Thanks.")
    _, points = diagnosed(hasty, *messages, environment=f"support.shop:{shop}")
    assert points == {(2, 4)}


def test_the_html_report_shows_the_difference_and_the_wrong_write():
    state = {"orders": {"A-1": {"status": "open"}, "A-2": {"status": "open"}}}
    record = scenario("Cancel A-2.", "I meant A-1.", state=state)
    manyturn_command("report", play(record, agent=hasty).path, "--html", "page.html")
    page = Path("page.html").read_text()
    text = " ".join(re.sub("<[^>]+>", " ", page).replace("&#34;", '"').split())
    assert 'Should be Is orders.A-1.status "cancelled" "open"' in text
    assert 'Called cancel {"order": "A-2"} first wrong write' in text
    assert json.dumps({"order": "A-2"}) in text
