"""With no judge, some scores can fail but not pass. No figure or gate may hide what that does."""

import json

import pytest

import manyturn

from support.commands import manyturn_command
from support.scenarios import play
from support.server import Server
from support.tau import CANCEL, task, write_data

BY_RULE = {"not_contains": "rude"}
BY_JUDGE = {"judge": "It is kind."}


def scenarios(*checks, failing=(), out="out", **options):
    """A scenario for each list of checks. Those whose numbers are in `failing` break the rule."""

    def agent(messages):
        return "rude" if int(messages[-1]["content"]) in failing else "kind"

    records = [{"turns": [{"user": str(at), "expect": own}]} for at, own in enumerate(checks)]
    return play(*records, agent=agent, settings="multi", out=out, **options)


def headline(run, setting="multi"):
    headlines = json.loads(run.report().to_json())["headlines"]
    return next(each for each in headlines if each["setting"] == setting)


def warnings(run):
    opening = run.report().opening
    return " ".join([*opening.alerts, *opening.cautions])


def mixed():
    """Two passes by rule, a failure that could not have passed, and one undecided score."""
    return scenarios([BY_RULE], [BY_RULE], [BY_RULE, BY_JUDGE], [BY_RULE, BY_JUDGE], failing=[2])


def test_a_mean_that_counts_only_the_failures_of_judged_turns_says_how_far_it_is_off():
    run = mixed()
    figures = headline(run)
    assert (figures["mean"], figures["undecided"], figures["can_only_fail"]) == (2 / 3, 1, 1)
    assert figures["undecided_range"] == [0.5, 0.75]
    said = warnings(run)
    assert "66.7% in multi is likely too low" in said and "it would be 100%" in said
    assert "between 50% and 75% in multi" in said


def test_a_few_undecided_scores_are_mentioned_too():
    run = scenarios(*[[BY_RULE]] * 19, [BY_JUDGE])
    assert not run.report().opening.alerts
    assert "between 95% and 100%" in warnings(run) and "too low" not in warnings(run)


def test_with_a_judge_nothing_is_undecided():
    with Server(lambda _: json.dumps({"reasoning": "So.", "score": 1})) as server:
        run = manyturn.rescore(mixed().path, helper="openai/judge", base_url=server.url)
    figures = headline(run)
    assert (figures["undecided"], figures["can_only_fail"]) == (0, 0)
    assert figures["undecided_range"] is None and "between" not in warnings(run)


def test_tau_gives_the_range_in_both_settings_and_leaves_a_broken_task_out_of_it():
    def agent(messages, tools):
        if "Your order is #1" not in messages[1]["content"]:  # It goes wrong only over turns.
            tools[CANCEL[0]](**CANCEL[1])
        return "Done."

    broken = (CANCEL[0], CANCEL[1] | {"order_id": "#9"})
    data = write_data(
        task(CANCEL),
        task(name="1", assertions=["It refuses."]),
        task(name="2"),
        task(broken, name="3"),
    )
    run = manyturn.run("tau", data=data, tasks="retail", agent=agent, out="out")
    assert headline(run, "upfront")["undecided_range"] == [0, 2 / 3]
    assert (headline(run)["mean"], headline(run)["can_only_fail"]) == (1 / 3, 2)
    said = warnings(run)
    assert "between 0% and 66.7% in upfront" in said and "may hide a loss" in said
    assert "likely too low" not in said  # In multi, every task that is not broken has a score.


@pytest.mark.parametrize(("bar", "status"), [(0.6, 0), (0.75, 3), (0.8, 1)])
def test_a_gate_fails_only_if_no_judge_could_lift_the_mean_to_the_bar(bar, status):
    flags = ("--fail-under", str(bar), "--allow-unscored", "0.5")
    shown = manyturn_command("report", mixed().path, *flags, status=status)
    assert "between 50.0% and 75.0%" in " ".join((shown.stdout + shown.stderr).split())


@pytest.mark.parametrize(("failing", "status"), [([], 0), (range(1, 9), 3)])
def test_a_comparison_does_not_pass_over_undecided_scores_that_now_fail(failing, status):
    checks = [[BY_RULE], *[[BY_RULE, BY_JUDGE]] * 8]
    scenarios(*checks, out="a")
    scenarios(*checks, failing=failing, out="b")
    manyturn_command("compare", "a", "b", "--gate", "--allow-unscored", "1", status=status)
    said = " ".join(manyturn.compare("a", "b").warnings)
    assert ("go from 100% to 0%" in said) == bool(failing)


def test_a_run_with_no_judge_does_not_regress_from_the_same_replies_with_one():
    def play_with(out, **options):
        calls = iter(range(1000))
        record = {"turns": [{"user": "Hi.", "expect": [BY_RULE, BY_JUDGE]}]}

        def agent(messages):
            return "rude" if next(calls) % 4 == 0 else "kind"

        play(*[record] * 10, agent=agent, settings="multi", repeats=4, out=out, **options)

    with Server(lambda _: json.dumps({"reasoning": "So.", "score": 1})) as server:
        play_with("a", helper="openai/judge", base_url=server.url, concurrency=1)
    play_with("b", concurrency=1)
    manyturn_command("compare", "a", "b", "--gate", "--allow-unscored", "1", status=3)
