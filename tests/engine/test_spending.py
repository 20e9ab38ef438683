import asyncio
import hashlib

import pytest

import manyturn

from support.commands import manyturn_command
from support.minds import solver, stubborn
from support.runs import means, summary
from support.server import completion

PRICED = {"name": "openai/mine", "price": {"input": 1000, "output": 0}}
USAGE = {"prompt_tokens": 10, "completion_tokens": 5}


def test_a_run_records_what_it_was_and_what_it_cost(play, server, sums):
    cached = {"prompt_tokens_details": {"cached_tokens": 400}}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, **cached}
    server.mind = lambda call: completion(solver(call), usage=usage)
    report = summary(play(settings="full"))

    (spending,) = report["spending"]
    assert [spending[key] for key in ("calls", "input_tokens", "cached_tokens")] == [6, 6000, 2400]
    assert spending["cost"] == pytest.approx(6 * (600 * 0.15 + 400 * 0.075 + 100 * 0.6) / 1e6)
    assert spending["seconds"] > 0
    (launch,) = report["launches"]
    assert launch["version"] == manyturn.__version__
    assert launch["data"] == {str(sums): hashlib.sha256(sums.read_bytes()).hexdigest()}
    assert launch["config"]["max_tokens"] == 1000
    (sent,) = report["sent"]
    assert sent["parameters"] == {"temperature": 1.0, "max_tokens": 1000}
    assert sent["served_by"] == "served-1"


def test_missing_counts_and_prices_are_unknown_and_never_zero(play, server):
    server.mind = lambda call: completion(solver(call))
    (spending,) = summary(play(models="openai/mine", settings="full"))["spending"]
    assert (spending["input_tokens"], spending["uncounted"], spending["cost"]) == (None, 6, None)


def test_a_budget_is_passed_by_one_call_at_most_and_loses_nothing(play, server):
    server.mind = lambda call: completion(solver(call), usage=USAGE)
    run = play(models=PRICED, budget=0.095)
    assert "budget" in run.stopped
    assert len(server.calls) == summary(run)["spending"][0]["calls"] == 10

    assert not play(models=PRICED, budget=0.095).complete
    assert len(server.calls) == 10
    assert means(play(models=PRICED, budget=1))["sharded"] == 1
    assert len(server.calls) == 36


def test_a_budget_holds_when_the_server_counts_no_tokens(play, server):
    server.mind = lambda call: completion(solver(call))
    assert not play(models=PRICED, budget=0.2).complete
    assert 0 < len(server.calls) < 10


def test_a_budget_needs_a_price(play, server):
    with pytest.raises(manyturn.InputError, match="price of openai/mine is not known"):
        play(models="openai/mine", budget=1)
    assert not server.calls


def test_an_estimate_needs_no_key_and_leaves_no_trace(sums, out):
    model = ["--model", "anthropic/claude-sonnet-4-5"]
    result = manyturn_command("run", "sharded", "--data", sums, *model, "--out", out, "--estimate")
    assert "18 conversations to play: up to 36 calls, at about $0." in result.stdout
    assert not out.exists()


def test_an_estimate_counts_only_what_is_left(play, server, out):
    server.mind = stubborn
    play(limit=2)
    before = len(server.calls)
    estimate = manyturn.estimate(out, limit=5)
    assert len(server.calls) == before
    play(limit=5)
    assert (estimate.conversations, estimate.calls) == (9, len(server.calls) - before)


def test_an_agent_that_reports_its_cost_passes_the_budget_by_one_call_at_most(sums):
    async def dear(messages):
        await asyncio.sleep(0.01)
        return {"content": "Hello.", "cost": 0.25}

    run = manyturn.run("sharded", data=sums, agent=dear, budget=1, settings="full", repeats=4)
    assert summary(run)["spending"][0]["cost"] == 1
