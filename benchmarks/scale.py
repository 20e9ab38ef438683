"""From 10,000 conversations to 100,000, and how busy a slow server is kept."""

import sys
from pathlib import Path

from rig import MANYTURN, measure, run, served, write_cases

SUITE = sys.argv[1] if sys.argv[1:] else "scenarios"
TURNS, REPEATS = 4, 10
LATENCY, CONCURRENCY, CALLS = 0.2, 128, 20_000

print("| Conversations | Seconds | MiB | Store, MiB | `report`, seconds |\n|--:|--:|--:|--:|--:|")
with served() as url:
    for conversations in (10_000, 100_000):
        data, out = write_cases(SUITE, conversations // REPEATS, TURNS), f"run-{conversations}"
        taken = run(SUITE, data, url, 64, "--repeats", REPEATS, "--out", out)
        size = Path(out, "run.sqlite").stat().st_size / 2**20
        figures = f"{taken.seconds:.1f} | {taken.mebibytes:.0f} | {size:.0f}"
        print(
            f"| {conversations:,} | {figures} | {measure(MANYTURN, 'report', out).seconds:.1f} |",
            flush=True,
        )

with served(LATENCY) as url:
    taken = run(SUITE, write_cases(SUITE, CALLS // 8, 8), url, CONCURRENCY)
    ideal = CALLS * LATENCY / CONCURRENCY
    print(
        f"\n{CALLS:,} calls of {LATENCY} s at concurrency {CONCURRENCY} took {taken.seconds:.1f} s,"
    )
    print(f"which is {ideal / taken.seconds:.0%} of the ideal throughput.")
