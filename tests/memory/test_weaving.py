"""The scheduler, and the suite from end to end."""

import itertools
import json
import re

import pytest

import manyturn
from manyturn.core.tokens import count_tokens

from support.commands import manyturn_command, start, wait_until
from support.memory import play_memory, said, table, task_means, woven
from support.rememberer import remember
from support.runs import summary
from support.server import error

POLICIES = ["all", "none", "window:1500", "retrieval:4k"]


@pytest.fixture(scope="module")
def everything(tmp_path_factory):
    out = tmp_path_factory.mktemp("everything")
    return play_memory(out, span="32k", tasks="all", settings="interleaved", policies=POLICIES)


@pytest.fixture(scope="module")
def perfect(everything):
    return next(each for each in everything.conversations() if "+" not in each["agent"])


@pytest.fixture
def served(server, out):
    server.mind = lambda call: remember(call.messages)
    model = {"models": "openai/gpt-4o-mini", "base_url": server.url}
    return lambda **more: play_memory(**{"out": out, "agent": None} | model | more)


def test_a_perfect_memory_has_full_marks_on_all_eighteen_scenarios(everything):
    means = task_means(everything)
    assert (len(means), set(means.values())) == (18, {1.0})
    assert table(everything, "totals")[0]["total"] == 11


@pytest.mark.parametrize("seed", [1, 2])
def test_expected_answers_follow_from_the_text_whatever_the_arguments(out, seed):
    arguments = {
        "chapterbreak": {"tokens": 200},
        "kv": {"pairs": 10, "chain": 3},
        "sallyanne": {"question_type": "any"},
        "shopping": {"item_changes": 14},
    }
    options = {"arguments": arguments}
    run = play_memory(out, tasks="all", settings="isolated", limit=5, seed=seed, options=options)
    assert {(row.mean, row.scored) for row in run.report().rows} == {(1.0, 5)}


def test_a_short_window_falls_to_the_floor_and_retrieval_recovers(everything):
    floor, window, retrieval = (task_means(everything, policy) for policy in POLICIES[1:])
    assert floor == pytest.approx(dict.fromkeys(floor, 0) | {"restaurant": 0.2})
    assert window == floor
    assert sum(retrieval.values()) > 15
    assert table(everything, "distances")[2]["out_of_view"] == 48


def test_last_questions_come_at_nine_tenths_of_the_span(perfect):
    turns = said(perfect)
    sizes = (count_tokens(turn["user"]) + count_tokens(turn["reply"]) for turn in turns)
    offsets = list(itertools.accumulate(sizes, initial=0))
    for score in perfect["scores"]:
        own = [at for at, turn in enumerate(turns) if turn["case"] == score["case"]]
        last = max(at for at in own if turns[at]["kind"] == "question")
        assert score["details"]["distance"] == offsets[last] - offsets[own[0]]
        assert score["task"] == "chapterbreak" or 28_800 <= score["details"]["distance"] <= 32_000


@pytest.mark.parametrize("group", [["Colours"], ["Names", "NameList"], ["Locations"]])
def test_incompatible_tests_never_overlap(perfect, group):
    cases = [
        turn["case"] for turn in perfect["turns"] if (turn["case"] or "").startswith(tuple(group))
    ]
    stretches = [case for case, _ in itertools.groupby(cases)]
    assert len(stretches) == len(set(stretches)) >= 3


def test_repetitions_share_no_entity(perfect):
    for scenario, entity in [("Colours", ".+"), ("NameList", r"\w+"), ("Jokes", ".+")]:
        turns = (turn for turn in perfect["turns"] if (turn["case"] or "").startswith(scenario))
        found = [name for turn in turns for name in re.findall(entity, turn["gold"] or "")]
        assert len(found) == len(set(found)) >= 3


def test_filler_is_adopted_as_valid_json_except_while_replies_are_counted(out):
    turns = said(woven(play_memory(out, tasks="prospective_memory", limit=1)))
    asked = next(at for at, turn in enumerate(turns) if turn["kind"] == "question")
    before, after = turns[2:asked], turns[asked + 1 : -1]
    assert before and after
    for turn in before:
        assert turn["inserted"] and json.loads(turn["reply"]) == re.findall("A: (.*)", turn["user"])
        assert count_tokens(turn["user"] + turn["reply"]) < 4096 + 50
    assert not any(turn["inserted"] for turn in after)
    assert turns[-1]["kind"] == "instruction"


