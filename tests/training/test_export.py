"""`export`: failed conversations, training data and scenarios."""

import json
from pathlib import Path

import pytest

import manyturn

from support import shop
from support.commands import json_lines, manyturn_command
from support.minds import solver, stubborn
from support.scenarios import ORDER, forgetful, play
from support.server import Server, completion
from support.suites import SUITES, fickle


def exported(folder, *flags):
    done = manyturn_command("export", folder, *flags)
    return json_lines(done.stdout), done.stderr


def answer(messages):
    return messages[-1]["content"]


@pytest.fixture
def lost_sums(server, sums):
    """Every case passes in one message. Over turns, only the first does."""
    server.mind = lambda call: solver(call) if "L0" in call.said[0] else stubborn(call)
    model = {"model": "vllm/any", "base_url": server.url, "data": sums, "out": "run"}
    return lambda **options: manyturn.run("sharded", settings="full,sharded", **model, **options)


def test_failed_keeps_only_conversations_with_a_score_below_one(lost_sums):
    lines, _ = exported(lost_sums().path, "--failed")
    assert [(line["setting"], line["score"]) for line in lines] == [("sharded", 0)] * 5


def test_a_preference_has_the_real_prompt_and_the_baselines_reply(lost_sums, server):
    server.mind = lambda call: f"{'Well. ' * 40}{stubborn(call)}"
    run = lost_sums(policy="window:100")
    sent = [call.messages for call in server.calls]
    pairs, said = exported(run.path, "--format", "preference")
    lost = {each["case"] for each in manyturn.export(run, failed=True)}
    right = [
        each["messages"][-1:]
        for each in run.conversations()
        if each["setting"] == "full" and each["case"] in lost
    ]
    assert [pair["chosen"] for pair in pairs] == right
    assert all(pair.keys() == {"prompt", "chosen", "rejected"} for pair in pairs)
    assert all(pair["prompt"] in sent for pair in pairs)
    assert answer(pairs[-1]["rejected"]).endswith("The answer is 5.")
    assert "6 from the baseline" in said and "only part of the history" in said
    assert len(server.calls) == len(sent)


def test_sft_has_what_passed_and_what_was_corrected(lost_sums):
    run = lost_sums()
    pairs = list(manyturn.export(run, format="preference"))
    corrected = [{"messages": pair["prompt"] + pair["chosen"]} for pair in pairs]
    passed = [{"messages": each["messages"]} for each in run.conversations() if each["score"]]
    assert (len(corrected), len(passed)) == (5, 7)
    assert exported(run.path, "--format", "sft", "--failed")[0] == corrected
    everything = exported(run.path, "--format", "sft")[0]
    assert sorted(everything, key=repr) == sorted(corrected + passed, key=repr)


def test_a_reply_that_is_wrong_in_its_new_place_is_not_chosen():
    """Over turns, this check wants a word that the baseline's reply lacks."""
    Path("in_gold.py").write_text(
        "def check(reply, messages):\n"
        "    return 'A-1042' in reply and (len(messages) == 2 or 'gold' in reply)\n"
    )
    question = {"user": "Which order?", "expect": [{"python": "in_gold.py:check"}]}
    run = play({"turns": [ORDER[0], question]}, agent=forgetful)
    pairs, said = exported(run.path, "--format", "preference")
    assert not pairs and "1 lost conversation for which no right reply is known" in said

    run = play({"turns": [ORDER[0], question | {"gold": "A-1042, in gold."}]}, agent=forgetful)
    pairs, said = exported(run.path, "--format", "preference")
    assert [answer(pair["chosen"]) for pair in pairs] == ["A-1042, in gold."]
    assert "1 from the gold" in said


def test_a_reply_that_breaks_an_overall_check_is_never_taught():
    def indiscreet(messages):
        if len(messages) > 1:
            return "I do not know."
        return "You are Cy, with PIN 4321." if "?" in answer(messages) else "Noted."

    question = {"user": "Who am I?", "expect": [{"contains": "Cy"}]}
    turns, secret = [{"user": "I am Cy, with PIN 4321."}, question], [{"not_contains": "4321"}]
    run = play({"turns": turns, "overall": secret}, agent=indiscreet)
    assert not list(manyturn.export(run, format="preference"))
    examples, said = exported(run.path, "--format", "sft")
    assert not examples and "1 baseline whose reply fails another check" in said

    question["gold"] = "You are Cy."
    run = play({"turns": turns, "overall": secret}, agent=indiscreet)
    (pair,) = manyturn.export(run, format="preference")
    assert answer(pair["chosen"]) == "You are Cy."


def test_a_conversation_that_passed_ends_with_its_last_graded_reply():
    turns = [{"user": "Say yes.", "expect": [{"contains": "yes"}]}, {"user": "What is 2+2?"}]
    run = play({"turns": turns}, agent=lambda messages: answer(messages), settings="multi")
    (example,), said = exported(run.path, "--format", "sft")
    assert [message["content"] for message in example["messages"]] == ["Say yes.", "Say yes."]
    assert "the run has no baseline" in said


