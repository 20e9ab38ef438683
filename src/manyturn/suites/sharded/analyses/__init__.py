"""The paper's analyses, as tables for one agent."""

from collections.abc import Iterator, Sequence

from manyturn.core.config import Config
from manyturn.core.job import Job
from manyturn.core.score import Score
from manyturn.core.table import Table
from manyturn.suites.sharded.analyses import behaviour, performance
from manyturn.suites.sharded.analyses.results import results_of


def analyse(config: Config, scored: Sequence[tuple[Job, Score]]) -> Iterator[Table]:
    results = results_of(scored)
    yield performance.retention(results)
    yield performance.by_shard_count(results)
    if config.data or any(score.grader == "logged" for _, score in scored):
        yield performance.beside_the_paper(results)
    yield behaviour.first_attempt(results)
    yield behaviour.bloat(results)
    yield behaviour.verbosity(results)
    yield behaviour.citations(results)
    yield behaviour.reply_types(results)
    yield behaviour.helpers(results)
