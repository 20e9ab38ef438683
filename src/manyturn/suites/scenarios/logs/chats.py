"""A chat as a log's messages, and the same chat as turns."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from manyturn.core.case import Logged
from manyturn.core.messages import Tool, ToolCall, make_reply
from manyturn.core.transcript import Round, Turn
from manyturn.files.shapes import Origin
from manyturn.files.streams import LeftOut
from manyturn.suites.scenarios.logs.fields import as_text, decoded
from manyturn.suites.scenarios.logs.masking import Mask
from manyturn.suites.scenarios.logs.messages import LoggedMessage
from manyturn.suites.scenarios.logs.ratings import lowest

UNNAMED_AGENT = "logs"
_ERROR = re.compile(
    r'\s*((\w+ )?\w*(error|exception)\s*:|\{\s*"error"\s*:\s*(true|"[^"]|\{\s*"))', re.I
)


class Excerpt(Struct, kw_only=True):
    """Some or all of one chat's messages: those of a row, a model call, a trace or a whole chat."""

    origin: Origin
    messages: list[LoggedMessage]
    name: str = ""
    """The id of the chat, if the log gives one."""
    agent: str = ""
    rating: str | None = None
    metadata: dict[str, Any] = {}
    tools: list[Tool] = []
    order: float | None = None
    """Its index in the chat, or for a model call, its time."""
    asked: int | None = None
    """For a model call, how many of the messages are its input, not counting system messages."""
    id: str = ""
    follows: str = ""
    """The `id` of an earlier call. This one's input then holds only what is new."""
    is_turn: bool = False
    """It is a whole trace. If its input equals the last one's, the user repeated a message."""

    def system(self) -> str:
        texts = (each.text for each in self.messages if each.role == "system" and each.text)
        return "\n\n".join(dict.fromkeys(texts))

    def spoken(self) -> list[LoggedMessage]:
        return [message for message in self.messages if message.role != "system"]


def combined(parts: Sequence[Excerpt], messages: list[LoggedMessage]) -> Excerpt:
    """One excerpt with these messages. Where the parts differ in anything else, the first wins."""
    return replace(
        parts[0],
        messages=messages,
        agent=next(filter(None, (part.agent for part in parts)), ""),
        rating=lowest(*(part.rating for part in parts)),
        metadata={key: value for part in parts[::-1] for key, value in part.metadata.items()},
        tools=list({tool.name: tool for part in parts for tool in part.tools}.values()),
    )


class Log(NamedTuple):
    """A chat that is ready to grade."""

    about: Logged
    agent: str
    system: str
    turns: list[Turn]
    metadata: dict[str, Any]
    tools: list[Tool]

    def masked(self) -> "Log":
        mask = Mask()
        turns = list(map(mask.turn, self.turns))
        texts = {
            key: mask.text(getattr(self.about, key)) for key in ("id", "greeting", "unanswered")
        }
        agent, system = mask.text(self.agent), mask.text(self.system)
        tools = [replace(tool, description=mask.text(tool.description)) for tool in self.tools]
        about = replace(self.about, **texts)
        return Log(about, agent, system, turns, mask.value(self.metadata), tools)

    def without_reasoning(self) -> "Log":
        """The log with marked reasoning, as in `<think>`, moved out of its replies."""
        return self._replace(turns=list(map(without_reasoning, self.turns)))


def without_reasoning(turn: Turn) -> Turn:
    rounds = [
        Round(reply.reasoning, reply.text, response.tool_calls)
        for response in turn.all_rounds()
        for reply in [make_reply(response.text, response.reasoning)]
    ]
    flags = make_reply(turn.reply, tool_calls=turn.tool_calls).flags
    return replace(turn.with_rounds(rounds), flags=flags)


def to_log(
    chat: Excerpt, shares: Mapping[str, float], counts: Counter[str], left_out: LeftOut
) -> Log:
    """Messages in a row from one side are joined. `shares` has each written rating in 0–1."""
    messages = _with_results(chat.spoken(), counts, left_out)
    _count(messages, counts, left_out)
    before_any_reply = itertools.takewhile(lambda each: each.role != "assistant", chat.messages)
    systems = {each.text for each in chat.messages if each.role == "system"}
    moved = systems - {each.text for each in before_any_reply}
    reason = "a later system message is joined to the opening one."
    left_out.add("system message's position", reason, len(moved))
    runs = [list(run) for _, run in itertools.groupby(messages, lambda each: each.role)]
    greeting = runs.pop(0) if runs and runs[0][0].role == "assistant" else []
    unanswered = runs.pop() if len(runs) % 2 else []
    early = sum(len(message.calls) for message in greeting)
    left_out.add("tool call", "it came before the user spoke.", early)
    start = next((each.time for each in messages if each.time is not None), None)

    def share(written: str | None) -> float | None:
        if written and written not in shares:
            left_out.add("rating", "its field fits no usual scale, such as 1 to 5.")
        return shares.get(written or "")

    turns = []
    for asked, answered in zip(runs[::2], runs[1::2], strict=True):
        given = (share(message.rating) for message in asked + answered)
        rating = min((each for each in given if each is not None), default=None)
        turn = _turn(asked, answered, start)
        turns.append(turn if rating is None else replace(turn, notes={"rating": rating}))
    stray = sum(bool(message.rating) for message in greeting + unanswered)
    left_out.add("rating", "it is on no reply to the user.", stray)
    counts.update({"conversation": 1, "turn": len(turns)})
    about = Logged(
        id=chat.name,
        started=None if start is None else datetime.fromtimestamp(start, UTC).isoformat(),
        rating=share(chat.rating),
        greeting=_joined(greeting),
        unanswered=_joined(unanswered),
    )
    return Log(about, chat.agent or UNNAMED_AGENT, chat.system(), turns, chat.metadata, chat.tools)


