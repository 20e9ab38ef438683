"""Live conversations, with a scripted customer or a simulated one, and the audit."""

import json
from pathlib import Path

import pytest

import manyturn
from manyturn import InputError
from manyturn.environments import state

from support.server import Server, completion
from support.tau import CANCEL, TRANSFER, task, write_data


def careful(messages, tools):
    """Asks for the order and for a yes, and then cancels."""
    heard = [message["content"] for message in messages if message["role"] == "user"]
    if not any("#1" in text for text in heard):
        return "Which order is it?"
    if not heard[-1].startswith("Yes"):
        return "Shall I go ahead and cancel it?"
    tools[CANCEL[0]](**CANCEL[1])
    return "It is cancelled, and you get $19.10 back."


def play(*tasks, out="out", **options):
    data = write_data(*tasks or [task(CANCEL, says=["19.1"])])
    run = manyturn.run("tau", data=data, tasks="retail", out=out, **options)
    return list(run.conversations())


def calling(name, arguments, text=None):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return completion(text, "tool_calls", tool_calls=[{"id": "c", "function": function}])


def test_a_scripted_customer_tells_all_at_once_or_turn_by_turn():
    played = {each["setting"]: each for each in play(agent=careful)}
    assert [each["scores"][0]["value"] for each in played.values()] == [1, 1]
    for setting, is_in_first in (("upfront", True), ("multi", False)):
        system, first, *_ = played[setting]["messages"]
        assert "Be fair." in system["content"] and ("#1" in first["content"]) == is_in_first


@pytest.mark.parametrize(("rules", "value"), [("paper", 0), ("strict", 1)])
def test_only_strict_rules_deliver_a_yes_that_comes_with_the_goodbye(rules, value):
    def mind(call):
        if call.body["model"] == "customer":
            was_asked = "Shall I" in call.said[0]
            move = ("done", "Yes, bye.") if was_asked else ("continue", "Cancel #1.")
            return json.dumps(dict(zip(("status", "message"), move, strict=True)))
        if call.said[-1].startswith("Yes") and call.messages[-1]["role"] == "user":
            return calling(*CANCEL)
        if call.messages[-1]["role"] == "user":
            return calling("get_order_details", {"order_id": "#1"}, "An aside.")
        return "Done." if call.said[-1].startswith("Yes") else "Shall I cancel it?"

    with Server(mind) as server:
        models = {"models": "openai/agent", "helper": "openai/customer", "base_url": server.url}
        [played] = play(task(CANCEL), settings="multi", rules=rules, **models)
        assert played["scores"][0]["value"] == value
        heard = [str(call.messages) for call in server.calls if call.body["model"] == "customer"]
        assert "Shall I" in heard[1] and "An aside" not in heard[1]
        calls = len(server.calls)
        assert manyturn.run("out").complete and len(server.calls) == calls


@pytest.mark.parametrize(
    ("errors", "options", "ending"),
    [
        (9, {}, "user_stop"),
        (10, {}, "too_many_errors"),
        (0, {"max_steps": 6}, "user_stop"),
        (0, {"max_steps": 5}, "max_steps"),
    ],
)
def test_a_limit_makes_the_reward_0_and_every_part_is_still_graded(errors, options, ending):
    def agent(messages, tools):
        for _ in range(errors):
            tools["get_order_details"](order_id="#9")
        tools[CANCEL[0]](**CANCEL[1])
        return "You get $19.10 back."

    [played] = play(agent=agent, settings="upfront", options=options)
    [score] = played["scores"]
    assert (score["details"]["ending"], score["value"]) == (ending, ending == "user_stop")
    assert score["details"]["parts"] == {"database": 1, "facts": 1}


def test_an_empty_reply_ends_the_conversation_as_a_failure():
    [played] = play(task(), agent=lambda messages: "", settings="multi", rules="paper")
    assert (played["scores"][0]["value"], list(played["scores"][0]["flags"])) == (0, ["empty"])


@pytest.mark.parametrize("rating", [0, 1])
def test_a_judge_decides_a_task_that_doing_nothing_passes(rating):
    [played] = play(task(assertions=["It refuses."]), agent=lambda _: "No.", settings="upfront")
    assert played["scores"][0]["value"] is None
    with Server(lambda _: json.dumps({"reasoning": "So.", "score": rating})) as server:
        run = manyturn.rescore("out", helper="openai/judge", base_url=server.url)
    assert run.report().rows[0].mean == rating and "It refuses." in server.calls[0].said[0]
    details = next(run.conversations())["scores"][0]["details"]
    assert "can_only_fail" not in details and details["parts"]["assertions"] == rating


def test_a_split_chooses_tasks_and_a_changed_database_is_refused():
    tasks = (task(CANCEL), task(CANCEL, name="1"))
    [played] = play(*tasks, agent=careful, settings="multi", options={"split": "test"})
    assert played["case"] == "retail-1"
    Path("data/retail/db.json").write_text("{}")
    state._read_state.cache_clear()  # As in a new process.
    with pytest.raises(InputError, match="has changed since"):
        manyturn.rescore("out")


def test_missing_data_is_named():
    Path(write_data(), "airline/policy.md").unlink()
    for data, problem in (("data", r"lacks policy\.md"), (".", "neither retail/ nor airline/")):
        with pytest.raises(InputError, match=problem):
            manyturn.run("tau", data=data, agent=careful)


@pytest.mark.parametrize(
    ("rules", "free", "unpassable", "unaudited"),
    [("paper", "234", "", ""), ("strict", "", "14", "3")],
)
def test_the_audit_finds_free_tasks_and_faulty_ones(rules, free, unpassable, unaudited):
    data = write_data(
        task(CANCEL, says=["19.1"]),
        task(CANCEL, CANCEL, name="1"),
        task(TRANSFER, name="2"),
        task(name="3", assertions=["It refuses."]),
        task(name="4"),
    )
    found = manyturn.audit("tau", data=data, tasks="retail", settings="upfront", rules=rules)
    lists = (found.free, found.unpassable, found.unaudited)
    numbers = ["".join(sorted({each.case[-1] for each in cases})) for cases in lists]
    assert numbers == [free, unpassable, unaudited] and found.complete
    assert all(each.cause == "needs-judge" for each in found.unaudited)


@pytest.mark.slow
@pytest.mark.parametrize(("rules", "free"), [("paper", 23), ("strict", 0)])
def test_doing_nothing_passes_published_tasks_only_under_the_papers_rules(samples, rules, free):
    found = manyturn.audit("tau", data=samples / "tau", tasks="airline", rules=rules)
    assert len({each.case for each in found.free}) == free and not found.unpassable