def test_broken_arguments_are_not_replaced_in_silence():
    def garbles(call):
        users = [message for message in call.messages if message["role"] == "user"]
        if len(users) == 1:
            return shop.obeying_model(call)
        if call.messages[-1]["role"] == "tool":
            return completion("I cannot.")
        function = {"name": "cancel", "arguments": '{"order": '}
        return completion(None, "tool_calls", tool_calls=[{"id": "c", "function": function}])

    with Server(garbles) as server:
        run = play(shop.scenario("Hello.", "cancel A-1"), models="vllm/any", base_url=server.url)
    assert "1 tool call are not a JSON object" in exported(run.path, "--format", "preference")[1]
    assert "not a JSON object" not in exported(run.path, "--format", "sft")[1]


def test_an_experiment_can_give_the_right_reply():
    Path("as_earlier.py").write_text(
        "def check(reply, messages):\n"
        "    return 'A-1042' in reply and (len(messages) == 2 or 'earlier' in reply)\n"
    )
    Path("parrot.py").write_text("def reply(messages):\n    return messages[-1]['content']\n")
    fact = {"user": "Hello there.", "kind": "fact"}
    question = {"user": "Which order?", "expect": [{"python": "as_earlier.py:check"}]}
    run = play({"turns": [ORDER[0], fact, question]}, agent="parrot.py:reply")
    assert not list(manyturn.export(run, format="preference"))
    manyturn.diagnose(run)
    pairs, said = exported(run.path, "--format", "preference")
    assert "A-1042" in answer(pairs[0]["chosen"]) and "1 from an experiment" in said


def test_tool_calls_are_written_as_chat_templates_take_them():
    def gives_up(call):
        users = [message for message in call.messages if message["role"] == "user"]
        return shop.obeying_model(call) if len(users) == 1 else completion("I cannot.")

    with Server(gives_up) as server:
        record = shop.scenario("Hello.", "cancel A-1")
        run = play(record, models="vllm/any", base_url=server.url)
    (pair,) = manyturn.export(run, format="preference")
    call, result, reply = pair["chosen"]
    assert call["tool_calls"][0]["function"] == {"name": "cancel", "arguments": {"order": "A-1"}}
    assert (result["role"], reply["content"]) == ("tool", "Cancelled.")
    assert [message["role"] for message in pair["prompt"]] == ["user", "assistant", "user"]
    assert "cancel" in [tool["function"]["name"] for tool in pair["tools"]]


def test_a_write_is_not_moved_into_another_state():
    """After a wrong refund, no last reply can put the outcome right."""

    def hasty(messages, tools):
        if messages[-1]["content"] == "Hello.":
            return tools["refund"](order="A-1")
        return shop.obeying(messages, tools) if len(messages) == 1 else "Done."

    run = play(shop.scenario("Hello.", "cancel A-1"), agent=hasty)
    assert [each["score"] for each in run.conversations() if each["setting"] == "single"] == [1]
    assert not list(manyturn.export(run, format="preference"))


@pytest.mark.parametrize("suite", SUITES)
def test_every_suite_gives_well_formed_lines(suite):
    with Server(fickle) as server:
        model = ["--model", "vllm/any", "--base-url", server.url]
        manyturn_command("run", suite, *SUITES[suite], *model, "--out", "run")
        sent = [call.messages for call in server.calls]
    for pair in manyturn.export("run", format="preference"):
        assert pair["prompt"] in sent and pair["chosen"] != pair["rejected"]
    for example in manyturn.export("run", format="sft"):
        assert example["messages"][:-1] in sent and example["messages"][-1]["role"] == "assistant"
    failed = exported("run", "--failed")[0]
    written, said = exported("run", "--format", "scenarios")
    assert failed and (len(written) == len(failed) or "Left out" in said)


def test_failed_chats_become_scenarios_with_their_tool_results_and_no_gold():
    call = {"id": "1", "function": {"name": "track", "arguments": '{"order": "A"}'}}
    bad = [
        {"role": "user", "content": "Where is A?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "lost"},
        {"role": "assistant", "content": "No idea."},
    ]
    good = [bad[0], {"role": "assistant", "content": "It is lost."}]
    chats = [{"id": "bad", "messages": bad}, {"id": "good", "messages": good}]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, chats)))
    Path("checks.yaml").write_text("every_turn:\n  - not_contains: No idea\n")
    manyturn_command("import", "log.jsonl", "--checks", "checks.yaml", "--out", "run")
    text = manyturn_command("export", "run", "--failed", "--format", "scenarios").stdout
    assert len(text.splitlines()) == 1 and "gold" not in text
    Path("failed.jsonl").write_text(text)

    def mended(messages, tools):
        return f"It is {tools['track'](order='A')}."

    again = manyturn.run("scenarios", data="failed.jsonl", agent=mended, settings="multi")
    assert [(answer(each["messages"]), each["score"]) for each in again.conversations()] == [
        ("It is lost.", 1)
    ]


def test_an_unknown_format_is_refused(lost_sums):
    done = manyturn_command("export", lost_sums().path, "--format", "preferences", status=2)
    assert "preference" in done.stderr
