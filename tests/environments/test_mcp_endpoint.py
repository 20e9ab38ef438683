"""Each conversation's MCP address, as Python agents and bots use it."""

import asyncio
import json
import logging
import signal
import socket
import urllib.error
import urllib.request

import aiohttp
import pytest
from mcp import Client

import manyturn

from support.bots import BODY, Shop, answer, write_bot
from support.commands import manyturn_command
from support.runs import query
from support.scenarios import ORDER, held, play, remembering, values
from support.server import Raw, error
from support.shop import commands, scenario

HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
STATELESS = {"messages": "{{messages}}", "tools": "{{mcp_url}}"}
one_and_many = pytest.mark.parametrize("repeats", [1, pytest.param(64, marks=pytest.mark.slow)])


def rpc(name, order):
    asked = {"name": name, "arguments": {"order": order}}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": asked}


def post(url, name="cancel", order="A-1"):
    """A blocking call with no SDK. It gives the result's text, or else the HTTP status."""
    request = urllib.request.Request(url, json.dumps(rpc(name, order)).encode(), HEADERS)
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            return json.load(response)["result"]["content"][0]["text"]
    except urllib.error.HTTPError as refusal:
        refusal.close()
        return refusal.code


async def obey(url, text):
    async with aiohttp.ClientSession(headers=HEADERS) as http:
        for name, order in commands(text):
            async with http.post(url, json=rpc(name, order)) as response:
                response.raise_for_status()
    return "Done."


def blocking(message, mcp_url):
    return " ".join(post(mcp_url, *command) for command in commands(message)) or "Go on."


async def blocking_the_loop(message, mcp_url):
    return blocking(message, mcp_url)


async def connecting_each_turn(message, mcp_url):
    async with Client(mcp_url, mode="legacy") as client:
        for name, order in commands(message):
            await client.call_tool(name, {"order": order})
    return "Done."


class ConnectingOnce:
    client = None

    async def reply(self, message, mcp_url):
        self.client = self.client or await Client(mcp_url).__aenter__()
        for name, order in commands(message):
            await self.client.call_tool(name, {"order": order})
        return "Done."

    async def aclose(self):
        await self.client.__aexit__(None, None, None)


def scores(*scenarios, **options):
    return [each["score"] for each in held(play(*scenarios, settings="multi", **options))]


@one_and_many
@pytest.mark.parametrize(
    "agent", [blocking, blocking_the_loop, connecting_each_turn, ConnectingOnce]
)
def test_a_python_agent_reaches_its_own_conversations_tools(agent, repeats, capfd):
    handler = signal.getsignal(signal.SIGTERM)
    right, wrong = scenario("lookup A-2", "cancel A-1"), scenario("cancel A-2", "cancel A-1")
    found = scores(right, wrong, agent=agent, repeats=repeats, concurrency=64)
    assert found == [1, 0] * repeats
    assert capfd.readouterr() == ("", "") and signal.getsignal(signal.SIGTERM) is handler


def test_tools_are_listed_and_a_refusal_is_an_mcp_error():
    seen = {}

    async def agent(message, mcp_url):
        async with Client(mcp_url) as client:
            seen["tool"] = (await client.list_tools()).tools[1]
            calls = [("cancel", "A-9"), ("invent", "A-1"), ("cancel", 1), ("cancel", "A-1")]
            seen["results"] = [await client.call_tool(name, {"order": o}) for name, o in calls]
        return "Done."

    assert scores(scenario("Go."), agent=agent) == [1]
    assert (seen["tool"].name, seen["tool"].description) == ("cancel", "Cancels an open order.")
    assert seen["tool"].input_schema["required"] == ["order"]
    assert [result.is_error for result in seen["results"]] == [True, True, True, False]
    assert seen["results"][0].content[0].text == "Error: There is no such order."


def test_a_crash_in_a_tool_is_never_the_agents_zero():
    (conversation,) = held(play(scenario("crash A-1"), agent=blocking, settings="multi"))
    assert conversation["scores"][0]["reason"].startswith("The tool crash raised KeyError")
    assert conversation["score"] is None


