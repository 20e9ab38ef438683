"""What a run's labels come to: agreement, corrected scores, and what reviewers remarked."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from msgspec import Struct

from manyturn.core.table import collect
from manyturn.review.labels import GRADER, QUALITIES, USER, Label, about
from manyturn.stats.agreement import concord, corrected_mean
from manyturn.stats.intervals import clustered, mean_interval
from manyturn.store.reader import Entry

FEWEST_LABELS = 10

_About = tuple[str, str, int | None]


class Agreed(Struct, frozen=True):
    between: str
    items: int
    share: float
    alpha: float | None
    false_passes: int | None = None
    """The grader passed it, and people did not."""
    false_failures: int | None = None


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
    labelled = {about(it): it for it in entries if about(it) in wanted}
    said = [it for it in labels if it.about in labelled and (it.ratings or it.tag or it.note)]
    if not said:
        return None
    return Review(
        labels=said,
        reviewers=dict(Counter(it.reviewer for it in said)),
        agreement=list(_agreement(said, labelled)),
        corrected=list(_corrected(entries, _ratings([it for it in said if it.sampled], GRADER))),
        ratings=list(_rated(said, labelled)),
        tags=dict(Counter(it.tag for it in said if it.tag).most_common()),
    )


def _ratings(labels: Sequence[Label], name: str) -> dict[_About, list[float]]:
    return collect((it.about, it.ratings[name]) for it in labels if name in it.ratings)


def _agreement(labels: Sequence[Label], entries: Mapping[_About, Entry]) -> Iterator[Agreed]:
    for name in (GRADER, *QUALITIES):
        if among := concord(list(_ratings(labels, name).values())):
            yield Agreed("reviewers" if name == GRADER else f"reviewers, on {name}", *among)
    for name, who in ((GRADER, "reviewers"), (USER, "users")):
        scored = ((entries[key].value, fmean(it)) for key, it in _ratings(labels, name).items())
        pairs = [(score, label) for score, label in scored if score is not None]
        if with_grader := concord(pairs):
            passes = sum(score >= 0.5 > label for score, label in pairs)
            failures = sum(label >= 0.5 > score for score, label in pairs)
            yield Agreed(f"{who} and the grader", *with_grader, passes, failures)


def _corrected(
    entries: Sequence[Entry], human: Mapping[_About, list[float]]
) -> Iterator[Corrected]:
    cells: dict[tuple[str, str], list[tuple[Entry, float]]] = defaultdict(list)
    for entry in entries if human else ():
        if entry.value is not None:
            cells[entry.agent, entry.setting].append((entry, entry.value))
    for place, scored in cells.items():
        graded = [((it.task, it.unit.cluster), value) for it, value in scored]
        sample = [
            ((it.task, it.unit.cluster), value, fmean(human[about(it)]))
            for it, value in scored
            if about(it) in human
        ]
        if sample:
            interval = corrected_mean(graded, sample) if len(sample) >= FEWEST_LABELS else ()
            yield Corrected(*place, len(sample), fmean(value for _, value in scored), *interval)


def _rated(labels: Sequence[Label], entries: Mapping[_About, Entry]) -> Iterator[Rated]:
    cells = defaultdict(list)
    for name in (*QUALITIES, USER):
        for key, ratings in _ratings(labels, name).items():
            it = entries[key]
            cells[it.agent, it.setting, name].append(((it.task, it.unit.cluster), fmean(ratings)))
    return (Rated(*place, len(it), *mean_interval(clustered(it))) for place, it in cells.items())
