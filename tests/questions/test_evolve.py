"""`manyturn evolve`, against scripted helpers."""

import json
from collections import Counter

import pytest

from manyturn.api import authoring
from manyturn.core.threads import block_on
from manyturn.engine.schedule import ProgressListener

from support.commands import json_lines, manyturn_command
from support.minds import flaky
from support.questions import Studio, fields_asked, load, roles
from support.runs import means
from support.server import error

ROLES = ("prefilter", "creator", "verifier", "formulator", "solver")
EVERY = "alternative complex paraphrase addnoise reversepolar planning knowledge retrieval".split()


@pytest.fixture
def evolved(tmp_path):
    return tmp_path / "evolved"


@pytest.fixture
def evolve(server, town, evolved):
    def make(data=town, minds=None, wrap=lambda mind: mind, **options):
        server.mind = wrap(Studio(load(data), **minds or {}))
        helpers = {role: {"name": f"openai/{role}", "retries": 3} for role in ROLES}
        options = {"data": data, "helpers": helpers, "base_url": server.url, **options}
        run = authoring.for_evolving(evolved, False, options)
        return block_on(authoring.write_evolved(run, evolved, ProgressListener()))

    return make


def causes(made):
    return Counter(rejected.flaws[0].cause for rejected in made.rejected)


def calls(server):
    return Counter(call.body["model"] for call in server.calls)


def edited(**changes):
    def creator(studio, call):
        return json.dumps(json.loads(studio.creator(call)) | changes)

    return {"creator": creator}


def test_a_users_csv_is_evolved_in_every_mode_and_can_be_run(server, town, evolved, play):
    server.mind = Studio(load(town))
    done = manyturn_command("evolve", town, "--out", evolved, *roles(server, *ROLES))
    assert "Yield" in done.stdout and "Why not" not in done.stdout
    assert all(f"openai/{role}, in the role of {role}" in done.stdout for role in ROLES)
    assert calls(server)["prefilter"] == 6
    assert Counter(case.setting for case in load(evolved)) == dict.fromkeys(["original", *EVERY], 6)
    line = json_lines((evolved / "reversepolar.jsonl").read_text())[5]
    assert (line["id"], line["status"], line["answer"]) == (5, "pass", "Osloville")
    assert set(means(play(data=evolved)).values()) == {1}


@pytest.mark.parametrize(
    ("name", "modes"),
    [("gsm8k", EVERY), ("boolq", EVERY), ("strategyqa", ["complex", "planning", "knowledge"])],
)
def test_every_mode_runs_on_each_sample_set_that_it_applies_to(evolve, published, name, modes):
    made = evolve(published / name / "test.jsonl", limit=8)
    assert [row.setting for row in made.rows] == modes
    assert all(row.accepted >= 6 for row in made.rows), made.rejected
    assert set(causes(made)) <= {"near-duplicate"}


def test_multiple_choice_seeds_get_new_options(evolve, tmp_path, evolved):
    seed = {"context": "Mira was born in Oslo.", "question": "Where?", "answer": "Oslo"}
    (tmp_path / "q.json").write_text(json.dumps([seed | {"choices": ["Oslo", "Osloville"]}]))
    made = evolve(tmp_path / "q.json", settings="complex,reversepolar,addnoise")
    assert (made.written, made.rejected) == (3, [])
    keys = {case.setting: (str(case.key), len(case.key.choices)) for case in load(evolved)}
    assert (keys["complex"], keys["reversepolar"]) == (("Osloville", 3), ("Osloville", 2))


@pytest.mark.parametrize(
    ("verdict", "cause"),
    [
        ("Verdict: yes", "wrong option accepted"),
        ("I do not know what to make of it.", "unreadable verdict"),
        ("", "unreadable verdict"),
        ("Verdict: no", "answer rejected"),
    ],
)
def test_a_verifier_that_cannot_tell_admits_nothing(evolve, verdict, cause):
    made = evolve(minds={"verifier": lambda studio, call: verdict})
    assert (made.written, causes(made)) == (0, {cause: 48})


