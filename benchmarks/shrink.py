"""How often `shrink` finds exactly the turns of a planted bug, in seeded chats of 40 turns."""

import sys
import tempfile
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.planted import trial

AGENTS = {
    "Always fails": (1.0, 0.0),
    "Fails 70% of the time": (0.7, 0.0),
    "The same, and errs on 5% of all answers": (0.7, 0.05),
}

trials = int(sys.argv[1]) if sys.argv[1:] else 40
print("| Agent | Exactly those turns | Candidates | Calls |\n|---|--:|--:|--:|")
for name, (rate, slip) in AGENTS.items():
    results = []
    for seed in range(trials):
        with tempfile.TemporaryDirectory() as folder:
            results.append(trial(Path(folder), seed, rate, slip))
    exact = sum(found.outcome == "shrunk" and found.turns == needed for found, needed in results)
    candidates = median(found.candidates for found, _ in results)
    calls = median(found.calls for found, _ in results)
    print(f"| {name} | {exact} of {trials} | {candidates:.0f} | {calls:,.0f} |", flush=True)
