"""All that there is to say about a run, as data. Its JSON is the `report --json` contract."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from msgspec import Struct

from manyturn.core.job import Job
from manyturn.core.messages import Flag
from manyturn.core.model import role_of
from manyturn.core.score import Score
from manyturn.core.table import Table
from manyturn.core.text import count
from manyturn.graders import judge
from manyturn.report.figures import Figures, Gap, Row
from manyturn.report.policies import families, policy_table
from manyturn.report.precision import shortfalls
from manyturn.report.ranking import rankings
from manyturn.review.labels import read_labels
from manyturn.review.summary import Review, review_of
from manyturn.store.reader import Effort, Launch, Reader, Spending
from manyturn.suites.registry import find_suite, suite_names

_WARNINGS = {
    Flag.TRUNCATED: "The token cap cut a reply behind {scores}. Raise --max-tokens in a new run "
    "to see whether that matters.",
    Flag.OVERFLOW: "The model's context overflowed behind {scores}. What it left unanswered "
    "counts 0. Check the server's context size.",
    Flag.HISTORY_DROPPED: "The server seems to have dropped history behind {scores}: its input "
    "count stalled or fell as the conversation grew. That looks like forgetting, and is not. "
    "Raise the server's context size.",
    Flag.REFUSED: "The model or its filter refused a reply behind {scores}.",
    Flag.EMPTY: "The model gave an empty reply behind {scores}.",
}


class Unscored(Struct, frozen=True):
    cause: str
    count: int


class Sent(Struct, frozen=True):
    model: str
    role: str
    served_by: str | None
    parameters: dict[str, Any]


class Analysis(Struct, frozen=True):
    agent: str | None
    """None for a table of all agents."""
    table: Table


class Agreement(Struct, frozen=True):
    """Among several judges, over the scores that they all rated."""

    scores: int
    unanimous: float
    spread: float
    """The mean distance between the highest rating and the lowest, on the 0–1 scale."""


class Summary(Struct, frozen=True, kw_only=True):
    rows: list[Row]
    gaps: list[Gap]
    complete: bool
    restarts: int
    """Attempts that were abandoned, for a conversation to begin again in a new session."""
    unscored: list[Unscored]
    warnings: list[str]
    spending: list[Spending]
    efforts: list[Effort]
    sent: list[Sent]
    launches: list[Launch]
    analyses: list[Analysis]
    judges: Agreement | None
    review: Review | None


def summarise(store: Reader, folder: Path) -> Summary:
    config = store.config()
    figures = Figures(config.suite, store.definition()["baseline"])
    results: dict[str, list[tuple[Job, Score]]] = {}
    for state, scores in store.scored_jobs():
        for score in scores:
            figures.add(state.job, score)
            results.setdefault(state.job.agent or "", []).append((state.job, score))
    every = [score for pairs in results.values() for _, score in pairs]
    causes = Counter(score.reason for score in every if score.value is None)
    rows, spending, efforts = figures.rows(), store.spending(), store.efforts()
    launches, complete = store.launches(), store.is_complete()
    imprecise = shortfalls(figures, config.precision, config.repeats) if config.precision else ()
    return Summary(
        rows=rows,
        gaps=figures.gaps(),
        restarts=store.abandoned(),
        complete=complete,
        unscored=[Unscored(*pair) for pair in causes.most_common()],
        warnings=[*_warnings(rows), *_self_judging(spending), *(imprecise if complete else ())],
        spending=spending,
        efforts=efforts,
        sent=[Sent(*sent) for sent in store.parameters_sent()],
        launches=launches,
        analyses=_analyses(launches, results, figures, efforts),
        judges=_agreement(every),
        review=review_of(store.index(), labels) if (labels := read_labels(folder, store)) else None,
    )


def _analyses(
    launches: Sequence[Launch],
    results: Mapping[str, list[tuple[Job, Score]]],
    figures: Figures,
    efforts: Sequence[Effort],
) -> list[Analysis]:
    config = launches[-1].config
    if config.suite not in suite_names():  # A user's own suite, which this process has not loaded.
        return []
    suite = find_suite(config.suite)
    played = dict.fromkeys(job.setting for pairs in results.values() for job, _ in pairs)
    tested = [it for it in played if suite.is_under_test(it) and it != figures.baseline]
    analyses = [
        Analysis(agent, table)
        for agent, pairs in results.items()
        for table in suite.analyse(config, pairs)
    ]
    models = families(results, {spec for it in launches for spec in it.config.policies})
    analyses += [
        Analysis(None, policy_table(model, agents, figures, tested, efforts))
        for model, agents in models.items()
        if len(agents) > 1
    ]
    if len(models) > 1:
        analyses += [Analysis(None, table) for table in rankings(figures, tested)]
    return [it for it in analyses if it.table.rows]


def _agreement(scores: Sequence[Score]) -> Agreement | None:
    panels = (score.details.get("ratings", ()) for score in scores)
    spreads = [max(ratings) - min(ratings) for ratings in panels if len(ratings) > 1]
    return (
        Agreement(len(spreads), spreads.count(0) / len(spreads), fmean(spreads))
        if spreads
        else None
    )


def _self_judging(spending: Sequence[Spending]) -> list[str]:
    tested = {it.model for it in spending if it.role == "agent"}
    judges = {it.model for it in spending if role_of(it.role) == judge.ROLE}
    return [
        f"{model} judged its own replies, which models tend to favour."
        for model in sorted(tested & judges)
    ]


def _warnings(rows: Sequence[Row]) -> list[str]:
    agents = list(dict.fromkeys(row.agent for row in rows))
    warnings = []
    for agent in agents:
        for flag, warning in _WARNINGS.items():
            if flagged := sum(row.flags.get(flag, 0) for row in rows if row.agent == agent):
                whose = f"{agent}: " if len(agents) > 1 else ""
                warnings.append(whose + warning.format(scores=count(flagged, "score")))
    return warnings
