"""One test for each fault of the original harness, in the right behaviour."""

import pytest

import manyturn
from manyturn.graders import instructions
from manyturn.graders.instructions import (
    Bullets,
    Keywords,
    Language,
    NoComma,
    OneOf,
    StartEmoji,
    check_instructions,
)
from manyturn.graders.options.labels import check_label

from support import dialogues
from support.dialogues import all_scores, is_judging, rating, sections, table, with_judge
from support.runs import all_bytes, summary
from support.server import error


def replies_shown(call):
    return [message["content"] for message in call.messages if message["role"] == "assistant"]


@pytest.mark.parametrize(("own", "seen"), [(False, "Gold 4."), (True, "My own reply.")])
def test_follow_up_has_gold_history_and_the_judge_sees_what_the_model_saw(play, server, own, seen):
    run = play(dialogues.following(), options={"own_follow_ups": own})
    last_turn = [call for call in server.calls if not is_judging(call)][-1]
    assert replies_shown(last_turn)[:2] == ["Gold 1.", "Gold 2."]
    assert replies_shown(last_turn)[-1] == sections(server.calls[-1])["Previous reply"] == seen
    assert "Gold 5." not in str([call.body for call in server.calls])
    assert next(run.conversations())["messages"][-1]["content"] == "My own reply."


def test_refinement_pairs_matching_steps_and_clusters_by_document(play, server):
    def by_step(shown):
        return 10 - 2 * int(shown["Instructions"][-2])

    server.mind = with_judge(rate=by_step)
    both_orders = dialogues.refining(), dialogues.refining(tasks=("ner", "sum"))
    run = play(*both_orders, *dialogues.refining_twins())
    means = {row.setting: (row.mean, row.scored) for row in run.report().rows}
    assert means == {"single": (pytest.approx(0.5), 4), "multi": (pytest.approx(0.6), 12)}
    assert run.report().gaps[0].difference == pytest.approx(0)
    assert table(run, "single_to_multi")[0]["pairs"] == 8
    assert len({score["cluster"] for score in all_scores(run)}) == 1


def test_resumed_judging_still_shows_every_earlier_constraint(play, server):
    def fails_at_the_third(call):
        third = is_judging(call) and "sum_3" in sections(call)["Instructions"]
        return error(400, "Bad day") if third else with_judge()(call)

    server.mind = fails_at_the_third
    assert not play(dialogues.refining(), settings="multi").complete
    server.mind, server.calls = with_judge(), []
    assert play(dialogues.refining(), settings="multi").complete
    shown = [sections(call)["Instructions"] for call in server.calls]
    assert shown == ["1. Do 7_sum_1.\n2. Do 7_sum_2.\n3. Do 7_sum_3."]


def test_every_setting_is_played_and_judged(play):
    records = (
        dialogues.classifying(),
        dialogues.standing(gold="GOLD"),
        dialogues.expanding(),
        dialogues.refining(),
        dialogues.following(),
    )
    run = play(*records, settings="single,multi,gold,labels,front,between")
    rows = run.report().rows
    assert run.complete and not any(row.unscored for row in rows)
    assert len({row.setting for row in rows}) == 13
    assert {"gold", "front@6", "between@1"} < {
        row.setting for row in rows if row.task == "follow-up"
    }


@pytest.mark.parametrize("nonsense", ['{"Rationale": "fine", "Score": }', rating(11), rating(0)])
def test_an_unusable_verdict_is_retried_and_then_counted_as_unscored(play, server, nonsense):
    def judge(call):
        return nonsense if "3_ner_1" in sections(call).get("Instruction", "") else rating(8)

    server.mind = lambda call: judge(call) if is_judging(call) else "Mine."
    run = play(dialogues.expanding(), settings="multi")
    [row] = run.report().rows
    assert (row.scored, row.unscored, row.mean, run.complete) == (2, 1, 0.8, False)
    assert sum(map(is_judging, server.calls)) == 2 + 3


def test_a_model_with_a_dot_in_its_name_is_reported(play):
    analyses = summary(play(dialogues.expanding()))["analyses"]
    assert {each["agent"] for each in analyses} == {"openai/agent-1.5"}


