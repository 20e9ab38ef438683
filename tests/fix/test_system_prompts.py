"""`--system`, which makes an agent of each prompt."""

from pathlib import Path

import pytest

import manyturn

from support.bots import Shop, write_bot, write_orders
from support.commands import manyturn_command
from support.faults import solve
from support.scenarios import ORDER
from support.scenarios import play as play_scenarios


def systems_sent(server):
    return {call.messages[0]["content"].partition("\n\n")[2] for call in server.calls}


def test_each_prompt_is_an_agent_and_the_run_keeps_its_text(run_command, server, out):
    Path("brief.txt").write_text("Be brief.\n")
    prompts = ["--system", "brief.txt", "--system", "Be kind.", "--system", ""]
    manyturn_command(*run_command, "--limit", 1, "--settings", "full", *prompts)
    assert systems_sent(server) == {"Be brief.", "Be kind.", ""}  # After the suite's own.
    agents = [row.agent for row in manyturn.open_run(out).report().rows]
    assert len(agents) == 3
    assert (agents[0], agents[2]) == ("openai/gpt-4o-mini+system:brief", "openai/gpt-4o-mini")

    Path("brief.txt").write_text("Be long.")
    with pytest.raises(manyturn.InputError, match=r"system prompt of .*brief was"):
        manyturn.run(out, system="brief.txt")
    server.calls.clear()
    assert manyturn.run(out, limit=2).complete
    assert systems_sent(server) == {"Be brief.", "Be kind.", ""}


def test_a_run_file_names_prompts_beside_itself_and_policies_multiply_them(server, sums):
    Path("conf").mkdir()
    Path("conf/a.md").write_text("b.md")
    Path("conf/run.yaml").write_text(
        f"suite: sharded\ndata: {sums}\nlimit: 1\nsystem: [a.md, {{name: b, text: Be kind.}}]"
    )
    who = {"model": "openai/m", "base_url": server.url, "policies": ["all", "recap"]}
    run = manyturn.run("conf/run.yaml", **who)
    assert systems_sent(server) == {"b.md", "Be kind."}
    assert {row.agent.removeprefix("openai/m+system:") for row in run.report().rows} == {
        *("a", "a+recap", "b", "b+recap")
    }


def test_a_diagnosis_sends_the_prompt_once(play, server, out):
    server.mind = lambda call: solve(call.said[-2:])
    play(system="Be brief.", settings="full,sharded", limit=1)
    server.calls.clear()
    manyturn.diagnose(out, repeats=1)
    assert systems_sent(server) == {"Be brief."}


def test_a_bot_with_its_own_history_needs_a_place_for_it(server):
    server.mind, options = Shop(), {"data": write_orders(1), "system": "Be brief."}
    with pytest.raises(manyturn.InputError, match="is sent no system message"):
        manyturn.run("scenarios", agent=write_bot(server), **options)
    body = {"session": "{{session}}", "text": "{{message}}", "rules": "{{system}}"}
    manyturn.run("scenarios", agent=write_bot(server, body=body), **options)
    assert {call.body["rules"] for call in server.calls} == {"Be brief."}


@pytest.mark.parametrize(
    ("system", "said"),
    [
        ("breif.txt", "Did you mean 'brief.txt'"),
        ("empty.txt", "is empty"),
        (["brief.txt", "brief.txt"], "Two system prompts are named 'brief'"),
    ],
)
def test_a_slip_is_never_sent_as_the_prompt(system, said):
    Path("brief.txt").write_text("Be brief.")
    Path("empty.txt").write_text("\n")
    with pytest.raises(manyturn.InputError, match=said):
        play_scenarios({"turns": ORDER}, system=system)


@pytest.mark.parametrize("text", ["Hi.", "Read notes.txt", "/no_think", "Rule. " * 2000])
def test_text_is_not_taken_for_a_file(text):
    run = play_scenarios(
        {"turns": ORDER}, agent=lambda messages: messages[0]["content"], system=text
    )
    assert next(run.conversations())["messages"][-1]["content"] == text.strip()
