"""A summary of a run's labels: agreement, disagreements, corrected scores and remarks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean, median
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.table import collect, group_by
from manyturn.review.labels import (
    BY_REVIEWERS,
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
    """The agreement among reviewers, or between people and the grader."""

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
    split: int | None = None
    """How many are left out of these figures, because the reviewers were evenly split."""


class Disagreement(Struct, frozen=True):
    kind: Literal["reviewers disagree", "false pass", "false failure"]
    """A false pass or failure is the grader's, as judged by most reviewers or by users."""
    conversation: str
    case: str
    turn: int | None
    score: float | None
    ratings: dict[str, float]
    """Each person's rating, by name."""


class Corrected(Struct, frozen=True):
    """The grader's mean, and the mean that the blind sample says reviewers would give."""

    agent: str
    setting: str
    labels: int
    automatic: float
    corrected: float | None = None
    low: float | None = None
    high: float | None = None
    skipped: int = 0
    """How many scores of the random sample were skipped, and rated blind by nobody."""
    revised: int = 0
    """How many of the blind ratings were changed with the grader's verdict in view."""


class Rated(Struct, frozen=True):
    """The mean of a rating that the grader does not give, such as coherence."""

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
    disagreements: list[Disagreement]


class Progress(NamedTuple):
    """How far the blind sample of one agent and setting has come."""

    agent: str
    setting: str
    scores: int
    rated: int

    @property
    def needed(self) -> int | None:
        """The blind ratings that its corrected score still needs. None if it has too few scores."""
        return max(0, FEWEST_LABELS - self.rated) if self.scores >= FEWEST_LABELS else None


class _Compared(NamedTuple):
    """One score beside people's ratings of it."""

    about: ScoreKey
    score: float | None
    ratings: dict[str, float]
    verdict: float | None
    """The rating that stands for them all. None if they are evenly split."""


def review_of(entries: Sequence[Entry], labels: Sequence[Label]) -> Review | None:
    touched = _in_labelled_conversations(entries, labels)
    labelled = {about(entry): entry for entry in touched}
    whole = whole_conversations(touched, {label.about for label in labels if USER in label.ratings})
    current = [label for label in labels if label.about in labelled or label.about in whole]
    if not (filled := [label for label in current if not label.is_empty]):
        return None
    # With no turn, a reviewer rates the `overall` score, and a user the whole conversation.
    compared = {
        "reviewers": list(_compared(filled, GRADER, whole | labelled)),
        "users": list(_compared(filled, USER, labelled | whole)),
    }
    return Review(
        labels=filled,
        reviewers=dict(Counter(label.reviewer for label in filled)),
        agreement=[*_among_reviewers(filled), *_with_the_grader(compared)],
        corrected=list(_corrected(entries, current)),
        ratings=list(_rated(filled, whole | labelled)),
        tags=dict(Counter(label.tag for label in filled if label.tag).most_common()),
        disagreements=list(_disagreements(compared)),
    )


def progress_of(scored: Sequence[Entry], labels: Sequence[Label]) -> list[Progress]:
    blind = {label.about for label in labels if label.blind_rating is not None}
    sizes = Counter((entry.agent, entry.setting) for entry in scored)
    touched = _in_labelled_conversations(scored, labels)
    rated = Counter((entry.agent, entry.setting) for entry in touched if about(entry) in blind)
    return [Progress(*place, size, rated[place]) for place, size in sorted(sizes.items())]


def _in_labelled_conversations(entries: Iterable[Entry], labels: Sequence[Label]) -> list[Entry]:
    """The few scores that a label can concern, so that a large run is searched quickly."""
    jobs = {label.conversation for label in labels}
    return [entry for entry in entries if entry.job in jobs]


def _ratings(labels: Sequence[Label], name: str) -> dict[ScoreKey, list[float]]:
    return collect((label.about, label.ratings[name]) for label in labels if name in label.ratings)


