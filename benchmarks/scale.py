"""From 10,000 conversations to 100,000."""

from pathlib import Path

from rig import MANYTURN, measure, run, served, write_cases

SUITE = "scenarios"
TURNS, REPEATS = 4, 10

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
