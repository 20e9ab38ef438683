import itertools
import json
import ssl
import typing

import pytest
import trustme
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from pydantic import TypeAdapter

import manyturn
from manyturn.core.config import ModelConfig
from manyturn.models.providers import locate

from support import scenarios
from support.minds import solver
from support.runs import means, summary
from support.server import Raw, Server, completion, error


def conforms(body, kind):
    """The official SDK's own type accepts the body, and knows each of its keys."""
    adapter = TypeAdapter(kind)
    checked = adapter.validate_python(body)
    assert len(list(checked["messages"])) == len(body["messages"])
    return set(body) - set(typing.get_type_hints(kind))


def test_openai_is_found_by_its_usual_variables(play, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url + "/")
    monkeypatch.setenv("OPENAI_API_KEY", " key-1\n")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    assert means(play(base_url=None))["sharded"] == 1
    call = server.calls[-1]
    assert call.path == "/v1/chat/completions"
    assert (call.headers["Authorization"], call.headers["OpenAI-Organization"]) == (
        "Bearer key-1",
        "org-1",
    )
    assert conforms(call.body, CompletionCreateParamsNonStreaming) == set()


@pytest.mark.parametrize(
    ("version", "path"),
    [
        ("2024-10-21", "/openai/deployments/mine/chat/completions"),
        ("", "/openai/v1/chat/completions"),
    ],
)
def test_azure(play, server, monkeypatch, version, path):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.root + "/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key-2")
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    assert play(models="azure/mine", base_url=None, limit=1).complete
    call = server.calls[-1]
    assert (call.path, call.query.get("api-version", "")) == (path, version)
    assert (call.headers["api-key"], call.body["max_completion_tokens"]) == ("key-2", 1000)
    assert conforms(call.body, CompletionCreateParamsNonStreaming) == set()


def test_anthropic(play, server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.root)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "key-3")
    assert means(play(models="anthropic/claude-haiku-4-5", base_url=None))["sharded"] == 1
    call = server.calls[-1]
    assert (call.path, call.headers["x-api-key"]) == ("/v1/messages", "key-3")
    assert call.headers["anthropic-version"] == "2023-06-01"
    assert "step by step" in call.body["system"]
    # Newer models refuse a temperature, and the newest SDK no longer lists it.
    assert conforms(call.body, MessageCreateParamsNonStreaming) <= {"temperature"}


def test_anthropic_thinking_and_cache_counts(play, server):
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "It is 5."}]
    usage = {
        "input_tokens": 5,
        "output_tokens": 7,
        "cache_read_input_tokens": 100,
        "cache_creation_input_tokens": 20,
    }
    server.mind = lambda call: Raw(
        {"content": content, "stop_reason": "max_tokens", "usage": usage}
    )
    run = play(models="anthropic/claude-haiku-4-5", limit=1, settings="full")
    (spending,) = summary(run)["spending"]
    counts = [spending[key] for key in ("input_tokens", "cached_tokens", "truncated")]
    assert counts == [125, 100, 1]
    assert [played["messages"][-1]["content"] for played in run.conversations()] == ["It is 5."]


def test_anthropic_caches_only_what_will_be_sent_again(play, server):
    play(models="anthropic/claude-haiku-4-5", limit=1, settings="full,sharded", concurrency=1)
    marked = [(len(call.said), "cache_control" in call.body) for call in server.calls]
    assert marked[0] == (1, False)
    assert marked[2:] == [(2, True), (3, True), (4, True)]


def test_a_history_only_grows_and_the_cache_saving_is_shown(play, server):
    usage = {"prompt_tokens": 3000, "completion_tokens": 1}
    cached = {"prompt_tokens_details": {"cached_tokens": 2000}}
    server.mind = lambda call: completion(solver(call), usage=usage | cached)
    run = play(limit=1, settings="sharded")
    sent = [json.dumps(call.messages)[:-1] for call in server.calls]
    assert all(later.startswith(earlier) for earlier, later in itertools.pairwise(sent))
    (spending,) = summary(run)["spending"]
    assert spending["saved"] == pytest.approx(4 * 2000 * (0.15 - 0.075) / 1e6)
    assert "8,000 from the cache" in run.report().to_markdown()


def test_ollama_is_told_never_to_drop_history(play, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.root.removeprefix("http://"))
    model = {
        "name": "ollama/llama3.2:3b",
        "context": 16384,
        "parameters": {"top_k": 5, "think": False},
    }
    assert means(play(models=model, base_url=None))["sharded"] == 1
    call = server.calls[-1]
    assert (call.path, call.body["model"]) == ("/api/chat", "llama3.2:3b")
    assert [call.body[key] for key in ("truncate", "shift", "stream", "think")] == [False] * 4
    assert [call.body["options"][key] for key in ("num_ctx", "num_predict", "top_k")] == [
        16384,
        1000,
        5,
    ]


def test_openrouter_is_told_never_to_drop_history(play, server):
    play(models="openrouter/meta-llama/llama-3.1-8b-instruct", limit=1)
    assert server.calls[0].body["model"] == "meta-llama/llama-3.1-8b-instruct"
    assert server.calls[0].body["plugins"] == [{"id": "context-compression", "enabled": False}]


@pytest.mark.parametrize(
    "provider", ["vllm", "llamacpp", "gemini", "openrouter", "ollama", "anthropic"]
)
def test_openais_key_goes_to_no_other_provider(play, server, monkeypatch, provider):
    monkeypatch.setenv("OPENAI_API_KEY", "key-1")
    assert play(models=f"{provider}/any", limit=1).complete
    assert "key-1" not in json.dumps(dict(server.calls[0].headers))


