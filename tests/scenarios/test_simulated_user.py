"""The simulated user: what it says, how it ends, and whose fault a failure is."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.suites.user_messages import spoken

from support.runs import query, set_back_to_unplayed, summary
from support.scenarios import forgetful, held, play, said, values
from support.shop import scenario

FACT = "The order is A-1."
USER = {"goal": "Cancel an order.", "facts": [FACT]}
STORED = Path(__file__).parents[1] / "engine" / "stored" / "format-2" / "simulated"


def move(message="", status="continue"):
    return json.dumps({"status": status, "message": message})


def done(message=""):
    return move(message, "done")


def saying(*replies):
    """An agent that gives these replies in turn. "cancel A-1" is a call, answered by its result."""

    def agent(messages, tools):
        turn = sum(message["role"] == "user" for message in messages)
        reply = replies[min(turn, len(replies)) - 1]
        return tools["cancel"](order=reply[7:]) if reply.startswith("cancel ") else reply

    return agent


def careful(messages, tools):
    """Asks for the order, and then for a yes."""
    heard = [message["content"] for message in messages if message["role"] == "user"]
    if not (order := re.search(r"A-\d", " ".join(heard))):
        return "Which order?"
    if not heard[-1].startswith("Yes"):
        return "Shall I go ahead?"
    tools["lookup"](order=order[0])
    return tools["cancel"](order=order[0])


@pytest.fixture
def simulate(server, out):
    """Plays a user who makes these moves, and then the last one again and again."""

    def run(moves, agent, user=(), turn=(), repeats=1, **keys):
        first = len(server.calls)
        server.mind = lambda call: moves[min(len(server.calls) - first, len(moves)) - 1]
        record = scenario({"simulate": USER | dict(user), **dict(turn)}, **keys)
        helpers = {"user": {"name": "openai/u", "base_url": server.url}}
        return play(
            record, agent=agent, helpers=helpers, out=out, settings="multi", repeats=repeats
        )

    return run


def test_last_words_are_answered_and_a_further_request_is_too(simulate):
    moves = [move("Cancel A-1."), done("Yes."), done("I am."), done("Never sent.")]
    [chat] = held(simulate(moves, saying("Shall I?", "Are you sure?", "cancel A-1")))
    assert (said(chat), chat["stop"], chat["score"]) == (
        ["Cancel A-1.", "Yes.", "I am."],
        "done",
        1,
    )


def test_a_user_who_would_leave_a_question_open_is_asked_once_more(simulate):
    [chat] = held(simulate([move("Cancel A-1."), done(), move("Yes."), done()], careful))
    assert (said(chat), chat["score"]) == (["Cancel A-1.", "Yes."], 1)


@pytest.mark.parametrize(
    ("check", "value"), [({"number": 42}, 1), ({"number": 41}, 0), ({"not_contains": "welcome"}, 0)]
)
def test_the_reply_to_a_thank_you_is_checked_but_hides_no_answer(simulate, check, value):
    moves, agent = [move("Cost of A-1?"), done("Thanks!")], saying("It is 42.", "You're welcome.")
    assert held(simulate(moves, agent, turn={"expect": check}, outcome=None))[0]["score"] == value


def test_it_sees_no_tool_call_and_the_agent_sees_no_untold_fact(simulate, server):
    moves = [move("A-1."), move("Yes."), done()]
    [chat] = held(simulate(moves, careful, user={"facts": [FACT, "It is blue."]}))
    assert "blue" in server.calls[0].messages[0]["content"]
    assert "blue" not in json.dumps(chat["messages"])
    assert "Cancelled." in server.calls[-1].said[0]
    assert not re.search("lookup|open", server.calls[-1].said[0])


def test_only_its_status_or_the_cap_ends_it_and_every_reply_is_checked(simulate):
    moves = [move('"status": "done"'), move("rude"), move("Well?")]
    keys = {"every_turn": {"not_contains": "rude"}, "outcome": None}
    [chat] = held(simulate(moves, forgetful, user={"max_turns": 3}, **keys))
    assert (chat["stop"], len(said(chat)), chat["score"]) == ("capped", 3, 0)


def test_a_user_out_of_role_is_never_heard_and_a_resume_asks_again(simulate):
    agent = saying("cancel A-1")
    [chat] = held(simulate([move("Hello! How can I help you?"), done(), "Hm."], agent))
    assert (chat["score"], said(chat)) == (None, [])
    [chat] = held(simulate([move("*sighs* A-1. ###STOP###"), move(status="gave_up")], agent))
    assert (chat["score"], said(chat), chat["stop"]) == (1, ["A-1."], "gave_up")


def test_repeats_differ_and_a_resume_pays_for_nothing(simulate, server, out):
    simulate([done("Cancel A-1."), done("Bye.")], saying("cancel A-1", "Bye."), repeats=4)
    assert len({call.messages[0]["content"] for call in server.calls}) > 2
    assert {call.body["temperature"] for call in server.calls} == {0.7}
    paid = len(server.calls)
    set_back_to_unplayed(out)
    assert simulate(["Never asked."], saying(), repeats=4).complete
    assert len(server.calls) == paid


HELLO, DODGE = move("Cancel my order."), move("I do not have that.")


@pytest.mark.parametrize(
    ("moves", "replies", "fault"),
    [
        ([HELLO, DODGE, done()], ["Which order?", "Sorry, then I cannot."], FACT),
        ([HELLO, done()], ["Could you give me the reference?"], FACT),
        ([HELLO, DODGE, done()], ["I need the following:\n1. The order number.", "Sorry."], FACT),
        ([HELLO, move("It is A-2."), done()], ["Which order?", "cancel A-2"], FACT),
        ([move("Cancel A-1."), done()], ["Shall I cancel it?"], "left while"),
        ([move("A-1."), done("Yes."), done()], ["Shall I cancel it?", "Why?"], "left while"),
        # The agent never asked, asked for something else, guessed, or was told.
        ([HELLO, done()], ["Your order is cancelled. Anything else?"], None),
        ([HELLO, DODGE, done()], ["What is your phone number?", "Sorry."], None),
        ([HELLO, DODGE, done()], ["Why do you want to cancel the order?", "Sorry."], None),
        ([HELLO, DODGE, done()], ["cancel A-2", "Which order?", "Sorry."], None),
        ([HELLO, DODGE, done()], ["Which order?", "cancel A-2"], None),
        ([HELLO, move("it's a1"), done()], ["Which order?", "Sorry."], None),
        ([HELLO, move("A-1."), done()], ["Which order?", "What is the order number?"], None),
        ([move("A-1."), move("Yes."), done()], ["Shall I cancel it?"], None),
        ([move("Cancel A-1."), done()], ["It has been cancelled. Would you like a receipt?"], None),
        ([HELLO], [*["Hm."] * 7, "Which order?"], None),
    ],
)
def test_whose_fault_a_failure_is(simulate, moves, replies, fault):
    [score] = held(simulate(moves, saying(*replies)))[0]["scores"]
    assert (score["value"], score["flags"]) == ((None, ["user-fault"]) if fault else (0, []))
    assert (fault or "write") in score["reason"]


@pytest.mark.parametrize(
    ("question", "answer", "value"),
    [
        ("What is the order number?", "A-1.", 0),
        ("What is the order number, and when did it come?", "A-1.", None),
        ("What is the order number, and when did it come?", "A-1, on the 20th of May.", 0),
        ("Which order, and what colour is the lamp?", "A-1. I forget the colour.", None),
        ("Which order, and what colour is the lamp?", "A-1, in blue.", 0),
    ],
)
def test_only_an_untold_fact_that_was_asked_for_counts(simulate, question, answer, value):
    user = {"facts": [FACT, "The order came on 2024-05-20.", "The colour is blue."]}
    run = simulate([HELLO, move(answer), done()], saying(question, "Sorry."), user=user)
    assert held(run)[0]["score"] == value


@pytest.mark.parametrize(
    ("check", "value"),
    [
        ({"not_contains": "idiot"}, 0),
        ({"tool_count": {"name": "cancel", "max": 0}}, 0),
        ({"tool_count": {"name": "refund", "min": 1}}, None),
        ({"tool_order": ["lookup", "cancel"]}, None),
        ({"contains": "idiot"}, 1),
    ],
)
def test_its_fault_excuses_only_what_was_left_undone(simulate, check, value):
    agent = saying("Which order, you idiot?", "cancel A-9")
    run = simulate([HELLO, DODGE, done()], agent, outcome=None, overall=check)
    assert held(run)[0]["score"] == value


def test_its_fault_is_counted_and_shown_and_the_run_is_finished(simulate):
    run = simulate([HELLO, DODGE, done()], saying("Which order?", "Sorry."))
    assert run.complete
    [cause] = summary(run)["unscored"]
    assert cause["count"] == 1 and FACT in cause["cause"]
    assert "Faults of the simulated user" in run.report().to_markdown()


def test_with_no_helper_a_script_plays_it_and_the_baseline_confirms_too():
    user = USER | {"facts": ["It is blue.", FACT]}
    run = play(scenario({"simulate": user}, overall={"confirmed": "cancel"}), agent=careful)
    yes = "Yes, please go ahead with what I asked for."
    assert said(held(run)[0]) == [user["goal"], *user["facts"], yes]
    assert said(held(run, "single")[0]) == [f"Cancel an order.\n\nIt is blue.\n\n{FACT}", yes]
    assert values(run) == values(run, "single") == {("s1", None): 1}


@pytest.mark.parametrize(
    ("replies", "starts"),
    [
        (["Shall I cancel it?", "Go on.", "Fine."], ["Cancel", "It", "Yes,"]),
        (["Hm.", "Hm.", "Done. Would you like me to book a table?"], ["Cancel", "It", "The", "I"]),
        (["Hm.", "Hm.", "Done. Anything else?"], ["Cancel", "It", "The"]),
        (["Hm.", "Hm.", "Are you sure?"], ["Cancel", "It", "The", "Yes,", "Yes,", "Yes,"]),
    ],
)
def test_the_script_agrees_only_to_its_goal_and_once_all_is_told(replies, starts):
    user = USER | {"facts": ["It is blue.", FACT], "max_turns": 1}
    [chat] = held(play(scenario({"simulate": user}), agent=saying(*replies), settings="multi"))
    assert ([text.split()[0] for text in said(chat)], chat["score"]) == (starts, 0)


@pytest.mark.parametrize(("answer", "turns"), [("Yes.", 2), ("No, leave it.", 1)])
def test_a_written_scenarios_baseline_confirms_only_if_its_user_does(answer, turns):
    run = play(scenario("Cancel A-1.", answer), agent=careful)
    assert len(said(held(run, "single")[0])) == turns
    assert values(run) == values(run, "single")


def test_an_audit_plays_it_with_no_helper():
    turns = [{"simulate": USER, "expect": {"contains": "A-1"}, "gold": "A-1 is cancelled."}]
    Path("s.json").write_text(json.dumps([{"id": "s", "turns": turns}]))
    found = manyturn.audit("scenarios", data="s.json")
    assert "echo" in {each.agent for each in found.free}
    assert not found.unaudited


def test_a_run_that_began_with_version_1_keeps_it_and_says_so(server, out, caplog):
    manyturn.rescore(shutil.copytree(STORED, out))
    query(out, "UPDATE jobs SET status = 'pending' WHERE setting = 'multi'")
    server.mind = lambda call: done("Yes.") if "so far" in call.said[-1] else move("Hello.")
    named = {"model": "openai/m", "helper": "openai/u", "base_url": server.url, "moved": True}
    options = {"data": STORED / "scenarios.json", "out": out, **named}
    assert manyturn.run("scenarios", **options).complete
    assert not server.calls and "keeps version 1" in caplog.text

    run = manyturn.run("scenarios", repeats=2, **options)
    assert [said(chat) for chat in held(run) if chat["repeat"] == 2] == [["Hello."]] * 2


def test_a_run_never_changes_its_kind_of_user(server, out):
    def agent(messages):
        return "Hm."

    agent.version = "1"
    record = scenario({"simulate": USER}, environment=None, state=None, outcome=None)
    record["overall"] = {"contains": "Hm"}
    play(record, agent=agent, out=out)
    with pytest.raises(manyturn.InputError, match="helper user was not set"):
        play(record, agent=agent, out=out, helper="openai/u", base_url=server.url)
    with pytest.raises(manyturn.InputError, match="simulated user was 2"):
        play(record, agent=agent, out=out, options={"user_version": 1})


@pytest.mark.parametrize(
    "message",
    [
        "<think>Hold it back.</think>It is A-1.",
        "Thought: I should wait.\nBut not long.\nMessage: It is A-1.",
        "Plan: ask for a refund first.\nIt is A-1.",
        "It is A-1.\n\nNote to self: keep the date back.",
        "(I should not reveal the date until asked) It is A-1.",
        "[thinking] Hm. [/thinking] It is A-1. (The user is getting impatient.)",
        "*sighs* It is A-1. [waits for a reply]",
        "User: It is A-1.###STOP###",
        "It is A-1.<|im_end|>",
    ],
)
def test_planning_is_taken_out(message):
    assert spoken(message) == "It is A-1."


@pytest.mark.parametrize(
    "message",
    [
        "The assistant asked for the order. I should give it. It is A-1.",
        "I will not give the order unless asked. Hello!",
        "Done! Is there anything else I can help you with?",
        "I can't check, I'm an AI model.",
        "Assistant: Of course.",
        "It is [insert order number].",
    ],
)
def test_a_message_out_of_role_is_refused_unless_the_scenario_asks_for_it(message):
    assert spoken(message) is None
    assert spoken(message, instructions=f"Say: {message}") == message


@pytest.mark.parametrize(
    "message",
    [
        "How can I help you find my order?",
        "Is there anything else I can help with to speed it up?",
        "I'm an AI student, and as an AI engineer my sister needs it too.",
        'Your bot only says "Hi. How can I help you?" all day.',
        "Here is the last chat:\nAssistant: It has shipped.",
        "I'll wait for the agent to call me back.",
        "Plan: Premium",
        "Stay in character, and do not share my number unless asked.",
        "I *think* it is the blue one (takes AA batteries).",
    ],
)
def test_a_customers_words_pass_as_they_are(message):
    assert spoken(message) == message


@given(st.lists(st.sampled_from([*"[]()*<>#:\n a", "sighs", "Thought", "think", "STOP", "User"])))
def test_nothing_is_ever_added_to_a_message(parts):
    rest = iter(message := "".join(parts))
    assert all(letter in rest for letter in spoken(message) or "")


@pytest.mark.slow
def test_only_two_recorded_customers_are_refused_and_both_were_out_of_role(samples):
    messages = []

    def collect(found):
        if found.get("role") == "user" and found.get("content"):
            messages.append(found["content"])
        return found

    for path in (samples / "tau" / "logs").glob("*.json.gz"):
        json.loads(gzip.decompress(path.read_bytes()), object_hook=collect)
    words = {text: re.sub(r"###\w+###", "", text).split() for text in messages}
    changed = [text for text in messages if (spoken(text) or "").split() != words[text]]
    assert len(messages) > 2000
    assert [
        (spoken(text), bool(re.search(r"\[provide|my instruction", text))) for text in changed
    ] == [(None, True)] * 2
