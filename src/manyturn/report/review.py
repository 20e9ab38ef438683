"""The report's section on human labels."""

from collections.abc import Iterator

from msgspec.structs import asdict

from manyturn.core.table import AGENT, SETTING, Column, Table, interval_column
from manyturn.core.text import count, shorten
from manyturn.report.blocks import Block, Heading, Note, Text, cell, with_interval
from manyturn.report.phrases import at_turn
from manyturn.review.labels import GRADER, USER
from manyturn.review.summary import FEWEST_LABELS, Agreed, Review

_ROWS_SHOWN = 20
_LABELS = Column("labels", "Labels", "count")
_INTERVAL = interval_column("percent")


def outline_review(review: Review) -> Iterator[Block]:
    yield Heading("Human review")
    yield from outline_figures(review)
    yield from (table for table in (_disagreements(review), _remarks(review)) if table.rows)


def outline_figures(review: Review) -> Iterator[Block]:
    """What the labels come to, in sentences and then in tables."""
    names = {USER: "the users who rated their own conversations"}
    who = ", ".join(
        names.get(name, name) + f" ({labels:,})" * (len(review.reviewers) > 1 or name != USER)
        for name, labels in review.reviewers.items()
    )
    tags = "; ".join(f"{tag} ({labels:,})" for tag, labels in review.tags.items())
    tagged = f" Tagged: {tags}." if tags else ""
    yield Text(f"{count(len(review.labels), 'label')}, by {who}.{tagged}")
    yield from (Text(_in_words(row)) for row in review.agreement if row.false_passes is not None)
    yield from _doubts(review)
    tables = (_corrected(review), _agreement(review), _other_ratings(review))
    yield from (table for table in tables if table.rows)


def _in_words(row: Agreed) -> str:
    people = row.between.partition(" ")[0]
    passes, failures = row.false_passes or 0, row.false_failures or 0
    text = f"The grader agrees with {people} on {row.items - passes - failures:,} of "
    text += f"{count(row.items, 'score')}."
    if passes or failures:
        text += f" It passed {passes:,} that they failed, and failed {failures:,} that they passed."
    if row.split:
        text += f" That leaves out {count(row.split, 'score')} on which they were evenly split."
    return text


def _doubts(review: Review) -> Iterator[Note]:
    if skipped := sum(row.skipped for row in review.corrected):
        yield Note(
            f"Reviewers skipped {count(skipped, 'score')} of the random sample. If they skipped "
            "the hard ones, the corrected scores are biased."
        )
    if revised := sum(row.revised for row in review.corrected):
        yield Note(
            f"Reviewers changed {count(revised, 'blind rating')} with the grader's verdict in "
            "view. If it swayed them, the corrected scores are biased towards the grader."
        )


def _corrected(review: Review) -> Table:
    scores = (Column(name, name.capitalize(), "percent") for name in ("automatic", "corrected"))
    columns = (AGENT, SETTING, *scores, _INTERVAL, _LABELS)
    rows = list(map(with_interval, review.corrected))
    note = (
        "Automatic is the grader's score. Corrected estimates the score that reviewers would give "
        f"if they rated everything. It needs {FEWEST_LABELS} labels from the blind random sample."
    )
    return Table("corrected", "Scores corrected for the grader's errors", columns, rows, note)


def _agreement(review: Review) -> Table:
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
    return Table("agreement", "Agreement", columns, list(map(asdict, review.agreement)), note)


def _other_ratings(review: Review) -> Table:
    mean = Column("mean", "Mean", "percent")
    columns = (AGENT, SETTING, Column("rating", "Rating"), mean, _INTERVAL, _LABELS)
    note = "From all labels, whether or not they were drawn at random."
    if any(row.rating == USER for row in review.ratings):
        note += (
            f" The rating “{USER}” is the one that users gave their own conversations: a "
            "thumbs-up counts 100%, and a thumbs-down 0%."
        )
    rows = list(map(with_interval, review.ratings))
    return Table("ratings", "Other ratings", columns, rows, note)


def _disagreements(review: Review) -> Table:
    columns = (
        Column("case", "Case"),
        Column("kind", "Disagreement"),
        Column("score", "Grader", "share"),
        Column("ratings", "People"),
        Column("conversation", "Conversation"),
    )
    rows = [
        asdict(found)
        | {"case": at_turn(found.case, found.turn), "ratings": _by_name(found.ratings)}
        for found in review.disagreements[:_ROWS_SHOWN]
    ]
    total = len(review.disagreements)
    note = f"The first {len(rows)} of {total:,}. `manyturn view` lists all." * (total > len(rows))
    return Table("disagreements", "Disagreements", columns, rows, note)


def _remarks(review: Review) -> Table:
    columns = (
        Column("reviewer", "Reviewer"),
        Column("case", "Case"),
        Column("rating", "Rating", "share"),
        Column("tag", "Tag"),
        Column("note", "Note"),
    )
    remarked = (label for label in review.labels if label.tag or label.note)
    rows = [
        asdict(label)
        | {
            "case": at_turn(label.case, label.turn),
            "rating": label.ratings.get(GRADER),
            "note": shorten(label.note, 200),
        }
        for label in sorted(remarked, key=lambda label: label.time)
    ]
    note = "The latest. `manyturn labels` gives all." if len(rows) > _ROWS_SHOWN else ""
    return Table("remarks", "Remarks", columns, rows[-_ROWS_SHOWN:], note)


def _by_name(ratings: dict[str, float]) -> str:
    return ", ".join(f"{name} {cell(rating, 'share')}" for name, rating in ratings.items())
