"""The names of the settings, and of their variants."""

import re

from manyturn.core.errors import InputError, unknown
from manyturn.suites.dialogues.dialogue import GOLD, MULTI, SINGLE

SETTINGS = (SINGLE, MULTI, GOLD, "labels", "front", "between")
LABELS_IN_THE_PAPER = {
    "gold": "labels@true",
    "dgc": "labels@diverse",
    "sgc": "labels@same",
    "rc": "labels@wrong",
}
DISTRACTIONS_IN_THE_PAPER = (1, 3, 6)
MOST_DISTRACTIONS = 20


def expand(setting: str) -> list[str]:
    """An ablation's bare name stands for each of the paper's variants."""
    name, at, variant = setting.partition("@")
    if name not in SETTINGS or (at and name in (SINGLE, MULTI, GOLD)):
        raise unknown("setting", setting, SETTINGS)
    if name == "labels":
        known = list(LABELS_IN_THE_PAPER.values())
        label = LABELS_IN_THE_PAPER.get(variant, setting)
        if at and label not in known:
            raise unknown("setting", setting, known)
        return [label] if at else known
    if name in ("front", "between"):
        if at and not (re.fullmatch("[1-9][0-9]?", variant) and int(variant) <= MOST_DISTRACTIONS):
            raise InputError(
                f"In {setting!r}, give from 1 to {MOST_DISTRACTIONS} turns, as in {name}@3."
            )
        return [setting] if at else [f"{name}@{turns}" for turns in DISTRACTIONS_IN_THE_PAPER]
    return [name]
