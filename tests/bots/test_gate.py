import importlib.util
import os
import re
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

import manyturn

from support.bots import answer, write_bot, write_orders
from support.commands import manyturn_command
from support.scenarios import ORDER, forgetful, play, remembering
from support.server import error

EXAMPLE = Path(__file__).parents[2] / "examples/shop_bot"


@pytest.fixture
def gate(server, out):
    def run(*flags, status, **fields):
        arguments = (
            "--data",
            write_orders(10, **fields),
            "--agent",
            write_bot(server),
            "--out",
            out,
        )
        return manyturn_command("run", "scenarios", *arguments, *flags, status=status)

    return run


def failing_one(shop, response):
    """It goes wrong for one order in ten, and only over several turns."""

    def mind(call):
        said = shop(call)
        return (
            response
            if call.body["text"].startswith("Which") and "A-1003" in str(said.body)
            else said
        )

    return mind


@pytest.mark.parametrize(
    ("bar", "critical", "status"), [(0.9, False, 0), (0.91, False, 1), (0.5, True, 1)]
)
def test_the_bar_and_critical_scenarios(gate, server, shop, bar, critical, status):
    server.mind = failing_one(shop, answer("No idea."))
    said = gate("--fail-under", bar, critical=critical, status=status).stderr
    assert "scores 90.0% in multi" in said
    assert ("fails the critical order-1003 in multi, turn 4" in said) == critical


@pytest.mark.parametrize(
    ("allowed", "critical", "status"), [(0, False, 3), (0.1, False, 0), (0.1, True, 3)]
)
def test_an_unscored_turn_leaves_a_gate_undecided(gate, server, shop, allowed, critical, status):
    server.mind = failing_one(shop, error(400, "no"))
    assert (
        "The gate"
        in gate(
            "--fail-under", 1, "--allow-unscored", allowed, critical=critical, status=status
        ).stderr
    )


def test_a_gate_that_resumes_takes_no_old_verdict(gate, server, shop):
    server.mind = failing_one(shop, error(400, "no"))
    gate("--fail-under", 0.9, status=3)
    server.mind = lambda call: answer("A-1003")
    assert "scores 10.0% in multi" in gate("--fail-under", 0.9, status=1).stderr


def test_a_critical_scenario_does_not_fail_on_its_baseline(gate, server, shop):
    server.mind = lambda call: answer("Eh?") if "Aside 1" in call.body["text"][7:] else shop(call)
    assert "100.0% in multi" in gate("--fail-under", 1, critical=True, status=0).stderr


def test_a_gate_with_no_multi_turn_setting_never_passes(gate, shop):
    assert "nothing to hold" in gate("--fail-under", 0.5, "--settings", "single", status=3).stderr


def test_junit_and_a_summary_hold_the_failure_as_text(gate, server, shop, out):
    server.mind = failing_one(shop, answer("``` </failure> \x00 <img src=x> @all"))
    gate("--fail-under", 1, "--junit", "ci/junit.xml", "--summary", "ci/summary.md", status=1)
    suites = ElementTree.parse("ci/junit.xml").getroot()
    assert (suites.get("tests"), suites.get("failures")) == ("20", "1")
    failed = suites.find(".//testcase[failure]")
    assert failed.get("name") == "order-1003 (multi)"
    assert "</failure>" in failed[0].text
    written = Path("ci/summary.md").read_text()
    assert written.startswith("## The gate FAILED.")
    assert "\n````text\n" in written
    manyturn_command("report", out, "--fail-under", 0.9)


def test_the_pytest_helper_shows_the_conversation(try_bot, server, shop):
    server.mind = failing_one(shop, answer("No idea."))
    run = try_bot(5)
    manyturn.assert_passes(run, fail_under=0.8)
    with pytest.raises(AssertionError, match=r"(?s)user: My order is A-1003.*No idea.*Turn 4: "):
        manyturn.assert_passes(run)


