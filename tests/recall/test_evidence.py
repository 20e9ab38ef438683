"""Evidence recall: whether the prompt held a turn, which `diagnose` must judge alike."""

import json
from pathlib import Path

import pytest

import manyturn

CAT = "I adopted a cat called Miso."
HISTORY = [
    {"speaker": speaker, "time": time, "text": text}
    for speaker, time, text in [
        ("Ben", "1 May 2024", CAT),
        ("Ana", "2 May 2024", "Yes"),
        ("Ana", "2 May 2024", "Yes, it rained."),
        ("Ben", "3 May 2024", "Yesterday was fun."),
        ("Ana", "9:00 am on 4 May 2024", CAT),
        ("Ana", "14 May 2024", CAT),
        ("Ana", "15 May 2024", "We moved\nto Porto."),
    ]
]
LINES = [f"[{turn['time']}] {turn['speaker']}: {turn['text']}" for turn in HISTORY]
EVIDENCE = (2, 5, 7)


def recalls(policy, out, agent=lambda messages: "No"):
    """The evidence recall of a question on each turn of `EVIDENCE`."""
    questions = [{"question": f"Turn {n}?", "answer": "Miso", "evidence": n} for n in EVIDENCE]
    Path("data.json").write_text(json.dumps({"history": HISTORY, "questions": questions}))
    run = manyturn.run("recall", agent=agent, data="data.json", policy=policy, out=out)
    (played,) = (each for each in run.conversations() if each["setting"] == "history")
    return [score["details"]["evidence_recall"] for score in played["scores"]]


def returning(texts):
    class Fixed:
        def add(self, turns):
            pass

        def search(self, query, k):
            return texts

        def memories(self):
            return LINES

    return Fixed


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([LINES[0], LINES[3]], [0, 0, 0]),
        ([LINES[2], LINES[5]], [0, 0, 0]),
        (["\n".join([LINES[0], LINES[2], "[4 May 2024] Ana: Hello"])], [0, 0, 0]),
        (["Yes", CAT, "We moved to Porto."], [1, 0, 1]),
        ([LINES[1], f"[4 May 2024] Ana: {CAT}"], [1, 1, 0]),
        (["\n".join(LINES)], [1, 1, 1]),
    ],
    ids=["another speaker", "another turn", "another line", "bare", "no clock", "one text"],
)
def test_a_turn_counts_only_if_it_is_that_turn_and_diagnose_agrees(texts, expected, out):
    def reply(messages):
        is_alone = any(messages[0]["content"].endswith(f":\n{line}") for line in LINES)
        return "Miso" if is_alone else "No"

    policy = returning(texts)
    assert recalls(policy, out, reply) == expected
    (finding,) = manyturn.diagnose(out, agent=reply, policy=policy).findings
    misses = sorted(finding.misses, key=lambda miss: miss.case)
    assert [int("prompt lacked" not in miss.why) for miss in misses] == expected


@pytest.mark.parametrize(
    "layout",
    [
        [("user", "{history}\nQ: {question}")],
        [("user", "{question}\nNotes:\n{history}")],
        [("system", "Notes:\n{history}"), ("user", "{question}")],
        [("user", "{question}"), ("system", "{history}")],
    ],
)
def test_a_function_may_put_the_history_anywhere(layout, out):
    def packed(messages):
        history = "\n".join(message["content"] for message in messages[1:-2])
        parts = {"history": history, "question": messages[-1]["content"]}
        return [{"role": role, "content": text.format(**parts)} for role, text in layout]

    assert recalls(packed, out) == [1, 1, 0]
