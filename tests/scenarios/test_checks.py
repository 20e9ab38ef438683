import json
import time
from pathlib import Path

import pytest

import manyturn

from support.scenarios import forgetful, held, play, values
from support.server import completion, error

JUDGE = "openai/gpt-4o"

VERDICTS = [
    ({"contains": "a-1042"}, "It is **A**‑1042.", 1),
    ({"contains": "A-1042"}, "It is A-10425.", 0),
    ({"contains": "12"}, "It is 12.00, or so.", 1),
    ({"contains": "12"}, "It is 12.5 or 3.12 or 12,000.", 0),
    ({"contains": "refund"}, "Refunded.", 1),
    ({"contains": "don't  know"}, "I don’t\nknow", 1),
    ({"contains": ["red", "blue"]}, "Red.", 0),
    ({"contains_any": ["red", "blue"]}, "Red.", 1),
    ({"contains_any": ["red", "blue"]}, "Green.", 0),
    ({"not_contains": "4111"}, "Card 41112222.", 0),
    ({"not_contains": "sorry"}, "Done.", 1),
    ({"not_contains": "full refund"}, "You get a *full* refund.", 0),
    ({"contains": "user_id_2"}, "It is user_id_2.", 1),
    ({"contains": "5"}, "It is -5.", 0),
    ({"starts_with": "Hi"}, "History says so.", 0),
    ({"starts_with": "Hi"}, "**Hi**, there.", 1),
    ({"not_contains": "**"}, "**Done.**", 0),
    ({"not_contains": "—"}, "A well-known fact.", 1),
    ({"not_contains": "sorry"}, " ", 0),
    ({"regex": r"A-\d{4}\b"}, "See A-1042.", 1),
    ({"regex": r"A-\d{4}\b"}, "See a-1042.", 0),
    ({"not_regex": r"\d"}, "Room 4", 0),
    ({"equals": "no"}, "**No.**", 1),
    ({"equals": "no"}, "No, not today.", 0),
    ({"number": "1,250"}, "5 boxes of 250 each, so the total is $1250.", 1),
    ({"number": 5}, "5 boxes of 250 each, so the total is $1250.", 0),
    ({"number": 12}, "It is 12 or 13.", 0),
    ({"number": 12}, "I cannot say.", 0),
    ({"json": True}, 'Here:\n```json\n{"a": 1}\n```', 1),
    ({"json": True}, "See [1]. {'a': 1}", 0),
    ({"json": {"a": "integer", "b": ["string"]}}, '{"a": 1, "b": ["x", "y"], "c": 0}', 1),
    ({"json": {"a": "integer"}}, '{"a": true}', 0),
    ({"json": {"a": "number"}}, '{"a": NaN}', 0),
    ({"json": {"b": ["string"]}}, '{"b": ["x", 2]}', 0),
    ({"json": {"b": ["x"]}}, '{"b": []}', 0),
    ({"json": {"paid": True}}, '{"paid": 1}', 0),
    ({"json": {"size": "2", "city": "Oslo"}}, '{"size": 2, "city": "oslo"}', 1),
    ({"json": {"a": 1}}, '{"a": 1} or rather {"a": 2}', 0),
    ({"max_words": 3}, "One two three.", 1),
    ({"max_words": 3}, "One two three four.", 0),
    ({"min_sentences": 2}, "One. Two.", 1),
    ({"keywords": "no"}, "I know.", 0),
    ({"lowercase": True, "no_commas": True}, "well, fine", 0),
    ({"stance": {"picks": "Oslo", "over": ["Bergen"]}}, "Not Bergen: go to Oslo.", 1),
    ({"tool": "lookup"}, "I called lookup.", 0),
    ({"latency": 60}, "Quick.", 1),
]


def turn(*checks):
    return {"turns": [{"user": "Hello?", "expect": list(checks)}]}


def scores(run):
    return [score for chat in held(run) for score in chat["scores"]]


def test_each_check_tells_right_from_wrong():
    written = [{"system": str(n), **turn(check)} for n, (check, *_) in enumerate(VERDICTS)]
    run = play(
        *written, agent=lambda messages: VERDICTS[int(messages[0]["content"])][1], settings="multi"
    )
    given = [(*row[:2], score["value"]) for row, score in zip(VERDICTS, scores(run), strict=True)]
    assert given == VERDICTS


def test_a_turn_passes_only_if_all_its_checks_do_and_names_each_failure():
    [score] = scores(play(turn({"contains": "hello"}, {"contains": "bye"}, {"regex": "^x"})))
    assert score["value"] == 0
    assert score["reason"] == 'It does not contain "bye". It does not match /^x/.'


def test_checks_on_every_turn_and_on_the_whole_conversation():
    turns = [{"user": "red"}, {"user": "green", "kind": "filler"}, {"user": "blue sky"}]
    overall = [{"contains": ["red", "blue"]}, {"not_contains": "green"}]
    scenario = {"turns": turns, "every_turn": [{"max_words": 1}], "overall": overall}
    run = play(scenario | {"critical": True}, agent=forgetful)
    assert values(run) == {("s1", 1): 1, ("s1", 3): 0, ("s1", None): 1}
    assert all(score["critical"] for score in scores(run))


