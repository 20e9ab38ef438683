"""The viewer's pages and guards, and the files of a report, with no browser."""

import csv
import html
import json
import re
import shlex
import xml.etree.ElementTree as ET

import pytest
from hypothesis import given
from hypothesis import strategies as st

import manyturn
from manyturn.files.tables import to_csv, unguarded
from manyturn.report.html.markup import markdown

from support.commands import manyturn_command
from support.faults import diagnosed, faulty
from support.questions import TOWN_CSV
from support.runs import scores
from support.viewing import viewing


def crawl(viewer, most=45):
    """Some of each kind of address that the pages lead to."""
    waiting, pages, kinds = ["/"], {}, set()
    while waiting and len(pages) < most:
        answer = viewer.ask(path := waiting.pop(0))
        assert answer.status in (200, 302), (path, answer.text)
        pages[path] = answer.text
        found = re.findall(r'(?:href|data-load)="(/[^"#]*)', answer.text)
        for link in map(html.unescape, [*found, answer.headers.get("Location", "/")]):
            if (kind := re.sub(r"=[^&]*|[0-9a-f]{20}|\d+$", "", link)) not in kinds:
                kinds.add(kind)
                waiting.append(link)
    return pages


@pytest.mark.parametrize("suite", ["sharded", "dialogues", "scenarios", "memory"])
def test_every_link_of_a_diagnosed_run_leads_to_a_page(suite, tmp_path):
    cause = "forgetting" if suite == "sharded" else "distraction"
    policies = {"policies": ["all", "recap"], "repeats": 2}
    diagnosed(suite, faulty(cause, slip=0), tmp_path, 6, policies, limit=6, repeats=1)
    before = (tmp_path / "run" / "run.sqlite").read_bytes()
    with viewing(tmp_path / "run") as viewer:
        pages = crawl(viewer)
    for title in (
        "Change in score from",
        "How much repeats of a case differ",
        "Policies: gain against cost",
        "What cures",
        "Every case",
    ):
        assert title in pages["/run/"] and title in pages["/run/report.html"]
    assert cause in pages["/run/"] and any("/steps/" in path for path in pages)
    assert (tmp_path / "run" / "run.sqlite").read_bytes() == before


@pytest.mark.slow
def test_several_runs_imported_logs_and_questions_are_shown(samples, tmp_path):
    manyturn.import_logs(
        [samples / "sharded/logs/math_anthropic_claude-3-haiku.jsonl.gz"], "runs/logs"
    )
    manyturn.import_logs(
        (samples / "memory/tests/Benchmark 3 - 32k/results").iterdir(), "runs/memory"
    )
    (tmp_path / "town.csv").write_text(TOWN_CSV)
    manyturn.run("questions", data="town.csv", agents=faulty(None), out="runs/town #1")
    with viewing(tmp_path / "runs") as viewer:
        pages = crawl(viewer, most=25)
    assert {"/logs/", "/memory/", "/town%20%231/"} <= pages.keys()
    assert any("Timeline" in page for page in pages.values())


@pytest.fixture
def viewer(play, out):
    play()
    with viewing(out) as running:
        yield running


def test_filters_and_search_narrow_the_list_and_bad_addresses_are_explained(viewer):
    def cases(query):
        return re.findall(r"data-nav>(.*?)<", viewer.text(f"/out/conversations?{query}"))

    assert len(cases("")) == 18
    assert cases("q=LOT+l4&setting=sharded") == ["sum-4"]
    assert cases("q=%25") == cases("q=_") == cases("outcome=lost") == cases("start=99") == []
    assert "Did you mean" in viewer.ask("/out/conversations?outcome=lots").text
    for path in ("/other/", "/out/conversations/zz", "/out/nothing"):
        assert viewer.ask(path).status == 404


def test_other_hosts_and_origins_are_refused(viewer):
    assert viewer.ask("/out/", Host="rebound.example").status == 403
    assert viewer.ask("/out/", Host="localhost:8000").status == 200
    for origin in ("http://other.example", "http://127.0.0.1:1", "null", None):
        assert viewer.ask("/out/labels", {"reviewer": "x"}, Origin=origin).status == 403
    assert "default-src 'none'" in viewer.ask("/out/").headers["Content-Security-Policy"]


def test_any_other_address_needs_the_token(play, out):
    play(limit=1)
    with viewing(out, "--host", "0.0.0.0") as viewer:
        assert viewer.ask("/out/").status == viewer.ask("/out/?token=x").status == 401
        admitted = viewer.ask(f"/out/?{viewer.url.partition('?')[2]}")
        assert admitted.headers["Location"] == "/out/"
        assert (
            viewer.ask("/out/", Cookie=admitted.headers["Set-Cookie"].partition(";")[0]).status
            == 200
        )


def test_a_folder_with_nothing_to_view_is_refused(tmp_path):
    assert "holds no" in manyturn_command("view", tmp_path, status=2).stderr


