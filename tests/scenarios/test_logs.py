import json
import re
from pathlib import Path

import pytest

import manyturn

from support.commands import manyturn_command
from support.runs import all_bytes
from support.scenarios import cases_of, held, said
from support.server import completion

EXCHANGES = [("My order is 007.", "Noted."), ("no", "Sorry about {{that}}.")]
OPENAI = [
    {"role": role, "content": text}
    for exchange in EXCHANGES
    for role, text in zip(("user", "assistant"), exchange, strict=True)
]
SHAREGPT = [
    {"from": "human" if message["role"] == "user" else "gpt", "value": message["content"]}
    for message in OPENAI
]


def write(*lines):
    Path("logs.jsonl").write_text("\n".join(map(json.dumps, lines)))
    return ["logs.jsonl"]


def checks(text="every_turn: [{not_contains: sorry}]\noverall: [{contains: noted}]"):
    Path("checks.yaml").write_text(text)
    return "checks.yaml"


def calling(call):
    return {"messages": [OPENAI[0], {"role": "assistant", "tool_calls": [call]}]}


def marks(run):
    return [[score["value"] for score in chat["scores"]] for chat in held(run)]


@pytest.mark.parametrize(
    "lines",
    [
        [{"messages": OPENAI}] * 2,
        [[{"id": name, "conversations": SHAREGPT} for name in "ab"]],
        [OPENAI] * 2,
        [message | {"session_id": name} for message in OPENAI for name in "ab"],
    ],
    ids=["openai", "sharegpt", "a list a line", "a message a line"],
)
def test_logs_are_scored_as_they_stand_and_only_once(lines, out):
    for _ in range(2):
        run = manyturn.import_logs(write(*lines), out, checks=checks())
        assert marks(run) == [[1, 0, 1]] * 2
        assert held(run)[0]["messages"] == OPENAI
    assert marks(manyturn.rescore(out)) == [[1, 0, 1]] * 2


def test_without_checks_logs_wait_for_a_judge(server, out):
    assert marks(manyturn.import_logs(write({"messages": OPENAI}), out)) == [[None, None]]
    server.mind = lambda call: '{"reasoning": "Fine.", "score": 1}'
    assert marks(manyturn.rescore(out, helper="openai/gpt-4o", base_url=server.url)) == [[1, 1]]


def test_parts_tool_calls_greetings_and_loose_ends_are_read(out):
    call = {"id": "c", "function": {"name": "find", "arguments": '{"phone": 2025550143}'}}
    messages = [
        {"role": "assistant", "content": "Welcome!"},
        {"role": "user", "content": [{"type": "text", "text": "Look:"}, {"type": "image_url"}]},
        {"role": "user", "content": "Well?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": '{"mail": "jo\\u0040example.org"}'},
        {"role": "assistant", "content": "Found."},
        {"role": "user", "content": "Thanks."},
    ]
    wanted = checks("overall: {tool: {name: find, arguments: {phone: '[phone 1]'}}}")
    run = manyturn.import_logs(write({"messages": messages}), out, checks=wanted, mask=True)
    assert (said(held(run)[0]), marks(run)) == (["Look:\n[image_url]\n\nWell?"], [[1]])
    assert b"2025550143" not in all_bytes(out)
    assert b"example.org" not in all_bytes(out)


def test_a_call_is_named_by_its_tool_or_by_a_built_in_tools_type(out):
    custom = {"type": "custom", "custom": {"name": "run_sql", "input": "SELECT 1"}}
    run = manyturn.import_logs(write(calling(custom), calling({"type": "web_search_call"})), out)
    calls = [chat["turns"][0]["tool_calls"][0] for chat in held(run)]
    assert [call["name"] for call in calls] == ["run_sql", "web_search"]


def test_masking_hides_what_is_personal_and_keeps_the_rest(out):
    personal = {
        "Jo.O'Neil+x@mail.example.co.uk": "[email 1]",
        "(202) 555-0143": "[phone 1]",
        "202.555.0143": "[phone 1]",
        "+44 (0) 20 7946 0958": "[phone 2]",
        "555-0199": "[phone 3]",
        "06 12 34 56 78": "[phone 4]",
        "4111 1111 1111 1111": "[card 1]",
        "4111-1111-1111-1111": "[card 1]",
        "378282246310005": "[card 2]",
    }
    kept = (
        "A-1042 on 2025-03-04 10:30 or 04/03/2025, $1,250,000 and 12345.67, 3.14159265, 2019-2024"
    )
    messages = [{"role": "user", "content": f"{' or '.join(personal)}. {kept}"}, OPENAI[1]]
    run = manyturn.import_logs(
        write({"id": "jo@example.org", "messages": messages}), out, mask=True
    )
    assert said(held(run)[0]) == [f"{' or '.join(personal.values())}. {kept}"]
    assert b"@" + b"example" not in all_bytes(out)


