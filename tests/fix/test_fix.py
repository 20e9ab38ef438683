"""`fix`, against agents whose fault is known."""

import json
import re
from pathlib import Path

import pytest

import manyturn

from support import chats
from support.chats import chat, imported
from support.commands import manyturn_command
from support.faults import faulty, solve
from support.fixing import by_chance, fixed, like_the_demo, said_in
from support.minds import write_sums
from support.runs import query, summary
from support.scenarios import play as play_scenarios
from support.server import completion, error
from support.shop import obeying, scenario

ENOUGH = 12
"""Cases. With half of them held out, a cure of them all is beyond noise."""
RULE = "Look at <b>every</b> earlier message."


@pytest.mark.parametrize(
    ("suite", "cause"),
    [
        ("scenarios", "own-mistakes"),
        ("dialogues", "forgetting"),
        pytest.param("memory", "forgetting", marks=pytest.mark.slow),
    ],
)
def test_a_planted_fault_is_cured_in_each_suite(suite, cause, tmp_path):
    policy = "consolidate"
    found = fixed(suite, faulty(cause, slip=0), tmp_path, ENOUGH, policies=[policy, "ask-first"])
    assert (found.best.policy, found.best.broke, found.tried) == (policy, 0, 2)
    assert found.best.low > 0 and found.best.cases == ENOUGH / 2


@pytest.mark.slow
def test_the_demos_scores_give_a_good_policy_in_a_third_of_the_calls(tmp_path):
    found = fixed("sharded", like_the_demo(0), tmp_path)
    assert found.best.policy in ("consolidate", "drop-replies")
    assert found.calls < 30 * (7 * 4 + 3) / 3
    assert [one.conversations for one in found.candidates] == [15, 15, 8, 4, 4, 4]


@pytest.mark.parametrize(
    ("trials", "most"), [(3, 0), pytest.param(40, 2, marks=pytest.mark.slow)], ids=str
)
def test_luck_is_not_taken_for_a_fix(trials, most, tmp_path):
    agents = (by_chance(seed, repeatable=seed % 2) for seed in range(trials))
    found = [fixed("sharded", one, tmp_path / str(at), ENOUGH) for at, one in enumerate(agents)]
    assert all(one.winner for one in found)
    assert sum(one.best is not None for one in found) <= most


def test_failures_that_do_not_recur_are_no_gain(tmp_path):
    """Against the recorded scores, any policy would seem to gain 100 points here."""

    async def agent(messages):
        return solve(said_in(messages)) if agent.is_well else "The answer is 1."

    agent.is_well = False
    run = manyturn.run("sharded", data=write_sums(Path("sums.json"), ENOUGH), agent=agent)
    agent.is_well = True
    found = manyturn.fix(run, agent=agent, policy="consolidate")
    assert (found.best, found.winner.gain) == (None, 0)


def test_a_named_policy_keeps_its_timeout(tmp_path):
    code = "import asyncio\nasync def stuck(messages):\n    await asyncio.Event().wait()\n"
    Path("stuck.py").write_text(code)
    agent = faulty("forgetting", slip=0)
    found = fixed("sharded", agent, tmp_path, 2, policy="stuck.py:stuck:timeout=0.01")
    assert "did not return within 0.01 s" in found.unscored[0]


def test_a_change_that_cures_few_and_breaks_more_loses_and_what_broke_is_named():
    def scenario_of(number):
        return {"turns": [{"user": f"Case {number}.", "expect": [{"contains": "Right"}]}]}

    async def agent(messages):
        number, system = int(re.search(r"\d+", messages[-1]["content"])[0]), messages[0]["content"]
        usual = number >= 8
        right = {"Rash.": number < 8 or number % 3 == 0, "Mild.": number >= 4}.get(system, usual)
        return "Right" if right else "Wrong"

    run = play_scenarios(*map(scenario_of, range(40)), agent=agent, settings="multi")
    options = {"agent": agent, "policy": "all"}
    assert manyturn.fix(run, system=["Rash.", "Mild."], **options).winner.system == "Mild."
    rash = manyturn.fix(run, system="Rash.", **options)
    assert rash.best is None and rash.winner.cured == 4
    assert rash.winner.broke == len(rash.winner.broken) > 4
    assert all((int(one.case[1:]) - 1) % 3 for one in rash.winner.broken)


def test_a_bot_with_its_own_memory_gets_only_what_changes_the_users_words(tmp_path):
    class Bot:
        def __init__(self):
            self.said = []

        async def __call__(self, message):
            self.said.append(message)
            return solve(self.said[-2:])

    found = fixed("sharded", Bot, tmp_path, ENOUGH)
    assert [one.policy for one in found.candidates] == ["recap", "snowball"]
    assert found.best.policy == "recap"
    assert "consolidate" in {one.change for one in found.skipped if "own history" in one.reason}


