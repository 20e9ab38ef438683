"""An experiment is the edits that the run stores for it, and every reader pairs scores alike."""

import json
import shutil
from pathlib import Path

import manyturn

from support.faults import faulty
from support.minds import write_sums
from support.runs import query


def lost_run(agent, out, **options):
    data = write_sums(Path("sums.json"), 1)
    return manyturn.run(
        "sharded", agent=agent, data=data, settings="full,sharded", out=out, **options
    )


def test_each_experiment_is_stored_as_edits_and_played_from_them(out):
    agent = faulty("fragmentation", slip=0)
    manyturn.diagnose(lost_run(agent, out), agent=agent, repeats=1)
    stored = dict(query(out, "SELECT name, edits FROM experiments"))
    assert json.loads(stored["concat"]) == [
        {"edit": "end-after", "turn": 3},
        {"edit": "ask-again", "turns": [3]},
        {"edit": "drop", "turns": [0, 1, 2]},
        {"edit": "merge", "turns": [0, 1, 2], "into": 3},
    ]

    copy = shutil.copytree(out, out.with_name("copy"))
    edits = [*json.loads(stored["concat"])[:2], {"edit": "drop", "turns": [0, 2]}]
    query(copy, f"UPDATE experiments SET edits = '{json.dumps(edits)}' WHERE name = 'concat'")
    agent.calls.clear()
    manyturn.diagnose(copy, agent=agent, repeats=2)
    *_, sharded = manyturn.open_run(out).conversations()
    said = [message["content"] for message in sharded["messages"] if message["role"] == "user"]
    shown = [
        [message["content"] for message in call if message["role"] == "user"]
        for call in agent.calls
    ]
    assert [said[1], said[3]] in shown


def test_a_repeat_whose_baseline_is_unscored_is_paired_with_another_repeats(out):
    agent = faulty("fragmentation", slip=0)
    run = lost_run(agent, out, repeats=2)
    second = "SELECT id FROM jobs WHERE setting = 'full' AND repeat = 2"
    query(out, f"UPDATE scores SET value = NULL WHERE job IN ({second})")
    (finding,) = manyturn.diagnose(run, agent=agent, repeats=1).findings
    assert (run.report().gaps[0].difference, finding.failures) == (-1, 2)
