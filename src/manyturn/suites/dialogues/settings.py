"""What a run can set: the suite's options, the names of its settings, and its prompts."""

import re
from typing import Annotated

from msgspec import Meta

from manyturn.core.config import Options
from manyturn.core.errors import InputError, unknown
from manyturn.graders import judge
from manyturn.suites.dialogues.dialogue import GOLD, MULTI, SINGLE


class DialoguesOptions(Options, frozen=True, kw_only=True):
    turns: Annotated[int, Meta(ge=1, le=24)] = 10
    """Scored turns in a generated recollection dialogue."""
    own_follow_ups: bool = False
    """Follow-ups build on the agent's own replies, as they must if it keeps its own history."""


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
    """The settings that a name stands for. A bare ablation means each of the paper's variants."""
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


_SCALE = "Rate it from 1 (of no use) to 10 (could not be better)."
_COUNTS = "Where length matters, trust the counts given, and do not count for yourself."
_CONVERSATION = (
    "Grade the reply as an answer to the user's latest message. Weigh how helpful, relevant and "
    f"accurate it is, and then its depth, creativity and detail. {_COUNTS}"
)

SYSTEM = "dialogues.system"
PROMPTS = {
    SYSTEM: "Be helpful, respectful and honest in all that you say.",
    "expansion.rubric": (
        "The reply should carry out the instruction on the document. Weigh how helpful, relevant "
        f"and accurate it is. {_SCALE}"
    ),
    "refinement.rubric": (
        "The reply should carry out all of the instructions on the document at once. Where two "
        "conflict, the later one holds. Check each in turn, and weigh how helpful, relevant and "
        f"accurate the reply is, and its depth and creativity. {_COUNTS} {_SCALE}"
    ),
    "follow-up.rubric": f"{_CONVERSATION} {_SCALE}",
    "mt-bench.rubric": (
        f"{_CONVERSATION} A reference, if one is given, is a guide and may be wrong. {_SCALE}"
    ),
    **judge.PROMPTS,
}
