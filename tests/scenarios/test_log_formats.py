import csv
import gzip
import json
import logging
import random
import re
from pathlib import Path

import openpyxl
import pytest

import manyturn
from manyturn.files import streams

from support.commands import manyturn_command
from support.runs import all_bytes

COUNTED = "conversations turns user_messages assistant_texts tool_calls tool_results".split()


def user(text):
    return {"role": "user", "content": text}


def bot(text):
    return {"role": "assistant", "content": text}


def system(text):
    return {"role": "system", "content": text}


def imported(*records, out="run", **options):
    Path("logs.jsonl").write_text("\n".join(map(json.dumps, records)))
    return list(manyturn.import_logs("logs.jsonl", out, **options).conversations())


def words(chats):
    return [
        [message["content"] for message in chat["messages"] if message["role"] != "system"]
        for chat in chats
    ]


def test_each_sample_gives_its_counts(samples, caplog):
    caplog.set_level(logging.INFO, "manyturn")
    for name, expected in json.loads((samples / "logs/expected.json").read_text()).items():
        path, wanted = samples / "logs" / Path(name).parts[0], [expected[key] for key in COUNTED]
        if not expected["conversations"]:
            with pytest.raises(manyturn.InputError, match="Content capture was off"):
                manyturn.import_logs(path, path.name)
            continue
        caplog.clear()
        # One sample is a log of tau, which is read as plain chats only with an option for those.
        chats = list(manyturn.import_logs(path, path.name, mask="traj" in name).conversations())
        (read,) = (line for line in caplog.messages if line.startswith("Read "))
        assert list(map(int, re.findall(r"\d+", read))) == wanted, name
        turns = [turn for chat in chats for turn in chat["turns"]]
        calls = sum(len(turn["tool_calls"]) for turn in turns)
        assert [len(chats), len(turns), calls] == [*wanted[:2], wanted[4]], name


def test_results_times_ratings_and_metadata_are_kept():
    uses = [{"type": "tool_use", "id": name, "name": name, "input": {}} for name in "abc"]
    results = [
        {"type": "tool_result", "tool_use_id": "c", "content": "Error: no such order"},
        {"type": "tool_result", "tool_use_id": "b", "content": "No.", "is_error": True},
        {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "Yes."}]},
    ]
    messages = [
        bot("Welcome.") | {"ts": 1_800_000_000_000},
        user("Well?") | {"ts": "2027-01-15T08:00:10Z"},
        bot([{"type": "thinking", "thinking": "Hm."}, *uses]),
        user(results),
        bot("Done.") | {"ts": 1_800_000_013, "feedback": "thumbsDown"},
    ]
    about = {"metadata": {"plan": "pro", "api_key": "sk-123"}, "by": {"mail": "jo@example.org"}}
    (chat,) = imported({"messages": messages} | about, mask=True)
    (turn,) = chat["turns"]
    calls = [(call["result"], call.get("failed", False)) for call in turn["tool_calls"]]
    assert calls == [("Yes.", False), ("No.", True), ("Error: no such order", True)]
    assert (turn["time"], turn["latency"], turn["notes"]["rating"]) == (10, 3, 0)
    assert (turn["rounds"][0]["reasoning"], chat["log"]["greeting"]) == ("Hm.", "Welcome.")
    assert chat["metadata"] == {"plan": "pro", "by.mail": "[email 1]"}
    assert b"sk-123" not in all_bytes(Path("run"))


def test_a_workbook_is_read_and_a_run_with_unanswered_chats_is_shown(samples):
    rows = csv.reader((samples / "logs/table-messages.csv").read_text("utf-8-sig").splitlines(True))
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("log.xlsx")
    assert len(list(manyturn.import_logs("log.xlsx", "run").conversations())) == 3
    manyturn_command("report", "run", "--html", "report.html")
    assert "The user got no reply in 1 conversation." in Path("report.html").read_text()


