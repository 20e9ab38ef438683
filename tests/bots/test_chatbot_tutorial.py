"""The tutorial on chatbots, followed step by step."""

import contextlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.suites import EXAMPLES
from support.tutorials import Tutorial, assert_shows, printed

PAGE = Tutorial("chatbot")
FOLDER = EXAMPLES / "shop_bot"
CHECK, BEFORE, _VIEW, AFTER, COMPARE, INIT, RUN_STARTER = PAGE.commands()


@contextlib.contextmanager
def shop_bot():
    """Starts the server on a free port, and points the bot's file at that."""
    command = [sys.executable, "server.py", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            Path("bot.yaml").write_text(re.sub(r"http://\S+", url, PAGE.blocks("yaml")[0]))
            yield
        finally:
            server.terminate()


def test_the_page_quotes_the_example():
    bot, scenario = PAGE.blocks("yaml")
    assert bot == (FOLDER / "bot.yaml").read_text()
    assert scenario in (FOLDER / "scenarios.yaml").read_text()


def test_the_bug_is_found_mended_and_gated():
    for name in ("server.py", "scenarios.yaml"):
        shutil.copy(FOLDER / name, name)
    checked, failed, passed = PAGE.blocks("text")
    with shop_bot():
        assert_shows(printed(CHECK), checked)
        assert_shows(printed(BEFORE, status=1), failed)
    old, new = (line[1:] for line in PAGE.blocks("diff")[0].splitlines())
    Path("server.py").write_text(Path("server.py").read_text().replace(old, new))
    with shop_bot():
        assert_shows(printed(AFTER), passed)
    printed(COMPARE)
    changes = Path("changes.html").read_text()
    assert "I have no order number from you." in changes and "Order B-7730." in changes


def test_the_starter_passes_and_the_page_names_each_of_its_files():
    written = re.findall(r"Wrote evals/(\S+)", printed(INIT))
    assert written and all(f"`{name}`" in PAGE.text for name in written)
    assert "The gate passed." in printed(RUN_STARTER)