def test_an_unclear_second_verdict_admits_nothing(evolve):
    def verifier(studio, call):
        return studio.verifier(call).replace("Verdict: No", "Who can know")

    assert causes(evolve(minds={"verifier": verifier})) == {"unreadable verdict": 48}


@pytest.mark.parametrize(
    ("mode", "changes", "cause"),
    [
        ("complex", {"arithmetic": "6 * 8 + 3"}, "wrong arithmetic"),
        ("complex", {"working": "First: 6 * 8 = 42."}, "wrong arithmetic"),
        ("complex", {"arithmetic": "45"}, "malformed"),
        ("complex", {"arithmetic": "open('x')"}, "malformed"),
        ("complex", {"answer": "4 trays and 13 rolls", "arithmetic": "2 + 2"}, "wrong arithmetic"),
        ("complex", {"question": "how many can she sell"}, "near-duplicate"),
        ("reversepolar", {"answer": "43 rolls", "arithmetic": "48 - 5"}, "answer kept"),
        ("reversepolar", {"context": "Quite another tale."}, "too much changed"),
        (
            "paraphrase",
            {"context": "Six trays get eight rolls apiece, and some burn."},
            "detail lost",
        ),
        ("addnoise", {"context": "6 trays, 8 rolls, 5 burnt."}, "no noise added"),
        (
            "retrieval",
            {"answer": "Bananas ripen quickly beside apples."},
            "answer not from the context",
        ),
    ],
)
def test_a_broken_invariant_is_caught_before_any_model_is_asked(
    evolve, server, mode, changes, cause
):
    assert causes(evolve(minds=edited(**changes), settings=mode, limit=1)) == {cause: 1}
    assert calls(server) == {"prefilter": 1, "creator": 2}


def test_a_blind_solver_catches_what_the_verifier_let_through(evolve, server):
    made = evolve(minds={"solver": lambda studio, call: "Answer: 1"}, settings="complex", limit=2)
    assert causes(made) == {"blind solver disagrees": 2}
    assert not any(
        "Answer: 45" in str(call.said) for call in server.calls if call.body["model"] == "solver"
    )


def test_one_repair_is_told_the_cause(evolve):
    def creator(studio, call):
        mended = "wrong arithmetic: 1 + 1 is 2" in call.said[-1]
        return (
            studio.creator(call) if mended else edited(arithmetic="1 + 1")["creator"](studio, call)
        )

    (row,) = evolve(minds={"creator": creator}, settings="complex", limit=2).rows
    assert (row.accepted, row.repaired) == (2, 2)


def test_an_option_of_unlike_length_is_written_again_and_the_item_is_kept(evolve, server):
    def formulator(studio, call):
        return studio.formulator(call) if "rejected" in call.said[-1] else '{"wrong_answer": "No."}'

    (row,) = evolve(minds={"formulator": formulator}, settings="planning", limit=1).rows
    assert (row.repaired, calls(server)["creator"], calls(server)["formulator"]) == (1, 1, 2)


def test_a_seed_that_the_filter_misses_is_recorded_and_costs_no_more(evolve, server, evolved):
    made = evolve(minds={"prefilter": lambda studio, call: "Answer: 43"}, limit=2)
    assert (made.written, causes(made)) == (8, {"seed not solved": 8})
    assert json_lines((evolved / "complex.jsonl").read_text())[1]["status"] == "fail"
    assert calls(server)["creator"] == 8


def test_rounds_chain_modes_and_pay_for_no_stage_twice(evolve, server, evolved, play):
    evolve(settings="complex,addnoise", limit=2)
    made = evolve(settings="complex,addnoise", limit=2, options={"rounds": 2})
    assert made.written == 6 and causes(made) == {"near-duplicate": 2}
    assert (calls(server)["prefilter"], calls(server)["creator"]) == (2, 8)
    line = json_lines((evolved / "complex+addnoise.jsonl").read_text())[0]
    assert line["lineage"] == ["complex", "addnoise"]
    assert "twist" in line["question"] and "owl" in line["context"]
    server.mind = Studio(load(evolved))
    assert "complex+addnoise" in [gap.setting for gap in play(data=evolved).report().gaps]