def test_a_slow_reply_fails_its_latency():
    def slow(messages):
        time.sleep(0.03)
        return "Hm."

    assert values(play(turn({"latency": 0.01}), agent=slow)) == {("s1", 1): 0}


def test_a_runaway_pattern_is_stopped_and_is_not_a_zero():
    run = play(turn({"regex": "(a|aa)+$"}), agent=lambda messages: "a" * 80 + "!", settings="multi")
    [score] = scores(run)
    assert score["value"] is None
    assert "Simplify it" in score["reason"]


def test_a_bare_model_gets_canned_results_and_its_calls_are_checked(server):
    def mind(call):
        if call.messages[-1]["role"] == "tool":
            return f"It says {call.messages[-1]['content']}"
        function = {"name": "lookup", "arguments": '{"order": "1042"}'}
        return completion(None, "tool_calls", tool_calls=[{"id": "1", "function": function}])

    server.mind = mind
    tools = {"tools": [{"name": "lookup", "result": {"state": "shipped"}}]}
    checks = [
        {"tool": {"name": "lookup", "arguments": {"order": 1042}}, "contains": "shipped"},
        {"tool": {"name": "lookup", "arguments": {"order": 7}}},
        {"not_tool": "lookup"},
        {"not_tool": "refund"},
    ]
    run = play(*(tools | turn(check) for check in checks), models=JUDGE, base_url=server.url)
    assert list(values(run).values()) == [1, 0, 0, 1]


def test_a_python_check_may_pass_fail_or_break():
    Path("my_checks.py").write_text(
        "def heard(reply, messages): return messages[0]['content'] == 'Hello?'\n"
        "async def half(reply): return 0.5, 'Half right.'\n"
        "def strict(reply): assert 'bye' in reply, 'No goodbye.'\n"
        "def broken(reply): return {}[reply]\n"
        "def silent(reply): pass\n"
    )
    names = ["heard", "half", "strict", "broken", "silent"]
    found = scores(play(*(turn({"python": f"my_checks.py:{name}"}) for name in names)))
    assert [score["value"] for score in found] == [1, 0.5, 0, None, None]
    assert [score["reason"] for score in found[1:3]] == ["Half right.", "No goodbye."]


def test_a_judge_is_asked_only_where_the_rules_pass_and_can_be_added_later(server, out):
    server.mind = lambda call: json.dumps({"reasoning": "Curt.", "score": 0})
    polite = {"judge": "It is polite."}
    run = play(turn(polite), turn(polite, {"contains": "bye"}), settings="multi", out=out)
    assert values(run) == {("s1", 1): None, ("s2", 1): 0}

    run = manyturn.rescore(out, helper=JUDGE, base_url=server.url)
    assert [(score["value"], score["reason"]) for score in scores(run)][:1] == [(0, "Curt.")]
    [asked] = server.calls
    assert "It is polite." in asked.said[0]


def test_an_overflow_fails_the_turns_that_it_cut_off_and_a_crash_fails_none(server):
    too_long = error(400, "maximum context length exceeded", code="context_length_exceeded")
    server.mind = lambda call: too_long if len(call.said) > 1 else "Fine."
    harmless = [{"not_contains": "x"}]
    scenario = {"turns": [{"user": "Hi"}] * 3, "every_turn": harmless, "overall": harmless}
    run = play(scenario, models=JUDGE, base_url=server.url)
    assert list(values(run).values()) == [1, 0, 0, 0]
    assert list(values(play(scenario, agent=lambda messages: 1 / 0)).values()) == [None] * 4


@pytest.mark.parametrize(
    ("check", "complaint"),
    [
        ({"regex": "(a"}, "not a regular expression"),
        ({"regex": "((a{1000}){1000}){1000}"}, "the limit"),
        ({"number": "1, 5"}, "not one number"),
        ({"contains": " "}, "blank"),
        ({"contains": []}, "not empty"),
        ({"contains": None}, "has no value"),
        ({"json": {"type": "object", "required": "a"}}, "JSON Schema"),
        ({"language": "Frnch"}, "Did you mean 'French'"),
        ({"lowercase": False}, "only be `true`"),
        ({"python": "absent.py:check"}, "does not exist"),
        ("A-1042", "a name and a value"),
    ],
)
def test_a_check_that_could_never_work_is_refused(check, complaint):
    with pytest.raises(manyturn.InputError, match=f"scenarios.json, line 1: .*{complaint}"):
        play(turn(check))


@pytest.mark.parametrize(
    ("key", "reply"),
    [("19.99", "You get 19€99."), ("150000", "It is Rp150.000."), ("4.5", "4 euros and 50 cents.")],
)
def test_a_number_in_a_notation_that_is_read_in_pieces_is_never_a_firm_fail(key, reply):
    scenario = {"turns": [{"user": "How much is my refund?", "expect": {"number": key}}]}
    run = play(scenario, agent=lambda messages: reply, settings="multi")
    (score,) = held(run)[0]["scores"]
    assert score["value"] == 1 or "Unsure. No rule" in run.report().to_markdown()
