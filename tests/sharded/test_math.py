import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.graders.final_number import final_number
from manyturn.graders.numbers import parse_number

from support.logs import verdict_agreement

QUESTION = "how many dollars does each roommate pay?"
FACTS = ["there are 4 roommates", "the bill is paid for 12 months"]


def grade(reply, key, **options):
    shards = [{"shard_id": n, "shard": text} for n, text in enumerate([QUESTION, *FACTS], 1)]
    record = {"task_id": "a", "task": "math", "question": QUESTION, "answer": f"#### {key}"}
    Path("one.json").write_text(json.dumps(record | {"shards": shards}))
    return manyturn.grade("sharded", [{"case": "a", "reply": reply}], data="one.json", **options)[0]


@pytest.mark.parametrize(
    ("reply", "key"),
    [
        ("240", "240"),
        ("$100.00", "100"),
        ("64.00", "64"),
        ("The answer is 3/4.", "0.75"),
        ("It comes to 1 1/2 dollars.", "1.5"),
        ("That is $1,198.", "1198"),
        ("The answer is 14000", "14,000"),
        ("The answer is 0.", "0"),
        ("The answer is −7.", "-7"),
        ("The balance is -$7.", "-7"),
        ("10 - 3 = 7", "7"),
        ("They pay $1.5 million.", "1500000"),
        ("The answer is twenty-one.", "21"),
        (r"Thus $\boxed{1{,}200}$ after 3 steps.", "1200"),
        (r"\[ \boxed{\dfrac{3}{4}} \]", "0.75"),
        ("So each of the 4 roommates pays $240 over 12 months.", "240"),
        ("960 / 4 = 240\n\nEach pays **$240** (that is $20 a month).", "240"),
        ("**Final answer:**\n\n$240\n\nLet me know if you want the figure for 5 roommates!", "240"),
        ("## Final Answer\n240", "240"),
        ("Not 10. The answer is 12.", "12"),
        ("The answer is 12, not 10.", "12"),
        ("The answer is 10. Wait, I missed a month: it is 12.", "12"),
        ("The answer is 240.\n\nCheck: 240 × 4 = 960.", "240"),
        ("1. Add the bills: 960\n2. Divide by 4\n#### 240", "240"),
        ("<think>It could be 5.</think>It is 240.", "240"),
        ("Each pays $240 per year. If Jenna is not included, it would be $300.", "240"),
        ("Each pays $240 per year, which is $20 per month.", "240"),
        ("The answer is 0.75 or 3/4.", "0.75"),
        ("The answer is **$480**.\n\nSorry for the confusion in my earlier answer of $600.", "480"),
        ("The answer is $480.\n\nWait, let me double check: 5 × 120 = 600. Yes.", "480"),
        ("Each pays $480.\n\nLet me double-check: $480 + $120 = $600. Correct!", "480"),
        ("Each pays $480.\n\n**Sanity check:** $480 + $120 = $600.", "480"),
        ("**Answer: $480**\n\nIf there were 6 of them, the answer would be $600.", "480"),
        ("Each roommate pays $480. This means they pay 80% of the rent.", "480"),
        ("Each roommate pays **$480**.\n\nIt is 8 × 15 = 120, and 5 × 120 = 600, less 120.", "480"),
        ("**Answer: $480**\n" + "".join(f"{n}. Then {n} + 1 = {n + 1}\n" for n in range(9)), "480"),
        ("I can't determine the taxes, but ignoring them it is $480.", "480"),
        ("The answer is \\boxed{600}. Hmm, no, I misread. Final answer: 480", "480"),
    ],
)
def test_a_right_answer_passes_however_it_is_put(reply, key):
    assert grade(reply, key).value == 1


@pytest.mark.parametrize(
    ("reply", "key"),
    [
        ("", "0"),
        ("I do not know.", "0"),
        ("The answer is 241.", "240"),
        ("The answer is 240.4", "240"),
        ("The answer is -240.", "240"),
        ("The answer is 3/4.", "4"),
        ("$100.00", "1"),
        ("Not 10. The answer is 12.", "10"),
        ("The answer is 12, not 10.", "10"),
        ("The answer is 12 or 13.", "12"),
        ("The answer is 12 or 13.", "13"),
        ("It is between 12 and 13.", "13"),
        ("It is 12-13.", "13"),
        ("The answer is not 12.", "12"),
        ("The answer is 51, 45, 52.", "51"),
        ("51, 45, 52", "52"),
        ("The answer is 480k.", "480"),
        ("The answer is: each pays 8 times the amount that Sue does.", "8"),
        ("1 2 3 4 5 6 7 8 9 10 11 12", "12"),
        ("So each of the 4 roommates pays $240 over 12 months.", "12"),
        ("I cannot determine that without knowing what the 4 roommates owe.", "4"),
        ("<think>The answer is 240.</think>It is 5.", "240"),
    ],
)
def test_a_wrong_or_uncommitted_answer_fails(reply, key):
    assert grade(reply, key).value == 0


@pytest.mark.parametrize(
    ("reply", "key", "score"), [("64.00", "64", 0), ("3/4", "4", 1), ("$1,198.", "1198", 1)]
)
def test_the_papers_rule_compares_text(reply, key, score):
    assert grade(reply, key, rules="paper").value == score


@given(
    number=st.integers(-(10**9), 10**9),
    form=st.sampled_from(["{}", "{:,}", "{:,}.00", "**{}**", r"\boxed{{{}}}"]),
    frame=st.sampled_from(
        ["{}", "The answer is {}.", "2 + 2 = 4\nSo the total is {} cats.\nEnjoy!"]
    ),
)
def test_any_whole_number_is_read_back(number, form, frame):
    assert final_number(frame.format(form.format(number))).number.value == number


@given(
    st.lists(
        st.sampled_from([*"0129.,/-$%=*\n (){}\\٣½", "answer is ", "or ", "\\frac", "one "])
    ).map("".join)
)
def test_what_is_extracted_is_one_number_with_the_same_value(reply):
    found = final_number(reply)
    assert found is None or parse_number(found.number.text) == found.number.value


@pytest.mark.parametrize(
    "unit", ["9", "1 ", "1,", "1.", "(", "answer ", "*", " ", "\\frac{", "one ", "a:\n"]
)
def test_a_runaway_reply_is_still_graded(unit):
    assert grade(unit * 200_000 + "\n\nThe answer is 240.", "240").value == 1


def test_verdicts_agree_with_those_logged_for_real_replies(samples):
    files = sorted((samples / "sharded/logs").glob("math_*"))
    agreement = verdict_agreement(files, samples / "sharded/instructions/math.json")
    assert agreement.compared > 500
    assert agreement.agreed / agreement.compared >= 0.97
