"""What is read as a bot's reply, from responses and streams of each usual shape."""

import json
import random

import pytest

import manyturn

from support.bots import answer
from support.runs import all_bytes, means
from support.server import Raw

SSE = "text/event-stream"
SHIPPED = "It shipped."


def stream(*events):
    """An event is its data, or a pair of its name and data. Data that is not text goes as JSON."""
    pairs = (event if isinstance(event, tuple) else ("", event) for event in events)
    return "".join(
        f"event: {name}\n" * bool(name)
        + f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n"
        for name, data in pairs
    )


@pytest.fixture
def read(try_bot, server):
    """The last reply of a bot that always sends this body, or None if it is unscored."""

    def last_reply(body, kind=SSE, reply="@", **http):
        server.mind = lambda call: Raw(body, headers={"Content-Type": kind})
        (conversation,) = try_bot(1, reply=reply, restarts=0, **http).conversations()
        return None if conversation["score"] is None else conversation["messages"][-1]["content"]

    return last_reply


@pytest.mark.parametrize(
    ("body", "http"),
    [
        (stream('"It"', '" shipped."', '"[DONE]"'), {}),
        (stream({"thread": 7}, '"It"', '" shipped."'), {}),
        (stream(("status", "Searching"), ("token", SHIPPED), ("end", "done")), {}),
        (stream(("metadata", {"run": 1}), ("data", '"It"'), ("data", '" shipped."')), {}),
        (stream(("start", "ok"), ("m", "It"), ("m", " shipped.")), {}),
        (stream(("delta", "It"), ("delta", " shipped."), ("message", SHIPPED)), {}),
        (stream(("progress", "[1/2]"), ("final", SHIPPED)), {}),
        (stream(("a", "It"), ("token", "x"), ("status", " shipped.")), {"events": ["a", "status"]}),
        (
            stream(
                {"type": "reasoning-delta", "delta": "Hmm."},
                {"type": "tool-output-error", "errorText": "The first look-up failed."},
                {"type": "text-delta", "delta": SHIPPED},
                {"type": "finish"},
            ),
            {"reply": "delta"},
        ),
        (
            stream(
                {"event": "agent_thought", "answer": "Hmm."},
                ("status", "[1/2] Searching"),
                {"event": "agent_message", "answer": SHIPPED},
                {"event": "message_end", "answer": SHIPPED, "error": None},
            ),
            {"reply": "answer"},
        ),
        (
            stream({"part": {"type": "thinking", "t": "Hmm."}}, {"part": {"t": SHIPPED}}),
            {"reply": "part.t"},
        ),
        (
            stream({"t": "It"}, ("done", {"t": SHIPPED}), ("status", {"t": "Idle"})),
            {"reply": "t", "stream": "snapshots"},
        ),
    ],
)
def test_only_reply_text_is_joined(read, caplog, body, http):
    assert read(body, **http) == SHIPPED
    assert "events" not in caplog.text


@pytest.mark.parametrize(
    "failure",
    [
        ("error", "Upstream failed"),
        {"type": "error", "errorText": "Upstream failed"},
        {"event": "error", "message": "Upstream failed"},
        {"type": "RUN_ERROR", "message": "Upstream failed"},
        {"type": "response.failed"},
        {"type": "finish", "finishReason": "error"},
        {"type": "status", "status": "error"},
        {"errors": [{"message": "Upstream failed"}]},
        {"choices": [{"finish_reason": "error"}]},
        "[ERROR] Upstream failed",
    ],
)
@pytest.mark.parametrize("path", ["@", "t"])
def test_an_error_event_is_a_fault_and_not_a_reply(read, failure, path):
    assert read(stream("It" if path == "@" else {"t": "It"}, failure), reply=path) is None


def test_an_error_is_seen_within_a_chosen_event(read):
    body = stream(("message", {"t": "It"}), ("message", {"type": "error", "t": "Failed"}))
    assert read(body, reply="t", events="message") is None


@pytest.mark.parametrize("body", ['{"total": 12}', "12.50", '"Yes"', "null", '{"error": "none"}'])
@pytest.mark.parametrize("http", [{}, {"stream": "deltas"}])
def test_plain_text_is_never_parsed(read, body, http):
    assert read(body, "text/plain", **http) == body


@pytest.mark.parametrize(("body", "text"), [('"Yes"', "Yes"), ("12.50", "12.50")])
def test_json_that_is_the_whole_reply_is_decoded(read, body, text):
    assert read(body, "application/json") == text


@pytest.mark.parametrize("seed", range(12))
def test_any_text_survives_being_split_into_events(read, seed):
    draws = random.Random(seed)
    words = ['"', '"a"', " ", "12", "null", "{", "}", "[", "é", "\n", "\\n", "data:", "\u2028"]
    tokens = ["x", *draws.choices(words, k=20)]
    events = []
    for token in tokens:
        data = json.dumps(token) if seed % 2 else token.replace("\n", "\ndata: ")
        events += [("token", data), *[("status", "busy")] * draws.randrange(2)]
    assert read(stream(*events)) == "".join(tokens)


def test_text_that_may_be_reply_is_not_dropped_in_silence(read, caplog):
    assert read(stream(("token", SHIPPED), ("bubble", "Anything else?"))) == SHIPPED
    assert "events of type 'bubble'" in caplog.text


@pytest.mark.parametrize(
    ("body", "http", "message"),
    [
        (stream(("token", "Hi")), {"events": "tokn"}, r"line \d+: No event holds.*: token"),
        (stream(("tool_reply", "Hi")), {}, "under `events`"),
        (stream({"t": "It"}, {"t": " shipped."}), {}, "must lead to text"),
    ],
)
def test_a_stream_that_would_be_misread_gets_a_cure(read, body, http, message):
    with pytest.raises(manyturn.InputError, match=message):
        read(body, **http)


@pytest.mark.parametrize(
    ("last", "score"), [(stream(("status", "Hmm"), ("end", "")), 0), (stream("Order A-1000"), None)]
)
def test_a_whole_stream_with_no_text_is_empty_and_one_with_no_end_is_cut(
    try_bot, server, last, score
):
    usual = stream("Hello.", ("end", ""))
    server.mind = lambda call: Raw(last if len(server.calls) == 4 else usual)
    assert means(try_bot(1, reply="@", stream="deltas", restarts=0)) == {"multi": score}


@pytest.mark.parametrize(("strip", "score"), [(False, 1), (True, 0)])
def test_leaked_reasoning_is_graded_unless_the_file_strips_it(try_bot, server, out, strip, score):
    server.mind = lambda call: answer("<think>It is A-1000.</think>I cannot say.")
    assert means(try_bot(1, strip_reasoning=strip, version="1")) == {"multi": score}
    assert b"It is A-1000." in all_bytes(out)
    with pytest.raises(manyturn.InputError, match="strip_reasoning"):
        try_bot(1, strip_reasoning=not strip, version="1")
