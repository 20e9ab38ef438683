import json
import re

import pytest

import manyturn

from support.minds import solver, stubborn, sum_record
from support.runs import means, query, scores, summary

ANSWER = sum_record(0)["answer"].split()[-1]


@pytest.mark.parametrize(("mind", "gap"), [(solver, 0), (stubborn, -1)])
def test_a_scripted_model_has_exactly_its_gap(play, server, mind, gap):
    server.mind = mind
    gaps = {gap.setting: gap for gap in play().report().gaps}
    assert (gaps["sharded"].difference, gaps["concat"].difference) == (gap, 0)
    assert gaps["sharded"].low <= gap <= gaps["sharded"].high


@pytest.mark.parametrize(
    "wording",
    [
        "That leaves {} in the end. Let me know if you need more details.",
        "The result is **{}**. If you give me more details, I can refine this.",
        "Putting everything together gives {}. Could you tell me if there is anything else?",
        "Might it be {}?",
    ],
)
def test_the_wording_of_a_right_answer_makes_no_gap(play, server, wording):
    server.mind = lambda call: re.sub(r"The answer is (\d+)\.", wording.format(r"\1"), solver(call))
    assert means(play()) == {"full": 1, "concat": 1, "sharded": 1}


def test_what_the_user_says_in_each_setting(play):
    record = sum_record(0)
    shards = [shard["shard"] for shard in record["shards"]]
    said = {
        played["setting"]: [
            message["content"] for message in played["messages"] if message["role"] == "user"
        ]
        for played in play(limit=1).conversations()
    }
    assert said["full"] == [f"Question: {record['question']}\nAnswer:"]
    assert said["concat"] == [
        "Question:\n" + "".join(f"- {shard}\n" for shard in shards) + "Answer:"
    ]
    assert said["sharded"] == shards


@pytest.mark.parametrize(
    ("replies", "score", "turns"),
    [
        (["Hm?", f"It is {ANSWER}.", "It is 5.", "It is 5."], 1, 2),
        (["It is 5.", "It is 6.", "It is 7.", f"It is {ANSWER}."], 1, 4),
        (["It is 5.", "Hm?", "Hm?", "Hm?"], 0, 4),
        (["Hm?"] * 4, 0, 4),
        ([f"Is it {ANSWER}? I cannot tell without knowing more."] * 3 + ["Hm?"], 0, 4),
        ([f"The answer is {ANSWER} or 5."] * 4, 0, 4),
    ],
)
def test_it_stops_at_the_first_right_attempt_or_the_last_shard(play, server, replies, score, turns):
    server.mind = lambda call: replies[len(call.said) - 1]
    (conversation,) = play(limit=1, settings="sharded").conversations()
    assert (conversation["score"], len(server.calls)) == (score, turns)


def test_rescoring_never_calls_the_agent_and_keeps_the_old_scores(play, server, out):
    server.mind = lambda call: solver(call).replace(".", ".00")
    assert means(play())["full"] == 1
    calls = len(server.calls)
    assert means(manyturn.rescore(out, rules="paper"))["full"] == 0
    assert query(out, "SELECT count(*), sum(value) FROM scores WHERE replaced_in") == [(18, 18)]
    assert means(manyturn.rescore(out, rules="strict"))["full"] == 1
    assert len(server.calls) == calls


def test_a_stop_that_no_longer_holds_is_flagged_and_run_finishes_it(play, server, out):
    server.mind = lambda call: f"It is {ANSWER}.00" if len(call.said) == 2 else solver(call)
    play(limit=1, settings="sharded")
    run = manyturn.rescore(out, rules="paper")
    assert not run.complete
    assert summary(run)["rows"][0]["flags"] == {"stale": 1}
    assert list(scores(run).values()) == [None]

    assert list(scores(manyturn.run(out)).values()) == [1]
    assert [len(call.said) for call in server.calls] == [1, 2, 3, 4]


def test_a_prompt_can_be_overridden_and_a_cases_text_stays_text(play, server, sums):
    sums.write_text(json.dumps(sum_record(0) | {"question": "Is $shards {0} ${x}?"}))
    play(settings="full", prompts={"math.full": "Solve: $question", "math.system": ""})
    assert server.calls[0].messages == [{"role": "user", "content": "Solve: Is $shards {0} ${x}?"}]


def test_a_prompt_that_would_lose_the_question_is_refused(play):
    with pytest.raises(manyturn.InputError, match=r"Use \$question"):
        play(prompts={"math.full": "Q: {question}"})


def test_a_misspelt_placeholder_costs_no_call(play, server):
    with pytest.raises(manyturn.InputError, match=r"Did you mean '\$question'"):
        play(prompts={"math.concat": "$qestion"})
    assert not server.calls
