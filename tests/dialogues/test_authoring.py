"""`manyturn author`, from documents to a run."""

import json
import re
from collections import Counter

import pytest

from support.commands import json_lines, manyturn_command
from support.dialogues import is_judging, sections, table, with_judge

TEXT = "The harbour at Vell froze over in the winter of the long lamp. " * 3


def writer(call):
    fields = json.loads(re.search(r"Answer as (\{.*\})\.$", call.said[-1])[1])
    return json.dumps({field: f"The {field}." for field in fields})


@pytest.fixture
def written(tmp_path):
    return tmp_path / "made" / "dialogues.jsonl"


@pytest.fixture
def author(server, tmp_path, written):
    server.mind = writer
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "vell_1.txt").write_text(f"\ufeff{TEXT}\r\n")
    helper = ["--helper", "openai/gpt-4o", "--base-url", server.url, "--out", written]
    return lambda *more, **how: manyturn_command("author", tmp_path / "docs", *helper, *more, **how)


def test_documents_become_dialogues_that_the_suite_plays_and_pairs(author, written, play, server):
    assert "Wrote 6 dialogues and 20 twins" in author().stderr
    records = json_lines(written.read_text())
    shapes = Counter((record["form"], len(record["conv"])) for record in records)
    assert shapes == {
        ("expansion", 7): 1,
        ("refinement", 12): 4,
        ("refinement", 1): 20,
        ("follow-up", 5): 1,
    }
    assert all(json.dumps(record).count(TEXT.strip()) == 1 for record in records)

    server.mind = with_judge()
    run = play(data=written, settings="single,multi,gold")
    assert run.complete
    assert {sections(call)["Document"] for call in server.calls if is_judging(call)} == {
        TEXT.strip()
    }
    assert [row["pairs"] for row in table(run, "single_to_multi")] == [7, 40]
    assert [row["pairs"] for row in table(run, "first_to_second")] == [24, 24]


def test_a_spent_budget_resumes_without_paying_twice(author, server, written):
    author("--task", "expansion", "--budget", "0.001", status=3)
    assert 0 < len(server.calls) < 7 and not written.exists()
    author("--task", "expansion")
    assert len(server.calls) == 7


def test_an_author_that_writes_nonsense_costs_only_that_dialogue(author, server, written):
    server.mind = lambda call: "No." if "Chinese" in call.said[-1] else writer(call)
    assert "vell_1, expansion: The author gave no whole" in author(status=3).stderr
    assert {record["form"] for record in json_lines(written.read_text())} == {
        "refinement",
        "follow-up",
    }


def test_the_shape_that_the_author_was_shown_is_no_draft(author, server, written):
    server.mind = lambda call: call.said[-1]
    author("--task", "follow-up", status=3)
    assert not written.exists()


def test_an_output_among_the_documents_is_not_taken_for_one(author, server, tmp_path):
    for _ in range(2):
        author("--task", "follow-up", "--out", tmp_path / "docs" / "mine.jsonl")
    assert len(server.calls) == 5


def test_a_file_that_someone_has_edited_is_not_overwritten(author, written):
    author("--task", "follow-up")
    written.write_text(edited := written.read_text().replace("The answer", "A better answer"))
    assert "choose another --out" in author(status=2).stderr
    assert written.read_text() == edited


def test_a_folder_is_refused_as_the_output(author):
    assert "Give --out a file" in author("--out", ".", status=2).stderr


def test_an_estimate_calls_nothing(author, server):
    assert "36 calls" in author("--estimate").stdout
    assert not server.calls


def test_a_record_with_no_text_is_refused_with_its_line(author, tmp_path):
    (tmp_path / "docs" / "more.jsonl").write_text(json.dumps({"text": TEXT}) + '\n{"body": "x"}')
    assert "more.jsonl, line 2, record 2: the field 'text' is missing" in author(status=2).stderr
