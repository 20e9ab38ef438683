"""What the rating reader makes of recorded MT-Bench verdicts. It needs MANYTURN_SAMPLES."""

import os
from collections import Counter
from pathlib import Path

from manyturn.files.records import read_records
from manyturn.graders.ratings import read_rating

SAMPLES = Path(os.environ["MANYTURN_SAMPLES"], "dialogues/mt-bench")
NOT_FOUND = -1


def outcome(text: str, recorded: float) -> str:
    rating = read_rating(text)
    if rating is None:
        return "unscored by both" if recorded == NOT_FOUND else "unscored, though recorded"
    if recorded == NOT_FOUND:
        return "recovered"
    return "as recorded" if rating.score == recorded else "different"


for file in sorted(SAMPLES.glob("judgements_*.jsonl")):
    outcomes = Counter(
        outcome(record["judgment"], record["score"]) for record, _ in read_records(file)
    )
    print(f"{file.name}: {', '.join(f'{n} {name}' for name, n in outcomes.most_common())}")
