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


def find_sql(reply: str) -> str | None:
    """The last fenced block that holds a statement, or else the last query in the prose."""
    text = reply[-_TAIL:]
    blocks = [it for it in fenced_blocks(text) if _STATEMENT.search(it.text)]
    blocks = [it for it in blocks if "sql" in it.language or not it.language] or blocks
    # A whole query is preferred to a fragment that an explanation quotes after it.
    whole = [
        it
        for it in blocks
        if _is_more_than_words(it.text) and all(map(_parses, statements(it.text)))
    ]
    if chosen := whole or blocks:
        return _last_of([it.text.strip() for it in chosen if not it.variant] or [chosen[0].text])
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
    """But not one that only quotes a subquery of the one before."""
    chosen = queries[0]
    for query in queries[1:]:
        outer, inner = ("".join(it.lower().split()).rstrip(";") for it in (chosen, query))
        chosen = chosen if f"({inner})" in outer else query
    return chosen


def statements(sql: str) -> list[str]:
    """Without comments, and with split operators such as `> =` closed up."""
    tokens = [" " if it.startswith(("--", "/*")) else it for it in _TOKEN.findall(sql)]
    for index, (left, gap, right) in enumerate(zip(tokens, tokens[1:], tokens[2:], strict=False)):
        if left in "<>!" and gap.isspace() and right == "=":
            tokens[index + 1] = ""
    groups = itertools.groupby(tokens, key=lambda token: token == ";")
    return [text for ends, group in groups if not ends and (text := "".join(group).strip())]


def without_distinct(query: str, *, everywhere: bool) -> str:
    """Within an aggregate or a subquery, DISTINCT changes values and not only repeats of rows."""
    kept: list[str] = []
    before, depth = "", 0
    for token in _TOKEN.findall(query):
        depth += (token == "(") - (token == ")")
        if token.upper() != "DISTINCT" or before in ("IS", "NOT") or (depth and not everywhere):
            kept.append(token)
        before = before if token.isspace() else token.upper()
    return "".join(kept)


def is_ordered(query: str) -> bool:
    """Only the outermost ORDER BY orders the result."""
    depth = 0
    for token in _TOKEN.findall(query):
        depth += (token == "(") - (token == ")")
        if depth == 0 and token.upper() == "ORDER":
            return True
    return False


def with_literals_of(query: str, reference: str) -> Iterator[str]:
    """The query with the reference's own strings and numbers in place of its literals."""

    def is_literal(token: str) -> bool:
        return token[0] in "'\"" or token[0].isdigit()

    values = list(dict.fromkeys(filter(is_literal, _TOKEN.findall(reference))))
    choices = [values if is_literal(token) else [token] for token in _TOKEN.findall(query)]
    return map("".join, itertools.product(*choices))


def _longest_query(text: str) -> str | None:
    """Unfenced, a query ends at the last place where it still parses."""
    lengths = itertools.accumulate(map(len, tokens := _TOKEN.findall(text[:5000])))
    closed = next((n for n, token in zip(lengths, tokens, strict=True) if token == ";"), 5000)
    ends = [
        it.start() for it in itertools.islice(_POSSIBLE_END.finditer(text[:closed]), _MOST_ENDS)
    ]
    for end in reversed(ends):
        query = text[:end]
        # A line of prose after a table's name could pass for its alias.
        if (
            _parses(query)
            and _is_more_than_words(query)
            and not re.search(r"\n\s*\n\w+\s*$", query)
        ):
            return query + _further_statements(text[end:])
    return None


def _further_statements(rest: str) -> str:
    """`DROP TABLE t; SELECT …` is one answer, and must not pass on its second half."""
    follows = re.match(rf"[ \t]*\n?{_VERB}", rest, re.IGNORECASE)
    return (_longest_query(rest[:2000]) or "") if follows and len(rest) < 2000 else ""


def _is_more_than_words(query: str) -> bool:
    return bool(re.search(r"\b(?:FROM|TABLE|INTO|SET)\b", query, re.IGNORECASE))


def _parses(query: str) -> bool:
    """On an empty database, a query that parses fails only for want of its tables."""
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        try:
            (statement,) = statements(query)
            database.execute(f"EXPLAIN {statement}")
        except (sqlite3.Error, ValueError) as error:
            return str(error).startswith("no such")
    return True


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
