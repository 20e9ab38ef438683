"""How often `diagnose` names a planted fault, over seeded trials of 30 cases."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.faults import CAUSES, diagnosed, faulty

trials = int(sys.argv[1]) if sys.argv[1:] else 40
print("| Suite | Planted | Named | Calls, of those from the start |\n|---|---|---|--:|")
for suite in ("sharded", "scenarios"):
    for cause in CAUSES:
        if (suite, cause) == ("sharded", "distraction"):  # Its scripted user says nothing idle.
            continue
        named, calls, from_the_start = Counter(), 0, 0
        for seed in range(trials):
            with tempfile.TemporaryDirectory() as folder:
                found = diagnosed(suite, faulty(cause, seed), Path(folder))
            named[found.findings[0].cause if found.findings else "nothing"] += 1
            calls += found.calls
            from_the_start += found.calls_from_the_start
        shares = ", ".join(f"{name} {count}" for name, count in named.most_common())
        print(f"| {suite} | {cause} | {shares} | {calls / from_the_start:.0%} |", flush=True)
