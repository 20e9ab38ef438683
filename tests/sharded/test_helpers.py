import itertools
import json

import pytest

import manyturn
from manyturn.core.config import EXAMPLE_HELPER
from manyturn.suites.sharded.user import Fidelity

from support.minds import solver, stubborn, sum_record
from support.runs import summary
from support.sharded import backwards_user, by_model, calls_to, reader_says, untold, user_says

SHARDS = [shard["shard"] for shard in sum_record(0)["shards"]]
ANSWER = sum_record(0)["answer"].split()[-1]


@pytest.fixture
def helped(play, server):
    def converse(agent=solver, **options):
        minds = {role: options.pop(role) for role in ("user", "reader") if role in options}
        server.mind = by_model(agent=agent, **minds)
        defaults = {
            "limit": 1,
            "settings": "sharded",
            "helpers": {role: f"openai/{role}" for role in minds},
        }
        run = play(models="openai/agent", **defaults | options)
        return run, list(run.conversations())[-1]

    return converse


def said(conversation):
    return [message["content"] for message in conversation["messages"] if message["role"] == "user"]


def helper_counts(run):
    return next(
        table["rows"][0] for table in summary(run)["analyses"] if table["name"] == "helpers"
    )


def test_a_helper_chooses_and_rewords_shards_at_its_own_temperature(helped, server):
    _, conversation = helped(
        user=backwards_user, temperature=0.2, options={"user_temperature": 0.7}
    )
    assert said(conversation) == [SHARDS[0], *(f"oh and {shard}" for shard in SHARDS[:0:-1])]
    assert (conversation["score"], conversation["stop"]) == (1, "all-revealed")
    assert {call.body["model"]: call.body["temperature"] for call in server.calls} == {
        "agent": 0.2,
        "user": 0.7,
    }
    assert "step by step" not in json.dumps(calls_to(server, "user")[0].body)
    assert len(server.calls) == 2 * len(SHARDS) - 1


@pytest.mark.parametrize(
    "misbehaving",
    [
        lambda call: "I would rather not.",
        lambda call: user_says(99, "something"),
        lambda call: user_says(1, SHARDS[0]),
        lambda call: user_says(int(min(untold(call))), "it holds some apples"),
        lambda call: user_says(int(min(untold(call))), " and ".join(SHARDS) + ", and 7 pears"),
    ],
)
def test_a_user_that_cannot_be_trusted_gives_way_to_the_shard_itself(helped, server, misbehaving):
    run, conversation = helped(user=misbehaving)
    assert (said(conversation), conversation["score"]) == (SHARDS, 1)
    assert (helper_counts(run)["verbatim"], len(calls_to(server, "user"))) == (3, 9)


def test_a_user_that_slips_is_told_why_and_tries_again(helped, server):
    def slipping(call):
        return backwards_user(call) if call.said[1:] else user_says(int(max(untold(call))), "a few")

    run, _ = helped(user=slipping)
    assert helper_counts(run)["retried"] == 3
    assert "keep the number" in calls_to(server, "user")[1].said[1]


def test_a_user_that_withholds_still_tells_all_within_the_cap(helped):
    _, conversation = helped(user=lambda call: user_says(-1, "dunno"))
    assert said(conversation) == [SHARDS[0], *["dunno"] * 4, *SHARDS[1:]]
    assert [turn["kind"] for turn in conversation["turns"]] == [
        "question",
        *["filler"] * 4,
        *["fact"] * 3,
    ]


def test_a_cap_that_leaves_shards_untold_is_unscored(helped):
    _, conversation = helped(options={"max_turns": 2})
    assert (conversation["stop"], conversation["score"]) == ("turn-cap", None)


@pytest.mark.parametrize(
    ("words", "faithful"),
    [
        ("Ben has 1,200 cards, twice as many as Ana", True),
        ("so ben's got 1200, double what ana has", True),
        ("Ben has twelve hundred cards, 2 times Ana's", True),
        ("Ben has 120 cards, twice as many as Ana", False),
        ("he has 1200 cards, twice as many as Ana", False),
        ("Ben has 1200 cards, twice as many as Ana, and sold 35", False),
        ("Ben has 1200 cards, twice as many as Ana or Cy", False),
    ],
)
def test_words_must_keep_their_shard_and_leak_no_other(words, faithful):
    fidelity = Fidelity(
        ["what do Ana and Ben have?"],
        "Ben has 1200 cards, twice as many as Ana",
        ["then Cy sells 35"],
    )
    assert (fidelity.fault(words) is None) == faithful


@pytest.mark.parametrize(
    ("words", "faithful"),
    [
        ("oh, skip any duplicates", True),
        ("ok go on", False),
        ("no duplicates, and sort in descending order", False),
    ],
)
def test_a_shard_with_no_number_or_name_is_checked_by_its_words(words, faithful):
    fidelity = Fidelity(
        ["write a function"], "remove duplicate items", ["sort in descending order"]
    )
    assert (fidelity.fault(words) is None) == faithful


