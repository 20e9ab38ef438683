import pytest

from support.minds import solver, sum_record
from support.runs import summary
from support.server import Raw, completion, error

RIGHT = "The answer is " + sum_record(0)["answer"].split()[-1]
OVERFLOWED = (0, ["overflow"])
PARTS = [
    {"type": "thinking", "thinking": [{"type": "text", "text": RIGHT}]},
    {"type": "text", "text": "Unsure."},
]


def outcome(conversation):
    (score,) = conversation["scores"]
    return score["value"], score["flags"]


@pytest.mark.parametrize(
    "answer",
    [
        completion("Unsure.", reasoning=RIGHT),
        completion("Unsure.", reasoning_content=RIGHT),
        completion(f"<think>{RIGHT}</think>\nUnsure.", reasoning_content=RIGHT),
        completion(f"{RIGHT}\n</think>\n\nUnsure."),
        completion(f"Unsure.\n<think>{RIGHT}"),
        completion(PARTS),
    ],
)
def test_reasoning_reaches_neither_the_grader_nor_the_history(play, server, answer):
    server.mind = lambda call: answer
    (conversation,) = play(limit=1, settings="sharded").conversations()
    assert conversation["score"] == 0
    assert server.calls[-1].messages[2] == {"role": "assistant", "content": "Unsure."}


def test_a_tag_that_is_only_mentioned_hides_nothing(once, server):
    server.mind = lambda call: f"I will not use a <think> tag. {RIGHT}"
    assert once()["score"] == 1


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (completion(RIGHT, "length"), (1, ["truncated"])),
        (error(400, "No such tool", code="tool_use_failed"), (0, ["bad-tool-call"])),
        (Raw({"choices": [{"finish_reason": "content_filter: PROHIBITED"}]}), (0, ["refused"])),
        (error(400, "Trying to keep the first 5 tokens when context the overflows"), OVERFLOWED),
        (error(400, "The tokens to keep are greater than the context length"), OVERFLOWED),
        (error(400, "This model's maximum prompt length is 131072"), OVERFLOWED),
        (completion(None), (0, ["empty"])),
        (completion(RIGHT, "some_new_reason"), (1, [])),
        (completion(RIGHT + " \ud83d"), (1, [])),
        (completion(None, refusal="I cannot help."), (0, ["refused"])),
        (Raw({"choices": [{"finish_reason": "content_filter"}]}), (0, ["refused"])),
        (error(400, "Filtered", code="content_filter"), (0, ["refused"])),
        (error(400, "Flagged", code="invalid_prompt"), (0, ["refused"])),
        (error(403, "This model requires moderation"), (0, ["refused"])),
        (error(400, "Too long", code="context_length_exceeded"), (0, ["overflow"])),
        (error(400, "prompt is too long: 210000 tokens"), (0, ["overflow"])),
        (error(500, "Too long", type="exceed_context_size_error"), (0, ["overflow"])),
        (
            Raw({"object": "error", "message": "maximum context length is 8"}, 400),
            (0, ["overflow"]),
        ),
        (
            Raw([{"error": {"message": "exceeds the maximum number of tokens allowed"}}], 400),
            (0, ["overflow"]),
        ),
        (error(200, "This endpoint's maximum context length is 8", code=400), (0, ["overflow"])),
    ],
)
def test_the_agents_own_failures_are_graded_and_flagged(once, server, answer, expected):
    server.mind = lambda call: answer
    assert outcome(once()) == expected
    assert len(server.calls) == 1


def test_overflow_ends_the_conversation_with_a_zero(play, server):
    overflow = error(400, "Too long", code="context_length_exceeded")
    server.mind = lambda call: overflow if len(call.said) == 2 else solver(call)
    run = play(limit=1, settings="sharded")
    assert outcome(*run.conversations()) == (0, ["overflow"])
    assert len(server.calls) == 2
    assert "overflowed" in summary(run)["warnings"][0]


def test_an_empty_reply_is_stored_empty_and_sent_on_as_a_placeholder(play, server):
    server.mind = lambda call: "" if len(call.said) == 1 else solver(call)
    (conversation,) = play(limit=1, settings="sharded").conversations()
    assert conversation["messages"][2]["content"] == ""
    assert server.calls[-1].messages[2]["content"] == "(no reply)"
    assert conversation["score"] == 1


def test_a_server_that_drops_history_is_named(play, server):
    def capped(call):
        usage = {"prompt_tokens": min(60, 20 * len(call.said)), "completion_tokens": 5}
        return completion(solver(call), usage=usage)

    server.mind = capped
    report = summary(play())
    assert [row["flags"] for row in report["rows"]] == [{}, {}, {"history-dropped": 6}]
    assert "dropped history" in report["warnings"][0]


def test_truncation_is_counted_beside_the_score(play, server):
    server.mind = lambda call: completion(solver(call), "length" if len(call.said) > 2 else "stop")
    report = summary(play())
    assert [row["truncated"] for row in report["rows"]] == [0, 0, 6]
    assert report["spending"][0]["truncated"] == 12