def test_the_example_bot_fails_is_fixed_and_fails_again():
    specification = importlib.util.spec_from_file_location("shop", EXAMPLE / "server.py")
    example = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(example)
    with example.Server(("127.0.0.1", 0), example.Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        described = (EXAMPLE / "bot.yaml").read_text().replace("8080", str(server.server_port))
        Path("bot.yaml").write_text(described)
        arguments = ("--data", shutil.copy(EXAMPLE / "scenarios.yaml", "."), "--agent", "bot.yaml")
        for example.MEMORY, status in ((2, 1), (100, 0), (2, 1)):
            result = manyturn_command(
                "run", "scenarios", *arguments, "--fail-under", 0.9, status=status
            )
            assert ("B-7730" in result.stdout) == bool(status)
        server.shutdown()


def test_the_starter_folder_works_and_is_never_overwritten():
    manyturn_command("init", "evals")
    assert "The gate passed" in manyturn_command("run", "evals/run.yaml").stderr
    subprocess.run([sys.executable, "-m", "pytest", "-q", "evals"], check=True, capture_output=True)
    assert "exists already" in manyturn_command("init", "evals", status=2).stderr


def release(name, broken=0, repeats=8, **fields):
    """A run of six scenarios by a bot that forgets in the first `broken` of them."""

    def bot(messages):
        return (forgetful if int(messages[0]["content"][0]) <= broken else remembering)(messages)

    scenarios = ({"turns": [{"user": f"{n}."}, *ORDER], **fields} for n in range(1, 7))
    return play(*scenarios, agent=bot, repeats=repeats, settings="multi", out=name)


def test_one_broken_scenario_fails_the_comparison_and_is_named():
    good, bad = release("good"), release("bad", broken=1)
    done = manyturn_command("compare", good.path, bad.path, "--gate", "--markdown", status=1)
    assert "s1 in multi fell from 8 of 8 to 0 of 8 at turn 3" in done.stderr
    assert done.stdout.startswith("## The gate FAILED.") and "s2" not in done.stderr
    manyturn.assert_no_regression(bad, good)
    manyturn.assert_no_regression(good, "bad", tolerance=0.2)
    with pytest.raises(AssertionError, match=r"(?s)8 of 8 to 0 of 8.*user: My order.*Turn 3: "):
        manyturn.assert_no_regression("good", bad)
    with pytest.raises(manyturn.InputError, match="nowhere"):
        manyturn.assert_no_regression("nowhere", bad)


def test_a_run_too_small_to_tell_names_repeats_that_suffice():
    good, bad = release("good", repeats=1), release("bad", broken=1, repeats=1)
    said = manyturn_command("compare", good.path, bad.path, "--gate", status=3).stderr
    with pytest.raises(AssertionError, match="cannot be decided"):
        manyturn.assert_no_regression(good, bad)
    needed = int(re.search(r"--repeats (\d+)", said)[1])
    release("more good", repeats=needed), release("more bad", broken=1, repeats=needed)
    manyturn_command("compare", "more good", "more bad", "--gate", status=1)


def test_a_critical_scenario_that_breaks_fails_on_one_repeat():
    release("good", repeats=1, critical=True), release("bad", broken=1, repeats=1, critical=True)
    done = manyturn_command("compare", "good", "bad", "--gate", "--tolerance", 1, status=1)
    assert "from a pass to a fail at turn 3, and is critical" in done.stderr


def test_the_starter_workflow_passes_with_no_baseline_and_then_stops_a_regression():
    manyturn_command("init")
    workflow = yaml.safe_load(Path(".github/workflows/manyturn.yml").read_text())
    # A bar that lets the regression through, so that only the comparison can stop it.
    Path("run.yaml").write_text(Path("run.yaml").read_text().replace("under: 0.9", "under: 0"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": "summary.md"}

    def job(event):
        shutil.rmtree("runs/new", ignore_errors=True)
        script = "\n".join(
            step["run"]
            for step in workflow["jobs"]["conversations"]["steps"]
            if event in step.get("if", event) and not step.get("run", "pip").startswith("pip")
        )
        command = ["bash", "-ec", script]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    first = job("pull_request")
    assert first.returncode == 0 and "No baseline" in first.stdout
    assert job("push").returncode == 0
    keeps_the_first_order = ("(re.findall(", "self.order or (re.findall(")
    Path("bot.py").write_text(Path("bot.py").read_text().replace(*keeps_the_first_order))
    assert job("pull_request").returncode == 1
    assert "corrected-order in multi fell from 8 of 8 to 0 of 8" in Path("summary.md").read_text()
