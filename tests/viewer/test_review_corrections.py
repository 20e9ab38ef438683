"""How labels and decisions are corrected, and files that the first release wrote."""

import csv
import io
import json
import shutil
from pathlib import Path

import pytest
import yaml

import manyturn
from manyturn.review import made
from manyturn.review.labels import Label, add_labels

from support.commands import manyturn_command
from support.dialogues import expanding, write
from support.runs import means, summary
from support.viewing import viewing

STORED = Path(__file__).parent / "stored"
"""Labels of format 1 on the run in `RUN`, their export, and made cases, all as first released."""
RUN = Path(__file__).parents[1] / "engine/stored/format-2/sharded"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(out):
    shutil.copytree(RUN, out)
    shutil.copy(STORED / "labels.jsonl", out)
    return manyturn.open_run(out)


def standing(run):
    return {
        label["reviewer"]: (label["ratings"], label["tag"], label["note"].split(), label["sampled"])
        for label in summary(run)["review"]["labels"]
    }


def exported(run):
    return list(csv.DictReader(io.StringIO(manyturn_command("labels", run.path).stdout[1:])))


def imported(run, rows, without=()):
    with Path("sheet.csv").open("w", newline="", encoding="utf-8") as file:
        columns = [name for name in rows[0] if name not in without]
        sheet = csv.DictWriter(file, columns, extrasaction="ignore")
        sheet.writeheader()
        sheet.writerows(rows)
    return " ".join(manyturn_command("labels", run.path, "--import", "sheet.csv").stderr.split())


ANA = ({"grader": 0, "recall": 0.5}, "other", ["Blind."], True)
BO = ({"grader": 1}, "", ["Två", "rader"], False)


def test_labels_of_format_1_and_their_export_mean_what_they_did(run):
    assert standing(run) == {"Ana": ANA, "Bo": BO}
    said = manyturn_command("labels", run.path, "--import", STORED / "labels.csv").stderr
    assert "already had 3 labels" in said
    assert (run.path / "labels.jsonl").read_bytes() == (STORED / "labels.jsonl").read_bytes()
    (run.path / "labels.jsonl").unlink()
    manyturn_command("labels", run.path, "--import", STORED / "labels.csv")
    assert standing(run) == {"Ana": ANA, "Bo": BO}


def test_made_cases_of_the_first_release_open_and_can_be_undone(tmp_path):
    shutil.copy(STORED / "shards.json", path := tmp_path / "shards.json")
    edited, rejected, undecided = made.read_made(path)
    assert [case.decision for case in (edited, rejected, undecided)] == ["edited", "rejected", None]
    made.undo(edited)
    made.decide(rejected, True, {}, "Bo", "")
    first, second, _ = json.loads(path.read_text())
    assert first["shards"][1]["shard"] == "A baker fills 6 trays with 8 rolls each."
    assert "review" not in first and second["status"] == "unverified"


def test_restoring_a_dialogues_message_restores_the_instruction_that_a_judge_sees(tmp_path):
    record = expanding()
    record["conv"][1]["inst"] = "Worded apart."
    path = write(tmp_path / "talks.jsonl", record)
    for text in ("List the names.", record["conv"][1]["user"]):
        made.decide(made.read_made(path)[0], True, {"conv.1.user": text}, "Ann", "")
    (case,) = made.read_made(path)
    assert (case.decision, case.record["conv"]) == ("accepted", record["conv"])


def test_an_exported_row_corrects_empties_and_removes_its_label(run):
    ana, bo = old = exported(run)
    said = imported(run, [ana | {"grader": "pass", "tag": ""}, bo | {"grader": "", "note": ""}])
    assert "Changed 1 label" in said and "Removed 1 label" in said
    corrected = {"Ana": ({"grader": 1, "recall": 0.5}, "", ["Blind."], True)}
    assert standing(run) == corrected
    assert "Left out 2 rows" in imported(run, old) and standing(run) == corrected


def test_a_column_that_was_deleted_removes_nothing(run):
    ana, _ = exported(run)
    imported(run, [ana | {"grader": 1}], without=("note", "recall", "sampled"))
    assert standing(run)["Ana"] == ({"grader": 1, "recall": 0.5}, *ANA[1:])


