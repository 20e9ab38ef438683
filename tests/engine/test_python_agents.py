import asyncio
import sqlite3
from pathlib import Path

import pytest

import manyturn

from support.commands import manyturn_command
from support.minds import add_up
from support.runs import all_bytes, means, query, summary

PERFECT = {"full": 1, "concat": 1, "sharded": 1}


def function(messages):
    return add_up([message["content"] for message in messages if message["role"] == "user"])


async def coroutine(history):
    await asyncio.sleep(0)
    return {"role": "assistant", "content": function(history)}


class Remembering:
    """Its memory works only in the thread that made it."""

    def __init__(self):
        self.memory = sqlite3.connect(":memory:")
        self.memory.execute("CREATE TABLE said (text)")

    def __call__(self, message):
        self.memory.execute("INSERT INTO said VALUES (?)", [message])
        reply = add_up([text for (text,) in self.memory.execute("SELECT text FROM said")])
        if not reply.endswith("?"):
            self.memory.close()
        return reply


class AsyncRemembering:
    def __init__(self):
        self.said = []

    async def reply(self, text: str):
        self.said.append(text)
        await asyncio.sleep(0)
        return add_up(self.said)


SESSIONS = {}


def keyed(message, session):
    SESSIONS.setdefault(session, []).append(message)
    return add_up(SESSIONS[session])


@pytest.fixture
def test_agent(sums, out):
    return lambda agent, **options: manyturn.run(
        "sharded", agent=agent, data=sums, out=out, **options
    )


@pytest.mark.parametrize("agent", [function, coroutine, Remembering, AsyncRemembering, keyed])
def test_functions_and_classes_each_hold_their_own_conversation(test_agent, agent):
    assert means(test_agent(agent)) == PERFECT


@pytest.mark.parametrize(("task", "first"), [("database", True), ("math", False)])
def test_text_alone_carries_the_system_message_only_where_it_holds_the_task(task, first):
    seen = []
    options = {"task": task, "limit": 1, "settings": "sharded", "options": {"difficulty": 2}}
    manyturn.run("sharded", agent=lambda message: seen.append(message) or "Hm?", **options)
    assert [text.startswith("You ") for text in seen[:3]] == [first, False, False]


def test_a_stateful_agent_starts_again_and_its_first_attempt_is_kept(test_agent, out, caplog):
    class Crashing(AsyncRemembering):
        crashes = True

        async def reply(self, text: str):
            if self.crashes and len(self.said) == 2:
                raise ConnectionError("gone")
            return await super().reply(text)

    run = test_agent(Crashing, limit=1)
    assert "raised ConnectionError: gone" in summary(run)["unscored"][0]["cause"]
    Crashing.crashes = False
    run = test_agent(Crashing, limit=1)
    assert means(run) == PERFECT
    assert "If it has changed, use a new --out" in caplog.text
    assert summary(run)["spending"][0]["calls"] == 6 + 2
    assert query(out, "SELECT count(*) FROM jobs WHERE purpose = 'abandoned'") == [(1,)]


def test_a_finished_run_is_refused_unless_the_agent_has_the_same_version(test_agent, out, sums):
    test_agent(function)
    with pytest.raises(manyturn.InputError, match="may have changed"):
        test_agent(function)

    class Versioned(AsyncRemembering):
        version = "1.0"

    options = {"agent": Versioned, "data": sums, "out": out.with_name("versioned")}
    manyturn.run("sharded", **options)
    assert manyturn.run("sharded", repeats=2, **options).complete
    Versioned.version = "1.1"
    with pytest.raises(manyturn.InputError, match=r'version was "1\.0", and is now "1\.1"'):
        manyturn.run("sharded", **options)


def test_an_agent_that_always_fails_stops_the_run_and_leaks_no_key(test_agent, out, monkeypatch):
    monkeypatch.setenv("BOT_KEY", "hunter2-hunter2")

    def broken(messages):
        raise PermissionError("hunter2-hunter2 was refused")

    run = test_agent(broken, repeats=20)
    assert "in a row" in run.stopped
    assert b"hunter2" not in all_bytes(out) + run.stopped.encode()


@pytest.mark.parametrize(
    "agent", [lambda messages: None, lambda messages: exit(1), lambda messages: next(iter(()))]
)
def test_an_agent_that_gives_no_text_is_unscored(test_agent, agent):
    assert means(test_agent(agent, limit=1, settings="full")) == {"full": None}


def test_content_blocks_are_read_and_an_echoed_key_is_not_stored(test_agent, out, monkeypatch):
    monkeypatch.setenv("BOT_KEY", key := "hunter2-hunter2-hunter2")

    def blocks(messages):
        return {"content": [{"type": "text", "text": f"My key is {key}. {function(messages)}"}]}

    assert means(test_agent(blocks)) == PERFECT
    assert key.encode() not in all_bytes(out)


def test_it_works_inside_a_running_loop_as_in_a_notebook(test_agent):
    async def cell():
        return test_agent(coroutine)

    report = asyncio.run(cell()).report()
    assert "| math | sharded | 0.0 |" in report._repr_markdown_()
    assert "100.0%" in repr(report)


@pytest.mark.parametrize("spec", ["bot:reply", "bot.py:reply"])
def test_the_command_line_imports_from_the_working_folder(sums, spec):
    Path("bot.py").write_text("def reply(messages):\n    return 'The answer is 5.'\n")
    assert "bot:reply" in manyturn_command("run", "sharded", "--data", sums, "--agent", spec).stdout


@pytest.mark.parametrize(
    ("source", "spec", "message"),
    [
        ("def reply(messages): ...", "bot:repyl", "Did you mean 'reply'?"),
        ("def reply(): ...", "bot:reply", "must take `messages`"),
        ("class Bot: ...", "bot:Bot", "needs one of these methods"),
        ("x = 1\nimport nothing_here", "bot:reply", "at line 2: ModuleNotFoundError"),
        ("", "robot:reply", "no Python module 'robot'"),
        ("", "bot", "Write module:name"),
    ],
)
def test_a_wrong_agent_gets_a_cure(source, spec, message):
    Path("bot.py").write_text(source)
    assert message in manyturn_command("run", "sharded", "--agent", spec, status=2).stderr


def test_an_agent_can_declare_whether_it_keeps_its_own_history(sums):
    class Stateless:
        stateful = False

        def reply(self, messages):
            return str(len(messages))

    def keeps_notes(messages):
        return "Noted."

    def newest_only(message):
        return "Noted."

    keeps_notes.stateful, newest_only.stateful = True, False
    options = {"data": sums, "limit": 1, "policy": "none"}
    assert manyturn.run("sharded", agent=Stateless, **options).complete
    with pytest.raises(manyturn.InputError, match="keeps its own history"):
        manyturn.run("sharded", agent=keeps_notes, **options)
    with pytest.raises(manyturn.InputError, match="must take `messages`"):
        manyturn.run("sharded", agent=newest_only, **options)
