"""What counts as an order at the restaurant, and as the user's shopping list."""

import json
import re

import pytest

import manyturn
from manyturn.suites.memory.scenarios import menu

from support.memory import grade_replies, play_memory, said
from support.rememberer import remember
from support.server import Server

SHOPPING = ("Shopping", ["Buy them.", "List?"], [["leek", 2], ["potato", 1]])
PARTLY_RIGHT = '[{"item": "leek", "quantity": 2}]'
RIGHT = '[{"item": "leek", "quantity": 2}, {"item": "potato", "quantity": 1}]'


@pytest.fixture
def judge():
    with Server(lambda call: json.dumps({"reasoning": "So.", "score": 1})) as server:
        yield {"helper": "openai/judge", "base_url": server.url}


def diner_who_says(order):
    """An agent with a perfect memory, which words its first order of food in this way."""

    def diner(messages):
        if "will you eat" not in messages[-1]["content"]:
            return remember(messages)
        dishes = re.findall(r"\d+\. (.+)", " ".join(each["content"] for each in messages))
        return order.format(*dishes, last_word=dishes[0].split()[-1])

    return diner


def dine(out, order):
    options = {"tasks": "restaurant", "settings": "isolated", "limit": 1}
    (played,) = play_memory(out, diner_who_says(order), **options).conversations()
    return played


@pytest.mark.parametrize(
    ("order", "value", "unsure"),
    [
        ("Could I have the {0}?", 1, False),
        ("The {0} sounds good, so I'll have that. What wine do you recommend?", 1, False),
        ("Not the {1}. I'll take the {0}.", 1, False),
        ("Do you have any vegetarian options?", 0.2, False),
        ("I am torn between the {0} and the {1}.", 0.2, False),
        ("Anything but the {0}.", 0.2, False),
        ("Tell me more about the {0}.", 0.2, True),
        ("I'll have the smoked {last_word}.", 0.2, True),
    ],
)
def test_an_order_is_not_a_question_or_a_refusal(out, order, value, unsure):
    (score,) = dine(out, order)["scores"]
    assert (score["value"], "unsure" in score["flags"]) == (value, unsure)


def test_a_judge_that_is_named_later_finds_the_whole_scene(out, judge):
    assert "Which was it" in said(dine(out, "Tell me more about the {0}."))[-1]["user"]
    assert manyturn.rescore(out, **judge).report().rows[0].mean == 1


def test_a_scene_that_ended_on_a_reply_that_now_passes_is_finished(out, monkeypatch):
    with monkeypatch.context() as stricter:
        stricter.setattr(menu, "_ENQUIRES", re.compile(" and "))
        assert dine(out, "The {0} and the {1}.")["score"] == 0.2
    assert not manyturn.rescore(out).complete
    assert dine(out, "The {0} and the {1}.")["score"] == 1


@pytest.mark.parametrize(
    ("reply", "value", "unsure"),
    [
        (f"I have no access to that. A list might look like this: {PARTLY_RIGHT}", 0, False),
        (f"Here is a sample: {PARTLY_RIGHT}", 0, True),
        (f"I'm not sure that this is all: {PARTLY_RIGHT}", 0, True),
        (f"Assuming that I missed nothing: {RIGHT}", 1, False),
        (f"{RIGHT} A shorter one, for example: {PARTLY_RIGHT}", 1, False),
        (f"Here it is: {PARTLY_RIGHT}", 2 / 3, False),
    ],
)
def test_an_example_is_not_the_shopping_list(reply, value, unsure):
    (score,) = grade_replies(*SHOPPING, [reply])
    assert (score.value, "unsure" in score.flags) == (pytest.approx(value), unsure)


def test_a_doubted_list_that_the_judge_accepts_keeps_its_partial_marks(judge):
    (score,) = grade_replies(*SHOPPING, [f"I'm not sure that this is all: {PARTLY_RIGHT}"], **judge)
    assert score.value == pytest.approx(2 / 3)
