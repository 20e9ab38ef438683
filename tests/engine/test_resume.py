import asyncio
import json
import random
import shutil
import signal
import subprocess
import sys
from collections import Counter

import pytest

import manyturn

from support.commands import manyturn_command, start, wait_until
from support.minds import patchy, solver, sum_record, write_sums
from support.runs import means, query, scores, summary
from support.server import Server, error

CALLS_A_CASE = 6


def slowly(mind, seconds=0.01):
    async def slow(call):
        await asyncio.sleep(seconds)
        return mind(call)

    return slow


def test_a_finished_run_makes_no_call(play, server):
    first = scores(play())
    assert len(server.calls) == 6 * CALLS_A_CASE
    assert scores(play()) == first
    assert len(server.calls) == 6 * CALLS_A_CASE


@pytest.mark.parametrize(
    ("more", "new_cases"),
    [
        ({"limit": 5}, 3),
        ({"limit": 2, "repeats": 3}, 4),
        ({"limit": 2, "models": ["openai/gpt-4o-mini", "openai/gpt-4o"]}, 2),
    ],
)
def test_a_run_extends_and_pays_only_for_what_is_new(play, server, more, new_cases):
    play(limit=2)
    server.calls.clear()
    run = play(**more)
    assert len(server.calls) == new_cases * CALLS_A_CASE
    assert len(list(run.conversations())) == (2 + new_cases) * 3


def test_repeats_never_share_replies(play, server):
    server.mind = lambda call: f"The answer is {len(server.calls)}."
    run = play(limit=1, settings="full", repeats=4)
    assert len({played["messages"][-1]["content"] for played in run.conversations()}) == 4


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"temperature": 0.2}, "temperature was 1.0, and is now 0.2"),
        ({"seed": 3}, "seed was 0, and is now 3"),
        ({"max_tokens": 50}, "max_tokens was 1000, and is now 50"),
        ({"rules": "paper"}, "manyturn rescore"),
        ({"options": {"difficulty": 2}}, "option difficulty was not set, and is now 2"),
        ({"prompts": {"math.system": "Be brief."}}, "prompt math.system"),
        ({"data": []}, 'cases was "from files"'),
        ({"models": {"name": "openai/gpt-4o-mini", "parameters": {"top_p": 0.5}}}, "parameters"),
    ],
)
def test_a_change_that_would_alter_results_is_refused(play, server, change, named):
    before = summary(run := play(limit=1))
    with pytest.raises(manyturn.InputError, match=named):
        play(limit=2, **change)
    assert summary(run) == before


def test_an_edited_case_is_refused(play, sums):
    play()
    sums.write_text(json.dumps([sum_record(0) | {"answer": "#### 1"}]))
    with pytest.raises(manyturn.InputError, match="the case 'sum-0' is not what the run stored"):
        play()


def test_a_moved_server_is_refused_until_the_user_vouches_for_it(play, server, out):
    play(limit=2, budget=0.00002, concurrency=1)
    with Server(solver) as elsewhere:
        with pytest.raises(manyturn.InputError, match="--moved"):
            play(limit=2, base_url=elsewhere.url)
        assert play(limit=2, base_url=elsewhere.url, moved=True).complete
        assert len(server.calls) + len(elsewhere.calls) == 2 * CALLS_A_CASE
        assert manyturn.run(out, limit=3, budget=1).complete
        with Server(solver) as third, pytest.raises(manyturn.InputError, match="--moved"):
            manyturn.run(out, base_url=third.url)


def test_a_mistyped_model_can_be_corrected_in_the_same_folder(play, server):
    server.mind = lambda call: error(404, "no such model")
    with pytest.raises(manyturn.InputError):
        play(models="openai/gpt-typo", temperature=0)
    server.mind = solver
    assert {row.agent for row in play().report().rows} == {"openai/gpt-4o-mini"}


def test_a_faulted_conversation_is_unscored_and_later_carries_on(play, server):
    server.mind = lambda call: error(400, "bad luck") if len(call.said) == 3 else solver(call)
    run = play()
    row = run.report().rows[-1]
    assert (run.complete, row.mean, row.scored, row.unscored) == (False, None, 0, 6)
    assert "bad luck" in summary(run)["unscored"][0]["cause"]

    server.mind = solver
    server.calls.clear()
    assert means(play()) == {"full": 1, "concat": 1, "sharded": 1}
    assert Counter(len(call.said) for call in server.calls) == {3: 6, 4: 6}


