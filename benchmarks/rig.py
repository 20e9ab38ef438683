"""What the benchmarks of speed share: a server, cases, and a stopwatch for whole processes."""

import compileall
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent.resolve()
MANYTURN = str(Path(sys.executable).with_name("manyturn"))
RIVALS = Path(os.getenv("RIVALS", HERE.parent / ".rivals")) / "bin"
"""An environment of their own, which `make bench` sets up."""


class Taken(NamedTuple):
    seconds: float
    mebibytes: float


@contextlib.contextmanager
def served(latency: float = 0) -> Iterator[str]:
    """Gives the server's address, from within a scratch folder."""
    compileall.compile_dir(HERE.parent / "src", quiet=1)  # As an installer would have.
    serve = [sys.executable, HERE / "instant_server.py", str(latency)]
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        subprocess.Popen(serve, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
    ):
        yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"


def measure(*command: object) -> Taken:
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        environment = os.environ | {"OPENAI_API_KEY": "none"}
        process = subprocess.Popen(map(str, command), stdout=output, stderr=output, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, status
        output.seek(0)
        assert status == 0, output.read().decode()[-2000:]
    return Taken(seconds, usage.ru_maxrss / 1024)


def run(suite: str, data: str, url: str, concurrency: int, *more: object) -> Taken:
    setting = "sharded" if suite == "sharded" else "multi"
    model = ("--model", "openai/gpt-4o-mini", "--base-url", url, "--concurrency", concurrency)
    return measure(MANYTURN, "run", suite, "--data", data, "--settings", setting, *model, *more)


def write_cases(suite: str, conversations: int, turns: int) -> str:
    """The same messages, as scenarios with a check on the last reply, or as sharded sums."""
    with Path(name := f"{suite}.jsonl").open("w") as file:
        for number in range(conversations):
            texts = [f"Crate {n} of lot {number} holds {n + number} apples." for n in range(turns)]
            said = [{"user": text} for text in texts]
            said[-1]["expect"] = [{"contains": "total"}]
            shards = [{"shard_id": n, "shard": text} for n, text in enumerate(texts, 1)]
            sums = {"task_id": str(number), "task": "math", "question": "?", "answer": "1"}
            record = (
                sums | {"shards": shards}
                if suite == "sharded"
                else {"id": f"{number}", "turns": said}
            )
            print(json.dumps(record), file=file)
    return name
