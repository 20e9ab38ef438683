"""The report's tables, with a row for each system: its scores, and what they cost."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from msgspec.structs import replace

from manyturn.core.case import Score, Unit
from manyturn.core.job import Job
from manyturn.core.table import AGENT, Column, Table, collect, group_by, interval_column
from manyturn.stats.agreement import percentile
from manyturn.stats.intervals import clustered, difference_interval, mean_interval
from manyturn.store.ledger import Effort
from manyturn.suites.recall.history import (
    ADD_SECONDS,
    DECLINED,
    EVIDENCE_RECALL,
    FAULTY,
    HISTORY,
    OFFICIAL_F1,
    SEARCH_SECONDS,
    UNANSWERABLE,
    VENDORS_F1,
)

_TIMED = {"add": ADD_SECONDS, "search": SEARCH_SECONDS}
_PERCENTILES = {"p50": 0.5, "p95": 0.95}
_MEANINGS = {
    "mean": "Answerable is the score on the questions that have an answer.",
    "unanswerable": "Unanswerable is the share of the questions with no answer that it declined. "
    "The overall score counts both kinds together.",
    "evidence_recall": "Evidence recall is the share of evidence turns that the prompt held word "
    "for word, so it understates a system that rewords.",
    "tokens": "Tokens are for one question, without any calls that a memory system makes itself.",
    "cost": "The cost leaves out any calls that a memory system makes itself.",
    "mean_of_tasks": "Mean of tasks weighs each task equally.",
    "official_f1": "An F1 score counts shared words, so it punishes a long answer. Do not rank by "
    "it.",
    "declined": "Declined is the share that it did not answer.",
    "all_evidence": "All evidence is the share whose prompt held every evidence turn.",
}
"""What a table's note says of each column that it shows."""


def tables(results: Iterable[tuple[Job, Score]], efforts: Sequence[Effort]) -> Iterator[Table]:
    scores = collect((job.agent or "", score) for job, score in results if job.setting == HISTORY)
    spent = {effort.agent: effort for effort in efforts if effort.setting == HISTORY}
    rows = [{"agent": agent, **_figures(own, spent.get(agent))} for agent, own in scores.items()]

    def table(name: str, title: str, columns: Sequence[Column], note: str = "") -> Table:
        shown = [AGENT, *(each for each in columns if any(_is_shown(row, each) for row in rows))]
        keys = [column.key for column in (AGENT, *columns)]
        own = [
            {key: row[key] for key in keys}
            for row in rows
            if any(_is_shown(row, each) for each in columns)
        ]
        meanings = (_MEANINGS[each.key] for each in shown if each.key in _MEANINGS)
        return Table(name, title, shown, own, note or " ".join(meanings))

    yield table(
        "systems",
        "Memory systems",
        (
            Column("mean", "Answerable", "percent"),
            interval_column("percent"),
            Column("unscored", "Unscored", "count"),
            Column("unanswerable", "Unanswerable", "percent"),
            Column("evidence_recall", "Evidence recall", "percent"),
            Column("tokens", "Tokens", "count"),
            Column("cost", "Cost", "dollars"),
        ),
    )
    if len(scores) > 1:
        yield _differences(scores)
    answers = table(
        "answers",
        "The questions that have an answer",
        (
            Column("questions", "Questions", "count"),
            Column("without_faulty_keys", "Without faulty keys", "percent"),
            Column("mean_of_tasks", "Mean of tasks", "percent"),
            Column("official_f1", "Official F1", "percent"),
            Column("vendors_f1", "Vendors' F1", "percent"),
            Column("declined", "Declined", "percent"),
            Column("all_evidence", "All evidence", "percent"),
        ),
    )
    yield replace(answers, paper=True)
    yield table(
        "timings",
        "Milliseconds for one call to a memory system",
        [Column(f"{call}_{p}", f"{call} {p}", "fine") for call in _TIMED for p in _PERCENTILES],
        "Half of the calls took at most p50, and 95% at most p95.",
    )


def _is_shown(row: Mapping[str, Any], column: Column) -> bool:
    """Whether the cell is a reason to show its row and its column. A count of 0 is none."""
    return bool(row[column.key]) if column.style == "count" else row[column.key] is not None


def _differences(scores: Mapping[str, Sequence[Score]]) -> Table:
    """Each system's score less that of the first, on the questions that both have a score for."""
    means = {agent: _means_by_question(own) for agent, own in scores.items()}
    first = next((agent for agent, own in means.items() if own), "")
    reference, rows = means.pop(first, {}), []
    for agent, own in means.items():
        paired = [(unit.cluster, own[unit] - reference[unit]) for unit in own if unit in reference]
        if paired:
            estimate, *interval = difference_interval(clustered(paired))
            figures = {
                "difference": estimate,
                "interval": tuple(interval),
                "questions": len(paired),
            }
            rows.append({"agent": agent, "against": first, **figures})
    columns = (
        AGENT,
        Column("difference", "Difference", "points"),
        interval_column("points"),
        Column("questions", "Questions", "count"),
    )
    note = "Paired on the questions that have an answer. An interval that spans 0 may be noise."
    return Table("differences", f"Score against {first}, in points", columns, rows, note)


def _means_by_question(scores: Sequence[Score]) -> dict[Unit, float]:
    """The mean over repeats, for each scored question that has an answer."""
    values = collect(
        (score.unit, score.value)
        for score in scores
        if score.value is not None and UNANSWERABLE not in score.details
    )
    return {unit: fmean(own) for unit, own in values.items()}


def _figures(scores: Sequence[Score], effort: Effort | None) -> dict[str, Any]:
    scored = [score for score in scores if score.value is not None]
    answerable = [score for score in scored if UNANSWERABLE not in score.details]
    sound = [score for score in answerable if FAULTY not in score.details]
    clusters = clustered((score.cluster, score.value or 0.0) for score in answerable)
    by_task = [_score(own) or 0.0 for own in group_by(answerable, lambda s: s.task).values()]

    def noted(key: str) -> list[Any]:
        return [score.details[key] for score in scores if key in score.details]

    seconds = {
        "add": sorted(each for own in noted(ADD_SECONDS) for each in own),
        "search": sorted(noted(SEARCH_SECONDS)),
    }
    return {
        "mean": _score(answerable),
        "interval": mean_interval(clusters)[1:] if clusters else None,
        "questions": len(answerable),
        "unscored": len(scores) - len(scored),
        "unanswerable": _score([score for score in scored if UNANSWERABLE in score.details]),
        "without_faulty_keys": _score(sound) if len(sound) < len(answerable) else None,
        "mean_of_tasks": _mean(by_task),
        **{key: _mean(noted(key)) for key in (EVIDENCE_RECALL, OFFICIAL_F1, VENDORS_F1, DECLINED)},
        "all_evidence": _mean([share == 1 for share in noted(EVIDENCE_RECALL)]),
        "tokens": effort.tokens / effort.calls if effort and effort.tokens else None,
        "cost": effort and effort.cost,
        **{
            f"{call}_{name}": 1000 * percentile(own, share) if own else None
            for call, own in seconds.items()
            for name, share in _PERCENTILES.items()
        },
    }


def _score(scores: Sequence[Score]) -> float | None:
    return _mean([score.value or 0.0 for score in scores])


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None
