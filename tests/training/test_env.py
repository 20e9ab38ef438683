"""`make_env`: the same conversations and scores as a run, one step at a time."""

import gc
import json
import multiprocessing
import pickle
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import manyturn

from support import recall, sharded, shop, tau
from support.commands import wait_until
from support.minds import add_up
from support.rememberer import remember
from support.server import Call, Raw, Server, completion
from support.suites import EXAMPLES, fickle


def scenarios(*records):
    named = [{"id": f"s{number}", **record} for number, record in enumerate(records)]
    Path("scenarios.json").write_text(json.dumps({"scenarios": named}))
    return "scenarios.json"


def cancelling(call):
    """A tau agent that cancels the order at once, and then says so."""
    if any(message["role"] == "tool" for message in call.messages):
        return "It is cancelled."
    function = {"name": tau.CANCEL[0], "arguments": json.dumps(tau.CANCEL[1])}
    return completion(None, "tool_calls", tool_calls=[{"id": "c", "function": function}])


def same_anywhere(call):
    """`fickle`, whatever extra keys a provider's messages have."""
    messages = [{"role": each["role"], "content": each["content"]} for each in call.messages]
    return fickle(Call("", {}, {}, {"messages": messages}))


def at_times(knows):
    """Answers three messages in four as `knows` does, so that the rewards differ."""

    def mind(call):
        return knows(call) if zlib.crc32(call.said[-1].encode()) % 4 else same_anywhere(call)

    return mind


def giving_golds(suite, **options):
    """Knows the gold reply to each of the suite's messages."""
    golds = {}
    for played in manyturn.run(suite, agent=lambda messages: "Hm.", **options).conversations():
        said = [message["content"] for message in played["messages"] if message["role"] == "user"]
        golds |= {text: turn["gold"] for text, turn in zip(said, played["turns"], strict=True)}
    return lambda call: golds.get(call.said[-1]) or "Hm."


RECORDS = {"tasks": "record", "limit": 4}
RUNS = {
    "sharded": lambda: ("sharded", at_times(sharded.knowing(sharded.load(**RECORDS))), RECORDS),
    "memory": lambda: (
        "memory",
        at_times(lambda call: remember(call.messages)),
        {"options": {"span": "2k"}, "limit": 1},
    ),
    "dialogues": lambda: ("dialogues", at_times(giving_golds("dialogues", limit=1)), {"limit": 1}),
    "questions": lambda: ("questions", same_anywhere, {"data": EXAMPLES / "questions.csv"}),
    "scenarios": lambda: (
        "scenarios",
        same_anywhere,
        {"data": EXAMPLES / "shop_bot" / "scenarios.yaml"},
    ),
    "recall": lambda: (
        "recall",
        at_times(lambda call: recall.read(call.messages)),
        {"options": {"histories": 1, "length": "2k"}, "policy": "search:1k"},
    ),
    "tools": lambda: (
        "scenarios",
        shop.obeying_model,
        {"data": scenarios(shop.scenario("Hi.", "cancel A-1"), shop.scenario("Hi.", "cancel A-2"))},
    ),
    "tau": lambda: (
        "tau",
        cancelling,
        {
            "data": tau.write_data(
                tau.task(tau.CANCEL), tau.task(tau.swap(["L1"], ["L2"]), name="1")
            )
        },
    ),
}


def finish(env, mind, messages):
    while True:
        reply = mind(Call("", {}, {}, {"messages": messages}))
        reply = reply.body["choices"][0]["message"] if isinstance(reply, Raw) else reply
        messages, reward, terminated, truncated, info = env.step(reply)
        if terminated or truncated:
            return messages, reward, info
        assert reward == 0


def adding(call):
    return add_up(call.said)


@pytest.mark.parametrize("name", RUNS)
def test_rewards_equal_the_scores_of_a_run(name):
    suite, mind, options = RUNS[name]()
    with Server(mind) as server:
        run = manyturn.run(suite, model="vllm/any", base_url=server.url, out="run", **options)
    expected, got = [], []
    for setting in dict.fromkeys(played["setting"] for played in run.conversations()):
        env = manyturn.make_env(suite, setting=setting, **options)
        own = [played for played in run.conversations() if played["setting"] == setting]
        expected += [
            (each["messages"], each["score"], [score["value"] for score in each["scores"]])
            for each in own
        ]
        for seed in range(len(env.cases)):
            messages, reward, info = finish(env, mind, env.reset(seed=seed)[0])
            got.append((messages, reward, [score.value for score in info["scores"]]))
    assert sorted(got, key=repr) == sorted(expected, key=repr)
    assert len({reward for _, reward, _ in got} - {None}) > 1


def test_it_plays_over_turns_by_default_and_writes_nothing(sums):
    env = manyturn.make_env("sharded", data=sums)
    messages, info = env.reset(seed=1)
    assert (info["case"], info["setting"], info["tools"]) == ("sum-1", "sharded", [])
    assert [message["role"] for message in messages] == ["system", "user"]
    messages, reward, _ = finish(env, adding, messages)
    assert (len(messages), reward) == (9, 1)
    assert finish(env, lambda call: "The answer is 5.", env.reset(case="sum-4")[0])[1] == 0
    assert list(Path().iterdir()) == [Path(sums.name)]