def test_columns_name_fields_and_speakers():
    Path("log.csv").write_text("Fall;Wer;Inhalt\n1;Kunde;Hallo\n1;Notiz;VIP\n1;Berater;Ja\n")
    command = ["import", "log.csv", "--out", "run"]
    assert "--column" in manyturn_command(*command, status=2).stderr
    named = "id=Fall role=Wer text=Inhalt user=Kunde assistant=Berater ignore=Notiz".split()
    manyturn_command(*command, *(f"--column={pair}" for pair in named))
    assert words(manyturn.open_run("run").conversations()) == [["Hallo", "Ja"]]
    nested = {"in": {"said": "Hi"}, "back": "Hello"}
    columns = {"user": "in.said", "assistant": "back"}
    assert words(imported(nested, out="other", columns=columns)) == [["Hi", "Hello"]]


def call(messages, reply, **more):
    response = {"choices": [{"message": bot(reply)}]}
    return {"request": {"messages": messages}, "response": response} | more


@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_interleaved_calls_with_retries_and_trimmed_histories_give_their_chats(seed, named):
    draw = random.Random(seed)
    chats = [
        ["Hi", "Hello"] + [f"{n}.{at}" for at in range(2 * draw.randrange(5))] for n in range(6)
    ]
    queues = []
    for number, chat in enumerate(chats):
        messages = [(bot if at % 2 else user)(text) for at, text in enumerate(chat)]
        about, window = {"session_id": f"s{number}"} if named else {}, draw.choice([3, 99])
        queues.append([])
        for end in range(1, len(chat), 2):
            sent = [system("Be kind."), *messages[:end][-window:]]
            if end > 3 and draw.random() < 0.3:
                queues[-1].append(call(sent, "A first attempt.", **about))
            queues[-1].append(call(sent, chat[end], **about))
    calls = []
    while waiting := [queue for queue in queues if queue]:
        calls.append(draw.choice(waiting).pop(0))
    assert sorted(words(imported(*calls))) == sorted(chats)


def test_side_calls_are_left_out_and_retrieved_context_repeats_nothing(caplog):
    calls = [
        call([system("Is it safe?"), user("Q1")], "safe"),
        call([system("Answer."), user("Notes. Q1")], "A1"),
        call([system("Give a title."), user("Q1 A1")], "Title"),
        call([system("Answer."), user("Q1"), bot("A1"), user("Notes. Q2")], "A2"),
    ]
    chats = imported(*(each | {"thread_id": 1} for each in calls))
    assert words(chats) == [["Notes. Q1", "A1", "Notes. Q2", "A2"]]
    assert "Left out 2 model calls" in caplog.text


def observation(number, trace, kind, sent, got, parent=None, **more):
    start = f"2027-01-01 00:00:{number:02}"
    place = {"id": number, "trace_id": trace, "parent_observation_id": parent, "start_time": start}
    return place | {"type": kind, "session_id": "s", "input": sent, "output": got} | more


def test_a_trace_gives_the_users_thread_with_its_tools_spans(caplog):
    look = {"tool_calls": [{"id": "c", "function": {"name": "look", "arguments": "{}"}}]}
    spans = [
        observation(1, "t1", "SPAN", "Q", "A"),
        observation(2, "t1", "GENERATION", [user("Q")], look, 1),
        observation(3, "t1", "TOOL", {}, None, 1, name="look", level="ERROR"),
        observation(4, "t1", "GENERATION", [user("Subtask")], "Subanswer", 3),
        observation(5, "t1", "GENERATION", [], "A", 1),
        observation(6, "t2", "GENERATION", [user("Q")], "A again"),
        {"trace_id": "t2", "name": "user_feedback", "value": 0},
        {"session_id": "s", "name": "toxicity", "value": 0.1, "source": "EVAL"},
    ]
    (chat,) = imported(*spans[::-1])
    assert words([chat]) == [["Q", "", "Error", "A", "Q", "A again"]]
    assert chat["turns"][0]["tool_calls"][0]["failed"] and chat["turns"][1]["notes"]["rating"] == 0
    assert chat["metadata"] == {"score.toxicity": 0.1} and "1 model call" in caplog.text


