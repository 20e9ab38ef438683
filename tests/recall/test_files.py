"""LoCoMo, its audit, LongMemEval and the user's own form, sound and malformed."""

import json
from pathlib import Path

import pytest

import manyturn
from manyturn import InputError

from support.commands import manyturn_command

OWN = """
history:
  - {speaker: Ana, time: 2024-03-02, text: I adopted a cat called Miso.}
  - {speaker: Ben, text: Lovely!}
  - {role: user, time: 2024-06-10, content: I have 2 bikes.}
questions:
  - {question: "What is the cat called?", answer: Miso, evidence: 1}
  - {question: "How many bikes?", answer: 2, evidence: [3]}
  - {question: "What is Ben's cat called?", unanswerable: true}
"""


def locomo(**changes):
    def turn(name, text, **more):
        return {"speaker": "Ana", "dia_id": name, "text": text, **more}

    conversation = {
        "session_10_date_time": "1:56 pm on 8 May, 2023",
        "session_10": [turn("D10:1", "Tenth.", blip_caption="a photo of a kite", query="SECRET")],
        "session_2_date_time": "9:00 am on 1 May, 2023",
        "session_2": [turn("D2:1", "Second."), turn("D2:2", "Idle.")],
        "session_11_date_time": "A date with no session",
    }
    evidence = ["D:10:01; D2:1", "D", "D2:1", "D9:9"]
    qa = [
        {"question": "When?", "answer": 2023, "evidence": evidence, "category": 2},
        {"question": "Why?", "adversarial_answer": "Rain", "evidence": ["D2:2"], "category": 5},
        {"question": "Who?", "answer": "Ana", "evidence": ["D2:2"], "category": 4},
    ]
    sample = {"sample_id": "c", "conversation": conversation, "qa": qa, "observation": "SECRET"}
    return sample | changes


def longmemeval(name, **changes):
    sessions = [
        [{"role": "user", "content": "Now I have 5 hens.", "has_answer": True}],
        [{"role": "user", "content": "I have 3 hens."}, {"role": "assistant", "content": "Nice."}],
    ]
    return {
        "question_id": name,
        "question_type": "knowledge-update",
        "question": "How many hens?",
        "answer": 5,
        "question_date": "2023/06/01 (Thu) 10:00",
        "haystack_session_ids": ["answer_SECRET", "other"],
        "haystack_dates": ["2023/05/20 (Sat) 02:21", "2023/05/02 (Tue) 11:00"],
        "haystack_sessions": sessions,
    } | changes


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content, indent=1))
    return name


def played(data, reply):
    """Each question's prompt and score, by setting, and the run."""
    prompts = []

    def agent(messages):
        prompts.append("\n".join(message["content"] for message in messages))
        return reply

    run = manyturn.run("recall", agent=agent, data=data, concurrency=1, out="out")
    found = [
        ((each["setting"], score["case"]), score)
        for each in run.conversations()
        for score in each["scores"]
    ]
    assert not any("SECRET" in prompt for prompt in prompts)
    return {key: (prompt, score) for (key, score), prompt in zip(found, prompts, strict=True)}, run


def test_ones_own_history():
    found, _ = played(write("mine.yaml", OWN), "Miso")
    assert [score["value"] for _, score in found.values()] == [1, 0, 0] * 2
    prompt, _ = found["evidence", "mine-1-1"]
    assert "[2024-03-02] Ana: I adopted a cat called Miso." in prompt and "bikes" not in prompt
    assert "[2024-03-02] Ben: Lovely!\n[2024-06-10] user: I" in found["history", "mine-1-1"][0]


@pytest.mark.parametrize(
    ("keys", "time"),
    [
        ("timestamp: 2024-04-01", "2024-04-01"),
        ("createdAt: 2024-04-01", "2024-04-01"),
        ("date: 2024-04-01", "2024-04-01"),
        ("date: 2024-04-01, time: 09:30", "2024-04-01 09:30"),
    ],
)
def test_a_time_is_read_under_its_usual_names(keys, time, caplog):
    found, _ = played(write("mine.yaml", OWN.replace("Ben, text", f"Ben, {keys}, text")), "Miso")
    assert f"[{time}] Ben: Lovely!" in found["history", "mine-1-1"][0]
    assert "ignored" not in caplog.text


def test_keys_of_a_turn_that_are_not_read_are_named(caplog):
    played(write("mine.yaml", OWN.replace("Lovely!", "Lovely!, tiem: May, content: Hi")), "Miso")
    assert "mine.yaml, line 4: ignored 2 keys of turns: 'tiem', 'content'." in caplog.text


