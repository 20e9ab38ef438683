"""The user's own MCP server as the source of tools."""

import json
import socket
import sys
import threading
from pathlib import Path

import pytest
import uvicorn

import manyturn
from manyturn.extend import McpEnvironment, tool

from support import mcp_shop
from support.commands import wait_until
from support.scenarios import held, play, values
from support.shop import obeying, obeying_model, scenario

KEY = "k3y-0f-th3-sh0p"
COMMAND = {"command": [sys.executable, mcp_shop.__file__], "env": {"SHOP_KEY": "${SHOP}"}}


class Shop(McpEnvironment):
    command, env, hidden_tools = COMMAND["command"], COMMAND["env"], ("dump",)

    def snapshot(self):
        return json.loads(self.call_tool("dump", {}))

    @tool
    def ticket(self, order: str):
        return "A tool of the class."


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("SHOP", KEY)
    monkeypatch.setitem(sys.modules, "mcp_source", sys.modules[__name__])


@pytest.fixture
def url(monkeypatch):
    """The shop over HTTP. It refuses a caller without the key."""
    monkeypatch.setenv("SHOP_KEY", KEY)
    shop = mcp_shop.make_server().streamable_http_app(json_response=True)

    async def app(scope, receive, send):
        if scope["type"] == "http" and (b"authorization", KEY.encode()) not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body"})
        else:
            await shop(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        wait_until(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        server.should_exit = True
        thread.join()


def calling(text, environment, **keys):
    turn = {"user": text, "expect": {"tool": text.split()[0]}}
    return scenario(turn, **{"environment": environment, "state": None, "outcome": None} | keys)


def holds_the_key(run):
    return any(KEY.encode() in file.read_bytes() for file in Path(run.path).iterdir())


def test_a_model_uses_a_server_at_a_url_and_the_key_stays_out(url, server):
    server.mind = obeying_model
    source = {"url": url, "headers": {"Authorization": "${SHOP}"}, "hidden_tools": "dump"}
    record = calling("lookup A-1, cancel A-9, cancel A-1", source)
    run = play(record, models="openai/m", base_url=server.url, settings="multi")
    offered = [each["function"] for each in server.calls[0].body["tools"]]
    assert [each["name"] for each in offered] == ["cancel", "lookup", "crash"]
    assert offered[0]["parameters"]["required"] == ["order"]
    reply = held(run)[0]["messages"][-1]["content"]
    assert reply.startswith("Asked with [secret]. Error: ")
    assert reply.endswith("There is no such order. Cancelled.")
    assert values(run) == {("s1", 1): 1} and not holds_the_key(run)


def test_a_server_that_refuses_is_never_the_agents_zero(url):
    (conversation,) = held(play(calling("cancel A-1", url), agent=obeying, settings="multi"))
    assert conversation["score"] is None
    assert "Setting up McpServer failed" in conversation["scores"][0]["reason"]


def test_a_crash_in_the_servers_tool_is_unscored_and_a_refusal_is_warned_of(url, caplog):
    source = {"url": url, "headers": {"Authorization": "${SHOP}"}}
    records = calling("crash A-2", source), calling("crash A-9, crash A-8", source)
    run = play(*records, agent=obeying, settings="multi")
    assert values(run) == {("s1", 1): None, ("s2", 1): 1}
    assert "crashed in the MCP server" in held(run)[0]["scores"][0]["reason"]
    assert caplog.text.count("tool crash gave an error") == 1


def test_a_command_starts_for_each_conversation_and_a_snapshot_gives_its_outcome():
    keys = {"environment": "mcp_source:Shop", "state": None}
    records = scenario("cancel A-2", **keys), scenario("cancel A-1, ticket A-1", **keys)
    run = play(*records, agent=obeying, settings="multi", concurrency=1)
    assert values(run) == {("s1", None): 0, ("s2", None): 1}
    assert held(run)[0]["scores"][0]["reason"].startswith("Wrong write in turn 1: cancel")
    assert held(run)[1]["messages"][-1]["content"] == "Cancelled. A tool of the class."


@pytest.mark.slow
def test_a_command_that_dies_is_unscored_with_its_last_words(capfd):
    run = play(calling("crash A-1", COMMAND), agent=obeying, settings="multi")
    (score,) = held(run)[0]["scores"]
    assert score["value"] is None and "It last wrote: No database for [secret]" in score["reason"]
    assert not holds_the_key(run) and KEY not in capfd.readouterr().err


URL = "${ROOT}/mcp"


@pytest.mark.parametrize(
    ("source", "keys", "message"),
    [
        ({"url": URL, "command": "x"}, {}, "either a `url` or a `command`"),
        ({"url": "localhost/mcp"}, {}, "must look like http://"),
        ({"url": URL, "env": {"A": "b"}}, {}, "`env` with a `command`"),
        ({"comand": "x"}, {}, "Did you mean 'command'"),
        ({"command": "python 'x"}, {}, "is not closed"),
        ({"url": URL, "headers": {"Key": "${ABSENT}"}}, {}, "set the environment variable ABSENT"),
        ({"url": URL, "headers": {"Authorization": f"Bearer {KEY}"}}, {}, "looks like a key"),
        ({"url": f"{URL}?token={KEY}"}, {}, "looks like a key"),
        ({"command": f"shop --api-key {KEY}"}, {}, "looks like a key"),
        ({"command": "shop", "env": {"DB": f"postgres://me:{KEY}@db"}}, {}, "looks like a key"),
        ({"url": URL}, {"state": {"a": 1}}, "keeps its own state"),
        ({"url": URL}, {"outcome": {"changes": {}}}, "give it a `snapshot` method"),
    ],
)
def test_a_mistake_in_the_file_is_named(source, keys, message, server, monkeypatch):
    monkeypatch.setenv("ROOT", server.root)
    with pytest.raises(manyturn.InputError, match=rf"json, line 1: .*{message}") as raised:
        play(calling("cancel A-1", source, **keys), agent=obeying)
    assert KEY not in str(raised.value)


@pytest.mark.parametrize(
    ("source", "check"),
    [({"hidden_tools": "dmp"}, {"not_tool": "cancel"}), ({}, {"not_tool": "cancl"})],
)
def test_a_misspelt_tool_is_never_a_pass(url, source, check):
    server = {"url": url, "headers": {"Authorization": "${SHOP}"}} | source
    record = scenario("cancel A-1", environment=server, state=None, outcome=None, overall=[check])
    (score,) = held(play(record, agent=obeying, settings="multi"))[0]["scores"]
    assert score["value"] is None and "Did you mean" in score["reason"]
