import contextlib
import shutil
import sqlite3

import pytest

import manyturn
from manyturn.store import schema
from manyturn.store.writer import Writer

from support.runs import means, query, scores


def test_an_older_format_is_read_untouched_and_migrated_when_written(play, out, monkeypatch):
    before = scores(run := play(limit=2))
    version = len(schema.MIGRATIONS)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "CREATE TABLE later (x)"])
    assert scores(run) == before
    assert query(out, "PRAGMA user_version") == [(version,)]
    assert scores(play(limit=2)) == before
    assert query(out, "PRAGMA user_version") == [(version + 1,)]
    assert query(out, "SELECT * FROM later") == []


def test_a_failed_migration_changes_nothing(play, out, monkeypatch):
    play(limit=1)
    version = len(schema.MIGRATIONS)
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "DROP TABLE scores; NONSENSE"])
    with pytest.raises(sqlite3.OperationalError):
        play(limit=1)
    assert query(out, "PRAGMA user_version") == [(version,)]
    assert query(out, "SELECT count(*) FROM scores") == [(3,)]


def test_a_newer_format_asks_for_an_upgrade(play, out):
    play(limit=1)
    query(out, "PRAGMA user_version = 999")
    with pytest.raises(manyturn.InputError, match=r"format 999.*Upgrade"):
        manyturn.open_run(out)


def test_a_file_that_is_not_a_run_is_left_alone(play, out):
    out.mkdir()
    (out / "run.sqlite").write_text("my notes " * 200)
    with pytest.raises(manyturn.InputError, match="not a run"):
        play()
    assert (out / "run.sqlite").read_text() == "my notes " * 200


def test_a_finished_run_is_one_file(play, out):
    play(limit=1).report()
    assert [path.name for path in out.glob("[!.]*")] == ["run.sqlite"]


@pytest.mark.parametrize("holds_a_snapshot", [False, True])
def test_the_main_file_is_whole_though_a_reader_is_open(sums, out, holds_a_snapshot):
    readers = []

    def agent(messages):
        if not readers:
            address = f"{(out / 'run.sqlite').as_uri()}?mode=ro"
            readers.append(sqlite3.connect(address, uri=True, check_same_thread=False))
            readers[0].execute("BEGIN" if holds_a_snapshot else "")
            readers[0].execute("SELECT count(*) FROM steps").fetchall()
        return "It is 5."

    agent.version = 1
    keys = {"agent": agent, "data": sums, "out": out, "concurrency": 1}
    whole = scores(manyturn.run("sharded", **keys))
    with contextlib.closing(readers[0]) as reader:
        (copy := out.with_name("copy")).mkdir()
        shutil.copy(out / "run.sqlite", copy)
        assert scores(manyturn.open_run(copy)) == whole and None not in whole.values()
        (seen,) = reader.execute("SELECT count(*) FROM steps").fetchone()
        assert (seen == 0) == holds_a_snapshot
        assert manyturn.run("sharded", repeats=2, **keys).complete
    assert len(scores(manyturn.open_run(out))) == 2 * len(whole)
    assert query(out, "PRAGMA integrity_check") == [("ok",)]


def test_a_full_disk_stops_the_run_which_then_resumes(play, server, monkeypatch):
    connect = Writer.__init__

    def nearly_full(self, database):
        connect(self, database)
        (pages,) = database.execute("PRAGMA page_count").fetchone()
        database.execute(f"PRAGMA max_page_count = {pages + 25}")

    with monkeypatch.context() as patch:
        patch.setattr(Writer, "__init__", nearly_full)
        assert "disk" in play(repeats=10).stopped
    run = play(repeats=10)
    assert means(run) == {"full": 1, "concat": 1, "sharded": 1}
    assert {len(conversation["messages"]) for conversation in run.conversations()} == {3, 9}
