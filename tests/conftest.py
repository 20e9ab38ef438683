import os
import re
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import manyturn
from manyturn.core import plugins
from manyturn.models import retry

from support.minds import solver, write_sums
from support.server import Server
from support.suites import EXAMPLES

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
# A background job ignores these signals, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

_SAMPLES = os.getenv("MANYTURN_SAMPLES") and Path(os.environ["MANYTURN_SAMPLES"]).resolve()
_FORGOTTEN = []
"""Kept alive, since an example's open client would warn in whichever test then collected it."""
_PROVIDER_VARIABLE = re.compile(
    "OPENAI_|AZURE_|ANTHROPIC_|GEMINI_|GOOGLE_API_KEY|OPENROUTER_|OLLAMA_|VLLM_|LLAMA_"
)


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees a real key or writes into the checkout, and none sits out a real backoff."""
    for name in filter(_PROVIDER_VARIABLE.match, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    monkeypatch.setenv("MANYTURN_THREADS", "1")  # More would wait on other tests' processes.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(retry, "_FIRST_PAUSE", 0.0001)


@pytest.fixture(autouse=True)
def own_modules(monkeypatch, tmp_path):
    """The files that a test loads as a user's, such as shop.py, are forgotten after it."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in sys.modules.keys() - before:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
        if file.startswith((str(tmp_path), str(EXAMPLES))):
            _FORGOTTEN.append(sys.modules.pop(name))


@pytest.fixture(scope="session")
def samples():
    if not _SAMPLES:
        pytest.skip("needs the published samples: set MANYTURN_SAMPLES to their folder")
    return _SAMPLES


@pytest.fixture
def server():
    with Server(solver) as running:
        yield running


@pytest.fixture
def sums(tmp_path):
    return write_sums(tmp_path / "sums.json", 6)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def play(server, sums, out):
    """Runs the sums against the server. Each call goes on with the same run."""
    defaults = {"models": "openai/gpt-4o-mini", "base_url": server.url, "data": sums, "out": out}
    return lambda **options: manyturn.run("sharded", **defaults | options)


@pytest.fixture
def once(play):
    """Plays one message, and gives its conversation."""
    return lambda **options: next(
        iter(list(play(settings="full", limit=1, **options).conversations()))
    )


@pytest.fixture
def run_command(server, sums, out):
    model = ["--model", "openai/gpt-4o-mini", "--base-url", server.url]
    return ["run", "sharded", "--data", sums, *model, "--out", out]


@pytest.fixture
def offered(monkeypatch):
    """Stands in for an installed package's entry point."""

    def offer(name, value):
        point = SimpleNamespace(name=name, load=lambda: value)
        monkeypatch.setattr("importlib.metadata.entry_points", lambda group: [point])
        forget()

    def forget():
        plugins.extensions.cache_clear()
        plugins.load_extension.cache_clear()

    yield offer
    forget()
