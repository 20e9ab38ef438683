"""SQL in a reply: finding the query, running it read-only, and comparing its rows."""

import contextlib
import itertools
import re
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from manyturn.graders.blocks import fenced_blocks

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
_TAIL = 50_000
_MOST_ENDS = 40
_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\d+\.\d+|\w+|\s+|.""",
    re.DOTALL,
)
_VERB = (
    r"(?:SELECT\b|WITH\s+(?:RECURSIVE\s+)?\w+\s*(?:\([^)]*\)\s*)?AS\s*\("
    r"|(?:DROP|ALTER) TABLE\b|DELETE FROM\b|INSERT INTO\b|UPDATE \w+ SET\b)"
)
_STATEMENT = re.compile(_VERB, re.IGNORECASE)
# In prose, "select" is also a verb. It counts in capitals, or where a query would start.
_IN_PROSE = re.compile(rf"\b{_VERB}|(?:^|(?<=[:`]))\s*(?i:{_VERB})", re.MULTILINE)
_POSSIBLE_END = re.compile(r"\n|(?<=\S)\.(?=\s|$)|`|\*\*|\"(?=[.,\s]|$)|$")


Rows: TypeAlias = list[tuple[Any, ...]]


def find_sql(reply: str) -> str | None:
    """The last fenced block that holds a statement, or else the last query in the prose."""
    text = reply[-_TAIL:]
    blocks = [block for block in fenced_blocks(text) if _STATEMENT.search(block.text)]
    blocks = [block for block in blocks if "sql" in block.language or not block.language] or blocks
    # A whole query is preferred to a fragment that an explanation quotes after it.
    with_tables = (block for block in blocks if _names_a_table(block.text))
    whole = [block for block in with_tables if all(map(_parses, statements(block.text)))]
    if chosen := whole or blocks:
        queries = [block.text.strip() for block in chosen if not block.variant]
        return _last_of(queries or [chosen[0].text])
    found = []
    at = 0
    for _ in range(_MOST_ENDS):
        if not (start := _IN_PROSE.search(text, at)):
            break
        query = _longest_query(text[start.start() :])
        found += [query.strip()] if query else []
        at = start.start() + len(query) if query else start.end()
    return _last_of(found) if found else None


def _last_of(queries: list[str]) -> str:
    """The last query, skipping any that only quotes a subquery of the one before."""
    chosen = queries[0]
    for query in queries[1:]:
        outer, inner = ("".join(sql.lower().split()).rstrip(";") for sql in (chosen, query))
        chosen = chosen if f"({inner})" in outer else query
    return chosen


def statements(sql: str) -> list[str]:
    """Each statement, without comments and with split operators such as `> =` joined."""
    tokens = [" " if token.startswith(("--", "/*")) else token for token in _TOKEN.findall(sql)]
    for index, (left, gap, right) in enumerate(zip(tokens, tokens[1:], tokens[2:], strict=False)):
        if left in "<>!" and gap.isspace() and right == "=":
            tokens[index + 1] = ""
    groups = itertools.groupby(tokens, key=lambda token: token == ";")
    return [text for ends, group in groups if not ends and (text := "".join(group).strip())]


def without_distinct(query: str, *, everywhere: bool) -> str:
    """The query without DISTINCT. Unless `everywhere`, one in brackets stays: it alters values."""
    kept: list[str] = []
    before = ""
    for token, depth in _with_depths(query):
        if token.upper() != "DISTINCT" or before in ("IS", "NOT") or (depth and not everywhere):
            kept.append(token)
        before = before if token.isspace() else token.upper()
    return "".join(kept)


def is_ordered(query: str) -> bool:
    """Whether the query has an outermost ORDER BY, the only kind that orders the result."""
    return any(depth == 0 and token.upper() == "ORDER" for token, depth in _with_depths(query))


def _with_depths(query: str) -> Iterator[tuple[str, int]]:
    depth = 0
    for token in _TOKEN.findall(query):
        depth += (token == "(") - (token == ")")
        yield token, depth


def with_literals_of(query: str, reference: str) -> Iterator[str]:
    """Each variant of the query with the reference's strings and numbers as its literals."""

    def is_literal(token: str) -> bool:
        return token[0] in "'\"" or token[0].isdigit()

    values = list(dict.fromkeys(filter(is_literal, _TOKEN.findall(reference))))
    choices = [values if is_literal(token) else [token] for token in _TOKEN.findall(query)]
    return map("".join, itertools.product(*choices))


def _longest_query(text: str) -> str | None:
    """The longest start of the text that parses as a query. Prose does not mark where one ends."""
    lengths = itertools.accumulate(map(len, tokens := _TOKEN.findall(text[:5000])))
    closed = next((n for n, token in zip(lengths, tokens, strict=True) if token == ";"), 5000)
    ends = [found.start() for found in _POSSIBLE_END.finditer(text[:closed])][:_MOST_ENDS]
    for end in reversed(ends):
        query = text[:end]
        # A line of prose after a table's name could pass for its alias.
        if _parses(query) and _names_a_table(query) and not re.search(r"\n\s*\n\w+\s*$", query):
            return query + _further_statements(text[end:])
    return None


def _further_statements(rest: str) -> str:
    """The statements that follow: `DROP TABLE t; SELECT …` must not pass on its second half."""
    follows = re.match(rf"[ \t]*\n?{_VERB}", rest, re.IGNORECASE)
    return (_longest_query(rest[:2000]) or "") if follows and len(rest) < 2000 else ""


def _names_a_table(query: str) -> bool:
    return bool(re.search(r"\b(?:FROM|TABLE|INTO|SET)\b", query, re.IGNORECASE))


def _parses(query: str) -> bool:
    """Whether the query is valid SQL: on an empty database it may fail only for missing names."""
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        try:
            (statement,) = statements(query)
            database.execute(f"EXPLAIN {statement}")
        except (sqlite3.Error, ValueError) as error:
            return str(error).startswith("no such")
    return True


class Tables(NamedTuple):
    """A small database that is stored in its case."""

    schema: str
    rows: Mapping[str, Sequence[Sequence[Any]]]


class QueryFailed(Exception):
    """A query gave no usable result. The message says why."""


class ReadOnly:
    """A read-only database. Its calls block, so use it in a thread. `cancelled` interrupts them."""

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
        # In processor time, so that machine load cannot fail a query.
        deadline = time.thread_time() + self._seconds
        self._db.set_progress_handler(
            lambda: self._cancelled.is_set() or time.thread_time() > deadline, 1000
        )
        rows: Rows = []
        size = 0
        try:
            for row in self._db.execute(query):
                rows.append(tuple(map(_comparable, row)))
                size += sum(len(cell) if isinstance(cell, str | bytes) else 8 for cell in row)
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
    """Whether the rows are equal, as lists or as multisets, under some order of the columns."""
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
    """The column orders that put a column with the right values in each position."""
    contents = [Counter(column) for column in columns]
    places = [Counter(column) for column in zip(*expected, strict=True)]
    if any(contents.count(place) != places.count(place) for place in places):
        return

    def extend(order: tuple[int, ...]) -> Iterator[tuple[int, ...]]:
        if len(order) == len(places):
            yield order
            return
        free = (index for index in range(len(columns)) if index not in order)
        # Of columns that are the same throughout, any one will do.
        fitting = {columns[n]: n for n in free if contents[n] == places[len(order)]}
        for index in fitting.values():
            yield from extend((*order, index))

    yield from extend(())


def _comparable(value: Any) -> Any:
    """The value with floats rounded, since summing in another order changes the last digits."""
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
