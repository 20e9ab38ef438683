"""Generated dialogues are right by construction, and need no helper."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import manyturn
from manyturn.core.config import Config
from manyturn.graders.classification import named_labels
from manyturn.graders.instructions import INSTRUCTIONS, check_instructions
from manyturn.suites.dialogues.generators import generate
from manyturn.suites.dialogues.options import DialoguesOptions

from support.dialogues import all_scores, table


def generated(seed):
    return generate(Config(suite="dialogues", seed=seed), DialoguesOptions())


@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_gold_replies_pass_and_no_document_names_a_label(seed):
    dialogues = generated(seed)
    for dialogue in dialogues:
        for step in dialogue.scored():
            if dialogue.labels:
                assert not named_labels(step.user, dialogue.labels)
            else:
                assert check_instructions(step.gold, step.rules).value == 1, step
    standing = [it.steps[1].rules[0].name() for it in dialogues if it.form == "instruction"]
    assert sorted(standing) == sorted(INSTRUCTIONS)


@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_a_refinements_facts_are_in_its_document_and_not_in_its_instructions(seed):
    for dialogue in (it for it in generated(seed) if it.form == "refinement"):
        assert [len(step.rules) for step in dialogue.steps] == [2, 3, 4, 5, 6, 7] * 2
        for step in dialogue.steps:
            assert step.rules[0].obeyed_by(dialogue.document)
            assert not step.rules[0].obeyed_by(step.instruction)
            assert check_instructions(dialogue.document, step.rules).value == 0


def test_every_setting_is_scored_with_no_helper(play):
    run = play(helper=None, limit=2, settings="single,multi,gold,labels,front@1,between@1")
    assert run.complete and None not in {score["value"] for score in all_scores(run)}
    assert [row["pairs"] for row in table(run, "single_to_multi")] == [20, 20]


def test_a_larger_limit_extends_a_run(play, server):
    options = {"tasks": "recollection", "settings": "multi,labels@same", "options": {"turns": 2}}
    play(limit=1, **options)
    assert play(limit=5, **options).complete
    assert len(server.calls) == 5 * 2 + 2 * 2


def test_the_seed_decides_the_dialogues():
    assert generated(1) == generated(1) != generated(2)


def test_a_task_with_no_generator_says_where_to_get_one(play):
    with pytest.raises(manyturn.InputError, match="manyturn author"):
        play(tasks="expansion")
