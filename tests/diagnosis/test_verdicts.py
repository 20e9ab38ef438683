"""Faults that pass for another, unless the experiments are read together."""

import json
import re
from itertools import count

import manyturn
from manyturn.report.blocks import to_markdown
from manyturn.report.diagnosis import outline_diagnosis

from support.faults import cases_for, diagnosed, faulty, solve

FILLER = {"user": "Nice weather today.", "kind": "filler"}


def spoken(messages, role="user"):
    return [message["content"] for message in messages if message["role"] == role]


def worded(diagnosis):
    return to_markdown(outline_diagnosis(diagnosis, "run"))


def recalling(tmp_path, agent, between, cases=6, **options):
    """An order's number, some turns, and a question about it."""
    scenarios = [
        {
            "id": f"order-{number}",
            "turns": [
                {"user": f"My order is A{number}."},
                *between,
                {"user": "Which order?", "expect": [{"contains": f"A{number}"}]},
            ],
            "single": f"My order is A{number}. Which order?",
        }
        for number in range(cases)
    ]
    (data := tmp_path / "orders.json").write_text(json.dumps({"scenarios": scenarios}))
    run = manyturn.run("scenarios", agents=agent, data=data, out=tmp_path / "run")
    return manyturn.diagnose(run.path, agents=agent, **{"repeats": 1} | options)


def order(said):
    return re.search(r"A\d+|$", " ".join(said))[0] or "No idea."


def test_an_agent_that_copies_whatever_it_first_said_is_blamed_for_that(tmp_path):
    async def agent(messages):
        return next(iter(spoken(messages, "assistant")), solve(spoken(messages), guess=True))

    found = diagnosed("sharded", agent, tmp_path, 6, repeats=1)
    assert [(finding.cause, finding.echoes) for finding in found.findings] == [("own-mistakes", 6)]


def test_a_stubborn_bot_with_its_own_memory_is_not_said_to_fragment(tmp_path):
    class Bot:
        first = None

        async def __call__(self, message):
            self.first = self.first or solve([message], guess=True)
            return self.first

    found = diagnosed("sharded", Bot, tmp_path, 6, repeats=1)
    assert [(finding.cause, finding.suspect) for finding in found.findings] == [
        ("unclear", "own-mistakes")
    ]
    assert "Only a new session" in worded(found) and "recap" not in worded(found)


def test_no_cause_is_named_past_an_experiment_that_has_no_score(tmp_path):
    stubborn = faulty("own-mistakes", slip=0)

    async def agent(messages):
        assert "OK." not in spoken(messages, "assistant")
        return await stubborn(messages)

    found = diagnosed("sharded", agent, tmp_path, 6, repeats=1)
    assert found.findings[0].cause == "unclear"
    assert "no score for neutral-replies" in worded(found)


def test_failures_that_come_back_often_are_not_noise(tmp_path):
    plays = count()

    async def agent(messages):
        said = spoken(messages)
        if len(said) == 2 and said[1] == "Which order?":
            play = next(plays)
            return "No idea." if play < 3 or play % 5 < 2 else order(said)
        return order(said)

    (finding,) = recalling(tmp_path, agent, [], repeats=10).findings
    assert (finding.failures, finding.cause) == (4, "unclear")


def test_an_agent_that_was_mended_since_the_run_is_not_said_to_fail_by_chance(tmp_path, caplog):
    remembered = 1

    async def agent(messages):
        return solve(spoken(messages)[-remembered:])

    run = manyturn.run("sharded", agents=agent, **cases_for("sharded", tmp_path, 10))
    remembered = 99
    found = manyturn.diagnose(run.path, agents=agent, repeats=2)
    assert [finding.cause for finding in found.findings] == ["unclear"]
    assert "may have changed since the run" in worded(found) and "are kept" not in caplog.text
    manyturn.diagnose(run.path, agents=agent, repeats=2)
    assert "earlier experiments are kept" in caplog.text


def test_the_turning_point_is_the_filler_and_not_the_turn_after_it(tmp_path):
    async def agent(messages):
        return "Sunny!" if FILLER["user"] in spoken(messages) else order(spoken(messages))

    found = recalling(tmp_path, agent, [FILLER, {"user": "It is late."}])
    (finding,) = found.findings
    assert (finding.cause, {point.turn for point in finding.turning_points}) == ("distraction", {2})
    assert "recap" not in worded(found)  # The experiments have shown that it would not help.


def test_filler_that_only_pushes_a_fact_out_of_reach_is_not_a_distraction(tmp_path):
    async def agent(messages):
        return order(spoken(messages)[-2:])

    found = recalling(tmp_path, agent, [FILLER, FILLER])
    assert found.findings[0].cause == "forgetting"
    assert "With earlier facts repeated, the failures gain" in worded(found)


def test_gold_replies_that_restate_a_fact_do_not_make_it_an_own_mistake(tmp_path):
    async def agent(messages):
        near = [message["content"] for message in messages[-3:]]
        return order(near) if "Which" in near[-1] else "Noted."

    late = {"user": "It is late.", "gold": "I am sorry about A0."}
    (finding,) = recalling(tmp_path, agent, [late], cases=1, repeats=2).findings
    assert [effect.mean for effect in finding.experiments if effect.name == "neutral-replies"] == [
        1
    ]
    assert finding.suspect == "forgetting"
