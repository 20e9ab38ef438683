import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

import manyturn
from manyturn.extend import Case, ScorePlan, Suite, Unsure, register_suite

from support.commands import json_lines, manyturn_command, start
from support.minds import solver, stubborn
from support.runs import query, summary
from support.server import completion, error

HOSTILE = "[bold red]x[/] \x1b[2J\x9b <img src=x> | [a](http://b.example) @someone"


def test_the_json_has_the_promised_shape(play, server, out):
    server.mind = stubborn
    play()
    report = json.loads(manyturn_command("report", out, "--json").stdout)
    names = {
        "agent": "openai/gpt-4o-mini",
        "suite": "sharded",
        "task": "math",
        "setting": "sharded",
    }
    row = names | {"cases": 6, "scored": 6, "unscored": 0, "mean": 0, "low": 0}
    assert row.items() <= report["rows"][2].items()
    assert report["rows"][2]["high"] == pytest.approx(0.494, abs=0.001)
    gap = names | {"baseline": "full", "difference": -1, "low": -1}
    assert gap.items() <= report["gaps"][1].items()
    assert -1 < report["gaps"][1]["high"] < 0


def test_the_export_has_the_promised_shape(play, out):
    play(limit=1)
    full, _, sharded = json_lines(manyturn_command("export", out).stdout)
    assert full["id"] != sharded["id"]
    expected = {"agent": "openai/gpt-4o-mini", "suite": "sharded", "task": "math", "case": "sum-0"}
    expected |= {"setting": "sharded", "repeat": 1, "status": "done", "score": 1}
    assert expected.items() <= sharded.items()
    assert {"case": "sum-0", "task": "math", "turn": None}.items() <= sharded["scores"][0].items()
    assert [message["role"] for message in sharded["messages"]] == [
        "system",
        *["user", "assistant"] * 4,
    ]


def test_a_gap_uses_only_cases_scored_on_both_sides(play, server):
    def mind(call):
        if "L0" not in call.said[0]:
            return solver(call)
        return "It is 5." if "Question" in call.said[0] else error(400, "no")

    server.mind = mind
    report = summary(play(settings="full,sharded"))
    assert [(row["mean"], row["unscored"]) for row in report["rows"]] == [(5 / 6, 0), (1, 1)]
    assert [(gap["difference"], gap["cases"]) for gap in report["gaps"]] == [(0, 5)]


def test_repeats_bring_aptitude_and_unreliability(play, server):
    asked = Counter()

    def every_other_time(call):
        asked[call.said[0]] += 1
        return solver(call) if asked[call.said[0]] % 2 else "It is 5."

    server.mind = every_other_time
    assert play(settings="full").report().rows[0].aptitude is None
    (row,) = play(settings="full", repeats=10).report().rows
    assert (row.cases, row.scored, row.mean, row.aptitude, row.unreliability) == (6, 60, 0.5, 1, 1)


def test_latency_is_reported_as_p50_and_p95_in_every_form(play, out):
    play(settings="full,sharded", limit=5)
    query(
        out,
        """UPDATE turns SET annotations = json_set(annotations, '$.latency',
           (SELECT iif(setting = 'full', 9.0, number) FROM jobs WHERE id = job))""",
    )
    report = summary(manyturn.open_run(out))
    assert [(row["p50"], row["p95"]) for row in report["efforts"]] == [(9, 9), (2.5, 4)]
    (latency,) = report["latencies"]
    assert (latency["turns"], latency["p50"], latency["p95"]) == (25, 3, 9)
    manyturn_command("report", out, "--html", "report.html")
    forms = [manyturn_command("report", out, *flags).stdout for flags in ([], ["--markdown"])]
    forms += (
        Path("report.html").read_text(),
        manyturn.open_run(out).report().to_markdown(brief=True),
    )
    assert all("p50 3.00 s, p95 9.00 s, over 25 turns" in form for form in forms)


def test_a_change_of_the_served_version_is_named(play, server):
    def mind(call):
        reply = completion(solver(call))
        reply.body["model"] = version
        return reply

    server.mind, version = mind, "m-0501"
    assert not summary(play(limit=1))["warnings"]
    version = "m-0901"
    (warning,) = summary(play(limit=2))["warnings"]
    assert "2 versions within this run: m-0501, m-0901." in warning


def test_a_python_agent_in_an_older_run_has_no_known_cost(out):
    shutil.copytree(Path(__file__).parents[1] / "engine/stored/format-1/sharded", out)
    assert [row["cost"] for row in summary(manyturn.open_run(out))["spending"]] == [None]


def test_outside_text_stays_text(play, server, out):
    server.mind = lambda call: error(400, HOSTILE)
    play(limit=1, models={"name": "openai/a", "label": HOSTILE})
    terminal = manyturn_command("report", out).stdout
    assert r"[bold red]x[/] \x1b[2J\x9b" in terminal and not {"\x1b", "\x9b"} & {*terminal}
    markdown = manyturn_command("report", out, "--markdown").stdout
    assert not re.search(r"(?<!\\)[<\[]|\x1b|@someone|http://", markdown)
    assert "\x9b" not in manyturn_command("report", out, "--json").stdout


def test_unsure_replies_are_counted_and_give_the_gap_a_range(server):
    outcomes = {  # At the baseline, and over turns.
        "a": (True, Unsure("Yes")),
        "b": (Unsure("Yes"), False),
        "c": (True, Unsure("Yes")),
        "d": (True, True),
    }

    @register_suite
    class Doubts(Suite):
        name, case_type, settings, baseline = "doubts", Case, ("once", "often"), "once"
        grading_roles = ("judge",)

        def load(self):
            return [Case(id=name, task="doubts") for name in outcomes]

        async def play(self, case, chat):
            await chat.say("Well?")

        def plan_scores(self, case, transcript):
            outcome = outcomes[case.id][transcript.setting == "often"]
            return [ScorePlan(transcript.turns, [lambda context: outcome])]

    verdict = '{"reasoning": "It does.", "score": 1}'
    server.mind = lambda call: verdict if call.body["model"] == "judge" else "Yes."
    run = manyturn.run("doubts", model="vllm/a", base_url=server.url, repeats=2)
    (gap,) = summary(run)["gaps"]
    assert (gap["difference"], gap["unsure"], gap["unsure_range"]) == (-0.5, 6, [-0.75, 0])
    assert "In 6 conversations, the grading rules were unsure" in summary(run)["warnings"][0]
    assert "-75.0 to 0.0" in run.report().to_markdown().replace("\\", "").replace("+", "")
    (gap,) = summary(manyturn.rescore(run, helper="vllm/judge", base_url=server.url))["gaps"]
    assert (gap["difference"], gap["unsure"], gap["unsure_range"]) == (-0.25, 0, None)


def test_a_report_of_a_run_without_experiments_does_not_import_the_diagnosis(play, out):
    play(limit=1)
    process = start("report", out, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    _, imports = process.communicate()
    assert process.returncode == 0 and "manyturn.report.summary" in imports
    assert not re.findall(r"manyturn\.(?:diagnosis|suites\.scenarios|report\.charts)", imports)
