"""1,000 airline conversations at concurrency 64, and what one conversation's state costs.

Usage: python benchmarks/tau.py [FOLDER], where FOLDER holds airline/. By default, the fetched set.
"""

import asyncio
import copy
import itertools
import json
import sys
import time
import timeit
import tracemalloc
from contextlib import chdir, closing
from functools import partial
from operator import attrgetter
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from aiohttp import web
from rig import MANYTURN, measure

import manyturn
from manyturn.core.config import Config
from manyturn.environments.session import Session
from manyturn.graders.checks.outcome import Action
from manyturn.suites.tau.suite import Tau

DATA = [str(Path(folder).resolve()) for folder in sys.argv[1:]]
REPEATS, CONCURRENCY, LATENCY = 20, 64, 0.05
SEARCH = {"origin": "JFK", "destination": "SEA", "date": "2024-05-20"}

suite = Tau(Config(suite="tau", data=DATA, tasks=["airline"]))
cases = suite.load()


def calls_for(case):
    """A search of the whole table of flights, and then the task's gold calls."""
    return [Action(name="search_onestop_flight", arguments=SEARCH), *case.actions]


async def complete(request):
    """A model that makes those calls one by one in its first turn, and then says the facts."""
    messages = (await request.json())["messages"]
    await asyncio.sleep(LATENCY)
    heard = [message["content"] for message in messages if message["role"] == "user"]
    case = next(case for case in cases if all(part.strip() in heard[0] for part in case.scenario))
    made = sum(message["role"] == "tool" for message in messages)
    message = {"role": "assistant", "content": f"It is done. {'; '.join(case.says)}"}
    for action in calls_for(case)[made:][:1]:
        function = {"name": action.name, "arguments": json.dumps(action.arguments)}
        message = {"role": "assistant", "tool_calls": [{"id": f"c{made}", "function": function}]}
    return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})


async def whole_run():
    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    data = itertools.chain(*(("--data", folder) for folder in DATA))
    taken = await asyncio.to_thread(
        measure,
        *(MANYTURN, "run", "tau", *data, "--task", "airline", "--settings", "upfront"),
        *("--model", "openai/gpt-4o-mini", "--base-url", url, "--rules", "paper"),
        *("--repeats", REPEATS, "--concurrency", CONCURRENCY, "--out", "run"),
    )
    await runner.cleanup()
    return taken


def cost(work):
    """Its milliseconds of CPU, the least of three tries, and the MiB that it holds at its peak."""
    seconds = min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1000 * seconds, peak / 2**20


def state_cost(actions_of):
    """The mean and the most, over the cases, of making the state and running these calls on it."""

    def conversation(case):
        with closing(Session(suite.environment(case))) as session:
            session.open()
            for action in actions_of(case):
                session.run(action.call())

    own = list(zip(*(cost(partial(conversation, case)) for case in cases), strict=True))
    return list(map(fmean, own)), list(map(max, own))


with TemporaryDirectory() as folder, chdir(folder):
    taken = asyncio.run(whole_run())
    [row] = manyturn.open_run("run").report().rows
print(f"{row.scored:,} conversations, score {row.mean:.0%}: {taken.mebibytes:.0f} MiB")

state = suite.environment(cases[0]).state
rows = {"One deep copy of the database": cost(partial(copy.deepcopy, state))}
for name, actions_of in (("Gold calls", attrgetter("actions")), ("With a search", calls_for)):
    rows[f"{name}, mean"], rows[f"{name}, most"] = state_cost(actions_of)
print("| | CPU, ms | MiB |\n|---|--:|--:|")
for name, (milliseconds, mebibytes) in rows.items():
    print(f"| {name} | {milliseconds:.1f} | {mebibytes:.2f} |")
