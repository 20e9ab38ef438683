"""How often `fix` claims a fix, on noise and on planted faults, over seeded trials.

`python benchmarks/fix.py 200 noise` takes 200 trials of the rows that have that word.
"""

import logging
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import fmean

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.faults import faulty
from support.fixing import by_chance, fixed, like_the_demo

trials = int(sys.argv[1]) if sys.argv[1:] else 200
word, few = "".join(sys.argv[2:3]).lower(), max(1, trials // 10)
AGENTS = [
    ("Noise: half of all replies are wrong", by_chance, 30, trials),
    ("Noise that a prompt repeats", partial(by_chance, repeatable=True), 30, trials),
    ("The demo's scores", like_the_demo, 30, max(1, trials // 2)),
    ("Planted fragmentation", partial(faulty, "fragmentation"), 30, few),
    ("Planted own mistakes", partial(faulty, "own-mistakes"), 30, few),
    ("Planted forgetting", partial(faulty, "forgetting"), 30, few),
    ("Planted forgetting, half wrong anyway", partial(faulty, "forgetting", slip=0.5), 30, few),
    ("Planted forgetting, half wrong anyway", partial(faulty, "forgetting", slip=0.5), 60, few),
]

logging.disable(logging.WARNING)
print("| Agent | Cases | Trials | Claims a fix | Calls | Which |\n|---|--:|--:|--:|--:|---|")
for name, make, cases, seeds in (row for row in AGENTS if word in row[0].lower()):
    named, calls = Counter(), []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as folder:
            found = fixed("sharded", make(seed), Path(folder), cases)
        named.update([found.best.policy] if found.best else [])
        calls.append(found.calls)
    which = ", ".join(f"{policy} {count}" for policy, count in named.most_common())
    figures = f"{cases} | {seeds} | {named.total() / seeds:.1%} | {fmean(calls):.0f}"
    print(f"| {name} | {figures} | {which} |", flush=True)
