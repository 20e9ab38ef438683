"""The published files, played as they are."""

import hashlib
import json
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import manyturn
from manyturn.suites.registry import published_sets

from support.commands import manyturn_command
from support.dialogues import all_scores, is_judging, sections, table

NO_SERVER = {"models": [], "helper": None, "base_url": None, "agents": lambda messages: "art"}


def totals(run):
    return {(row.task, row.setting): (row.scored, row.unscored) for row in run.report().rows}


def test_without_a_judge_replies_are_kept_and_a_rescore_adds_the_verdicts(published, server, out):
    model = ["--model", "openai/agent", "--base-url", server.url]
    data = ["--data", published / "mt-eval", "--settings", "multi"]
    printed = manyturn_command("run", "dialogues", *data, *model, "--out", out).stdout
    assert "790 unscored: It needs a judge" in printed
    assert len(list(manyturn.open_run(out).conversations())) == 168
    assert len(server.calls) == 1170

    run = manyturn.rescore(out, helper="openai/judge", base_url=server.url)
    assert totals(run) == {
        ("recollection", "multi"): (380, 0),
        ("expansion", "multi"): (70, 0),
        ("refinement", "multi"): (480, 0),
        ("follow-up", "multi"): (240, 0),
    }
    assert Counter(map(is_judging, server.calls[1170:])) == {True: 790}
    [row] = table(run, "paper")
    assert [row[task] for task in ("expansion", "refinement", "follow-up")] == pytest.approx(
        [7] * 3
    )
    assert row["mean"] == pytest.approx((21 + row["recollection"]) / 4)


def test_every_twin_is_paired_with_the_turn_that_asks_the_same(published, play):
    run = play(data=published / "mt-eval", **NO_SERVER)
    asked = {}
    for conversation in run.conversations():
        said = [each["content"] for each in conversation["messages"] if each["role"] == "user"]
        scores = conversation["scores"]
        for score, message in zip(scores, said[-len(scores) :], strict=True):
            asked.setdefault(score["twin"], []).append((conversation["setting"], score, message))

    paired = Counter()
    for turns in asked.values():
        for twin in (message for setting, _, message in turns if setting == "single"):
            for score, message in (turn[1:] for turn in turns if turn[0] == "multi"):
                paired[score["task"]] += 1
                if score["task"] == "refinement":
                    assert score["details"]["step"] == int(score["twin"][-1]) + 1
                else:
                    assert message.strip() in twin
    assert paired == {"recollection": 380, "expansion": 70, "refinement": 400}


def test_ablation_files_play_under_their_own_labels(published, play, caplog):
    run = play(data=published / "mt-eval-ablations", settings="multi", **NO_SERVER)
    counts = {setting: sum(values) for (_, setting), values in totals(run).items()}
    assert counts == {
        **dict.fromkeys(["labels@true", "labels@diverse", "labels@wrong"], 100),
        "labels@same": 95,
        **dict.fromkeys(["front@1", "front@3", "front@6"], 240),
    }
    assert "Left out: 5 dialogues" in caplog.text


def test_published_ablations_pair_with_the_main_files(published, play):
    data = [published / "mt-eval", published / "mt-eval-ablations"]
    tasks = ["recollection", "refinement"]
    run = play(data=data, tasks=tasks, settings="single,multi,labels@rc,front@3", limit=2)
    assert [row["pairs"] for row in table(run, "labels")] == [2]
    assert [row["pairs"] for row in table(run, "distractions")] == [12]


def test_mt_bench_loads_from_its_folder_and_only_the_judge_sees_references(published, play, server):
    run = play(data=published / "mt-bench", limit=15)
    assert totals(run) == {("mt-bench", "multi"): (30, 0)}
    assert {score["value"] for score in all_scores(run)} == {0.7}
    references = [it for call in server.calls if (it := sections(call).get("Reference"))]
    heard = json.dumps([call.messages for call in server.calls if not is_judging(call)])
    assert len(references) == 2
    assert not any(json.dumps(reference) in heard for reference in references)


@pytest.mark.parametrize("name", ["mt-eval-ablations", "mt-bench"])
def test_the_checksums_to_fetch_by_are_those_of_the_published_files(published, name):
    for file in published_sets()[name].files:
        content = (published / name / file.name).read_bytes()
        assert file.checksum == f"sha256:{hashlib.sha256(content).hexdigest()}"


def test_a_fetched_set_is_used_by_its_name(published, play, tmp_path, monkeypatch):
    [file] = published_sets()["mt-bench"].files
    copy = tmp_path / "mirror" / file.url.removeprefix("https://")
    copy.parent.mkdir(parents=True)
    copy.write_bytes((published / "mt-bench" / file.name).read_bytes())
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with HTTPServer(("127.0.0.1", 0), handler) as mirror:
        threading.Thread(target=mirror.handle_request, daemon=True).start()
        monkeypatch.setenv("MANYTURN_MIRROR", f"http://127.0.0.1:{mirror.server_port}")
        monkeypatch.setenv("MANYTURN_CACHE", str(tmp_path / "cache"))
        assert "Apache-2.0" in manyturn_command("data", "fetch", "mt-bench").stderr
    assert totals(play(data="mt-bench", limit=1)) == {("mt-bench", "multi"): (2, 0)}
