"""The same conversations through a bare aiohttp loop, manyturn and Inspect AI."""

import shutil
import sys
from pathlib import Path
from statistics import median

from rig import HERE, MANYTURN, RIVALS, Taken, measure, run, served, write_cases

CONCURRENCY = 64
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
    for name, it in zip(contenders, medians, strict=True):
        lead = medians[-1].seconds / it.seconds
        print(f"| {name} | {it.seconds:.2f} | {it.mebibytes:.0f} | {lead:.1f} |", flush=True)


with served() as url:
    shutil.copy(HERE / "inspect_task.py", ".")
    for conversations, turns in ((250, 8), (1, 400)):
        data = write_cases("scenarios", conversations, turns)
        bare = (sys.executable, HERE / "bare_loop.py", url, data, CONCURRENCY)
        contenders = {
            "Bare aiohttp, storing nothing": lambda bare=bare: measure(*bare),
            "manyturn": lambda data=data: run("scenarios", data, url, CONCURRENCY),
            "Inspect AI": lambda data=data: inspect(data, url),
        }
        report(f"{conversations} × {turns} turns", contenders)
    helps = {"manyturn": MANYTURN, "Inspect AI": RIVALS / "inspect"}
    report("`--help`", {name: lambda it=it: measure(it, "--help") for name, it in helps.items()})
