import asyncio
import json
import random
from pathlib import Path

import pytest

import manyturn

from support.bots import BODY, Shop, answer, recall, write_bot, write_orders
from support.commands import manyturn_command
from support.runs import all_bytes, means, query, summary
from support.scenarios import play
from support.server import DROP, Raw, error

SECRET = "s3cret-Value"
PERFECT = {"multi": 1}


def dropping(mind, share):
    """Acts on every message, and then may drop the connection."""
    draws = random.Random(0)

    async def unreliable(call):
        response = mind(call)
        await asyncio.sleep(draws.random() / 200)
        return DROP if draws.random() < share else response

    return unreliable


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_with_dropped_connections_no_session_holds_a_turn_twice(try_bot, server, shop, method):
    server.mind = dropping(shop, 0.15)
    run = try_bot(100, {"concurrency": 50}, method=method)
    assert (run.complete, means(run)) == (True, PERFECT)
    assert all(len(set(said)) == len(said) for said in shop.sessions.values())
    assert all(recall(said).count("A-") == 1 for said in shop.sessions.values())
    assert summary(run)["restarts"] == len(shop.sessions) - 100 > 30


def test_a_bot_that_takes_an_idempotency_key_is_simply_retried(try_bot, server, shop):
    answered = {}

    def once_only(call):
        key = call.headers["Idempotency-Key"]
        answered[key] = answered.get(key) or shop(call)
        return answered[key]

    server.mind = dropping(once_only, 0.3)
    run = try_bot(10, headers={"Idempotency-Key": "{{idempotency_key}}"})
    assert (means(run), summary(run)["restarts"], len(answered)) == (PERFECT, 0, 40)


def test_a_rate_limit_is_retried_in_the_same_session(try_bot, server, shop):
    server.mind = lambda call: error(429, "slow") if len(server.calls) == 2 else shop(call)
    assert (means(try_bot(1)), len(shop.sessions)) == (PERFECT, 1)


def test_restarts_are_capped_and_a_resume_begins_a_new_session(try_bot, server, shop, out):
    def crashing(call):
        response = shop(call)
        return error(500, "oops") if "Aside 1" in call.body["text"] else response

    server.mind = crashing
    assert not try_bot(1, restarts=2).complete
    server.mind = shop
    assert means(try_bot(1, restarts=2)) == PERFECT
    assert [len(said) for said in shop.sessions.values()] == [3, 3, 3, 4]
    assert query(out, "SELECT count(*) FROM jobs WHERE purpose = 'abandoned'") == [(3,)]


def test_a_stateless_bot_gets_the_history_and_is_retried(try_bot, server):
    server.mind = dropping(lambda call: answer(recall(call.said)), 0.3)
    run = try_bot(5, body={"messages": "{{messages}}"})
    assert (means(run), summary(run)["restarts"]) == (PERFECT, 0)


def test_templates_fill_values_and_what_fills_them_stays_text(server, shop, monkeypatch):
    monkeypatch.setenv("BOT_KEY", SECRET)
    text = 'She said "hi"\n\\ ${BOT_KEY} {{session}} & é?'
    Path("one.json").write_text(
        json.dumps(
            {
                "scenarios": [
                    {"id": "a", "turns": [{"user": text, "expect": [{"contains": "Order"}]}]}
                ]
            }
        )
    )
    body = BODY | {"inside": ["> {{message}}"], "at": "{{time}}", "stream": False, "n": 2}
    bot = write_bot(server, url=f"{server.root}/chat?q={{{{message}}}}", body=body)
    manyturn.run("scenarios", agent=bot, data="one.json", settings="multi")
    (call,) = server.calls
    assert (call.body["text"], call.body["inside"], call.query["q"]) == (text, [f"> {text}"], text)
    assert (call.body["at"][:11], call.body["stream"], call.body["n"]) == ("2025-03-03T", False, 2)


