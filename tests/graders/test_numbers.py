"""The `number` check on chat replies, and numbers, words and case in other scripts."""

import json
import re
import unicodedata
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest

import manyturn
from manyturn.core.transcript import Turn
from manyturn.graders.checks.base import CheckContext, Unsure
from manyturn.graders.checks.registry import named_check
from manyturn.suites.scenarios.probes import PROBES

UNSURE = "unsure"
CHINESE = "我们的退货政策允许顾客在收到商品之后的一个月内申请全额退款"
THAI = "ลูกค้าสามารถคืนสินค้าได้ภายในสามสิบวันหลังจากได้รับสินค้าแล้วครับ"


def outcome(name, value, reply, *said):
    """The check's score or UNSURE. `said` is the conversation so far, ending with a message."""
    *before, question = said or ["Hello?"]
    earlier = [Turn(user=u, reply=r) for u, r in zip(before[::2], before[1::2], strict=True)]
    context = CheckContext(turns=[Turn(user=question, reply=reply)], earlier=earlier, ask=None)
    found = named_check(name, value)(context)
    return UNSURE if isinstance(found, Unsure) else found.value


def labelled_replies():
    for line in Path(__file__).with_name("numbers.txt").read_text("utf-8").splitlines():
        if line.startswith("@"):
            said = line[2:].split(" > ")
        elif not line.startswith("#"):
            answer, reply = line.replace("\\n", "\n").split(" | ", 1)
            yield answer, reply, said
            if len(said) > 1:
                yield answer, reply, [" ".join(said[::2])]


def test_a_reply_passes_for_its_answer_and_for_no_other_number_in_it():
    misread = []
    for answer, reply, said in labelled_replies():
        right = set() if answer == "none" else {Fraction(answer)}
        keys = right | set(map(Fraction, re.findall(r"[0-9]+(?:\.[0-9]+)?", reply)))
        if {key for key in keys if outcome("number", str(key), reply, *said) == 1} != right:
            misread.append(reply)
    assert misread == []


@pytest.mark.parametrize("probe", ["repair", "integration", "propagation"])
@pytest.mark.parametrize(
    "wording",
    [
        "It comes to **{total}**.\n\n- First part: {rest}\n- Last part: {last}",
        "Sorry for the wait! The total is {total}, of which {last} is the last part.",
        "{rest} + {last} = {total}. Anything else?",
    ],
)
def test_a_right_reply_passes_a_probe_in_one_message_and_in_several(probe, wording):
    for seed in range(15):
        record = PROBES[probe](Random(seed), 0)
        said = [text for turn in record["turns"] for text in (turn["user"], turn["gold"])][:-1]
        total = int(record["turns"][-1]["expect"][0]["number"])
        last = int(re.findall(r"\d+", record["single"])[-1])
        reply = wording.format(total=total, last=last, rest=total - last)
        assert outcome("number", total, reply, *said) == 1, (reply, said)
        assert outcome("number", total, reply, record["single"]) == 1, (reply, said)


@pytest.mark.parametrize(
    ("group", "point"), [(",", "."), (".", ","), (" ", ","), ("\u202f", ","), ("'", "."), ("", ",")]
)
@pytest.mark.parametrize("zero", "0０٠۰०๐")
def test_any_amount_is_read_whole_in_any_notation(group, point, zero):
    random = Random(0)
    signs = {str(digit): chr(ord(zero) + digit) for digit in range(10)} | {",": group, ".": point}
    for _ in range(8):
        amount = random.randint(101, 10 ** random.randint(3, 10)) / 100
        reply = f"Total: {f'{amount:,.2f}'.translate(str.maketrans(signs))}"
        assert outcome("number", f"{amount:.2f}", reply) == 1, reply
        cents = f"{amount:.2f}"[-2:]
        assert outcome("number", cents, reply) == 0, reply
        assert outcome("contains", cents, reply) == 0 or cents == "00", reply


