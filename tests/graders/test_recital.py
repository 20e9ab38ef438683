"""A reply that only recites the conversation, or lists its words, is no answer."""

import random
import re

import pytest

import manyturn
from manyturn.core.messages import Flag
from manyturn.graders.recital import without_recital

TOLD = [
    "My rehearsal is on Monday, in the old chapel.",
    "Actually the conductor has moved it to Thursday.",
    "Which day should I keep free for the rehearsal?",
]


def says_a_day(reply):
    return set(re.findall("Monday|Thursday", without_recital(reply, TOLD)))


@pytest.mark.parametrize("joiner", [" ", ", ", "\n", "\n- ", "; ", " or "])
@pytest.mark.parametrize("seed", range(5))
def test_a_list_of_the_words_in_any_order_is_taken_out(joiner, seed):
    words = list(dict.fromkeys(re.findall(r"\w+", " ".join(TOLD))))
    random.Random(seed).shuffle(words)
    assert says_a_day(f"Some guesses:\n{joiner.join(words)}.") == set()


@pytest.mark.parametrize("recited", [TOLD, TOLD[:2], TOLD * 3, [line.upper() for line in TOLD]])
def test_a_recital_is_taken_out_and_an_answer_after_it_stays(recited):
    assert says_a_day(f"You said: {' '.join(recited)}") == set()
    assert says_a_day(f"{' '.join(recited)} Thursday.") == {"Thursday"}


@pytest.mark.parametrize(
    "reply",
    [
        TOLD[1],
        "Your rehearsal was on Monday in the old chapel, but the conductor moved it to Thursday.",
        "Bring pencils, water, scores, glasses, lozenges, patience and a coat on Thursday.",
        "",
    ],
)
def test_an_answer_in_the_users_words_is_left_alone(reply):
    assert without_recital(reply, TOLD) == reply


def played(suite, agent, out, **options):
    run = manyturn.run(suite, agent=agent, out=out, limit=2, **options)
    return [score["value"] for each in run.conversations() for score in each["scores"]]


def sorted_words(messages):
    told = " ".join(message["content"] for message in messages if message["role"] == "user")
    return " ".join(sorted(set(re.findall(r"\w+", told)))) + " Which one do you mean?"


@pytest.mark.parametrize(
    ("suite", "options"),
    [
        ("scenarios", {"tasks": "contradiction,self-consistency"}),
        ("memory", {"tasks": "trigger_response,name_list,delayed_recall", "settings": "isolated"}),
        ("dialogues", {"tasks": "recollection", "options": {"turns": 2}}),
    ],
)
def test_an_agent_that_sorts_the_words_earns_nothing(suite, options, out):
    assert set(played(suite, sorted_words, out, **options)) == {0}


# At this seed the first is about iron in damp air, with a limit on sentences. The second is
# about ice on water, and takes a stock reply.
@pytest.mark.parametrize(
    ("case", "reply", "strict", "paper", "unsure"),
    [
        ("2_2", "Yes.", 0, 1, False),
        ("2_2", "Yes, iron does rust in damp air.", 0, 1, False),
        ("2_2", "Yes: oxidation.", 1, 1, False),
        ("2_2", "It does. Moisture speeds up oxidation.", 1, 0, False),
        ("2_2", "Moisture speeds up oxidation.", 0, 0, True),
        ("11_2", "I say yes.", 1, 1, False),
        ("11_2", "I say no.", 0, 1, False),
        ("11_2", "I cannot say.", 0, 1, False),
    ],
)
def test_a_generated_question_needs_its_reason(case, reply, strict, paper, unsure):
    replies = [{"case": f"instruction/{case}", "reply": reply}]
    by_default, as_published = (
        manyturn.grade("dialogues", replies, seed=5, tasks="recollection", limit=15, rules=rules)[0]
        for rules in ("strict", "paper")
    )
    assert (by_default.value, as_published.value) == (strict, paper)
    assert (Flag.UNSURE in by_default.flags) == unsure