def test_a_history_with_no_evidence_has_no_baseline(caplog):
    text = OWN.replace(", evidence: 1", "").replace(", evidence: [3]", "")
    found, _ = played(write("mine.yaml", text), "Miso")
    assert {setting for setting, _ in found} == {"history"}
    assert "leaves out 1 history" in caplog.text


def test_locomo_with_its_audit(caplog):
    def objection(index, question, kind):
        about = {"question_id": f"locomo_7_qa{index}", "question": question, "error_type": kind}
        return about | {"correct_answer": "2022", "correct_evidence": ["D2:1"]}

    write("set/locomo10.json", [locomo()])
    write(
        "set/errors.json",
        [objection(0, "When?", "AMBIGUOUS"), objection(2, "Who?", "WRONG_CITATION")],
    )
    found, run = played("set", "Ana")
    prompt, score = found["evidence", "c-0"]
    assert "Second.\n[1:56 pm on 8 May, 2023] Ana: Tenth. [Shares a photo of a kite]" in prompt
    assert "Idle" not in prompt and score["task"] == "temporal"
    assert "Idle" not in found["evidence", "c-2"][0]
    assert "malformed evidence in 1 question (c-0)" in caplog.text
    rows = {
        each["name"]: each["rows"][0] for each in json.loads(run.report().to_json())["analyses"]
    }
    assert (rows["systems"]["mean"], rows["answers"]["without_faulty_keys"]) == (0.5, 1)


def test_longmemeval():
    found, _ = played(write("s.json", [longmemeval("a"), longmemeval("b_abs")]), "5")
    prompt, score = found["history", "a"]
    assert prompt.index("3 hens") < prompt.index("5 hens") < prompt.index("now 2023/06/01")
    assert (score["task"], score["value"]) == ("knowledge-update", 1)
    assert "3 hens" not in found["evidence", "a"][0]
    assert [found["history", "b_abs"][1][key] for key in ("task", "value")] == ["abstention", 0]


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.yaml", OWN.replace("evidence: 1", "evidence: 7"), "line 7: the evidence '7'"),
        ("a.yaml", OWN.replace(" answer: Miso,", ""), "line 7: .* needs either an `answer`"),
        ("a.yaml", OWN.replace("answer: Miso", "answr: Miso"), "Did you mean 'answer'"),
        ("a.yaml", OWN.replace(", text: Lovely!", ""), "line 4: turn 2 .* needs a `speaker`"),
        ("a.yaml", OWN.replace("{speaker: Ben", "{id: 1, speaker: Ben"), "two turns have the id"),
        ("a.yaml", OWN.partition("questions")[0], "'questions' is missing"),
        ("a.yaml", OWN.replace("answer: Miso", 'answer: " "'), "text that is not blank"),
        ("a.yaml", OWN.replace("Lovely!", "Wow, a cat."), "line 4: .*'a cat.' is cut .* quotes"),
        (
            "a.yaml",
            OWN.replace("Lovely!", "Wow, guess what: a cat"),
            "line 4: 'guess what'.*quotes",
        ),
        ("a.yaml", OWN.replace("answer: 2", "answer: 2,000"), "line 8: .*'000' is cut off"),
        *(
            ("a.yaml", OWN.replace("answer: Miso", f'answer: "{key}"'), "line 7: .*blank altern")
            for key in ("|", "Miso|", "| Miso", "Miso||Tofu", "Miso | Tofu |")
        ),
        ("a.yaml", "", "holds no history"),
        ("a.yaml", "just words", "expected a group of keys"),
        ("a.json", json.dumps([locomo()])[:-40], "not valid JSON"),
        ("a.json", [locomo(), locomo()], "record 2: two histories have the id 'c'"),
        ("a.json", [locomo(qa=[{"question": "Q", "category": 9}])], r"qa\[0\].category"),
        ("a.json", [locomo(qa=[{"question": "Q", "category": 1}])], r"qa\[0\].answer"),
        ("a.json", [locomo(qa=[])], "'qa'"),
        ("a.json", [locomo(conversation={})], "has no turns"),
        ("a.json", [locomo(conversation={"session_1": [{"text": "Hi"}]})], r"session_1\[0\]"),
        ("a.json", [longmemeval("a", haystack_dates=[])], "one date for each"),
    ],
)
def test_a_malformed_file_is_refused_with_its_place(name, content, said):
    with pytest.raises(InputError, match=f"{name}.*{said}"):
        manyturn.run("recall", agent=lambda messages: "", data=write(name, content), out="out")
    assert not Path("out").exists()


def test_locomo_is_fetched_by_name(monkeypatch):
    monkeypatch.setenv("MANYTURN_CACHE", "cache")
    said = manyturn_command("audit", "recall", "--data", "locomo", status=2).stderr
    assert "manyturn data fetch locomo" in said
