"""Reading and comparing runs in real Chromium. The tests share one browser and one viewer."""

import json
import re
import threading
from types import SimpleNamespace

import pytest

import manyturn

from support.commands import manyturn_command
from support.faults import cases_for, faulty
from support.memory import play_memory
from support.shop import obeying, scenario
from support.viewing import browser_path, chromium, viewing, watched_page

pytestmark = [
    pytest.mark.xdist_group("browser"),
    pytest.mark.skipif(
        not browser_path(), reason="needs Chromium: on PATH, or in MANYTURN_BROWSER"
    ),
]

PHONE = {"width": 360, "height": 700}
TICKETS = ("gift", "late", "twice", "polite")
THUMBS = {"happy": ["up"], "mixed": ["down", None, "up"], "silent": [None], "sad": [None, "down"]}


def shop_bot(*gets_wrong):
    def bot(messages, tools):
        text = messages[-1]["content"]
        is_wrong = len(messages) > 1 and any(name in text for name in gets_wrong)
        return obeying([{"content": text.replace("A-1", "A-2") if is_wrong else text}], tools)

    return bot


def useless(messages):
    return "\n\n".join(f"Excuse {number}." for number in range(80))


def crashing(messages):
    raise RuntimeError("The database is down.")


def write_scenarios(path, scenarios):
    path.write_text(json.dumps({"scenarios": list(scenarios)}))
    return path


def logged_chat(name, thumbs):
    turns = (
        [
            {"role": "user", "content": f"Var är paket {number}?"},
            {"role": "assistant", "content": "On its way.", "thumbs": thumb},
        ]
        for number, thumb in enumerate(thumbs, 1)
    )
    return json.dumps({"id": name, "messages": [message for turn in turns for message in turn]})


def make_runs(folder, runs):
    agent = faulty("own-mistakes", slip=0)
    manyturn.run("sharded", agents=agent, out=runs / "sums", **cases_for("sharded", folder, 6))
    manyturn.diagnose(runs / "sums", agents=agent, limit=4, repeats=1)
    tasks = {"tasks": "colours,shopping", "limit": 1, "span": "2k"}
    play_memory(runs / "memory", settings="isolated,interleaved@10k,interleaved@2k", **tasks)

    orders = (scenario("Hi.", f"cancel A-1, {n}", id=n, critical=n == "late") for n in TICKETS)
    shop = write_scenarios(folder / "shop.json", orders)
    manyturn.run("scenarios", data=shop, agents=shop_bot("polite"), out=runs / "monday")
    manyturn.run("scenarios", data=shop, agents=shop_bot("gift", "late"), out=runs / "tuesday")

    turn = {"user": "Far " * 500 + "needle " + "away " * 500, "expect": [{"contains": "done"}]}
    talks = ({"id": f"talk-{n}", "turns": [turn] * (3 if n == 0 else 2)} for n in range(5))
    talk = write_scenarios(folder / "talk.json", talks)
    manyturn.run("scenarios", data=talk, agents=useless, out=runs / "zero")
    manyturn.run("scenarios", data=talk, agents=crashing, limit=1, out=runs / "crashed")

    (folder / "chats.jsonl").write_text("\n".join(map(logged_chat, THUMBS, THUMBS.values())))
    manyturn.import_logs(folder / "chats.jsonl", runs / "chats")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    make_runs(folder, folder / "runs")
    with viewing(folder / "runs") as viewer, chromium() as browser:
        yield SimpleNamespace(url=viewer.url, runs=folder / "runs", browser=browser)


@pytest.fixture
def page(site):
    with watched_page(site.browser, base_url=site.url) as opened:
        yield opened


def listed(page):
    """The first word of each row's case."""
    return [name.split()[0] for name in page.locator("tbody a").all_inner_texts()]


def follow(page, name, **how):
    with page.expect_navigation():
        page.get_by_role("link", name=name, **how).first.click()


def choose(page, label, option):
    with page.expect_navigation():
        page.get_by_label(label).select_option(option)


