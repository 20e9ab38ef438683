import json
import re
import tomllib

import pytest

from support.commands import manyturn_command
from support.suites import EXAMPLES


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The worked example, as an installer would leave it."""
    source, info = EXAMPLES / "extension", tmp_path / "site" / "manyturn_tally-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: manyturn-tally\nVersion: 1\n")
    groups = tomllib.loads((source / "pyproject.toml").read_text())["project"]["entry-points"]
    (info / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{name} = {target}\n" for name, target in points.items())
            for group, points in groups.items()
        )
    )
    (module := info.with_name("manyturn_tally.py")).write_bytes((source / module.name).read_bytes())
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    return module


def rows(folder):
    report = json.loads(manyturn_command("report", folder, "--json").stdout)
    return {(row["agent"], row["setting"]): row["mean"] for row in report["rows"]}


def test_a_suite_a_provider_and_a_policy_from_another_package(installed, monkeypatch):
    policies = ("--policy", "all", "--policy", "goldfish")
    manyturn_command("run", "tally", "--model", "abacus/any", *policies, "--out", "run")
    expected = {
        ("abacus/any", "together"): 1,
        ("abacus/any", "apart"): 1,
        ("abacus/any+goldfish", "together"): 1,
        ("abacus/any+goldfish", "apart"): 0,
    }
    assert rows("run") == expected
    found = json.loads(manyturn_command("diagnose", "run", "--json").stdout)["findings"]
    assert [(finding["agent"], finding["cause"]) for finding in found] == [
        ("abacus/any+goldfish", "forgetting")
    ]

    monkeypatch.delenv("PYTHONPATH")
    assert rows("run") == expected
    manyturn_command("report", "run", "--html", "run.html", "--fail-under", 0.5, status=1)


def blocks(page, language):
    text = (EXAMPLES.parent / "docs" / page).read_text()
    return re.findall(f"```{language}\n(.*?)```", text, re.S)


OWN_GRADE = """
    async def grade(self, case, transcript, ask):
        from manyturn.extend import Rubric, Score, judge

        assert self.config.options["pushes"] == 3
        last, rubric = transcript.turns[-1], Rubric("Is it polite?", low=1, high=5)
        verdict = await judge(ask, rubric, {"Message": last.user}, last.reply)
        return [Score(task=case.task, case=case.id, value=verdict.value, reason=verdict.reason)]
"""


def test_the_check_and_the_suite_on_the_architecture_page(tmp_path):
    (tmp_path / "mine.py").write_text("\n".join(blocks("architecture.md", "python")))
    (tmp_path / "mine.yaml").write_text(blocks("architecture.md", "yaml")[0])
    (tmp_path / "bot.py").write_text('def reply(messages): return "Blue. Why?"')
    mine = ("--plugin", "mine.py", "--agent", "bot.py:reply")
    manyturn_command("run", "scenarios", "--data", "mine.yaml", *mine, "--out", "check")
    manyturn_command("run", "colours", *mine, "--out", "suite")
    assert (set(rows("check").values()), set(rows("suite").values())) == ({1}, {0.5})


def test_an_edit_to_a_named_check_is_noticed_in_a_suite_that_uses_it(server, tmp_path):
    code = "\n".join(blocks("architecture.md", "python"))
    model = ("--model", "vllm/a", "--base-url", server.url)
    command = ("run", "colours", "--plugin", "mine.py", *model, "--out", "run", "--limit")
    server.mind = lambda call: "Blue."
    (tmp_path / "mine.py").write_text(code)
    manyturn_command(*command, 1)
    (tmp_path / "mine.py").write_text(code.replace("asked <= limit", "asked > limit"))
    assert "manyturn rescore" in manyturn_command(*command, 2, status=2).stderr


@pytest.mark.parametrize(("more", "given", "score"), [("", 1, 1), (OWN_GRADE, 4, 0.75)])
def test_a_suite_in_one_file_with_options_prompts_and_a_judge(server, tmp_path, more, given, score):
    (tmp_path / "manners.py").write_text(blocks("extending.md", "python")[0] + more)
    rating = json.dumps({"reasoning": "Fair.", "score": given})
    server.mind = lambda call: rating if "polite" in str(call.body) else "So sorry."
    keys = {
        "suite": "manners",
        "plugins": "manners.py",
        "options": {"pushes": 3},
        "prompts": {"push": "No."},
        **dict.fromkeys(("model", "helper"), "vllm/a"),
    }
    (tmp_path / "run.json").write_text(json.dumps(keys))
    manyturn_command("run", "run.json", "--base-url", server.url, "--out", "run")
    assert rows("run") == {("vllm/a", "calm"): score, ("vllm/a", "pushed"): score}
    assert manyturn_command("export", "run").stdout.count('"content": "No."') == 3
    manyturn_command("rescore", "run")


@pytest.mark.parametrize(("limit", "score"), [(3, 1), (2, 0)])
def test_a_grader_from_another_package(installed, tmp_path, limit, score):
    turn = {"user": "Add 12.", "expect": [{"shorter_than": limit}]}
    (tmp_path / "short.json").write_text(json.dumps({"scenarios": [{"id": "a", "turns": [turn]}]}))
    manyturn_command(
        "run", "scenarios", "--data", "short.json", "--model", "abacus/a", "--out", "run"
    )
    assert set(rows("run").values()) == {score}


def test_a_broken_package_is_named_and_spoils_nothing_else(installed, run_command):
    installed.write_text("import what_is_not_there")
    refusal = manyturn_command("run", "tally", "--model", "vllm/a", status=2).stderr
    assert "manyturn_tally:Tally" in refusal
    manyturn_command(*run_command)
    manyturn_command("data", "list")