@pytest.mark.parametrize("environment", ["Shop", "SqliteShop"])
def test_each_trial_has_an_environment_of_its_own(environment):
    def agent(messages, tools):
        return obeying(messages, tools) if "Now." in messages[-1]["content"] else "Later."

    late = scenario("Please cancel A-1", "Now.", environment=f"support.shop:{environment}")
    run = play_scenarios(*[late] * ENOUGH, agent=agent, settings="multi")
    found = manyturn.fix(run, agent=agent, policy=["drop-replies", "recap"])
    assert (found.best.policy, found.best.gain) == ("recap", 1)


@pytest.mark.slow
def test_memories_are_tried_at_a_size_that_leaves_something_out(tmp_path):
    found = fixed("scenarios", faulty("forgetting"), tmp_path, 2, {"settings": "padded@9k"})
    assert {"window:4k", "retrieval:4k"} < {one.policy for one in found.candidates}
    assert found.best is None  # One case can prove nothing.


def is_writing(call):
    return '"additions"' in call.said[0]


def forgetful(call):
    """A model that needs a recap or a rule, and a helper that writes that rule among others."""
    if is_writing(call):
        return json.dumps({"additions": ["Be polite.", RULE, 7, ""]})
    return solve(call.said if RULE in call.messages[0]["content"] else call.said[-2:])


@pytest.fixture
def lost(play, server):
    server.mind = forgetful
    run = play(data=write_sums(Path("more.json"), ENOUGH), settings="full,sharded")
    server.calls.clear()
    return run


def test_the_command_is_estimated_held_to_a_budget_and_resumed(lost, out, server):
    before, exported = summary(lost), list(lost.conversations())
    estimate = manyturn_command("fix", out, "--estimate").stdout
    assert not server.calls
    stopped = manyturn_command("fix", out, "--budget", "0.001", status=3).stdout
    assert "not finished" in stopped and server.calls
    for _ in range(2):
        found = json.loads(manyturn_command("fix", out, "--json").stdout)
        assert found["calls"] == len(server.calls) <= int(re.search(r"up to (\d+)", estimate)[1])
    assert {"policy", "system", "gain", "low", "high", "broke"} <= found["best"].keys()
    assert (found["tried"], found["best"]["recovered"]) == (6, 1)
    said = manyturn_command("fix", out).stdout
    assert 'messages = manyturn.mitigate(messages, "consolidate")' in said

    assert (summary(lost), list(lost.conversations())) == (before, exported)
    server.calls.clear()
    diagnosis = manyturn.diagnose(out, limit=5, repeats=1)
    assert (diagnosis.findings[0].cause, diagnosis.calls) == ("forgetting", len(server.calls))
    assert manyturn.run(out).complete


def test_the_helper_sees_only_failures_that_the_winner_is_not_confirmed_on(lost, out, server):
    command = ["fix", out, "--helper", "openai/gpt-4o-mini", "--policy", "ask-first"]
    said = manyturn_command(*command).stdout
    assert "a system prompt holds up" in said and f"--system '{RULE}'" in said
    (written,) = filter(is_writing, server.calls)
    shown = set(re.findall(r"lot L\d+", written.said[0]))
    controls = [call for call in server.calls[1:] if "\n\n" not in call.messages[0]["content"]]
    held_out = {lot for call in controls for lot in re.findall(r"lot L\d+", call.said[0])}
    assert len(shown) == len(held_out) == ENOUGH / 2 and not shown & held_out

    manyturn_command("report", out, "--html", "report.html")
    page = Path("report.html").read_text()
    assert "a system prompt holds up" in page and "<b>every" not in page
    manyturn.rescore(out)
    manyturn_command("report", out, "--html", "report.html")
    assert "holds up" not in Path("report.html").read_text()
    server.calls.clear()
    assert manyturn_command(*command).stdout == said and not server.calls


def test_a_helper_that_cannot_be_read_is_reported_and_asked_again(lost, out, server):
    server.mind = lambda call: "Gladly!" if is_writing(call) else forgetful(call)
    options = {"helper": "openai/m", "policy": "all"}
    found = manyturn.fix(out, **options)
    assert (found.complete, found.tried) == (False, 0)
    assert "could not be read" in found.skipped[0].reason
    server.mind = forgetful
    assert manyturn.fix(out, limit=1, **options).tried == 2


def test_a_policy_that_the_server_refuses_is_set_aside(lost, out, server):
    def strict(call):
        alternates = len(call.said) == 1 or call.messages[-2]["role"] == "assistant"
        return forgetful(call) if alternates else error(400, "Roles must alternate")

    server.mind = strict
    for _ in range(2):
        found = manyturn.fix(out, policy=["drop-replies", "recap"])
        assert found.complete and found.best.policy == "recap"
    assert (found.candidates[1].mean, found.candidates[1].unscored) == (None, ENOUGH / 2)