@pytest.mark.parametrize("place", ["body", "header", "cookie"])
def test_the_server_may_name_the_session(try_bot, server, shop, place):
    def naming(call):
        sent = call.headers.get("Cookie") if place == "cookie" else call.body.get("session")
        session = (sent or "").removeprefix("sid=") or f"s{len(server.calls)}"
        headers = {"sid": session, "Set-Cookie": f"sid={session}; Path=/"}
        return answer(shop.hear(session, call.body["text"]), headers, sid=session)

    server.mind = naming
    assert means(try_bot(5, session={place: "sid"})) == PERFECT
    assert [len(said) for said in shop.sessions.values()] == [4] * 5


def test_a_session_id_that_never_comes_is_an_error_and_not_forgetting(try_bot, server):
    server.mind = lambda call: answer("Hello.")
    with pytest.raises(manyturn.InputError, match="no session id"):
        try_bot(session={"body": "sid"})


def test_start_end_and_a_login_that_expires(try_bot, server, shop, out):
    tokens, ended = [], []

    def guarded(call):
        if call.path == "/login":
            tokens.append(f"token-number-{len(tokens)}")
            return Raw({"access": tokens[-1]})
        expired = len(tokens) == 1 and len(server.calls) > 8
        if expired or call.headers["Authorization"] != f"Bearer {tokens[-1]}":
            return error(401, f"{call.headers['Authorization']} has expired")
        if call.path == "/start":
            return Raw({"id": len(server.calls)}, 201)
        return shop(call) if call.path == "/chat" else Raw(str(ended.append(call.path)))

    server.mind = guarded
    run = try_bot(
        4,
        headers={"Authorization": "Bearer {{token}}"},
        login={"url": f"{server.root}/login", "form": {"user": "me"}, "token": "access"},
        start={"url": f"{server.root}/start"},
        end={"url": f"{server.root}/end/{{{{session}}}}", "method": "DELETE"},
        session={"body": "id"},
    )
    assert (means(run), len(tokens)) == (PERFECT, 2)
    assert sorted(ended) == sorted(f"/end/{session}" for session in shop.sessions)
    assert b"token-number" not in all_bytes(out)


def sse(*events):
    return (
        "".join(f": ping\r\nevent: m\r\ndata: {json.dumps(event)}\r\n\r\n" for event in events)
        + "data: [DONE]\n\n"
    )


@pytest.mark.parametrize(
    ("stream", "kind", "write"),
    [
        (
            None,
            "text/event-stream",
            lambda text: sse({"begin": 1}, *({"t": letter} for letter in text)),
        ),
        (
            None,
            "application/x-ndjson",
            lambda text: "\n".join(json.dumps({"t": letter}) for letter in text),
        ),
        ("snapshots", "text/plain", lambda text: sse({"t": text[:3]}, {"t": text})),
    ],
)
def test_streamed_replies(try_bot, server, shop, stream, kind, write):
    server.mind = lambda call: Raw(
        write(shop(call).body["answer"]["text"]), headers={"Content-Type": kind}
    )
    (conversation,) = try_bot(1, reply="t", stream=stream).conversations()
    assert conversation["messages"][-1]["content"] == "Order A-1000"


@pytest.mark.parametrize(
    "broken",
    [
        sse({"t": "Ord"}, {"error": "gone"}),
        'data: {"t": "Ord"}\n\ndata: {"t": "e',
        "data: {}\n\nevent: error\ndata: no\n\n",
    ],
)
def test_a_broken_stream_is_never_graded(try_bot, server, broken):
    server.mind = lambda call: Raw(broken)
    assert means(try_bot(1, reply="t", stream="deltas", restarts=0)) == {"multi": None}


def test_a_stream_that_lacks_its_usual_end_is_played_again(try_bot, server, shop):
    def cutting(call):
        whole = sse(*({"t": letter} for letter in shop(call).body["answer"]["text"]))
        return Raw(whole[: whole.index("\r\n\r\n") + 4] if len(server.calls) == 4 else whole)

    server.mind = cutting
    run = try_bot(1, reply="t", stream="deltas")
    assert (means(run), summary(run)["restarts"]) == (PERFECT, 1)


