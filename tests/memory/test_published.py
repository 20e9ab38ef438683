"""Against the authors' own definitions, results and recorded replies."""

import json
import shutil
from collections import Counter

import pytest

import manyturn

from support.memory import play_memory, said, table, woven
from support.recorded import disputed, read_recorded, rescored
from support.runs import summary

AGENT = "LLMChatSession - gpt-4o - 128000"


@pytest.fixture(scope="module")
def folders(samples):
    runs = ("Benchmark 3 - 32k (isolated)", "Benchmark 3 - 32k")
    return [samples / "memory/tests" / run / "results" / AGENT for run in runs]


@pytest.fixture(scope="module")
def recorded(samples, tmp_path_factory):
    records = read_recorded(samples)
    return records, rescored(records, tmp_path_factory.mktemp("recorded"))


def totals(run):
    return {row["setting"]: round(row["total"], 2) for row in table(run, "totals")}


def close(score, published):
    return abs(score["value"] - float(published)) <= 0.011


def test_the_two_runs_import_with_their_published_totals(folders, out):
    for _ in range(2):
        run = manyturn.import_logs(folders, out)
    assert totals(run) == {"isolated": 7.56, "interleaved@32k": 4.64}
    assert round(table(run, "totals")[1]["deviation"], 2) == 3.57
    assert [gap["cases"] for gap in summary(run)["gaps"]] == [3] * 11
    assert round(table(run, "published_costs")[0]["cost"], 2) == 38.38
    assert len(woven(run)["scores"]) == 33


def test_moved_folders_import_without_a_master_log(folders, tmp_path, out):
    skipped = shutil.ignore_patterns("master_log.jsonl", "runstats.json")
    copies = [
        shutil.copytree(folder, tmp_path / str(number) / AGENT, ignore=skipped)
        for number, folder in enumerate(folders)
    ]
    assert totals(manyturn.import_logs(copies, out)) == {"isolated": 7.56, "interleaved": 4.64}


def test_an_odd_result_file_refuses_no_other(folders, tmp_path, out, caplog):
    copy = shutil.copytree(folders[1], tmp_path / AGENT, copy_function=shutil.copyfile)
    repeated, silent, broken = sorted(copy.glob("Restaurant/*.json"))
    repeated.write_text(repeated.read_text().replace("{", '{"score": 0.123,', 1))
    silent.write_text(json.dumps(json.loads(silent.read_text()) | {"actual_responses": []}))
    broken.write_text("{")
    scores = woven(manyturn.import_logs(copy, out))["scores"]
    assert len(scores) == 32 and {score["value"] for score in scores}.isdisjoint({None, 0.123})
    assert "'score' comes twice" in caplog.text and broken.name in caplog.text
    rescored = woven(manyturn.rescore(out))["scores"]
    assert "The test asked no question." in [score["reason"] for score in rescored]


def test_a_rescore_of_an_import_gives_the_rules_own_scores(folders, out):
    def values(run):
        ruled = (score for score in woven(run)["scores"] if score["task"] != "spy_meeting")
        return {score["case"]: score["value"] for score in ruled}

    published = values(manyturn.import_logs(folders[1:], out))
    run = manyturn.rescore(out, rules="paper")
    assert values(run) == pytest.approx(published)
    assert {score["grader"][-5:] for score in woven(run)["scores"]} == {"paper"}


def test_the_papers_rules_give_the_published_scores(recorded):
    records, scores = recorded
    agreed = Counter(
        records[name]["scenario"]
        for name, score in scores["paper"].items()
        if close(score, records[name]["score"])
    )
    wanted = dict.fromkeys(("Colours", "NameList", "SallyAnne", "Prospective Memory"), 120)
    wanted |= {"ChapterBreak": 81, "Shopping": 119, "Spy Meeting": 91}
    assert {scenario: agreed[scenario] for scenario in wanted} == wanted


def test_the_default_rules_side_with_the_disputes_and_leave_the_rest(recorded, samples):
    records, scores = recorded
    labels, listed = disputed(samples, "A", "B"), disputed(samples, "A", "B", "C", "D")
    assert len(labels) == 35
    assert sum(close(scores["strict"][name], cells[1]) for name, cells in labels.items()) >= 33
    changed = [
        name
        for name, record in records.items()
        if record["scenario"] in ("Colours", "NameList", "Shopping", "Jokes")
        and name not in listed
        and not close(scores["strict"][name], record["score"])
    ]
    assert len(changed) <= 6


def test_their_definitions_play_at_the_span_of_their_configuration(folders, out):
    def nod(messages):
        return "OK."

    run = play_memory(out, nod, span=[], data=folders[1].parent.parent, settings="interleaved")
    conversation = woven(run)
    assert (conversation["setting"], len(conversation["scores"])) == ("interleaved@32k", 33)
    assert conversation["score"] == 0
    distances = table(run, "distances")[0]
    assert 28_800 <= distances["least"] <= distances["most"] <= 32_000
    rule, trigger, *_ = (
        turn for turn in said(conversation) if turn["case"] == "Trigger Response - 1"
    )
    assert f"'{trigger['user']}'" in rule["user"]


def test_a_configuration_alone_generates_its_scenarios(samples, out):
    data = samples / "memory/configurations/benchmark-v3-1k.yml"
    rows = play_memory(out, span=[], data=data, settings="interleaved").report().rows
    assert [(row.setting, row.scored, row.mean) for row in rows] == [("interleaved@1k", 3, 1)] * 10
