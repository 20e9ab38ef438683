"""The verdict of `compare --gate`, on scores that are written out or drawn from a known truth."""

import re

import pytest

from manyturn.core.case import Score

from support.designs import SETTINGS, Design, gate_between, gate_on, job, stored

MARKS = {"1": 1.0, "0": 0.0, "h": 0.5, "?": None}


def run(critical=False, **settings):
    """Each case is a string with a mark for each repeat, and a space between its turns."""
    return stored(
        (
            job(case, setting, repeat),
            Score(task="task", case=str(case), turn=turn, value=MARKS[mark], critical=critical),
        )
        for setting, cases in settings.items()
        for case, turns in enumerate(cases)
        for turn, marks in enumerate(turns.split(), 1)
        for repeat, mark in enumerate(marks)
    )


def gate(old, new, critical=False, **options):
    return gate_between(run(critical, multi=old), run(critical, multi=new), **options)


ALL, NONE = "1" * 8, "0" * 8


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (ALL, NONE, 1),
        (ALL, "11000000", 1),
        (ALL, "h" * 8, 1),
        (ALL, "11111100", 0),
        (ALL, "000", 1),
        (ALL, "0", 3),
        ("111", "000", 3),
        ("111", "100", 3),
        ("111", "110", 0),
        ("1", "0", 3),
        ("1", "h", 3),
        ("0", "1", 0),
        ("1", "1", 0),
    ],
)
def test_one_case_among_steady_ones(old, new, status):
    assert gate([old, *["1" * len(old)] * 49], [new, *["1" * len(new)] * 49]).outcome == status


def test_gains_in_other_cases_or_turns_hide_nothing():
    assert gate([ALL, *[NONE] * 9], [NONE, *[ALL] * 9]).outcome == 1
    assert gate([f"{ALL} {NONE}"], [f"{NONE} {ALL}"]).findings == [
        "0 in multi fell from 8 of 8 to 0 of 8 at turn 1, which is beyond noise."
    ]
    assert gate(["1", *["0"] * 9], ["0", *["1"] * 9]).outcome == 3


def test_small_falls_add_up():
    found = gate([ALL] * 6, ["11111110"] * 6)
    assert found.outcome == 1 and "from 100.0% to 87.5%" in found.findings[0]
    assert "from 8 of 8 to 7 of 8" in found.findings[1]


def test_one_bad_conversation_counts_once_however_many_turns_it_has():
    assert gate([" ".join([ALL] * 30)], [" ".join(["11111110"] * 30)]).outcome == 0


def test_a_missing_score_is_no_fall():
    old, new = [f"{ALL} {NONE}"] * 9, [f"1??????? {NONE}"] * 9
    assert gate(old, new).outcome == 3
    assert gate(old, new, allow_unscored=0.5).outcome == 0
    assert gate([*old, ALL], [*new, NONE]).outcome == 1


@pytest.mark.parametrize(("tolerance", "status"), [(0, 1), (0.03, 1), (0.04, 0), (0.5, 0)])
def test_the_tolerance_is_of_the_mean_and_gains_do_not_add_to_it(tolerance, status):
    found = gate([ALL] * 45 + [NONE] * 5, [NONE] * 2 + [ALL] * 48, tolerance=tolerance)
    assert found.outcome == status and str(found).count("8 of 8 to 0 of 8") == 2


@pytest.mark.parametrize(("tolerance", "status"), [(0.05, 1), (0.12, 0)])
def test_a_mean_must_fall_beyond_noise_and_the_tolerance(tolerance, status):
    assert gate([ALL] * 40, ["11111110"] * 40, tolerance=tolerance).outcome == status


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("1", "0", 1),
        (ALL, "1111111h", 1),
        ("110", "000", 1),
        ("1 0", "0 1", 1),
        ("1", "1 0", 1),
        ("11111110", "11111100", 0),
        ("0", "0", 0),
        ("11", "1?", 3),
        ("?", "0", 3),
    ],
)
def test_a_critical_case(old, new, status):
    found = gate([old, "1"], [new, "1"], critical=True, tolerance=1, allow_unscored=1)
    assert found.outcome == status


def test_a_baseline_setting_is_held_only_to_its_mean_unless_it_is_alone():
    def status(old, new, **others):
        return gate_between(run(True, full=old, **others), run(True, full=new, **others)).outcome

    assert status(["1"], ["0"], multi=["1"]) == 0
    assert status(["1"] * 9, ["0"] * 9, multi=["1"]) == 1
    assert status(["1"], ["0"]) == 1


@pytest.mark.parametrize(
    "design",
    [
        Design(cases=12),
        Design(cases=5, turns=3, repeats=(10, 8), unscored=0.05),
        Design(cases=4, tasks=2, settings=SETTINGS),
    ],
)
def test_with_no_change_it_seldom_fails_or_is_undecided(design):
    exits = [gate_on(design, seed).outcome for seed in range(200)]
    # The true share is under 5%, and the rest allows for only 200 draws.
    assert exits.count(1) <= 15 and exits.count(3) <= 4


def test_one_broken_case_is_caught_among_49_noisy_ones():
    for seed in range(30):
        found = gate_on(Design(), seed, broken=1)
        assert found.outcome == 1 and "0 in sharded fell from 8 of 8 to 0 of 8" in str(found)


@pytest.mark.parametrize("seed", range(5))
def test_the_repeats_that_it_asks_for_suffice_in_a_noisy_run(seed):
    small = Design(cases=30, turns=2, rate=0.5, repeats=(2, 2))
    needed = int(re.search(r"--repeats (\d+)", str(gate_on(small, seed, broken=1)))[1])
    assert gate_on(small._replace(repeats=(needed, needed)), seed, broken=1).outcome == 1