@pytest.mark.parametrize(
    ("response", "score"),
    [(answer(""), 0), (answer(None), 0), (answer("", error="upstream down"), None)],
)
def test_an_empty_reply_is_the_bots_own_failure_and_an_error_is_not(
    try_bot, server, response, score
):
    server.mind = lambda call: response
    assert means(try_bot(1, restarts=0)) == {"multi": score}


def test_a_session_beside_the_history_is_still_sent_no_turn_twice(try_bot, server, shop):
    server.mind = dropping(shop, 0.3)
    assert means(try_bot(5, body=BODY | {"history": "{{messages}}"})) == PERFECT
    assert all(len(set(said)) == len(said) for said in shop.sessions.values())


def test_a_tool_check_is_unscored_if_calls_are_not_read(server, shop):
    data = write_orders(1, every_turn=[{"not_tool": "refund"}])
    run = manyturn.run("scenarios", agent=write_bot(server), data=data)
    assert (set(means(run).values()), server.calls) == ({None}, [])


def test_streamed_fragments_of_a_tool_call_are_joined(try_bot, server):
    parts = ({"name": "find", "arguments": ""}, {"arguments": '{"id"'}, {"arguments": ": 7}"})
    server.mind = lambda call: Raw(
        sse(*({"used": [{"index": 0, "function": part}]} for part in parts))
    )
    (conversation,) = try_bot(1, reply="t", tool_calls="used", stream="deltas").conversations()
    assert conversation["turns"][0]["tool_calls"][0]["arguments"] == '{"id": 7}'


def test_a_cookies_secret_is_hidden_and_a_plain_word_is_not(try_bot, server, out):
    server.mind = lambda call: answer(f"Your order, {call.headers['Cookie'].split(';')[0]}")
    try_bot(1, headers={"Cookie": f"auth={SECRET}; theme=dark", "X-Routing-Key": "order"})
    assert b"Your order, auth=[secret]" in all_bytes(out)


def test_reported_tool_calls_are_stored(try_bot, server):
    server.mind = lambda call: answer("Done.", used=[{"name": "find", "args": {"id": 7}}])
    (conversation,) = try_bot(1, tool_calls="used").conversations()
    assert conversation["messages"][1]["tool_calls"][0]["function"] == {
        "name": "find",
        "arguments": '{"id": 7}',
    }


@pytest.mark.parametrize("header", ["Bearer ${BOT_VALUE}", f"Bearer {SECRET}"])
@pytest.mark.parametrize("status", [200, 400, 401, 500])
def test_a_headers_secret_appears_nowhere(
    try_bot, server, out, monkeypatch, caplog, header, status
):
    monkeypatch.setenv("BOT_VALUE", SECRET)
    server.mind = lambda call: Raw(
        {"answer": {"text": f"You sent {call.headers['Authorization']}"}}, status
    )
    run = try_bot(1, headers={"Authorization": header}, restarts=0)
    assert server.calls[0].headers["Authorization"] == f"Bearer {SECRET}"
    seen = all_bytes(out) + f"{run.stopped}{run.report().to_json()}{caplog.text}".encode()
    assert (b"[secret]" in seen, SECRET.encode() in seen) == (True, False)


@pytest.mark.parametrize(
    ("http", "message"),
    [
        ({"replay": "a"}, r"line \d+: unknown key 'replay'. Did you mean 'reply'"),
        ({"body": {"text": "{{mesage}}"}}, "Did you mean 'message'"),
        ({"body": {"text": "hello"}}, "nothing is sent"),
        ({"reply": "answer..text"}, "not a JMESPath"),
        ({"reply": "text"}, r"no reply at `text` in \{answer: \{text: …\}\}"),
        ({"reply": "answer"}, "must lead to text"),
        ({"headers": {"Key": "${NOT_SET}"}}, "set the environment variable NOT_SET"),
        ({"url": "localhost/chat"}, "must look like http"),
    ],
)
def test_a_mistake_in_the_file_gets_a_cure(try_bot, shop, http, message):
    with pytest.raises(manyturn.InputError, match=message):
        try_bot(**http)


