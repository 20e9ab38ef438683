"""The paper's analyses, as tables for one agent."""

from collections.abc import Iterable, Iterator

from manyturn.core.case import Score
from manyturn.core.config import Config
from manyturn.core.job import Job
from manyturn.core.table import Table
from manyturn.suites.sharded.analyses import behaviour, performance
from manyturn.suites.sharded.analyses.results import gather


def analyse(config: Config, scored: Iterable[tuple[Job, Score]]) -> Iterator[Table]:
    results, totals, logged = gather(scored)
    yield performance.retention(results)
    yield performance.by_shard_count(results)
    if config.data or logged:
        yield performance.beside_the_paper(results)
    yield behaviour.first_attempt(results)
    yield behaviour.bloat(totals)
    yield behaviour.verbosity(results)
    yield behaviour.citations(totals)
    yield behaviour.reply_types(totals)
    yield behaviour.helpers(totals)