def test_another_providers_address_gets_that_providers_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key-1")
    monkeypatch.setenv("OPENROUTER_API_KEY", "key-4")
    config = ModelConfig(name="openai/x", base_url="https://openrouter.ai/api/v1")
    assert locate("openai", "x", config).headers == {"Authorization": "Bearer key-4"}


def test_a_missing_key_is_named_before_anything_is_made(play, out):
    with pytest.raises(manyturn.InputError, match="Set MY_KEY"):
        play(models={"name": "openai/x", "api_key_env": "MY_KEY"})
    assert not out.exists()


@pytest.mark.parametrize(
    "url", ["http://me:hunter2@127.0.0.1:{}/v1", "http://127.0.0.1:{}/v1?api_key=hunter2"]
)
def test_an_address_that_holds_a_secret_is_refused_without_repeating_it(play, server, url):
    with pytest.raises(manyturn.InputError, match="api_key_env") as refusal:
        play(base_url=url.format(server.root.rpartition(":")[2]))
    assert "hunter2" not in str(refusal.value)


def test_refused_parameters_are_dropped_or_renamed_and_that_is_recorded(play, server, caplog):
    def reasoning_model(call):
        if "max_tokens" in call.body:
            return error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
        if "temperature" in call.body:
            return error(400, "Unsupported value: 'temperature' does not support 0.0.")
        return solver(call)

    server.mind = reasoning_model
    run = play(temperature=0)
    assert run.complete
    assert [row["parameters"] for row in summary(run)["sent"]] == [{"max_completion_tokens": 1000}]
    assert caplog.text.count("refuses 'temperature'") == 1


def test_a_cap_is_never_dropped(once, server):
    server.mind = lambda call: error(400, "Unsupported: max_tokens, max_completion_tokens")
    assert once()["score"] is None
    assert len(server.calls) == 2


def test_a_template_with_no_system_role_gets_it_in_the_first_message(play, server):
    refusal = error(400, "System role not supported")
    server.mind = lambda call: refusal if call.messages[0]["role"] == "system" else solver(call)
    run = play()
    assert means(run)["sharded"] == 1
    assert "step by step" in server.calls[-1].said[0]
    assert summary(run)["sent"][0]["parameters"]["system_in_first_message"]


def test_a_proxy_is_used_unless_the_host_is_exempt(play, server, out, monkeypatch):
    with Server(solver) as proxy:
        monkeypatch.setenv("http_proxy", proxy.root)
        assert play(limit=1).complete
        assert (len(proxy.calls), len(server.calls)) == (0, 6)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert play(limit=2).complete
        assert (len(proxy.calls), len(server.calls)) == (6, 6)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_private_authority_is_trusted_once_it_is_named(play, tmp_path, monkeypatch, variable):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Server(solver, tls) as secure:
        assert "SSL_CERT_FILE" in play(base_url=secure.url, limit=1).stopped
        monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
        assert play(base_url=secure.url, limit=1).complete


def test_nested_parameters_are_merged_with_ours(once, server):
    once(models={"name": "openrouter/any", "parameters": {"provider": {"order": ["a"]}}})
    assert server.calls[0].body["provider"] == {"require_parameters": True, "order": ["a"]}


@pytest.mark.parametrize(
    "complaint",
    [
        "output_config.format is not supported by this model",
        "json_schema is enabled only for api versions 2024-08-01-preview and later",
        'tool_choice: type "tool" and "any" are not supported for this model.',
    ],
)
def test_a_refused_schema_is_dropped_and_the_effort_beside_it_is_kept(server, complaint):
    def mind(call):
        if "format" in call.body.get("output_config", {}):
            return error(400, complaint)
        return '{"reasoning": "It is.", "score": 1}' if call.body["model"] == "judge" else "Hello."

    server.mind = mind
    judge = {"name": "anthropic/judge", "parameters": {"output_config": {"effort": "low"}}}
    scenario = {"turns": [{"user": "Hi", "expect": {"judge": "It is fine."}}]}
    models = {"models": "anthropic/a", "helper": judge, "base_url": server.url}
    assert means(scenarios.play(scenario, **models, settings="multi")) == {"multi": 1}
    first, second = (call.body["output_config"] for call in server.calls[1:])
    assert (first.keys(), second) == ({"format", "effort"}, {"effort": "low"})


def test_a_temperature_that_only_may_be_1_is_dropped(once, server):
    refusal = error(400, "invalid temperature: only 1 is allowed for this model")
    server.mind = lambda call: refusal if "temperature" in call.body else solver(call)
    assert once(temperature=0)["score"] == 1


@pytest.mark.parametrize(("name", "asked"), [("anthropic/claude-haiku-5-5", 3), ("qwen/qwen3", 0)])
def test_openrouter_is_asked_for_claudes_cache(play, server, name, asked):
    play(models=f"openrouter/{name}", limit=1, settings="sharded")
    assert sum("cache_control" in call.body for call in server.calls) == asked


@pytest.mark.parametrize(
    ("host", "url"),
    [
        (":11500", "http://127.0.0.1:11500"),
        ("::1", "http://[::1]:11434"),
        ("box/ollama", "http://box:11434/ollama"),
        ("box:80/ollama", "http://box:80/ollama"),
        ("ollama.com", "https://ollama.com"),
    ],
)
def test_each_form_of_ollama_host(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert locate("ollama", "x", ModelConfig(name="ollama/x")).url() == url