def test_seeds_go_through_the_cases_in_order(sums):
    env = manyturn.make_env("sharded", data=sums)
    assert [env.reset()[1]["case"] for _ in range(7)] == [*env.cases, env.cases[0]]
    assert env.reset(seed=3) == env.copy().reset(seed=3)


def test_copies_with_no_seed_play_different_cases(sums):
    env = manyturn.make_env("sharded", data=sums)
    assert tuple(env.copy().reset()[1]["case"] for _ in env.cases) == env.cases
    seeded = env.copy()
    assert [seeded.reset(seed=3)[1]["case"], seeded.reset()[1]["case"]] == ["sum-3", "sum-4"]


def test_numpys_numbers_and_strings_are_taken(sums):
    env = manyturn.make_env("sharded", data=sums)
    messages, _ = env.reset(seed=np.int64(1))
    assert finish(env, lambda call: np.str_(adding(call)), messages)[1] == 1


def test_editing_the_tools_changes_no_later_episode():
    env = manyturn.make_env("scenarios", data=scenarios(shop.scenario("Hi.", "cancel A-1")))
    tools = env.reset(seed=0)[1]["tools"]
    before = json.dumps(tools)
    for tool in tools:
        tool["function"]["parameters"]["properties"].clear()
    assert json.dumps(env.reset(seed=0)[1]["tools"]) == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_is_refused_and_does_not_hang(sums):
    def use():
        with pytest.raises(manyturn.InputError, match="in each process"):
            env.copy().reset()

    env = manyturn.make_env("sharded", data=sums)
    process = multiprocessing.get_context("fork").Process(target=use, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_many_episodes_at_once_keep_their_own_state():
    env = manyturn.make_env("scenarios", data=scenarios(shop.scenario("Hi.", "cancel A-1")))
    copies = [env.copy() for _ in range(32)]
    starts = [copy.reset(seed=0) for copy in copies]
    assert "cancel" in [tool["function"]["name"] for tool in starts[0][1]["tools"]]

    def reward(number):
        mind = shop.obeying_model if number % 2 else lambda call: "No."
        return finish(copies[number], mind, starts[number][0])[1]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(reward, range(32))) == [0, 1] * 16


def test_a_crash_in_a_tool_is_no_reward_rather_than_zero():
    env = manyturn.make_env("scenarios", data=scenarios(shop.scenario("Hi.", "crash A-1")))
    env.reset()
    env.step("Hello.")
    call = {"name": "crash", "arguments": {"order": "A-1"}}
    _, reward, terminated, truncated, info = env.step({"tool_calls": [call]})
    assert (reward, terminated, truncated) == (None, False, True)
    assert "no such table" in info["scores"][0].reason


def test_a_judge_gives_the_reward():
    record = {"turns": [{"user": "Hi."}, {"user": "Well?", "expect": [{"judge": "It is kind."}]}]}
    verdict = json.dumps({"reason": "Kind.", "score": 1})
    with Server(lambda call: verdict) as server:
        helper = {"helper": "vllm/judge", "base_url": server.url}
        env = manyturn.make_env("scenarios", data=scenarios(record), **helper)
        assert finish(env, lambda call: "Welcome!", env.reset()[0])[1] == 1
    unjudged = manyturn.make_env("scenarios", data=scenarios(record))
    assert finish(unjudged, lambda call: "Welcome!", unjudged.reset()[0])[1] is None


def test_an_episode_that_is_left_closes_its_database_and_threads():
    gc.collect()
    threads, closed = set(threading.enumerate()), shop.SqliteShop.closed
    record = shop.scenario("Hi.", "cancel A-1", environment="support.shop:SqliteShop")
    with manyturn.make_env("scenarios", data=scenarios(record)) as env:
        before = shop.SqliteShop.closed
        env.reset()
        env.reset()
        assert shop.SqliteShop.closed == before + 1
        env.copy().reset()
        wait_until(lambda: shop.SqliteShop.closed == before + 2)
    assert shop.SqliteShop.closed == before + 3 > closed
    del env
    wait_until(lambda: set(threading.enumerate()) <= threads)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda env: env.step("Hello."), "Call `reset` first"),
        (lambda env: env.reset(case="sum-11"), "sum-1"),
        (lambda env: env.reset(case=0), "Unknown case '0'"),
        (pickle.dumps, "in each process"),
        (lambda env: manyturn.make_env("sharded", settings="full,sharded"), "one setting"),
        (lambda env: env.reset(seed=-1), "whole number"),
        (lambda env: (env.reset(), env.step(None)), "as a string"),
        (lambda env: (env.reset(), env.step({"tool_calls": [{}]})), "must have a `name`"),
        (lambda env: manyturn.make_env("sharded", model="openai/x"), "Remove `model`"),
        (lambda env: manyturn.make_env("sharded", setting="shardd"), "sharded"),
    ],
)
def test_a_mistake_says_its_cure(sums, mistake, message):
    with pytest.raises(manyturn.InputError, match=message):
        mistake(manyturn.make_env("sharded", data=sums))
