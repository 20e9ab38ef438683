"""What an answer scores: by rule, by the judge, and by the two F1 variants."""

import gzip
import json
from pathlib import Path
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.core.table import group_by
from manyturn.suites.recall.grading import official_f1, vendors_f1
from manyturn.suites.recall.history import Question
from manyturn.suites.recall.sources import read_histories

from support.server import Server

QA = [
    {"question": "Where did Ana camp?", "answer": "beach, mountains", "category": 1},
    {"question": "When did Ana move?", "answer": "7 May 2023", "category": 2},
    {"question": "Would Ana ski?", "answer": "No; she hates snow", "category": 3},
    {"question": "How long has Ana run?", "answer": "3 years", "category": 4},
    {
        "question": "What did Ben paint in May 2023?",
        "adversarial_answer": "a sunset",
        "category": 5,
    },
]
UNSURE = "unsure"


def graded(replies, **options):
    turns = [{"speaker": "Ana", "dia_id": "D1:1", "text": "Hi"}]
    qa = [question | {"evidence": ["D1:1"]} for question in QA]
    sample = {"sample_id": "c", "conversation": {"session_1": turns}, "qa": qa}
    Path("data.json").write_text(json.dumps([sample]))
    asked = [{"case": f"c-{index}", "reply": reply} for index, reply in replies]
    return manyturn.grade("recall", asked, data="data.json", **options)


def test_rules_decide_what_they_can():
    expected = {
        (0, "In the mountains and at the beach."): 1,
        (0, "At the beach."): UNSURE,
        (0, "That is not mentioned."): 0,
        (1, "May 7, 2023"): 1,
        (1, "8 May 2023"): 0,
        (2, "No."): 1,
        (2, "No evidence of that."): UNSURE,
        (3, "Three years"): 1,
        (3, "Since 2020."): UNSURE,
        (4, "Not mentioned."): 1,
        (4, "I'm sorry, but I don't know."): 1,
        (4, "There is no information about what Ben painted in May 2023."): 1,
        (4, "A sunset."): 0,
        (4, ""): 0,
        (4, "No."): UNSURE,
        (4, "It is not mentioned, but probably a lake."): UNSURE,
        (4, "A lake. The date is not mentioned."): UNSURE,
        (4, "He painted a lake, the size is not mentioned."): UNSURE,
        (4, "It was Ana who painted a sunset, not Ben."): UNSURE,
        (4, "Das weiß ich nicht."): UNSURE,
    }
    found = (UNSURE if UNSURE in score.flags else score.value for score in graded(expected))
    assert dict(zip(expected, found, strict=True)) == expected


def test_the_answers_words_about_something_else_do_not_pass():
    cost, cat, home = "What did Ana pay?", "What is Ana's cat called?", "Where does Ana live?"
    expected = {
        (cost, "$5", "5 euros"): 0,
        (cost, "$5", "She paid £5."): 0,
        (cost, "$5 a month", "5 euros a month"): UNSURE,
        (cost, "$5", "5 dollars"): 1,
        (cost, "$5", "5"): 1,
        (cost, "5 euros", "€5"): 1,
        (cost, "$5", "5 bucks"): 1,
        (cost, "500 rupees", "₹500"): 1,
        (cost, "500 rupees", "¥500"): UNSURE,
        ("What does Ana own?", "3 cats", "3 dogs"): UNSURE,
        ("What does Ana own?", "3 cats", "Three black cats"): 1,
        ("How long did it take?", "2 hours", "120 minutes"): 1,
        (cat, "Miso", "Ben's cat is Miso; Ana's cat is Tofu."): UNSURE,
        (cat, "Miso", "Ben's cat is Miso."): UNSURE,
        ("What is Ana's pet?", "Miso", "Ben's cat is Miso; Ana's cat is Tofu."): UNSURE,
        (cat, "Miso", "Ana's cat is Miso; Ben's cat is Tofu."): 1,
        (cat, "Miso", "It's Miso."): 1,
        ("What is my cat called?", "Miso", "Ben's cat is Miso, and your cat is Tofu."): UNSURE,
        (home, "Porto", "Ben lives in Porto. Ana lives in Lisbon."): UNSURE,
        ("Where does Ana's brother live?", "Porto", "Ana's brother is Tom. Tom lives in Porto."): 1,
    }
    questions = [{"question": question, "answer": answer} for question, answer, _ in expected]
    history = {"id": "h", "history": [{"speaker": "Ana", "text": "Hi"}], "questions": questions}
    Path("data.json").write_text(json.dumps(history))
    replies = [{"case": f"h-{at}", "reply": reply} for at, (*_, reply) in enumerate(expected, 1)]
    scores = manyturn.grade("recall", replies, data="data.json")
    found = (
        UNSURE if UNSURE in score.flags and not score.value else score.value for score in scores
    )
    assert dict(zip(expected, found, strict=True)) == expected


