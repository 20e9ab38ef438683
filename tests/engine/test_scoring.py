"""One set of rules scores failed replies in every suite, and one protocol serves every check."""

import json
from pathlib import Path

import pytest

import manyturn
from manyturn.extend import (
    Case,
    Score,
    ScorePlan,
    Suite,
    Unsure,
    Verdict,
    named_check,
    register_suite,
)

from support.commands import manyturn_command
from support.minds import solver, write_sums
from support.rememberer import remember
from support.scenarios import ORDER
from support.server import completion, error

EMPTY, REFUSED = "The reply is empty.", "The model or its filter refused."
OVERFLOWED = "The conversation outgrew the model's context."
# Each takes the right reply, and fails to deliver it.
FAILURES = {
    "filtered": (lambda text: completion(text, "content_filter"), "refused", REFUSED),
    "blocked": (lambda text: error(400, "No.", code="content_filter"), "refused", REFUSED),
    "overflow": (lambda text: error(400, "maximum context length"), "overflow", OVERFLOWED),
    "empty": (lambda text: completion(" \n"), "empty", EMPTY),
}


class Talk(Suite):
    case_type, settings, baseline, grading_roles = Case, ("plain",), "plain", ("judge",)

    def load(self):
        return [Case(id="only", task="talk")]

    async def play(self, case, chat):
        await chat.say("Mind this.", kind="fact")
        for question in ("First?", "Second?", "Third?"):
            await chat.say(question)


def talk(**members):
    return register_suite(type("Talk", (Talk,), {"name": "talk", **members})).name


async def full_marks(self, case, transcript, ask):
    return [Score(task=case.task, case=case.id, value=1.0)]


async def first_word(self, case, transcript, ask):
    right = transcript.turns[-1].reply.split()[0] == "Yes."
    return [Score(task=case.task, case=case.id, value=float(right))]


def planning(*checks):
    return lambda self, case, transcript: [ScorePlan(transcript.turns[-1:], checks)]


def written(name, record):
    Path(name).write_text(json.dumps(record))
    return name


def yes(call):
    return "Yes."


CAPITALS = {
    "id": "d",
    "inst_name": "change_case:capital_letter",
    "conv": [
        {"id": "a", "user": "Use capitals.", "sys": "OK.", "do_inference": False},
        {"id": "b", "user": "Why?", "sys": "SO.", "do_inference": True},
    ],
}
SUITES = {
    "sharded": lambda: ("sharded", solver, {"data": write_sums(Path("sums.json"), 1)}),
    "memory": lambda: (
        "memory",
        lambda call: remember(call.messages),
        {"tasks": "colours,delayed_recall", "limit": 1, "options": {"span": "2k"}},
    ),
    "dialogues": lambda: (
        "dialogues",
        lambda call: "BECAUSE IT IS SO.",
        {"data": written("d.json", CAPITALS)},
    ),
    "scenarios": lambda: (
        "scenarios",
        lambda call: "A-1042",
        {"data": written("s.json", {"id": "s", "turns": ORDER, "overall": {"not_contains": "x"}})},
    ),
    "questions": lambda: (
        "questions",
        lambda call: "Answer: 4",
        {"data": written("q.jsonl", {"question": "What is 2 + 2?", "answer": "4"})},
    ),
    "plugin that plans": lambda: (talk(plan_scores=planning(lambda context: True)), yes, {}),
    "plugin that grades": lambda: (talk(grade=full_marks), yes, {}),
    "plugin that needs words": lambda: (talk(grade=first_word), yes, {}),
}


def all_scores(server, suite, **options):
    run = manyturn.run(suite, model="openai/agent", base_url=server.url, **options)
    return [score for conversation in run.conversations() for score in conversation["scores"]]


@pytest.mark.parametrize("name", SUITES)
def test_a_failed_reply_is_0_by_the_same_rule_in_every_suite(server, name):
    suite, right, options = SUITES[name]()
    server.mind = right
    assert {score["value"] for score in all_scores(server, suite, **options)} == {1}
    for fail, flag, reason in FAILURES.values():
        server.mind = lambda call, fail=fail: fail(right(call))
        scores = all_scores(server, suite, **options)
        assert {(score["value"], *score["flags"], score["reason"]) for score in scores} == {
            (0, flag, reason)
        }


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_last_reply_loses_a_sharded_case_that_it_would_have_won(server, sums, failure):
    fail, flag, reason = FAILURES[failure]
    server.mind = lambda call: fail(solver(call)) if len(call.said) == 4 else solver(call)
    (score,) = all_scores(server, "sharded", data=sums, limit=1, settings="sharded")
    assert (score["value"], score["flags"], score["reason"]) == (0, [flag], reason)


