import asyncio
import socket
import time
from email.utils import formatdate

import pytest

import manyturn

from support.commands import manyturn_command
from support.minds import FAULTS, flaky, patchy, solver, write_sums
from support.runs import all_bytes, means, scores, summary
from support.server import Raw, error

KEY = "sk-test-0123456789abcdefghij"


def first(answer, server):
    """A mind that gives this answer once, and then behaves."""
    return lambda call: answer if len(server.calls) == 1 else solver(call)


def test_three_calls_in_ten_failing_change_no_score(run_command, play, server, sums, out):
    write_sums(sums, 20)
    server.mind = patchy
    clean = scores(play(out=out.with_name("clean")))
    assert set(clean.values()) == {0, 1}
    server.mind = flaky(patchy, 0.3)
    manyturn_command(*run_command)
    run = manyturn.open_run(out)
    assert scores(run) == clean
    assert summary(run)["spending"][0]["retries"] > 30


@pytest.mark.parametrize(
    "fault",
    [
        *FAULTS,
        error(408, "timeout"),
        error(409, "conflict"),
        error(529, "Overloaded", type="overloaded_error"),
        error(200, "Slow down", code="rate_limit_exceeded"),
        error(200, "Something broke", type="server_error", code=None),
        error(400, "try again", {"x-should-retry": "true"}),
        Raw({"error": "server busy, please try again"}, 503),
        Raw({"choices": []}),
        Raw({"choices": [{"message": {"content": 7}}]}),
        Raw([]),
        Raw(""),
        Raw(
            [
                {
                    "error": {
                        "code": 429,
                        "status": "RESOURCE_EXHAUSTED",
                        "message": "You exceeded your current quota",
                        "details": [
                            {"violations": [{"quotaId": "RequestsPerMinute"}]},
                            {"retryDelay": "0.01s"},
                        ],
                    }
                }
            ],
            429,
        ),
    ],
)
def test_a_passing_fault_is_retried_and_never_graded(once, server, fault):
    server.mind = first(fault, server)
    assert once()["score"] == 1
    assert len(server.calls) == 2


@pytest.mark.parametrize(
    "fault",
    [
        *(error(status, "no") for status in (400, 403, 413, 422)),
        error(500, "no", {"x-should-retry": "false"}),
        error(200, "no", code=400),
        Raw({"object": "error", "message": "no", "code": 400}, 400),
        Raw("x" * (17 * 2**20)),
    ],
)
def test_a_lasting_fault_is_not_retried_and_is_unscored(once, server, fault):
    server.mind = first(fault, server)
    conversation = once()
    assert (conversation["score"], conversation["status"], len(server.calls)) == (
        None,
        "faulted",
        1,
    )


def test_retries_are_bounded(once, server):
    server.mind = lambda call: error(500, "down")
    assert once()["score"] is None
    assert len(server.calls) == 12


def test_a_server_that_hangs_is_given_three_tries(once, server):
    server.mind = lambda call: asyncio.sleep(3600)
    conversation = once(models={"name": "openai/slow", "timeout": 0.2})
    assert "no reply within 0.2 s" in conversation["scores"][0]["reason"]
    assert len(server.calls) == 3


def test_waiting_at_a_server_that_takes_one_call_at_a_time_is_no_timeout(play, server):
    slot = asyncio.Lock()

    async def in_turn(call):
        async with slot:
            await asyncio.sleep(0.1)
        return solver(call)

    server.mind = in_turn
    run = play(
        models={"name": "openai/one", "timeout": 0.7, "retries": 0}, settings="full", repeats=3
    )
    assert (run.complete, len(server.calls)) == (True, 18)


def test_a_call_that_hangs_at_a_busy_server_still_times_out(play, server):
    async def loses_the_first(call):
        await asyncio.sleep(3600 if len(server.calls) == 1 else 0.02)
        return solver(call)

    server.mind = loses_the_first
    run = play(models={"name": "openai/one", "timeout": 0.5, "retries": 0}, concurrency=2)
    assert list(scores(run).values()).count(None) == 1


def test_an_outage_stops_the_run_before_every_case_has_failed(play, server):
    server.mind = lambda call: error(500, "down")
    assert "in a row" in play(repeats=50, concurrency=2).stopped
    assert len(server.calls) <= 12 * 10


