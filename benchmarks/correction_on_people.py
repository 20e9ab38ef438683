"""The corrected score on MTRAG, with its real judges and raters. It needs MANYTURN_SAMPLES."""

import os
import sys
from pathlib import Path
from random import Random
from statistics import fmean, median

from manyturn.core.table import group_by
from manyturn.files.records import read_records
from manyturn.stats.agreement import corrected_mean, grader_errors
from manyturn.stats.intervals import clustered, mean_interval

TRIALS = int(sys.argv[1]) if sys.argv[1:] else 1000
JUDGES = (("rl_f", "faithfulness"), ("rb_llm", "completeness"), ("rb_llm", "appropriateness"))


def rated(records, judge, scale):
    """Each reply's conversation, the judge's score, and the raters' mean on a scale of 0 to 1."""
    for record in records:
        ratings = [own[scale] for own in record["ratings"].values() if own.get(scale)]
        if ratings and record["scores"].get(judge) is not None:
            yield record["conversation_id"], record["scores"][judge], (fmean(ratings) - 1) / 3


def trial(seed, conversations, labels):
    """The intervals of a run whose conversations are drawn anew: corrected, judge and labels."""
    random = Random(seed)
    drawn = enumerate(random.choices(conversations, k=len(conversations)))
    run = [(number, score, label) for number, own in drawn for _, score, label in own]
    graded, sample = [row[:2] for row in run], random.sample(run, labels)
    by_labels = mean_interval(clustered((number, label) for number, _, label in sample))
    return corrected_mean(graded, sample), mean_interval(clustered(graded)), by_labels


path = Path(os.environ["MANYTURN_SAMPLES"], "judged/mtrag.jsonl.gz")
records = [record for record, _ in read_records(path)]
print("| Judge | Raters' scale | Sensitivity | Specificity | Judge alone ", end="")
print("| Corrected, 30 labels | 100 labels | Width |\n|---|---|--:|--:|--:|--:|--:|--:|")
for judge, scale in JUDGES:
    rows = list(rated(records, judge, scale))
    truth, errors = fmean(row[2] for row in rows), grader_errors([row[1:] for row in rows])
    conversations = list(group_by(rows, lambda row: row[0]).values())
    few, many = ([trial(seed, conversations, n) for seed in range(TRIALS)] for n in (30, 100))
    intervals = [[each[1] for each in many], *([each[0] for each in own] for own in (few, many))]
    covered = [fmean(low <= truth <= high for _, low, high in own) for own in intervals]
    width = median((ours.high - ours.low) / (alone.high - alone.low) for ours, _, alone in many)
    shares = " | ".join(f"{share:.1%}" for share in (*errors[2:], *covered))
    print(f"| `{judge}` | {scale} | {shares} | {width:.2f} |", flush=True)
