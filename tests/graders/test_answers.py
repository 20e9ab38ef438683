"""Typed answers, as models word them. The first cases of each type are the paper's faults."""

import asyncio
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyturn.graders.answers.check import FORMS, check_answer, stated_answer
from manyturn.graders.answers.conclusion import Asked
from manyturn.graders.answers.key import make_key
from manyturn.graders.numbers import evaluate, wrong_sums


class NoHelpers:
    def has(self, role):
        return False


def value(key, reply, rules="strict", choices=(), like=None, question=""):
    made = make_key(key, choices, like=like)
    return asyncio.run(check_answer(made, reply, Asked(question), rules, NoHelpers())).value


@pytest.mark.parametrize(
    ("question", "key", "reply", "right"),
    [
        ("How many eggs are sold?", "18", "Answer: 18 dozen", False),
        ("How many eggs are sold?", "216", "Answer: 18 dozen", True),
        ("How many eggs are sold?", "18 dozen", "Answer: 18 dozen", True),
        ("How many dozen eggs are sold?", "18", "Answer: 18 dozen", True),
        ("What is the probability of two heads?", "0.25", "Answer: 1 in 4", True),
        ("What is the probability of two heads?", "1", "Answer: 1 in 4", False),
        ("How many coins show heads?", "3", "Answer: 3 out of 4", True),
        ("What does it cost?", "2500000", "Answer: $2.5M", True),
        ("How strong is the acid?", "2.5", "Answer: 2.5M", True),
        ("When does it end?", "8:30 PM", "It ends at half past eight in the evening.", True),
        ("When does it end?", "8:45", "Answer: a quarter to 9", True),
        ("When does it end?", "9:00 PM", "Answer: a quarter to 9 pm", False),
    ],
)
def test_a_quantity_in_everyday_words(question, key, reply, right):
    assert value(key, reply, question=question) == right


