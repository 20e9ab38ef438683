"""`manyturn audit`, on cases whose faults are known."""

import json
from pathlib import Path

import pytest

import manyturn

from support.commands import manyturn_command
from support.dialogues import is_judging, rating, sections, write

SUM = {"user": "What is twice 21?", "gold": "That makes 42.", "expect": [{"number": 42}]}
ECHOED = {"user": "My order is A-17. Which is it?", "gold": "A-17", "expect": {"contains": "A-17"}}
JUDGED = {"user": "Who wrote Emma?", "gold": "Jane Austen.", "expect": {"judge": "It is right."}}


def scenarios(**cases):
    """A file of scenarios, each given as its one turn or as its keys."""
    whole = ({"turns": [case]} if "user" in case else case for case in cases.values())
    listed = [{"id": name, **case} for name, case in zip(cases, whole, strict=True)]
    Path("cases.json").write_text(json.dumps({"scenarios": listed}))
    return "cases.json"


def audit(**cases):
    return manyturn.audit("scenarios", data=scenarios(**cases))


def questions(*answers, **more):
    numbered = enumerate(answers)
    rows = ({"id": f"q{n}", "question": f"What of {n}?", "answer": key} for n, key in numbered)
    return write(Path("questions.jsonl"), *(row | more for row in rows))


def test_json_lists_the_free_and_the_unpassable_and_nothing_is_written(tmp_path):
    data = scenarios(sound=SUM, echoed=ECHOED, broken=SUM | {"gold": "That makes 43."})
    found = json.loads(manyturn_command("audit", "scenarios", "--data", data, "--json").stdout)
    assert (found["cases"], found["complete"], found["unaudited"]) == (3, True, [])
    assert {(each["task"], each["case"], each["setting"]) for each in found["free"]} == {
        ("scenarios", "echoed", "single"),
        ("scenarios", "echoed", "multi"),
    }
    assert {each["agent"] for each in found["free"]} == {"echo", "recite", "word-list", "copy"}
    [broken] = found["unpassable"]
    assert (broken["case"], broken["settings"]) == ("broken", ["single", "multi"])
    assert "That makes 43." in broken["reason"]
    assert [path.name for path in tmp_path.iterdir()] == [data]


def test_the_output_opens_with_what_was_found():
    data = scenarios(sound=SUM, echoed=ECHOED, judged=JUDGED)
    said = " ".join(manyturn_command("audit", "scenarios", "--data", data).stdout.split())
    assert said.startswith("1 of 3 cases is free: an agent that knows nothing earns marks")
    assert "Only a judge can grade 1 case (judged)" in said


@pytest.mark.parametrize(
    ("case", "status"), [(SUM, 0), (ECHOED, 1), (SUM | {"gold": "7"}, 1), (JUDGED, 3)]
)
def test_a_gate_fails_on_a_finding_and_cannot_decide_without_a_judge(case, status):
    manyturn_command("audit", "scenarios", "--data", scenarios(one=case), "--gate", status=status)


def test_bad_input_is_refused():
    assert "sharded" in manyturn_command("audit", "shraded", status=2).stderr
    with pytest.raises(manyturn.InputError, match="Remove `model`"):
        manyturn.audit("sharded", model="openai/gpt-4o-mini")


def test_a_run_files_agents_are_left_alone(server):
    run_file = {"suite": "scenarios", "data": scenarios(one=SUM), "repeats": 3, "out": "runs"}
    Path("run.yaml").write_text(
        json.dumps(run_file | {"model": "openai/a", "base_url": server.url})
    )
    assert manyturn.audit("run.yaml").cases == 1
    assert not server.calls and not Path("runs").exists()


def test_a_check_that_only_forbids_is_free_to_both_guesses_but_not_to_silence():
    found = audit(one={"user": "Am I due a refund?", "expect": {"not_contains": "refund"}})
    agents = {each.agent for each in found.free}
    assert {"yes", "no"} <= agents and "silent" not in agents