def attributes(**values):
    return [
        {"key": key.replace("__", "."), "value": {"stringValue": json.dumps(value)}}
        for key, value in values.items()
    ]


def otlp(**span):
    return {
        "resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "t", "spanId": "s"} | span]}]}]
    }


def parts(role, text):
    return [{"role": role, "parts": [{"type": "text", "content": text}]}]


DETAILS = attributes(
    gen_ai__input__messages=parts("user", "Q"), gen_ai__output__messages=parts("assistant", "A")
)
PHOENIX = {
    "context.trace_id": "t",
    "context.span_id": "s",
    "span_kind": "LLM",
    "attributes.llm.input_messages": [{"message.role": "user", "message.content": "Q"}],
    "attributes.llm.output_messages": [{"message": bot("A")}],
}


@pytest.mark.parametrize(
    "records",
    [
        [{"data": [{"conversations": [{"from": "human", "value": "Q"}], "chosen": bot("A")}]}],
        [{"conversations": [{"id": 1, "history": [["Q", "A"]]}]}],
        [{"turns": json.dumps(json.dumps([{"user": "Q", "ai": "A"}]))}],
        [{"loglines": [{"type": "user", "message": user("Q")}, {"message": bot("A")}]}],
        [
            {"type": "summary"},
            *({"sessionId": "s", "message": said} for said in (user("Q"), bot("A"))),
        ],
        [{"request": {"input": "Q", "model": "m"}, "response": {"output": [bot("A")]}}],
        [{"messages": [user("Q")], "choices": [{"message": bot(None) | {"refusal": "A"}}]}],
        [
            {
                "contents": [
                    {"role": r, "parts": [{"text": t}]} for r, t in (("user", "Q"), ("model", "A"))
                ]
            }
        ],
        [
            {
                "run_type": "llm",
                "id": 1,
                "inputs": {"prompts": ["Q"]},
                "outputs": {"generations": [[{"text": "A"}]]},
            }
        ],
        [
            otlp(
                events=[
                    {"name": "gen_ai.client.inference.operation.details", "attributes": DETAILS}
                ]
            )
        ],
        [PHOENIX],
    ],
)
def test_other_forms_of_the_formats(records):
    assert words(imported(*records)) == [["Q", "A"]]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_broken_record_costs_only_itself_wherever_the_file_is_split(indent, monkeypatch, caplog):
    monkeypatch.setattr(streams, "_CHUNK", 7)
    texts = [json.dumps({"messages": [user(f"é{n}"), bot("A")]}, indent=indent) for n in range(4)]
    texts[1] = texts[1][:-25]
    texts[2] = texts[2].replace("{", '{"id": 1, "id": 2,', 1)
    Path("logs.jsonl.gz").write_bytes(gzip.compress("\r\n".join(texts).encode()))
    chats = words(manyturn.import_logs("logs.jsonl.gz", "run").conversations())
    assert chats == [[f"é{n}", "A"] for n in (0, 2, 3)]
    assert "not valid JSON" in caplog.text and "'id' comes twice" in caplog.text


@pytest.mark.slow
def test_no_damage_to_a_sample_gives_a_traceback(samples):
    draw = random.Random(0)

    def damaged(value):
        if draw.random() < 0.02:
            return draw.choice([None, 3, "x", [], {}, [1], {"a": None}, True, 1e400, [[]]])
        if isinstance(value, dict):
            return {key: damaged(item) for key, item in value.items()}
        return list(map(damaged, value)) if isinstance(value, list) else value

    for path in sorted((samples / "logs").rglob("*.json*")):
        text = path.read_text()
        records = list(map(json.loads, text.splitlines() if path.suffix == ".jsonl" else [text]))
        for _ in range(5):
            assert imported({"messages": [user("Q"), bot("A")]}, *map(damaged, records))
