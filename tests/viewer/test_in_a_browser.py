"""The viewer and the HTML report in real Chromium."""

import pytest

import manyturn

from support.commands import manyturn_command
from support.faults import cases_for, faulty, solve
from support.memory import play_memory
from support.rememberer import remember
from support.viewing import browser_path, chromium, viewing, watched_page

pytestmark = [
    pytest.mark.xdist_group("browser"),
    pytest.mark.skipif(
        not browser_path(), reason="needs Chromium: on PATH, or in MANYTURN_BROWSER"
    ),
]


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with watched_page(browser) as opened:
        yield opened


@pytest.fixture
def lost(tmp_path, out):
    options = cases_for("sharded", tmp_path, 6)
    return manyturn.run("sharded", agents=faulty("own-mistakes", slip=0), out=out, **options)


def test_from_the_overview_to_a_failure_to_a_label_in_the_report(page, lost, out, tmp_path):
    with viewing(out) as viewer:
        page.goto(viewer.url)
        page.get_by_text("Read the 6 lost").click()
        page.get_by_role("link", name="sum-2").click()
        assert page.get_by_role("heading", level=3).first.inner_text().split()[:2] == [
            "sharded",
            "Failed",
        ]
        assert "Passed" in page.get_by_role("region", name="full").inner_text()
        page.get_by_text("What the model saw").nth(1).click()
        page.locator(".shown").get_by_text("The answer is 0.").wait_for()

        page.get_by_role("button", name="Label", exact=True).click()
        page.get_by_role("radio", name="Fail").check()
        page.get_by_label("What went wrong").select_option("answered too early")
        page.get_by_label("Note").fill("It guessed in turn 1.")
        page.get_by_label("Your name").fill("Åsa")
        page.get_by_role("button", name="Save label").click()
        page.get_by_text("Your label is saved").wait_for()
        page.get_by_role("link", name="Overview").click()
        page.locator("#review").get_by_text("It guessed in turn 1.").wait_for()

    manyturn_command("report", out, "--html", file := tmp_path / "report.html")
    page.goto(file.as_uri())
    assert all(
        text in page.locator("#review").inner_text() for text in ("Åsa", "It guessed in turn 1.")
    )
    assert "It guessed in turn 1." in manyturn_command("report", out).stdout
    assert [row.mean for row in lost.report().rows] == [1, 0]


def test_the_keyboard_alone_will_do(page, lost, out):
    with viewing(out) as viewer:
        page.goto(f"{viewer.url}out/")
        for keys, place in (
            ("c", "conversations"),
            ("j j Enter", "conversations/*"),
            ("r", "review"),
        ):
            for key in keys.split():
                page.keyboard.press(key)
            page.wait_for_url(f"**/{place}")
        page.keyboard.press("t")
        assert page.locator("html").get_attribute("data-theme") == "dark"
        page.get_by_label("Your name").fill("Bo")
        page.keyboard.press("Enter")
        for seen in range(2):
            page.get_by_text(f"Bo has seen {seen} of 12").wait_for()
            page.keyboard.press("1")
            page.keyboard.press("Control+Enter")
        page.get_by_text("Bo has seen 2 of 12").wait_for()


def test_a_mark_leads_to_its_conversations_and_a_narrow_window_holds_every_page(page, lost, out):
    page.set_viewport_size({"width": 360, "height": 700})
    with viewing(out) as viewer:
        page.goto(viewer.url)
        for link in ("sharded: 0.0%", "sum-1"):
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            page.get_by_role("link", name=link).first.click()
        assert "setting=sharded" in page.url and "2 of 6" in page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_hostile_text_shows_as_text_and_causes_no_request(page, server, tmp_path, out):
    attacks = [
        f"</script><script>fetch('{server.root}/script')</script>",
        f"<img src={server.root}/img onerror=fetch('{server.root}/error')>",
        f"![remote]({server.root}/picture.png)",
        "[click](javascript:alert(1))",
        f"<style>@import '{server.root}/css';</style>",
    ]
    text = "\n\n".join(attacks)

    async def agent(messages):
        said = [message["content"] for message in messages if message["role"] == "user"]
        return solve(said) if "crate C" in said[0] else f"{text}\n\n```html\n{text}\n```"

    options = cases_for("sharded", tmp_path, 1)
    sums = options["data"].read_text().replace('"sum-0"', f'"{attacks[1]}"')
    options["data"].write_text(sums.replace('"shard": "crate A', f'"shard": "{attacks[0]} crate A'))
    manyturn.run("sharded", agents=agent, out=out, **options)
    manyturn_command("report", out, "--html", file := tmp_path / "report.html")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with viewing(out) as viewer:
        page.goto(viewer.url)
        page.get_by_text("Read the 1 lost").click()
        page.locator("tbody a").click()
        for place in (
            page.url,
            f"{viewer.url}out/review?reviewer=x&setting=sharded",
            file.as_uri(),
        ):
            page.goto(place, wait_until="networkidle")
            for folded in page.locator(".sample > summary").all():
                folded.click()
            shown = page.locator(".reply").first.inner_text()
            assert all(shown.count(attack) == 2 for attack in attacks)
            assert page.locator("main :is(script, img, style, [href^=javascript])").count() == 0
    assert all(url.startswith((viewer.url, file.as_uri())) for url in requested)
    assert not server.calls


def test_a_memory_run_has_a_timeline_folded_filler_and_a_jump_to_each_statement(page, out):
    play_memory(out, remember, tasks="colours,shopping", limit=1, settings="interleaved")
    with viewing(out) as viewer:
        page.goto(f"{viewer.url}out/conversations?task=colours")
        page.locator("tbody a").click()
        page.get_by_role("link", name="Shopping - 0: 100%").click()
        page.get_by_role("heading", name="Shopping - 0").wait_for()
        page.locator(".judged").get_by_role("link", name="Statement in turn").nth(1).click()
        assert "fact" in page.locator(".turn:target header").inner_text()
        assert "Copy the answers" not in page.inner_text("main")
        page.locator(".fold summary").nth(1).click()
        page.get_by_text("Copy the answers").first.wait_for()
