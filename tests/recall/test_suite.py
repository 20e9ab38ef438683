"""Playing the suite: its calls, its table of systems, and what other commands do with a run."""

import json
from pathlib import Path

import pytest

import manyturn

from support.commands import json_lines, manyturn_command
from support.recall import read, reader, system
from support.server import Server

SMALL = {"histories": 2, "length": 600, "questions": 5}


def table(run, name):
    analyses = json.loads(run.report().to_json())["analyses"]
    rows = next(analysis["rows"] for analysis in analyses if analysis["name"] == name)
    return {row["agent"].partition("+")[2] or "all": row for row in rows}


def scores(run, setting):
    played = (each for each in run.conversations() if each["setting"] == setting)
    return [score for each in played for score in each["scores"]]


def test_a_question_is_one_call_a_setting_and_a_history_is_stored_once(out):
    agent, notes = reader(), system()
    run = manyturn.run("recall", agent=agent, policy=notes, options=SMALL, out=out)
    assert len(agent.calls) == 2 * 10
    added = [(turn["id"], turn["time"], turn["text"]) for turns in notes.adds for turn in turns]
    assert len(added) == len(set(added)) > 50
    assert all(len({turn["time"] for turn in turns}) == 1 for turns in notes.adds)
    assert not any(text.startswith(("Which", "What", "Where", "On what")) for *_, text in added)
    assert all(len(messages) == 2 for messages in agent.calls)
    assert {(row.mean, row.unscored) for row in run.report().rows} == {(1, 0)}


@pytest.mark.parametrize("seed", range(3))
def test_generated_answers_follow_from_the_evidence_and_from_the_whole_history(seed, out):
    options = {"histories": 1, "length": 1500, "questions": 40}
    run = manyturn.run("recall", agent=reader(), options=options, seed=seed, out=out)
    assert [(row.mean, row.scored) for row in run.report().rows] == [(1, 8)] * 10


@pytest.mark.parametrize(
    "reply", ["Timbuktu", "I believe that it was on 1 January 1999.", "Not mentioned."]
)
def test_wrong_answers_to_generated_questions_need_no_judge(reply, out):
    run = manyturn.run("recall", agent=lambda messages: reply, options=SMALL, out=out)
    for score in scores(run, "evidence"):
        declines = score["task"] == "unanswerable" and reply == "Not mentioned."
        assert (score["value"], score["flags"]) == (declines, [])


def test_a_date_that_reads_two_ways_is_left_to_the_judge(out):
    chosen = {"options": SMALL, "task": "temporal", "settings": "evidence", "out": out}
    run = manyturn.run("recall", agent=lambda messages: "03/04/2023", **chosen)
    assert [score["flags"] for score in scores(run, "evidence")] == [["unsure"]] * 2


def test_unsure_answers_are_counted_one_by_one(out):
    chosen = {"options": SMALL | {"questions": 15}, "task": "temporal", "settings": "evidence"}
    run = manyturn.run("recall", agent=lambda messages: "03/04/2023", out=out, **chosen)
    assert any(
        "unsure of 6 " in warning for warning in json.loads(run.report().to_json())["warnings"]
    )


def test_no_more_than_k_texts_reach_the_prompt(out, caplog):
    class Everything(system()):
        async def search(self, query, k):
            return self.texts

    agent, chosen = reader(), {"options": SMALL, "settings": "history", "out": out}
    manyturn.run("recall", agent=agent, policy=[(Everything, "k=2")], **chosen)
    assert {messages[0]["content"].count("\n[") for messages in agent.calls} == {2}
    assert caplog.text.count("only the first 2 are used") == 1


def test_two_instances_of_a_class_are_compared_by_name(out):
    class Newest:
        def __init__(self, most):
            self.most, self.lines = most, []

        def add(self, turns):
            self.lines += [turn["text"] for turn in turns]

        def search(self, query, k):
            return self.lines[::-1][: self.most]

    few, many = Newest(0), Newest(100)
    chosen = {"policy": [(few, "1k"), many], "options": SMALL, "settings": "history", "out": out}
    with pytest.raises(manyturn.InputError, match=r"first\.name = "):
        manyturn.run("recall", agent=reader(), **chosen)
    few.name, many.name = "no turns", "100"
    rows = table(manyturn.run("recall", agent=reader(), **chosen), "systems")
    found = {name.partition("Newest")[2]: row["evidence_recall"] for name, row in rows.items()}
    assert found == {".no_turns:1k": 0, ".100": 1}


def test_adding_a_system_needs_a_version_of_the_reader(tmp_path):
    def reply(messages):
        return read(messages)

    def run(folder, *policies):
        chosen = {"options": SMALL, "settings": "history", "out": tmp_path / folder}
        return manyturn.run("recall", agent=reply, policy=list(policies), **chosen)

    run("first", "search:2k")
    with pytest.raises(manyturn.InputError, match=r":reply, which has no `version`"):
        run("first", "search:2k", "none")
    reply.version = "1"
    run("second", "search:2k")
    assert list(table(run("second", "search:2k", "none"), "systems")) == ["search:2k", "none"]


