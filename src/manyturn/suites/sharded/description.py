"""The suite in plain words, for reports."""

from manyturn.core.description import Description

DESCRIPTION = Description(
    tests="Each problem is given whole in one message, and also split into pieces (shards) that "
    "the user reveals one turn at a time. The facts are the same, so a drop in the score comes "
    "from the conversation.",
    scoring="A score is the mean over problems, each of which earns from 0% to 100%.",
    case="problem",
    paper="LLMs Get Lost in Multi-Turn Conversation (arXiv 2505.06120)",
    settings={
        "full": "when the whole problem comes in one message",
        "concat": "when the pieces come as a list in one message",
        "shuffle-concat": "when the pieces come as a shuffled list in one message",
        "sharded": "when the same facts come one turn at a time",
        "recap": "when the facts come one turn at a time, and a last turn repeats them all",
        "snowball": "when each turn adds one fact and repeats all the earlier ones",
        "gradual@1": "when all the facts come in one turn",
        "gradual@{}": "when the facts are spread over {} turns",
    },
    tasks={
        "math": "solve a word problem in arithmetic",
        "record": "build a JSON object from a few facts",
        "code": "write a Python function that passes tests",
        "database": "write an SQL query",
        "actions": "write the right calls to an API",
        "data2text": "describe a table in a sentence (scored by likeness to a reference)",
        "summary": "summarise documents (scored by coverage and citations)",
        "translation": "translate a German text into English (scored by likeness to a reference)",
        "question": "answer a question",
    },
)