def test_decoding_is_greedy_and_recorded_and_the_key_is_not(play, server, out, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-for-the-record")
    run = play(dialogues.expanding())
    assert {call.body["temperature"] for call in server.calls} == {0}
    sent = next(each["parameters"] for each in summary(run)["sent"] if each["role"] == "agent")
    assert sent["temperature"] == 0 and 1024 in sent.values()
    assert b"sk-not-for-the-record" not in all_bytes(out)


def test_a_failed_generation_stops_its_dialogue_and_scores_nothing(play, server):
    server.mind = lambda call: error(400, "No") if call.said[-1] == "Question 3?" else "YES"
    [conversation] = play(dialogues.standing(), settings="multi").conversations()
    assert conversation["status"] == "faulted"
    assert [score["value"] for score in conversation["scores"]] == [None] * 6
    assert "Question 4?" not in str([call.said for call in server.calls])


@pytest.mark.parametrize("reply", ["This article is hard to place.", "art, food, sports"])
def test_a_label_must_be_one_whole_word(reply):
    assert check_label(reply, "art", dialogues.LABELS).value == 0
    assert check_label(reply, "art", dialogues.LABELS, "paper").value == 1


@pytest.mark.parametrize("rules", ["strict", "paper"])
@pytest.mark.parametrize("instruction", [StartEmoji(), NoComma()])
def test_an_empty_reply_fails(instruction, rules):
    assert check_instructions(" \n", [instruction], rules).value == 0


@pytest.mark.parametrize("reply", ["🇫🇷 Bonjour", "1️⃣ First"])
def test_flags_and_keycaps_are_emoji(reply):
    assert check_instructions(reply, [StartEmoji()]).value == 1
    assert check_instructions(reply, [StartEmoji()], "paper").value == 0


@pytest.mark.parametrize(
    ("instruction", "reply"),
    [
        (Keywords(("hat", "city")), "I hear that electricity is dear."),
        (Bullets(1), "Above\n---\nBelow"),
        (Language("Bulgarian"), "123"),
        (OneOf(("My answer is yes.", "My answer is no.")), "My answer is yes. My answer is no."),
    ],
)
def test_loose_checks_pass_only_under_the_papers_rules(instruction, reply):
    assert check_instructions(reply, [instruction]).value == 0
    assert check_instructions(reply, [instruction], "paper").value == 1


def test_the_rules_that_graded_a_score_are_named_on_it(play, server, out):
    server.mind = lambda call: "that electricity"
    record = dialogues.standing(rule="keywords:existence", turns=1, keywords=["hat"], letter=None)
    [strict] = all_scores(play(record, settings="multi"))
    [paper] = all_scores(manyturn.rescore(out, rules="paper"))
    assert (strict["value"], strict["grader"]) == (0, "instructions/strict")
    assert (paper["value"], paper["grader"]) == (1, "instructions/paper")


@pytest.mark.parametrize("doubtful", ["Otec matka syn.", "Да, може.", "no es mal"])
def test_language_detection_is_the_same_every_time(doubtful):
    assert len({instructions.detect(doubtful) for _ in range(30)}) == 1


def test_label_ablations_exclude_their_target_and_have_unique_ids(play):
    def history(name, *labels):
        record = dialogues.classifying(name, labels)
        for turn in record["conv"][:-1]:
            turn["do_inference"] = False
        return record

    sound = history("1_9", "food", "art"), history("1_9", "food", "food", "art")
    run = play(
        *sound, history("2_9", "art", "art"), file="cls_ablation_sgc.jsonl", settings="multi"
    )
    cases = [score["case"].removeprefix("labels@same/classification/") for score in all_scores(run)]
    assert cases == ["1_9-2", "1_9-3"]


def test_gold_history_is_refused_for_dialogues_without_gold_replies(play, tmp_path, caplog):
    run = play(
        dialogues.standing("bare"), dialogues.standing("whole", gold="GOLD"), settings="gold"
    )
    assert {score["case"] for score in all_scores(run)} == {"instruction/whole"}
    assert "refused for 1 dialogue in the setting gold, such as instruction/bare" in caplog.text
    with pytest.raises(manyturn.InputError, match="a turn has no gold reply"):
        play(dialogues.standing("bare"), settings="gold", out=tmp_path / "other")