def test_an_add_that_raises_is_named_by_the_report_and_by_diagnose(out):
    class Broken(system()):
        async def add(self, turns):
            raise RuntimeError("db down")

    manyturn.run("recall", agent=reader(), policy=Broken, options=SMALL, out=out)
    said = manyturn_command("report", out).stdout
    assert "db down" in said and "Nothing failed" not in said
    with pytest.raises(manyturn.InputError, match=r"10 unscored: `add` .* db down"):
        manyturn.diagnose(out, agent=reader(), policy=Broken)


def test_one_command_compares_the_baselines_and_a_class_of_ones_own(out):
    Path("hiding.py").write_text("from support.recall import system\nMine = system(hides=1)\n")
    policies = [f"--policy={name}" for name in ("all", "none", "search:2k", "hiding.py:Mine")]
    sizes = [f"--option={name}={value}" for name, value in SMALL.items()]
    with Server(lambda call: read(call.messages)) as server:
        model = ["--model", "openai/gpt-4o-mini", "--base-url", server.url]
        command = ["run", "recall", *model, *policies, *sizes, "--out", out]
        assert "up to 80 calls" in manyturn_command(*command, "--estimate").stdout
        assert "Memory systems" in manyturn_command(*command).stdout
        assert len(server.calls) == 80
        before = table(manyturn.open_run(out), "systems")
        manyturn_command("rescore", out)
        manyturn_command("run", out)
        assert len(server.calls) == 80
    rows = table(run := manyturn.open_run(out), "systems")
    assert rows == before
    seen = {name: (row["mean"], row["evidence_recall"]) for name, row in rows.items()}
    assert seen == {"all": (1, 1), "none": (0, 0), "search:2k": (1, 1), "hiding:Mine": (0, 0)}
    assert rows["none"]["unanswerable"] == 1 and table(run, "answers")["none"]["declined"] == 1
    assert rows["all"]["tokens"] > 5 * rows["none"]["tokens"] and rows["all"]["cost"] > 0
    behind = {name: row["difference"] for name, row in table(run, "differences").items()}
    assert behind == {"none": -1, "search:2k": 0, "hiding:Mine": -1}
    timings = table(run, "timings")
    assert list(timings) == ["search:2k", "hiding:Mine"]
    assert all(0 < row["add_p50"] <= row["add_p95"] for row in timings.values())
    exported = json_lines(manyturn_command("export", out).stdout)
    assert len(exported) == 16 and all(len(each["scores"]) == 5 for each in exported)


def test_intervals_count_histories_and_not_questions(tmp_path):
    def width(histories, questions):
        options = {"histories": histories, "length": 100, "questions": questions}
        chosen = {"policy": ["all", "none"], "settings": "history", "options": options}
        run = manyturn.run("recall", agent=reader(), out=tmp_path / str(histories), **chosen)
        low, high = table(run, "systems")["all"]["interval"]
        return high - low

    assert width(1, 40) > 1.5 * width(8, 5)


def test_a_search_that_raises_leaves_only_its_question_unscored(out):
    class Brittle(system()):
        async def search(self, query, k):
            if "date" in query:
                raise RuntimeError("no dates")
            return await super().search(query, k)

    run = manyturn.run("recall", agent=reader(), policy=Brittle, options=SMALL, out=out)
    for score in scores(run, "history"):
        assert score["value"] == (None if score["task"] == "temporal" else 1)
        assert ("no dates" in score["reason"]) == (score["task"] == "temporal")
    (row,) = table(run, "systems").values()
    assert (row["mean"], row["unscored"]) == (1, 2)
    notes = manyturn.diagnose(out, agent=reader(), policy=Brittle).notes
    assert "leaves out 2 unscored answers" in notes[-1]


def test_an_empty_reply_counts_in_every_figure(out):
    run = manyturn.run("recall", agent=lambda messages: "", options=SMALL, out=out)
    assert table(run, "answers")["all"]["official_f1"] == 0
    row = table(run, "systems")["all"]
    assert (row["mean"], row["unanswerable"], row["evidence_recall"]) == (0, 0, 1)


def test_limit_and_task_choose_questions(out):
    options = {"length": 100}
    run = manyturn.run("recall", agent=reader(), limit=3, task="update", options=options, out=out)
    assert [(row.task, row.scored) for row in run.report().rows] == [("update", 3)] * 2


def test_the_audit_finds_nothing_free():
    found = manyturn.audit("recall", options=SMALL | {"histories": 1})
    assert (found.cases, found.free, found.unpassable, found.unaudited) == (5, [], [], [])