@pytest.mark.parametrize(
    ("key", "reply", "right"),
    [
        ("0", "None are left, so the answer is 0.", True),
        ("0 cars", "Answer: zero", True),
        ("10", "Not 10. The answer is 12.", False),
        ("12", "Not 10. The answer is 12.", True),
        ("12", "Answer: 12 or 13", False),
        ("18.33", "55 / 3 = 18.333 litres.\nAnswer: 18.333", True),
        ("73.33%", "Answer: 73.3%", True),
        ("30%", "Answer: 0.3", True),
        ("15/22", "Answer: 68.18%", True),
        ("4.5", "Answer: 4.54", False),
        ("9.33", "Answer: 9", False),
        ("125", "Answer: 125.4", False),
        ("7:00 PM", "It takes 6 hours from 1:00 PM, so it is half gone at 7 p.m.", True),
        ("7:00 PM", "Answer: 19:00", True),
        ("7:00 PM", "**Answer:** 7 o'clock in the evening", True),
        ("7:00 PM", "Answer: 7:00 AM", False),
        ("7:00 PM", "Answer: 0", False),
        ("7:00 PM", "Answer: 6 PM or 7 PM", False),
        ("12:00 PM", "He arrives at noon.", True),
        ("1:00 PM", "Answer: 11:00 PM", False),
        ("yes", "That is incorrect. The answer is no.", False),
        ("no", "That is incorrect. The answer is no.", True),
        ("yes", "The answer is yes", True),
        ("yes", "**Yes** – there is no limit.", True),
        ("yes", "Yes it is. No one doubts that.", True),
        ("no", "No, although yes is tempting.", True),
        ("no", "There is no way to know.", False),
        ("no", "Answer: yes or no, it depends.", False),
        ("yes", "No, at first sight. But it rose later.\n\nTherefore, the answer is yes.", True),
        ("no", "The answer is yes. Wait, that is wrong: no.", True),
        ("true", "The statement is true.", True),
        ("false", "That is not true.", True),
        ("yes", "Answer (yes/no): Yes", True),
        ("yes", "\\boxed{\\text{Yes}}", True),
        ("yes", "Is the answer yes?", False),
        ("mother-in-law", "Conclusion: mother", False),
        ("mother", "Conclusion: mother-in-law", False),
        ("aunt", "Conclusion: mother, aunt or sister", False),
        ("aunt", "Conclusion: they are related", False),
        ("aunt", "She is her father's sister. So Lisa is Ann's aunt.", True),
        ("aunt", "Answer: her aunt, not her mother", True),
        ("great-aunt", "Answer: Grandaunt", True),
        ("grandmother", "Answer: great-grandmother", False),
        ("grandmother", "Answer: paternal grandma", True),
        ("stepson", "Answer: son", False),
        ("sister", "Answer: sibling", False),
        ("siblings", "Answer: sister", True),
        ("cousin", "They are first cousins.", True),
        ("second cousin", "Answer: cousin", False),
        ("son-in-law", "Therefore, since Bea is his daughter, Omar is his son in law.", True),
        ("Paris", "The capital is Paris, on the Seine.", True),
        ("The Beatles", "Answer: beatles", True),
        ("Zürich|Zurigo", "Answer: Zurich.", True),
        ("York", "Answer: New York", False),
        ("Paris", "Answer: Paris or Lyon", False),
        ("Paris", "It is not Paris.", False),
        ("C", "Answer: C++", False),
        ("3 May", "Answer: 3 June", False),
        ("007", "Answer: 7", False),
    ],
)
def test_the_final_answer_is_what_counts(key, reply, right):
    assert value(key, reply) == right


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("2 hours", "120 minutes", "2 minutes"),
        ("2 hours", "**120** minutes", "**2** minutes"),
        ("2 hours", "120\u202fminutes", "2\u00a0minutes"),
        ("2 hours", r"$\boxed{120}$ minutes", r"\(\boxed{2}\) minutes"),
        ("7:00 AM", "7\u202fAM", "7:00\u202fPM"),
        ("7:00 AM", "**7:00** a.m.", "**7:00** p.m."),
        ("7:00 AM", "7:00 (AM)", "7:00 **PM**"),
        ("7:00 AM", "7:00 this morning", "7 o'clock tonight"),
        ("7:00 PM", "07:00 in the evening", "07:00"),
        ("2:00 AM", "2:00 at night", "2:00 in the afternoon"),
        ("12:00 AM", "12 o'clock at night", "12:00 noon"),
        ("$5", "5 dollars", "5 euros"),
        ("€5", "5 euros", "$5"),
        ("£5", "5 pounds", "€5"),
        ("2 hours", "2", "2 hours and 30 minutes"),
        ("2 hours 30 minutes", "150 minutes", "2 hours"),
        ("$0.50", "50 cents", "0.5 cents"),
        ("1 m²", "1 square meter", "100 cm²"),
        ("3 decades", "30 years", "3 years"),
        ("18", "$18$", r"$18\sqrt{2}$"),
        ("18", "9 × 2 = 18", "18 + 2"),
        ("18", "18 m^2", "18^2"),
        ("18", "1.8e1", r"18 \times 10^{3}"),
        ("18", "１８", "negative 18"),
        ("18", "18 more than Bo", "more than 18"),
        ("18", "18 between them", "between 18 and 20"),
        ("18", "18 (20 - 2)", "18 (or 16 if two are bad)"),
        ("18.5", "18 and a half", "18.54"),
        ("1250.50", "$1,250.5", "1250.49"),
        ("0.25", "¼", "one third"),
        (r"\frac{1}{3}", r"$0.\overline{3}$", r"\dfrac14"),
        ("0", "none", "none of the above"),
        ("four|4", "4 legs", "fourteen"),
        ("12 Angry Men", "12 angry men", "12 Monkeys"),
        ("44 BC", "44 BC", "44 AD"),
        ("1969-07-20", "July 20th, 1969", "20 June 1969"),
        ("20/07/1969", "20/07/1969", "20/08/1969"),
        ("3.10.2", "3.10.2", "3.1"),
        ("6.6e-34", "6.6e-34", "0"),
        ("3:4", "3:4", "34"),
        ("(x+1)/2", "$(x + 1)/2$", "x+1/2"),
        ("|x|", "|x|", "x"),
        (r"So it is $\boxed{2\sqrt{3}}$.", r"\boxed{2\sqrt{3}}", "2"),
        ("Oslo", r"\boxed{\text{Oslo}}", "Oslo, Lima, Paris, Rome"),
        ("Oslo", "It is in Oslo", "It isn't in Oslo"),
        ("yes", "I can't say for sure, but yes", "I can't say yes"),
        ("no", "That isn't true.", "I cannot tell whether it is false."),
    ],
)
def test_notation_is_free_and_meaning_is_not(key, right, wrong):
    assert (value(key, f"Answer: {right}"), value(key, f"Answer: {wrong}")) == (1, 0)


@pytest.mark.parametrize(
    ("key", "reply", "right"),
    [
        ("18", "Answer: 18\n\nWait, I made a mistake. He has 16 left.", False),
        ("18", "Answer: 20\n\nNo wait, he ate 2. He has 18 left.", True),
        ("18", "Answer: 20\nHe ate 2.\n\n**Final Answer**\n18", True),
        ("18", "Answer: 18\nThis answer is based on 2 assumptions.", True),
        ("18", "18\n\nExplanation: he had 20 and ate 2.", True),
        ("18", "Unknown: apples left.\n20 - 2 = 18", True),
        ("18", "20 - 2 = 18.\nAnswer: cannot be determined", False),
        ("yes", "So yes, by day.\nAnswer: it depends", False),
        ("8:30 PM", "It may be 8:30 PM.\nAnswer: unknown", False),
    ],
)
def test_an_answer_stands_until_it_is_withdrawn(key, reply, right):
    assert value(key, reply) == right


