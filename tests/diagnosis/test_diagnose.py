"""`diagnose`, against agents whose fault is known."""

import json
import random
import re

import pytest

import manyturn

from support.commands import manyturn_command
from support.dialogues import is_judging, refining, refining_twins, sections, with_judge, write
from support.faults import CAUSES, cases_for, diagnosed, faulty, solve
from support.memory import play_memory
from support.minds import write_sums
from support.rememberer import remember
from support.runs import summary

PLANTED = [
    *(("scenarios", cause) for cause in CAUSES),
    *(("sharded", cause) for cause in CAUSES if cause != "distraction"),
    *(("dialogues", cause) for cause in ("distraction", "forgetting", "noise")),
    *(("memory", cause) for cause in ("distraction", "noise")),
]


def effects(finding):
    return {effect.name: effect for effect in finding.experiments}


@pytest.mark.parametrize(("suite", "cause"), PLANTED)
def test_a_planted_fault_is_named(suite, cause, tmp_path):
    count = 30 if cause == "noise" else 10
    in_order = {"concurrency": 1}  # Or timing would decide which call meets which of its slips.
    found = diagnosed(suite, faulty(cause), tmp_path, count, in_order, limit=10, **in_order)
    (finding,) = found.findings
    assert finding.cause == cause


def test_a_faultless_agent_gives_no_finding_and_costs_nothing(tmp_path):
    found = diagnosed("scenarios", faulty(None, slip=0), tmp_path, 5)
    assert (found.findings, found.calls) == ([], 0)


def test_luck_that_repeats_itself_is_still_noise(tmp_path):
    async def agent(messages):
        said = [message["content"] for message in messages if message["role"] == "user"]
        return solve(said) if random.Random(str(said)).random() < 0.5 else "Tell me more."

    (finding,) = diagnosed("sharded", agent, tmp_path).findings
    assert (finding.cause, effects(finding)["again"].mean) == ("noise", 0)


def test_shards_that_lose_a_fact_are_blamed_on_their_wording(tmp_path):
    records = json.loads(write_sums(tmp_path / "lossy.json", 8).read_text())
    (tmp_path / "lossy.json").write_text(
        json.dumps([record | {"shards": record["shards"][:3]} for record in records])
    )
    lossy = {"data": tmp_path / "lossy.json"}
    (finding,) = diagnosed("sharded", faulty(None, slip=0), tmp_path, 1, lossy).findings
    assert finding.cause == "wording"


def test_two_failures_are_too_few_but_one_conversation_can_be_looked_into(tmp_path):
    agent = faulty("forgetting", slip=0)
    (finding,) = diagnosed("sharded", agent, tmp_path, 2).findings
    assert (finding.cause, finding.suspect) == ("unclear", "forgetting")
    found = manyturn.diagnose(tmp_path / "run", agents=agent, conversation=finding.example)
    assert [(finding.cause, finding.diagnosed) for finding in found.findings] == [("forgetting", 1)]


@pytest.mark.parametrize("commits_at", [1, 2, 3])
def test_bisection_finds_the_turn_after_which_nothing_rescues_it(tmp_path, commits_at):
    async def agent(messages):
        said = [message["content"] for message in messages if message["role"] == "user"]
        own = [
            message["content"]
            for message in messages
            if message["content"].startswith("The answer")
        ]
        return own[0] if own else solve(said, guess=len(said) == commits_at)

    (finding,) = diagnosed("sharded", agent, tmp_path, 6).findings
    assert {(point.turn, point.turns) for point in finding.turning_points} == {(commits_at, 4)}


def test_recorded_turns_are_reused_and_the_control_is_not(tmp_path):
    agent = faulty("forgetting", slip=0)
    found = diagnosed("sharded", agent, tmp_path, 6, repeats=2)
    # The baseline, four turns again, and one call for each of four changes.
    assert (found.calls, found.calls_from_the_start) == (12 * (1 + 4 + 4), 12 * (1 + 4 + 3 * 4 + 1))
    assert len(agent.calls) == 6 * 5 + found.calls


def test_a_bot_with_its_own_memory_gets_only_what_changes_the_users_words(tmp_path):
    class Bot:
        def __init__(self):
            self.said = []

        async def __call__(self, message):
            self.said.append(message)
            return solve(self.said[-2:])

    (finding,) = diagnosed("scenarios", Bot, tmp_path, 6).findings
    assert finding.cause == "forgetting"
    assert effects(finding)["neutral-replies"].skipped.endswith("keeps its own history")