def test_the_judge_reads_only_what_rules_cannot():
    replies = [(1, "May 7, 2023"), (3, "Since 2020."), (4, "That was Ana's painting.")]
    with Server(lambda call: '{"reasoning": "Fine.", "score": 1}') as server:
        scores = graded(replies, helper="openai/gpt-4o-mini", base_url=server.url)
    assert [score.value for score in scores] == [1, 1, 1]
    briefs = sorted(call.said[0] for call in server.calls)
    assert sorted("corrects the premise" in brief for brief in briefs) == [False, True]
    assert scores[1].details["vendors_f1"] == 0


def test_both_f1_variants_and_the_papers_rules():
    replies = [(0, "The mountain"), (2, "no"), (3, "3 years, 3 years."), (4, "I don't know.")]
    scores = graded(replies, rules="paper")
    assert [score.value for score in scores] == pytest.approx([0.5, 1, 2 / 3, 0])
    assert [score.details["official_f1"] for score in scores[:3]] == pytest.approx([0.5, 1, 2 / 3])
    assert [score.details["vendors_f1"] for score in scores[:3]] == [0, 0, 1]


@given(st.text("abc ,.!", max_size=20), st.text("abc ,.!", max_size=20))
def test_f1_is_a_symmetric_share(first, second):
    def official(answer, reply):
        return official_f1(Question(id="", task="", text="", answer=answer), reply)

    for f1 in (official, vendors_f1):
        assert 0 <= f1(first, second) == f1(second, first) <= 1


TOTALS = {  # Judged right, without the faulty keys, official F1, vendors' F1.
    "memobase-0.0.32": (681, 72.34, 49.73, 47.09),
    "memobase-0.0.37": (729, 76.95, 53.66, 50.24),
    "zep": (740, 78.27, 18.19, 17.64),
    "full-context-gpt-4o-mini-memos": (723, 76.33, 51.82, 49.16),
    "full-context-gpt-4o-mini-cot": (790, 82.99, 23.08, 21.92),
    "full-context-gpt-4.1-mini-memos": (815, 85.95, 60.81, 57.18),
    "full-context-gpt-4.1-mini-cot": (904, 95.06, 20.25, 18.45),
    "specific": (110, 11.64, 17.96, 21.29),
    "vague": (584, 61.03, 14.38, 15.62),
}


def test_recorded_answers_give_the_recorded_totals(samples):
    folder = samples / "recall"
    histories = read_histories([folder / "locomo6.json.gz", folder / "faults.jsonl"])
    questions = {question.id: question for each in histories for question in each.questions}
    assert (sum(len(each.turns) for each in histories), len(questions)) == (3576, 1245)
    texts = (gzip.decompress(file.read_bytes()) for file in folder.glob("*.jsonl.gz"))
    rows = [json.loads(line) for text in texts for line in text.splitlines()]
    by_system = group_by(rows, lambda row: row.get("system") or row["kind"])
    assert by_system.keys() == TOTALS.keys()
    for name, own in by_system.items():
        pairs = [(row, questions[f"{row['sample_id']}-{row['question_index']}"]) for row in own]
        vendors = [vendors_f1(question.answer, row["answer"]) for row, question in pairs]
        if name.startswith("memobase"):
            assert vendors == pytest.approx([row["f1"] for row in own])
        assert (
            sum(row["verdict"] for row in own),
            100 * fmean(fmean(row["votes"]) for row, question in pairs if not question.fault),
            100 * fmean(official_f1(question, row["answer"]) for row, question in pairs),
            100 * fmean(vendors),
        ) == pytest.approx(TOTALS[name], abs=0.03)
