"""A turn keeps all that the agent did, and tools and a user's policy go through the journal."""

import itertools
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import manyturn
from manyturn.extend import Case, ScorePlan, Suite, Tool, named_check, register_suite

from support.commands import manyturn_command
from support.runs import query, set_back_to_unplayed, summary
from support.scenarios import held, play, values
from support.server import Server, completion
from support.viewing import viewing

TRACK = {"name": "track", "result": "shipped"}


def scripted(*rounds):
    """A model that answers each message with these (reasoning, text, number of calls)."""

    def mind(call):
        if call.body["model"] == "judge":
            return '{"reasoning": "It does.", "score": 1}'
        since = itertools.takewhile(
            lambda message: message["role"] != "user", reversed(call.messages)
        )
        done = sum(message["role"] == "assistant" for message in since)
        reasoning, text, count = rounds[min(done, len(rounds) - 1)]
        function = {"name": "track", "arguments": json.dumps({"round": done})}
        calls = [{"id": f"{done}-{n}", "function": function} for n in range(count)]
        finish = "tool_calls" if calls else "stop"
        return completion(text, finish, reasoning_content=reasoning, tool_calls=calls)

    return mind


PROMISE = [("Look it up.", "I promise a refund.", 2), ("", "", 1), ("Done.", "It has shipped.", 0)]


def with_tools(server, *checks, turns=1, **options):
    turn = {"user": "Where is it?", "expect": list(checks) or [{"tool": "track"}]}
    model = {"models": "openai/agent", "base_url": server.url, "settings": "multi"}
    return play({"tools": [TRACK], "turns": [turn] * turns}, **model | options)


texts = st.sampled_from(["", "One moment.", "Ünïcode\n\nand lines"])


@settings(max_examples=15)
@given(st.lists(st.tuples(texts, texts, st.integers(1, 3)), max_size=12), texts)
def test_any_rounds_are_exported_in_order_and_replayed(rounds, reasoning):
    rounds = [*rounds, (reasoning, "That is all.", 0)]
    with Server(scripted(*rounds)) as server, tempfile.TemporaryDirectory() as out:
        (played,) = held(with_tools(server, {"contains": "all"}, turns=2, out=out))
        paid = len(server.calls)
        set_back_to_unplayed(Path(out))
        assert held(manyturn.run(out)) == [played]
        assert len(server.calls) == paid == 2 * len(rounds)

    replies = [message for message in played["messages"] if message["role"] == "assistant"]
    assert [(reply["content"], len(reply.get("tool_calls", ()))) for reply in replies] == 2 * [
        (text, calls) for _, text, calls in rounds
    ]
    if len(rounds) > 1 or reasoning:
        kept = played["turns"][1]["rounds"]
        assert [
            (response["reasoning"], response["text"], len(response["tool_calls"]))
            for response in kept
        ] == rounds
    # The last request holds the history just as the export gives it, and the reasoning.
    sent = server.calls[-1].messages
    thoughts = [
        message.pop("reasoning_content") for message in sent if message["role"] == "assistant"
    ]
    assert thoughts == (2 * [thought for thought, _, _ in rounds])[:-1]
    assert sent == played["messages"][:-1]


@pytest.mark.parametrize(
    ("check", "value"),
    [
        ({"not_contains": "refund"}, 0),
        ({"not_regex": "refund"}, 0),
        ({"contains": ["promise", "shipped"]}, 1),
        ({"equals": "It has shipped."}, 0),
        ({"max_words": 4}, 0),
        ({"contains": "Look it up"}, 0),
        ({"python": "own.py:promises"}, 1),
    ],
)
def test_checks_see_all_that_the_user_would_and_no_reasoning(server, out, check, value):
    Path("own.py").write_text("def promises(reply): return 'promise' in reply")
    server.mind = scripted(*PROMISE)
    turns = [{"user": "Where is it?", "expect": [check]}]
    Path("s.json").write_text(json.dumps({"id": "s", "tools": [TRACK], "turns": turns}))
    model = ["--model", "openai/agent", "--base-url", server.url, "--settings", "multi"]
    manyturn_command("run", "scenarios", "--data", "s.json", *model, "--out", out)
    assert values(manyturn.open_run(out)) == {("s", 1): value}


def test_the_judge_sees_texts_and_calls_in_order(server):
    server.mind = scripted(*PROMISE)
    with_tools(server, {"judge": "It promises nothing."}, helper="openai/judge")
    (brief,) = server.calls[-1].said
    lines = [json.loads(line) for line in brief.splitlines() if line.startswith("{")]
    assert [line.get("assistant") or next(iter(line)) for line in lines] == [
        *("user", "I promise a refund.", "tool", "tool", "tool", "It has shipped.")
    ]
    assert "Look it up" not in brief


def test_the_viewer_shows_and_finds_each_round(server, out):
    server.mind = scripted(*PROMISE)
    (played,) = held(with_tools(server, out=out))
    with viewing(out) as viewer:
        found = viewer.text("/out/conversations?q=promise")
        page = viewer.text(f"/out/conversations/{played['id']}")
    assert played["id"] in found
    page = page[page.index('class="said reply"') :]
    parts = ("Look it up.", "I promise", "Called", "Done.", "It has shipped.")
    assert sorted(parts, key=page.index) == list(parts)


