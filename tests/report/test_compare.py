"""`compare`, and a run that stops at a precision."""

import json
from itertools import count
from statistics import fmean

import pytest

import manyturn
from manyturn.stats.agreement import pass_k
from manyturn.stats.intervals import share_interval

from support.commands import manyturn_command
from support.designs import stopped_early
from support.faults import cases_for, faulty, solve
from support.runs import summary


@pytest.fixture
def made(tmp_path):
    """A run of 20 sums, by an agent that fails the first so many of them over turns."""
    numbers = count(1)

    def make(failing, cases=20, **options):
        async def agent(messages):
            said = [message["content"] for message in messages if message["role"] == "user"]
            lost = len(said) > 1 and any(f"L{n}?" in said[0] for n in range(abs(failing)))
            if lost and failing < 0:
                raise ConnectionError
            return "The answer is 1." if lost else solve(said)

        chosen = cases_for("sharded", tmp_path, cases) | options
        return manyturn.run(
            "sharded", agents=agent, out=tmp_path / f"run{next(numbers)}", **chosen
        ).path

    return make


def test_a_regression_beyond_noise_and_tolerance_fails_the_gate(made):
    good, bad = made(0), made(12)
    done = manyturn_command("compare", good, bad, "--gate", status=1)
    assert "math in sharded fell by 60.0 points" in done.stderr
    assert "Flipped: 12 for the worse, 0 for the better" in done.stdout
    manyturn_command("compare", good, bad, "--gate", "--tolerance", "0.5", status=3)
    manyturn_command("compare", good, bad, "--gate", "--tolerance", "0.6")
    manyturn_command("compare", bad, good, "--gate")
    found = json.loads(manyturn_command("compare", good, bad, "--json").stdout)
    assert [(row["setting"], row["difference"]) for row in found["differences"]] == [
        ("full", 0),
        ("sharded", -0.6),
    ]


def test_an_unclear_fall_says_how_many_cases_would_settle_it(made):
    good, slightly_worse = made(0), made(2)
    manyturn_command("compare", good, slightly_worse, "--gate", status=3)
    row = manyturn.compare(good, slightly_worse).differences[1]
    assert row.reading == "unclear"
    cases = row.cases + row.more_cases
    assert (
        manyturn.compare(made(0, cases), made(cases // 10, cases)).differences[1].reading == "worse"
    )


def test_more_comparisons_widen_each_interval(made):
    two = manyturn.compare(made(0), made(6)).differences[1]
    (one,) = manyturn.compare(made(0, settings="sharded"), made(6, settings="sharded")).differences
    assert two.low < one.low < one.difference < one.high < two.high


@pytest.mark.parametrize("down", [3, 20])
def test_a_candidate_with_missing_scores_cannot_pass(made, down):
    manyturn_command("compare", made(0), made(-down), "--gate", status=3)


def test_other_data_and_graders_are_warned_of(made, tmp_path):
    generated = {"data": [], "tasks": "math", "limit": 3}
    a, b = made(0, **generated), made(0, **generated | {"limit": 4, "seed": 1, "rules": "paper"})
    said = " ".join(manyturn.compare(a, b).warnings)
    assert all(
        part in said for part in ("data differs in 3 cases", "1 case that only", "rules was")
    )


def test_two_agents_of_one_run_are_compared(tmp_path):
    options = cases_for("sharded", tmp_path, 8) | {"policies": ["all", "recap"], "repeats": 2}
    run = manyturn.run("sharded", agents=faulty("forgetting", slip=0), **options)
    row = manyturn.compare(run).differences[1]
    assert (row.agent_b[-6:], row.reading, row.k, row.pass_k_a, row.pass_k_b) == (
        "+recap",
        "better",
        2,
        0,
        1,
    )
    with pytest.raises(manyturn.InputError, match="Did you mean"):
        manyturn.compare(run, agents=[row.agent_a, f"{row.agent_a}+recp"])


def test_a_slow_decline_shows_in_the_trend(made):
    runs = [made(failing) for failing in (0, 4, 8, 12)]
    found = manyturn.compare(*runs)
    assert not found.regressions
    assert found.trends[1].means == [1, 0.8, 0.6, 0.4]
    assert "falling" in manyturn_command("compare", *runs).stdout


def test_pass_k_is_the_chance_that_all_k_pass():
    assert pass_k([[1, 1, 1, 0], [1, 0, 0.9, 0]], 2) == (3 / 6 + 0) / 2


def test_a_share_of_a_gap_within_noise_is_not_given():
    assert share_interval([[(1, 1)], [(0, -1)], [(0, 0)]]) is None


def test_a_run_stops_once_the_gap_is_known_and_leaves_nothing_unscored(tmp_path):
    agent = faulty("forgetting", slip=0)
    options = cases_for("sharded", tmp_path, 200) | {"precision": 0.08, "out": tmp_path / "run"}
    run = manyturn.run("sharded", agents=agent, **options)
    (gap,) = run.report().gaps
    assert run.complete and gap.high - gap.low <= 0.16 and 30 <= gap.cases < 100
    assert {row.unscored for row in run.report().rows} == {0}
    assert {row["case"] for row in run.conversations()} != {f"sum-{n}" for n in range(gap.cases)}
    calls = len(agent.calls)
    assert manyturn.run(run.path, agents=agent).complete and len(agent.calls) == calls
    assert manyturn.run(run.path, agents=agent, precision=0.04).report().gaps[0].cases > gap.cases


def test_a_precision_that_needs_more_cases_says_so_and_buys_no_more_repeats(made):
    run = manyturn.open_run(made(10, precision=0.05))
    assert {row["repeat"] for row in run.conversations()} == {1, 2}
    (warning,) = summary(run)["warnings"]
    assert "To reach ±5 it needs about" in warning and "and has 20" in warning


def test_in_simulation_stopping_early_still_covers_and_saves_half():
    covered, played = zip(*(stopped_early(seed, 300, 0.05) for seed in range(40)), strict=True)
    assert fmean(covered) >= 0.9 and fmean(played) <= 0.5


def test_a_gate_names_the_agent_that_fell_and_one_that_is_gone(made):
    old = made(0, cases=10, policies=["all", "remind", "ask-first"])
    new = made(10, cases=10, policies=["all", "remind"])
    done = manyturn_command("compare", old, new, "--gate", status=1)
    assert "+remind fell by" in " ".join(done.stderr.split())
    (warning,) = (text for text in manyturn.compare(old, new).warnings if "Not compared" in text)
    assert warning.endswith("+ask-first.")


def test_a_share_of_unscored_given_as_a_percentage_is_refused(made):
    run = made(0, cases=1)
    done = manyturn_command("compare", run, run, "--gate", "--allow-unscored", "5", status=2)
    assert "0.05" in done.stderr


def test_the_forecast_number_of_cases_does_show_that_any_change_is_small(made):
    def said(*flags):
        return " ".join(manyturn_command("compare", run, run, *flags).stdout.split())

    run = made(0, cases=10, settings="full")
    promise = "would show either a real change, or that any change is within"
    assert f"{promise} 5 points." in said()
    assert f"{promise} 20 points." in said("--tolerance", "0.2")
    (row,) = manyturn.compare(run, run, tolerance=0.2).differences
    larger = made(0, cases=row.cases + row.more_cases, settings="full")
    (settled,) = manyturn.compare(larger, larger, tolerance=0.2).differences
    assert (row.reading, settled.reading) == ("unclear", "same")
    assert -0.2 <= settled.low < settled.high <= 0.2
