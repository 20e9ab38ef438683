"""Short ways to look into a run."""

import contextlib
import json
import sqlite3


def means(run):
    return {row.setting: row.mean for row in run.report().rows}


def scores(run):
    return {
        (played["case"], played["setting"], played["repeat"]): played["score"]
        for played in run.conversations()
    }


def summary(run):
    return json.loads(run.report().to_json())


def query(folder, sql):
    with contextlib.closing(sqlite3.connect(folder / "run.sqlite")) as database, database:
        return database.execute(sql).fetchall()


def all_bytes(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def set_back_to_unplayed(folder):
    """Leaves only the journal and the plan."""
    query(folder, "DELETE FROM turns")
    query(folder, "UPDATE scores SET value = NULL")
    query(folder, "UPDATE jobs SET status = 'pending', stop = NULL, system = NULL")
