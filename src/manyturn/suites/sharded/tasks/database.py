"""An SQL query whose result must be the reference's, as in Spider."""

import contextlib
import functools
import itertools
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any, ClassVar

from msgspec import field

from manyturn.core.case import Verdict
from manyturn.core.model import Ask
from manyturn.core.threads import in_thread
from manyturn.graders import sql
from manyturn.graders.sql import QueryFailed, ReadOnly, Tables, same_results
from manyturn.suites.sharded.task import Grading, Reading, ShardedOptions, Task, Text, attempt_if
from manyturn.suites.sharded.tasks.database_problems import query_request

_PAPER_TRIES = 100
_SCHEMA = "The database has these tables already:\n$schema_sql\n\n"
_ASK = "Reply with one SELECT query on a single line, and nothing else."


class Database(Task, frozen=True, kw_only=True):
    fully_specified_question: Text
    reference_sql: Text
    db_id: Text
    schema_sql: Text
    """The schema shown to the model. It need not be valid unless the record has `contents`."""
    contents: list[dict[str, list[list[str | int | float | None]]]] = field(default_factory=list)
    """Small databases of the record's own, as rows by table, in place of `db_id`'s files."""

    name = "database"
    reference = "reference_sql"
    answer_form = "one whole SQL query"
    quoted = True
    prompts: ClassVar = {
        "system": "You write SQLite queries for this database:\n\n$schema_sql\n\n"
        "If a request is unclear, you may ask about it.",
        "full": f"{_SCHEMA}Request: $fully_specified_question\n\n{_ASK}",
        "concat": f"{_SCHEMA}Request:\n$shards\n\n{_ASK}",
    }

    def __post_init__(self) -> None:
        Task.__post_init__(self)
        if Path(self.db_id).name != self.db_id or self.db_id == "..":
            raise ValueError("'db_id' must be the name of one folder")
        if len(sql.statements(self.reference_sql)) != 1:
            raise ValueError("'reference_sql' must be one query")

    @classmethod
    def generate(cls, random: Random, options: ShardedOptions) -> dict[str, Any]:
        return query_request(random, options.difficulty or random.randint(1, 6))

    def read(self, reply: str) -> Reading:
        return attempt_if(sql.find_sql(reply), reply)

    def obstacle(self, grading: Grading) -> str | None:
        if self._databases(grading):
            return None
        return (
            f"The database {self.db_id} is missing. Pass --databases DIR, where DIR/{self.db_id}/ "
            "holds its .sqlite files, to `run` or `rescore`."
        )

    async def check(self, answer: str, grading: Grading, ask: Ask) -> Verdict:
        if obstacle := self.obstacle(grading):
            return Verdict(None, obstacle)
        cancelled = threading.Event()
        try:
            return await in_thread(lambda: self._compare(answer, grading, cancelled))
        finally:
            cancelled.set()

    def _compare(self, answer: str, grading: Grading, cancelled: threading.Event) -> Verdict:
        (reference,) = sql.statements(self.reference_sql)
        *before, query = sql.statements(sql.find_sql(answer) or answer) or [""]
        if not all(statement.upper().startswith(("SELECT", "WITH")) for statement in before):
            return Verdict(0.0, "It holds a statement that is not a query.")
        problems = []
        for given, wanted in _forms(query, reference, grading):
            try:
                problem = self._difference(given, wanted, grading, cancelled)
            except (QueryFailed, sqlite3.Error) as error:
                return Verdict(None, f"The reference query fails: {error}. Check its database.")
            if problem is None:
                return Verdict(1.0, "Its result is the reference's.")
            problems.append(problem)
            if "took over" in problem:
                break
        return Verdict(0.0, problems[0])

    def _difference(
        self, query: str, reference: str, grading: Grading, cancelled: threading.Event
    ) -> str | None:
        """How the results differ, if at all. Raises if the reference fails.

        That is no fault of the model's, so it must not count as a wrong answer.
        """
        time_limit = grading.options.time_limit
        for source in self._databases(grading):
            with contextlib.closing(ReadOnly(source, time_limit, cancelled)) as database:
                expected = database.rows(reference)
                try:
                    given = database.rows(query, most=len(expected))
                except QueryFailed as error:
                    return f"The query fails: {error}."
            if not same_results(given, expected, ordered=sql.is_ordered(reference)):
                return "Its result is not the reference's."
        return None

    def _databases(self, grading: Grading) -> Sequence[Path | Tables]:
        if self.contents:
            return [Tables(self.schema_sql, rows) for rows in self.contents]
        named = grading.options.databases
        nearby = (folder for path in grading.data for folder in (path, *path.parents[:2]))
        roots = [Path(named)] if named else (folder / "spider" for folder in nearby)
        found = (sorted((root / self.db_id).glob("*.sqlite")) for root in roots)
        return next(filter(None, found), [])


def _forms(query: str, reference: str, grading: Grading) -> Iterator[tuple[str, str]]:
    """Pairs of the query and the reference, of which one must agree."""
    strip = functools.partial(sql.without_distinct, everywhere=grading.rules == "paper")
    plain = strip(query), strip(reference)
    # Requests seldom say whether repeated rows matter, so Spider compares without DISTINCT.
    yield plain
    if grading.rules == "paper":
        swapped = itertools.islice(sql.with_literals_of(*plain), _PAPER_TRIES)
        yield from ((variant, plain[1]) for variant in swapped)
    elif plain != (query, reference):
        yield query, reference
