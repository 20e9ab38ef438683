"""The system message and the judge's rubrics, each of which a run file can override."""

from manyturn.graders import judge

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