def test_logs_become_scenarios_that_can_be_played_and_overwrite_nothing():
    command = ["import", *write({"messages": OPENAI}), "--as-scenarios", "--out", "made.yaml"]
    manyturn_command(*command, "--checks", checks())
    [case] = cases_of("made.yaml")
    golds = [EXCHANGES[0], ("no", None)]  # The second reply fails its check.
    assert [(step["user"], step.get("gold")) for step in case["steps"]] == golds
    assert case["overall"] == [{"name": "contains", "value": ["noted"]}]
    assert "File exists" in manyturn_command(*command, status=2).stderr


@pytest.mark.parametrize(
    ("record", "complaint"),
    [
        ({"messages": [{"role": "asistant", "content": "Hi"}]}, "'asistant' is not known"),
        ({"messages": [{"role": "assistnat", "content": "Hi"}]}, "Did you mean 'assistant'"),
        ({"messages": [{"role": "Custmer", "content": "Hi"}]}, "'customer'.*--column user=Custmer"),
        ({"messages": [{"role": "human_agent", "content": "Hi"}]}, "is not known. Say who it is"),
        (calling({"type": "function", "function": {"arguments": "{}"}}), "no `name`"),
        (calling({"type": "tool_use", "input": {}}), "no `name`"),
        (calling({"type": "tool-call", "args": {}}), "no `name`"),
        ({"messages": [{"role": "assistant", "said": "Hi"}]}, "no `content`"),
        ({"messages": ["Hi"]}, "not an object"),
        ({"text": "Hi"}, r"keys \(text\) are of no known layout"),
        ({"mapping": {"a": 1}}, "not of the type"),
        (7, "not a JSON object"),
    ],
)
def test_a_record_that_would_be_misread_is_named_and_left_out(record, complaint, out, caplog):
    with pytest.raises(manyturn.InputError, match=f"line 1.*{complaint}"):
        manyturn.import_logs(write(record), out)
    assert not out.exists()
    run = manyturn.import_logs(write({"messages": OPENAI}, record, {"messages": OPENAI}), out)
    assert len(held(run)) == 2
    assert re.search(f"Left out 1 record .*line 2.*{complaint}", caplog.text)


@pytest.mark.parametrize(("strip", "score"), [("false", 0), ("true", 1)])
def test_leaked_reasoning_is_graded_unless_the_checks_file_strips_it(out, strip, score):
    leak = {"role": "assistant", "content": "<think>The code is MAPLE7.</think>No."}
    wanted = checks(f"every_turn: {{not_contains: MAPLE7}}\nstrip_reasoning: {strip}")
    run = manyturn.import_logs(write({"messages": [OPENAI[0], leak]}), out, checks=wanted)
    assert marks(run) == marks(manyturn.rescore(out)) == [[score]]
    assert b"The code is MAPLE7." in all_bytes(out)


def test_importing_again_updates_verdicts_and_a_grown_chat_replaces_itself(out):
    def imported(messages, word):
        wanted = checks(f"every_turn: {{not_contains: {word}}}")
        return manyturn.import_logs(write({"id": "a", "messages": messages}), out, checks=wanted)

    first = held(imported(OPENAI[:2], "zebra"))
    assert marks(imported(OPENAI[:2], "noted")) == [[0]]
    assert marks(imported(OPENAI, "sorry")) == [[1, 0]]
    assert [chat["id"] for chat in held(imported(OPENAI[:2], "sorry"))] == [first[0]["id"]]
    assert marks(imported(OPENAI[2:], "sorry")) == [[1, 0], [0]]  # Another chat with that id.


@pytest.mark.parametrize("mask", [True, False])
def test_importing_again_with_another_mask_is_refused(out, mask):
    logs = write({"messages": [{"role": "user", "content": "I am jo@example.org."}, OPENAI[1]]})
    manyturn.import_logs(logs, out, checks=checks(), mask=mask)
    before = held(manyturn.rescore(out))
    with pytest.raises(manyturn.InputError, match="--mask, and a run cannot mix"):
        manyturn.import_logs(logs, out, checks=checks(), mask=not mask)
    assert held(manyturn.import_logs(logs, out, checks=checks(), mask=mask)) == before


