"""Providers that any-llm carries, through their real SDKs."""

import pytest

import manyturn

from support import scenarios
from support.minds import FAULTS, add_up, solver
from support.runs import all_bytes, means, summary
from support.server import Raw
from support.vendors import deepseek

SECRET = "aws-secret-0123456789abcdef"
BEDROCK = "bedrock/anthropic.claude-3-haiku-20240307-v1:0"


@pytest.fixture
def bedrock(monkeypatch, server, play):
    for name, value in {
        "AWS_ACCESS_KEY_ID": "AKIAEXAMPLE",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "eu-west-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
    }.items():
        monkeypatch.setenv(name, value)
    server.mind = converse
    return lambda **options: play(**{"models": BEDROCK, "limit": 2} | options, base_url=server.root)


def converse(call):
    text = add_up([part.get("text", "") for content in call.said for part in content])
    return Raw(
        {
            "output": {"message": {"role": "assistant", "content": [{"text": text}]}},
            "stopReason": "end_turn",
            "usage": {"inputTokens": 40 * len(call.said), "outputTokens": 5, "totalTokens": 0},
        }
    )


def refusal(status, kind, message):
    return Raw({"message": message}, status, {"x-amzn-ErrorType": kind})


def test_bedrock(bedrock, server, out):
    run = bedrock()
    assert means(run) == {"full": 1, "concat": 1, "sharded": 1}
    call = server.calls[-1]
    assert call.path.endswith("/converse")
    assert call.headers["Authorization"].startswith("AWS4-HMAC-SHA256")
    assert call.body["inferenceConfig"] == {"maxTokens": 1000, "temperature": 1}
    (spending,) = summary(run)["spending"]
    assert spending["cost"] == pytest.approx((24 * 40 * 0.25 + 12 * 5 * 1.25) / 1e6)
    assert SECRET.encode() not in all_bytes(out)


def test_a_throttled_call_is_retried(bedrock, server):
    throttled = refusal(429, "ThrottlingException", "Too many requests")
    server.mind = lambda call: throttled if len(server.calls) % 3 == 1 else converse(call)
    assert means(bedrock())["sharded"] == 1


def test_an_overflow_is_the_models_own_failure(bedrock, server):
    too_long = refusal(400, "ValidationException", "Input is too long for requested model.")
    server.mind = lambda call: too_long if len(call.said) > 2 else converse(call)
    row = bedrock().report().rows[-1]
    assert (row.mean, row.flags) == (0, {"overflow": 2})


def test_refused_credentials_leave_nothing_scored(bedrock, server):
    said = "The security token included in the request is invalid."
    server.mind = lambda call: refusal(403, "UnrecognizedClientException", said)
    run = bedrock()
    assert "credentials for bedrock" in run.stopped
    assert set(means(run).values()) == {None}


def test_any_other_provider_gives_the_same_scores_through_faults(play, server, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "key-9")
    faults = iter(FAULTS)
    server.mind = lambda call: (len(server.calls) % 2 and next(faults, None)) or solver(call)
    run = play(models="any-llm/deepseek/deepseek-chat")
    assert next(faults, None) is None
    assert (run.complete, means(run)) == (True, {"full": 1, "concat": 1, "sharded": 1})


def test_an_unknown_provider_is_refused(play):
    with pytest.raises(manyturn.InputError, match="cannot be used"):
        play(models="any-llm/nobody/model")


def test_claude_is_asked_for_its_cache_once_the_history_grows(bedrock, server):
    run = bedrock(models="bedrock/us.anthropic.claude-haiku-5-5", settings="sharded", limit=1)
    marked = ["cachePoint" in call.said[-1][-1] for call in server.calls]
    assert (means(run), marked) == ({"sharded": 1}, [False, True, True, True])


def test_deepseek_gets_its_reasoning_back_through_the_library(server, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "key-9")
    server.mind = deepseek
    turn = {"user": "Where is it?", "expect": {"contains": "shipped"}}
    scenario = {"tools": [{"name": "track"}], "turns": [turn] * 3}
    model = {"name": "any-llm/deepseek/deepseek-v4", "parameters": {"reasoning_effort": "high"}}
    run = scenarios.play(scenario, models=model, base_url=server.url, settings="multi")
    assert means(run) == {"multi": 1}