def test_a_stored_run_goes_on_from_its_folder_alone(play, out, tmp_path, monkeypatch):
    assert not play(budget=0.00002).complete
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert manyturn.run(out, budget=1).complete


def test_a_folder_finishes_the_work_of_every_launch_and_adds_none(play, server, out):
    with Server(solver) as other:
        assert not play(models="openai/gpt-4o", base_url=other.url, limit=3, budget=1e-4).complete
        assert play(limit=1, settings="full").complete
        run = manyturn.run(out, budget=1)
        assert (len(other.calls), len(server.calls)) == (3 * CALLS_A_CASE, 1)
        assert summary(run)["complete"]
        assert {row.cases for row in manyturn.run(out, limit=4).report().rows} == {4}


def test_without_out_every_run_is_new(play):
    assert play(out=None, limit=1).path != play(out=None, limit=1).path


@pytest.mark.parametrize("seed", range(3))
def test_a_killed_run_repeats_only_calls_in_flight(run_command, server, sums, out, play, seed):
    write_sums(sums, 30)
    server.mind = patchy
    unbroken = scores(play(out=out.with_name("unbroken")))
    needed = len(server.calls)
    server.calls.clear()
    server.mind = slowly(patchy)

    moment = random.Random(seed).randrange(1, needed - 30)
    with start(*run_command, "--concurrency", 4) as process:
        wait_until(lambda: len(server.calls) >= moment)
        process.kill()
    assert not manyturn.open_run(out).complete
    manyturn_command(*run_command)

    assert scores(manyturn.open_run(out)) == unbroken
    assert needed <= (paid := len(server.calls)) <= needed + 4
    manyturn_command(*run_command)
    assert len(server.calls) == paid


def replies_in_the_main_file(folder):
    copy = folder.with_name("copy")
    copy.mkdir()
    shutil.copy(folder / "run.sqlite", copy)
    return sum(row["calls"] for row in summary(manyturn.open_run(copy))["spending"])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_does_not_wait_for_replies_and_says_how_to_go_on(run_command, server, out, stop):
    server.mind = lambda call: solver(call) if len(call.said) < 2 else asyncio.sleep(3600)
    with start(*run_command) as process:
        wait_until(lambda: server.active == 6 and len(server.calls) == 24)
        process.send_signal(stop)
        process.send_signal(stop)  # As `timeout` does, to the process and then to its group.
        _, err = process.communicate(timeout=30)
    assert process.returncode == 3
    assert f"manyturn run {out}" in err
    assert "Traceback" not in err
    assert replies_in_the_main_file(out) == 18


@pytest.mark.parametrize(
    ("setup", "start_run", "status"),
    [
        ("", "run()", 7),
        ("async def cell(): run()", "asyncio.run(cell())", 7),
        ("signal.signal(signal.SIGTERM, lambda *_: sys.exit(9))", "run()", 9),
    ],
    ids=["script", "notebook", "own handler"],
)
def test_sigterm_ends_a_program_in_good_order(server, sums, out, setup, start_run, status):
    server.mind = lambda call: solver(call) if len(call.said) < 2 else asyncio.sleep(3600)
    keys = {"model": "vllm/a", "base_url": server.url, "data": str(sums), "out": str(out)}
    program = f"""import asyncio, signal, sys, manyturn
def run(): manyturn.run("sharded", **{keys})
{setup}
try: {start_run}
except KeyboardInterrupt: sys.exit(7 if signal.getsignal(15) is signal.SIG_DFL else 8)
"""
    with subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: server.active == 6 and len(server.calls) == 24)
        process.terminate()
        assert process.wait(timeout=30) == status
    assert replies_in_the_main_file(out) == 18


def test_a_second_writer_is_refused_and_a_reader_is_not(run_command, server, out):
    server.mind = lambda call: asyncio.sleep(3600)
    with start(*run_command) as process:
        try:
            wait_until(lambda: server.calls)
            assert "Another process" in manyturn_command(*run_command, status=2).stderr
            assert "18 unscored: Not played yet" in manyturn_command("report", out).stdout
        finally:
            process.kill()


def test_each_message_is_stored_once(play, out):
    run = play(repeats=3)
    distinct = {
        tuple(message.values()) for played in run.conversations() for message in played["messages"]
    }
    assert sorted(query(out, "SELECT role, content FROM messages")) == sorted(distinct)
