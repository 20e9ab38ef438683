"""The real model. The first test to need it downloads 270 MB."""

import json
import os
import shutil
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

import manyturn
from manyturn.cli.playing import MODEL
from manyturn.core.errors import RunStopped
from manyturn.core.messages import Reply
from manyturn.models.local import convert, weights
from manyturn.models.local.model import _serve
from manyturn.models.local.prompted_tools import read_calls

from support.commands import manyturn_command
from support.runs import set_back_to_unplayed, summary
from support.scenarios import play as play_scenarios

# Engines that run side by side starve each other.
pytestmark = pytest.mark.xdist_group("embedded")

NAME = MODEL.removeprefix("local/")
SMALL = {"task": "record", "options": {"difficulty": 1}, "limit": 1, "max_tokens": 24}


@pytest.fixture(scope="module")
def gguf():
    try:
        return weights.obtain(NAME)
    except RunStopped as offline:
        pytest.skip(str(offline))


def replies(run):
    return [conversation["messages"][-1]["content"] for conversation in run.conversations()]


def test_the_demo_shows_a_real_model_getting_lost(gguf, out):
    result = manyturn_command("demo", "--limit", 3, "--out", out)
    assert "The same case over turns" in result.stdout
    assert "18 replies" in result.stdout
    assert manyturn.open_run(out).report().gaps[1].difference < 0


def test_the_demo_resumes_a_run_that_had_another_limit_on_tokens(server, out, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    model, task = "openai/gpt-4o-mini", {"tasks": "record", "options": {"difficulty": 2}}
    same = {"temperature": 0, "reasoning_tokens": 16_000, "limit": 2, "out": out}
    manyturn.run("sharded", model=model, max_tokens=77, **task, **same)
    server.calls.clear()
    manyturn_command("demo", "--model", model, "--limit", 2, "--out", out)
    assert not server.calls


@pytest.fixture
def llama_server(gguf, monkeypatch):
    """llama.cpp's own HTTP server, with a small context."""
    monkeypatch.setenv("LLAMA_API_KEY", "key")
    running = _serve(gguf, 256, "key")
    yield {"model": "llamacpp/smol", "base_url": f"{running.listening_address}/v1"}


def test_a_run_and_a_resume_against_a_llama_cpp_server(llama_server, out):
    first = replies(manyturn.run("sharded", **llama_server, **SMALL, out=out))
    calls = summary(manyturn.open_run(out))["spending"][0]["calls"]
    set_back_to_unplayed(out)
    run = manyturn.run(out)
    assert (run.complete, replies(run)) == (True, first)
    assert summary(run)["spending"][0]["calls"] == calls


def test_a_context_that_llama_cpp_fills_is_an_overflow(llama_server):
    endless = {"name": llama_server.pop("model"), "parameters": {"ignore_eos": True}}
    options = {"task": "record", "settings": "full", "limit": 1}
    (played,) = manyturn.run("sharded", model=endless, **llama_server, **options).conversations()
    assert played["scores"][0]["flags"] == ["overflow"]


def test_a_file_runs_reuses_its_cache_and_repeats_itself_from_a_seed(gguf):
    options = {"model": f"local/{gguf}", "settings": "sharded", "repeats": 2, **SMALL}
    run = manyturn.run("sharded", **options)
    (spending,) = summary(run)["spending"]
    assert spending["cached_tokens"] > spending["input_tokens"] / 2
    assert spending["cost"] == 0
    assert replies(run)[0] != replies(run)[1]
    assert replies(manyturn.run("sharded", **options)) == replies(run)


def test_overflow_is_flagged(gguf):
    model = {"name": MODEL, "context": 256}
    prompts = {"record.system": "Be brief. " * 200}
    run = manyturn.run("sharded", model=model, settings="full", prompts=prompts, **SMALL)
    assert [(row.mean, row.flags) for row in run.report().rows] == [(0, {"overflow": 1})]


def test_an_interrupted_conversion_leaves_nothing_that_looks_ready(gguf, tmp_path, monkeypatch):
    def interrupted(source, target):
        target.write_bytes(b"GGUF, but only half")
        raise KeyboardInterrupt

    monkeypatch.setenv("MANYTURN_CACHE", str(tmp_path))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(convert, "to_gguf", interrupted)
        weights.obtain(NAME)
    assert weights.obtain(NAME).read_bytes() == gguf.read_bytes()


@pytest.mark.slow
def test_a_folder_as_transformers_5_saves_it_is_converted(gguf, tmp_path, monkeypatch):
    monkeypatch.setenv("MANYTURN_CACHE", str(tmp_path / "cache"))
    source = snapshot_download(NAME, allow_patterns=["*.json", "model.safetensors"])
    shutil.copytree(source, "tuned")
    config, tokenizer = (
        json.loads(Path("tuned", name).read_text()) for name in ("config.json", "tokenizer.json")
    )
    config["rope_parameters"] = {"rope_theta": config.pop("rope_theta"), "rope_type": "default"}
    tokenizer["pre_tokenizer"] = {"type": "ByteLevel"}
    Path("tuned/config.json").write_text(json.dumps(config))
    Path("tuned/tokenizer.json").write_text(json.dumps(tokenizer))
    assert weights.obtain("tuned").read_bytes() == gguf.read_bytes()

    before = weights.fingerprint("tuned")
    os.truncate("tuned/model.safetensors", 2**27)
    assert weights.fingerprint("tuned") != before
    with pytest.raises(manyturn.InputError, match="tuned is damaged"):
        weights.obtain("tuned")


def test_a_damaged_file_gets_a_cure():
    Path("half.gguf").write_bytes(b"GGUF" + bytes(100))
    arguments = ("run", "sharded", "--model", "local/half.gguf")
    assert "cannot load half.gguf" in manyturn_command(*arguments, status=2).stderr


def test_another_architecture_is_refused_and_not_converted_wrongly(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"architectures": ["Qwen2ForCausalLM"]}))
    with pytest.raises(manyturn.InputError, match="Use a GGUF build"):
        convert.check_supported(tmp_path, "some/model")


def test_a_model_whose_template_has_no_tools_is_told_of_them(gguf):
    def prompt_tokens(**keys):
        record = {"turns": [{"user": "Hi.", "expect": {"not_tool": "track"}}], **keys}
        run = play_scenarios(record, models=MODEL, settings="multi", max_tokens=1)
        return summary(run)["spending"][0]["input_tokens"]

    assert prompt_tokens(tools=[{"name": "track"}]) > prompt_tokens() + 50


@pytest.mark.parametrize(
    ("text", "said", "called", "flags"),
    [
        ('Wait. <tool_call>[{"name": "a"}, {"name": "b"}]</tool_call>', "Wait.", "ab", ()),
        ('<tool_call>{"name": "a", "arguments": {"n": 1}}', "", "a", ()),
        ("<tool_call>[]</tool_call>", "", "", ("empty",)),
        ("<tool_call>a(1)</tool_call>", "<tool_call>a(1)</tool_call>", "", ("bad-tool-call",)),
    ],
)
def test_calls_are_read_from_their_tags(text, said, called, flags):
    reply = read_calls(Reply(text=text))
    names = "".join(call.name for call in reply.tool_calls)
    assert (reply.text, names, reply.flags) == (said, called, flags)
