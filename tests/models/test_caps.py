"""A limit of ours never becomes the model's 0, and the budget knows the cap that is sent."""

import asyncio

import pytest

import manyturn

from support.minds import solver
from support.runs import means, scores, set_back_to_unplayed, summary
from support.scenarios import held
from support.scenarios import play as play_scenario
from support.server import completion, error

RIGHT = {"full": 1, "concat": 1, "sharded": 1}


def cap_of(call):
    return call.body.get("max_tokens") or call.body["max_completion_tokens"]


def thinker(needs, answer=solver, shown=True):
    def mind(call):
        used = min(cap_of(call), needs + 10)
        usage = {"prompt_tokens": 50 * len(call.messages), "completion_tokens": used}
        if shown:
            usage["completion_tokens_details"] = {"reasoning_tokens": min(used, needs)}
        if cap_of(call) <= needs:
            return completion("", "length", usage)
        return completion(answer(call), usage=usage)

    return mind


@pytest.mark.parametrize(("name", "cut"), [("openai/new", 1), ("openai/gpt-6-luna", 0)])
def test_a_model_that_reasons_gets_room_and_a_cut_try_is_billed(play, server, out, name, cut):
    server.mind = thinker(3000)
    run = play(models=name, concurrency=1)
    assert means(run) == RIGHT and not summary(run)["warnings"]
    (spending,) = summary(run)["spending"]
    assert (spending["calls"], spending["truncated"]) == (len(server.calls), cut)
    assert [cap_of(call) for call in server.calls[:2]] == [1000 if cut else 17_000, 17_000]
    set_back_to_unplayed(out)
    assert (means(manyturn.run(out)), len(server.calls)) == (RIGHT, spending["calls"])


def test_reasoning_that_is_not_reported_gets_room_too(play, server):
    server.mind = thinker(3000, shown=False)
    assert means(play()) == RIGHT


def test_a_model_that_does_not_reason_keeps_the_suites_cap(play, server):
    server.mind = lambda call: completion(solver(call), "length")
    play()
    assert {cap_of(call) for call in server.calls} == {1000}


def test_helpers_and_policies_get_room_though_the_agents_cap_is_named(server):
    def mind(call):
        if call.body["model"] == "judge":
            return thinker(5000, lambda _: '{"reasoning": "Yes.", "score": 1}')(call)
        is_rewrite = "Write them as one request" in call.said[0]
        return thinker(5000, lambda _: "All of it.")(call) if is_rewrite else call.said[-1]

    server.mind = mind
    checks = [{"judge": "It is fine."}, {"equals": "All of it."}]
    turns = [{"user": "One."}, {"user": "Two.", "expect": checks}]
    models = {"models": "openai/a", "helper": "openai/judge", "base_url": server.url}
    options = {"settings": "multi", "policy": "consolidate:model", "max_tokens": 50}
    assert held(play_scenario({"turns": turns}, **models, **options))[0]["score"] == 1
    assert cap_of(server.calls[0]) == 50


def test_replies_that_a_named_cap_empties_are_unscored_and_stop_the_run(play, server, out):
    server.mind = thinker(3000)
    run = play(max_tokens=1000, repeats=10, concurrency=2)
    assert "--reasoning-tokens 16000" in run.stopped
    assert set(scores(run).values()) == {None} and len(server.calls) <= 10
    assert means(manyturn.run(out, reasoning_tokens=16_000)) == RIGHT


@pytest.mark.parametrize(
    "own", [{"max_tokens": 2000}, {"parameters": {"max_completion_tokens": 2000}}]
)
def test_a_models_own_cap_is_sent_once_and_is_strict(once, server, own):
    server.mind = thinker(3000)
    model = {"name": "openai/gpt-6-luna", **own}
    assert "`reasoning_tokens: 16000`" in once(models=model)["scores"][0]["reason"]
    (call,) = server.calls
    assert [value for name, value in call.body.items() if "max" in name] == [2000]
    assert once(models=model | {"reasoning_tokens": 16_000})["score"] == 1


TOO_LONG = [
    "This model's maximum context length is {context} tokens. However, you requested {total} "
    "tokens ({prompt} in the messages, {cap} in the completion).",
    "This endpoint's maximum context length is {context} tokens. However, you requested about "
    "{total} tokens ({prompt} of text input, {cap} in the output).",
    "'max_tokens' is too large: {cap}. This model's maximum context length is {context} tokens and "
    "your request has {prompt} input tokens ({cap} > {context} - {prompt}).",
    "This model's maximum context length is {context:,} tokens. However, you requested {cap} "
    "output tokens and your prompt contains at least {least} input tokens.",
    "input length and `max_tokens` exceed context limit: {prompt} + {cap} > {context}",
]


