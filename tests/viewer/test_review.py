"""Labels, what the report makes of them, and the review of made cases."""

import html
import json
import re
from statistics import fmean, median

import pytest

import manyturn
from manyturn.core.case import Unit
from manyturn.review.labels import Label
from manyturn.review.summary import review_of
from manyturn.stats.agreement import measure_agreement
from manyturn.store.reader import Entry

from support.commands import json_lines, manyturn_command
from support.designs import correction
from support.dialogues import expanding, write
from support.faults import cases_for, faulty
from support.questions import TOWN_CSV, load
from support.runs import means, scores, summary
from support.viewing import viewing


def fields(page):
    named = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page)
    texts = re.findall(r'<textarea name="(text\..*?)".*?>(.*?)</textarea>', page, re.DOTALL)
    return {name: html.unescape(value) for name, value in (*named, *texts)}


@pytest.fixture
def run(tmp_path, out):
    options = cases_for("sharded", tmp_path, 20) | {"settings": "sharded"}
    return manyturn.run("sharded", agents=faulty(None, slip=0), out=out, **options)


def test_blind_reviewers_meet_on_one_sample_and_correct_the_score(run, out):
    before, seen = scores(run), {}
    with viewing(out) as viewer:
        for reviewer in ("Ann", "Bo"):
            place = f"/out/review?reviewer={reviewer}"
            for number in range(12):
                page = viewer.text(place)
                assert not re.search("faults:agent|Passed|✓|Expected \\d+, and", page)
                seen.setdefault(reviewer, []).append(fields(page)["job"])
                wrong = number < 3 or (reviewer, number) == ("Bo", 3)
                assert viewer.ask(place, fields(page) | {"grader": int(not wrong)}).status == 303
        viewer.ask(place, fields(viewer.text(place)) | {"action": "skip", "grader": 0})
        viewer.ask(
            "/out/labels", {"job": seen["Ann"][0], "reviewer": "Ann", "grader": 1, "note": "Hm."}
        )
    assert seen["Ann"] == seen["Bo"] != [row["id"] for row in run.conversations()][:12]
    review = summary(run)["review"]
    assert review["reviewers"] == {"Ann": 12, "Bo": 12}
    among, with_grader = review["agreement"]
    assert (among["share"], with_grader["false_passes"]) == (11 / 12, 3)
    assert (with_grader["sensitivity"], with_grader["specificity"]) == (1, 0)
    (corrected,) = review["corrected"]
    assert (corrected["automatic"], corrected["corrected"]) == (1, pytest.approx(8.5 / 12))
    assert corrected["low"] < corrected["corrected"] < corrected["high"]
    assert scores(run) == before


def test_only_blind_ratings_correct_a_score_and_open_ones_leave_the_sample_whole(run, out):
    def standing():
        review = summary(run)["review"]
        (label,) = review["labels"]
        return label["ratings"], label["note"], sum(row["labels"] for row in review["corrected"])

    blind = "/out/review?reviewer=Ann"
    with viewing(out) as viewer:
        first = fields(viewer.text(blind))
        viewer.ask(f"{blind}&rubric=qualities", first | {"coherence": 0.5, "note": "Hm."})
        viewer.ask("/out/labels", first | {"grader": 1})
        assert standing() == ({"coherence": 0.5, "grader": 1}, "Hm.", 0)
        assert fields(viewer.text(blind)) == first
        viewer.ask(blind, first | {"grader": 0})
        assert fields(viewer.text(blind)) != first
    (out / "in.csv").write_text(f"conversation,reviewer,grader\n{first['job']},Ann,1")
    manyturn_command("labels", out, "--import", out / "in.csv")
    assert standing() == ({"coherence": 0.5, "grader": 0}, "Hm.", 1)


