"""Reads a tutorial's page, so that a test can follow it."""

import re
import shlex

from support.commands import manyturn_command
from support.suites import EXAMPLES


class Tutorial:
    def __init__(self, name):
        self.text = (EXAMPLES.parent / "docs" / f"tutorial-{name}.md").read_text()

    def blocks(self, language):
        return re.findall(rf"^```{language}\n(.*?)^```", self.text, re.M | re.S)

    def commands(self):
        """The arguments of each `manyturn` command, less any redirection."""
        shell = "".join(self.blocks("sh")).replace("\\\n", "")
        lines = re.findall(r"^manyturn ([^>\n]*)", shell, re.M)
        return [shlex.split(line) for line in lines]


def printed(command, status=0):
    result = manyturn_command(*command, status=status)
    return result.stdout + result.stderr


def assert_shows(output, excerpt):
    """Each line of the excerpt is in the output, in the same order and however it is wrapped."""
    rest = " ".join(output.split())
    for line in filter(str.strip, excerpt.splitlines()):
        _, found, rest = rest.partition(" ".join(line.split()))
        assert found, f"{line!r} is not in:\n{output}"
