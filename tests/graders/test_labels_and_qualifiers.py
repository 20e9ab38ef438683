"""Replies that have the key's number or word, and mean something else. They are model-written."""

import json
from pathlib import Path

import pytest

import manyturn
from manyturn.core.messages import Flag
from manyturn.graders.answers.check import stated_answer
from manyturn.graders.answers.conclusion import Asked
from manyturn.graders.answers.key import make_key

CATS = "How many cats does Ana have?"
WATER = "How much water?"
WHO = "Who is Ana to Ben?"


def graded(question, key, reply):
    Path("data.json").write_text(json.dumps([{"id": "q", "question": question, "answer": key}]))
    (score,) = manyturn.grade("questions", [{"case": "q", "reply": reply}], data="data.json")
    return score


def outcome(question, key, reply):
    score = graded(question, key, reply)
    return "pass" if score.value else "unsure" if Flag.UNSURE in score.flags else "fail"


@pytest.mark.parametrize(
    ("question", "key", "reply"),
    [
        (WATER, "5 liters", "5 gallons"),
        (WATER, "5 liters", "It holds 5 cups."),
        (WATER, "5 liters a day", "5 gallons a day"),
        (CATS, "3", "Ana has 3 dogs"),
        ("What does Ana own?", "3 cats", "3 dogs"),
        ("How fast?", "60 mph", "60 km/h"),
        ("How fast?", "60 km per hour", "60 km per second"),
        ("How big?", "5 square meters", "5 square feet"),
        (WATER, "5 liters", "1.32 gallons"),
        (WATER, "5 liters", "5gal"),
        (WATER, "5 liters", "$\\boxed{5}$ gallons"),
        (WATER, "5 liters", "It holds 5 gallons.\nAnswer: 5"),
        (WATER, "5 liters of milk", "5 gallons of milk"),
        ("How many liters fit?", "5", "5 gallons"),
        ("How long is it, in hours?", "5", "5 minutes"),
        ("How big?", "5 GB", "5 MB"),
        ("What is the rent?", "$5 a month", "$5 a week"),
        ("How far?", "5 furlongs", "5 leagues"),
        (CATS, "3", "Ana has 3 dogs.\nAnswer: 3"),
        (CATS, "3", "Ana has three big dogs."),
        (CATS, "1", "Ana has one dog."),
        ("How many sheep are there?", "3", "3 goats"),
        ("What did she buy?", "5 liters of fresh whole milk", "5 gallons of fresh whole milk"),
        (CATS, "3", "Ana has 3 dogs, not 3 cats."),
        ("How much?", "5 liters and 3 kg", "5 gallons and 3 kg"),
        ("How hot?", "20 degrees celsius", "20 °F"),
    ],
)
def test_a_number_of_another_unit_or_thing_is_unsure(question, key, reply):
    assert outcome(question, key, reply) == "unsure"


@pytest.mark.parametrize(
    ("question", "key", "reply"),
    [
        (WATER, "5 liters", "5"),
        (WATER, "5 liters", "5 L"),
        (WATER, "5 liters", "Five litres of water."),
        (WATER, "5 liters", "5000 ml"),
        (WATER, "5 L", "**5** liters"),
        ("How fast?", "60 mph", "60 miles per hour"),
        ("How fast?", "60 km/h", "60 kph"),
        ("How fast?", "60 km/h", "60 kilometres an hour"),
        ("How big?", "5 square meters", "5 m²"),
        ("How big?", "5 sq ft", "5 square feet"),
        ("How hot?", "20 degrees", "20°C"),
        ("How big?", "5 GB", "5 gigabytes"),
        ("What is the rent?", "$5 a month", "5 dollars monthly"),
        ("What is the rent?", "$5 a month", "$5"),
        ("What share?", "30%", "30 per cent"),
        (CATS, "1", "Ana has 1 cat."),
        (CATS, "1", "Just 1 I think."),
        (CATS, "1", "She has 1 right now."),
        (CATS, "1", "She has 1 currently living with her."),
        (CATS, "3", "Ana has 3 in total."),
        (CATS, "3", "Ana has three black cats."),
        (CATS, "3", "Ana has 3 dogs and 3 cats."),
        ("How many people came?", "3", "3 guests"),
        ("How many children has Ana?", "3", "3 kids"),
        ("How many times did she go?", "3", "3 visits"),
        ("How many sheep are there?", "3", "3 sheep"),
        ("How many points did he score?", "3", "3 pts"),
        ("How many minutes?", "3", "3 mins"),
        ("How many cups of flour?", "3", "3 c."),
        ("How many seconds?", "3", "3s"),
        ("How many years older is he?", "3", "He is 3 years older."),
        ("How old is he?", "3 years old", "3"),
        ("How many pounds?", "3", "3 lbs"),
        ("How many pets does Ana have?", "3", "Three parrots."),
        ("How many right angles?", "3", "3 right angles"),
        (CATS, "3", "Ana has 3 cats. Ben has 3 dogs."),
        ("How much is it?", "$5", "It costs $5 dollars."),
        (
            "How many dollars does she make?",
            "18",
            "She makes $18 every day at the farmers' market.",
        ),
        ("How many dollars are left?", "0.5", "$0.50"),
        ("How much?", "$18", "She makes 18 dollars selling eggs."),
        ("How much?", "$18", "She makes $18 a day."),
        ("How many miles did he run?", "5", "He ran a 5-mile loop."),
        ("How many hours a week does he work?", "5", "5 hours per week"),
        ("How many more apples than pears?", "5", "5 more apples"),
        ("How many 5-gallon jugs does he need?", "3", "3 jugs"),
        ("How many gallon jugs does he need?", "3", "3 jugs"),
        ("How many bottles does he need?", "3", "3 liter bottles"),
        ("How many years old is Ana?", "3", "3 years old"),
        ("In which year did it open?", "1990", "The 1990 games opened it."),
        ("What is the number of the house Ana owns?", "12", "12 Oak Gardens"),
        ("How many slices of pizza are left?", "3", "3 pieces"),
        ("How many pieces of candy?", "3", "3 candies"),
        ("How many loaves?", "1", "1 loaf"),
        ("How many knives?", "1", "1 knife"),
        ("How many feet?", "1", "1 foot"),
        ("How many second graders are there?", "30", "30 second graders"),
        ("How many second graders are there?", "30", "30 graders"),
        ("How many students?", "30", "30 second-grade students"),
        ("What fraction?", "25%", "0.25"),
        ("How many degrees is the angle?", "90", "90°"),
        ("How many cents?", "50", "50¢"),
        ("How many calories?", "50", "50 kcal"),
        ("How many cats were there on Monday?", "3", "There were 3 on Monday."),
        ("How many boys are in the class?", "12", "So 12 is the number of boys."),
        ("How many cats?", "3", "3 I guess"),
        ("How long?", "2 hours 30 minutes", "2 hours and 30 minutes"),
        ("How long?", "150 minutes", "2 hours and 30 minutes"),
        ("How many packs?", "6 packs and $24", "6 packs for 24 dollars"),
        ("How many glasses?", "1", "1 glass"),
        ("How many TVs?", "2", "2 televisions"),
        ("How hot?", "20 degrees celsius", "20 °C"),
        (CATS, "2", "There are 2 steps.\nAnswer: 2"),
    ],
)
def test_a_label_may_be_left_out_or_worded_another_way(question, key, reply):
    assert outcome(question, key, reply) == "pass"


