"""Writes a small run of every suite, in today's format, into `stored/`. Use it for a release.

A run that is there already is left as it is: `PYTHONPATH=tests python tests/engine/store_runs.py`.
"""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

import manyturn
from manyturn.store.schema import MIGRATIONS

from support import tau
from support.runs import query
from support.server import Server
from support.suites import EXAMPLES, acting

STORED = Path(__file__).resolve().with_name("stored") / f"format-{len(MIGRATIONS)}"


def copied(*names):
    """Copies examples into `inputs/`, which is stored with the run, and gives the first."""
    return next(iter([shutil.copy(EXAMPLES / name, "inputs") for name in names]))


RUNS = {
    "sharded": lambda: ("sharded", {"task": "record", "limit": 2}),
    "memory": lambda: ("memory", {"task": "colours", "options": {"span": "2k"}, "limit": 1}),
    "dialogues": lambda: ("dialogues", {"task": "recollection", "limit": 1}),
    "questions": lambda: ("questions", {"data": copied("questions.csv"), "limit": 2}),
    "scenarios": lambda: ("scenarios", {"data": copied("shop_bot/scenarios.yaml")}),
    "environment": lambda: (
        "scenarios",
        {"data": copied("cancel/scenarios.yaml", "cancel/shop.py"), "limit": 2},
    ),
    "tau": lambda: ("tau", {"data": tau.write_data(tau.task(tau.CANCEL), root="inputs")}),
    "recall": lambda: (
        "recall",
        {"options": {"histories": 1, "length": 500, "questions": 5}, "policy": "search:1k"},
    ),
}


def store(name, url):
    Path("inputs").mkdir()
    suite, options = RUNS[name]()
    run = manyturn.run(suite, model="vllm/scripted", base_url=url, out="run", **options)
    assert run.complete
    expected = [[one["setting"], one["score"], len(one["messages"])] for one in run.conversations()]
    # The tests copy `inputs/` into their own folder, so the run must not name this one.
    here = f"{Path.cwd()}/"
    for column in ("config", "data"):
        query(run.path, f"UPDATE launches SET {column} = replace({column}, '{here}', '')")
    query(run.path, f"UPDATE cases SET body = replace(body, '{here}', '')")
    query(run.path, "VACUUM")
    (STORED / name).mkdir(parents=True)
    shutil.copy("run/run.sqlite", STORED / name)
    (STORED / name / "expected.json").write_text(json.dumps(expected) + "\n")
    if any(Path("inputs").iterdir()):
        shutil.copytree("inputs", STORED / name / "inputs", ignore=shutil.ignore_patterns("__*"))


with Server(acting) as server:
    for name in (name for name in RUNS if not (STORED / name).exists()):
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            store(name, server.url)