def test_a_filtered_right_answer_does_not_end_a_sharded_conversation(server, sums):
    answer = "The answer is " + json.loads(sums.read_text())[0]["answer"].split()[-1]
    server.mind = lambda call: completion(answer, "stop" if call.said[1:] else "content_filter")
    (score,) = all_scores(server, "sharded", data=sums, limit=1, settings="sharded")
    assert (score["value"], len(server.calls)) == (1, 2)


@pytest.mark.parametrize("failure", FAILURES)
def test_a_memory_test_loses_only_the_share_of_its_failed_reply(server, failure):
    def fails_the_last(call):
        asked = sum(text.startswith("What is the") for text in call.said)
        reply = remember(call.messages)
        return FAILURES[failure][0](reply) if asked == 10 else reply

    server.mind = fails_the_last
    (score,) = all_scores(server, "memory", tasks="delayed_recall", limit=1, settings="isolated")
    assert (score["value"], score["flags"]) == (pytest.approx(0.9), [FAILURES[failure][1]])


@pytest.mark.parametrize("first_number", [1, 2], ids=["questions", "all turns"])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_plugins_score_for_each_turn_falls_with_that_turn_alone(server, failure, first_number):
    async def each_turn(self, case, transcript, ask):
        numbers = range(first_number, first_number + len(transcript.turns) - 1)
        return [Score(task=case.task, case=case.id, turn=n, value=1.0) for n in numbers]

    server.mind = lambda call: (
        FAILURES[failure][0]("Yes.") if "Second?" in call.said[-1] else "Yes."
    )
    scores = all_scores(server, talk(grade=each_turn))
    assert [score["value"] for score in scores] == [1, 0, 1][: 2 if failure == "overflow" else 3]


def test_turns_that_an_overflow_cut_off_count_0_where_the_case_lists_them(server):
    class Three(Case, frozen=True):
        def unscored(self, cause):
            return [Score(task="talk", case=self.id, turn=n, value=None) for n in (1, 2, 3)]

    async def each_turn(self, case, transcript, ask):
        return [Score(task="talk", case=case.id, turn=1, value=1.0)]

    suite = talk(case_type=Three, load=lambda self: [Three(id="a", task="talk")], grade=each_turn)
    server.mind = lambda call: FAILURES["overflow"][0]("") if call.said[1:] else "Yes."
    assert [score["value"] for score in all_scores(server, suite)] == [0, 0, 0]


def judging(call):
    return '{"reasoning": "It does.", "score": 1}' if call.body["model"] == "judge" else "Yes."


def unsure(context):
    return Unsure("Agreement")


async def half(context):
    return 0.5, f"Half of {context.reply} in {context.case.id}"


@pytest.mark.parametrize(
    ("checks", "alone", "judged"),
    [
        ([lambda context: True, half], (0.5, []), 0.5),
        ([named_check("contains", "yes"), named_check("no_commas")], (1, []), 1),
        ([unsure], (0, ["unsure"]), 1),
        ([lambda context: Unsure("Agreement", Verdict(0.5))], (0.5, ["unsure"]), 1),
        ([named_check("judge", "It agrees.")], (None, ["no-judge"]), 1),
        ([unsure, lambda context: False], (0, []), 0),
        ([lambda context: "yes"], (None, []), None),
        ([lambda context: 1 / 0], (None, []), None),
    ],
)
def test_a_check_gives_a_number_or_is_unsure_and_then_the_judge_decides(
    server, checks, alone, judged
):
    server.mind, suite = judging, talk(plan_scores=planning(*checks))
    (score,) = all_scores(server, suite)
    assert (score["value"], score["flags"]) == alone
    (score,) = all_scores(server, suite, helper="openai/judge")
    assert score["value"] == judged
    asked = sum(call.body["model"] == "judge" for call in server.calls)
    assert asked == (alone[1] != [])


CHECK = """from manyturn.extend import register_check
@register_check
def shorter_than(limit: int, context):
    return len(context.reply) < limit
"""


def test_a_registered_check_is_typed_versioned_and_known_to_scenarios(server, out):
    server.mind = yes
    Path("mine.py").write_text(CHECK)

    def run(value, *more, status=0):
        written("s.json", {"id": "s", "turns": [{"user": "Hi", "expect": {"shorter_than": value}}]})
        model = ["--model", "openai/a", "--base-url", server.url, "--settings", "multi"]
        given = ["--data", "s.json", "--plugin", "mine.py", "--out", out, *more]
        return manyturn_command("run", "scenarios", *model, *given, status=status).stderr

    assert "expected a whole number" in run("ten", status=2)
    run("5")
    assert manyturn.open_run(out).report().rows[0].mean == 1
    Path("mine.py").write_text(CHECK.replace("<", ">"))
    assert "manyturn rescore" in run("5", "--repeats", 2, status=2)
    manyturn_command("rescore", out)
    assert manyturn.open_run(out).report().rows[0].mean == 0
