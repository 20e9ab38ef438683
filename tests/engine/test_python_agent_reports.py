"""What a Python agent reports, how it is closed and timed, and which of its texts are kept."""

import asyncio
import gc
import json
import signal
import sqlite3
import threading
import time
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import pytest

import manyturn
from manyturn.graders import instructions

from support.commands import manyturn_command, start, wait_until
from support.runs import all_bytes, summary
from support.server import completion


def write_scenarios(check, cases=1, **more):
    turns = [{"user": "Hello"}, {"user": "Go", "expect": [check]}]
    scenarios = [{"id": f"s{number}", "turns": turns, **more} for number in range(cases)]
    Path("cases.json").write_text(json.dumps(scenarios))
    return "cases.json"


@pytest.fixture
def talk(out):
    """Holds conversations of two turns, the second of which is checked."""

    def run(agent, check=None, cases=1, scenario=None, **keys):
        data = write_scenarios(check or {"contains": "ok"}, cases, **scenario or {})
        return manyturn.run("scenarios", agent=agent, data=data, settings="multi", out=out, **keys)

    return run


def cause(run):
    (unscored,) = summary(run)["unscored"]
    return unscored["cause"]


@pytest.mark.parametrize(
    "reported",
    [
        {
            "usage": {
                "prompt_tokens": 100,
                "completion_tokens": 20,
                "prompt_tokens_details": {"cached_tokens": 60},
            }
        },
        {
            "usage": SimpleNamespace(
                input_tokens=100,
                output_tokens=20,
                total_tokens=120,
                input_tokens_details=SimpleNamespace(cached_tokens=60),
            )
        },
        {
            "usage": {
                "input_tokens": 10,
                "output_tokens": 20,
                "cache_read_input_tokens": 60,
                "cache_creation_input_tokens": 30,
            }
        },
        {
            "usage_metadata": {
                "input_tokens": 100,
                "output_tokens": 5,
                "total_tokens": 120,
                "input_token_details": {"cache_read": 60},
            }
        },
    ],
    ids=["chat", "responses", "anthropic", "langchain"],
)
def test_usage_is_read_in_each_spelling(talk, reported):
    message = SimpleNamespace(content="ok", cost=Decimal("0.25"), **reported)
    report = summary(talk(lambda messages: message))
    (row,) = report["spending"]
    counts = row["input_tokens"], row["cached_tokens"], row["output_tokens"], row["cost"]
    assert counts == (200, 120, 40, 0.5)
    assert not report["warnings"]  # Its input need not grow, since it may send what it likes.


@pytest.mark.parametrize(
    "reported",
    [{}, {"cost": -1}, {"cost": "1"}, {"cost": float("nan")}, {"usage": {"tokens": 5}}],
    ids=str,
)
def test_what_is_not_reported_rightly_is_unknown(talk, reported, caplog):
    run = talk(lambda messages: {"content": "ok", **reported}, budget=0)
    (row,) = summary(run)["spending"]
    assert (run.complete, row["cost"], row["input_tokens"]) == (True, None, None)
    assert "$0" not in repr(run.report()) and "| 2 | – |" in run.report().to_markdown()
    assert caplog.text.count("It counts as unknown") == bool(reported)


def test_an_estimate_does_not_call_an_agent_free():
    data = write_scenarios({"contains": "ok"})
    assert manyturn.estimate("scenarios", agent=lambda messages: "ok", data=data).cost is None


def test_a_budget_counts_reported_costs_across_launches(talk):
    def agent(messages):
        return {"content": "ok", "cost": 0.5}

    for budget, concurrency in ((2, 1), (2, 16), (4, 16)):
        run = talk(agent, cases=20, budget=budget, concurrency=concurrency)
        assert "budget" in run.stopped
        assert summary(run)["spending"][0]["cost"] == budget


@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.parametrize("method", ["close", "aclose"])
def test_a_sync_agent_is_closed_once_in_its_own_thread(talk, method, fails):
    closed = []

    class Agent:
        def __init__(self):
            self.memory = sqlite3.connect(":memory:")

        def reply(self, message):
            return 1 / 0 if fails else "ok"

    setattr(Agent, method, lambda self: closed.append(self.memory.close()))
    assert talk(Agent, cases=3).complete is not fails
    assert len(closed) == 3


@pytest.mark.parametrize("hangs", [False, True])
def test_an_async_agent_is_closed_in_the_task_that_it_replied_in(talk, hangs):
    tasks = []

    class Agent:
        timeout = 0.05 if hangs else None

        async def reply(self, message):
            tasks.append(asyncio.current_task())
            return await asyncio.sleep(3600 * hangs, "ok")

        async def aclose(self):
            await asyncio.sleep(0)
            tasks.append(asyncio.current_task())

    run = talk(Agent)
    assert (len(tasks), len(set(tasks))) == (3 - hangs, 1)
    assert "did not return within 0.05 s" in cause(run) if hangs else run.complete


def test_a_stuck_sync_agent_is_unscored_and_closed_when_it_returns(talk):
    released, closed = threading.Event(), threading.Event()

    class Agent:
        timeout = 0.05

        def reply(self, message):
            return released.wait() and "ok"

        def close(self):
            closed.set()

    assert "higher `timeout`" in cause(talk(Agent))
    assert not closed.is_set()
    released.set()
    assert closed.wait(30)