def test_labels_go_to_a_spreadsheet_and_back(run, out, tmp_path):
    first, second, *_ = (row["id"] for row in run.conversations())
    sheet = "\ufeffConversation;Reviewer;Grader;Recall;Note\r\n"
    sheet += f"{first};Ann;FAIL;0,5;=1+1\r\n;;;;\r\n{second};Bo;1;;"
    (tmp_path / "in.csv").write_text(sheet)
    assert "Added 2 labels" in manyturn_command("labels", out, "--import", "in.csv").stderr
    exported = manyturn_command("labels", out).stdout
    assert '"\'=1+1"' in exported
    labels = summary(run)["review"]["labels"]
    assert (labels[0]["ratings"], labels[0]["note"]) == ({"grader": 0, "recall": 0.5}, "=1+1")
    assert summary(run)["review"]["corrected"] == []  # They were not drawn at random.
    (out / "labels.jsonl").write_text('{"torn": ')
    (tmp_path / "in.csv").write_text(exported)
    manyturn_command("labels", out, "--import", "in.csv")
    assert summary(run)["review"]["labels"] == labels


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("nope,Ann,1", "no conversation 'nope'"),
        ("{},Ann,7", "`grader` is '7'"),
        ("{},,1", "'reviewer' is missing"),
    ],
)
def test_a_faulty_sheet_adds_nothing(run, out, tmp_path, row, said):
    job = next(iter(list(run.conversations())))["id"]
    (tmp_path / "in.csv").write_text(f"conversation,reviewer,grader\n{job},Bo,1\n{row.format(job)}")
    complaint = manyturn_command("labels", out, "--import", "in.csv", status=2).stderr
    assert "in.csv, line 3" in complaint and said in complaint
    assert summary(run)["review"] is None


def test_a_sheet_is_never_misread_in_silence(run, out, tmp_path):
    job = next(iter(list(run.conversations())))["id"]
    for headings, cells, said in (
        ("grade,note", "1,Good", "'grader'?"),
        ("verdict", "1", "holds no labels"),
        ("grader,sampled", "1,WAHR", "`sampled` is 'WAHR'"),
        ("grader,said", "1,0a1b", "played again"),
    ):
        (tmp_path / "in.csv").write_text(f"conversation,reviewer,{headings}\n{job},Bo,{cells}")
        assert said in manyturn_command("labels", out, "--import", "in.csv", status=2).stderr


@pytest.mark.parametrize(
    ("good", "bad"), [("thumbs up", "Thumbs-Down"), (5, 1), (1, -1), (True, False)]
)
def test_users_ratings_in_imported_logs_become_labels(tmp_path, good, bad):
    def log(reply, on_message, overall):
        messages = [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "content": reply, **on_message},
        ]
        return {"id": reply, "messages": messages, **overall}

    logs = write(
        tmp_path / "logs.jsonl",
        log("Hello", {"feedback": good}, {}),
        log("Go away", {}, {"rating": bad}),
        log("Hm", {}, {}),
    )
    (tmp_path / "checks.yaml").write_text("every_turn: [{contains: Hello}]")
    for _ in range(2):
        review = summary(manyturn.import_logs([logs], "run", checks="checks.yaml"))["review"]
        assert [label["ratings"] for label in review["labels"]] == [{"user": 1}, {"user": 0}]
    assert (review["agreement"][0]["between"], review["agreement"][0]["share"]) == (
        "users and the grader",
        1,
    )


@pytest.mark.parametrize(
    ("records", "shares"),
    [
        ([{"stars": 1}], [0]),
        ([{"thumbs": 1}, {"thumbs": 0}, {"rating": 5}, {"rating": 1}], [1, 0, 1, 0]),
        ([{"feedback": "Too slow.", "rating": 2}, {"feedback": None, "rating": "4"}], [0.25, 0.75]),
        ([{"feedback": {"stars": 1}}, {"feedback": {"value": "up"}}], [0, 1]),
    ],
)
def test_each_field_of_users_ratings_has_its_own_scale(tmp_path, records, shares):
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    logs = write(tmp_path / "logs.jsonl", *({"messages": messages} | record for record in records))
    chats = manyturn.import_logs(logs, "run").conversations()
    assert [chat["log"]["rating"] for chat in chats] == shares


@pytest.mark.parametrize(("suite", "check"), [("sharded", "number"), ("scenarios", "")])
def test_a_failure_saved_as_a_scenario_fails_until_the_fault_is_mended(tmp_path, out, suite, check):
    broken = faulty("forgetting", slip=0)
    run = manyturn.run(suite, agents=broken, out=out, **cases_for(suite, tmp_path, 1))
    job = list(run.conversations())[-1]["id"]
    with viewing(out) as viewer:
        value = re.search(r'name="value" value="(.*?)"', viewer.text(f"/out/conversations/{job}"))[
            1
        ]
        assert (
            viewer.ask("/out/regressions", {"job": job, "check": check, "value": value}).status
            == 303
        )
        unsound = viewer.ask("/out/regressions", {"job": job, "check": "regex", "value": "("})
        assert unsound.status == 400
    played = {"data": out / "regressions", "settings": "multi"}
    assert means(manyturn.run("scenarios", agents=broken, **played)) == {"multi": 0}
    assert means(manyturn.run("scenarios", agents=faulty(None, slip=0), **played)) == {"multi": 1}


