"""Files as people save them, and what is said of bad ones."""

import json

import pytest

import manyturn

from support import dialogues
from support.dialogues import all_scores, turn


def test_a_file_from_windows_with_other_letter_case_reads_like_a_clean_one(play, tmp_path):
    record = dialogues.standing(7, rule="Startend:Start_Char", turns=2, Letter="m")
    text = json.dumps(record).replace('"conv"', '"Conv"').replace('"user"', '"User"')
    path = tmp_path / "saved.JSONL"
    path.write_bytes(f"\ufeff\r\n{text}\r\n\r\n".encode())
    scores = all_scores(play(data=path, settings="multi"))
    assert [(score["case"], score["value"]) for score in scores] == [("instruction/7", 1)] * 2


def test_a_record_may_name_its_form_and_labels(play, server):
    server.mind = lambda call: "Not urgent"
    conv = [turn("0", "Is each urgent?", scored=False), turn("1", "Fire!", "urgent")]
    record = {"id": "a", "form": "classification", "labels": ["urgent", "not urgent"], "conv": conv}
    [score] = all_scores(play(record, settings="multi"))
    assert (score["value"], score["reason"]) == (0, 'It settles on "not urgent", not "urgent".')


def test_irrelevant_turns_between_are_told_from_the_layout(play):
    conv = [
        turn("doc", "Content: Story 7.", "OK", scored=False),
        turn("chat", "Nice weather?", scored=False),
        dialogues.step("7_sum_1"),
    ]
    run = play({"id": "1", "n_distracts": 1, "conv": conv}, settings="multi")
    [conversation] = run.conversations()
    assert (conversation["setting"], conversation["score"]) == ("between@1", 0.7)


def test_twins_that_match_no_turn_are_pointed_out(play, caplog):
    assert not play(dialogues.refining("7"), *dialogues.refining_twins("8")).report().gaps
    assert "No dialogue has a turn for 4 single-turn records" in caplog.text


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"id": "2", "text": "hello"}, "this is no dialogue"),
        ({"id": "2", "conv": []}, "'conv'.*not empty"),
        ({"id": "2", "conv": [{"sys": "x"}]}, r"conv\[0\].user' is missing"),
        ({"id": "2", "conv": [turn("1", "Hi", scored=False)]}, "no turn is scored"),
        ({"id": "2", "conv": [turn("1", "Hi"), turn("1", "Again")]}, "the same `id`"),
        (dialogues.standing("1", turns=2), "also at .*line 1"),
        (
            dialogues.standing("2", rule="punctuation:no_coma"),
            "Did you mean 'punctuation:no_comma'",
        ),
        (dialogues.standing("2", rule=None, letter="a"), "unknown inst_name"),
        (dialogues.standing("2", rule="startend:start_char"), "inst_args.letter' is missing"),
        (dialogues.standing("2", rule="language:response_language", lang="Frnch"), "'French'"),
        (dialogues.classifying("2", ["art", "fod"]), "'fod' is not among its labels"),
        ({"id": "2", "labels": ["a", "b"], "conv": [turn("1", "Hi", "c")]}, "'c' is not among"),
        ({"id": "2", "conv": [turn("1", " ")]}, "`user` is blank"),
        (dialogues.standing("2", rule="keywords:existence", keywords=[" "]), "keyword is blank"),
        ({"question_id": 5, "turns": []}, "'turns'"),
    ],
)
def test_a_bad_record_is_refused_with_its_line(play, record, message):
    with pytest.raises(manyturn.InputError, match=f"dialogues.jsonl, line 2.*{message}"):
        play(dialogues.standing("1"), record)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": "front@0"}, "from 1 to 20"),
        ({"settings": "labels@divers"}, "Did you mean 'labels@diverse'"),
        ({"settings": "gold@2"}, "Unknown setting"),
        ({"settings": "labels"}, "No case can be played"),
        ({"tasks": "expansion"}, "no expansion dialogue"),
        ({"prompts": {"expansion.rubrik": "x"}}, "Did you mean 'expansion.rubric'"),
    ],
)
def test_a_bad_option_is_refused_with_the_cure(play, options, message):
    with pytest.raises(manyturn.InputError, match=message):
        play(dialogues.standing(), **options)
