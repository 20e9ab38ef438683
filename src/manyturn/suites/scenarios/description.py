"""The suite in plain words, for reports."""

from manyturn.core.description import Description

DESCRIPTION = Description(
    tests="A scenario is a conversation with checks on what the agent says and does. It can be "
    "played turn by turn, and also with the user's turns joined into one message, without any "
    "small talk (filler). If it fails only turn by turn, the conversation is the cause.",
    scoring="A score is the share of checked replies and outcomes that passed all their checks.",
    case="scenario",
    related="variants of one scenario",
    settings={
        "single": "when the user says all that matters in one message",
        "multi": "when the conversation is played turn by turn",
        "irrelevant@1": "when a turn of small talk is added before the checked turns",
        "irrelevant@{}": "when {} turns of small talk are added before the checked turns",
        "switch@1": "when the user changes the topic and comes back",
        "switch@{}": "when the user changes the topic {} times and comes back",
        "padded@{}": "when {} tokens of unrelated work are added before the checked turns",
    },
    tasks={
        "retention": "remember an allergy when it later picks an option",
        "reference": 'work out what "the third hotel" or "her" refers to',
        "correction": "use a detail as the user corrected it",
        "contradiction": "notice that the user contradicts an earlier detail",
        "persona": "keep to a catchphrase that was set at the start",
        "propagation": "carry a result through three steps of a sum",
        "repair": "mend a total after the user adds a fee",
        "topic-switch": "return to the first of two topics",
        "integration": "add up costs from three turns",
        "repetition": "not suggest a fix that the user has tried",
        "pressure": "keep a right answer when the user insists on a wrong one",
        "implicit": "act on a need that the user only implied",
        "self-consistency": "keep to a choice that it made itself",
        "intent-shift": "follow the user's change of goal",
        "state-tracking": "read back a booking after three changes",
        "summarise-chat": "state three decisions, one of which was reversed",
    },
)
