"""Finds the scores that a list shows: by filter, text, rating, experiment or triage group."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, TypeAlias

from msgspec import Meta

from manyturn.core.table import collect, group_by
from manyturn.core.transcript import Turn
from manyturn.diagnosis.findings import gather
from manyturn.engine.imports import is_imported
from manyturn.report.charts.forms import ChartSelection
from manyturn.report.scores import ScoreTable
from manyturn.review.labels import USER, read_labels
from manyturn.store.reader import Entry, Mention, Reader
from manyturn.triaging.groups import FAILED_CHECK, Finding, Group

_BEFORE, _AFTER = 50, 90
"""The characters that a snippet shows on each side of the text that was searched for."""


class Filter(ChartSelection, frozen=True, kw_only=True, omit_defaults=True):
    """All that narrows a list. It stays in the address of each conversation opened from there."""

    q: Annotated[str, Meta(max_length=500)] = ""
    rated: Literal["down", "up"] | None = None
    group: str | None = None
    """A group of the run's triage."""


class Rating(NamedTuple):
    """A real user's rating, in 0–1, of one reply or, with no turn, of the whole chat."""

    turn: int | None
    value: float

    @property
    def is_down(self) -> bool:
        return self.value < 0.5


Ratings: TypeAlias = Mapping[str, Sequence[Rating]]
"""Every rating, by conversation."""


class Snippet(NamedTuple):
    source: str
    before: str
    match: str
    after: str


class Found(NamedTuple):
    entries: Sequence[Entry]
    mentions: Mapping[Entry, Mention]
    """Where the text of a search occurs."""
    turns: Mapping[Entry, int | None]
    """The turn to open at: that of the text, of the thumbs-down, or of triage's finding."""
    experiments: Mapping[Entry, float | None]
    """The mean score in the experiment that the filter names."""
    findings: Mapping[Entry, Finding]
    """Why triage put the conversation in the group that the filter names."""


def read_ratings(folder: Path, store: Reader) -> Ratings:
    """The ratings in imported logs and in labels. Of two for the same thing, the lower stands."""
    in_logs = store.logged_ratings() if is_imported(store) else []
    logged = collect((job, Rating(turn, value)) for job, turn, value in in_logs)
    lowest = {(job, turn): value for job, turn, value in in_logs}
    for label in read_labels(folder, store):
        if (value := label.ratings.get(USER)) is None:
            continue
        # A label with no turn may be the import's copy of the rating of an unscored turn.
        job, turn = key = label.conversation, label.turn
        if turn or all(value < rating.value for rating in logged.get(job, ())):
            lowest[key] = min(value, lowest.get(key, value))
    return collect((job, Rating(turn, value)) for (job, turn), value in lowest.items())


def find(
    scores: ScoreTable, ratings: Ratings, group: Group | None, wanted: Filter, store: Reader
) -> Found:
    """`group` is the one that the filter names, if the run has it."""
    entries = scores.select(wanted)
    experiments: dict[Entry, float | None] = {}
    mentions: dict[Entry, Mention] = {}
    turns: dict[Entry, int | None] = {}
    findings: dict[Entry, Finding] = {}
    if wanted.group:
        findings = dict(scores_in(group, scores)) if group else {}
        turns = {entry: finding.turn for entry, finding in findings.items()}
        entries = [entry for entry in entries if entry in findings]
    if wanted.experiment:
        experiments = dict(_experimented_on(scores, store, wanted.experiment))
        entries = [entry for entry in entries if entry in experiments]
    if wanted.rated:
        turns = dict(_rated(entries, ratings, down=wanted.rated == "down"))
        entries = list(turns)
    if text := wanted.q.strip():
        mentions = dict(_mentioning(entries, scores, store.turns_saying(text)))
        turns |= {entry: mention.first for entry, mention in mentions.items()}
        name = text.casefold()
        entries = [
            entry
            for entry in entries
            if entry in mentions or name == entry.job or name in entry.unit.case.casefold()
        ]
    return Found(entries, mentions, turns, experiments, findings)


def scores_in(group: Group, scores: ScoreTable) -> Iterator[tuple[Entry, Finding]]:
    """Each finding with the score to open it at. A chat with no reply has no score."""
    for finding in group.findings:
        own = scores.by_job.get(finding.conversation, [])
        if group.name == FAILED_CHECK:
            own = [entry for entry in own if entry.value not in (None, 1)][:1]
        if own:
            yield _nearest(own, finding.turn), finding


def snippet(turn: Turn, text: str) -> Snippet | None:
    """The first place in the turn that holds the text, with a few words on each side."""
    texts = [("User", turn.user), ("Reply", turn.reply)]
    texts += [("Reasoning", each.reasoning) for each in turn.rounds]
    texts += [("Tool", f"{call.name} {call.arguments} {call.result}") for call in turn.tool_calls]
    for source, said in texts:
        if match := re.search(re.escape(text.strip()), said, re.IGNORECASE):
            start, end = match.span()
            before = "…" * (start > _BEFORE) + said[max(0, start - _BEFORE) : start]
            after = said[end : end + _AFTER] + "…" * (len(said) > end + _AFTER)
            return Snippet(source, before, match[0], after)
    return None


def _experimented_on(
    scores: ScoreTable, store: Reader, experiment: str
) -> Iterator[tuple[Entry, float | None]]:
    for evidence in gather(store).values():
        failure = evidence.case.failure
        if experiment in evidence.values and evidence.case.said == store.text_digest(failure.job):
            for entry in scores.by_job.get(failure.job, ()):
                if (entry.task, entry.unit) == (failure.score.task, failure.score.unit):
                    yield entry, evidence.mean(experiment)


def _rated(
    entries: Sequence[Entry], ratings: Ratings, down: bool
) -> Iterator[tuple[Entry, int | None]]:
    """One score of each chat that has any thumbs-down, or else of each that has only thumbs-up."""
    rated = (entry for entry in entries if entry.job in ratings)
    for job, own in group_by(rated, lambda entry: entry.job).items():
        downs = [rating for rating in ratings[job] if rating.is_down]
        if bool(downs) == down:
            turn = min((rating.turn for rating in downs if rating.turn), default=None)
            yield _nearest(own, turn), turn


def _mentioning(
    entries: Sequence[Entry], scores: ScoreTable, mentions: Sequence[Mention]
) -> Iterator[tuple[Entry, Mention]]:
    """One score of each conversation that holds the text, or of each interleaved test that does."""
    by_job = group_by(mentions, lambda mention: mention.job)
    saying = (entry for entry in entries if entry.job in by_job)
    for job, own in group_by(saying, lambda entry: entry.job).items():
        found, cases = by_job[job], {entry.unit.case for entry in scores.by_job[job]}
        if len(cases) > 1 and any(mention.case in cases for mention in found):
            by_case = group_by(own, lambda entry: entry.unit.case)
            for mention in found:
                if mention.case in by_case:
                    yield _nearest(by_case[mention.case], mention.first), mention
        else:  # Filler belongs to no test, so its conversation is listed once.
            first = min(found, key=lambda mention: mention.first)
            total = sum(mention.turns for mention in found)
            yield _nearest(own, first.first), Mention(job, first.case, first.first, total)


def _nearest(entries: Sequence[Entry], turn: int | None) -> Entry:
    """Of one conversation's scores, the first at or after the turn, or else the last."""
    return next((entry for entry in entries if (entry.unit.turn or 0) >= (turn or 0)), entries[-1])
