"""Runs queries where they can change nothing, and compares their results."""

import contextlib
import itertools
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

MAX_ROWS = 100_000

_MAX_VALUE_BYTES = 2**20
_MAX_RESULT_BYTES = 2**27
_MOST_COLUMN_ORDERS = 5000
_READING = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)

Rows: TypeAlias = list[tuple[Any, ...]]


class Tables(NamedTuple):
    """A small database that lives in its case."""

    schema: str
    rows: Mapping[str, Sequence[Sequence[Any]]]


class QueryFailed(Exception):
    pass


class ReadOnly:
    """One database. It blocks, so it belongs in a thread, which `cancelled` can interrupt."""

    def __init__(self, source: Path | Tables, seconds: float, cancelled: threading.Event) -> None:
        self._seconds, self._cancelled = seconds, cancelled
        self._db = _open(source)
        self._db.text_factory = lambda raw: raw.decode(errors="replace")
        self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE_BYTES)
        self._db.set_authorizer(
            lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
        )

    def close(self) -> None:
        self._db.close()

    def rows(self, query: str, most: int = MAX_ROWS) -> Rows:
        # In processor time, so that a busy machine fails no one.
        deadline = time.thread_time() + self._seconds
        self._db.set_progress_handler(
            lambda: self._cancelled.is_set() or time.thread_time() > deadline, 1000
        )
        rows: Rows = []
        size = 0
        try:
            for row in self._db.execute(query):
                rows.append(tuple(map(_comparable, row)))
                size += sum(len(it) if isinstance(it, str | bytes) else 8 for it in row)
                if len(rows) > most:
                    raise QueryFailed(f"it gives more than {most:,} rows")
                if size > _MAX_RESULT_BYTES:
                    raise QueryFailed("its result is too large")
        except (sqlite3.Error, ValueError, MemoryError) as error:
            said = {
                "interrupted": f"it took over {self._seconds:g} s",
                "not authorized": "it is not a query",
            }
            raise QueryFailed(said.get(str(error), str(error))) from None
        return rows


def same_results(given: Rows, expected: Rows, *, ordered: bool) -> bool:
    """As lists or as multisets of rows, under some order of the columns."""
    if len(given) != len(expected) or (given and len(given[0]) != len(expected[0])):
        return False
    if not given:
        return True
    collect = list if ordered else Counter
    wanted = collect(expected)
    columns = list(zip(*given, strict=True))
    return any(
        collect(zip(*(columns[index] for index in order), strict=True)) == wanted
        for order in itertools.islice(_column_orders(columns, expected), _MOST_COLUMN_ORDERS)
    )


def _column_orders(columns: Sequence[tuple[Any, ...]], expected: Rows) -> Iterator[tuple[int, ...]]:
    """Only those that put, in each place, a column with the right values."""
    contents = [Counter(column) for column in columns]
    places = [Counter(column) for column in zip(*expected, strict=True)]
    if any(contents.count(it) != places.count(it) for it in places):
        return

    def extend(order: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        if len(order) == len(places):
            yield order
            return
        free = (index for index in range(len(columns)) if index not in order)
        # Of columns that are the same throughout, any one will do.
        fitting = {columns[it]: it for it in free if contents[it] == places[len(order)]}
        for index in fitting.values():
            yield from extend((*order, index))

    yield from extend(())


def _comparable(value: Any) -> Any:
    """A sum in another order differs in its last digits."""
    return float(f"{value:.11g}") if isinstance(value, float) and not value.is_integer() else value


def _open(source: Path | Tables) -> sqlite3.Connection:
    if isinstance(source, Path):
        return sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro&immutable=1", uri=True)
    with contextlib.ExitStack() as unless_built:
        database = unless_built.enter_context(contextlib.closing(sqlite3.connect(":memory:")))
        database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        database.executescript(source.schema)
        for table, rows in source.rows.items():
            name = table.replace('"', '""')
            for row in rows:
                database.execute(f'INSERT INTO "{name}" VALUES ({", ".join("?" * len(row))})', row)
        unless_built.pop_all()
    return database
