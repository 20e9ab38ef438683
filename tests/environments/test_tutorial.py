"""The tutorial on tools, followed step by step, with its stand-in behind the loopback server."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from support.commands import json_lines, manyturn_command
from support.server import Server, completion
from support.suites import EXAMPLES

PAGE = (EXAMPLES.parent / "docs" / "tutorial-tools.md").read_text()
FOLDER = EXAMPLES / "support_agent"
FIND, GATE = (shlex.split(line) for line in re.findall(r"^manyturn (run .*)", PAGE, re.M))
FAILURES = re.findall(r"^\| ([a-z-]+) \| (multi.*?) \| `(.*)` \|$", PAGE, re.M)


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def mend(diff):
    old, new = ("".join(re.findall(rf"^\{sign}(.*\n)", diff, re.M)) for sign in "-+")
    agent = Path("support_agent.py")
    assert agent.read_text().count(old) == 1
    agent.write_text(agent.read_text().replace(old, new))


def failures():
    conversations = json_lines(manyturn_command("export", FIND[-1]).stdout)
    scores = ((each["setting"], score) for each in conversations for score in each["scores"])
    return {(s["case"], setting): s["reason"] for setting, s in scores if s["value"] != 1}


@pytest.fixture
def in_the_example(monkeypatch):
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("runs", "__*"))
    next_message = runpy.run_path("stand_in.py")["next_message"]
    with Server(lambda call: completion(None, **next_message(call.messages))) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
        yield


def test_the_page_shows_the_examples_files():
    (glue,), (scenarios,) = blocks("python"), blocks("yaml")
    assert glue == (FOLDER / "glue.py").read_text() and glue.count("\n") < 40
    assert scenarios == (FOLDER / "scenarios.yaml").read_text()


def test_three_bugs_are_found_mended_and_gated(in_the_example):
    report = " ".join(manyturn_command(*FIND, status=1).stdout.split())
    found = failures()
    assert len(FAILURES) == 3
    for scenario, settings, reason in FAILURES:
        assert scenario in report
        assert all(found.pop((scenario, each)).startswith(reason) for each in settings.split(", "))
    assert not found
    for diff in blocks("diff"):
        mend(diff)
    manyturn_command(*GATE)


@pytest.mark.slow
@pytest.mark.parametrize("left", range(3))
def test_each_bug_alone_fails_the_gate_in_its_own_scenario(in_the_example, left):
    for number, diff in enumerate(blocks("diff")):
        if number != left:
            mend(diff)
    manyturn_command(*FIND, status=1)
    assert {scenario for scenario, _ in failures()} == {FAILURES[left][0]}
