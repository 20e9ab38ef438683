"""What each policy shows a model, through a suite that says what it is told to."""

import json

import msgspec
import pytest

import manyturn
from manyturn.core.case import Case, Score
from manyturn.core.errors import Fault
from manyturn.core.tokens import count_tokens
from manyturn.engine.suite import Suite
from manyturn.extend import register_suite

from support.memory import play_memory
from support.runs import summary
from support.server import error

NEEDLE = "My dog is called Biscuit."
CHATTER = [f"Item {number} of the inventory is a plain wooden chair." for number in range(40)]
TALK = [NEEDLE, *CHATTER, "What is my dog called?"]


class Talk(Suite):
    name = "talk"
    settings = default_settings = ("plain",)
    baseline = "plain"
    texts = TALK

    def files(self):
        return []

    def load(self):
        return [Case(id="only", task="talk")]

    def restore(self, stored):
        return msgspec.convert(stored, Case)

    async def play(self, case, chat):
        await chat.instruct("Be brief.")
        for text in self.texts:
            if text is None:
                raise Fault("the power went")
            await chat.say(text)
            chat.wait(3600)

    async def grade(self, case, transcript, ask):
        return [Score(task=case.task, case=case.id, value=1.0)]


@pytest.fixture
def talk(server, out):
    def run(policy, texts=TALK, model="openai/gpt-4o-mini", out=out):
        register_suite(type("Talk", (Talk,), {"texts": texts}))
        return manyturn.run("talk", models=[model], base_url=server.url, policy=policy, out=out)

    server.mind = note_taker
    return run


def note_taker(call):
    """Answers "OK." as the agent, and keeps the dog's name wherever a policy lets it."""
    instruction, material = (call.messages[at]["content"] for at in (0, -1))
    if instruction.startswith("Be brief."):
        return "OK."
    notes = ["The pet is Biscuit."] * ("Biscuit" in material)
    if '"profile"' in instruction:
        return json.dumps({"queries": ["dog"] * ("Who barks?" in material), "profile": notes})
    if '"remember"' in instruction:
        return json.dumps({"remember": notes, "search": "dog" * ("Who barks?" in material)})
    return "".join(notes)


def size(call):
    return sum(count_tokens(message["content"]) + 4 for message in call.messages)


def shown(server):
    return server.calls[-1].messages[0]["content"]


def test_none_shows_only_the_system_message_and_the_newest(talk, server):
    talk("none")
    assert [message["content"] for message in server.calls[-1].messages] == ["Be brief.", TALK[-1]]


def test_a_window_is_the_longest_recent_history_that_fits_and_records_the_rest(talk, server):
    (conversation,) = talk("window:300").conversations()
    last, one_more = server.calls[-1], count_tokens(CHATTER[0] + "OK.") + 8
    assert 300 - one_more < size(last) <= 300
    dropped = conversation["turns"][-1]["notes"]["dropped"]
    assert last.said == TALK[dropped:]
    assert "dropped" not in conversation["turns"][5]["notes"]


def test_a_window_leaves_room_for_the_reply_in_the_models_context(talk, server):
    talk("window", model={"name": "openai/small", "context": 600, "max_tokens": 200})
    assert 300 < max(map(size, server.calls)) <= 400


@pytest.mark.parametrize("policy", ["window", "retrieval", "summary", "paged"])
def test_a_policy_finds_an_unknown_context_from_the_models_refusals(talk, server, policy):
    refusal = error(400, "maximum context length is 400")
    server.mind = lambda call: note_taker(call) if size(call) <= 400 else refusal
    (conversation,) = talk(policy, model="openai/unlisted").conversations()
    assert conversation["stop"] is None
    assert not any(turn["flags"] for turn in conversation["turns"])


def test_a_summary_loses_no_page_that_the_model_refused(talk, server):
    def mind(call):
        folding = "running summary" in call.messages[0]["content"]
        refused = folding and size(call) > 250
        return error(400, "maximum context length is 250") if refused else note_taker(call)

    server.mind = mind
    talk("summary:600")
    assert "Biscuit" in shown(server)