def test_a_search_has_a_count_and_snippets_and_lasts_from_hit_to_hit(page):
    page.goto("/sums/conversations?setting=sharded")
    everything = listed(page)
    page.get_by_label("Text or case").fill("LOT L4")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    assert listed(page) == ["sum-4"] != everything
    assert "1 match for “LOT L4”" in page.inner_text("main")
    assert page.locator(".snippet mark").inner_text() == "lot L4"

    page.goto("/sums/conversations?q=lot+L4")
    follow(page, "sum-4")
    follow(page, "Next")
    for move in (page.reload, page.go_back, page.go_forward):
        move()
        assert page.locator("h1").inner_text() == "sum-4"
    assert page.get_by_role("link", name="Next").count() == 0
    assert page.evaluate("[...CSS.highlights.get('search')].map(String)")[0] == "lot L4"
    follow(page, "2 of 2 with “lot L4”")
    assert page.get_by_label("Text or case").input_value() == "lot L4"


def test_a_search_finds_one_test_of_a_woven_conversation_and_its_filler_once(page):
    page.goto("/memory/conversations?setting=interleaved@10k&q=favourite+colour")
    assert listed(page) == ["Colours"]
    page.goto("/memory/conversations?setting=interleaved@10k&q=Copy+the+answers")
    assert len(listed(page)) == 1
    page.locator("tbody a").click()
    page.locator(".turn", has_text="Copy the answers").first.wait_for()


def test_a_search_reaches_tool_calls_folded_text_and_any_letter_case(page):
    page.goto("/tuesday/conversations?q=A-2")
    assert sorted(listed(page)) == ["gift", "late"]
    assert "Tool, turn 2" in page.inner_text("tbody")
    page.goto("/chats/conversations?q=ÄR+PAKET+3")
    assert listed(page) == ["mixed"]
    page.goto("/zero/conversations?q=needle&setting=multi")
    follow(page, "talk-1")
    page.locator("#turn-1 .middle[open]").wait_for()


def test_after_back_and_reload_each_box_holds_what_is_applied(page):
    page.goto("/sums/conversations")
    choose(page, "Setting", "full")
    assert len(listed(page)) == 6
    page.get_by_label("Text or case").fill("sum-1")
    with page.expect_navigation():
        page.keyboard.press("Enter")
    for move, setting, rows in (
        (page.go_back, "full", 6),
        (page.go_back, "", 12),
        (page.reload, "", 12),
    ):
        move()
        assert page.get_by_label("Setting").input_value() == setting
        assert page.get_by_label("Text or case").input_value() == ""
        assert len(listed(page)) == rows
    page.goto("/sums/conversations?task=gone")
    assert page.get_by_label("Task").input_value() == "gone" and not listed(page)


def test_a_new_run_appears_shows_its_progress_and_erases_no_typed_text(page, site, tmp_path):
    go_on = threading.Event()

    def bot(messages):
        if "Second" in messages[-1]["content"]:
            go_on.wait(60)
        return "done"

    turns = ({"user": text, "expect": [{"contains": "done"}]} for text in ("First", "Second"))
    data = write_scenarios(tmp_path / "s.json", ({"id": t["user"], "turns": [t]} for t in turns))
    options = {"data": data, "settings": "multi", "agents": bot, "out": site.runs / "live"}
    playing = threading.Thread(target=manyturn.run, args=["scenarios"], kwargs=options)
    page.goto("/")
    playing.start()
    try:
        card = page.get_by_role("article", name="live")
        card.get_by_text("1 of 2 conversations played").wait_for()
        assert "running" in card.inner_text()
        page.goto("/live/conversations")
        page.get_by_label("Text or case").fill("half a thou")
        page.keyboard.press("Escape")
    finally:
        go_on.set()
        playing.join()
    page.locator("progress").wait_for(state="detached")
    assert page.locator("tbody .passed").count() == 2
    assert page.get_by_label("Text or case").input_value() == "half a thou"


def test_each_mark_of_a_diagnosis_leads_to_its_own_experiments(page):
    page.goto("/sums/")
    for change in ("its earlier replies replaced", "everything in one fresh message"):
        follow(page, f"{change}:")
        page.reload()
        assert len(listed(page)) == 4
        page.locator("tbody a").first.click()
        follow(page, "Next")
        assert page.get_by_role("region", name=change).is_visible()
        for _ in range(3):
            page.go_back()