def small(wording, prompt, answer=solver, context=2048):
    def mind(call):
        cap = cap_of(call)
        sizes = {"total": prompt + cap, "least": max(1, context - cap + 1)}
        said = wording.format(context=context, prompt=prompt, cap=cap, **sizes)
        return error(400, said) if prompt + cap > context else answer(call)

    return mind


@pytest.mark.parametrize("wording", TOO_LONG)
@pytest.mark.parametrize(
    ("name", "prompt", "expected"),
    [
        ("vllm/a", 1500, (1, [])),
        ("vllm/gpt-oss", 100, (1, [])),
        ("vllm/a", 2100, (0, ["overflow"])),
    ],
)
def test_only_a_prompt_that_does_not_fit_is_an_overflow(
    once, server, wording, name, prompt, expected
):
    server.mind = small(wording, prompt)
    (score,) = once(models=name)["scores"]
    assert (score["value"], score["flags"]) == expected


@pytest.mark.parametrize("wording", TOO_LONG)
def test_a_named_cap_that_cannot_fit_the_context_stops_the_run(play, server, wording):
    server.mind = small(wording, 20)
    run = play(max_tokens=4000)
    assert "a cap of 4,000 cannot fit" in run.stopped
    assert set(scores(run).values()) == {None}
    server.mind = solver
    assert means(play(max_tokens=500)) == RIGHT


@pytest.mark.parametrize(
    "said",
    [
        "max_tokens is too large: {}. This model supports at most 8192 completion tokens.",
        "max_tokens: {} > 8192, which is the maximum allowed number for claude-x-20261001",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
    ],
)
def test_room_to_reason_shrinks_to_what_the_model_can_write(play, server, out, said):
    server.mind = lambda call: (
        error(400, said.format(cap_of(call))) if cap_of(call) > 8192 else solver(call)
    )
    assert means(play(models="openai/gpt-6-luna")) == RIGHT
    assert cap_of(server.calls[-1]) == 8192
    assert "at most 8,192" in play(max_tokens=9000, out=out / "named").stopped


def test_an_error_that_says_the_cap_was_reached_is_a_cut_reply(once, server):
    cut = error(400, "Could not finish the message because max_tokens was reached.")
    server.mind = lambda call: cut if cap_of(call) == 1000 else solver(call)
    assert once()["score"] == 1


@pytest.mark.parametrize(("written", "flag"), [(96, "overflow"), (999, "truncated")])
def test_a_reply_that_ends_below_the_cap_has_filled_the_context(once, server, written, flag):
    usage = {"prompt_tokens": 4000, "completion_tokens": written}
    server.mind = lambda call: completion("It is", "length", usage)
    assert once()["scores"][0]["flags"] == [flag]


@pytest.mark.parametrize(
    "text", ["The quick brown fox jumps. " * 1500, "これは長い文章です。" * 1500]
)
@pytest.mark.parametrize(("counted", "flags"), [(4096, ["history-dropped"]), (9000, [])])
def test_one_long_message_that_the_server_cuts_is_flagged(server, text, counted, flags):
    usage = {"prompt_tokens": counted, "completion_tokens": 1}
    server.mind = lambda call: completion("Yes.", usage=usage)
    turns = [{"user": text, "expect": {"contains": "yes"}}]
    run = play_scenario({"turns": turns}, models="vllm/a", base_url=server.url, settings="multi")
    assert held(run)[0]["scores"][0]["flags"] == flags


@pytest.mark.parametrize(
    "own",
    [
        {"name": "openai/a", "parameters": {"max_tokens": 17_000}},
        {"name": "openai/a", "max_tokens": 17_000},
        {"name": "openai/gpt-6-luna"},
    ],
)
def test_the_budget_holds_back_the_cap_that_is_sent(play, server, own):
    async def writes_to_the_cap(call):
        await asyncio.sleep(0.05)
        usage = {"prompt_tokens": 1, "completion_tokens": cap_of(call)}
        return completion("Hello.", usage=usage)

    server.mind = writes_to_the_cap
    run = play(models=own | {"price": {"input": 0, "output": 20}}, budget=1, settings="full")
    assert summary(run)["spending"][0]["cost"] == pytest.approx(3 * 0.34)
