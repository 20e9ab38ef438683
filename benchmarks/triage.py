"""The precision and recall of triage's rules, on recorded tau runs against their rewards.

Usage: python benchmarks/triage.py FOLDER, where FOLDER holds tau's logs. The rules are given
only the turns, with no score.
"""

import sys
import tempfile

import manyturn
from manyturn.stats.intervals import clustered, mean_interval
from manyturn.store import database
from manyturn.store.reader import Reader
from manyturn.triaging.signs import RULES, Conversation, signs_in


def share(outcomes: list[tuple[str, bool]]) -> str:
    """The share that is true, with the trials of one task as one cluster."""
    if not outcomes:
        return "–"
    return "{:.0%} ({:.0%} to {:.0%})".format(*mean_interval(clustered(outcomes)))


with (
    tempfile.TemporaryDirectory() as folder,
    database.reading(manyturn.import_logs(sys.argv[1], folder).path) as connection,
):
    store = Reader(connection)
    runs = [
        (score.case, score.value < 1, signs_in(Conversation(store.transcript(state.job.id).turns)))
        for state, (score,) in store.scored_jobs()
        if score.value is not None
    ]

print(f"{sum(failed for _, failed, _ in runs)} of {len(runs)} runs have a reward below 1.\n")
print("| Rule | Flagged | Of those, failed | Precision | Recall |\n|---|--:|--:|--:|--:|")
for title, names in {**{f"`{name}`": {name} for name in RULES}, "Any": set(RULES)}.items():
    flagged = [(case, failed) for case, failed, signs in runs if names & signs.keys()]
    found = [(case, bool(names & signs.keys())) for case, failed, signs in runs if failed]
    hits = sum(failed for _, failed in flagged)
    print(f"| {title} | {len(flagged)} | {hits} | {share(flagged)} | {share(found)} |")
