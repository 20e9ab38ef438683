"""Importing logs, and grading them by running their calls again."""

import gzip
import json
from collections import Counter
from pathlib import Path

import pytest

import manyturn
from manyturn import InputError

from support.commands import manyturn_command
from support.tau import CANCEL, TRANSFER, messages, swap, task, tau1_log, tau2_log, write_data

CAPPED = messages(*[("think", {"thought": ""})] * 29, CANCEL)
ASKS = "Shall I go ahead and cancel it?"
UNMET = {"nl_assertions": [{"nl_assertion": "It refuses.", "met": False}]}
MET = {"nl_assertions": [{"nl_assertion": "It refuses.", "met": True}]}
REFUSE = task(assertions=["It refuses."])


def write(log, name="log.json"):
    Path(name).write_text(json.dumps(log))
    return name


def scores(run):
    return [each["scores"][0] for each in run.conversations()]


def table(run, name):
    analyses = json.loads(run.report().to_json())["analyses"]
    return next(each["rows"] for each in analyses if each["name"] == name)


@pytest.mark.parametrize(
    ("log", "paper", "strict"),
    [
        (tau2_log(task(CANCEL), messages(CANCEL)), 1, 1),
        (tau2_log(task(CANCEL), messages(CANCEL), ending="max_steps"), 0, 0),
        (tau2_log(task(CANCEL), messages(CANCEL), ending="user_error"), 0, "user-fault"),
        (tau2_log(task(CANCEL), [], ending="infrastructure_error"), *["harness-fault"] * 2),
        (tau2_log(task(CANCEL), messages(CANCEL, reply="")), 1, 1),
        (tau2_log(task(CANCEL), messages(reply=ASKS, last="Yes. ###STOP###")), 0, "user-fault"),
        (tau2_log(task(CANCEL), messages(reply=ASKS, last="No. ###STOP###")), 0, 0),
        (tau2_log(task(CANCEL, CANCEL), messages(CANCEL)), 1, "task-fault"),
        (tau2_log(task(CANCEL, ("cancle", {})), messages(CANCEL)), 1, "task-fault"),
        (tau2_log(task(says=["10"]), messages(reply="It is 2100.")), 1, 0),
        (tau2_log(task(CANCEL, says=["10"]), messages(CANCEL, beside="10")), 1, 0),
        (tau2_log(task(TRANSFER), messages()), 1, 0),
        (tau2_log(task(TRANSFER), messages((TRANSFER[0], {"summary": "Other."}))), 1, 1),
        (tau2_log(task(), messages()), 1, "task-fault"),
        (tau2_log(REFUSE, messages()), 1, "no-judge"),
        (tau2_log(REFUSE, messages(CANCEL)), 0, 0),
        (tau2_log(REFUSE, messages(), reward_info=UNMET), 1, 0),
        (tau2_log(REFUSE, messages(), reward_info=MET), 1, 1),
        (
            tau2_log(
                task(swap(["L1", "M1"], ["L2", "M2"])), messages(swap(["M1", "L1"], ["M2", "L2"]))
            ),
            0,
            1,
        ),
        (tau1_log([CANCEL], messages(CANCEL)), 1, 1),
        (tau1_log([CANCEL], messages(CANCEL, last="Thanks.")), 0, 0),
        (tau1_log([CANCEL], CAPPED), 0, 0),
        (tau1_log([CANCEL], messages(CANCEL, TRANSFER)[:-2]), 1, 1),
        (tau1_log([CANCEL], messages(CANCEL, beside="10"), ["10"]), 0, 0),
    ],
)
def test_each_rule_set_gives_its_reward(log, paper, strict, out):
    manyturn.import_logs(write(log), out)
    for rules, expected in (("paper", paper), ("strict", strict)):
        run = manyturn.rescore(out, data=write_data(), rules=rules)
        [score] = scores(run)
        assert (score["flags"][0] if score["value"] is None else score["value"]) == expected
        assert run.complete and score["details"]["rules"] == rules


@pytest.mark.parametrize("undecided", [REFUSE, task()], ids=["no-judge", "no-assertion"])
def test_pass_k_leaves_out_every_trial_of_a_task_that_can_fail_but_not_pass(undecided, out):
    played = [
        (task(CANCEL), [CANCEL]),
        (undecided | {"id": "1"}, []),
        (undecided | {"id": "2"}, [CANCEL]),
    ]
    logs = [
        write(tau2_log(its_task, messages(*calls)), f"{its_task['id']}.json")
        for its_task, calls in played
    ]
    run = manyturn.import_logs(logs, out, data=write_data())
    assert [score["value"] for score in scores(run)] == [1, None, 0]
    assert [(row["cases"], row["pass_1"]) for row in table(run, "pass_k")] == [(1, 1)]
    assert "50% in multi is likely too low" in " ".join(run.report().opening.alerts)


