"""How often `diagnose` names a memory system's planted fault, over seeded trials.

With a folder of recorded LoCoMo answers in MANYTURN_SAMPLES, it first gives what the rules decide.
"""

import gzip
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import manyturn

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.recall import PLANTED, diagnosed

if samples := os.getenv("MANYTURN_SAMPLES"):
    folder = Path(samples, "recall")
    print("| Answers | Rules | Recorded judge | Count |\n|---|---|---|--:|")
    for name in ("answers", "planted-wrong"):
        with gzip.open(folder / f"{name}.jsonl.gz") as lines:
            rows = list(map(json.loads, lines))
        replies = [
            {"case": f"{row['sample_id']}-{row['question_index']}", "reply": row["answer"]}
            for row in rows
        ]
        scores = manyturn.grade("recall", replies, data=folder / "locomo6.json.gz")
        ruled = ("unsure" if each.flags else ("fail", "pass")[int(each.value)] for each in scores)
        pairs = Counter(zip(ruled, (row["verdict"] for row in rows), strict=True))
        for (rules, verdict), count in sorted(pairs.items()):
            print(f"| {name} | {rules} | {('wrong', 'right')[verdict]} | {count} |")

trials = int(sys.argv[1]) if sys.argv[1:] else 40
options = {"histories": 3, "length": 1000, "questions": 10}
print("\n| Planted | Named | Misses put down to it |\n|---|---|--:|")
for cause, plant in PLANTED.items():
    named, causes = Counter(), Counter()
    for seed in range(trials):
        with tempfile.TemporaryDirectory() as scratch:
            findings = diagnosed(*plant(seed), Path(scratch, "run"), options, seed).findings
        named[findings[0].cause if findings else "nothing"] += 1
        causes.update(findings[0].causes if findings else {})
    shares = ", ".join(f"{name} {count}" for name, count in named.most_common())
    print(f"| {cause or 'nothing'} | {shares} | {causes[cause]} of {causes.total()} |", flush=True)