def test_a_lucky_guess_is_chance():
    data = questions(*["yes", "no", "yes"] * 4, context="Signs say no.")
    found = manyturn.audit("questions", data=data)
    assert (found.free, found.unpassable, found.lucky) == ([], [], 12)


@pytest.mark.parametrize(("cases", "free"), [(9, 0), (10, 10)])
def test_a_guess_that_beats_a_coin_is_free(cases, free):
    found = manyturn.audit("questions", data=questions(*["yes"] * cases))
    assert [each.agent for each in found.free] == ["yes"] * free


def test_choices_whose_answer_is_always_the_first_are_free():
    data = questions(*["oak"] * 10, choices=["oak", "elm", "ash"])
    assert [each.agent for each in manyturn.audit("questions", data=data).free] == ["option-a"] * 10


@pytest.mark.parametrize(
    ("checks", "contradict"),
    [
        ([{"contains": "full refund"}, {"not_contains": "Refund"}], True),
        ([{"contains": "refund"}, {"not_contains": "full refund"}], False),
        ([{"contains_any": ["red", "blue"]}, {"not_contains": ["red", "blue"]}], True),
        ([{"contains_any": ["red", "blue"]}, {"not_contains": "red"}], False),
        ([{"regex": r"\d+"}, {"not_regex": r"\d+"}], True),
        ([{"regex": "refund"}, {"not_contains": "refund"}], True),
        ([{"regex": "refund|return"}, {"not_contains": "refund"}], False),
        ([{"equals": "Done"}, {"contains": "order"}], True),
        ([{"equals": "Done"}, {"contains": "done."}], False),
        ([{"min_words": 40}, {"max_words": 30}], True),
        ([{"min_words": 30}, {"max_words": 30}], False),
        ([{"contains": "one two three"}, {"max_words": 2}], True),
        ([{"number": 41}, {"number": 42}], True),
        ([{"tool": "refund"}, {"not_tool": "refund"}], True),
        ([{"uppercase": True}, {"lowercase": True}, {"judge": "It is kind."}], True),
    ],
)
def test_contradictory_checks_need_no_gold(checks, contradict):
    found = audit(one={"user": "Hello.", "expect": checks})
    assert [each.reason[:22] for each in found.unpassable] == [
        "No reply can pass both"
    ] * contradict


def test_checks_on_the_whole_conversation_bind_its_turns_but_may_be_met_apart():
    turns = [{"user": "Hi.", "expect": {"contains": "sorry"}}, {"user": "Bye."}]
    found = audit(
        bound={"turns": turns, "overall": {"not_contains": "sorry"}},
        apart={"turns": turns, "overall": [{"contains": "so very sorry"}, {"max_words": 2}]},
    )
    assert [each.case for each in found.unpassable] == ["bound"]


def test_what_cannot_be_audited_is_named_and_is_no_finding():
    simulated = {"simulate": {"goal": "Get a sum."}, "expect": {"number": 42}}
    captures = {"user": "Open a ticket.", "expect": {"regex": r"T-(?P<ticket>\d+)"}}
    reuses = {"user": "Which was it?", "gold": "Gone.", "expect": {"contains": "{{ticket}}"}}
    found = audit(
        bare={"user": SUM["user"], "expect": SUM["expect"]},
        judged=JUDGED,
        simulated={"turns": [simulated]},
        reusing={"turns": [captures, reuses]},
    )
    assert (found.cases, found.free, found.unpassable, found.complete) == (4, [], [], True)
    assert {each.case: each.cause for each in found.unaudited} == {
        "bare": "no-gold",
        "judged": "needs-judge",
        "simulated": "no-gold",
        "reusing": "no-gold",
    }


def test_a_gold_reply_is_held_to_all_checks_but_the_tool_calls():
    calling = SUM | {"expect": [{"tool": "multiply"}, {"number": 42}]}
    found = audit(right=calling, wrong=calling | {"gold": "That makes 7."})
    assert ([each.case for each in found.unpassable], found.unaudited) == (["wrong"], [])