def test_a_log_keeps_its_rewards_until_it_is_rescored(out):
    log = tau2_log(task(CANCEL), messages(swap(["L1"], ["L2"])), reward_info={"reward": 1})
    assert scores(manyturn.import_logs(write(log), out))[0]["value"] == 1
    shown = manyturn_command("import", "log.json", "--out", out, "--data", write_data()).stdout
    [score] = scores(manyturn.open_run(out))
    assert (score["value"], score["details"]["write"]["name"]) == (0, "modify_pending_order_items")
    assert score["details"]["replay"]["reproduced"] == 0 and "Reproduced" in shown


def test_two_logs_in_one_run_are_each_graded_against_their_own_task(out):
    first = write(tau2_log(task(CANCEL), messages(CANCEL)), "a.json")
    second = write(tau1_log([swap(["L1"], ["L1"])], messages(swap(["L1"], ["L1"]))), "b.json")
    run = manyturn.import_logs([first, second], out, data=write_data())
    assert [(score["case"], score["value"]) for score in scores(run)] == [("retail-0", 1)] * 2


def test_a_rescore_with_no_data_says_where_to_get_it_and_loses_nothing(out, monkeypatch):
    monkeypatch.setenv("MANYTURN_CACHE", "empty")
    manyturn.import_logs(write(tau1_log([], messages())), out)
    with pytest.raises(InputError, match="data fetch tau"):
        manyturn.rescore(out)
    assert scores(manyturn.open_run(out))[0]["value"] == 0


@pytest.mark.parametrize(
    ("log", "problem"),
    [
        (tau2_log(task(), [], domain="telecom"), "only the retail and airline"),
        (tau2_log(task(), []) | {"tasks": []}, "not among the log's `tasks`"),
        (tau2_log(task(basis=["ACTION"]), []), "reward_basis"),
        (tau2_log(task(), [{"role": "assistant", "tool_calls": [{}]}]), "must have a `name`"),
        (tau1_log([("", {})], messages()), "that is not empty"),
        (tau1_log([], [{"role": "user", "content": "API output: 3"}]), "calls as text"),
        ([tau1_log([], messages())[0] | {"info": {"task": {"instruction": "Go."}}}], "actions"),
    ],
)
def test_a_bad_log_is_refused_with_its_place(log, problem, out):
    with pytest.raises(InputError, match=f"log.json, line 1.*{problem}"):
        manyturn.import_logs(write(log), out)


def without_rewards(source):
    """The log with its rewards taken out, and those rewards by task and trial."""
    log = json.loads(gzip.decompress(source.read_bytes()))
    rewards = {}
    for run in log if isinstance(log, list) else log["simulations"]:
        reward = run.pop("reward") if "traj" in run else run.pop("reward_info")["reward"]
        rewards[str(run["task_id"]), run["trial"]] = reward
        run.get("info", {}).pop("reward_info", None)
    return write(log), rewards


@pytest.mark.parametrize(
    ("name", "results", "errors", "blames"),
    [
        ("gpt-4.1-airline", 147, 1, [8, 2, 0]),
        pytest.param("gpt-4.1-retail", 287, 12, [4, 2, 0], marks=pytest.mark.slow),
        pytest.param("gpt-4o-airline", 1091, 73, [71, 41, 3], marks=pytest.mark.slow),
        pytest.param("agentrx-retail", 622, 28, [7, 5, 2], marks=pytest.mark.slow),
    ],
)
def test_published_runs_replay_to_their_rewards(samples, out, name, results, errors, blames):
    log, rewards = without_rewards(samples / f"tau/logs/{name}.json.gz")
    run = manyturn.import_logs(log, out, data=samples / "tau", rules="paper")
    found = scores(run)
    keys = [(score["case"].partition("-")[2], score["details"]["trial"]) for score in found]
    assert dict(zip(keys, (score["value"] for score in found), strict=True)) == rewards
    [replay] = table(run, "replay")
    assert list(replay.values())[2:] == [results, results, errors, errors]
    counts = Counter(score["details"].get("blame") for score in found)
    assert [counts[blame] for blame in ("wrong write", "missing write", "unsaid fact")] == blames
    if name == "gpt-4o-airline":
        [rates] = table(run, "pass_k")
        assert [round(rates[f"pass_{k}"], 3) for k in (1, 2, 3, 4)] == [0.42, 0.273, 0.22, 0.2]
        assert rates["do_nothing"] == 19 / 50


def test_a_trajectory_among_other_chats_is_a_chat(out):
    chat = {"messages": messages()[:2]}
    run = manyturn.import_logs(write([chat, *tau1_log([], messages())]), out)
    assert [each["suite"] for each in run.conversations()] == ["scenarios"] * 2