def test_text_keeps_its_case_and_lines_and_nonsense_costs_one_item(evolve, evolved):
    noisy = "A baker fills 6 trays with 8 rolls each.\nIn NEW YORK it rains.\nShe burns 5 rolls."

    def creator(studio, call):
        studio.truth[noisy, "How many can she sell?"] = "43"
        return json.dumps({"context": noisy}) if "baker" in call.said[-1] else "Sorry?"

    assert causes(evolve(minds={"creator": creator}, settings="addnoise", limit=2)) == {
        "malformed": 1
    }
    assert load(evolved)[-1].context == noisy


def test_faults_are_retried_a_few_times_and_then_recorded_and_resumed(evolve, server):
    down = evolve(
        minds={"creator": lambda studio, call: error(500, "Down")}, settings="complex", limit=1
    )
    assert len(down.problems) == 1 and calls(server)["creator"] == 4
    made = evolve(wrap=lambda mind: flaky(mind, 0.1), settings="complex", limit=1)
    assert (made.written, made.problems, calls(server)["prefilter"]) == (1, [], 1)


def test_an_estimate_counts_every_check_and_a_budget_stops_resumably(server, town, evolved):
    studio = Studio(load(town))

    def role(call):
        said = call.said[-1]
        if "Answer as" in said:
            return "formulator" if fields_asked(call) == ["wrong_answer"] else "creator"
        return "verifier" if "Candidate" in said else "solver"

    server.mind = lambda call: getattr(studio, role(call))(call)
    command = [
        "evolve",
        town,
        "--out",
        evolved,
        "--helper",
        "openai/gpt-4o",
        "--base-url",
        server.url,
    ]
    estimated = manyturn_command(*command, "--estimate").stdout
    assert not server.calls
    assert "also solves its own" in manyturn_command(*command, "--budget", "0.01", status=3).stderr
    manyturn_command(*command)
    assert f"up to {len(server.calls)} calls" in estimated


def test_with_no_helper_rules_do_what_they_can_and_name_the_rest(published, evolved):
    done = manyturn_command("evolve", published / "gsm8k" / "test.jsonl", "--out", evolved)
    assert "need a model" in done.stderr and "reversepolar" in done.stderr
    cases = load(evolved)
    seeds = {case.id: case for case in cases}
    noisy = [case for case in cases if case.setting == "addnoise"]
    assert len(noisy) == 99
    for item in noisy:
        seed, words = seeds[item.seed], iter(item.context.split())
        assert (item.key, item.question) == (seed.key, seed.question)
        assert all(word in words for word in seed.context.split())
    assert (
        json.loads(manyturn_command("evolve", evolved, "--audit", "--json").stdout)["rejected"]
        == []
    )


def test_an_audit_with_helpers_solves_each_item_blind(evolve, server, evolved):
    evolve(settings="complex", limit=2)
    server.mind.roles["solver"] = lambda studio, call: "Answer: 45"
    done = manyturn_command(
        "evolve", evolved, "--audit", "--json", *roles(server, "verifier", "solver")
    )
    (flagged,) = json.loads(done.stdout)["rejected"]
    assert (flagged["case"], flagged["flaws"][0]["cause"]) == (
        "evolved/complex/1",
        "blind solver disagrees",
    )


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--mode", "complx"], "Did you mean 'complex'"),
        (["--mode", "planning+complex"], "only at its end"),
        (["--mode", "complex"], "add --helper"),
        (["--creator", "ollama/x"], "No model is named as the prefilter"),
        (["--audit"], "no evolved items"),
        (["--rounds", "9"], "<= 5"),
    ],
)
def test_bad_usage_is_explained(town, evolved, arguments, said):
    assert said in manyturn_command("evolve", town, "--out", evolved, *arguments, status=2).stderr


def test_no_file_that_someone_wrote_or_edited_is_overwritten(town, evolved):
    manyturn_command("evolve", town, "--out", evolved)
    (evolved / "addnoise.jsonl").write_text("mine")
    assert (
        "not as this command left it"
        in manyturn_command("evolve", town, "--out", evolved, status=2).stderr
    )
    assert (evolved / "addnoise.jsonl").read_text() == "mine"
