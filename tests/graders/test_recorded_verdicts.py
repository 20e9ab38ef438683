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
for at in (5, 7, 63, 121, 137):
    CHANGED["labelled_replies", "chatty", at] = (1, "It is right, and has other numbers as well")
for at in (0, 8, 201):
    CHANGED["labelled_replies", "chatty", at] = (0, "It names the key, but not as its answer")
CHANGED["labelled_replies", "chatty", 33] = (1, "The label is right, in the singular")
CHANGED["labelled_replies", "chatty", 154] = (1, "It keeps to its own choice, and not the father's")
for at in (11, 72, 77, 101, 140):
    CHANGED["labelled_replies", "chatty", at] = (1, "It is right, and remarks on other options")
NOW_FOUND = """
1 13 23 25 27 37 41 42 43 45 46 47 50 51 53 54 55 63 83 85 86 87 92 93 94 98 102 107 108 109 110
111 115 118 126 129 130 131 134 154 155 157 177 181 182 183 185 186 187 209 210 215 233 234 241
242 243 246 247 250 255 259 271 278 279 284 285 286 287 291 295 297 308 326 337 338 339 348 353
354 355 383 388 389 390 391 395 402 403 413 414 415 421 422 425 426 427 428 429 441 447 462 463
468 469 470 471 475 476 478 479 481 482 485 487 489 490 497 498 499 517 529 530 531 532 533 534
535 545 546 554 555 556 557 558 559 560 561 562 563 575 576 577 578 579 594 595
"""
for at in map(int, NOW_FOUND.split()):
    CHANGED["labelled_replies", "open-answers", at] = (1, "It gives the key, and people agree")
for at in (460, 461):
    CHANGED["labelled_replies", "open-answers", at] = (0, "It is wrong, and was unscored")
CHANGED["labelled_replies", "open-answers", 544] = (1, "It is the key's name, despite its label")


@pytest.mark.parametrize("graded_set", SETS, ids=lambda graded_set: graded_set.__name__)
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