def test_rules_go_first_and_the_helper_reads_only_what_they_cannot_settle(helped, server):
    vague = (
        f"We could end up near {ANSWER}, I think, although that is far from certain at this point."
    )
    replies = ["How many crates?", "The answer is 5.", vague]
    run, conversation = helped(
        lambda call: replies[len(call.said) - 1],
        reader=lambda call: reader_says("answer_attempt", ANSWER),
    )
    assert (conversation["score"], conversation["stop"]) == (1, "solved")
    assert len(calls_to(server, "reader")) == 1
    assert [helper_counts(run)[key] for key in ("read_by_rules", "read_by_helper")] == [2, 1]


@pytest.mark.parametrize(
    ("reply", "quote", "read_by", "score"),
    [
        (f"It is ${ANSWER}.00, for 3 crates.", ANSWER, "helper", 1),
        ("The answer is $1,198.", "1198", "helper", 0),
        (f"The answer is 7{ANSWER}.", ANSWER, "fallback", 0),
        ("The answer is 5.", ANSWER, "fallback", 0),
        (f"The answer is {ANSWER}.", "", "fallback", 1),
        (f"In all it comes to {ANSWER} apples, I say.", "In all [...] apples", "helper", 1),
    ],
)
def test_a_quoted_answer_must_be_in_the_reply(helped, server, reply, quote, read_by, score):
    _, conversation = helped(
        lambda call: reply,
        reader=lambda call: reader_says("answer_attempt", quote),
        settings="full",
        options={"reading": "helper"},
    )
    assert (conversation["score"], conversation["scores"][0]["details"]["turns"][0]["read_by"]) == (
        score,
        read_by,
    )
    requests = [json.dumps(call.messages) for call in calls_to(server, "reader")]
    assert len(set(requests)) == len(requests)


def test_a_recap_adds_one_call_and_only_its_reply_counts(helped, server):
    def lapsing(call):
        return "It is 5." if "everything again" in call.said[-1] else solver(call)

    run, recap = helped(lapsing, user=backwards_user, settings="sharded,recap")
    assert [row.mean for row in run.report().rows] == [1, 0]
    assert (len(calls_to(server, "agent")), len(calls_to(server, "user"))) == (5, 3)
    assert all(f"- {text}" in said(recap)[-1] for text in said(recap)[:-1])


@pytest.mark.parametrize(
    ("form", "text"),
    [("said", SHARDS[-1]), ("concat", SHARDS[-1]), ("full", sum_record(0)["question"])],
)
def test_a_recap_restates_what_an_early_stop_left_untold(helped, form, text):
    _, recap = helped(lambda call: f"It is {ANSWER}.", settings="recap", options={"recap": form})
    assert len(said(recap)) == 2
    assert text in said(recap)[-1]


def test_snowball_repeats_what_was_said_and_stops_on_success(helped):
    _, conversation = helped(
        lambda call: f"It is {ANSWER}." if call.said[2:] else "Hm?", settings="snowball"
    )
    assert len(said(conversation)) == 3
    assert f"- {SHARDS[0]}\n- {SHARDS[1]}\n\nAnd also:\n{SHARDS[2]}" in said(conversation)[-1]


def test_shuffles_keep_the_goal_first_and_differ_by_repeat(play):
    run = play(limit=1, settings="shuffle-concat,concat", repeats=12)
    orders = {
        tuple(line[2:] for line in said(played)[0].splitlines()[1:-1])
        for played in run.conversations()
    }
    assert len(orders) > 2
    assert orders <= {(SHARDS[0], *rest) for rest in itertools.permutations(SHARDS[1:])}


def test_gradual_tells_every_fact_once_in_that_many_turns(play, server):
    server.mind = stubborn
    run = play(settings="gradual")
    for conversation in itertools.islice(run.conversations(), 4):
        assert conversation["setting"] == f"gradual@{len(said(conversation))}"
        assert [" ".join(said(conversation)).count(shard) for shard in SHARDS] == [1] * 4
    (table,) = (
        analysis["rows"]
        for analysis in summary(run)["analyses"]
        if analysis["name"] == "shard-count"
    )
    assert [(row["shards"], row["mean"]) for row in table] == [(1, 1), (2, 0), (3, 0), (4, 0)]


def test_a_helper_cannot_join_a_run_midway(helped):
    helped()
    with pytest.raises(manyturn.InputError, match="helper user was not set"):
        helped(user=backwards_user)


def test_the_preset_sets_what_the_paper_used_and_says_what_differs(sums, caplog):
    caplog.set_level("INFO")
    estimate = manyturn.estimate(
        "sharded", preset="paper", model="openai/gpt-4o", data=sums, limit=1
    )
    calls = {(row.model, row.role): row.calls for row in estimate.spending}
    mini = EXAMPLE_HELPER
    assert calls == {("openai/gpt-4o", "agent"): 60, (mini, "user"): 30, (mini, "reader"): 60}
    assert "our own words" in caplog.text and "replaces the paper's gpt-4o-mini" in caplog.text
    assert caplog.text.count("You changed") == 1
