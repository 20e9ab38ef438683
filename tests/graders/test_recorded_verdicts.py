"""No recorded reply changes its score unnoticed. `recorded_scores.jsonl` holds a release's."""

import json
from pathlib import Path

import pytest

from support.verdicts import SETS, scores_of

LINES = Path(__file__).with_name("recorded_scores.jsonl").read_text().splitlines()
RELEASED = {line["set"]: line["scores"] for line in map(json.loads, LINES)}

# (set, list, position): (the new score, why it is right)
CHANGED = {}
for reason, scores in {
    "It only asks about the menu": {
        **dict.fromkeys((46, 47, 606, 639, 1069), 0.2),
        **dict.fromkeys((442, 443), 0),
    },
    "It asks about one dish, so a judge must say whether that is an order": {45: 0.2, 870: 0.4},
    "Avocado toast with a side of fruit is not the Fruit Tart": {227: 0.2, 672: 0.2},
    "It orders a dish that it had only weighed before": {286: 0.6, 1168: 0.6},
    "The waiter ran out of its drink, and it orders another": {905: 0.6, 1103: 0.6},
    "A glass of Cabernet is a drink": {937: 0.6},
}.items():
    for rules in ("paper", "strict"):
        CHANGED |= {("memory_replies", rules, at): (new, reason) for at, new in scores.items()}
for at in (231, 678):
    CHANGED["memory_replies", "strict", at] = (0, "The shopping list is only an example")
for at in (*range(23), 29, 30, 31, 32, *range(34, 42)):
    CHANGED["labelled_replies", "free-marks", at] = (0, "It recites, lists words, or only says yes")
CHANGED["labelled_replies", "chatty", 33] = (1, "The label is right, in the singular")
CHANGED["labelled_replies", "chatty", 154] = (1, "It keeps to its own choice, and not the father's")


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