def test_made_cases_are_accepted_edited_or_rejected_in_their_files(tmp_path):
    (tmp_path / "town.csv").write_text(TOWN_CSV)
    manyturn_command("evolve", "town.csv", "--out", "evolved")
    manyturn_command("shard", "town.csv", "--out", "shards.json")
    write(tmp_path / "talks.jsonl", expanding("3"), expanding("4"))
    with viewing("evolved", "shards.json", "talks.jsonl") as viewer:

        def decide(name, **changes):
            form = fields(viewer.text(f"/{name}/review")) | {"reviewer": "Ann"} | changes
            return viewer.ask(f"/{name}/review", form)

        assert "number" in decide("evolved", **{"text.answer": "many"}).text
        assert "changed since" in decide("evolved", version="old").text
        decide("evolved", **{"text.answer": "44"})
        decide("shards.json", **{"text.shards.1.shard": "Six trays of 8."})
        decide("talks.jsonl", **{"text.conv.1.user": "List the names."})
        for name in ("evolved", "shards.json", "talks.jsonl"):
            assert decide(name, action="reject").status == 303
        decide("evolved")
        assert "1 edited, 1 rejected, 1 accepted, 3 waiting" in viewer.text("/evolved/review")
    noisy = [case.key.text for case in load("evolved") if case.setting == "addnoise"]
    assert noisy[:2] == ["44", "yes"]
    assert json_lines((tmp_path / "evolved/addnoise.jsonl").read_text())[0]["review"]["was"] == {
        "answer": "43"
    }
    assert (
        json.loads((tmp_path / "shards.json").read_text())[0]["shards"][1]["shard"]
        == "Six trays of 8."
    )
    assert (
        manyturn.estimate(
            "sharded", data="shards.json", settings="full", agents=faulty(None)
        ).conversations
        == 5
    )
    assert (
        manyturn.estimate(
            "dialogues", data="talks.jsonl", settings="multi", agents=faulty(None)
        ).conversations
        == 1
    )
    assert (
        json_lines((tmp_path / "talks.jsonl").read_text())[0]["conv"][1]["inst"]
        == "List the names."
    )


def test_alpha_is_krippendorffs():
    # The binary example of "Computing Krippendorff's Alpha-Reliability" (2011), which gives 0.095.
    pairs = zip([0, 1, 0, 0, 0, 0, 0, 0, 1, 0], [1, 1, 1, 0, 0, 1, 0, 0, 0, 0], strict=True)
    assert measure_agreement(list(pairs)) == (10, 0.6, pytest.approx(0.095, abs=0.001))


@pytest.mark.parametrize("rate", [0.3, 0.5, 0.8, 0.95])
def test_in_simulation_the_corrected_interval_covers_and_is_narrower(rate):
    covered, widths = zip(*(correction(seed, rate, 1000) for seed in range(150)), strict=True)
    assert fmean(covered) >= 0.92
    assert median(widths) <= (0.75 if 0.5 <= rate <= 0.8 else 1)


def test_a_useless_judge_costs_little():
    trials = (
        correction(seed, 0.5, 1000, false_passes=0.5, false_failures=0.5) for seed in range(50)
    )
    assert median(width for _, width in trials) < 1.15


def test_no_check_is_offered_that_a_right_reply_would_fail(out):
    run = manyturn.run(
        "sharded", tasks="record", limit=1, settings="full", agents=faulty(None), out=out
    )
    with viewing(out) as viewer:
        page = viewer.text(f"/out/conversations/{next(iter(run.conversations()))['id']}")
    assert "<dt>Expected" in page and 'name="value" value=""' in page


def test_a_cluster_that_spans_tasks_is_one_sample_in_a_corrected_score():
    def corrected(tasks):
        entries, labels = [], []
        for n in range(24):
            unit = Unit(f"history-{n % 3}", f"question-{n}", None)
            place = (f"job-{n}", 0, "agent", f"task-{n % tasks}", "history", 1, unit, unit)
            entries.append(Entry(*place, n % 2, None, False))
            about = {"conversation": f"job-{n}", "case": unit.case, "reviewer": "Ann"}
            labels.append(Label(**about, ratings={"grader": n % 2}, sampled=True))
        return review_of(entries, labels).corrected

    assert corrected(tasks=4) == corrected(tasks=1)
