"""The tutorial on memory systems, followed step by step."""

import re
import shutil
from pathlib import Path

import pytest

from support.commands import manyturn_command
from support.suites import EXAMPLES
from support.tutorials import Tutorial

PAGE = Tutorial("memory")
FOLDER = EXAMPLES / "memory"
COMPARE, DIAGNOSE, _VIEW, RUN_AGAIN, DIAGNOSE_AGAIN, GATE = PAGE.commands()


def mend(diff):
    old, new = ("".join(re.findall(rf"^\{sign}(.*\n)", diff, re.M)) for sign in "-+")
    notes = Path("notes.py")
    assert notes.read_text().count(old) == 1
    notes.write_text(notes.read_text().replace(old, new))


def printed(command):
    return " ".join(manyturn_command(*command).stdout.split())


def assert_prints(command, excerpt):
    output = printed(command)
    for part in re.split(r"\n|  +", excerpt):
        assert part in output


@pytest.fixture(autouse=True)
def in_the_example():
    shutil.copytree(FOLDER, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("runs", "__*"))


def test_two_bugs_are_found_mended_and_gated():
    assert PAGE.blocks("python") == [(FOLDER / "notes.py").read_text()]
    (storing, retrieving), (mend_add, mend_search) = PAGE.blocks("text"), PAGE.blocks("diff")
    rows = re.findall(r"^\| `(.*)` \| (.*) \| (.*) \|$", PAGE.text, re.M)
    report = printed(COMPARE)
    assert len(rows) == 4 and report.startswith("stand_in:reply+notes:Notes drops from 100%")
    for agent, score, evidence_recall in rows:
        assert re.search(rf"{re.escape(agent)} {score} \S+ to \S+ \S+ {evidence_recall}", report)
    assert_prints(DIAGNOSE, storing)
    mend(mend_add)
    assert "choose another --out" in manyturn_command(*COMPARE, status=2).stderr
    manyturn_command(*RUN_AGAIN)
    assert_prints(DIAGNOSE_AGAIN, retrieving)
    mend(mend_search)
    assert "notes:Notes 100.0%" in printed(GATE)


@pytest.mark.slow
@pytest.mark.parametrize("mended", range(2))
def test_either_bug_alone_fails_the_gate(mended):
    mend(PAGE.blocks("diff")[mended])
    manyturn_command(*GATE, status=1)
