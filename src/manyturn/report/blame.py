"""A memory system's diagnosis in a few plain sentences, with one miss as an example."""

import math
from collections.abc import Iterator

from manyturn.core.table import Column, Table, group_by
from manyturn.core.text import count, shorten
from manyturn.diagnosis.blame import LEFT_OUT, Blame, MemoryFinding, Miss
from manyturn.report.blocks import Block, Heading, Note, Text
from manyturn.suites.pools import listed

_MEANINGS: dict[Blame, str] = {
    "storing": "The answer is lost on the way in: it is not in the memory. Look at `add`.",
    "retrieving": "The answer is in the memory, and does not reach the prompt. Look at `search`, "
    "or give the policy a larger size.",
    "reading": "The memory is not at fault: the model answers wrongly with the evidence before it.",
    "storing-or-retrieving": "The answer does not reach the prompt. Storing and retrieving cannot "
    "be told apart, since the policy has no `memories()` to list what it holds.",
    "unclear": "The model answers rightly from the evidence, but storing, retrieving and reading "
    "cannot be told apart. The agent keeps its own history, or an experiment has no score.",
}
_SHOWN = 160


def outline_memory_finding(finding: MemoryFinding) -> Iterator[Block]:
    misses = finding.misses
    yield Heading(f"{finding.agent}: {finding.cause}")
    yield Text(_MEANINGS[finding.cause])
    shares = listed([f"{cause} ({times:,})" for cause, times in finding.causes.items()])
    yield Text(
        f"It missed {finding.failures:,} of {count(finding.questions, 'question')}. "
        f"The experiments point to {shares}."
    )
    columns = [Column("task", "Task")]
    columns += (Column(cause, cause.capitalize(), "count") for cause in finding.causes)
    rows = [
        {"task": task, **{name: [m.cause for m in own].count(name) for name in finding.causes}}
        for task, own in group_by(misses, lambda miss: miss.task).items()
    ]
    yield Table("causes", "", columns, rows)
    typical = (miss for miss in misses if miss.cause == finding.cause)
    yield _example(min(typical, key=lambda miss: len(miss.evidence) or math.inf))
    if rest := finding.failures - len(misses):
        yield Note(
            f"{count(rest, 'miss is', 'misses are')} beyond --limit, or left out for {LEFT_OUT}."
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
        {"part": "" if at else part, "text": shorten(" ".join(text.split()), _SHOWN)}
        for part, texts in parts.items()
        if texts is not None
        for at, text in enumerate(texts[:3] or ["(nothing)"])
    ]
    columns = (Column("part", "For example"), Column("text", miss.case))
    return Table("example", "", columns, rows, miss.why)
