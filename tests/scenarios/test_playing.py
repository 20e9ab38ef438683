import pytest

import manyturn
from manyturn.core.tokens import count_tokens

from support.runs import summary
from support.scenarios import ORDER, forgetful, held, play, remembering, said, values

STRESS = "irrelevant@4,switch@2,padded@3k"


class Stateful:
    def __init__(self):
        self.heard = []

    def reply(self, message):
        self.heard.append(message)
        return self.heard[0]


def test_a_forgetful_bot_shows_as_a_gap_and_a_failure_with_its_turn():
    run = play({"turns": ORDER}, agent=forgetful)
    report = summary(run)
    assert [(gap["setting"], gap["difference"]) for gap in report["gaps"]] == [("multi", -1)]
    [row] = report["analyses"][0]["rows"]
    assert (row["scenario"], row["turn"]) == ("s1", "2")
    assert "It does not contain" in run.report().to_markdown(brief=True)


def test_each_checked_turn_has_a_twin_and_single_stands_for_the_last():
    turns = [*ORDER, {"user": "Nice day.", "kind": "filler"}, ORDER[1], ORDER[1], {"user": "Bye."}]
    run = play({"turns": turns, "single": "Is it A-1042?", "system": "Help."})
    fact, question = (turn["user"] for turn in ORDER)
    assert [said(chat) for chat in held(run, "single")] == [
        [f"{fact}\n\n{question}"],
        [f"{fact}\n\n{question}\n\n{question}"],
        ["Is it A-1042?"],
    ]
    assert values(run, "single") == values(run) == {("s1", 2): 1, ("s1", 4): 1, ("s1", 5): 1}
    assert all(chat["messages"][0]["content"] == "Help." for chat in run.conversations())


@pytest.mark.parametrize("agent", [remembering, Stateful])
def test_stress_comes_between_the_turns_and_is_never_checked(agent):
    run = play({"turns": ORDER, "overall": [{"contains": "A-1042"}]}, agent=agent, settings=STRESS)
    irrelevant, switch, padded = run.conversations()
    assert [len(said(chat)) for chat in (irrelevant, switch)] == [6, 6]
    assert said(switch)[-1].startswith("Anyway, back to")
    assert sum(count_tokens(message["content"]) for message in padded["messages"][2:-2]) >= 3000
    for chat in (irrelevant, switch, padded):
        assert [(score["turn"], score["value"]) for score in chat["scores"]] == [(2, 1), (None, 1)]


def test_stress_keeps_to_where_a_scenario_has_filler_of_its_own():
    filler = {"user": "Nice day.", "gold": "It is.", "kind": "filler"}
    turns = [ORDER[0], filler, {"user": "Name two."}, ORDER[1]]
    [conversation] = play({"turns": turns}, settings="irrelevant@1").conversations()
    assert [turn["kind"] for turn in conversation["turns"]][1:] == ["filler"] * 2 + ["question"] * 2


@pytest.mark.parametrize("setting", ["irrelevant@0", "padded@5", "switch@x", "multi@2", "mutli"])
def test_a_wrong_setting_is_refused(setting):
    with pytest.raises(manyturn.InputError, match=setting):
        play({"turns": ORDER}, settings=setting)


def test_variables_give_every_combination_and_stay_text():
    turns = [{"user": "{{a}} {{ b }}", "expect": [{"regex": "^{{a}} "}]}]
    variables = [{"a": ["1+1", "{{b}}"], "b": ["x", "y"]}, {"a": "(", "b": "z"}]
    run = play({"turns": turns, "variables": variables})
    assert [said(chat)[0] for chat in held(run)] == ["1+1 x", "1+1 y", "{{b}} x", "{{b}} y", "( z"]
    assert values(run)["s1[1+1, x]", 1] == 1
    assert {(s["value"], s["cluster"]) for chat in held(run) for s in chat["scores"]} == {(1, "s1")}


def test_task_and_limit_choose_among_scenarios():
    run = play(
        *({"turns": ORDER, "task": task} for task in ["A", "b", "B", "b"]), tasks="b", limit=2
    )
    assert list(values(run)) == [("s2", 2), ("s3", 2)]


def test_without_data_the_probes_run_at_their_distance():
    def lengths(distance):
        options = {"tasks": "retention", "limit": 2, "options": {"distance": distance}}
        run = manyturn.run("scenarios", agents=[forgetful], **options)
        return [len(said(chat)) for chat in held(run)]

    assert lengths(5) == [length + 5 for length in lengths(0)] != []
