"""A memory system's diagnosis in a few plain sentences, with one miss as an example."""

import math
from collections.abc import Iterator

from manyturn.core.table import Column, Table, group_by
from manyturn.core.text import count, listed, shorten
from manyturn.diagnosis.blame import LEFT_OUT, Blame, MemoryFinding, Miss
from manyturn.report.blocks import Block, Heading, Note, Text

_MEANINGS: dict[Blame, str] = {
    "storing": "The memory system never stored the answer: it dropped the turn, or kept too little "
    "of it. Look at its `add` method.",
    "retrieving": "The memory system holds the answer, but its search does not bring it to the "
    "model. Look at its `search` method, or give the policy a larger size.",
    "reading": "The model answers wrongly even when it is shown the turns that hold the answer.",
    "storing-or-retrieving": "The answer does not reach the model. Either it was never stored, or "
    "the search does not find it.",
    "unclear": "The model answers rightly when it is shown the turns that hold the answer. Where "
    "the answer gets lost cannot be told, since the agent keeps its own history or an experiment "
    "has no score.",
}
_SHOWN = 160


def meaning(finding: MemoryFinding) -> str:
    """What went wrong, and where to look. With several causes, it gives each one's share."""
    sentences = []
    for cause in sorted(finding.causes, key=lambda cause: cause != finding.cause):
        text = _MEANINGS[cause]
        if len(finding.causes) > 1:
            share = f"In {finding.causes[cause]:,} of {len(finding.misses):,} misses"
            text = f"{share}, {text[0].lower()}{text[1:]}"
        sentences.append(text)
    return " ".join(sentences)


def typical_misses(finding: MemoryFinding) -> list[Miss]:
    """The misses that have the finding's cause. If any of them recur, only those."""
    misses = [miss for miss in finding.misses if miss.cause == finding.cause]
    return [miss for miss in misses if miss.recurs] or misses


def outline_memory_finding(finding: MemoryFinding) -> Iterator[Block]:
    misses = finding.misses
    yield Heading(f"Why {finding.agent} misses questions: {finding.cause}")
    yield Text(meaning(finding), "Cause")
    yield Text(
        f"It missed {finding.failures:,} of {count(finding.questions, 'question')}. For "
        f"{len(misses):,} of those, the turns that hold the answer (the evidence) were looked for "
        "in what the memory stored, and in what it returned to the model.",
        "What was tested",
    )
    shares = [f"{cause} in {count(n, 'miss', 'misses')}" for cause, n in finding.causes.items()]
    yield Text(f"The step that failed was {listed(shares)}.", "Result")
    columns = [Column("task", "Task")]
    columns += (Column(cause, cause.capitalize(), "count") for cause in finding.causes)
    rows = [
        {"task": task, **{name: [m.cause for m in own].count(name) for name in finding.causes}}
        for task, own in group_by(misses, lambda miss: miss.task).items()
    ]
    yield Table("causes", "", columns, rows)
    yield _example(min(typical_misses(finding), key=lambda miss: len(miss.evidence) or math.inf))
    unlisted = next((miss for miss in misses if miss.cause == "storing-or-retrieving"), None)
    if unlisted and unlisted.cause != finding.cause:
        yield Note(f"In {unlisted.case}: {unlisted.why}")
    if rest := finding.failures - len(misses):
        yield Note(
            f"{count(rest, 'miss was', 'misses were')} not examined, because of --limit, or for "
            f"{LEFT_OUT}."
        )
    if chance := sum(not miss.recurs for miss in misses):
        yield Note(f"{chance:,} passed when asked again with the same prompt.")
    if unsure := sum(miss.unsure for miss in misses):
        cure = "Rescore with a judge, and diagnose again."
        yield Note(f"In {unsure:,}, no rule could tell if the reply was right. {cure}", True)


def _example(miss: Miss) -> Table:
    parts = {
        "Question": [miss.question],
        "Reply": [miss.reply],
        "Evidence": miss.evidence,
        "Stored": miss.stored,
        "Returned": miss.returned,
    }
    rows = [
        {"part": "" if at else part, "text": shorten(text, _SHOWN)}
        for part, texts in parts.items()
        if texts is not None
        for at, text in enumerate(texts[:4] or ["(nothing)"])
    ]
    columns = (Column("part", "For example"), Column("text", miss.case))
    return Table("example", "", columns, rows, miss.why)
