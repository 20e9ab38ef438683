"""Runs that a release stored still open, rescore and resume, and are not paid for again."""

import json
import shutil
from pathlib import Path

import pytest

import manyturn

from support.runs import query, set_back_to_unplayed, summary

STORED = Path(__file__).with_name("stored")

each_stored_run = pytest.mark.parametrize(
    "stored", sorted(STORED.glob("*/*")), ids=lambda folder: f"{folder.parent.name}-{folder.name}"
)


@pytest.fixture(autouse=True)
def inputs(request, isolated):
    """The files that a stored run reads again, such as its environment, in the current folder."""
    stored = getattr(request.node, "callspec", None) and request.node.callspec.params.get("stored")
    if stored and (stored / "inputs").exists():
        shutil.copytree(stored / "inputs", "inputs")


def parrot(messages):
    raise AssertionError("a recorded reply was asked for again")


parrot.__module__ = "__main__"  # The agent of the runs in format 1.


def same_agent(stored, server):
    if stored.parent.name == "format-1":
        return {"agent": parrot}
    return {"base_url": server.url, "moved": True}


def results(run):
    return [
        (played["id"], played["messages"], played["turns"], played["score"])
        for played in run.conversations()
    ]


@each_stored_run
def test_it_opens_whole_and_can_be_rescored(stored, out):
    run = manyturn.open_run(shutil.copytree(stored, out))
    found = [
        [played["setting"], played["score"], len(played["messages"])]
        for played in run.conversations()
    ]
    assert found == json.loads((stored / "expected.json").read_text())
    assert run.report().gaps or stored.name == "questions"
    calls = sum(row["calls"] for row in summary(run)["spending"])
    own_calls = """SELECT count(*) FROM steps JOIN jobs ON jobs.id = job
                   WHERE model IS NOT NULL AND purpose != 'experiment'"""
    assert [(calls,)] == query(out, own_calls)


@each_stored_run
def test_set_back_to_unplayed_it_resumes_with_no_call(stored, server, out):
    shutil.copytree(stored, out)
    before = results(manyturn.rescore(out))  # The journal answers for a judge, too.
    set_back_to_unplayed(out)
    assert not manyturn.open_run(out).complete

    run = manyturn.run(out, **same_agent(stored, server))
    assert run.complete
    assert not server.calls
    assert results(run) == before


def test_its_experiments_resume_with_no_call(server, out):
    stored = STORED / "format-2" / "diagnosed"
    agent = same_agent(stored, server)
    before = manyturn.diagnose(manyturn.rescore(shutil.copytree(stored, out)), repeats=1, **agent)
    set_back_to_unplayed(out)
    manyturn.run(out, **agent)
    assert manyturn.diagnose(out, repeats=1, **agent) == before
    assert before.complete and before.findings[0].diagnosed == 2
    assert not server.calls


def test_its_labels_still_count(out):
    run = manyturn.open_run(shutil.copytree(STORED / "format-2" / "tools", out))
    assert summary(run)["review"]


def test_text_between_tool_calls_comes_back_and_counts_after_a_rescore(server, out):
    stored = STORED / "format-2" / "tools"
    *_, multi = manyturn.open_run(shutil.copytree(stored, out)).conversations()
    rounds = [(response["reasoning"], response["text"]) for response in multi["turns"][0]["rounds"]]
    assert rounds == [
        ("Look-up 1.", "I promise a refund."),
        ("Look-up 2.", "Once more."),
        ("Both agree.", "It has shipped."),
    ]
    *_, multi = manyturn.rescore(out).conversations()
    assert [score["value"] for score in multi["scores"]] == [0, 1]
    assert summary(manyturn.run(out, **same_agent(stored, server)))["review"]


@pytest.mark.parametrize("name", ["diagnosed", "judged", "tools"])
def test_a_resume_grades_again_what_an_older_grader_scored(name, server, out, caplog):
    stored = STORED / "format-2" / name
    rescored = manyturn.rescore(shutil.copytree(stored, out.with_name("rescored")))
    resumed = manyturn.run(shutil.copytree(stored, out), **same_agent(stored, server))
    assert resumed.complete and results(resumed) == results(rescored)
    assert "graded again" in caplog.text
    assert not server.calls