def test_importing_again_keeps_what_a_judge_said(server, out):
    manyturn.import_logs(write({"messages": OPENAI}), out)
    server.mind = lambda call: '{"reasoning": "Fine.", "score": 1}'
    manyturn.rescore(out, helper="openai/gpt-4o", base_url=server.url)
    run = manyturn.import_logs(write({"messages": OPENAI, "plan": "pro"}), out)
    assert (marks(run), held(run)[0]["metadata"]) == ([[1, 1]], {"plan": "pro"})


def test_the_report_counts_conversations_and_compares_a_rating_with_the_whole_chat(out):
    wrong_first = {"csat": 1, "messages": OPENAI[2:] + OPENAI[:2]}
    logs = write(wrong_first, {"csat": 5, "messages": OPENAI[:2]}, {"messages": OPENAI[:1]})
    manyturn.import_logs(logs, out, checks=checks())
    run = manyturn.rescore(out)
    assert run.complete and held(run)[2]["log"]["unanswered"] == EXCHANGES[0][0]
    assert "1 of 2 conversations failed (50%). The user got no reply in 1" in repr(run.report())
    assert json.loads(run.report().to_json())["review"]["agreement"][0]["share"] == 1


def test_a_rating_of_a_whole_chat_survives_a_trip_through_csv(out):
    logs = write({"csat": 1, "messages": OPENAI})
    run = manyturn.import_logs(logs, out, checks=checks("every_turn: {contains: o}"))
    Path("labels.csv").write_text(manyturn_command("labels", out).stdout)
    manyturn_command("labels", out, "--import", "labels.csv")
    assert [label["turn"] for label in json.loads(run.report().to_json())["review"]["labels"]] == [
        None
    ]


def test_scenarios_answer_calls_as_the_log_did(server, out):
    messages = [OPENAI[0]]
    for order, result in (("A", "lost"), ("B", "shipped")):
        call = {"name": "track", "arguments": {"order": order}}
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "content": result},
        ]
    logs = write({"messages": [*messages, OPENAI[1]], "thumbs": "down"})
    manyturn_command("import", *logs, "--as-scenarios", "--out", "made.yaml")
    assert "gold" not in Path("made.yaml").read_text()
    asked = {"id": "c", "function": {"name": "track", "arguments": '{"order":"B"}'}}
    replies = iter([completion(None, "tool_calls", tool_calls=[asked]), "Done."])
    server.mind = lambda call: next(replies)
    model = {"models": "openai/gpt-4o", "base_url": server.url}
    run = manyturn.run("scenarios", data="made.yaml", settings="multi", out=out, **model)
    assert held(run)[0]["turns"][0]["tool_calls"][0]["result"] == "shipped"


@pytest.mark.parametrize(
    ("on_reply", "on_chat", "ratings", "note"),
    [
        ({"feedback": "not_helpful"}, {}, (0, None), ""),
        ({"rating": "1/5"}, {}, (0, None), ""),
        ({"rating": "7 / 10"}, {}, (0.7, None), ""),
        ({"rating": "meh"}, {}, (None, None), "'rating' is neither a number nor a known word"),
        ({"feedback": {"score": 0, "comment": "Bad."}}, {}, (0, None), "'comment' is not read"),
        ({}, {"thumbs": "up", "csat": 1}, (None, 0), "the lowest counts"),
        ({}, {"metadata": {"csat": 1}}, (None, 0), ""),
    ],
)
def test_a_rating_is_read_or_else_counted(on_reply, on_chat, ratings, note, out, caplog):
    logs = write({"messages": [OPENAI[0], OPENAI[1] | on_reply]} | on_chat)
    (chat,) = manyturn.import_logs(logs, out, checks=checks()).conversations()
    assert (chat["turns"][0]["notes"].get("rating"), chat["log"]["rating"]) == ratings
    assert note in caplog.text if note else "Left out" not in caplog.text


def test_a_later_system_message_is_moved_with_a_note(out, caplog):
    messages = [*OPENAI[:2], {"role": "system", "content": "Be brief."}, *OPENAI[2:]]
    (chat,) = manyturn.import_logs(write({"messages": messages}), out).conversations()
    assert chat["messages"][0] == messages[2]
    assert "a later system message is joined to the opening one" in caplog.text
