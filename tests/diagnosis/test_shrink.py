"""`shrink`, against agents whose failure needs known turns."""

import asyncio
import json
import shlex
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.diagnosis.shrink_search import minimise

from support import shop
from support.commands import manyturn_command
from support.faults import cases_for, faulty
from support.planted import QUESTION, buggy, failed_id, failed_run, planted_chat, trial

SAID = [
    "Hello. My locker's code is 4711.",
    "Nice day.",
    "Please be brief. Thanks.",
    f"Well. {QUESTION}",
]
TRIGGERS = ["Please be brief."]
KEPT = ["My locker's code is 4711.", "Please be brief.", QUESTION]

SUITE = f"""
from manyturn.extend import Case, ScorePlan, Suite, named_check, register_suite

@register_suite
class Lockers(Suite[Case]):
    name, case_type, settings, baseline = "lockers", Case, ("single", "apart"), "single"

    def load(self):
        return [Case(id="one", task="lockers")]

    async def play(self, case, chat):
        *earlier, last = {SAID!r}
        for text in earlier * (chat.setting == "apart"):
            if "brief" in text:
                await chat.insert(text, "Will do.", kind="filler")
            else:
                await chat.say(text, kind="fact")
        await chat.say(last if chat.setting == "apart" else earlier[0] + last)

    def plan_scores(self, case, transcript):
        return [ScorePlan(transcript.turns[-1:], [named_check("contains", "4711")])]
"""
LOCKER_BOT = f"from support.planted import buggy\nreply = buggy({TRIGGERS})\n"


def scores_of(file, agent):
    run = manyturn.run("scenarios", data=file, agent=agent, out=f"{file}.run")
    return {row.setting: row.mean for row in run.report().rows}


@given(st.integers(1, 60).flatmap(lambda n: st.tuples(st.just(n), st.sets(st.integers(0, n - 1)))))
def test_minimising_leaves_just_the_parts_that_are_needed(problem):
    size, needed = problem

    async def holds(kept):
        return needed <= set(kept)

    assert asyncio.run(minimise(range(size), holds)) == sorted(needed)


@pytest.mark.parametrize(("seed", "rate"), [pytest.param(0, 1.0, marks=pytest.mark.slow), (1, 0.7)])
def test_a_planted_bug_is_cut_down_to_its_turns_and_sentences(tmp_path, seed, rate):
    found, needed = trial(tmp_path, seed, rate, turns=10)
    *_, triggers = planted_chat(seed, 10)
    assert (found.outcome, found.turns) == ("shrunk", needed)
    assert sorted(found.messages) == sorted([*triggers, KEPT[0], QUESTION])
    assert found.multi.low <= rate <= found.multi.high and found.single.failed == 0
    assert scores_of(found.out, buggy(triggers)) == {"single": 1, "multi": 0}
    (scenario,) = yaml.safe_load(Path(found.out).read_text())["scenarios"]
    assert scenario["system"] == "Be kind." and "gold" not in str(scenario)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 105))
def test_it_finds_them_among_forty_turns(tmp_path, seed):
    found, needed = trial(tmp_path, seed, rate=0.7)
    assert found.turns == needed and found.candidates <= 80


@pytest.mark.parametrize(
    ("agent", "outcome"),
    [
        (buggy(["never said"]), "passes"),
        (buggy([], slip=1), "fails-in-one-message"),
        pytest.param(buggy(["never said"], slip=0.5), "chance", marks=pytest.mark.slow),
        (lambda messages: 1 / 0, "stopped"),
    ],
)
def test_nothing_is_written_unless_the_turns_are_to_blame(tmp_path, agent, outcome):
    run, failed = failed_run(tmp_path, [KEPT[0] + " " + KEPT[1], QUESTION], TRIGGERS)
    options = {"agent": agent, "out": "small.yaml", "concurrency": 1}
    assert manyturn.shrink(run.path, conversation=failed, **options).outcome == outcome
    assert not Path("small.yaml").exists()


@pytest.mark.slow
def test_the_command_estimates_stops_at_its_budget_resumes_and_is_shown(tmp_path, server):
    bot = buggy(TRIGGERS)
    server.mind = lambda call: bot(call.messages)
    failed_run(tmp_path, SAID, TRIGGERS)
    model = {"model": "openai/gpt-4o-mini", "base_url": server.url}
    run = manyturn.run("scenarios", data="locker.json", out="out", **model)
    before = run.report().rows
    command = ["shrink", "out", "--conversation", failed_id(run), "--out", "tests/small.yaml"]
    server.calls.clear()
    assert "A typical search" in manyturn_command(*command, "--estimate").stdout
    assert not server.calls
    assert "stopped early" in manyturn_command(*command, "--budget", "0.0003", status=3).stdout
    assert server.calls and not Path("tests").exists()
    for _ in range(2):
        found = json.loads(manyturn_command(*command, "--json").stdout)
        assert (found["messages"], found["calls"]) == (KEPT, len(server.calls))
    manyturn_command(*shlex.split(found["command"])[1:], "--fail-under", "1", status=1)
    assert run.report().rows == before
    manyturn_command("report", "out", "--html", "report.html")
    assert "it fails with 3 of 4 turns" in Path("report.html").read_text()
    Path("tests/small.yaml").write_text("# Edited.")
    assert "holds something else" in manyturn_command(*command, status=2).stderr


