"""A newcomer's slips in a suite, a provider or a policy: each is named, and none is scored."""

import sys
from pathlib import Path

import pytest

import manyturn
from manyturn.extend import Flag, Model, Reply, Usage

from support.commands import manyturn_command
from support.runs import means, summary

SUITE = """from manyturn.extend import *
class Dish(Case, frozen=True, kw_only=True):
    text: str
@register_suite
class Menu(Suite[Dish]):
    name = "menu"
    case_type = Dish
    settings = ("short", "long")
    baseline = "short"
    def load(self):
        return [Dish(id="soup", task="food", text="Soup?"), Dish(id="tea", task="drink", text="?")]
    async def play(self, case, chat):
        await chat.say(case.text)
    async def grade(self, case, transcript, ask):
        return [Score(task=case.task, case=case.id, value=1.0)]
"""
SAY, SCORES = "await chat.say(case.text)", "[Score(task=case.task, case=case.id, value=1.0)]"


def agent(messages):
    return "Yes."


agent.version = 1


@pytest.fixture
def menu(out, monkeypatch):
    """Plays the suite above, with one text in it replaced."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(old="", new="", **keys):
        assert old in SUITE
        sys.modules.pop("menu", None)
        Path("menu.py").write_text(SUITE.replace(old, new))
        who = {} if "model" in keys else {"agent": agent}
        return manyturn.run("menu", plugins="menu.py", out=out, **who | keys)

    yield run
    sys.modules.pop("menu", None)


def causes(run):
    assert set(means(run).values()) == {None}
    assert list(run.conversations())  # It can still be read.
    return " ".join(missing["cause"] for missing in summary(run)["unscored"])


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("case_type = Dish", "", "needs `case_type`"),
        ('baseline = "short"', 'baseline = "x"', "among its `settings`"),
        ('("short", "long")', '("short")', "has a comma"),
        ('"long"', '"Long"', "lower case"),
        ("def grade", "def mark", "needs `grade`"),
        ("async def grade", "def grade", "needs `async def grade`"),
        ("def load", "async def load", "needs `def load`"),
        ('"menu"', '"sharded"', "built-in"),
        ('"tea"', '"soup"', "Two cases"),
        ('"tea"', "2", "does not fit"),
        ("case_type = Dish", "case_type = Case", "Name that as `case_type`"),
        ("return [Dish", "return [{}, Dish", "gave a dict"),
        ("return [Dish", "[Dish", "no cases"),
        ("return [Dish", "open('none'); [Dish", r"FileNotFoundError.*\(menu.py, line 11\)"),
    ],
)
def test_a_suite_that_is_not_whole_is_refused_before_anything_is_stored(menu, out, old, new, said):
    with pytest.raises(manyturn.InputError, match=said):
        menu(old, new)
    assert not out.exists()


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (SAY, "chat.say(case.text)", "lacks its `await`"),
        (SAY, f"chat.say('A fact.'); {SAY}", "lacks its `await`"),
        (SAY, "pass", "said nothing"),
        (SAY, "await chat.say(None)", "must be text"),
        (SAY, "await chat.say('A', kind='facts')", "Did you mean 'fact'?"),
        (SAY, "case.nothing", "(menu.py, line 13)"),
        (SCORES, "1.0", "a list of `Score`"),
        (SCORES, f"{SCORES} * 2", "its own `task` or `turn`"),
        ("value=1.0", "value=1.0, answer=42", "`answer`"),
        ("value=1.0", "value=1.0, turn='taste'", "`turn`"),
        ("value=1.0", "value=7", "must lie in 0–1"),
    ],
)
def test_a_slip_in_play_or_grade_is_unscored_with_its_cause(menu, old, new, said):
    assert said in causes(menu(old, new))


@pytest.mark.parametrize(("old", "new"), [(SCORES, SCORES[1:-1]), ("1.0", "True")])
def test_what_is_plainly_meant_is_taken(menu, old, new):
    assert set(means(menu(old, new)).values()) == {1}


def test_tasks_limits_and_data_are_obeyed(menu):
    run = menu('task="drink"', 'task="food"', tasks="food", limit=1)
    assert {conversation["case"] for conversation in run.conversations()} == {"soup"}
    for keys in ({"tasks": "fod"}, {"data": "none.json"}):
        with pytest.raises(manyturn.InputError, match=r"Did you mean 'food'|does not exist"):
            menu(**keys)


def test_an_edited_suite_never_mixes_with_its_old_results(menu, out):
    menu()
    with pytest.raises(manyturn.InputError, match="another --out"):
        menu("case.text)", "'Well?')", repeats=2)
    with pytest.raises(manyturn.InputError, match="manyturn rescore"):
        menu("1.0", "0.5", repeats=2)
    Path("menu.py").rename("moved.py")
    manyturn_command("rescore", out, "--plugin", "moved.py")
    assert set(means(manyturn.open_run(out)).values()) == {0.5}
    manyturn_command("rescore", out)


def test_a_run_that_only_lacks_its_judge_is_complete(menu):
    lacking = 'grading_roles = ("judge",)\n    async def grade(self, case, transcript, ask):\n'
    lacking += "        return [Score(task=case.task, case=case.id, value=None)]\n    def unused():"
    assert menu("async def grade(self, case, transcript, ask):", lacking).complete


def test_one_reply_with_several_scores_is_graded_as_their_mean(menu):
    menu(SCORES, "[Score(task='t', case=case.id, turn=n, value=float(n > 3)) for n in range(1, 5)]")
    (score,) = manyturn.grade("menu", [{"case": "soup", "reply": "No."}])
    assert score.value == 0.25


def provider(answer):
    async def complete(self, request):
        return answer

    return type("Provider", (Model,), {"complete": complete})


def test_an_overflow_is_0_whatever_the_suite_makes_of_it(menu, offered):
    offered("mine", provider(Reply(flags=(Flag.OVERFLOW,))))
    scores = [score for own in menu(model="mine/a").conversations() for score in own["scores"]]
    assert [(score["value"], score["flags"]) for score in scores] == [(0, ["overflow"])] * 4


def test_a_stop_while_an_overflow_is_graded_leaves_it_for_later(menu, offered):
    offered("mine", provider(Reply(flags=(Flag.OVERFLOW,))))
    run = menu(f"return {SCORES}", "raise RunStopped('No credit.')", model="mine/a")
    assert "No credit." in run.stopped
    assert set(means(run).values()) == {None}


@pytest.mark.parametrize(
    "answer", [Reply(text="Yes.", reasoning="Hmm." * 1000), Reply(text="Hmm." * 1000, cost=0.0)]
)
def test_the_users_price_is_paid_on_all_that_a_provider_writes(menu, offered, answer):
    offered("mine", provider(answer))
    run = menu(model={"name": "mine/a", "price": {"input": 0, "output": 1000}})
    assert summary(run)["spending"][0]["cost"] == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize(
    "answer", ["<think>Hm.</think>Yes.", Reply(text="Yes.", usage=Usage(1, 1))]
)
def test_a_provider_has_only_to_answer(menu, offered, answer):
    offered("mine", provider(answer))
    run = menu(model={"name": "mine/a", "label": "A", "price": {"input": 1, "output": 1}})
    assert {
        (conversation["agent"], conversation["messages"][-1]["content"])
        for conversation in run.conversations()
    } == {("A", "Yes.")}
    assert summary(run)["spending"][0]["cost"] > 0


@pytest.mark.parametrize("answer", [None, Reply(flags=["length"])])
def test_a_providers_invalid_reply_is_never_stored(menu, offered, answer):
    offered("mine", provider(answer))
    assert "The `Reply` of mine/a is not valid" in causes(menu(model="mine/a"))


@pytest.mark.parametrize(
    "policy",
    [
        lambda messages: [],
        lambda messages: None,
        lambda messages: [{"role": "human", "content": "Hi"}],
    ],
)
def test_a_policys_junk_is_never_sent(menu, offered, policy):
    offered("my_own", policy)
    assert "policy my-own" in causes(menu(policy="my_own"))


def test_a_run_stands_for_its_folder(menu, out):
    run = menu("1.0", "0.5", fail_under=0.5)
    assert manyturn.rescore(run).path == out
    assert not manyturn.diagnose(run, agent=agent).findings
    manyturn.assert_passes(str(out))
    with pytest.raises(AssertionError, match="FAILED"):
        manyturn.assert_passes(run, fail_under=0.6)


def test_too_many_conversations_are_refused_before_any_is_generated():
    with pytest.raises(manyturn.InputError, match="10,000,000 conversations"):
        manyturn.run("sharded", agent=agent, limit=1_000_000, repeats=10)
