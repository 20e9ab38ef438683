"""One file of single questions, tested over turns and at long range."""

import json

import pytest

import manyturn

from support.commands import manyturn_command
from support.questions import Studio, knows_towns, load
from support.runs import means


@pytest.fixture
def shards(tmp_path):
    return tmp_path / "shards.json"


@pytest.fixture
def shard(server, town, shards):
    def make(*more, author=Studio.author, solver=None):
        solves = solver or knows_towns(load(town))
        server.mind = Studio([], author=author, solver=lambda studio, call: solves(call))
        models = ["--helper", "openai/author", "--model", "openai/solver", "--base-url", server.url]
        return json.loads(
            manyturn_command("shard", town, "--out", shards, "--json", *models, *more).stdout
        )

    return make


def causes(made):
    return {item["flaws"][0]["cause"] for item in made["rejected"]}


def test_by_sentence_every_type_of_answer_is_graded_over_turns(town, shards, play, server):
    assert "unverified" in manyturn_command("shard", town, "--out", shards).stderr
    first = json.loads(shards.read_text())[0]
    assert [shard["shard"] for shard in first["shards"]][::2] == [
        "How many can she sell?",
        "She burns 5 rolls.",
    ]
    assert first["status"] == "unverified"
    server.mind = knows_towns(load(town))
    assert means(play("sharded", data=shards)) == {"full": 1, "concat": 1, "sharded": 1}


@pytest.mark.parametrize(("reply", "score"), [("120 minutes", 1), ("2 minutes", 0), ("2^3", 0)])
def test_a_number_keeps_its_unit_over_turns(tmp_path, shards, play, server, reply, score):
    (tmp_path / "q.csv").write_text(
        "question,answer\nIt opens at 1. It shuts at 3. How long?,2 hours"
    )
    manyturn_command("shard", tmp_path / "q.csv", "--out", shards)
    server.mind = lambda call: f"Answer: {reply}"
    assert set(means(play("sharded", data=shards)).values()) == {score}


def test_guessing_yes_and_no_in_turn_does_not_pass(town, shards, play, server):
    manyturn_command("shard", town, "--out", shards)
    server.mind = lambda call: "Answer: yes" if len(call.said) < 3 else "Answer: no"
    played = {
        chat["case"]: chat
        for chat in play("sharded", data=shards, settings="sharded").conversations()
    }
    assert (played["town-3"]["score"], len(played["town-3"]["turns"])) == (0, 3)


def test_a_helper_rewords_and_ten_runs_of_each_setting_verify(shard, shards, server):
    assert shard()["written"] == 6
    first = json.loads(shards.read_text())[0]
    assert first["shards"][2]["shard"] == "oh, She burns 5 rolls."
    assert (first["status"], first["verification"]["shuffle-concat"]) == ("verified", 1)
    assert len(server.calls) == 6 * (3 + 30)


def test_an_item_that_the_model_cannot_solve_whole_is_unverified(shard, shards):
    made = shard("--repeats", "2", solver=lambda call: "Answer: 43")
    assert (made["written"], causes(made)) == (1, {"unverified"})
    shard("--repeats", "2", "--keep-unverified", solver=lambda call: "Answer: 43")
    assert [record["status"] for record in json.loads(shards.read_text())] == [
        "verified",
        *["unverified"] * 5,
    ]


@pytest.mark.parametrize(("misses", "written"), [(2, 1), (3, 0)])
def test_concat_must_keep_four_fifths_of_full(shard, misses, written):
    listed = []

    def solver(call):
        listed.extend([call] * call.said[0].startswith("- "))
        return "Answer: 1" if 0 < len(listed) <= misses else "Answer: 43"

    assert shard("--limit", "1", solver=solver)["written"] == written


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("oh, She burns 5", "oh, she burns some", "fact lost or added"),
        ("oh, She burns 5", "oh, of the 48 she burns 5", "fact lost or added"),
        ("Nothing is lost.\nVerdict: yes", "Verdict: no", "fact lost or added"),
        ('"A baker fills', '"A cook fills', "not word for word"),
        ("each.\\nShe", "each. She", "too few pieces"),
    ],
)
def test_shards_that_change_the_task_are_rejected(shard, old, new, cause):
    made = shard("--limit", "1", author=lambda studio, call: studio.author(call).replace(old, new))
    assert (made["written"], causes(made)) == (0, {cause})


def test_an_estimate_of_sharding_counts_the_verification(town, shards):
    done = manyturn_command(
        "shard", town, "--out", shards, "--helper", "openai/gpt-4o", "--estimate"
    )
    assert "198 calls" in done.stdout


def test_composed_tests_share_one_long_conversation(town, tmp_path, play, server, out):
    manyturn_command("compose", town, "--out", tests := tmp_path / "tests.jsonl")
    server.mind = knows_towns(load(town))
    run = play("memory", data=tests, options={"span": "2k"}, policies=["all", "window:500"])
    assert {(row.agent, row.setting): (row.mean, row.scored) for row in run.report().rows} == {
        ("openai/model", "isolated"): (1, 6),
        ("openai/model", "interleaved@2k"): (1, 6),
        ("openai/model+window:500", "isolated"): (1, 6),
        ("openai/model+window:500", "interleaved@2k"): (0, 6),
    }
    woven = next(chat for chat in run.conversations() if chat["case"] is None)
    assert all(1800 <= score["details"]["distance"] <= 2100 for score in woven["scores"])
    tests.unlink()
    assert manyturn.rescore(out).complete


def test_questions_with_no_facts_are_refused(tmp_path):
    (tmp_path / "q.csv").write_text("question,answer\nIs ice cold?,yes")
    assert (
        "facts to tell" in manyturn_command("compose", "q.csv", "--out", "t.json", status=2).stderr
    )