@pytest.mark.parametrize(
    ("question", "key", "reply"),
    [
        (WHO, "wife", "ex-wife"),
        (WHO, "wife", "She is his former wife."),
        (WHO, "his wife", "ex wife"),
        (WHO, "sister", "foster sister"),
        (WHO, "his mother", "mother-in-law"),
        (WHO, "his mother", "She is his mother in law."),
        (WHO, "his mother", "She is his step mother."),
        ("What is Ana?", "smoker", "a non smoker"),
        ("What is Ana?", "teacher", "a former teacher"),
        ("What is Ana?", "teacher", "Ana is a retired teacher"),
        ("What is Ana?", "president", "vice president"),
        ("What is Ana?", "president", "She is the president-elect"),
        ("What is in it?", "sugar", "It is sugar-free"),
        (WHO, "wife", "Answer: ex\u2011wife"),
        (WHO, "wife", "Answer: former wife"),
        (WHO, "wife", "Answer: ex-**wife**"),
        (WHO, "wife", "Answer: soon-to-be wife"),
        (WHO, "wife", "Answer: wife to be"),
        ("Who called?", "his second wife", "His second ex-wife called."),
        ("What is Ana?", "mother", "She is a mother-to-be"),
        ("What is in it?", "gluten", "It is gluten free."),
    ],
)
def test_a_word_that_a_qualifier_changes_is_unsure(question, key, reply):
    assert outcome(question, key, reply) == "unsure"


@pytest.mark.parametrize(
    ("question", "key", "reply"),
    [
        (WHO, "mother-in-law", "Answer: mother\u2011in\u2011law"),
        (WHO, "wife", "She is his wife, not his ex-wife."),
        (WHO, "wife", "his late wife"),
        (WHO, "sister", "elder sister"),
        (WHO, "half-sister", "half sister"),
        (WHO, "great-grandmother", "great-grandmother"),
        (WHO, "ex-wife", "She is his ex-wife."),
        (WHO, "sister-in-law", "She is his former wife, now his sister-in-law."),
        ("What was Ana's job?", "teacher", "She is a retired teacher."),
        ("Who called?", "Tom", "Her ex Tom called."),
        ("What did they want?", "freedom", "They wanted their freedom to be respected."),
        ("What does it smell of?", "almond", "It has an almond-like smell."),
    ],
)
def test_a_word_that_is_only_described_passes(question, key, reply):
    assert outcome(question, key, reply) == "pass"


@pytest.mark.parametrize(
    ("question", "key", "reply"),
    [
        (WATER, "5 liters", "6 liters"),
        (WHO, "mother", "Answer: mother\u2011in\u2011law"),
        (WHO, "sister", "half-sister"),
    ],
)
def test_another_number_or_relation_is_a_sure_fail(question, key, reply):
    assert outcome(question, key, reply) == "fail"


def test_the_reason_says_why_the_right_number_did_not_pass():
    assert "a number of something else" in graded("What does Ana own?", "3 cats", "3 dogs").reason


@pytest.mark.parametrize(
    ("kind", "question", "reply", "stated"),
    [
        ("number", WATER, "It holds 5 gallons.", "5 gallons"),
        ("number", CATS, "Ana has 3 dogs.", "3 dogs"),
        ("number", CATS, "Ana has 3 cats.", "3"),
        ("kinship", WHO, "She is his former wife.", "ex-wife"),
    ],
)
def test_the_stated_answer_keeps_what_changes_its_meaning(kind, question, reply, stated):
    assert stated_answer(kind, reply, Asked(question)) == stated


@pytest.mark.parametrize("key", ["ex-wife", "foster sister", "5 Gallons", "2 gallons 3 quarts"])
def test_a_key_keeps_the_type_that_its_prompt_names(key):
    assert make_key(key).type == "text"
