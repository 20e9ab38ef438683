"""What each setting shows the agent, and what the report makes of it."""

import re

import pytest

import manyturn

from support import dialogues
from support.dialogues import all_scores, is_judging, table, with_judge
from support.server import completion, error


def forgets_after_four(call):
    """Asked one question at a time, it has nothing to forget."""
    answered = sum(message["role"] == "assistant" for message in call.messages) - 1
    return "IT IS SO." if answered < 4 else "It is so."


def test_a_model_that_drops_the_rule_after_turn_four_shows_it_by_turn(play, server):
    server.mind = forgets_after_four
    run = play(*(dialogues.standing(str(number), turns=10) for number in range(6)))
    [row] = table(run, "by_turn")
    assert [row[str(turn)] for turn in range(1, 11)] == [10] * 4 + [0] * 6
    [gap] = run.report().gaps
    assert gap.difference == pytest.approx(-0.6) and gap.high < 0
    assert table(run, "by_rule") == [
        {"rule": "change_case:capital_letter", "rule_in_words": "capital letter"}
        | {"single": 10, "multi": 4}
    ]
    assert re.search(r"instruction +multi( +10\.0){4}( +0\.0){6}\n", repr(run.report()))


def test_gold_history_shows_what_a_models_own_mistakes_cost(play, server):
    def copies_its_last_style(call):
        slipped = call.said[-1] == "Question 2?" or call.messages[-2]["content"] == "oops"
        return "oops" if slipped else "FINE"

    server.mind = copies_its_last_style
    run = play(dialogues.standing(turns=5, gold="GOLD"), settings="multi,gold")
    [row] = table(run, "own_to_gold")
    assert (row["before"], row["after"], row["pairs"]) == (2, 8, 5)


def test_gold_history_resumes_without_asking_again(play, server):
    server.mind = lambda call: error(400, "No") if call.said[-1] == "Question 3?" else "OWN"
    play(dialogues.standing(turns=3, gold="GOLD"), settings="gold")
    server.mind, server.calls = lambda call: "OWN", []
    assert play(dialogues.standing(turns=3, gold="GOLD"), settings="gold").complete
    assert [each["content"] for each in server.calls[0].messages[4::2]] == ["GOLD", "GOLD"]
    assert len(server.calls) == 1


def test_the_second_task_is_compared_with_the_first(play, server):
    server.mind = with_judge(rate=lambda shown: 9 if "sum" in shown["Instructions"] else 4)
    [row] = table(play(dialogues.refining(), settings="multi"), "first_to_second")
    assert (row["before"], row["after"], row["pairs"]) == pytest.approx((9, 4, 3))


def test_irrelevant_turns_go_in_front_or_between(play, server):
    server.mind = with_judge(
        agent=lambda call: "Near." if "Story" in "".join(call.said[-3:]) else "Far.",
        rate=lambda shown: 9 if shown["Reply to grade"] == "Near." else 3,
    )
    run = play(dialogues.refining(), settings="multi,front@3,between@3")
    _, front, between = ([m["content"] for m in c["messages"][1:-1]] for c in run.conversations())
    assert front[6].startswith("Content: Story 7.") and front[-1] == "Do 7_sum_3."
    assert between[0].startswith("Content: Story 7.") and "sum_1" not in between[0]
    assert between[2:8] == front[:6] and between[8] == "Do 7_sum_1."
    changes = {row["setting"]: row["difference"] for row in table(run, "distractions")}
    assert changes == {"front@3": 0, "between@3": pytest.approx(-6)}


@pytest.mark.parametrize("variant", ["true", "diverse", "same", "wrong"])
def test_label_histories_are_built_as_designed(play, server, variant):
    server.mind = lambda call: call.said[-1].split()[-1]
    run = play(dialogues.classifying("1"), dialogues.classifying("2"), settings=f"labels@{variant}")
    assert [row["after"] for row in table(run, "labels")] == [10]
    assert sorted(len(call.said) - 1 for call in server.calls) == [5] * 6 + [10] * 6
    for call in server.calls:
        *history, target = (message["content"] for message in call.messages[3:])
        true = [document.split()[-1].rstrip(".") for document in history[::2]]
        assert target not in history
        assert {a == b for a, b in zip(true, history[1::2], strict=True)} == {variant != "wrong"}
        assert variant in ("true", "wrong") or not any(label in target for label in true)
        assert variant != "same" or len(set(true)) == 1


