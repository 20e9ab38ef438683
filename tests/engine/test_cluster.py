"""A real Ray cluster of two nodes, on loopback."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import manyturn

from support.commands import manyturn_command, start, wait_until
from support.minds import patchy, write_sums
from support.runs import scores
from support.server import Server
from support.shop import obeying_model, scenario
from support.suites import EXAMPLES, SUITES, fickle, outcome

pytestmark = pytest.mark.xdist_group("cluster")

TWO_NODES = """
import sys
from ray.cluster_utils import Cluster
from manyturn.engine.cluster.joining import kept_to_this_host

with kept_to_this_host():
    cluster = Cluster(shutdown_at_exit=False)
    for _ in range(2):
        cluster.add_node(num_cpus=1, object_store_memory=80_000_000)
print(cluster.address, cluster.head_node.get_logs_dir_path(), flush=True)
sys.stdin.read()
cluster.shutdown()
"""
KEY = "sk-cluster-0123456789abcdef"


@pytest.fixture(scope="module")
def nodes():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", TWO_NODES], **pipes) as process:
        address, logs = process.stdout.readline().split()
        yield address, Path(logs)


@pytest.fixture
def on_ray(nodes, monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    return ["--engine", "ray", "--ray-address", nodes[0]]


OTHERS = [pytest.param(name, marks=pytest.mark.slow) for name in SUITES if name != "scenarios"]


@pytest.mark.parametrize("suite", ["scenarios", *OTHERS])
def test_every_suite_gives_what_a_local_run_gives(suite, on_ray, tmp_path):
    with Server(fickle) as server:
        command = ["run", suite, *SUITES[suite], "--model", "vllm/any", "--base-url", server.url]
        manyturn_command(*command, "--out", "local")
        calls = len(server.calls)
        manyturn_command(*command, *on_ray, "--out", "spread")
    assert outcome(tmp_path / "spread") == outcome(tmp_path / "local")
    assert len(server.calls) == 2 * calls


def test_a_killed_worker_costs_no_call_and_no_score(
    run_command, on_ray, nodes, server, sums, out, play, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    write_sums(sums, 40)
    server.mind = patchy
    unbroken, needed = scores(play(out=out.with_name("local"))), len(server.calls)
    server.calls.clear()
    Path("whereabouts.py").write_text(
        "import os, ray\n"
        "if ray.is_initialized():\n"
        "    node = ray.get_runtime_context().get_node_id()\n"
        f"    open({str(Path.cwd() / 'workers')!r}, 'a').write(f'{{os.getpid()}} {{node}}\\n')\n"
    )

    async def slow(call):
        await asyncio.sleep(0.05)
        return patchy(call)

    server.mind = slow
    with start(*run_command, *on_ray, "--plugin", "whereabouts.py", "--concurrency", 8) as process:
        wait_until(lambda: len(server.calls) > needed / 3)
        workers = dict(map(str.split, Path("workers").read_text().splitlines()))
        os.kill(int(next(iter(workers))), signal.SIGKILL)
        _, err = process.communicate(timeout=120)

    assert len(set(workers.values())) == 2
    assert (process.returncode, "A worker was lost" in err) == (0, True), err
    assert scores(manyturn.open_run(out)) == unbroken
    assert len(server.calls) == needed
    assert server.peak <= 16
    assert KEY in server.calls[-1].headers["Authorization"]
    assert not [
        file for file in nodes[1].rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()
    ]


def test_the_budget_holds_across_workers_and_the_run_goes_on_without_them(
    run_command, on_ray, server, out, play
):
    play(budget=0.0002, out=out.with_name("local"))
    allowed = len(server.calls)
    server.calls.clear()
    assert "budget" in manyturn_command(*run_command, *on_ray, "--budget", 0.0002, status=3).stderr
    assert len(server.calls) <= allowed + 2
    assert play().complete
    assert len(server.calls) == 36


def test_more_workers_than_cores_are_refused(run_command, on_ray):
    assert "2 cores" in manyturn_command(*run_command, *on_ray, "--workers", 3, status=2).stderr


def test_with_no_address_it_starts_a_cluster_of_its_own(run_command, out, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    manyturn_command(*run_command, "--engine", "ray", "--workers", 1)
    assert set(scores(manyturn.open_run(out)).values()) == {1}


def test_a_suite_of_ones_own_travels_as_a_plugin(on_ray, server):
    page = (EXAMPLES.parent / "docs" / "extending.md").read_text()
    Path("manners.py").write_text(page.partition("```python\n")[2].partition("```")[0])
    model = ("--model", "vllm/any", "--base-url", server.url)
    server.mind = fickle
    manyturn_command("run", "manners", "--plugin", "manners.py", *model, *on_ray, "--out", "run")
    assert [len(messages) for _, messages, _ in outcome("run").values()] == [2, 6]


def test_a_model_and_an_agent_on_the_driver_reach_an_environment_on_a_worker(on_ray, server):
    Path("store.py").write_text(
        "from manyturn.extend import Environment, tool\n"
        "class Store(Environment):\n"
        "    @tool\n"
        "    def cancel(self, order: str):\n"
        "        self.state['orders'][order]['status'] = 'cancelled'\n"
        "async def agent(messages, tools):\n"
        "    return tools['cancel'](order=messages[-1]['content'][-3:])\n"
    )
    records = [
        scenario(f"cancel {order}", id=order, environment="store.py:Store")
        for order in ("A-1", "A-2")
    ]
    Path("orders.json").write_text(json.dumps(records))
    server.mind = obeying_model
    agents = ("--model", "vllm/any", "--base-url", server.url, "--agent", "store.py:agent")
    manyturn_command("run", "scenarios", "--data", "orders.json", *agents, *on_ray, "--out", "run")
    played = [(each["case"], each["score"]) for each in manyturn.open_run("run").conversations()]
    assert sorted(played) == [("A-1", 1)] * 4 + [("A-2", 0)] * 4


@pytest.mark.slow
def test_memory_systems_run_on_the_workers(on_ray, server, tmp_path):
    Path("overlap.py").write_text((EXAMPLES / "memory/overlap.py").read_text())
    server.mind = fickle
    command = ["run", "recall", "--limit", 2, "--model", "vllm/any", "--base-url", server.url]
    command += ["--policy", "overlap.py:Overlap", "--policy", "search"]
    manyturn_command(*command, "--out", "local")
    manyturn_command(*command, *on_ray, "--out", "spread")
    local, spread = (
        {each["id"]: each["messages"] for each in run.conversations()}
        for run in map(manyturn.open_run, (tmp_path / "local", tmp_path / "spread"))
    )
    assert spread == local
