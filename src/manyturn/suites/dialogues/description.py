"""The suite in plain words, for reports."""

from manyturn.core.description import Description

_AFTER_LABELS = "when a document to classify follows others"

DESCRIPTION = Description(
    tests="In each dialogue, later requests depend on earlier turns, such as a rule that was set "
    "at the start. Each request is asked within the dialogue, and also alone with all that it "
    "needs. A drop in the score comes from the conversation.",
    scoring="Each reply is scored by itself, from 0% to 100%. A score is their mean.",
    case="dialogue",
    related="dialogues about one document",
    turn="scored turn",
    paper="MT-Eval (arXiv 2401.16745)",
    settings={
        "single": "when each request comes alone, in one message with all that it needs",
        "multi": "when the same requests come as turns of one dialogue",
        "gold": "when its earlier replies in the dialogue are replaced by right ones",
        "labels@true": f"{_AFTER_LABELS} that were labelled rightly",
        "labels@diverse": f"{_AFTER_LABELS} of other classes",
        "labels@same": f"{_AFTER_LABELS} that are all of one other class",
        "labels@wrong": f"{_AFTER_LABELS} that were labelled wrongly",
        "front@1": "when an irrelevant turn comes before the dialogue",
        "front@{}": "when {} irrelevant turns come before the dialogue",
        "between@1": "when an irrelevant turn follows the dialogue's opening",
        "between@{}": "when {} irrelevant turns follow the dialogue's opening",
    },
    tasks={
        "recollection": "keep to an instruction from the first turn",
        "expansion": "do several tasks on a document that was shown once",
        "refinement": "revise an answer as instructions pile up",
        "follow-up": "answer questions that build on the last answer",
        "mt-bench": "answer MT-Bench's two-turn questions",
    },
)
