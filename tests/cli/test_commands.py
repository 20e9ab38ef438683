import json
import os
import pty
import subprocess
import sys

import pytest

from support.commands import json_lines, manyturn_command, start
from support.minds import stubborn, sum_record
from support.server import error


def test_run_ends_with_the_report_and_keeps_progress_apart(run_command, server):
    server.mind = stubborn
    result = manyturn_command(*run_command, "--settings", "full,sharded", "--repeats", 2)
    assert "sharded  -100.0" in result.stdout
    assert "24 conversations." in result.stderr
    assert "\x1b" not in result.stdout + result.stderr


def test_a_terminal_gets_a_live_display(run_command):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "manyturn", *map(str, run_command)]
    subprocess.run(
        command,
        stdout=subprocess.PIPE,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    shown = os.read(ours, 2**16).decode()
    os.close(ours), os.close(theirs)
    assert "\x1b[2K" in shown
    assert "/18 done" in shown


def test_unscored_conversations_exit_3_with_their_cause(run_command, server):
    server.mind = lambda call: error(400, "not today")
    assert "3 unscored" in manyturn_command(*run_command, "--limit", 1, status=3).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "sharded", "--modle", "x"], "--model"),
        (["run", "sharded", "--model", "openai/x", "--repeats", "0"], "'repeats'"),
        (["run", "sharded", "--model", "openai/x", "--option", "difficulty"], "NAME=VALUE"),
        (["report", "nowhere"], "holds no run"),
        (["rescore", "nowhere"], "holds no run"),
    ],
)
def test_bad_usage_exits_2(arguments, message):
    assert message in manyturn_command(*arguments, status=2).stderr


def test_grade_answers_line_for_line(sums):
    answer = sum_record(2)["answer"].split()[-1]
    replies = [("sum-2", f"So it is {answer}."), ("sum-0", "5"), ("sum-2", "")]
    lines = "\n".join(json.dumps({"case": case, "reply": reply}) for case, reply in replies)
    graded = json_lines(manyturn_command("grade", "sharded", "--data", sums, stdin=lines).stdout)
    found = [(row["case"], row["score"], row["answer"]) for row in graded]
    assert found == [("sum-2", 1, answer), ("sum-0", 0, "5"), ("sum-2", 0, None)]


def test_grade_names_the_line_of_an_unknown_case(sums):
    lines = '{"case": "sum-0", "reply": "5"}\n{"case": "sun-1", "reply": "5"}'
    result = manyturn_command("grade", "sharded", "--data", sums, stdin=lines, status=2)
    assert "standard input, line 2" in result.stderr
    assert "Did you mean 'sum-1'?" in result.stderr


def test_rescore_prints_the_new_report(play, server, out):
    server.mind = lambda call: stubborn(call).replace(".", ".00")
    play(settings="full")
    assert " 0.0% " in manyturn_command("rescore", out, "--rules", "paper").stdout


def test_export_into_a_closed_pipe_is_quiet(play, out):
    play(repeats=20)
    with start("export", out) as process:
        process.stdout.close()
        assert process.stderr.read() == ""