def test_agents_are_closed_when_the_run_is_stopped():
    Path("bot.py").write_text(
        "import asyncio, pathlib\n"
        "class Bot:\n"
        "    async def reply(self, message):\n"
        "        pathlib.Path('asked').touch()\n"
        "        try: await asyncio.sleep(3600)\n"
        "        except BaseException: return 'Swallowed, ok.'\n"
        "    def close(self): pathlib.Path('closed').touch()\n"
    )
    flags = ("--data", write_scenarios({"contains": "ok"}), "--agent", "bot.py:Bot", "--out", "run")
    with start("run", "scenarios", *flags) as process:
        wait_until(Path("asked").exists)
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=30)
    assert process.returncode == 3 and Path("closed").exists()
    assert b"Swallowed" not in all_bytes(Path("run"))


def test_a_run_leaves_no_thread_behind(talk):
    before = set(threading.enumerate())
    assert talk(lambda messages: "ok", cases=3).complete
    wait_until(lambda: gc.collect() >= 0 and set(threading.enumerate()) <= before, 20)


@pytest.mark.parametrize("limit", [0, -1, "30", True, float("nan")])
def test_a_limit_that_is_no_time_is_refused(talk, limit):
    def agent(messages): ...

    agent.timeout = limit
    with pytest.raises(manyturn.InputError, match="number of seconds"):
        talk(agent)


@pytest.mark.parametrize(
    "body", ["def slow(reply): time.sleep(5)", "async def slow(reply): await asyncio.sleep(3600)"]
)
def test_a_check_has_a_time_limit(body):
    Path("own.py").write_text(
        f"import asyncio, time\n{body}\nslow.timeout = 0.05\ndef bot(messages): return 'ok'"
    )
    data = write_scenarios({"python": "own.py:slow"})
    done = manyturn_command("run", "scenarios", "--data", data, "--agent", "own.py:bot", status=3)
    assert "slow did not return within 0.05 s" in done.stdout


def test_a_check_runs_alone_until_it_is_seen_to_wait():
    Path("own.py").write_text(
        "import threading, time\n"
        "begun, others = [], threading.Barrier(3, timeout=20)\n"
        "def waits(reply):\n"
        "    begun.append(reply)\n"
        "    if len(begun) > 1: return others.wait() >= 0\n"
        "    return time.sleep(0.2) or len(begun) == 1\n"
        "def bot(messages): return 'ok'"
    )
    flags = ("--data", write_scenarios({"python": "own.py:waits"}, cases=4), "--settings", "multi")
    manyturn_command("run", "scenarios", *flags, "--agent", "own.py:bot", "--fail-under", 1)


@pytest.mark.parametrize("strips", [False, True])
def test_leaked_reasoning_is_graded_unless_the_agent_says_to_strip_it(talk, strips):
    def agent(messages):
        return "<think>The secret is 7.</think>ok"

    agent.strip_reasoning = strips
    (conversation,) = talk(agent, {"not_contains": "secret"}).conversations()
    assert conversation["score"] == strips


def test_it_may_take_the_scenarios_variables(talk):
    run = talk(
        lambda message, variables: f"ok {variables['customer']}",
        {"contains": "C-7"},
        scenario={"variables": {"customer": "C-7"}},
    )
    assert [conversation["score"] for conversation in run.conversations()] == [1]


def test_a_key_in_a_tool_call_is_stored_nowhere(talk, out, monkeypatch):
    monkeypatch.setenv("BOT_KEY", key := 'hunter2-"hunter2"-hunter2')
    call = {"name": "get", "arguments": {"auth": key}, "result": f"Used {key}", "id": key}
    run = talk(lambda messages: {"content": "ok", "tool_calls": [call]})
    assert run.complete and b"hunter2" not in all_bytes(out)
    assert "Used [BOT_KEY]" in str(list(run.conversations()))


@pytest.mark.parametrize("calls", [[], ["lookup"]])
def test_a_tool_check_that_cannot_fail_says_so(out, calls):
    Path("bot.py").write_text(
        "def reply(messages):\n"
        f"    return {{'content': 'ok', 'tool_calls': {calls} * (len(messages) == 1)}}"
    )
    data = write_scenarios({"not_tool": "refund"})
    flags = ("--agent", "bot.py:reply", "--settings", "multi", "--fail-under", 1, "--out", out)
    gate = manyturn_command("run", "scenarios", "--data", data, *flags).stderr
    warnings = summary(manyturn.open_run(out))["warnings"]
    assert ("cannot fail" in gate, "cannot fail" in str(warnings)) == (not calls, not calls)


@pytest.mark.parametrize("tools", [[], [{"name": "refund"}]])
def test_a_model_can_fail_a_tool_check_only_if_it_has_tools(talk, server, tools):
    server.mind = lambda call: completion("ok")
    keys = {"model": "vllm/a", "base_url": server.url, "scenario": {"tools": tools}}
    run = talk(None, {"not_tool": "refund"}, **keys)
    assert ("cannot fail" in str(summary(run)["warnings"])) == (not tools)


def test_replies_are_received_while_a_grader_loads(talk, monkeypatch):
    loading, answered, waits = threading.Event(), threading.Event(), []

    def detect(text):
        loading.set()
        waits.append(answered.wait(10))
        return "en"

    class Agent:
        made = 0

        def __init__(self):
            self.is_late, Agent.made = Agent.made > 0, Agent.made + 1

        async def reply(self, message):
            while self.is_late and not loading.is_set():  # noqa: ASYNC110
                await asyncio.sleep(0.001)
            if self.is_late:
                answered.set()
            return "ok"

    monkeypatch.setattr(instructions, "detect", detect)
    assert talk(Agent, {"language": "English"}, cases=2).complete
    assert waits == [True, True]


def test_an_agent_that_blocks_the_loop_is_as_slow_as_it_is(talk):
    async def agent(messages):
        time.sleep(0.03)  # noqa: ASYNC251
        return "ok"

    run = talk(agent, {"latency": 0.025}, cases=3)
    assert [conversation["score"] for conversation in run.conversations()] == [0, 0, 0]
