"""The paper's own files."""

import json
from collections import Counter

import pytest

import manyturn
from manyturn.graders.numbers import wrong_sums
from manyturn.suites.registry import published_sets

from support.commands import manyturn_command
from support.questions import Studio, labelled, load
from support.runs import summary

WORDINGS = ("{}", "The answer is {}", "Let me think. There are 2 steps.\n\n**Answer:** {}")


def table(run, name):
    return next(
        analysis["rows"] for analysis in summary(run)["analyses"] if analysis["name"] == name
    )


def test_only_accepted_lines_load(published):
    counts = Counter((case.task, case.setting == "original") for case in load(published))
    assert counts == {
        **{(task, True): 100 for task in ("gsm8k", "boolq", "strategyqa")},
        ("gsm8k", False): 432,
        ("boolq", False): 449,
        ("strategyqa", False): 200,
    }


@pytest.mark.parametrize("wording", WORDINGS)
def test_every_answer_passes_and_every_wrong_option_fails(published, wording):
    cases = load(published)

    def graded(chosen, text):
        replies = [{"case": case.id, "reply": wording.format(text(case))} for case in chosen]
        return {
            score.case: score.value
            for score in manyturn.grade("questions", replies, data=published)
        }

    def answer(case):
        return "A" if case.two_way else case.key.text

    def option(case):
        return "B" if case.two_way else case.option

    assert [case for case, value in graded(cases, answer).items() if value != 1] == []
    wrong = graded([case for case in cases if case.option], option)
    assert len(wrong) == 1081
    assert [case for case, value in wrong.items() if value != 0] == []


def test_a_one_sentence_seed_has_no_context(published):
    seed = next(case for case in load(published / "gsm8k") if case.id == "gsm8k/original/76")
    assert (seed.context, seed.question[:10]) == ("", "If Raymond")


def test_no_sum_in_the_seeds_solutions_is_taken_for_wrong(published):
    assert [wrong for case in load(published / "gsm8k") for wrong in wrong_sums(case.working)] == []


def test_the_audit_flags_each_reversal_that_kept_its_answer(published):
    found = json.loads(manyturn_command("evolve", published, "--audit", "--json").stdout)
    kept = Counter(
        item["task"]
        for item in found["rejected"]
        if item["setting"] == "reversepolar" and item["flaws"][0]["cause"] == "answer kept"
    )
    assert kept == {"boolq": 12, "gsm8k": 2}


def test_an_audit_can_write_a_copy_without_what_it_flags(published, out):
    manyturn_command("evolve", published / "boolq", "--audit", "--out", out)
    counts = Counter(case.setting for case in load(out))
    assert (counts["original"], counts["reversepolar"]) == (100, 38)


def test_always_a_scores_a_half_and_shows_its_bias(published, play, server):
    server.mind = lambda call: "A"
    run = play(data=published / "strategyqa", settings="planning,knowledge,complex")
    rows = {row.setting: (row.mean, row.scored) for row in run.report().rows}
    assert rows == {"planning": (0.5, 78), "knowledge": (0.5, 65), "complex": (0, 57)}
    assert {len(call.said) for call in server.calls} == {1}
    assert {(row["first"], row["both"], row["reading"]) for row in table(run, "order")} == {
        (1, 0, "favours A")
    }
    trivial = {row["setting"]: row for row in table(run, "trivial")}
    assert trivial["knowledge"]["longer"] == pytest.approx(61 / 65, abs=0.01)
    assert trivial["planning"]["longer"] == pytest.approx((71 + 2 / 2) / 78)  # Two are ties.
    assert trivial["complex"]["majority"] == pytest.approx(45 / 57)
    assert trivial["complex"]["unparsed"] == 57


def test_memorised_seeds_show_as_a_gap_on_the_modes_that_change_the_answer(published, play, server):
    cases = load(published / "gsm8k")
    seeds = {case.id: case.key.text for case in cases}
    recalled = {(case.context, case.question): seeds[case.seed] for case in cases}
    solver = Studio(cases)
    minds = {
        "memoriser": lambda call: f"Answer: {recalled[labelled(call.said[-1])[:2]]}",
        "solver": solver,
    }
    server.mind = lambda call: minds[call.body["model"]](call)
    settings = "original,alternative,complex,reversepolar,paraphrase,addnoise"
    run = play(
        data=published / "gsm8k", models=[f"openai/{mind}" for mind in minds], settings=settings
    )
    gaps = {gap.setting: gap for gap in run.report().gaps if gap.agent == "openai/memoriser"}
    assert all(gaps[mode].high < -0.8 for mode in ("alternative", "complex", "reversepolar"))
    assert gaps["paraphrase"].difference == gaps["addnoise"].difference == 0
    assert (gaps["complex"].cases, table(run, "paired")[1]["without"]) == (55, 45)
    ranking = [
        (row["agent"], row["rank_before"], row["rank_after"]) for row in table(run, "ranking")
    ]
    assert ranking == [("openai/solver", 1, 1), ("openai/memoriser", 1, 2)]
    (spread,) = table(run, "spread")
    assert spread["before"] == 0 and spread["after"] > 0.45


def test_all_four_sets_can_be_fetched_and_the_samples_match_their_checksums(
    published, monkeypatch, tmp_path
):
    monkeypatch.setenv("MANYTURN_CACHE", str(tmp_path))
    assert len(published_sets()["evolved-clutrr"].files) == 9
    for name in ("gsm8k", "boolq", "strategyqa"):
        (folder := tmp_path / "data" / f"evolved-{name}").mkdir(parents=True)
        (folder / name).symlink_to(published / name)
        assert manyturn_command("data", "fetch", f"evolved-{name}").stdout.strip() == str(folder)