def _compared(
    labels: Sequence[Label], name: str, entries: Mapping[ScoreKey, Entry]
) -> Iterator[_Compared]:
    """Reviewers decide by majority. One user's bad rating stands, whatever others gave."""
    rated = (label for label in labels if name in label.ratings)
    for key, own in group_by(rated, lambda label: label.about).items():
        ratings = {label.reviewer: label.ratings[name] for label in own}
        is_split = 2 * sum(rating >= 0.5 for rating in ratings.values()) == len(ratings)
        majority = None if is_split else median(ratings.values())
        verdict = min(ratings.values()) if name == USER else majority
        yield _Compared(key, entries[key].value, ratings, verdict)


def _among_reviewers(labels: Sequence[Label]) -> Iterator[Agreed]:
    for name in BY_REVIEWERS:
        if among := measure_agreement(list(_ratings(labels, name).values())):
            yield Agreed("reviewers" if name == GRADER else f"reviewers, on {name}", *among)


def _with_the_grader(compared: Mapping[str, Sequence[_Compared]]) -> Iterator[Agreed]:
    for who, items in compared.items():
        scored = [(item.score, item.verdict) for item in items if item.score is not None]
        pairs = [(score, verdict) for score, verdict in scored if verdict is not None]
        if agreement := measure_agreement(pairs):
            errors, split = grader_errors(pairs)._asdict(), len(scored) - len(pairs)
            yield Agreed(f"{who} and the grader", *agreement, **errors, split=split)


def _disagreements(compared: Mapping[str, Sequence[_Compared]]) -> Iterator[Disagreement]:
    """A score is listed twice if reviewers differ and their majority differs from the grader."""
    for key, score, ratings, _ in compared["reviewers"]:
        if len({rating >= 0.5 for rating in ratings.values()}) > 1:
            yield Disagreement("reviewers disagree", *key, score, ratings)
    for key, score, ratings, verdict in (*compared["reviewers"], *compared["users"]):
        if score is not None and verdict is not None and (score >= 0.5) != (verdict >= 0.5):
            yield Disagreement(
                "false pass" if score >= 0.5 else "false failure", *key, score, ratings
            )


def _corrected(entries: Sequence[Entry], labels: Sequence[Label]) -> Iterator[Corrected]:
    """A score's label is the mean of its blind ratings: to drop disputed ones would bias it."""
    blind = [label for label in labels if label.blind_rating is not None]
    human = _ratings(blind, GRADER)
    skipped = {label.about for label in labels if label.skipped} - human.keys()
    revised = Counter(label.about for label in blind if label.revised)
    jobs = {label.conversation for label in labels}
    cells: dict[tuple[str, str], list[tuple[Entry, float]]] = defaultdict(list)
    for entry in entries if human else ():
        if entry.value is not None:
            cells[entry.agent, entry.setting].append((entry, entry.value))
    for place, scored in cells.items():
        touched = [(entry, value) for entry, value in scored if entry.job in jobs]
        sample = [
            (entry.unit.cluster, value, fmean(human[about(entry)]))
            for entry, value in touched
            if about(entry) in human
        ]
        if sample:
            graded = [(entry.unit.cluster, value) for entry, value in scored]
            interval = corrected_mean(graded, sample) if len(sample) >= FEWEST_LABELS else ()
            automatic = fmean(value for _, value in scored)
            keys = [about(entry) for entry, _ in touched]
            doubts = {
                "skipped": len(skipped.intersection(keys)),
                "revised": sum(revised[key] for key in keys),
            }
            yield replace(Corrected(*place, len(sample), automatic, *interval), **doubts)


def _rated(labels: Sequence[Label], entries: Mapping[ScoreKey, Entry]) -> Iterator[Rated]:
    cells = defaultdict(list)
    for name in (*QUALITIES, USER):
        for key, ratings in _ratings(labels, name).items():
            entry = entries[key]
            cells[entry.agent, entry.setting, name].append((entry.unit.cluster, fmean(ratings)))
    for place, means in cells.items():
        yield Rated(*place, len(means), *mean_interval(clustered(means)))