def test_an_old_verdict_is_replayed_only_for_an_unchanged_version(try_bot, shop, server, out):
    try_bot()
    with pytest.raises(manyturn.InputError, match="may have changed"):
        try_bot()
    elsewhere = {"out": out.with_name("versioned")}
    try_bot(2, elsewhere, version="1")
    calls = len(server.calls)
    assert (try_bot(2, elsewhere, version="1").complete, len(server.calls)) == (True, calls)


@pytest.mark.parametrize(
    ("session", "status", "verdicts"),
    [
        (lambda call: call.body["session"], 0, ("It remembered", "did not leak")),
        (lambda call: "shared", 1, ("It remembered", "LEAK")),
        (id, 1, ("did NOT remember", "did not leak")),
    ],
)
def test_check_shows_the_exchange_and_finds_forgetting_and_leaks(
    server, shop, session, status, verdicts
):
    server.mind = lambda call: answer(shop.hear(session(call), call.body["text"]))
    shown = manyturn_command("check", write_bot(server), status=status).stdout
    assert all(text in shown for text in (*verdicts, 'sent  POST /chat {"session"', "read  Order"))


class Threads:
    """A bot whose threads are opened by their first message, and that streams their ids last."""

    def __init__(self, opening_key="t"):
        self.shop, self.opening_key = Shop(), opening_key

    def __call__(self, call):
        opens = call.path == "/open"
        thread = f"t{len(self.shop.sessions)}" if opens else call.body["session"]
        text = self.shop.hear(thread, call.body["text"])
        body = sse({self.opening_key if opens else "t": text}, {"thread": thread})
        return Raw(body, headers={"Content-Type": "text/event-stream"})


def opening(server, **start):
    start = {"url": f"{server.root}/open", "body": {"text": "{{message}}"}, **start}
    return {"start": start, "reply": "t", "session": {"body": "thread"}}


@pytest.mark.parametrize("start", [{}, {"reply": "first"}])
def test_a_start_with_the_message_is_the_first_turn_and_is_never_sent_twice(try_bot, server, start):
    threads = Threads(start.get("reply", "t"))
    server.mind = dropping(threads, 0.2)
    run = try_bot(10, {"settings": "single,multi"}, **opening(server, **start))
    assert means(run) == {"single": 1, "multi": 1}
    assert all(len(set(said)) == len(said) for said in threads.shop.sessions.values())
    assert summary(run)["restarts"] == len(threads.shop.sessions) - 20 > 0
    assert all(
        each["messages"][1]["content"].startswith("Order A-") for each in run.conversations()
    )


def test_a_start_that_only_takes_the_message_as_a_title_still_works(try_bot, server, shop, caplog):
    server.mind = lambda call: shop(call) if call.path == "/chat" else Raw({"thread": "t1"})
    assert means(try_bot(1, **opening(server) | {"reply": "answer.text"})) == PERFECT
    assert len(shop.sessions["t1"]) == 4
    assert "sent as a turn too" in caplog.text


def test_a_bot_that_joins_midway_is_started_with_the_first_message(server):
    server.mind = lambda call: Raw(
        {"t": recall(call.said) if call.path == "/chat" else "Hello.", "thread": "t1"}
    )
    filler = {"user": "My order is A-1.", "kind": "filler", "gold": "Noted."}
    turns = [filler, {"user": "Which?", "expect": [{"contains": "A-1"}]}]
    bot = write_bot(server, body={"messages": "{{messages}}"}, **opening(server))
    assert means(play({"turns": turns}, agent=bot, settings="multi")) == PERFECT
    assert server.calls[0].body == {"text": filler["user"]}
