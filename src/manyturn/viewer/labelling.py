"""What human labels add to the pages that read a run."""

from collections.abc import Sequence
from pathlib import Path

from manyturn.report.blocks import Block
from manyturn.report.review import outline_review
from manyturn.review import labels, regressions
from manyturn.review.summary import review_of
from manyturn.store.reader import Entry, Reader


def for_overview(folder: Path, store: Reader, entries: Sequence[Entry]) -> list[Block]:
    """The overview's section on human review: a heading, then its blocks. Empty with no labels."""
    review = review_of(entries, labels.read_labels(folder, store))
    return list(outline_review(review)) if review else []


def for_conversation(folder: Path, store: Reader, entry: Entry | None) -> dict[str, object]:
    """The values that `labelling.html` needs on a conversation's page."""
    saved = labels.read_labels(folder, store)
    return {
        "labels": [label for label in saved if entry and labels.concerns(label, entry)],
        "tags": labels.TAGS,
        "qualities": labels.QUALITIES,
        "checks": regressions.CHECKS,
    }