def test_facts_are_brought_near_and_yet_stay_split_across_filler(tmp_path):
    agent = faulty("distraction", slip=0)
    diagnosed("memory", agent, tmp_path, 1, repeats=1)
    *_, fact, _, question = next(call for call in agent.calls if "As I said" in call[-1]["content"])
    assert re.findall(r"crate (\w) h", fact["content"] + question["content"])[:3] == ["C", "A", "B"]


def test_every_memory_scenario_is_diagnosed_or_left_alone(tmp_path):
    async def agent(messages):
        return "No idea." if "test of your memory" in messages[0]["content"] else remember(messages)

    run = play_memory(tmp_path / "run", agent, limit=1)
    findings = {
        finding.task: finding
        for finding in manyturn.diagnose(run.path, agents=agent, repeats=1).findings
    }
    assert findings.pop("restaurant").diagnosed == 0
    assert len(findings) == 9
    assert {
        (finding.suspect, effects(finding)["without-filler"].mean) for finding in findings.values()
    } == {("distraction", 1)}


def test_only_the_failed_turn_is_judged_again(tmp_path, server):
    def rate(shown):
        return 9 if shown["Reply to grade"] == "Alone." else 2

    server.mind = with_judge(lambda call: "Alone." if len(call.said) == 1 else "Lost.", rate)
    data = write(
        tmp_path / "d.jsonl", refining(steps=3, tasks=["sum"]), *refining_twins(tasks=["sum"])
    )
    models = {"models": "openai/agent", "helper": "openai/judge", "base_url": server.url}
    run = manyturn.run("dialogues", data=data, **models)
    server.calls.clear()
    (finding,) = manyturn.diagnose(run.path, limit=1, repeats=1).findings
    assert (finding.failures, effects(finding)["concat"].mean) == (2, 0.9)
    judged = [sections(call)["Instructions"] for call in server.calls if is_judging(call)]
    assert len(set(judged)) == 2  # The turn's, and its twin's.


@pytest.fixture
def lost(play, server, out):
    server.mind = lambda call: solve(call.said[-2:])
    return play(settings="full,sharded")


def test_the_command_explains_and_its_fix_works(lost, out):
    before = summary(lost)
    said = manyturn_command("diagnose", out).stdout
    assert "math: forgetting" in said and "all of the loss" in " ".join(said.split())
    assert summary(lost) == before
    fix = re.search(r"manyturn (run .*)", said)[1]
    assert "100%" in manyturn_command(*fix.split()).stdout.partition("Policies of")[2]


def test_a_diagnosis_is_estimated_held_to_a_budget_and_resumed(lost, out, server):
    server.calls.clear()
    assert "up to 216 calls" in manyturn_command("diagnose", out, "--estimate").stdout
    manyturn_command("diagnose", out, "--budget", "0.001", status=3)
    assert 0 < len(server.calls) < 216
    for _ in range(2):
        (finding,) = json.loads(manyturn_command("diagnose", out, "--json").stdout)["findings"]
        assert (finding["cause"], len(server.calls)) == ("forgetting", 216)
    assert {"name", "effect", "low", "high"} <= finding["experiments"][2].keys()


def test_a_rescore_and_a_longer_run_leave_the_experiments_apart(lost, out, server, play):
    manyturn.diagnose(out)
    assert manyturn.rescore(out, rules="paper").complete
    server.calls.clear()
    assert manyturn.diagnose(out).findings[0].cause == "forgetting"
    assert manyturn.run(out).complete and not server.calls
    assert len(list(lost.conversations())) == 12


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"tasks": "mth"}, "Did you mean 'math'"),
        ({"settings": "shardd"}, "Did you mean 'sharded'"),
        ({"settings": "full"}, "full is the baseline"),
        ({"conversation": "x"}, "no conversation x"),
        ({"base_url": "http://127.0.0.1:9/v1"}, "add --moved"),
        ({"temperature": 1}, "nknown key"),
    ],
)
def test_bad_usage_is_explained(lost, out, options, said):
    with pytest.raises(manyturn.InputError, match=said):
        manyturn.diagnose(out, **options)


def test_a_run_with_no_baseline_is_refused(tmp_path):
    options = cases_for("sharded", tmp_path, 1) | {"settings": "sharded"}
    run = manyturn.run("sharded", agents=(agent := faulty(None)), **options)
    with pytest.raises(manyturn.InputError, match="with both in --settings"):
        manyturn.diagnose(run.path, agents=agent)
