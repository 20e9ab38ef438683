"""A summary of a run's labels: agreement, corrected scores and the reviewers' remarks."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from msgspec import Struct

from manyturn.core.table import collect
from manyturn.review.labels import (
    GRADER,
    QUALITIES,
    USER,
    Label,
    ScoreKey,
    about,
    whole_conversations,
)
from manyturn.stats.agreement import corrected_mean, grader_errors, measure_agreement
from manyturn.stats.intervals import clustered, mean_interval
from manyturn.store.reader import Entry

FEWEST_LABELS = 10


class Agreed(Struct, frozen=True):
    between: str
    items: int
    share: float
    alpha: float | None
    false_passes: int | None = None
    """How many the grader passed and people did not."""
    false_failures: int | None = None
    sensitivity: float | None = None
    """The share that the grader passed, of those that people passed."""
    specificity: float | None = None
    """The share that the grader failed, of those that people failed."""


class Corrected(Struct, frozen=True):
    agent: str
    setting: str
    labels: int
    automatic: float
    corrected: float | None = None
    low: float | None = None
    high: float | None = None


class Rated(Struct, frozen=True):
    agent: str
    setting: str
    rating: str
    labels: int
    mean: float
    low: float
    high: float


class Review(Struct, frozen=True):
    labels: list[Label]
    reviewers: dict[str, int]
    agreement: list[Agreed]
    corrected: list[Corrected]
    ratings: list[Rated]
    tags: dict[str, int]


def review_of(entries: Sequence[Entry], labels: Sequence[Label]) -> Review | None:
    wanted = {label.about for label in labels}
    labelled = {about(entry): entry for entry in entries if about(entry) in wanted}
    whole = whole_conversations(entries, {label.about for label in labels if USER in label.ratings})
    current = (label for label in labels if label.about in labelled or label.about in whole)
    filled = [label for label in current if label.ratings or label.tag or label.note]
    if not filled:
        return None
    sampled = [label for label in filled if label.sampled]
    return Review(
        labels=filled,
        reviewers=dict(Counter(label.reviewer for label in filled)),
        agreement=list(_agreement(filled, whole | labelled, labelled | whole)),
        corrected=list(_corrected(entries, _ratings(sampled, GRADER))),
        ratings=list(_rated(filled, whole | labelled)),
        tags=dict(Counter(label.tag for label in filled if label.tag).most_common()),
    )


def _ratings(labels: Sequence[Label], name: str) -> dict[ScoreKey, list[float]]:
    return collect((label.about, label.ratings[name]) for label in labels if name in label.ratings)


def _agreement(
    labels: Sequence[Label],
    for_reviewers: Mapping[ScoreKey, Entry],
    for_users: Mapping[ScoreKey, Entry],
) -> Iterator[Agreed]:
    """With no turn, a reviewer rates the `overall` score, and a user the whole conversation."""
    for name in (GRADER, *QUALITIES):
        if among := measure_agreement(list(_ratings(labels, name).values())):
            yield Agreed("reviewers" if name == GRADER else f"reviewers, on {name}", *among)
    for name, who, entries in ((GRADER, "reviewers", for_reviewers), (USER, "users", for_users)):
        ratings = _ratings(labels, name)
        scored = ((entries[key].value, fmean(ratings[key])) for key in ratings)
        pairs = [(score, label) for score, label in scored if score is not None]
        if with_grader := measure_agreement(pairs):
            yield Agreed(f"{who} and the grader", *with_grader, **grader_errors(pairs)._asdict())


def _corrected(
    entries: Sequence[Entry], human: Mapping[ScoreKey, list[float]]
) -> Iterator[Corrected]:
    cells: dict[tuple[str, str], list[tuple[Entry, float]]] = defaultdict(list)
    for entry in entries if human else ():
        if entry.value is not None:
            cells[entry.agent, entry.setting].append((entry, entry.value))
    for place, scored in cells.items():
        graded = [(_cluster(entry), value) for entry, value in scored]
        sample = [
            (_cluster(entry), value, fmean(human[about(entry)]))
            for entry, value in scored
            if about(entry) in human
        ]
        if sample:
            interval = corrected_mean(graded, sample) if len(sample) >= FEWEST_LABELS else ()
            yield Corrected(*place, len(sample), fmean(value for _, value in scored), *interval)


def _rated(labels: Sequence[Label], entries: Mapping[ScoreKey, Entry]) -> Iterator[Rated]:
    cells = defaultdict(list)
    for name in (*QUALITIES, USER):
        for key, ratings in _ratings(labels, name).items():
            entry = entries[key]
            cells[entry.agent, entry.setting, name].append((_cluster(entry), fmean(ratings)))
    for place, means in cells.items():
        yield Rated(*place, len(means), *mean_interval(clustered(means)))


def _cluster(entry: Entry) -> tuple[str, str]:
    return entry.task, entry.unit.cluster
