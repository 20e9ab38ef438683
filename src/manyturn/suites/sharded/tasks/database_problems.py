"""Generated requests for a query, each with two small databases to run it on."""

import contextlib
import threading
from collections.abc import Sequence
from random import Random
from typing import Any, NamedTuple

from manyturn.graders.sql import ReadOnly, Rows, Tables
from manyturn.suites.pools import CITIES, COLOURS, PEOPLE, sentence

_ROWS, _PLACES, _DATABASES = 36, 6, 2


class _Domain(NamedTuple):
    table: str
    names: Sequence[str]
    category: str
    categories: Sequence[str]
    numbers: tuple[tuple[str, range], tuple[str, range], tuple[str, range]]
    place: str
    """What each row belongs to, such as an office. Places have their own table, with a city."""


class _Condition(NamedTuple):
    clause: str
    sql: str
    words: str


_THINGS = [f"{colour} {thing}" for colour in COLOURS for thing in ("chair", "lamp", "mug", "rug")]
_DOMAINS = (
    _Domain(
        "employees",
        PEOPLE,
        "role",
        ("clerk", "driver", "manager"),
        (("age", range(20, 66)), ("salary", range(30, 140)), ("hours", range(8, 50))),
        "office",
    ),
    _Domain(
        "students",
        PEOPLE,
        "subject",
        ("history", "music", "physics"),
        (("age", range(17, 60)), ("grade", range(40, 101)), ("credits", range(10, 180))),
        "school",
    ),
    _Domain(
        "products",
        _THINGS,
        "status",
        ("new", "used", "refurbished"),
        (("price", range(5, 200)), ("stock", range(90)), ("weight", range(1, 60))),
        "store",
    ),
    _Domain(
        "players",
        PEOPLE,
        "position",
        ("defender", "keeper", "striker"),
        (("age", range(17, 56)), ("goals", range(70)), ("height", range(160, 205))),
        "club",
    ),
)
_GOALS = (
    "Write a query that lists only the name of some of the {table}.",
    "I need SQL for the names of certain {table}, and no other column.",
    "Get me just the name column for a selection of {table}.",
)


def query_request(random: Random, size: int) -> dict[str, Any]:
    while True:
        domain = random.choice(_DOMAINS)
        cities = random.sample(CITIES, 2)
        facts = _facts(random, domain, cities, size)
        joined = any("city" in fact.sql for fact in facts)
        contents = [_contents(random, domain, cities, joined) for _ in range(_DATABASES)]
        tables = [Tables(_schema(domain, joined), rows) for rows in contents]
        whole, *lacking = (
            _results(tables, _query(domain, [fact for fact in facts if fact is not dropped]))
            for dropped in (None, *facts)
        )
        if all(len(rows) > 1 for rows in whole) and whole not in lacking:
            break
    goal = random.choice(_GOALS).format(table=domain.table)
    words = [sentence(fact.words) for fact in facts]
    return {
        "fully_specified_question": " ".join([goal, *words]),
        "reference_sql": _query(domain, facts),
        "db_id": domain.table,
        "schema_sql": tables[0].schema,
        "contents": contents,
        "shards": [goal, *words],
    }


def _facts(random: Random, domain: _Domain, cities: Sequence[str], size: int) -> list[_Condition]:
    (first, low), (second, high), (ordered_by, _) = random.sample(domain.numbers, 3)
    category, city = random.choice(domain.categories), random.choice(cities)
    least, most = low[len(low) // random.randint(3, 6)], high[-len(high) // random.randint(3, 6)]
    falling, limit = random.random() < 0.5, random.randint(2, 3)
    only = random.choice(
        ("only those whose", f"keep the {domain.table} whose", "include a row only if its")
    )
    direction = "highest first" if falling else "lowest first"
    choices = [
        _Condition(
            "WHERE",
            f"{domain.category} = '{category}'",
            f"{only} {domain.category} is '{category}'",
        ),
        _Condition("WHERE", f"{first} > {least}", f"{only} {first} is greater than {least}"),
        _Condition("WHERE", f"{second} < {most}", f"{only} {second} is less than {most}"),
        _Condition(
            "ORDER BY", ordered_by + " DESC" * falling, f"sort them by {ordered_by}, {direction}"
        ),
        _Condition(
            "WHERE",
            f"{domain.place}_id IN (SELECT id FROM {domain.place}s WHERE city = '{city}')",
            f"{only} {domain.place} is in the city '{city}'",
        ),
        _Condition("LIMIT", str(limit), f"return just the first {limit} rows of the sorted result"),
    ]
    # The join and the limit need a size of three or more, and the limit needs the order too.
    while True:
        chosen = [choices[at] for at in sorted(random.sample(range(4 if size < 3 else 6), size))]
        if choices[5] not in chosen or choices[3] in chosen:
            return chosen


def _query(domain: _Domain, facts: Sequence[_Condition]) -> str:
    parts = [f"SELECT name FROM {domain.table}"]
    for clause in ("WHERE", "ORDER BY", "LIMIT"):
        if pieces := [fact.sql for fact in facts if fact.clause == clause]:
            parts.append(f"{clause} {' AND '.join(pieces)}")
    return " ".join(parts)


def _schema(domain: _Domain, joined: bool) -> str:
    numbers = (f"{name} INTEGER" for name, _ in domain.numbers)
    columns = ["name TEXT", f"{domain.category} TEXT", *numbers]
    if not joined:
        return f"CREATE TABLE {domain.table} ({', '.join(columns)});"
    columns.append(f"{domain.place}_id INTEGER REFERENCES {domain.place}s (id)")
    places = f"CREATE TABLE {domain.place}s (id INTEGER PRIMARY KEY, city TEXT);"
    return f"{places}\nCREATE TABLE {domain.table} ({', '.join(columns)});"


def _contents(
    random: Random, domain: _Domain, cities: Sequence[str], joined: bool
) -> dict[str, list[list[Any]]]:
    """Rows by table. No number repeats within a column, so an order never has ties."""
    columns: list[Sequence[Any]] = [
        random.sample(domain.names, _ROWS),
        random.choices(domain.categories, k=_ROWS),
        *(random.sample(values, _ROWS) for _, values in domain.numbers),
    ]
    if not joined:
        return {domain.table: list(map(list, zip(*columns, strict=True)))}
    columns.append(random.choices(range(1, _PLACES + 1), k=_ROWS))
    places = [[number, cities[number % 2]] for number in range(1, _PLACES + 1)]
    return {f"{domain.place}s": places, domain.table: list(map(list, zip(*columns, strict=True)))}


def _results(tables: Sequence[Tables], query: str) -> list[Rows]:
    results = []
    for source in tables:
        with contextlib.closing(ReadOnly(source, 10, threading.Event())) as database:
            results.append(database.rows(query))
    return results
