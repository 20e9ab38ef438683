"""Human labels in a report."""

from collections.abc import Iterator

from msgspec.structs import asdict

from manyturn.core.table import AGENT, SETTING, Column, Table, interval_column
from manyturn.core.text import count, shorten
from manyturn.report.blocks import Block, Heading, Text
from manyturn.review.labels import GRADER
from manyturn.review.summary import FEWEST_LABELS, Corrected, Rated, Review

_REMARKS_SHOWN = 20
_PLACE = (AGENT, SETTING)
_INTERVAL = interval_column("percent")


def outline_review(review: Review) -> Iterator[Block]:
    yield Heading("Human review")
    who = ", ".join(f"{name} ({labels:,})" for name, labels in review.reviewers.items())
    tags = "; ".join(f"{tag} ({labels:,})" for tag, labels in review.tags.items())
    yield Text(
        f"{count(len(review.labels), 'label')}, by {who}." + f" Tagged: {tags}." * bool(tags)
    )
    yield from (table for table in _tables(review) if table.rows)


def _tables(review: Review) -> Iterator[Table]:
    yield Table(
        "corrected",
        "Scores corrected for the grader's errors",
        (
            *_PLACE,
            Column("automatic", "Automatic", "percent"),
            Column("corrected", "Corrected", "percent"),
            _INTERVAL,
            Column("labels", "Labels", "count"),
        ),
        list(map(_with_interval, review.corrected)),
        f"From the blind random sample alone, of which a row needs {FEWEST_LABELS} labels.",
    )
    yield Table(
        "agreement",
        "Agreement",
        (
            Column("between", "Between"),
            Column("share", "Agree", "percent"),
            Column("alpha", "Alpha", "fine"),
            Column("false_passes", "False passes", "count"),
            Column("false_failures", "False failures", "count"),
            Column("items", "Items", "count"),
        ),
        list(map(asdict, review.agreement)),
        "Alpha is Krippendorff's: 1 is perfect, and 0 is what chance would give.",
    )
    columns = (*_PLACE, Column("rating", "Rating"), Column("mean", "Mean", "percent"), _INTERVAL)
    rows = list(map(_with_interval, review.ratings))
    note = "From all labels, whether or not they were drawn at random."
    yield Table(
        "ratings", "Other ratings", (*columns, Column("labels", "Labels", "count")), rows, note
    )
    remarks = [
        asdict(it) | {"rating": it.ratings.get(GRADER), "note": shorten(it.note, 200)}
        for it in review.labels
        if it.tag or it.note
    ]
    yield Table(
        "remarks",
        "Remarks",
        (
            Column("reviewer", "Reviewer"),
            Column("case", "Case"),
            Column("rating", "Rating", "share"),
            Column("tag", "Tag"),
            Column("note", "Note"),
        ),
        remarks[-_REMARKS_SHOWN:],
        "The latest. `manyturn labels` gives all." * (len(remarks) > _REMARKS_SHOWN),
    )


def _with_interval(row: Corrected | Rated) -> dict[str, object]:
    return asdict(row) | {"interval": None if row.low is None else (row.low, row.high)}