def test_a_message_that_can_never_fit_is_still_an_overflow(talk, server):
    server.mind = lambda call: error(400, "maximum context length is 4")
    (conversation,) = talk("window").conversations()
    assert (conversation["stop"], len(server.calls)) == ("overflow", 2)


def test_timestamps_stay_as_they_were_first_shown(talk, server):
    (conversation,) = talk("all:timestamped", ["a", "b"]).conversations()
    assert server.calls[-1].said == ["[2025-03-03 09:00] a", "[2025-03-03 10:00] b"]
    assert conversation["messages"][1]["content"] == "a"


def test_retrieval_brings_back_what_bears_on_the_message(talk, server):
    talk("retrieval:300")
    assert NEEDLE in shown(server) and NEEDLE not in server.calls[-1].said
    assert max(map(size, server.calls)) <= 300
    assert len(server.calls) == len(TALK)


@pytest.mark.parametrize(
    "policy", ["summary", "retrieval-profile", "retrieval-scratchpad", "paged"]
)
def test_notes_outlive_the_window_are_paid_for_and_survive_a_resume(talk, server, tmp_path, policy):
    run = talk(f"{policy}:400")
    assert "The pet is Biscuit." in shown(server)
    assert max(map(size, server.calls)) <= 400
    spending = {row["role"]: row for row in summary(run)["spending"]}
    (effort,) = summary(run)["efforts"]
    assert effort["calls"] == len(server.calls) == len(TALK) + spending["policy"]["calls"]
    assert effort["cost"] > spending["agent"]["cost"]

    unbroken, server.calls = [call.messages for call in server.calls], []
    assert not talk(f"{policy}:400", [*TALK[:30], None], out=tmp_path / "broken").complete
    assert talk(f"{policy}:400", out=tmp_path / "broken").complete
    assert [call.messages for call in server.calls] == unbroken


@pytest.mark.parametrize(
    ("policy", "found"), [("retrieval", False), ("retrieval-profile", True), ("paged", True)]
)
def test_the_model_can_search_in_its_own_words(talk, server, policy, found):
    talk(f"{policy}:400", [*TALK[:-1], "Who barks?"])
    assert (NEEDLE in shown(server)) == found


def test_core_memory_can_be_corrected_and_spills_into_the_archive_when_full(talk, server):
    edits = iter([{"remember": ["old", "kept"]}, {"forget": "old", "remember": ["long " * 99]}])
    server.mind = lambda call: (
        json.dumps(next(edits, {})) if "response_format" in call.body else "OK."
    )
    talk("paged:400", ["a", "b"])
    assert shown(server) == "Be brief.\n\nCore memory:\nkept"
    assert "Core memory is full" in server.calls[-2].said[0]


@pytest.mark.parametrize(
    "nonsense", ["", "no", '{"profile": {"a": [1]}, "search": 7', '{"search": 7}']
)
def test_unreadable_notes_do_not_end_a_conversation(talk, server, nonsense):
    server.mind = lambda call: nonsense
    assert talk(["paged", "retrieval-profile"], TALK[:2]).complete


@pytest.mark.xdist_group("embedded")
def test_dense_retrieval_finds_by_meaning(talk, server):
    pytest.importorskip("onnxruntime")
    talk("retrieval:200,dense", [NEEDLE, *CHATTER[:15], "Which puppy barks?"])
    assert NEEDLE in shown(server)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("windw", "Did you mean 'window'"),
        ("all:8k", "has no option '8k'. It takes: timestamped"),
        ("window:dense", "It takes: a size such as 8k"),
        ("window:8", "at least 100"),
        (["window:8k", "Window: 8000"], "named twice"),
    ],
)
def test_a_wrong_policy_names_its_cure(talk, policy, message):
    with pytest.raises(manyturn.InputError, match=message):
        talk(policy)


def test_a_bot_that_keeps_its_own_history_takes_no_policy(out):
    with pytest.raises(manyturn.InputError, match="keeps its own history"):
        play_memory(out, lambda message: "OK.", policy="window:8k")


def test_policies_work_in_other_suites(play):
    rows = play(policies=["none", "retrieval"], settings="sharded").report().rows
    assert [(row.agent.partition("+")[2], row.mean) for row in rows] == [
        ("none", 0),
        ("retrieval", 1),
    ]
