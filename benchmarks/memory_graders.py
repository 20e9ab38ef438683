"""How often the memory suite's rules give the published score. Needs MANYTURN_SAMPLES."""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.recorded import disputed, read_recorded, rescored


def same(first: float, second: float) -> bool:
    return abs(first - second) <= 0.011


def main() -> None:
    samples = Path(os.environ["MANYTURN_SAMPLES"])
    records, labels = read_recorded(samples), disputed(samples, "A", "B")
    listed = disputed(samples, "A", "B", "C", "D")
    with tempfile.TemporaryDirectory() as folder:
        scores = rescored(records, Path(folder))
    counts: dict[str, Counter[str]] = {}
    for name, record in records.items():
        paper, strict = (scores[rules][name]["value"] for rules in ("paper", "strict"))
        counts.setdefault(record["scenario"], Counter()).update(
            {
                "records": 1,
                "paper agrees": same(paper, record["score"]),
                "strict agrees": same(strict, record["score"]),
                "undisputed changed": name not in listed and not same(strict, record["score"]),
                "rules differ outside A and B": name not in labels and not same(paper, strict),
            }
        )
    for scenario, counted in sorted(counts.items()):
        print(f"{scenario:22}", ", ".join(f"{n:d} {what}" for what, n in counted.items()))
    sided = sum(
        same(scores["strict"][name]["value"], float(label[1])) for name, label in labels.items()
    )
    print(f"The default rules side with {sided} of {len(labels)} disputes.")


main()