def test_an_address_serves_only_its_own_conversation_while_it_lasts():
    urls, statuses = [], []

    def agent(message, mcp_url):
        root, token, _ = mcp_url.rsplit("/", 2)
        others = [root, f"{root}/mcp", f"{root}/{token[:-1]}/mcp", *urls]
        statuses.extend(map(post, others))
        urls.append(mcp_url)
        return "Nothing."

    unchanged = scenario("Go.", outcome={"changes": {}})
    assert scores(unchanged, agent=agent, repeats=2, concurrency=1) == [1, 1]
    assert statuses == [404] * 7 and urls[0].startswith("http://127.0.0.1:")


def test_a_call_after_the_reply_is_refused_with_a_warning(caplog):
    class Late:
        def reply(self, message, mcp_url):
            self.url = mcp_url
            return "Soon."

        def close(self):
            assert post(self.url) == "Error: The turn is over."

    assert scores(scenario("Go."), agent=Late) == [0]
    assert "called a tool after it had replied" in caplog.text


def test_a_default_address_is_kept_where_there_are_no_tools():
    def agent(message, mcp_url="A-1042"):
        return mcp_url

    assert scores({"turns": ORDER}, agent=agent) == [1]


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(manyturn.InputError, match=r"mcp extra. Run: pip install 'mcp[<>]"):
        play(scenario("Go."), agent=blocking)


@one_and_many
@pytest.mark.parametrize("where", ["body", "headers", "start"])
def test_a_bot_reaches_the_tools_and_its_calls_are_checked(server, where, repeats):
    urls = {}

    async def mind(call):
        session = call.body["session"]
        urls.setdefault(session, call.body.get("tools") or call.headers.get("X-Tools"))
        return answer(await obey(urls[session], call.body.get("text", "")))

    start = {"url": server.root, "body": {"session": "{{session}}", "tools": "{{mcp_url}}"}}
    keys = {"body": BODY | start["body"], "headers": {"X-Tools": "{{mcp_url}}"}, "start": start}
    server.mind, bot = mind, write_bot(server, **{where: keys[where]})
    record = scenario({"user": "lookup A-1", "expect": {"tool": "lookup"}}, "cancel A-1")
    assert scores(record, agent=bot, repeats=repeats, concurrency=64) == [1] * repeats
    assert len(set(urls.values())) == repeats


def test_a_bot_with_no_address_is_unscored_with_the_cure(server):
    (conversation,) = held(play(scenario("cancel A-1"), agent=write_bot(server)))
    assert conversation["score"] is None and not server.calls
    assert 'Send it "{{mcp_url}}"' in conversation["scores"][0]["reason"]


def test_a_check_on_a_bots_own_tools_still_needs_their_path(server):
    record = {"turns": [{"user": "Go.", "expect": {"tool": "search"}}]}
    run = play(record, agent=write_bot(server, body=STATELESS))
    assert values(run) == {("s1", 1): None}


@pytest.mark.parametrize("is_bot", [True, False])
def test_an_agent_that_cannot_reach_a_real_databases_tools_is_warned_of(server, caplog, is_bot):
    server.mind = lambda call: answer("Done.")
    record = scenario("cancel A-1", environment="support.shop:SqliteShop")
    assert scores(record, agent=write_bot(server) if is_bot else remembering) == [0]
    assert caplog.text.count("cannot reach the tools") == 1


def test_a_person_is_not_scored_on_what_only_tools_can_do():
    assert scores(scenario("cancel A-1"), agent="human") == [None]


@pytest.mark.parametrize("shop", ["support.shop:Shop", "support.shop:SqliteShop"])
def test_a_bot_that_never_connects_is_warned_of(server, caplog, shop):
    server.mind = lambda call: answer("Done.")
    with caplog.at_level(logging.WARNING):
        play(scenario("cancel A-1", environment=shop), agent=write_bot(server, body=STATELESS))
    assert "never connected to its `mcp_url`" in caplog.text


REFUNDED = {"changes": {"refunds": [{"order": "A-1", "amount": 10}]}}


@pytest.mark.parametrize("status", [429, 500])
@pytest.mark.parametrize("headers", [{}, {"Key": "{{idempotency_key}}"}])
def test_a_turn_that_failed_after_a_tool_call_starts_again_in_a_new_state(server, status, headers):
    async def mind(call):
        await obey(call.body["tools"], call.said[-1])
        return error(status, "Oh.") if len(server.calls) == 1 else answer("Done.")

    server.mind, bot = mind, write_bot(server, body=STATELESS, headers=headers)
    run = play(scenario("refund A-1", outcome=REFUNDED), agent=bot, settings="multi")
    assert values(run) == {("s1", None): 1}
    assert query(run.path, "SELECT count(*) FROM jobs WHERE purpose = 'abandoned'") == [(1,)]