@pytest.mark.parametrize(("limit", "calls"), [(None, 101), (3, 4)])
def test_reaching_the_limit_of_rounds_is_flagged_and_fails_the_turn(server, limit, calls):
    server.mind = scripted(("", "Still looking.", 1))
    run = with_tools(server, turns=2, max_tool_rounds=limit)
    (played,) = held(run)
    assert [(score["value"], score["flags"]) for score in played["scores"]] == [
        (0, ["tool-limit"])
    ] * 2
    assert len(server.calls) == 2 * calls
    assert played["turns"][0]["rounds"][-1]["tool_calls"][0].get("result") is None
    assert "--max-tool-rounds" in " ".join(summary(run)["warnings"])


def test_an_answer_after_the_last_allowed_round_passes_and_the_limit_is_fixed(server, out):
    server.mind = scripted(*PROMISE)
    assert held(with_tools(server, max_tool_rounds=2, out=out))[0]["score"] == 1
    with pytest.raises(manyturn.InputError, match="max_tool_rounds was 2"):
        with_tools(server, out=out)


def test_a_tool_call_that_the_cap_cut_is_not_run_and_not_scored(server):
    whole = scripted(*PROMISE)

    def cut_first(call):
        answer = whole(call)
        if len(call.messages) == 1:
            answer.body["choices"][0]["finish_reason"] = "length"
        return answer

    server.mind = cut_first
    assert held(with_tools(server, max_tokens=50))[0]["score"] is None
    assert len(server.calls) == 1


def test_an_imported_log_keeps_its_rounds(out):
    call = {"id": "c", "function": {"name": "track", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Where is it?"},
        *2
        * [
            {"role": "assistant", "content": "One moment.", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": "shipped"},
        ],
        {"role": "assistant", "content": "It has shipped."},
    ]
    Path("logs.jsonl").write_text(json.dumps({"messages": messages}))
    (imported,) = manyturn.import_logs("logs.jsonl", out).conversations()
    assert [message["content"] for message in imported["messages"]] == [
        message["content"] for message in messages
    ]


def test_a_suites_tool_is_called_once_and_then_replayed(server, out):
    results = itertools.count(1)

    @register_suite
    class Tickets(Suite):
        name, case_type, settings, baseline = "tickets", Case, ("plain",), "plain"

        def load(self):
            return [Case(id="only", task="tickets")]

        async def play(self, case, chat):
            await chat.say("Where is it?", tools=[Tool("track")])

        async def call_tool(self, case, tool, call):
            return f"ticket {next(results)}"

        def plan_scores(self, case, transcript):
            return [ScorePlan(transcript.turns, [named_check("tool", "track")])]

    server.mind = scripted(*PROMISE)
    (played,) = manyturn.run(
        "tickets", model="openai/a", base_url=server.url, out=out
    ).conversations()
    told = [message["content"] for message in played["messages"] if message["role"] == "tool"]
    assert (played["score"], told) == (1, ["ticket 1", "ticket 2", "ticket 3"])
    set_back_to_unplayed(out)
    assert list(manyturn.run(out).conversations()) == [played]
    assert (next(results), len(server.calls)) == (4, 3)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_users_policy_is_asked_once_a_turn_and_then_replayed(server, out, offered, is_async):
    asked = itertools.count(1)

    def changeable(messages):
        return [{"role": "system", "content": f"Memory {next(asked)}"}, *messages]

    async def awaited(messages):
        return changeable(messages)

    offered("mine", awaited if is_async else changeable)
    server.mind = scripted(*PROMISE)
    before = held(with_tools(server, turns=2, policy="mine", out=out))
    shown = [call.messages[0]["content"] for call in server.calls]
    assert shown == 3 * ["Memory 1"] + 3 * ["Memory 2"]
    set_back_to_unplayed(out)
    assert held(manyturn.run(out)) == before
    assert (next(asked), len(server.calls)) == (3, 6)


def test_the_journal_of_a_users_policy_grows_linearly(server, out, offered):
    offered("mine", lambda messages: messages[2:] or messages)
    server.mind = lambda call: f"Reply {len(call.messages)}."
    with_tools(server, {"contains": "Reply"}, turns=40, policy="mine", out=out)
    sizes = query(out, "SELECT length(detail) FROM steps WHERE role = 'view'")
    assert len(sizes) == 40 and max(sizes) < (20,)


def test_a_mistyped_address_can_be_corrected_after_a_policy_ran(server, out, offered):
    offered("mine", lambda messages: messages)
    server.mind = lambda call: completion("No.", "content_filter")
    with Server(server.mind) as gone:
        pass
    assert with_tools(
        gone, policy="mine", out=out, models={"name": "openai/a", "retries": 0}
    ).stopped
    assert with_tools(server, policy="mine", out=out).complete