def test_a_long_conversation_comes_in_parts_that_leave_nothing_out(tmp_path, out):
    turns = [{"user": f"Say {n}. " + "Hm. " * 200} for n in range(150)]
    turns[-1]["expect"] = [{"contains": "x"}]
    (tmp_path / "long.json").write_text(json.dumps({"scenarios": [{"id": "long", "turns": turns}]}))
    (played,) = manyturn.run(
        "scenarios", data="long.json", settings="multi", agents=faulty(None), out=out
    ).conversations()
    with viewing(out) as viewer:
        waiting, parts = [f"/out/conversations/{played['id']}"], []
        while waiting:
            parts.append(viewer.text(waiting.pop()))
            waiting += map(html.unescape, re.findall(r'class="fold" data-load="(.*?)"', parts[-1]))
    assert len(parts) == 3
    assert sorted(map(int, re.findall(r"Say (\d+)", "".join(parts)))) == list(range(150))


def test_a_report_has_charts_scores_and_a_command_that_repeats_it(play, out, tmp_path):
    run = play(settings="full,gradual@2,gradual@4", options={"max_turns": 9}, seed=3)
    manyturn_command("report", out, "--html", "r.html", "--csv", "s.csv", "--svg", "charts")
    drawings = {file.name: ET.parse(file).getroot() for file in (tmp_path / "charts").iterdir()}
    assert drawings.keys() == {"gaps.svg", "scores.svg", "by-gradual.svg"}
    written = "".join(drawings["gaps.svg"].itertext())
    assert all(
        text in written for text in ("gradual@4: 0.0", "Change in score from full", "95% interval")
    )
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert {(row["case"], row["setting"], 1): float(row["score"]) for row in rows} == scores(run)
    command = html.unescape(
        re.search("manyturn (run .*) --out", (tmp_path / "r.html").read_text())[1]
    )
    manyturn_command(*shlex.split(command), "--out", "again")
    assert scores(manyturn.open_run("again")) == scores(run)


@given(st.lists(st.text("=+-@'\t\r\n \",;a1", max_size=6), min_size=1, max_size=3))
def test_no_cell_can_become_a_formula_and_each_reads_back(cells):
    _, row = csv.reader(to_csv(["heading"], [cells]).splitlines(keepends=True))
    assert not any(text.lstrip().startswith(("=", "+", "-", "@")) for text in row)
    assert [unguarded(text) for text, cell in zip(row, cells, strict=True) if "\r" not in cell] == [
        cell for cell in cells if "\r" not in cell
    ]


@given(
    st.lists(
        st.sampled_from(
            [*"<>[]()!`*|\n\\&\"'-#: ", "```", "a", "img", "http://x", "script", "python"]
        )
    )
)
def test_markdown_makes_only_harmless_tags(pieces):
    tags = set(re.findall(r"<(\w+)", rendered := markdown("".join(pieces))))
    assert tags <= set(
        "p br hr em strong code pre span ul ol li blockquote table thead tbody tr th td".split()
    )
    assert set(re.findall(r"<[^>]*? (\w+)=", rendered)) <= {"class", "start"}


def test_markdown_keeps_sums_and_latex_as_they_were_written():
    assert (
        markdown(r"**So** 2*3*4 = \(24\)").strip() == r"<p><strong>So</strong> 2*3*4 = \(24\)</p>"
    )


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("**So** 2**10 + x**2 in __init__", "<strong>So</strong> 2**10 + x**2 in __init__"),
        ("1. one\n5. five", '<li value="5">five'),
        ("|a|b|\n|-|-|\n|1|2|", "<td>2</td>"),
        ("|a|b|\n|-|-|\n|1|2|3|", "|1|2|3|"),
        ("```The answer is 42\n```", "42"),
        ("```python\nprint('a', x**2)\n```", '<span class="c-o">**</span>'),
    ],
)
def test_rendering_changes_no_number_in_a_reply(reply, shown):
    assert shown in markdown(reply)


def test_the_commands_repeat_an_import_and_its_rescore(samples, tmp_path):
    log = samples / "sharded/logs/math_anthropic_claude-3-haiku.jsonl.gz"
    manyturn.import_logs(log, "first/run")
    manyturn.rescore("first/run", data=samples / "sharded/instructions/math.json")
    manyturn_command("report", "first/run", "--html", "r.html")
    page = (tmp_path / "r.html").read_text()
    lines = html.unescape(re.search('"command">(manyturn import[^<]*)', page)[1]).splitlines()
    imported, rescored = (shlex.split(line)[1:] for line in lines)
    assert imported == ["import", str(log), "--out", "run"]
    assert rescored[-2:] == ["--data", str(samples / "sharded/instructions/math.json")]


def test_an_address_cut_short_leads_somewhere(play, out):
    play(settings="full")
    with viewing(out) as viewer:
        assert viewer.ask("/out").headers["Location"] == "/out/"
        assert "no such page" in viewer.ask("/out/labels").text