@pytest.mark.parametrize("without", [(), ("time", "said")])
def test_one_reviewers_old_sheet_adds_their_edit_and_spares_anothers_newer_label(run, without):
    ana, bo = exported(run)
    imported(run, [bo | {"grader": 0}], without)
    said = imported(run, [ana | {"reviewer": "ANA ", "note": "New."}, bo], without)
    assert "Left out 1 row" in said and "sheet.csv, line 3" in said
    assert standing(run) == {"Ana": (*ANA[:2], ["New."], True), "Bo": ({"grader": 0}, *BO[1:])}


def test_a_sheet_says_when_a_blind_rating_outranks_its_own(run):
    ana, _ = exported(run)
    said = imported(run, [ana | {"grader": 1}], without=("time", "said", "sampled"))
    assert "given blind" in said and standing(run)["Ana"] == ANA


@pytest.mark.parametrize(
    ("grades", "false_passes", "split"),
    [((1, 0), 0, 1), ((1, 1, 0), 0, 0), ((0.4, 0.4, 1), 1, 0), ((0.5, 0.5, 0), 0, 0)],
)
def test_reviewers_judge_the_grader_by_majority(tmp_path, grades, false_passes, split):
    run = chats(tmp_path, None, None)
    first, second = (chat["id"] for chat in run.conversations())
    rows = [
        {"conversation": first, "reviewer": at, "grader": each} for at, each in enumerate(grades)
    ]
    imported(run, [*rows, {"conversation": second, "reviewer": "Z", "grader": 1}])
    review = summary(run)["review"]
    agreed = review["agreement"][-1]
    assert (agreed["false_passes"], agreed["split"], agreed["items"]) == (
        false_passes,
        split,
        2 - split,
    )
    kinds = [found["kind"] for found in review["disagreements"]]
    assert kinds == ["reviewers disagree"] + ["false pass"] * false_passes


def chats(folder, *thumbs):
    """A run of imported chats, which the grader passes."""
    (folder / "checks.yaml").write_text("every_turn: [{contains: Hello}]")
    hello = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    logs = ({"id": at, "messages": hello, "thumbs": thumb} for at, thumb in enumerate(thumbs))
    return manyturn.import_logs(write(folder / "logs.jsonl", *logs), "run", checks="checks.yaml")


def test_a_thumbs_down_outlasts_a_later_import_a_sheet_and_another_user(tmp_path):
    chats(tmp_path, "down")
    run = chats(tmp_path, "up")
    (label,) = summary(run)["review"]["labels"]
    assert label["ratings"] == {"user": 0}
    row = {"conversation": label["conversation"], "reviewer": "user", "user": 1}
    assert "lower one" in imported(run, [row])
    add_labels(run.path, [Label(**label | {"reviewer": "Cy", "ratings": {"user": 1}})])
    assert summary(run)["review"]["agreement"][0]["false_passes"] == 1


def test_a_saved_scenario_keeps_its_environment_and_the_viewer_loads_no_code(tmp_path, out):
    shutil.copytree(EXAMPLES / "cancel", shop := tmp_path / "shop")
    options = {"settings": "multi", "agents": lambda messages: "Sorry."}
    run = manyturn.run("scenarios", data=shop / "scenarios.yaml", limit=1, out=out, **options)
    job, code = next(run.conversations())["id"], (shop / "shop.py").read_text()
    (shop / "shop.py").write_text(f"open({str(tmp_path / 'loaded')!r}, 'w').close()\n{code}")
    with viewing(out) as viewer:
        refused = viewer.ask("/out/regressions", {"job": job, "check": "", "value": "Cancelled"})
        assert refused.status == 400 and "Choose a check" in refused.text
        assert viewer.ask("/out/regressions", {"job": job}).status == 303
    assert not (tmp_path / "loaded").exists()
    (shop / "shop.py").write_text(code)
    (path,) = (out / "regressions").iterdir()
    assert yaml.safe_load(path.read_text())["scenarios"][0]["environment"].endswith("shop.py:Shop")
    assert means(manyturn.run("scenarios", data=path, **options)) == {"multi": 0}
