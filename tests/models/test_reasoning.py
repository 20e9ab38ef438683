"""Reasoning goes back to the providers that need it, and never reaches a grader."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.responses import FunctionToolParam
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

import manyturn
from manyturn.core.reasoning import split_reasoning

from support.runs import query, set_back_to_unplayed
from support.scenarios import held, play
from support.server import error
from support.vendors import ANSWER, VENDORS, gpt

CHECKS = [{"tool": "track"}, {"contains": "shipped"}, {"not_contains": ["Hmm", "Think"]}]
SCENARIO = {
    "system": "Track parcels.",
    "tools": [{"name": "track", "result": "shipped"}],
    "turns": [{"user": f"Where is parcel {n}?", "expect": CHECKS} for n in (1, 2, 3)],
}


def talk(server, vendor, scenario=SCENARIO, own=None, **options):
    name, server.mind = VENDORS[vendor]
    model = {"name": name, "base_url": server.url, **(own or {})}
    return play(scenario, models=model, settings="multi", **options)


@pytest.mark.parametrize("policy", ["all", "recap", "window:100", "retrieval-scratchpad:200"])
@pytest.mark.parametrize("vendor", VENDORS)
def test_three_turns_with_tools_pass_and_resume_with_no_call(server, out, vendor, policy):
    name, mind = VENDORS[vendor]
    notes = iter(range(100))

    def also_takes_notes(call):
        return mind(call) if "tools" in call.body else f"Note {next(notes)}."

    server.mind = also_takes_notes
    model = {"name": name, "base_url": server.url}
    (played,) = held(play(SCENARIO, models=model, settings="multi", policy=policy, out=out))
    assert [score["value"] for score in played["scores"]] == [1, 1, 1], played["scores"]
    assert "echo" not in played["turns"][0]["rounds"][0]
    calls = len(server.calls)
    set_back_to_unplayed(out)
    assert (held(manyturn.run(out)), len(server.calls)) == ([played], calls)


@pytest.mark.parametrize(("policy", "kept"), [("all", 3), ("recap", 1)])
def test_claude_gets_earlier_thinking_only_while_the_history_is_unedited(server, policy, kept):
    talk(server, "claude", policy=policy)
    assert json.dumps(server.calls[-1].messages).count('"signature"') == kept
    assert len(server.calls) == 1 + 6  # The first is refused for its temperature.


@pytest.mark.parametrize("vendor", ["claude", "deepseek", "responses"])
def test_a_diagnosis_sends_edited_histories_that_are_accepted(server, out, vendor):
    name, mind = VENDORS[vendor]
    filler = {"user": "Nice day.", "kind": "filler", "gold": "It is."}
    turns = [{"user": "It is A-1."}, filler, SCENARIO["turns"][0]]

    def fails_when_distracted(call):
        answer = mind(call)
        if "Nice day" in json.dumps(call.body):
            answer.body = json.loads(json.dumps(answer.body).replace("shipped", "gone"))
        return answer

    server.mind = fails_when_distracted
    play(SCENARIO | {"turns": turns}, models={"name": name, "base_url": server.url}, out=out)
    found = manyturn.diagnose(out, repeats=2)
    assert not query(out, "SELECT fault FROM jobs WHERE fault IS NOT NULL")
    assert found.complete and found.findings[0].diagnosed == 1


def test_responses_is_chosen_for_tools_and_the_effort_is_kept(server):
    talk(server, "responses", own={"parameters": {"reasoning_effort": "low"}})
    body = server.calls[-1].body
    assert (body["reasoning"], body["store"], body["max_output_tokens"]) == (
        *({"effort": "low"}, False, 17_000),
    )
    assert [item.get("phase") for item in body["input"]].count("final_answer") == 2
    assert sum(call.path.endswith("/completions") for call in server.calls) == 2
    assert body.keys() <= ResponseCreateParamsNonStreaming.__annotations__.keys()
    assert TypeAdapter(FunctionToolParam).validate_python(body["tools"][0])["name"] == "track"


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ({"name": "openai/gpt-6-luna"}, "/v1/chat/completions"),
        ({"name": "openai/gpt-5.5-pro"}, "/v1/responses"),
        ({"name": "openai/gpt-5.3-codex"}, "/v1/responses"),
        ({"name": "vllm/any", "api": "responses"}, "/v1/responses"),
    ],
)
def test_the_api_of_a_request_without_tools(once, server, model, path):
    server.mind = gpt
    assert once(models=model)["messages"][-1]["content"] == ANSWER
    assert {call.path for call in server.calls} == {path}


def test_a_model_that_says_it_needs_responses_gets_it_at_azure_too(once, server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_API_VERSION", "2026-01-01")
    refusal = error(400, "The chatCompletion operation does not work with the specified model.")
    server.mind = lambda call: refusal if "chat" in call.path else gpt(call)
    assert once(models="azure/mine", base_url=server.root)["messages"][-1]["content"] == ANSWER
    assert (server.calls[-1].path, server.calls[-1].query) == ("/openai/v1/responses", {})


def test_a_model_that_is_held_to_chat_never_loses_its_effort_instead(server):
    own = {"api": "chat", "parameters": {"reasoning_effort": "low"}}
    (played,) = held(talk(server, "responses", own=own))
    assert played["score"] is None and "/v1/responses" in played["scores"][0]["reason"]
    assert all(call.body["reasoning_effort"] == "low" for call in server.calls)


FORMS = [
    *(f"<{tag}>{{}}</{tag}>{{}}" for tag in ("think", "Thinking", "thought", "seed:think")),
    "<mm:think>\n{}\n</mm:think>\n\n{}",
    "{}\n</think>\n\n{}",
    "{}</seed:think>{}",
    "[THINK]{}[/THINK]{}",
    "◁think▷{}◁/think▷{}",
    "<|channel>thought\n{}<channel|>{}",
    "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "<|start|>assistant<|channel|>analysis<|message|>{}<|end|><|channel|>final<|message|>{}",
    "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "<|inner_prefix|>{}<|inner_suffix|>{}",
    "<|think|>{}<|end|><|begin|>assistant<|content|>{}",
    "<think>{}</think>\n<answer>\n{}\n</answer>",
    "{}\n</think>\n<response>\n{}\n</response>",
    "Here is my thought process: {} Here is my response: {}",
    "Here are my reasoning steps:\n{}\n[BEGIN FINAL RESPONSE]\n{}\n[END FINAL RESPONSE]",
]
MENTIONS = [
    "Use split on the </think> tag.",
    "Its thoughts end with </think>.",
    "The closing tag is </think>",
    "End the reasoning with:\n</think>\nThen answer.",
    "Wrap it in <think> and </think> tags.",
    "Remove <think>...</think> from the text.",
    "Call `text.split('</think>')` first.",
    "Look for `[THINK]` and `[/THINK]`.",
    "<think> tags hold the reasoning.",
    "It looks like this:\n```\n<think>\nHmm\n</think>\nHi\n```\nSo cut it.",
    "Here is my thought process: add, then halve.",
    "Here is my response: 4",
    "<answer>4</answer>",
]
sentences = st.sampled_from(["It is 4.", "So 2 < 3, and [a] too", "```\nx = 1\n```", "Ja!\n\nNein"])


@given(sentences, sentences)
def test_reasoning_in_any_models_marks_is_split_from_the_answer(thought, answer):
    for form in FORMS:
        assert split_reasoning(form.format(thought, answer)) == (answer, thought), form


@pytest.mark.parametrize("text", MENTIONS)
def test_a_mention_of_a_mark_is_text_also_after_real_reasoning(text):
    assert split_reasoning(text) == (text, "")
    if "answer" not in text:
        assert split_reasoning(f"<think>Hmm.</think>\n{text}") == (text, "Hmm.")


def test_reasoning_that_mentions_its_own_closing_mark_stays_hidden():
    thought = "They ask about the </think> tag, so I explain."
    assert split_reasoning(f"<think>{thought}</think>Split on it.") == ("Split on it.", thought)