@pytest.mark.parametrize(
    "headers",
    [
        lambda: {"Retry-After": "0.3"},
        lambda: {"retry-after-ms": "300", "Retry-After": "0"},
        lambda: {"Retry-After": formatdate(time.time() + 1.4, usegmt=True)},
    ],
)
def test_retry_after_is_obeyed(once, server, headers):
    times = []

    def mind(call):
        times.append(time.monotonic())
        return error(429, "wait", headers()) if len(times) == 1 else solver(call)

    server.mind = mind
    assert once()["score"] == 1
    assert times[1] - times[0] >= 0.3


def test_concurrency_falls_to_what_the_server_allows(play, server):
    refused = []

    async def four_at_once(call):
        if server.active > 4:
            refused.append(call)
            return error(429, "Too many requests", {"retry-after-ms": "20"})
        await asyncio.sleep(0.01)
        return solver(call)

    server.mind = four_at_once
    assert play(repeats=10, concurrency=64).complete
    assert len(refused) < 360 / 2


def test_conversations_run_side_by_side_up_to_the_limit(play, server):
    async def held(call):
        while server.peak < 5:  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        return solver(call)

    server.mind = held
    assert play(concurrency=5).complete
    assert server.peak == 5


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (error(401, f"Incorrect API key provided: {KEY}"), "refused the key in OPENAI_API_KEY"),
        (Raw([{"error": {"code": 400, "message": "API key not valid."}}], 400), "refused the key"),
        (error(200, "No auth", code=401), "refused the key"),
        (error(429, "You exceeded your quota", code="insufficient_quota"), "out of credit"),
        (error(402, "Insufficient credits"), "out of credit"),
        (error(400, "You have reached your specified API usage limits."), "out of credit"),
        (error(429, "Stop", type="enforced_spend_limit_reached"), "out of credit"),
        (error(400, "Your credit balance is too low"), "out of credit"),
        (
            error(429, "Quota", details=[{"violations": [{"quotaId": "RequestsPerDay"}]}]),
            "out of credit",
        ),
        (error(429, "Come back later", {"Retry-After": "3600"}), "a pause of 3600 s"),
    ],
)
def test_a_bad_key_or_empty_account_stops_the_run_resumably(
    play, server, out, monkeypatch, fault, message
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.mind = lambda call: fault
    run = play(repeats=20, concurrency=4)
    assert message in run.stopped
    assert len(server.calls) <= 4
    assert KEY.encode() not in all_bytes(out) + run.stopped.encode()
    server.mind = solver
    assert means(play())["sharded"] == 1


def test_a_bad_key_is_one_message_on_the_command_line(run_command, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.mind = lambda call: error(401, f"Incorrect API key provided: {KEY}")
    result = manyturn_command(*run_command, status=3)
    assert (result.stdout, result.stderr.count("refused the key")) == ("", 1)
    assert KEY not in result.stderr


@pytest.mark.parametrize("echo", [f"Your key is {KEY}", error(400, f"bad header {KEY}")])
def test_a_key_that_the_server_echoes_is_not_stored(play, server, out, monkeypatch, echo):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.mind = lambda call: echo
    play(limit=1)
    assert b"[key]" in all_bytes(out)
    assert KEY.encode() not in all_bytes(out)


def test_an_address_where_nothing_listens_stops_the_run(play):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        run = play(base_url=f"http://127.0.0.1:{reserved.getsockname()[1]}/v1")
    assert "Cannot reach openai/gpt-4o-mini" in run.stopped


def test_a_model_that_the_server_lacks_gets_a_suggestion(play, server):
    server.mind = lambda call: error(404, "The model does not exist", code="model_not_found")
    with pytest.raises(manyturn.InputError, match="Did you mean 'test-model'"):
        play(models="openai/test-modle")


def test_a_redirect_is_not_followed(play, server):
    server.mind = lambda call: Raw("", 307, {"Location": f"{server.root}/elsewhere"})
    with pytest.raises(manyturn.InputError, match="redirects to"):
        play(limit=1)
    assert {call.path for call in server.calls} == {"/v1/chat/completions"}