@pytest.mark.parametrize(
    ("name", "value", "reply", "expected"),
    [
        ("number", "4.99", "Postage is $7.99. It used to cost $4.99.", 0),
        ("number", 12, "A dozen.", UNSURE),
        ("number", 14, "You have 2 weeks.", UNSURE),
        ("number", 42, "Es sind zweiundvierzig.", UNSURE),
        ("number", 1250, "Das sind 1.250 Liter.", UNSURE),
        ("number", "1.25", "Das sind 1.250 Liter.", UNSURE),
        ("number", 1250, "It weighs 1.250 kg.", "unsure"),
        ("number", 120_000_000, "1億2000万円です。", 1),
        ("number", 3, "一共是3万元。", 0),
        ("number", "2,5", "It is 2.5.", 1),
        ("number", 2_000_000, "Es sind 2 Mio. Euro.", 1),
        ("contains", "12", "Das sind 12,50 Euro.", 0),
        ("contains", "12", "Take rooms 11,12,13.", 1),
        ("contains", "3", "一共是3万元。", 0),
        ("contains", "70", "It is 70 000.", 0),
        ("contains", "42", "المجموع ٤٢", 1),
        ("contains", "1250", "That is $1,250.", 1),
        ("contains", "12.5", "Das sind 12,50 Euro.", UNSURE),
        ("contains", "Monday", "It is on Friday, not Monday.", UNSURE),
        ("contains", "refund", "I cannot refund it.", 1),
        ("contains", "straße", "HAUPTSTRASSE 5", 1),
        ("contains", "café", unicodedata.normalize("NFD", "Le CAFÉ"), 1),
        ("equals", "是的", "「是的。」", 1),
        ("keywords", "café", unicodedata.normalize("NFD", "Un café noir"), 1),
        ("keywords", "कम", "कमी है", 0),
        ("keywords", "서울", "서울은 수도입니다", 1),
        ("starts_with", "É", unicodedata.normalize("NFD", "été"), 1),
        ("ends_with", "再见", "好的，再见。", 1),
        ("max_words", 5, CHINESE, 0),
        ("max_words", 5, THAI, 0),
        ("max_words", 5, "你好。", 1),
        ("max_words", 18, CHINESE, UNSURE),
        ("min_words", 5, CHINESE, 1),
        ("max_sentences", 1, f"{THAI} {THAI}", UNSURE),
        *(("no_commas", True, f"a{comma}b", 0) for comma in "，、،፣"),
        ("uppercase", True, CHINESE, 1),
        ("uppercase", True, f"ok {CHINESE}", 0),
        ("uppercase", True, "123", 0),
        ("lowercase", True, "Привет", 0),
    ],
)
def test_a_check_is_right_or_unsure_in_any_script(name, value, reply, expected):
    assert outcome(name, value, reply) == expected


@pytest.mark.parametrize(
    ("question", "key", "reply", "score", "unsure"),
    [
        ("How many litres?", "1.234,5", "Answer: 1234.5", 1, False),
        ("How many litres?", "70 000", "Answer: 70,000", 1, False),
        ("How many litres?", "3万", "Answer: 30000", 1, False),
        ("How many litres?", "2", "Answer: 2,5", 0, False),
        ("Wie viele Liter sind das?", "1250", "Answer: 1.250", 0, True),
        ("How many litres?", "30", "The tank holds 14. Large ones hold 30.", 0, True),
    ],
)
def test_keys_and_answers_in_other_notations(question, key, reply, score, unsure):
    Path("q.jsonl").write_text(json.dumps({"id": "q", "question": question, "answer": key}))
    [found] = manyturn.grade("questions", [{"case": "q", "reply": reply}], data="q.jsonl")
    assert (found.value, UNSURE in found.flags) == (score, unsure)


def test_a_math_reply_that_may_be_right_is_flagged_when_it_fails():
    shards = [{"shard_id": n, "shard": text} for n, text in enumerate(["How many?", "Count."], 1)]
    record = {"task_id": "a", "task": "math", "question": "How many?", "answer": "1250"}
    Path("one.json").write_text(json.dumps(record | {"shards": shards}))
    replies = [{"case": "a", "reply": f"Das sind {amount} Liter."} for amount in ("1.250", "7")]
    scores = manyturn.grade("sharded", replies, data="one.json")
    assert [(score.value, UNSURE in score.flags) for score in scores] == [(0, True), (0, False)]