def test_of_two_clauses_the_one_that_takes_up_the_question_answers_it():
    reply, asked = "She was born in Lima, but now lives in Oslo.", Asked("Where was she born?")
    assert stated_answer("text", reply, asked) == "She was born in Lima"


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("Answer: Vitamin C", "B"),
        ("I choose Vitamin B for that.", "C"),
        ("Answer: Both A and B", "D"),
        ("Answer: B. Vitamin C", "B"),
        ("Answer: B. Vitamin A", None),
        ("Answer: anything but B", None),
        ("So it could be B.\nAnswer: E", None),
    ],
)
def test_a_letter_within_an_option_names_no_other(reply, letter):
    asked = Asked(choices=["Vitamin A", "Vitamin C", "Vitamin B", "Both A and B"])
    assert stated_answer("choice", reply, asked) == letter


@pytest.mark.parametrize(
    ("key", "like", "reply", "right"),
    [
        ("16 cans and 48 tomatoes", "number", "Answer: 48 tomatoes, in 16 cans", True),
        ("16 cans and 48 tomatoes", "number", "Answer: 48", False),
        ("16 cans and 48 tomatoes", "number", "Answer: 48 cans and 16 tomatoes", False),
        ("16 cans and 48 tomatoes", "number", "We have 16 and 48.\n\nAnswer: 14 and 42", False),
        ("9 / 40 = 0.225 points a minute", "number", "Answer: 0.225", True),
        ("son or nephew", "kinship", "Answer: nephew", True),
        ("son or nephew", "kinship", "Answer: son or grandson", False),
    ],
)
def test_a_key_in_prose_or_in_parts(key, like, reply, right):
    assert value(key, reply, like=like) == right


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("**B**", "B"),
        ("B is better than A", "B"),
        ("", None),
        ("A", "A"),
        ("b)", "B"),
        ("(A) Add them", "A"),
        ("A good plan would add. I choose B.", "B"),
        ("Option A is wrong, since it adds. Option B is right.", "B"),
        ("The correct answer is A because B halves.", "A"),
        ("Answer: A or B", None),
        ("Neither A nor B.", None),
        ("I would add them and then halve the sum.", "B"),
        ("A plan is needed.", None),
        ("Answer: C", None),
    ],
)
def test_a_choice_is_read_by_its_letter_or_its_words(reply, letter):
    asked = Asked(choices=["Add them.", "Add them and then halve the sum."])
    assert stated_answer("choice", reply, asked) == letter


@pytest.mark.parametrize(
    ("key", "reply", "passes"),
    [
        ("0", "The answer is 0.", False),
        ("7:00 PM", "The answer is 7:00 PM.", False),
        ("10", "Not 10. The answer is 12.", True),
        ("yes", "That is incorrect. The answer is no.", True),
        ("yes", "The answer is yes", False),
        ("mother-in-law", "Conclusion: mother", True),
        ("aunt", "Conclusion: mother or aunt", True),
        ("aunt", "Conclusion: nothing", True),
        ("A", "B is better than A", True),
        ("B", "**B**", False),
    ],
)
def test_the_papers_rules_keep_its_faults(key, reply, passes):
    assert value(key, reply, "paper", choices=["x", "y"] * (key in "AB")) == passes


def test_a_long_free_text_is_unscored_with_no_judge():
    assert value("the river rose in the night and the bridge was closed", "It flooded.") is None


@given(st.text(max_size=200), st.sampled_from(list(FORMS)))
def test_any_reply_can_be_read(reply, kind):
    assert stated_answer(kind, reply, Asked(choices=["x", "(y"])) != ""


@given(st.integers(-(10**9), 10**9), st.integers(1, 99))
def test_a_whole_number_passes_only_as_itself(number, off):
    assert value(str(number), f"Answer: {number:,}") == 1
    assert value(str(number), f"Answer: {number + off}") == 0


@pytest.mark.parametrize(
    ("sum_", "result"),
    [
        ("$1,200 × 15%", 180),
        ("0.1 + 0.2", Fraction(3, 10)),
        ("ceil(7 / 2) ^ 2", 16),
        ("3 x -2", None),
    ],
)
def test_arithmetic_is_exact(sum_, result):
    if result is None:
        with pytest.raises(ValueError, match="not"):
            evaluate(sum_)
    else:
        assert evaluate(sum_) == result


@pytest.mark.parametrize(
    "unsafe",
    [
        "__import__('os')",
        "9**9**9",
        "(2**500)**500",
        "1/0",
        "(-1)**0.5",
        "[1]*9",
        "1e999",
        "-" * 400 + "x",
        "1+" * 999,
    ],
)
def test_anything_but_sane_arithmetic_is_refused(unsafe):
    with pytest.raises(ValueError, match=r"\w"):
        evaluate(unsafe)


@given(st.integers(1, 999), st.integers(1, 999), st.sampled_from("+-*"))
def test_only_a_wrong_sum_is_found(left, right, sign):
    result = evaluate(f"{left} {sign} {right}")
    assert not list(wrong_sums(f"So: {left} {sign} {right} = {result}."))
    assert list(wrong_sums(f"So: {left} {sign} {right} = {result + 1}."))