def _count(messages: Sequence[LoggedMessage], counts: Counter[str], left_out: LeftOut) -> None:
    for message in messages:
        text = message.text
        for kind in message.omitted:
            left_out.add("part", f"it is no text, and [{kind[:40]}] stands in its place.")
            text = text.replace(f"[{kind}]", "") if message.role == "assistant" else text
        if text.strip() and not message.continues:
            counts["user message" if message.role == "user" else "assistant text"] += 1
        for call in message.calls:
            counts["tool call"] += 1
            counts["tool result"] += call.result is not None


def _turn(asked: list[LoggedMessage], answered: list[LoggedMessage], start: float | None) -> Turn:
    calls = tuple(call for message in answered for call in message.calls)
    reply = make_reply(_joined(answered), strip_reasoning=False, tool_calls=calls)
    sent, came = asked[-1].time, answered[-1].time
    turn = Turn(
        user=_joined(asked) or "[empty]",
        reply="",
        flags=reply.flags,
        time=0.0 if sent is None or start is None else max(0.0, round(sent - start, 3)),
        latency=0.0 if sent is None or came is None else max(0.0, round(came - sent, 3)),
    )
    if calls:
        return turn.with_rounds(
            [Round(said.reasoning, said.text, tuple(said.calls)) for said in answered]
        )
    reasoning = "\n\n".join(filter(None, (message.reasoning for message in answered)))
    return turn.with_rounds([Round(reasoning, reply.text)])


def _with_results(
    messages: Sequence[LoggedMessage], counts: Counter[str], left_out: LeftOut
) -> list[LoggedMessage]:
    """The messages of both sides, with each result in its call: by id, or else in order."""
    calls = [call for message in messages for call in message.calls]
    # These hold indices into `calls`. The first two lose a call once it has its result.
    by_id: dict[str, list[int]] = {}
    latest: list[int] = []
    marked_failed: dict[int, bool | None] = {}
    places = itertools.count()
    for is_result, run in itertools.groupby(messages, lambda message: message.role == "tool"):
        if not is_result:
            for message in run:
                own = [next(places) for _ in message.calls]
                latest = own if own or message.role == "user" else latest
                for at in own[::-1]:
                    by_id.setdefault(calls[at].id, []).append(at)
            continue
        results = _each_result(list(run), len(latest))
        # Those that name a call go first, so that the others cannot take its place.
        for result in sorted(results, key=lambda each: not (each.id and each.id in by_id)):
            if found := by_id[result.id][-1:] if result.id and result.id in by_id else latest:
                at = found[0]
                calls[at] = replace(calls[at], result=result.text)
                marked_failed[at] = result.failed
                by_id[calls[at].id].remove(at)
                latest = [other for other in latest if other != at]
            else:
                counts["tool result"] += 1
                left_out.add("tool result", "it answers no call.")
    ready = (_finished(call, at + 1, marked_failed.get(at)) for at, call in enumerate(calls))
    for message in messages:
        message.calls = [next(ready) for _ in message.calls]
    return [message for message in messages if message.role != "tool"]


def _finished(call: ToolCall, number: int, marked: bool | None) -> ToolCall:
    """The call with an id, which providers want. An unmarked result is judged by how it opens."""
    failed = bool(_ERROR.match(call.result or "")) if marked is None else marked
    return replace(call, id=call.id or f"call_{number}", failed=call.failed or failed)


def _each_result(results: list[LoggedMessage], calls: int) -> list[LoggedMessage]:
    """One message with no id may list the results of several calls."""
    if calls > 1 and len(results) == 1 and not results[0].id:
        listed = decoded(results[0].text)
        if isinstance(listed, list) and len(listed) == calls:
            return [replace(results[0], text=as_text(item)) for item in listed]
    return results


def _joined(messages: Sequence[LoggedMessage]) -> str:
    return "\n\n".join(message.text for message in messages if message.text.strip())