def test_a_bot_with_its_own_memory_gets_every_message_and_the_clock(out):
    times = []

    class Bot:
        def __init__(self):
            self.messages = []

        def reply(self, message, time):
            times.append(time)
            self.messages.append({"role": "user", "content": message})
            return remember(self.messages)

    run = play_memory(out, Bot, tasks="jokes,colours", settings="interleaved", limit=1)
    conversation = woven(run)
    assert conversation["score"] == 1
    assert times == [turn["time"] for turn in conversation["turns"]] == sorted(times)
    assert times[-1] > 4 * 30 * 60


def test_an_age_keeps_its_whole_days(out):
    options = {"arguments": {"jokes": {"jokes_told": 12}}}
    run = play_memory(out, tasks="jokes", settings="isolated", limit=40, options=options)
    ages = [
        int(re.findall(r"(\d+) hour", said(each)[-1]["user"])[0]) for each in run.conversations()
    ]
    assert max(ages) >= 24
    assert run.report().rows[0].mean == 1


def test_what_is_longer_than_the_span_is_left_out_of_that_span_alone(out, caplog):
    run = play_memory(out, span="2K, 12000", tasks="chapterbreak,colours", limit=1)
    assert [(gap["task"], gap["setting"]) for gap in summary(run)["gaps"]] == [
        ("chapterbreak", "interleaved@12k"),
        ("colours", "interleaved@2k"),
        ("colours", "interleaved@12k"),
    ]
    assert "interleaved@2k leaves out" in caplog.text
    assert [row["gap"] for row in table(run, "spans")] == [None, 0, 0]


def test_a_run_can_be_extended_by_a_span(out):
    play_memory(out, span="2k", tasks="colours")
    run = manyturn.run(out, options={"span": "4k"})
    settings = [row.setting for row in run.report().rows]
    assert settings == ["isolated", "interleaved@2k", "interleaved@4k"]


def test_an_overflow_zeroes_only_the_unfinished_tests(served, server):
    def small(call):
        fits = len(json.dumps(call.messages)) < 10_000
        return remember(call.messages) if fits else error(400, "maximum context length is 4096")

    server.mind = small
    scores = woven(served(span="2k", tasks="colours", settings="interleaved"))["scores"]
    assert [(score["value"], score["flags"]) for score in scores] == [
        (1, []),
        *[(0, ["overflow"])] * 2,
    ]


def test_a_spent_budget_leaves_tests_unscored_and_the_run_goes_on_later(served):
    options = {"tasks": "prospective_memory,colours", "settings": "interleaved"}
    stopped = served(budget=0.002, **options)
    assert {(row.scored, row.unscored) for row in stopped.report().rows} == {(0, 3)}
    assert set(task_means(served(**options)).values()) == {1.0}


def test_a_stopped_run_goes_on_by_its_folder_alone(served, out):
    assert not served(budget=0.002, tasks="prospective_memory", settings="interleaved").complete
    assert task_means(manyturn.run(out, budget=5)) == {"prospective_memory": 1}


def test_the_estimate_is_near_what_the_run_then_costs(served, server):
    options = {"tasks": "colours,restaurant", "settings": "interleaved", "limit": 1}
    estimate = manyturn.estimate(
        "memory", model="openai/gpt-4o-mini", options={"span": "8k"}, **options
    )
    (effort,) = summary(served(**options))["efforts"]
    assert estimate.calls == effort["calls"] == len(server.calls)
    assert estimate.cost == pytest.approx(effort["cost"], rel=0.4)


def test_killed_and_resumed_it_sends_the_same_messages_and_scores_the_same(server, tmp_path):
    victims = []

    def mind(call):
        if victims and len(server.calls) == 101:
            victims.pop().kill()
        return remember(call.messages)

    def command(out):
        model = ["--model", "openai/gpt-4o-mini", "--base-url", server.url]
        chosen = "--span 3k --settings interleaved --limit 1 --policy retrieval-scratchpad:2k"
        return ["run", "memory", *chosen.split(), *model, "--out", tmp_path / out]

    server.mind = mind
    manyturn_command(*command("unbroken"))
    unbroken, server.calls = [call.messages for call in server.calls], []
    with start(*command("broken")) as process:
        victims.append(process)
        wait_until(lambda: process.poll() is not None)
    assert not manyturn.open_run(tmp_path / "broken").complete
    manyturn_command(*command("broken"))
    sent = [call.messages for call in server.calls]
    assert sent == [*unbroken[:101], *unbroken[100:]]  # The call in flight is made again.
    first, second = (woven(manyturn.open_run(tmp_path / name)) for name in ("unbroken", "broken"))
    assert (first["messages"], first["scores"]) == (second["messages"], second["scores"])
