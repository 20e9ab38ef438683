"""Whatever a user's code raises or exits with, no gated run ends green or in a traceback."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

import manyturn

from support.commands import manyturn_command
from support.runs import all_bytes

CODE = """import asyncio, os, sqlite3
from manyturn.extend import *

def at(place):
    if place == PLACE:
        raise ERROR

async def in_a_task(place):
    async def inner():
        at(place)
    await asyncio.gather(inner())

class Unprintable(Exception):
    def __str__(self):
        return None

at("import")

class Sync:
    def __init__(self): at("__init__")
    def reply(self, messages): return at("reply") or "ok"
    def close(self): at("close")

class Async:
    def __init__(self): at("async __init__")
    async def reply(self, messages): return at("async reply") or await in_a_task("task") or "ok"
    async def aclose(self): at("aclose")

class Provider(Model):
    def __init__(self, config): at("provider's __init__")
    async def start(self): at("provider's start")
    async def complete(self, request): return at("provider's complete") or "ok"
    async def close(self): at("provider's close")

def policy(messages): return at("policy") or messages

@register_check
def own(value, context): return at("check") or True

@register_check
async def own_async(value, context): return at("async check") or True

@register_suite
class Own(Suite[Case]):
    name, case_type, settings, baseline = "own", Case, ("a", "b"), "a"
    def load(self): return at("load") or [Case(id="1", task="t")]
    def arrange(self, cases, setting): return at("arrange") or cases
    def play_definition(self): return at("play_definition") or {}
    async def play(self, case, chat): at("play"); await chat.say("Hi", tools=[Tool("get")])
    async def call_tool(self, case, tool, call): return os.environ["TOOL_KEY"]
    def plan_scores(self, case, transcript):
        at("plan_scores")
        checks = [named_check("own"), named_check("own_async"), lambda _: at("lambda") or True]
        return [ScorePlan(transcript.turns, checks)]
    @classmethod
    def analyse(cls, config, results): return at("analyse") or ()
"""
SYNC, ASYNC = ("--agent", "own.py:Sync"), ("--agent", "own.py:Async")
PLACES = {
    **dict.fromkeys(["import", "load", "arrange", "play_definition", "analyse"], (SYNC, 2)),
    **dict.fromkeys(["__init__", "reply", "close", "play", "plan_scores"], (SYNC, 3)),
    **dict.fromkeys(["check", "async check", "lambda"], (SYNC, 3)),
    **dict.fromkeys(["async __init__", "async reply", "task", "aclose"], (ASYNC, 3)),
    "policy": (("--agent", "own.py:Sync", "--policy", "mine"), 3),
    "provider's __init__": (("--model", "mine/a"), 2),
    **{f"provider's {name}": (("--model", "mine/a"), 3) for name in ("start", "complete", "close")},
}
ERRORS = [
    "SystemExit(0)",
    "KeyboardInterrupt",
    "asyncio.CancelledError",
    "GeneratorExit",
    "BaseException",
    "StopIteration",
    "BrokenPipeError",
    "Unprintable",
    "sqlite3.connect(':memory:').execute('SELECT * FROM absent')",
    "BaseExceptionGroup('', [SystemExit(0)])",
]


@pytest.fixture
def gated(monkeypatch, out):
    def entry_points(group):
        name = {"manyturn.policies": "policy", "manyturn.providers": "Provider"}.get(group)
        point = SimpleNamespace(name="mine", load=lambda: getattr(__import__("own"), name))
        return [point] if name else []

    def run(place, error, flags, status, code=CODE):
        code = code.replace("PLACE", repr(place)).replace("ERROR", error)
        Path("own.py").write_text(code.replace("class Sync:", "class Sync:\n    stateful = False"))
        gate = ("--plugin", "own.py", "--fail-under", 1, "--out", out)
        done = manyturn_command("run", "own", *gate, *flags, status=status)
        return " ".join((done.stdout + done.stderr).split())

    monkeypatch.setattr("importlib.metadata.entry_points", entry_points)
    return run


@pytest.mark.parametrize("flags", dict.fromkeys(flags for flags, _ in PLACES.values()))
def test_code_that_raises_nothing_passes(gated, flags):
    assert "The gate passed" in gated("nowhere", "None", flags, 0)


# Every error where a guard of its own catches it, and an exit everywhere.
GUARDS = ("import", "arrange", "reply", "task", "check", "play", "provider's complete")


@pytest.mark.parametrize(
    ("place", "error"),
    [(place, error) for place in PLACES for error in (ERRORS if place in GUARDS else ERRORS[:2])],
)
def test_it_is_named_with_its_file(gated, place, error):
    flags, status = PLACES[place]
    if (place, error) == ("analyse", "KeyboardInterrupt"):  # There it may be the real Ctrl-C.
        assert "The gate passed" not in gated(place, error, flags, 130)
    else:
        assert re.search(r"own\.py, line \d|own\.py failed", gated(place, error, flags, status))


def test_a_key_in_a_suites_tool_result_is_stored_nowhere(gated, out, monkeypatch):
    monkeypatch.setenv("TOOL_KEY", "hunter2-hunter2-hunter2")
    calling = 'Reply(tool_calls=(ToolCall("get"),)) if len(request.messages) == 1 else "ok"'
    code = CODE.replace('at("provider\'s complete") or "ok"', calling)
    gated("nowhere", "None", ("--model", "mine/a"), 0, code)
    assert b"hunter2" not in all_bytes(out)
    assert "[TOOL_KEY]" in str(list(manyturn.open_run(out).conversations()))
