"""200 seeded interruptions over the five suites, with provider faults throughout: `make soak`."""

import asyncio
import itertools
import random
import re
import resource
import signal
from collections import Counter

import pytest

from support.commands import manyturn_command, start, wait_until
from support.minds import FAULTS
from support.runs import query
from support.server import Server, completion, error
from support.suites import SUITES, fickle, outcome

FOR_EACH_SUITE = 40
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

    def __init__(self, draw):
        self.draw = draw
        self.charged = []
        self.faults = 0.0
        self.revoked = False

    async def __call__(self, call):
        await asyncio.sleep(self.draw.uniform(0, 0.02))
        if self.revoked:
            return error(401, "Incorrect API key provided")
        if self.draw.random() < self.faults:
            return self.draw.choice(FAULTS)
        reply = completion(fickle(call))
        reply.body["model"] = f"bill-{len(self.charged)}"
        self.charged.append(repr(call.messages))
        return reply


def recorded(folder):
    """The numbers of the replies in the journal."""
    if not folder.exists():
        return set()
    steps = query(folder, "SELECT detail FROM steps WHERE model IS NOT NULL")
    return {int(re.search(r"bill-(\d+)", detail)[1]) for (detail,) in steps}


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


@pytest.mark.parametrize("suite", SUITES)
def test_no_reply_is_lost_or_paid_for_twice(suite, tmp_path):
    draw = random.Random(suite)
    provider = Provider(random.Random(0))
    with Server(provider) as server:
        model = ["--model", "vllm/any", "--base-url", server.url, "--concurrency", CONCURRENCY]
        command = ["run", suite, *SUITES[suite], *model, "--out"]
        manyturn_command(*command, "unbroken")
        needed, provider.faults, mishaps = Counter(provider.charged), 0.03, Counter()

        for folder in (tmp_path / f"broken-{number}" for number in itertools.count()):
            kept = set()
            while len(kept) < needed.total() - 2 * CONCURRENCY and mishaps.total() < FOR_EACH_SUITE:
                mishap, began = draw.choice(list(MISHAPS)), len(provider.charged)
                owed = needed - Counter(provider.charged[number] for number in kept)
                calls = draw.randint(1, max(1, owed.total() // 6))
                mishaps[mishap] += interrupt([*command, folder], provider, mishap, calls)

                assert Counter(provider.charged[began:]) <= owed, mishap
                now = recorded(folder)
                assert kept <= now, mishap
                assert len(provider.charged) - began - len(now - kept) <= CONCURRENCY, mishap
                kept = now

            began = len(provider.charged)
            manyturn_command(*command, folder)
            assert len(provider.charged) - began == needed.total() - len(kept)
            assert outcome(folder) == outcome(tmp_path / "unbroken")
            assert query(folder, "PRAGMA integrity_check") == [("ok",)]
            if mishaps.total() >= FOR_EACH_SUITE:
                break
    assert set(+mishaps) == set(MISHAPS)
