"""No recorded reply changes its score unnoticed. `recorded_scores.jsonl` holds a release's."""

import json
from pathlib import Path

import pytest

from support.verdicts import SETS, scores_of

LINES = Path(__file__).with_name("recorded_scores.jsonl").read_text().splitlines()
RELEASED = {line["set"]: line["scores"] for line in map(json.loads, LINES)}

# (set, list, position): (the new score, why it is right)
CHANGED = {}


@pytest.mark.parametrize("graded_set", SETS, ids=lambda it: it.__name__)
def test_every_recorded_reply_keeps_its_score_unless_listed(graded_set, samples, tmp_path):
    name = graded_set.__name__
    now = scores_of(graded_set, samples, tmp_path)
    changed = {
        (name, part, position): new
        for part, released in RELEASED[name].items()
        for position, (old, new) in enumerate(zip(released, now[part], strict=True))
        if old != new
    }
    assert changed == {key: score for key, (score, _) in CHANGED.items() if key[0] == name}
