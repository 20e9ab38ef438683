import contextlib
import json
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.graders.sql import same_results

from support.runs import means, summary
from support.sharded import grade_one

REFERENCE = 'SELECT name, age FROM pets WHERE kind = "cat"'
RIGHT = "SELECT name, age FROM pets WHERE kind = 'cat'"
RECORD = {
    "task": "database",
    "fully_specified_question": "Which cats?",
    "reference_sql": REFERENCE,
    "db_id": "home",
    "schema_sql": "CREATE TABLE pets (18_49 this is not valid,",
}
PETS = [("Bo", "cat", 3), ("Al", "cat", 9), ("Cy", "dog", 1), ("Bo", "cat", 3)]


def make_database(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE pets (name, kind, age)")
        database.executemany("INSERT INTO pets VALUES (?, ?, ?)", rows)


@pytest.fixture
def grade():
    make_database("spider/home/home.sqlite", PETS)
    make_database("spider/home/variant.sqlite", [("Di", "cat", 1), ("Ed", "dog", 7)])
    return lambda reply, reference=REFERENCE, **options: grade_one(
        RECORD | {"reference_sql": reference}, reply, **options
    )


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT,
        f"-- the cats; all of them\n{RIGHT};",
        f"```sql\n-- the cats\n{RIGHT} -- no dogs\n```",
        "select age, name\nfrom pets\nwhere kind = 'cat' order by age desc",
        "SELECT DISTINCT name, age * 1.0 FROM pets WHERE kind = 'cat' AND age > = 0",
        f"WITH cats AS ({RIGHT}) SELECT * FROM cats;",
        f"You can use `{RIGHT}` to select names from the table.",
        f"**{RIGHT}**",
        f'The query is "{RIGHT}".',
        f"{RIGHT} AND age > (SELECT 0 FROM pets);\nThe part `SELECT 0 FROM pets` gives zero.",
        f"```sql\n{RIGHT}\n```\nIf you also want the kind:\n```sql\nSELECT * FROM pets\n```",
        f"Try this: {RIGHT}. It selects from pets.",
        f"```sql\nSELECT 1 FROM pets\n```\nNo, rather:\n```sql\n{RIGHT}\n```\n"
        "The part\n```sql\nSELECT name, …\n```\npicks.",
        f"```sql\nCREATE TABLE pets (name, kind, age);\n```\n```sql\n{RIGHT}\n```",
    ],
)
def test_a_right_query_passes(grade, reply):
    assert grade(reply).value == 1


@pytest.mark.parametrize(
    "reply",
    [
        RIGHT.replace("cat", "dog"),
        "SELECT name FROM pets WHERE kind = 'cat'",
        "SELECT name, age FROM pets WHERE age > 2",  # It is right on one of the two databases.
        "SELECT name, age FROM pest",
        "Which table should I select from?",
        "DROP TABLE pets",
        f"DROP TABLE pets; {RIGHT}",
        f"```sql\nDELETE FROM pets;\n{RIGHT}\n```",
        "```sql\nWITH x AS (SELECT 1) UPDATE pets SET age = 0\n```",
        "```sql\nSELECT 1; ATTACH 'made.db' AS other\n```",
        "```sql\nSELECT 1; VACUUM INTO 'made.db'\n```",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i), 1 FROM n",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i, i FROM n",
        "SELECT randomblob(1000000000), 1 FROM pets",
    ],
)
def test_a_wrong_or_harmful_query_scores_zero_and_changes_nothing(grade, reply):
    before = Path("spider/home/home.sqlite").read_bytes()
    assert grade(reply, options={"time_limit": 0.2}).value == 0
    assert Path("spider/home/home.sqlite").read_bytes() == before
    assert not Path("made.db").exists()


def test_order_counts_only_when_the_reference_asks_for_it(grade):
    assert grade(f"{RIGHT} ORDER BY age DESC", f"{RIGHT} ORDER BY age").value == 0
    assert grade(f"{RIGHT} ORDER BY age DESC", f"SELECT * FROM ({RIGHT} ORDER BY age)").value == 1


def test_distinct_within_an_aggregate_changes_the_answer(grade):
    query, reference = "SELECT count(DISTINCT kind) FROM pets", "SELECT count(*) FROM pets"
    assert [grade(query, reference, rules=name).value for name in ("strict", "paper")] == [0, 1]


def test_only_the_papers_rule_swaps_in_the_references_literals(grade):
    assert grade(RIGHT.replace("cat", "dog"), rules="paper").value == 1


def test_a_failing_reference_is_unscored(grade):
    score = grade(RIGHT, "SELECT nothing_here FROM pets")
    assert (score.value, "reference query fails" in score.reason) == (None, True)


def test_a_missing_database_is_unscored_until_it_is_named(play, server, out):
    shards = [{"shard_id": 1, "shard": "Pets."}, {"shard_id": 2, "shard": "Cats."}]
    Path("cats.json").write_text(json.dumps(RECORD | {"task_id": "a", "shards": shards}))
    server.mind = lambda call: RIGHT
    run = play(data="cats.json")
    assert "--databases DIR" in summary(run)["unscored"][0]["cause"]
    calls = len(server.calls)
    make_database("elsewhere/home/home.sqlite", PETS)
    assert set(means(manyturn.rescore(out, options={"databases": "elsewhere"})).values()) == {1}
    assert len(server.calls) == calls


tables = st.integers(1, 5).flatmap(
    lambda width: st.lists(st.tuples(*[st.integers(0, 2)] * width), min_size=1)
)


@given(tables, st.randoms())
def test_results_match_under_any_order_of_rows_and_columns_and_no_edit(rows, random):
    order = random.sample(range(len(rows[0])), len(rows[0]))
    moved = [tuple(row[index] for index in order) for row in rows]
    assert same_results(moved, rows, ordered=True)
    assert same_results(random.sample(moved, len(moved)), rows, ordered=False)
    assert not same_results([(9, *moved[0][1:]), *moved[1:]], rows, ordered=False)
