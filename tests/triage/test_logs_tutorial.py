"""The tutorial on logs, followed step by step: each command must print what the page shows."""

import re
import shlex
import shutil
from pathlib import Path

from support.commands import manyturn_command
from support.suites import EXAMPLES

PAGE = (EXAMPLES.parent / "docs" / "tutorial-logs.md").read_text()
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.M | re.S)


def patch(diff):
    before, after = ("".join(re.findall(rf"^[ {signs}](.*\n)", diff, re.M)) for signs in "-+")
    bot = Path("bot.py")
    assert bot.read_text().count(before) == 1
    bot.write_text(bot.read_text().replace(before, after))


def test_a_log_becomes_a_gate_that_fails_and_a_fix_that_makes_it_pass():
    shutil.copytree(EXAMPLES / "parcel_bot", ".", dirs_exist_ok=True, ignore=lambda *_: ["runs"])
    printed = ""
    for language, block in BLOCKS:
        if language == "sh":
            for line in re.findall(r"^manyturn (.*)", block, re.M):
                done = manyturn_command(*shlex.split(line), status=int("runs/before" in line))
                printed = " ".join((done.stdout + done.stderr).split())
        elif language == "text":
            for line in block.splitlines():
                assert " ".join(line.split()) in printed
        elif language == "diff":
            patch(block)
        else:
            assert block in Path("chats.csv" if language == "csv" else "checks.yaml").read_text()
    assert "The gate passed" in printed and Path("junit.xml").exists()