def test_the_question_stays_though_the_agent_gives_the_answer_unasked(tmp_path):
    async def echoing(messages):
        return messages[-1]["content"]

    said = [f"{KEPT[0]} {KEPT[1]}", f"{QUESTION} Thanks."]
    run, failed = failed_run(tmp_path, said, TRIGGERS)
    found = manyturn.shrink(run.path, conversation=failed, out="s.yaml", agent=echoing)
    assert found.messages == [KEPT[0], said[1]]


def test_a_failure_in_an_environment_keeps_its_state_and_outcome(tmp_path):
    def agent(messages, tools):
        return "No." if "wait" in str(messages[:-1]) else shop.obeying(messages, tools)

    said = ("lookup A-2", "Please wait.", "cancel A-1", "Bye.")
    Path("shop.json").write_text(json.dumps(shop.scenario(*said, id="shop")))
    run = manyturn.run("scenarios", data="shop.json", agent=agent)
    found = manyturn.shrink(run.path, conversation=failed_id(run), out="s.yaml", agent=agent)
    assert found.messages == ["Please wait.", "cancel A-1"]
    assert scores_of("s.yaml", agent) == {"single": 1, "multi": 0}


@pytest.mark.slow
def test_a_users_own_suite_is_shrunk_and_its_filler_stays_filler(tmp_path):
    Path("lockers.py").write_text(SUITE)
    Path("bot.py").write_text(LOCKER_BOT)
    flags = ["--plugin", "lockers.py", "--agent", "bot.py:reply", "--out", "out"]
    manyturn_command("run", "lockers", *flags)
    manyturn_command(
        "shrink", "out", "--conversation", failed_id(manyturn.open_run("out")), "--out", "s.json"
    )
    fact, filler, _ = json.loads(Path("s.json").read_text())["scenarios"][0]["turns"]
    assert fact == {"user": KEPT[0]}
    assert filler == {"user": KEPT[1], "kind": "filler", "gold": "Will do."}


@pytest.mark.slow
def test_a_bot_with_its_own_memory_and_a_python_check(tmp_path):
    class Bot:
        def __init__(self):
            self.said = []

        async def __call__(self, message):
            self.said.append({"role": "user", "content": message})
            return await buggy(TRIGGERS)(self.said)

    Path("checks.py").write_text("def knows(reply):\n    return '4711' in reply\n")
    last = {"user": SAID[-1], "expect": [{"python": "checks.py:knows"}]}
    turns = [*({"user": text} for text in SAID[:-1]), last]
    Path("locker.json").write_text(json.dumps({"id": "locker", "turns": turns}))
    run = manyturn.run("scenarios", data="locker.json", agent=Bot)
    found = manyturn.shrink(run.path, conversation=failed_id(run), out="a/s.yaml", agent=Bot)
    assert found.messages == KEPT and "../checks.py:knows" in Path("a/s.yaml").read_text()
    assert scores_of("a/s.yaml", Bot) == {"single": 1, "multi": 0}


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"conversation": "x"}, "no conversations named x"),
        ({"turn": 2}, "These fail: 4"),
        ({"out": "locker.json"}, "exists already"),
        ({"out": "folder"}, "End --out in .yaml"),
        ({"repeats": 3}, "nknown key"),
    ],
)
def test_bad_usage_is_explained_before_any_call(tmp_path, options, said):
    run, failed = failed_run(tmp_path, SAID, TRIGGERS)
    usual = {"conversation": failed, "out": "s.yaml", "agent": (agent := buggy(TRIGGERS))}
    with pytest.raises(manyturn.InputError, match=said):
        manyturn.shrink(run.path, **usual | options)
    assert not agent.calls


def test_a_suite_whose_grading_no_scenario_can_hold_is_refused(tmp_path):
    agent = faulty("forgetting", slip=0)
    run = manyturn.run("sharded", agents=agent, **cases_for("sharded", tmp_path, 1))
    failed = next(each["id"] for each in run.conversations() if each["setting"] == "sharded")
    with pytest.raises(manyturn.InputError, match="rules that a scenario cannot hold"):
        manyturn.shrink(run.path, conversation=failed, out="s.yaml", agent=agent)