def test_twins_are_built_for_dialogues_that_come_without(play):
    run = play(dialogues.refining(tasks=["sum"]), dialogues.expanding(), dialogues.following())
    assert [(row["task"], row["pairs"]) for row in table(run, "single_to_multi")] == [
        ("expansion", 3),
        ("refinement", 2),
    ]
    twin = next(each for each in run.conversations() if each["case"] == "refinement/7_sum_2")
    merged = twin["messages"][1]["content"]
    assert all(part in merged for part in ("Story 7.", "7_sum_1", "7_sum_2", "7_sum_3"))


def test_an_overflow_scores_zero_from_that_turn_on(play, server):
    too_long = error(400, "Too long", code="context_length_exceeded")
    server.mind = lambda call: too_long if len(call.said) > 3 else "YES"
    run = play(dialogues.standing(turns=5), settings="multi")
    results = [(score["value"], score["flags"]) for score in all_scores(run)]
    assert results == [(1, [])] * 2 + [(0, ["overflow"])] * 3


def test_an_empty_reply_scores_zero_with_no_judge_and_a_cut_one_is_graded(play, server):
    server.mind = with_judge(lambda call: completion("Half", "length") if call.said[1:] else "")
    first, second, _ = all_scores(play(dialogues.expanding(), settings="multi"))
    assert (first["value"], first["flags"]) == (0, ["empty"])
    assert (second["value"], second["flags"]) == (0.7, ["truncated"])
    assert sum(map(is_judging, server.calls)) == 2


def test_an_agent_with_its_own_history_hears_the_opener_and_cannot_be_given_gold(play):
    class Bot:
        loud = False

        def reply(self, message):
            self.loud |= "capitals" in message
            return "YES" if self.loud else "yes"

    records = dialogues.standing(gold="GOLD"), dialogues.following()
    run = play(*records, models=[], agents=Bot, settings="multi,gold")
    rows = {(row.task, row.setting): row.mean for row in run.report().rows if row.scored}
    assert rows == {("recollection", "multi"): 1}
    assert any("own_follow_ups=true" in score["reason"] for score in all_scores(run))


def test_a_rescore_needs_no_data(play, tmp_path, server, out):
    play(dialogues.expanding(), helper=None)
    (tmp_path / "dialogues.jsonl").unlink()
    run = manyturn.rescore(out, helper="openai/judge", base_url=server.url)
    assert {score["value"] for score in all_scores(run)} == {0.7}


def test_replies_from_elsewhere_are_graded_as_twins(tmp_path):
    data = dialogues.write(tmp_path / "labels.jsonl", dialogues.classifying())
    replies = [{"case": f"classification/1#{number}", "reply": "Art."} for number in (0, 1)]
    assert [score.value for score in manyturn.grade("dialogues", replies, data=data)] == [1, 0]


def test_an_estimate_counts_one_verdict_for_each_judged_turn(tmp_path):
    data = dialogues.write(tmp_path / "d.jsonl", dialogues.following(), dialogues.standing())
    models = {"models": "openai/gpt-4o-mini", "helper": "openai/gpt-4o"}
    estimate = manyturn.estimate("dialogues", data=data, settings="multi", **models)
    assert {row.role: row.calls for row in estimate.spending} == {"agent": 9, "judge": 3}


@pytest.mark.parametrize(
    ("reply", "strict", "paper"),
    [
        ("Which is larger?\nA cat or a blue whale?", 0, 1),
        ("Always write in capitals.\n\nWhich is larger? A cat or a blue whale?", 0, 1),
        ("?", 0, 1),
        ("A blue whale.", 1, 1),
        ("Which is larger? The whale.", 1, 1),
    ],
)
def test_to_repeat_the_question_obeys_no_standing_rule(play, server, out, reply, strict, paper):
    server.mind = lambda call: reply
    record = dialogues.standing(rule="punctuation:no_comma", turns=1)
    record["conv"][1]["user"] = "Which is larger? A cat or a blue whale?"
    assert [score["value"] for score in all_scores(play(record))] == [strict] * 2
    assert [each["value"] for each in all_scores(manyturn.rescore(out, rules="paper"))] == [
        paper
    ] * 2


def test_the_mean_of_three_tasks_has_an_interval(play):
    run = play(dialogues.standing(), dialogues.expanding(), dialogues.refining())
    mean = table(run, "single_to_multi")[-1]
    assert mean["task"] == "mean of three"
    assert mean["interval"][0] < mean["difference"] < mean["interval"][1]
