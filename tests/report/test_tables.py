"""A run as pandas data frames, as LaTeX, and as one table of several agents."""

import json
import re

import pytest

import manyturn

from support.commands import manyturn_command
from support.minds import add_up
from support.server import Server
from support.suites import SUITES, fickle

CASES = """
scenarios:
  - id: sums
    task: add_up
    turns:
      - user: Remember 4.
      - {user: And 5., expect: [{contains: "9"}]}
      - {user: And 6., expect: [{contains: "15"}]}
"""


def nine(messages):
    return "9"


def both(messages):
    return "9, then 15" if len(messages) == 1 else "15"


def broken(messages):
    raise RuntimeError("down")


@pytest.fixture
def cases(tmp_path):
    (path := tmp_path / "cases.yaml").write_text(CASES)
    return path


@pytest.mark.parametrize("suite", SUITES)
def test_the_frames_hold_what_the_report_and_the_export_do(suite, out):
    with Server(fickle) as server:
        model = ["--model", "vllm/any", "--base-url", server.url]
        manyturn_command("run", suite, *SUITES[suite], *model, "--out", out)
    run = manyturn.open_run(out)
    report, scores, turns = run.report(), run.to_pandas(), run.to_pandas("turns")

    means = {(row.task, row.setting): row.mean for row in report.rows if row.scored}
    assert scores.groupby(["task", "setting"]).score.mean().dropna().to_dict() == pytest.approx(
        means
    )
    assert list(run.to_pandas("means")["mean"].dropna()) == list(means.values())
    assert list(run.to_pandas("gaps").difference) == [gap.difference for gap in report.gaps]
    assert len(turns) == sum(len(each["turns"]) for each in run.conversations())
    assert set(turns.dropna(subset="score").conversation) == set(
        scores.dropna(subset="score").conversation
    )


def test_a_score_stands_in_the_row_of_the_turn_that_it_grades(cases, out):
    run = manyturn.run("scenarios", data=cases, agent=nine, settings="multi", out=out)
    turns = run.to_pandas("turns").fillna({"score": -1})
    assert turns[["turn", "user", "reply", "score"]].values.tolist() == [
        [1, "Remember 4.", "9", -1],
        [2, "And 5.", "9", 1],
        [3, "And 6.", "9", 0],
    ]


def test_what_is_unscored_is_missing_and_never_zero(cases, out):
    run = manyturn.run("scenarios", data=cases, agent=broken, out=out)
    scores, means = run.to_pandas().score, run.to_pandas("means")["mean"]
    assert len(scores) and scores.isna().all() and means.isna().all()
    assert scores.dtype == means.dtype == float
    assert "difference" in run.to_pandas("gaps")
    with pytest.raises(manyturn.InputError, match="Choose scores, turns, means, gaps"):
        run.to_pandas("score")


def test_the_table_of_agents_compares_like_with_like_and_says_what_is_missing(sums, out):
    def steady(messages):
        return add_up([message["content"] for message in messages if message["role"] == "user"])

    def crashes_or_errs(messages):
        """It is wrong on the first case in one message, and has no score for it over turns."""
        if "L0" not in str(messages):
            return steady(messages)
        if len(messages) > 2:
            raise RuntimeError
        return "The answer is 5."

    agents = [steady, crashes_or_errs]
    run = manyturn.run("sharded", data=sums, agents=agents, settings="full,sharded", out=out)
    analyses = {
        each["name"]: each["rows"] for each in json.loads(run.report().to_json())["analyses"]
    }
    assert [row["share of sharded"] for row in analyses["by_agent"]] == [1, 1]
    assert re.search(r"scores that are missing: 1 of \S*crashes", run.report().to_latex())


def test_several_agents_share_one_table_by_setting_and_task(cases, out):
    report = manyturn.run("scenarios", data=cases, agents=[nine, both], out=out).report()
    analyses = {each["name"]: each["rows"] for each in json.loads(report.to_json())["analyses"]}
    means = {(row.agent, f"{row.setting}/{row.task}"): row.mean for row in report.rows}
    found = {(row["agent"], key): row[key] for row in analyses["by_agent"] for key in row}
    assert means.items() <= found.items()
    assert [row["share of multi"] for row in analyses["by_agent"]] == [1, 0.5]
    assert "| single: add\\_up | multi: add\\_up | Share of single: multi |" in report.to_markdown()
    assert re.search(
        r"single +multi +Share of single\n +Agent +add_up +add_up +multi\n", repr(report)
    )


def test_latex_has_each_table_and_keeps_names_as_text(cases, out):
    cases.write_text(CASES.replace("add_up", r"'[a]_\input{x}%&'"))
    manyturn.run("scenarios", data=cases, agents=[nine, both], out=out)
    latex = manyturn_command("report", out, "--latex").stdout
    assert r"\multicolumn{1}{c}{single} & \multicolumn{1}{c}{multi}" in latex
    assert r"{[}a{]}\_\textbackslash{}input\{x\}\%\& & multi & $-$50.0 & " in latex
    assert r"\input" not in latex
    assert latex.count(r"\begin{table}") == latex.count(r"\end{table}") > 4
    tables = re.findall(
        r"\\begin\{tabular\}\{(\w+)\}.*?\\midrule\n(.*?)\n\\bottomrule", latex, re.S
    )
    for alignment, body in tables:
        assert {row.count(" & ") + 1 for row in body.splitlines()} == {len(alignment)}
