"""The report's section on human labels."""

from collections.abc import Iterator

from msgspec.structs import asdict

from manyturn.core.table import AGENT, SETTING, Column, Table, interval_column
from manyturn.core.text import count, shorten
from manyturn.report.blocks import Block, Heading, Text, with_interval
from manyturn.review.labels import GRADER
from manyturn.review.summary import FEWEST_LABELS, Review

_REMARKS_SHOWN = 20
_LABELS = Column("labels", "Labels", "count")
_INTERVAL = interval_column("percent")


def outline_review(review: Review) -> Iterator[Block]:
    yield Heading("Human review")
    who = ", ".join(f"{name} ({labels:,})" for name, labels in review.reviewers.items())
    tags = "; ".join(f"{tag} ({labels:,})" for tag, labels in review.tags.items())
    tagged = f" Tagged: {tags}." if tags else ""
    yield Text(f"{count(len(review.labels), 'label')}, by {who}.{tagged}")
    yield from (table for table in _tables(review) if table.rows)


def _tables(review: Review) -> Iterator[Table]:
    scores = (Column(name, name.capitalize(), "percent") for name in ("automatic", "corrected"))
    columns: tuple[Column, ...] = (AGENT, SETTING, *scores, _INTERVAL, _LABELS)
    rows = list(map(with_interval, review.corrected))
    note = f"From the blind random sample alone, of which a row needs {FEWEST_LABELS} labels."
    yield Table("corrected", "Scores corrected for the grader's errors", columns, rows, note)

    columns = (
        Column("between", "Between"),
        Column("share", "Agree", "percent"),
        Column("alpha", "Alpha", "fine"),
        Column("false_passes", "False passes", "count"),
        Column("false_failures", "False failures", "count"),
        Column("sensitivity", "Sensitivity", "percent"),
        Column("specificity", "Specificity", "percent"),
        Column("items", "Items", "count"),
    )
    note = (
        "Alpha is Krippendorff's: 1 is perfect, and 0 is what chance would give. Sensitivity is "
        "the share of good replies that the grader passed, and specificity the share of bad ones "
        "that it failed."
    )
    yield Table("agreement", "Agreement", columns, list(map(asdict, review.agreement)), note)

    mean = Column("mean", "Mean", "percent")
    columns = (AGENT, SETTING, Column("rating", "Rating"), mean, _INTERVAL, _LABELS)
    note = "From all labels, whether or not they were drawn at random."
    yield Table("ratings", "Other ratings", columns, list(map(with_interval, review.ratings)), note)

    columns = (
        Column("reviewer", "Reviewer"),
        Column("case", "Case"),
        Column("rating", "Rating", "share"),
        Column("tag", "Tag"),
        Column("note", "Note"),
    )
    rows = [
        asdict(label) | {"rating": label.ratings.get(GRADER), "note": shorten(label.note, 200)}
        for label in review.labels
        if label.tag or label.note
    ]
    note = "The latest. `manyturn labels` gives all." if len(rows) > _REMARKS_SHOWN else ""
    yield Table("remarks", "Remarks", columns, rows[-_REMARKS_SHOWN:], note)