def test_no_text_hides_in_a_scroll_box_and_a_fold_says_how_much_it_holds(page):
    page.goto("/zero/conversations?setting=multi")
    follow(page, "talk-1")
    assert page.get_by_text("Excuse 79.").first.is_visible()
    boxes = """[...document.querySelectorAll("main *")].filter((box) =>
        getComputedStyle(box).overflowY !== "visible" && box.scrollHeight > box.clientHeight + 1
        && !box.matches(".hidden")).length"""
    assert page.evaluate(boxes) == 0
    said = page.locator("#turn-1 .user")
    assert "needle" not in said.inner_text()
    said.get_by_text(re.compile(r"Show 3,\d+ more characters")).click()
    assert "needle" in said.inner_text() and said.inner_text().count("away") == 500


def test_charts_keep_thin_points_and_put_sizes_in_order(page):
    page.goto("/zero/")
    by_turn = page.get_by_role("figure", name="Score by turn")
    assert by_turn.get_by_role("link", name=re.compile("3: .* from few scores")).count() == 1
    assert "A hollow point" in by_turn.inner_text()
    page.goto("/memory/")
    for part in (".figures figure", ".grid"):
        for text in page.locator(part).all_text_contents():
            assert re.search(r"\b(2|10)k", text)[1] == "2"
    page.goto("/memory/conversations")
    options = page.get_by_label("Setting").locator("option").all_inner_texts()
    assert options == ["All", "isolated", "interleaved@2k", "interleaved@10k"]


def test_on_a_phone_labels_can_be_read_and_nothing_is_cut(page):
    faults = """() => [
      ...[...document.querySelectorAll("svg text")].filter((text) => text.checkVisibility()
        && parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a < 11),
      ...[...document.querySelectorAll("html, .table")].filter((box) =>
        box.scrollWidth > box.clientWidth + 1),
    ].map((element) => element.textContent.trim().slice(0, 60))"""
    page.set_viewport_size(PHONE)
    for address in ("/", "/sums/", "/memory/", "/chats/triage", "/tuesday/compare?old=monday"):
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach((fold) => (fold.open = true))")
        assert page.evaluate(faults) == [], address
    for address in ("memory/conversations?setting=interleaved@2k", "tuesday/conversations?q=A-2"):
        page.goto(address)
        assert page.evaluate(faults) == [] and page.locator("td.why").first.is_visible()
        with page.expect_navigation():
            page.locator("tbody a").first.click()
        assert page.evaluate(faults) == [], address


def test_a_card_tells_a_good_run_from_one_at_zero_and_from_a_crash(page):
    page.goto("/")
    good, zero, crashed = (
        page.get_by_role("article", name=name) for name in ("monday", "zero", "crashed")
    )
    for words in ("75.0%", "bot", "finished", "0 unscored", " UTC"):
        assert words in good.inner_text()
    assert zero.locator("strong.failed").inner_text() == "0.0%"
    assert "0% on everything" in zero.inner_text() and not good.locator("strong.failed").count()
    assert re.search(r"(?s)stopped early.*[1-9]\d* unscored.*No score", crashed.inner_text())


def test_a_card_offers_only_a_comparison_with_a_run_of_the_same_cases(page):
    page.goto("/")
    for name, offers in (("tuesday", ["Compare with monday"]), ("zero", []), ("chats", [])):
        assert page.get_by_role("article", name=name).locator(".more").all_inner_texts() == offers


def test_the_page_and_the_terminal_give_the_same_gap(page, site):
    page.goto("/memory/")
    printed = " ".join(manyturn_command("report", site.runs / "memory").stdout.split())
    result = page.locator(".opening dt:text-is('Result') + dd").inner_text()
    assert "%" in result and result in printed


def test_thumbs_down_chats_have_a_filter_a_column_and_a_mark(page):
    page.goto("/chats/")
    follow(page, "2 chats")
    assert listed(page) == ["mixed", "sad"]
    assert "thumbs-down turn 1" in page.get_by_role("row", name="mixed").inner_text()
    follow(page, "mixed")
    page.reload()
    marks = page.locator(".turn footer .tag", has_text="thumbs").all_inner_texts()
    assert marks == ["▼ thumbs-down", "▲ thumbs-up"]
    follow(page, "Next")
    assert "thumbs-down" in page.locator("#turn-2:target").inner_text()
    follow(page, "2 of 2")
    choose(page, "User's rating", "up")
    assert listed(page) == ["happy"]
    page.go_back()
    assert page.get_by_label("User's rating").input_value() == "down"


