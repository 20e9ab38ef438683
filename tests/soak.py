"""Seeded interruptions of every suite and paying command, amid provider faults: `make soak`."""

import asyncio
import itertools
import json
import random
import re
import resource
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from support import tau
from support.commands import manyturn_command, start, wait_until
from support.minds import FAULTS, add_up, write_sums
from support.runs import query
from support.server import Server, completion, error
from support.suites import EXAMPLES, SUITES, acting, fickle, outcome

INTERRUPTIONS = 20
"""For each suite and each command."""
CONCURRENCY = 4
MISHAPS = {
    "kill -9": lambda process, provider: process.kill(),
    "Ctrl-C": lambda process, provider: process.send_signal(signal.SIGINT),
    "SIGTERM": lambda process, provider: process.terminate(),
    "a full disk": lambda process, provider: resource.prlimit(
        process.pid, resource.RLIMIT_FSIZE, (0, 0)
    ),
    "a revoked key": lambda process, provider: setattr(provider, "revoked", True),
}


class Provider:
    """Numbers each reply that it charges for, in the field for the model's version."""

    def __init__(self, mind):
        self.mind = mind
        self.draw = random.Random(0)
        self.charged = []
        self.faults = 0.0
        self.revoked = False

    async def __call__(self, call):
        await asyncio.sleep(self.draw.uniform(0, 0.02))
        if self.revoked:
            return error(401, "Incorrect API key provided")
        if self.draw.random() < self.faults:
            return self.draw.choice(FAULTS)
        reply = self.mind(call)
        reply = completion(reply) if isinstance(reply, str) else reply
        reply.body["model"] = f"bill-{len(self.charged)}"
        self.charged.append(repr(call.messages))
        return reply


def recorded(folder):
    """The numbers of the replies in the journal."""
    stores = (path.parent for path in folder.rglob("run.sqlite"))
    steps = (step for store in stores for step in query(store, "SELECT detail FROM steps"))
    return {int(number) for (detail,) in steps for number in re.findall(r"bill-(\d+)", detail)}


def interrupt(command, provider, mishap, calls):
    """Whether the mishap came before the run's end."""
    moment = len(provider.charged) + calls
    with start(*command) as process:
        wait_until(lambda: len(provider.charged) >= moment or process.poll() is not None)
        if process.poll() is None:
            MISHAPS[mishap](process, provider)
        _, err = process.communicate(timeout=120)
    provider.revoked = False
    assert "Traceback" not in err, (mishap, err)
    assert process.returncode in (0, 3, -signal.SIGKILL), (mishap, err)
    return process.returncode != 0


def soak(provider, command, result, prepare=lambda folder: None):
    """Interrupts `command(folder)` until it ends, and holds it to an unbroken one's `result`."""
    draw, unbroken = random.Random(0), Path("unbroken")
    prepare(unbroken)
    expected = result(manyturn_command(*command(unbroken)), unbroken)
    needed, provider.faults, mishaps = Counter(provider.charged), 0.03, 0
    assert needed.total() > 2 * CONCURRENCY

    for folder in (Path(f"broken-{number}") for number in itertools.count()):
        prepare(folder)
        kept = set()
        while len(kept) < needed.total() - 2 * CONCURRENCY and mishaps < INTERRUPTIONS:
            mishap, began = list(MISHAPS)[mishaps % len(MISHAPS)], len(provider.charged)
            owed = needed - Counter(provider.charged[number] for number in kept)
            calls = draw.randint(1, max(1, owed.total() // 6))
            mishaps += interrupt(command(folder), provider, mishap, calls)

            assert Counter(provider.charged[began:]) <= owed, mishap
            now = recorded(folder)
            assert kept <= now, mishap
            assert len(provider.charged) - began - len(now - kept) <= CONCURRENCY, mishap
            kept = now

        began = len(provider.charged)
        finished = manyturn_command(*command(folder))
        assert len(provider.charged) - began == needed.total() - len(kept)
        assert result(finished, folder) == expected
        assert query(folder, "PRAGMA integrity_check") == [("ok",)]
        if mishaps >= INTERRUPTIONS:
            return


def forgetful(call):
    """An agent that sees only the last two messages, and a helper that finds nothing."""
    return '{"findings": []}' if "findings" in str(call.body) else add_up(call.said[-2:])


def run_arguments(name):
    if name == "tau":
        tasks = (tau.task(tau.CANCEL, name=str(number)) for number in range(10))
        return ["tau", "--data", tau.write_data(*tasks)]
    if name == "tools":
        return ["scenarios", "--data", EXAMPLES / "cancel" / "scenarios.yaml"]
    return [name, *SUITES[name]]


@pytest.mark.parametrize("name", [*SUITES, "tau", "tools"])
def test_a_run_loses_no_reply_and_pays_for_none_twice(name):
    with Server(provider := Provider(fickle if name in SUITES else acting)) as server:
        model = ["--model", "vllm/any", "--base-url", server.url, "--concurrency", CONCURRENCY]
        command = ["run", *run_arguments(name), *model, "--out"]
        soak(provider, lambda folder: [*command, folder], lambda _, folder: outcome(folder))


def without_costs(found):
    """A command's JSON, less the times and retries, which differ from run to run."""
    return {key: value for key, value in json.loads(found.stdout).items() if key != "spending"}


@pytest.mark.parametrize("name", ["diagnose", "fix", "triage"])
def test_nor_does_a_command_on_a_stored_run(name):
    with Server(forgetful) as server:
        data = write_sums(Path("sums.json"), 24)
        model = ["--model", "vllm/any", "--base-url", server.url]
        manyturn_command("run", "sharded", "--data", data, *model, "--out", "played")
        server.mind = provider = Provider(forgetful)
        helper = ["--helper", "vllm/helper", "--base-url", server.url] * (name == "triage")
        soak(
            provider,
            lambda folder: [name, folder, *helper, "--concurrency", CONCURRENCY, "--json"],
            lambda found, _: without_costs(found),
            lambda folder: shutil.copytree("played", folder),
        )


def test_nor_does_shrink():
    with Server(forgetful) as server:
        crates = [f"The crate {name} holds 10 apples." for name in "abc"]
        turns = [{"user": text} for text in (*crates, *["Nice day."] * 6, "How many in all?")]
        turns[-1]["expect"] = [{"contains": "30"}]
        Path("long.json").write_text(json.dumps({"id": "long", "turns": turns}))
        model = ["--model", "vllm/any", "--base-url", server.url]
        manyturn_command("run", "scenarios", "--data", "long.json", *model, "--out", "played")
        (failed,) = (name for name, (_, _, scores) in outcome("played").items() if 0 in scores)
        server.mind = provider = Provider(forgetful)

        def command(folder):
            Path(f"{folder}.yaml").unlink(missing_ok=True)
            options = ["--out", f"{folder}.yaml", "--concurrency", CONCURRENCY]
            return ["shrink", folder, "--conversation", failed, *options]

        soak(
            provider,
            command,
            lambda _, folder: Path(f"{folder}.yaml").read_text(),
            lambda folder: shutil.copytree("played", folder),
        )
