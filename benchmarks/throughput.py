"""The same conversations through a bare aiohttp loop, manyturn and Inspect AI.

Inspect AI and `scenarios` check the last reply for a word. `sharded` grades every reply.
"""

import shutil
import sys
from pathlib import Path
from statistics import median

from rig import HERE, MANYTURN, RIVALS, Taken, measure, run, served, write_cases

CONCURRENCY = 64
MAX_SHARDS = 200
ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 9


def inspect(data: str, url: str) -> Taken:
    model = ("--model", "openai/gpt-4o-mini", "--model-base-url", url, "-M", "responses_api=false")
    rest = (
        "--max-connections",
        CONCURRENCY,
        "--display",
        "none",
        "-T",
        f"data={Path(data).absolute()}",
    )
    return measure(RIVALS / "inspect", "eval", "inspect_task.py", *model, *rest)


def report(title: str, contenders: dict) -> None:
    """Turn about, so that a noisy moment falls on all. A first round, not counted, warms caches."""
    rounds = [[contend() for contend in contenders.values()] for _ in range(1 + ROUNDS)][1:]
    medians = [Taken(*map(median, zip(*own, strict=True))) for own in zip(*rounds, strict=True)]
    print(f"\n| {title} | Seconds | MiB | Times as fast as Inspect AI |\n|---|--:|--:|--:|")
    for name, taken in zip(contenders, medians, strict=True):
        lead = medians[-1].seconds / taken.seconds
        print(f"| {name} | {taken.seconds:.2f} | {taken.mebibytes:.0f} | {lead:.1f} |", flush=True)


with served() as url:
    shutil.copy(HERE / "inspect_task.py", ".")
    for conversations, turns in ((250, 8), (1, 400)):
        data = write_cases("scenarios", conversations, turns)
        sums = write_cases("sharded", conversations, turns) if turns <= MAX_SHARDS else None
        bare = (sys.executable, HERE / "bare_loop.py", url, data, CONCURRENCY)
        contenders = {
            "Bare aiohttp, storing nothing": lambda bare=bare: measure(*bare),
            "manyturn, `scenarios`": lambda data=data: run("scenarios", data, url, CONCURRENCY),
            "manyturn, `sharded`": lambda sums=sums: run("sharded", sums, url, CONCURRENCY),
            "Inspect AI": lambda data=data: inspect(data, url),
        }
        if not sums:
            del contenders["manyturn, `sharded`"]
        report(f"{conversations} × {turns} turns", contenders)
    helps = {"manyturn": MANYTURN, "Inspect AI": RIVALS / "inspect"}
    report(
        "`--help`",
        {name: lambda path=path: measure(path, "--help") for name, path in helps.items()},
    )