def test_a_thumbs_down_stays_on_view_when_the_chat_is_imported_again_with_thumbs_up(page, site):
    log = site.runs.parent / "again.jsonl"
    for thumb in ("down", "up"):
        log.write_text(logged_chat("fickle", [None, thumb]))
        manyturn.import_logs(log, site.runs / "again")
    page.goto("/again/conversations?rated=down")
    follow(page, "fickle")
    assert "thumbs-down" in page.inner_text("#turn-2") and "thumbs-up" not in page.content()


def test_a_triage_group_lasts_from_one_conversation_to_the_next(page):
    page.goto("/chats/triage")
    choose(page, "Count the failures by", "agent")
    assert page.get_by_role("region", name="By agent").is_visible()
    page.go_back()
    assert page.get_by_label("Count the failures by").input_value() == ""
    page.get_by_role("region", name="bad-rating").get_by_role("link", name="mixed").click()
    follow(page, "Next")
    page.reload()
    assert re.fullmatch(r"sad \w+, turn 2", page.inner_text("h1"))
    assert "Triage put this in bad-rating for turn 2" in page.inner_text("main")
    follow(page, "2 of 2 in bad-rating")
    assert listed(page) == ["mixed", "sad"] and "rated" in page.inner_text("td.why")


def test_a_list_explains_its_settings_and_offers_lost_only_with_a_baseline(page):
    lost = page.get_by_role("link", name="Passes in one message, fails over turns")
    page.goto("/tuesday/conversations")
    assert lost.is_visible() and "multi: the score when" in page.inner_text(".legend")
    page.goto("/chats/conversations")
    assert not lost.count()


def assert_shows_the_changes(page):
    worse, better = (page.get_by_role("region", name=f"Got {way}") for way in ("worse", "better"))
    assert worse.locator(".what b").all_inner_texts() == ["late", "gift"]
    assert "critical" in worse.locator(".change").first.inner_text()
    assert better.locator(".what b").all_inner_texts() == ["polite"]


def assert_shows_before_and_now(page):
    assert "Passed" in page.get_by_role("region", name="Before (run “monday”)").first.inner_text()
    now = page.get_by_role("region", name="Now (run “tuesday”)").first.inner_text()
    assert "Failed" in now and "Where the final state is wrong" in now


def test_a_comparison_lists_critical_first_and_shows_each_beside_its_earlier_self(page):
    page.goto("/tuesday/")
    follow(page, "Compare", exact=True)
    choose(page, "Earlier run", "zero")
    assert "No case is scored for both" in page.get_by_role("alert").inner_text()
    page.goto("/tuesday/compare?old=monday")
    assert_shows_the_changes(page)
    follow(page, "late")
    follow(page, "Next")
    page.reload()
    assert page.locator("h1").inner_text().startswith("gift") and "tuesday" in page.title()
    assert_shows_before_and_now(page)
    page.go_back()
    assert page.locator("h1").inner_text().startswith("late")
    page.go_back()
    choose(page, "Earlier run", "sums")
    assert "Compare runs of one suite" in page.get_by_role("alert").inner_text()
    page.go_back()
    assert page.get_by_label("Earlier run").input_value() == "monday"


def test_two_runs_open_as_the_comparison_and_compare_writes_it(page, site, tmp_path):
    runs = site.runs / "monday", site.runs / "tuesday"
    with viewing(*runs) as viewer:
        page.goto(viewer.url)
        assert_shows_the_changes(page)
    manyturn_command("compare", *runs, "--gate", "--html", file := tmp_path / "c.html", status=1)
    page.goto(file.as_uri())
    assert_shows_the_changes(page)
    assert_shows_before_and_now(page)
    assert page.locator("script, [href^='/']").count() == 0


def test_every_page_names_its_run(page):
    page.goto("/sums/conversations")
    conversation = page.locator("tbody a").first.get_attribute("href")
    for address in ("/sums/", "/sums/conversations", conversation, "/sums/triage", "/sums/review"):
        page.goto(address)
        assert "sums" in page.title() and "sums" in page.inner_text("nav.top")
