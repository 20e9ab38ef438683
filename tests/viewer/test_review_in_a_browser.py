"""Reviewing in real Chromium: whatever is saved can be corrected, after Back or a reload too."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import manyturn

from support.commands import manyturn_command
from support.dialogues import write
from support.faults import cases_for, faulty
from support.runs import means, summary
from support.viewing import browser_path, chromium, viewing

pytestmark = [
    pytest.mark.xdist_group("browser"),
    pytest.mark.skipif(
        not browser_path(), reason="needs Chromium: on PATH, or in MANYTURN_BROWSER"
    ),
]

SHARDS = Path(__file__).parent / "stored/shards.json"
"""Three made cases: one edited, one rejected and one undecided."""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """One viewer and one browser tab for all tests. The grader passes all of `sums`."""
    folder, right = tmp_path_factory.mktemp("review"), faulty(None, slip=0)
    options = cases_for("sharded", folder, 12) | {"settings": "sharded"}
    manyturn.run("sharded", agents=right, out=folder / "sums", **options)
    options = cases_for("memory", folder, 2) | {"settings": "isolated"}
    manyturn.run("memory", agents=right, out=folder / "memory", **options)
    (folder / "checks.yaml").write_text("every_turn: [{max_words: 50}]")
    messages = [
        {"role": "user", "content": "Where is my order?"},
        {"role": "assistant", "content": "No idea.", "thumbs": "down"},
    ]
    logs = write(folder / "logs.jsonl", {"id": "order", "messages": messages})
    manyturn.import_logs(logs, folder / "chats", checks=folder / "checks.yaml")
    shutil.copy(SHARDS, folder)
    shown = (folder / name for name in ("sums", "memory", "chats", "shards.json"))
    with viewing(*shown) as viewer, chromium() as browser:
        page = browser.new_page()
        page.set_default_timeout(20_000)
        errors = []
        page.on("pageerror", errors.append)
        yield SimpleNamespace(folder=folder, viewer=viewer, url=viewer.url, page=page)
        assert errors == []


@pytest.fixture
def page(site):
    yield site.page
    site.page.evaluate("localStorage.clear()")
    site.page.context.clear_cookies()
    shutil.copy(SHARDS, site.folder)
    for run in ("sums", "memory"):
        (site.folder / run / "labels.jsonl").unlink(missing_ok=True)


def review(site, run="sums"):
    return summary(manyturn.open_run(site.folder / run))["review"]


def ratings(site, run="sums"):
    return {label["conversation"]: label["ratings"] for label in review(site, run)["labels"]}


def job_on(page):
    return page.locator("[name=job]").first.input_value()


def press(page, *keys):
    """The last key leads to another page."""
    with page.expect_navigation():
        for key in keys:
            page.keyboard.press(key)


def follow(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def text(page):
    return " ".join(page.inner_text("main").split())


def rate_blind(site, reviewer, *grades):
    """Rates the first items of `sums` without the browser, and returns their conversations."""
    jobs, place = [], f"/sums/review?reviewer={reviewer}"
    for grade in grades:
        jobs.append(site.viewer.text(place).split('name="job" value="')[1].partition('"')[0])
        site.viewer.ask(place, {"job": jobs[-1], "reviewer": reviewer, "grader": grade})
    return jobs


def test_a_correction_after_back_or_reload_is_stored_on_the_same_item(site, page):
    page.goto(f"{site.url}sums/review")
    page.get_by_label("Your name").fill("Ann")
    follow(page, "Start")
    first = job_on(page)
    page.get_by_label("Note").fill("A slip.")
    press(page, "Escape", "1", "Enter")
    second = job_on(page)
    page.reload()
    assert job_on(page) == second != first and "is saved" not in text(page)

    page.go_back()
    assert job_on(page) == first and page.get_by_role("radio", name="Pass").is_checked()
    page.get_by_label("Note").fill("")
    press(page, "Escape", "0", "Enter")
    (label,) = review(site)["labels"]
    assert (label["conversation"], label["ratings"], label["note"]) == (first, {"grader": 0}, "")
    assert label["sampled"] and job_on(page) == second

    press(page, "p")
    follow(page, "Remove label")
    assert review(site) is None and job_on(page) == first


def test_a_skip_can_be_rated_later_and_an_unsaved_rating_outlasts_a_reload(site, page):
    page.goto(f"{site.url}sums/review?reviewer=Ann")
    skipped = job_on(page)
    press(page, "s")
    press(page, "1", "Enter")
    assert review(site)["corrected"][0]["skipped"] == 1
    press(page, "p")
    press(page, "p")
    page.keyboard.press("0")
    page.reload()
    assert "not saved yet" in text(page)
    press(page, "Enter")
    assert ratings(site)[skipped] == {"grader": 0} and review(site)["corrected"][0]["skipped"] == 0
    page.go_back()
    assert "not saved yet" not in text(page)


def test_a_label_is_edited_and_removed_on_its_conversations_page(site, page):
    (job,) = rate_blind(site, "Ann", 1)
    page.goto(f"{site.url}sums/conversations/{job}?setting=sharded")
    page.get_by_role("button", name="Label", exact=True).click()
    page.get_by_role("radio", name="Fail").check()
    page.get_by_label("What went wrong").select_option("distracted")
    page.get_by_label("Note").fill("Hm.")
    page.reload()
    assert "not saved yet" in text(page) and page.get_by_label("Note").input_value() == "Hm."
    page.get_by_label("Your name").fill(" ann")
    follow(page, "Save label")
    assert "gave blind was kept" in text(page) and "setting=sharded" in page.url
    assert "not saved yet" not in text(page)

    page.get_by_role("button", name="Edit label").click()
    assert page.get_by_label("Note").input_value() == "Hm."
    page.get_by_role("radio", name="Fail").check()
    page.get_by_label("What went wrong").select_option("")
    page.get_by_label("Note").fill("")
    follow(page, "Save label")
    (label,) = review(site)["labels"]
    assert [label[key] for key in ("reviewer", "ratings", "tag", "note")] == [
        "Ann",
        {"grader": 0},
        "",
        "",
    ]
    assert "changed 1 blind rating" in manyturn_command("report", site.folder / "sums").stdout

    page.go_back()
    assert "Ann Fail" in text(page) and "Hm." not in text(page)
    page.get_by_role("button", name="Edit label").click()
    follow(page, "Remove label")
    assert "label is removed" in text(page) and review(site) is None


def test_digits_choose_what_they_say_on_every_scale(site, page):
    def chosen(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.locator(".scale :checked + span").all_inner_texts()

    page.goto(f"{site.url}memory/review?reviewer=Ann")
    assert "quickly for 10" in text(page)
    assert [chosen("3", "0"), chosen("1", "0"), chosen("0")] == [["0"], ["10"], ["0"]]
    press(page, "Enter")
    assert list(ratings(site, "memory").values()) == [{"grader": 0}]

    page.goto(f"{site.url}sums/review?reviewer=Ann&rubric=qualities")
    press(page, "2", "3", "4", "Enter")
    page.go_back()
    assert chosen("5") == ["5", "3", "4"]


def test_the_page_shows_its_keys_and_the_way_to_a_corrected_score(site, page):
    rate_blind(site, "Ann", *[1] * 9)
    page.goto(f"{site.url}sums/review")
    assert "9 of 12 Needs 1 more" in text(page)
    page.goto(f"{site.url}sums/review?reviewer=ANN")
    assert "9 of the 10 ratings needed" in text(page) and "1 pass 0 fail" in text(page)
    press(page, "1", "Enter")
    assert "enough ratings" in text(page) and review(site)["reviewers"] == {"Ann": 10}


def test_a_disagreement_is_no_pass_and_can_be_opened(site, page):
    split, *_ = rate_blind(site, "Ann", 1, 0, 1)
    rate_blind(site, "Bo", 0, 0, 1)
    page.goto(f"{site.url}sums/review/results")
    assert "on 1 of 2 scores" in text(page) and "leaves out 1 score" in text(page)
    assert page.locator(".found .tag").all_inner_texts() == ["reviewers disagree", "false pass"]
    assert page.locator(".found .note").all_inner_texts() == ["sharded"] * 2
    with page.expect_navigation():
        page.locator(".found a").first.click()
    assert split in page.url and "Ann Pass" in text(page) and "Bo Fail" in text(page)
    page.go_back()
    assert page.locator(".found li").count() == 2


def test_an_older_download_undoes_no_newer_label(site, page, tmp_path):
    (job,) = rate_blind(site, "Ana", 1)
    page.goto(f"{site.url}sums/review")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download labels").click()
    download.value.save_as(sheet := tmp_path / "old.csv")
    assert sheet.read_bytes().startswith(b"\xef\xbb\xbf")
    page.goto(f"{site.url}sums/review?reviewer=ana&job={job}")
    press(page, "0", "Enter")
    said = manyturn_command("labels", site.folder / "sums", "--import", sheet).stderr
    assert "newer label" in said and "old.csv, line 2" in said
    page.go_back()
    assert page.get_by_role("radio", name="Fail").is_checked()


def test_a_later_thumbs_up_leaves_a_thumbs_down_standing(site, page, tmp_path):
    page.goto(f"{site.url}chats/review/results")
    later = tmp_path / "logs.jsonl"
    later.write_text((site.folder / "logs.jsonl").read_text().replace('"down"', '"up"'))
    manyturn.import_logs(later, site.folder / "chats", checks=site.folder / "checks.yaml")
    page.reload()
    assert "false pass Grader Pass user Fail" in text(page)


def test_a_scenario_is_shown_before_it_is_saved_and_keeps_the_typed_value(site, page):
    page.goto(f"{site.url}chats/conversations")
    with page.expect_navigation():
        page.locator("tbody a").first.click()
    page.get_by_role("button", name="Save as a scenario").click()
    page.get_by_text("The recorded reply passes").wait_for()
    page.get_by_label("The reply must").select_option("regex")
    page.get_by_label("Value").fill("(")
    page.locator("[data-refused]").wait_for()
    assert page.get_by_role("button", name="Save scenario").is_disabled()

    page.reload()
    page.get_by_role("button", name="Save as a scenario").click()
    page.get_by_label("Value").fill("tracking number")
    page.get_by_text("The recorded reply fails").wait_for()
    path, shown = (page.locator(f".preview {part}").text_content() for part in ("p code", "pre"))
    follow(page, "Save scenario")
    assert path in text(page) and Path(path).read_text() == shown
    (scenario,) = yaml.safe_load(shown)["scenarios"]
    assert scenario["turns"][-1]["expect"] == [{"max_words": 50}, {"contains": "tracking number"}]
    replayed = manyturn.run("scenarios", data=path, agents=lambda messages: "No idea.")
    assert set(means(replayed).values()) == {0}


def made(site):
    return json.loads((site.folder / "shards.json").read_text())


def test_a_made_case_is_corrected_after_back_and_an_emptied_field_is_restored(site, page):
    before = made(site)
    page.goto(f"{site.url}shards.json/review")
    assert "including those still waiting" in text(page)
    page.get_by_role("textbox", name="Question").fill("")
    page.get_by_label("Your name").fill("Ann")
    follow(page, "Reject")
    assert "Every case is reviewed" in text(page) and made(site)[2]["question"] == ""

    page.go_back()
    page.get_by_role("button", name="Restore question").click()
    follow(page, "Accept")
    *others, last = made(site)
    assert others == before[:2] and last.pop("review")["decision"] == "accepted"
    assert last == before[2]

    follow(page, "Change that", "link")
    follow(page, "Undo decision and edits")
    assert made(site) == before


def test_a_run_warns_of_undecided_cases_until_the_review_is_finished(site, page, caplog):
    def warnings():
        caplog.clear()
        data = site.folder / "shards.json"
        manyturn.run("sharded", data=data, settings="full", agents=lambda messages: "43")
        return caplog.text

    assert "Nobody has decided on 1 of 3 cases" in warnings()
    page.goto(f"{site.url}shards.json/review")
    page.get_by_label("Your name").fill("Ann")
    follow(page, "Accept")
    assert "decided" not in warnings()


def test_unsaved_edits_of_a_made_case_outlast_leaving_a_reload_and_an_error(site, page):
    answer = page.get_by_role("textbox", name="Answer")
    page.goto(f"{site.url}shards.json/review?item=1")
    answer.fill("many")
    follow(page, "Next", "link")
    assert "unsaved changes to shards town-1" in text(page) and answer.input_value() == "16"
    page.go_back()
    page.reload()
    page.get_by_label("Your name").fill("Ann")
    follow(page, "Accept")
    assert "Nothing was saved" in text(page) and answer.input_value() == "many"
    assert page.get_by_label("Your name").input_value() == "Ann"
    page.reload()
    assert answer.input_value() == "many" and "not saved yet" in text(page)

    page.get_by_role("button", name="Discard changes").click()
    page.get_by_text("not saved yet").wait_for(state="hidden")
    page.reload()
    assert answer.input_value() == "43" and made(site) == json.loads(SHARDS.read_text())