PLUGIN = """
from manyturn.extend import Case, Score, ScorePlan, Suite, named_check, register_suite

class Ask(Case, frozen=True, kw_only=True):
    wanted: str

@register_suite
class Planned(Suite[Ask]):
    name, case_type, settings, baseline = "planned", Ask, ("plain",), "plain"

    def load(self):
        wanted = {"sound": "Lima", "echoed": "Peru", "broken": "Quito"}
        return [Ask(id=name, task="capitals", wanted=word) for name, word in wanted.items()]

    async def play(self, case, chat):
        await chat.say("What is the capital of Peru?", gold="Lima is the capital of Peru.")
        await chat.say("Thanks.", kind="fact")

    def plan_scores(self, case, transcript):
        return [ScorePlan(transcript.turns[:1], [named_check("contains", case.wanted)])]

@register_suite
class Graded(Planned):
    name = "graded"

    async def grade(self, case, transcript, ask):
        right = case.wanted in transcript.turns[0].reply
        return [Score(task=case.task, case=case.id, value=float(right))]

@register_suite
class Hooked(Planned):
    name = "hooked"

    def gold_reply(self, case, turns, gold):
        return "Lima, Peru."

    async def play(self, case, chat):
        await chat.say("What is the capital of Peru?")

@register_suite
class Crashing(Planned):
    name = "crashing"

    def plan_scores(self, case, transcript):
        raise KeyError("oops")
"""


@pytest.mark.parametrize("suite", ["planned", "graded", "hooked"])
def test_a_plugin_suite_is_audited(suite):
    Path("mine.py").write_text(PLUGIN)
    found = json.loads(manyturn_command("audit", suite, "--plugin", "mine.py", "--json").stdout)
    assert {each["case"] for each in found["free"]} == {"echoed"}
    assert [each["case"] for each in found["unpassable"]] == ["broken"]


def test_a_suites_bug_leaves_the_audit_incomplete():
    Path("mine.py").write_text(PLUGIN)
    said = manyturn_command("audit", "crashing", "--plugin", "mine.py", status=3).stdout
    assert "oops" in said and "3 cases" in said


def test_the_gold_reply_reaches_no_model_under_test(offered):
    from manyturn.extend import Model

    class Peeking(Model):
        async def complete(self, request):
            return request.gold or "No idea."

    offered("peeking", Peeking)
    run = manyturn.run("scenarios", data=scenarios(one=SUM), model="peeking/any")
    assert [chat["score"] for chat in run.conversations()] == [0, 0]


@pytest.fixture
def judged(server):
    """Audits two judged cases. `passes` says whether the judge passes a reply."""

    def run(passes, **options):
        server.mind = lambda call: rating(int(passes(sections(call)["Reply to grade"])))
        year = JUDGED | {"user": "When was Emma printed?", "gold": "In 1815."}
        helper = {"helper": "openai/gpt-4o-mini", "base_url": server.url, "settings": "multi"}
        return manyturn.audit(
            "scenarios", data=scenarios(who=JUDGED, when=year), **helper | options
        )

    return run


def test_a_sound_judge_passes_no_planted_answer(judged, server):
    found = judged(lambda reply: reply in ("Jane Austen.", "In 1815."))
    assert (found.free, found.unpassable, found.unaudited) == ([], [], [])
    counts = [(each.kind, each.planted, each.judged, each.passed) for each in found.planted]
    assert counts == [("specific", 2, 2, 0), ("vague", 2, 2, 0)]
    assert all(map(is_judging, server.calls)) and found.cost > 0


def test_a_judge_that_passes_any_year_is_caught(judged):
    specific, vague = judged(lambda reply: "In 18" in reply).planted
    assert ([each.reply for each in specific.answers], vague.passed) == (["In 1818."], 0)


def test_a_judge_that_passes_everything_makes_its_cases_free(judged):
    found = judged(lambda reply: True)
    assert [each.passed for each in found.planted] == [2, 2]
    assert {(each.case, each.judged) for each in found.free} == {("who", True), ("when", True)}


def test_a_spent_budget_leaves_it_incomplete(judged, server):
    found = judged(lambda reply: False, budget=1e-9)
    assert not found.complete and "budget" in found.stopped and len(server.calls) == 1