def test_a_401_after_a_tool_call_does_not_run_the_tool_twice(server):
    async def mind(call):
        if call.path == "/login":
            return Raw({"token": f"token-{len(server.calls)}"})
        await obey(call.body["tools"], call.said[-1])
        return error(401, "Expired.") if call.headers["Key"] == "token-1" else answer("Done.")

    login = {"url": f"{server.root}/login", "token": "token"}
    bot = write_bot(server, body=STATELESS, headers={"Key": "{{token}}"}, login=login)
    server.mind = mind
    assert scores(scenario("refund A-1", outcome=REFUNDED), agent=bot) == [1]


def test_an_overflow_after_a_tool_call_does_not_run_the_tool_twice(server):
    async def mind(call):
        await obey(call.body["tools"], call.said[-1])
        return error(400, "context_length_exceeded") if len(call.said) > 1 else answer("Done.")

    server.mind = mind
    bot = write_bot(server, body=STATELESS)
    assert scores(scenario("lookup A-1", "refund A-1"), agent=bot, policy="window:2k") == [0]
    assert len(server.calls) == 2


def test_a_failed_try_that_is_still_at_work_cannot_call_a_tool(server):
    async def mind(call):
        if len(server.calls) == 1:
            return error(504, "It is taking long.")
        late = await asyncio.to_thread(post, server.calls[0].body["tools"], "refund")
        return answer(f"{late} {await obey(call.body['tools'], call.said[-1])}")

    server.mind, bot = mind, write_bot(server, body=STATELESS)
    run = play(scenario("refund A-1", outcome=REFUNDED), agent=bot, settings="multi")
    (conversation,) = held(run)
    assert (conversation["score"], conversation["messages"][-1]["content"]) == (1, "404 Done.")


def test_agents_share_a_named_port_and_are_told_the_public_address(server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        keys = {"mcp_listen": f"127.0.0.1:{port}", "mcp_public_url": f"http://localhost:{port}/x"}
        bots = [write_bot(server, name, body=STATELESS, **keys) for name in ("a.yaml", "b.yaml")]
        with pytest.raises(manyturn.InputError, match=r"Cannot serve MCP .* Change `mcp_listen`"):
            play(scenario("cancel A-1"), agent=bots[0])

    async def mind(call):
        assert call.body["tools"].startswith(f"http://localhost:{port}/x/")
        return answer(await obey(call.body["tools"], call.said[-1]))

    server.mind = mind
    run = manyturn.run("scenarios", data="scenarios.json", agents=bots, settings="multi")
    assert [each["score"] for each in held(run)] == [1, 1]
    socket.create_server(("127.0.0.1", port)).close()  # The run has let go of it.


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mcp_listen": "0.0.0.0"}, "add `mcp_public_url`"),
        ({"mcp_listen": "127.0.0.1:port"}, "must be a host with an optional port"),
        ({"mcp_public_url": "localhost:80"}, "must look like http://"),
        ({"mcp_public_url": "http://localhost:81"}, "give `mcp_listen` a port too"),
        ({"mcp_listen": "${NO_SUCH_HOST}"}, "set the environment variable NO_SUCH_HOST"),
        ({"mcp_listen": "127.0.0.1", "body": BODY}, "is sent no"),
        ({"body": BODY | {"tools": "{{mcp-url}}"}}, "Did you mean 'mcp_url'"),
        ({"login": {"url": "{{mcp_url}}"}}, "all conversations share `login`"),
    ],
)
def test_a_mistake_in_the_bots_file_is_named(server, keys, message):
    with pytest.raises(manyturn.InputError, match=message):
        play(scenario("Go."), agent=write_bot(server, **{"body": STATELESS} | keys))


@pytest.mark.parametrize("connects", [True, False])
def test_check_says_whether_the_bot_connected(server, connects):
    shop = Shop()

    async def mind(call):
        await obey(call.body["tools"], "lookup A-1" * connects)
        return shop(call)

    server.mind = mind
    said = manyturn_command("check", write_bot(server, body=BODY | {"tools": "{{mcp_url}}"})).stdout
    assert ("It connected to" if connects else "It did not connect to") in said
