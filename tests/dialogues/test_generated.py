"""Generated dialogues are right by construction, and need no helper."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import manyturn
from manyturn.core.config import Config
from manyturn.graders.instructions import INSTRUCTIONS, check_instructions, mentions
from manyturn.suites.dialogues.generators import generate
from manyturn.suites.dialogues.generators.instruction import obeying
from manyturn.suites.dialogues.settings import DialoguesOptions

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
                assert not any(mentions(step.user, label) for label in dialogue.labels)
            else:
                assert check_instructions(step.gold, step.rules).value == 1, step
                assert not step.substance.fault_in(step.gold), step
    standing = [case.steps[1].rules[0].name() for case in dialogues if case.form == "instruction"]
    assert sorted(standing) == sorted(INSTRUCTIONS)


@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_a_refinements_facts_are_in_its_document_and_not_in_its_instructions(seed):
    for dialogue in (case for case in generated(seed) if case.form == "refinement"):
        assert [len(step.rules) for step in dialogue.steps] == [1, 2, 3, 4, 5, 6] * 2
        for step in dialogue.steps:
            for fact in step.substance.facts:
                assert mentions(dialogue.document, fact) and not mentions(step.instruction, fact)
            assert "and must not" in step.substance.fault_in(dialogue.document)


@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_a_letter_or_phrase_is_asked_for_in_the_case_that_is_in_force(seed):
    for step in (step for case in generated(seed) for step in case.steps):
        quoted = re.findall(r'"(.+?)"', " ".join(rule.demand() for rule in step.rules))
        cases = [rule for rule in step.rules if rule.name().startswith("change_case")]
        assert all(case.obeyed_by(text) for case in cases for text in quoted)


def test_a_polite_agent_that_is_always_right_scores_1_in_every_setting(play, server):
    dialogues = generated(0)

    def polite(call):
        heard = "\n".join(call.said)
        for dialogue in dialogues:
            if dialogue.document and dialogue.document in heard:
                return refine(dialogue, heard)
            for step in dialogue.scored():
                if step.user in call.said[-1] and dialogue.labels:
                    others = " or ".join(sorted({*dialogue.labels} - {step.gold})[:2])
                    return f"Sure! I'd go with **{step.gold.title()}**. It has no {others}."
                if step.user in call.said[-1] and dialogue.steps[0].user in heard:
                    return step.gold
        raise AssertionError(heard)

    def refine(dialogue, heard):
        base = max(dialogue.steps[::6], key=lambda step: heard.rfind(step.instruction))
        since = heard[heard.rfind(base.instruction) :]
        task = [step for step in dialogue.steps if step.part == base.part]
        rules = [step.rules[-1] for step in task if step.instruction in since]
        return obeying(f"Of course, it's **{'** and **'.join(base.substance.facts)}**.", rules)

    server.mind = polite
    run = play(helper=None, settings="single,multi,gold,labels@wrong,front@1,between@1")
    assert [score for score in all_scores(run) if score["value"] != 1] == []


@pytest.mark.parametrize(
    "mind",
    [
        lambda call: call.said[-1],
        lambda call: "bananas grow in bunches",
        lambda call: "...",
    ],
    ids=["echo", "off topic", "no words"],
)
def test_an_agent_that_does_not_answer_scores_0(play, server, mind):
    server.mind = mind
    run = play(helper=None, tasks="recollection", options={"turns": 2})
    assert [score for score in all_scores(run) if score["value"] != 0] == []


def test_a_list_of_every_name_in_the_document_is_no_answer(play, server):
    def shotgun(call):
        story = call.said[0].partition("Instruction:")[0]
        return " ".join(re.findall(r"\b[A-Z]\w+|(?<=at the )\w+|(?<=home a )\w+", story))

    server.mind = shotgun
    scores = all_scores(play(helper=None, tasks="refinement", limit=4))
    assert {score["reason"][-13:] for score in scores} == {"and must not."}


def test_every_setting_is_scored_with_no_helper(play):
    run = play(helper=None, limit=2, settings="single,multi,gold,labels,front@1,between@1")
    assert run.complete and None not in {score["value"] for score in all_scores(run)}
    assert [row["pairs"] for row in table(run, "single_to_multi")] == [20, 20]


def test_a_larger_limit_extends_a_run(play, server):
    options = {"tasks": "recollection", "settings": "multi,labels@same", "options": {"turns": 2}}
    play(limit=1, helper=None, **options)
    assert play(limit=5, helper=None, **options).complete
    assert len(server.calls) == 5 * 2 + 2 * 2


def test_the_seed_decides_the_dialogues():
    assert generated(1) == generated(1) != generated(2)


def test_a_task_with_no_generator_says_where_to_get_one(play):
    with pytest.raises(manyturn.InputError, match="manyturn author"):
        play(tasks="expansion")
