"""The manual's examples, page by page, with the loopback server as every provider."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from manyturn.core.config import EXAMPLE_HELPER, EXAMPLE_MODEL

from support.commands import manyturn_command
from support.minds import write_sums
from support.server import Server
from support.suites import EXAMPLES, fickle
from support.surface import command_line, surface

ROOT = EXAMPLES.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_MORE = re.compile(
    r"fetch|locomo|mt-eval|evolved-|lost-in-conv|--preset|--data tau|with_mem0"  # A download.
    r"|local/|\$MODEL|--engine|--agent|tally|^manyturn (view|check)"  # Tested in their own files.
    r"|^manyturn (import|compare|rescore|author)|mine\.|\srun\.yaml|--plugin"  # The reader's files.
    r"|runs/monday"  # The reader's runs.
)


def any_model(call):
    is_asked_for_prompts = '"additions"' in call.said[0]
    return '{"additions": ["Be brief."]}' if is_asked_for_prompts else fickle(call)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def commands(page):
    text = "\n".join(blocks(page, "sh")).replace("\\\n", "").replace(" && ", "\n")
    return re.findall(r"^manyturn .*", text, re.M)


def programs(page):
    return [block for block in blocks(page, "python") if block.startswith("import manyturn")]


def has_examples(page):
    """Whether any can run here. Each tutorial has a test of its own."""
    return programs(page) or not all(map(NEEDS_MORE.search, commands(page)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_flag_and_link_exists(page):
    for line in commands(page):
        _, name, *words = shlex.split(line, comments=True)
        assert {word for word in words if word.startswith("--")} <= set(command_line()[name]), line
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text().lower(), re.M)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if has_examples(page) and not page.name.startswith("tutorial-")],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, monkeypatch):
    shutil.copytree(EXAMPLES, "examples")
    with Server(any_model) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OLLAMA_HOST", server.root)
        if page.name == "diagnosis.md":
            data = write_sums(Path("sums.json"), 2)
            model = ("--model", EXAMPLE_MODEL)
            manyturn_command("run", "sharded", "--data", data, *model, "--out", "runs/first")
        for line in (command for command in commands(page) if not NEEDS_MORE.search(command)):
            words = shlex.split(line, comments=True)[1:]
            briefly = ["--limit", 1] * ("--model" in words)
            manyturn_command(*words, *briefly)
        for program in programs(page):
            exec(program, {})


def test_the_readme_links_every_page():
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_examples_and_hints_name_only_the_current_models():
    files = [*PAGES, *EXAMPLES.rglob("*.py"), *(ROOT / "src").rglob("*.py")]
    text = "\n".join(file.read_text() for file in files)
    assert set(re.findall(r"\bopenai/gpt-[\w.-]*\w", text)) == {EXAMPLE_MODEL, EXAMPLE_HELPER}


def test_nothing_is_taken_from_the_public_surface():
    assert surface() == Path(__file__).with_name("surface.txt").read_text().splitlines()