def test_imported_chats_are_played_with_their_system_message_and_tool_results(server):
    def logged(number):
        function = {"name": "lookup", "arguments": json.dumps({"order": f"A-{number}"})}
        messages = [
            {"role": "system", "content": "You work in a shop."},
            {"role": "user", "content": f"My order is A-{number}."},
            {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]},
            {"role": "tool", "tool_call_id": "c", "content": "Shipped."},
            {"role": "assistant", "content": "Shipped."},
            {"role": "user", "content": "Where is it?"},
            {"role": "assistant", "content": "Which order?"},
        ]
        return json.dumps({"id": f"chat-{number}", "messages": messages})

    def model(call):
        assert call.messages[0]["content"].startswith("You work in a shop.")
        if call.messages[-1]["role"] == "tool":
            return call.messages[-1]["content"]
        if not (order := re.search(r"A-\d+", call.said[-1])):
            return "Which order?"
        function = {"name": "lookup", "arguments": json.dumps({"order": order[0]})}
        return completion(None, "tool_calls", tool_calls=[{"id": "c", "function": function}])

    server.mind = model
    Path("log.jsonl").write_text("\n".join(map(logged, range(ENOUGH))))
    Path("checks.yaml").write_text("every_turn: [contains: Shipped]")
    before = summary(run := manyturn.import_logs("log.jsonl", "run", checks="checks.yaml"))
    with pytest.raises(manyturn.InputError, match="Name one, as in --model"):
        manyturn.fix(run)
    named = {"model": "openai/m", "base_url": server.url}
    found = manyturn.fix(run, policy=["ask-first", "recap"], **named)
    assert (found.best.policy, found.best.after, found.complete) == ("recap", 1, True)
    assert summary(run) == before
    assert query(run.path, "SELECT DISTINCT edits FROM experiments WHERE name LIKE '%recap%'") == [
        ('[{"edit":"change-agent","policy":"recap","system":null}]',)
    ]
    with pytest.raises(manyturn.InputError, match="rescore DIR --helper"):
        manyturn.fix(manyturn.import_logs("log.jsonl", "unchecked"), **named)


def test_turns_that_pass_either_way_do_not_hide_a_cure():
    def agent(messages):
        knows = any("vegan" in text for text in said_in(messages)[-1:])
        return "Try the steak." if "dinner" in messages[-1]["content"] and not knows else "Noted."

    def logged(number):
        last = ("What is for dinner?", "Try the steak.") if number % 2 else ("Thanks.", "Noted.")
        return chat(number, f"I am vegan guest {number}.", "Noted.", *["Hi.", "Noted."] * 8, *last)

    folder = imported(*map(logged, range(32)), checks="every_turn: [{not_contains: steak}]")
    best = manyturn.fix(folder, agent=agent, policy="consolidate").best
    assert (best.before, best.after, best.cured, best.broke) == (0.5, 1, 8, 0)


def test_a_crash_on_a_call_that_the_log_lacks_names_that_call():
    def agent(messages, tools):
        return json.loads(tools["track"](order="new"))

    logged = (
        chat(number, f"Order {number}?", [chats.call("track", "{}"), "Lost."]) for number in (1, 2)
    )
    folder = imported(*logged, checks="every_turn: [{not_contains: lost}]")
    found = manyturn.fix(folder, agent=agent, system="Be brief.", policy="all")
    assert 'track {"order": "new"}, had returned: Error: no result' in found.unscored[0]


def test_one_agent_is_fixed_and_bad_usage_is_explained(play, server, out):
    play(models=["openai/a", "openai/b"], policies=["all", "recap"], limit=2, settings="sharded")
    server.calls.clear()
    for options, said in [
        ({}, "Choose it with --agent"),
        ({"model": "openai/c"}, "Unknown agent 'openai/c'"),
        ({"model": "openai/a", "tasks": "mth"}, "Did you mean 'math'"),
        ({"model": "openai/a", "policy": "recp"}, "Did you mean 'recap'"),
        ({"model": "openai/a", "temperature": 1}, "its own temperature"),
        ({"model": "openai/a", "budget": 1}, "price of openai/a is not known"),
    ]:
        with pytest.raises(manyturn.InputError, match=said):
            manyturn.fix(out, **options)
    said = manyturn_command("fix", out, "--agent", "openai/b+recap").stdout
    assert "openai/b+recap: nothing fails" in said and not server.calls


def test_an_estimate_calls_no_memory_system_that_it_is_to_try(lost, out):
    Path("paid.py").write_text(
        "from pathlib import Path\n"
        "class Paid:\n"
        "    def add(self, entries): Path('called').touch()\n"
        "    def search(self, query, k): Path('called').touch(); return []\n"
    )
    command = ["fix", out, "--policy", "paid.py:Paid"]
    assert "up to" in manyturn_command(*command, "--estimate").stdout
    assert not Path("called").exists()
    manyturn_command(*command)
    assert Path("called").exists()
