"""Makes the spans of one trace into messages. A trace is usually one turn."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import asdict, replace

from manyturn.core.messages import ToolCall
from manyturn.core.table import group_by
from manyturn.suites.scenarios.logs.chats import Excerpt
from manyturn.suites.scenarios.logs.fields import Fields, as_text, decoded, dig
from manyturn.suites.scenarios.logs.histories import SIDE_CALL, Thread, as_chat, threads_of
from manyturn.suites.scenarios.logs.messages import LoggedMessage, MessageReader, read_tools
from manyturn.suites.scenarios.logs.spans import Span

_NO_CONTENT = (
    "it holds no messages. Content capture was off, or the content is redacted. For "
    "OpenTelemetry, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, and export logs too."
)


def read_call(
    reader: MessageReader, call: Excerpt, sent: Any, got: Any, end: float | None
) -> Excerpt:
    """Adds a model call's input and output to `call`, whose `order` is when it began."""
    asked, answer = (
        call.messages + reader.from_value(sent, "user"),
        reader.from_value(got, "assistant"),
    )
    roles = [message.role for message in answer]
    if "user" in roles:  # A graph gives back its whole state.
        last = len(roles) - roles[::-1].index("user")
        system = [message for message in asked if message.role == "system"]
        asked, answer = system + answer[:last], answer[last:]
    for messages, time in ((asked, call.order), (answer, end or call.order)):
        for message in messages:
            message.time = time if message.time is None else message.time
    spoken = sum(message.role != "system" for message in asked)
    return replace(call, messages=asked + answer, asked=spoken)


class TraceReader:
    def __init__(self, fields: Fields, reader: MessageReader) -> None:
        self._fields, self._reader, self._left_out = fields, reader, fields.left_out

    def turns(self, parts: Sequence[Span]) -> Iterator[Excerpt]:
        """The trace's messages, as one excerpt for each conversation that it names."""
        spans = [_whole(own) for own in group_by(parts, lambda span: span.id).values()]
        spans.sort(key=lambda span: span.start or 0)
        by_id = {span.id: span for span in spans}
        above = {span.id: _ancestors(span, by_id) for span in spans}
        named = next(filter(None, (span.conversation for span in spans)), "")

        def conversation(span: Span) -> str:
            names = (outer.conversation for outer in (span, *above[span.id]))
            return next(filter(None, names), named)

        found = False
        for name, own in group_by(spans, conversation).items():
            if turn := self._turn(own, above):
                found = True
                yield replace(turn, name=name, is_turn=True)
        self._left_out.add("trace", _NO_CONTENT, not found)

    def _turn(self, spans: list[Span], above: dict[str, list[Span]]) -> Excerpt | None:
        """The spans' messages. `above` has each span's ancestors, nearest first."""
        models = [(span, self._call(span)) for span in spans if span.kind == "model"]
        models = [(span, call) for span, call in models if call.spoken()]
        in_tool = {
            span.id for span in spans if any(outer.kind == "tool" for outer in above[span.id])
        }
        if own := [(span, call) for span, call in models if span.id not in in_tool]:
            self._left_out.add("model call", SIDE_CALL, len(models) - len(own))
            models = own
        # A model's span that encloses another only repeats that call.
        outer = {parent.id for span, _ in models for parent in above[span.id]}
        depth = {id(call): len(above[span.id]) for span, call in models}
        calls = [call for span, call in models if span.id not in outer]
        others = (span for span in spans if not span.kind and span.input)
        top = min(others, key=lambda span: len(above[span.id]), default=None)
        root = self._call(top) if top else None
        root = root if root and root.spoken() else None
        if not (threads := threads_of(calls or ([root] if root else []), apart=True)):
            return None
        main = max(
            threads, key=lambda thread: _rank(thread, root, depth.get(id(thread.calls[0]), 0))
        )
        turn = as_chat(threads, main, self._left_out)
        tools = [span for span in spans if span.kind == "tool" and span.id not in in_tool]
        self._add_results(turn, tools)
        if root and turn.messages[-1].role != "assistant" and root.messages[-1].role == "assistant":
            turn.messages.append(root.messages[-1])
        if replies := [said for said in turn.spoken()[turn.asked :] if said.role == "assistant"]:
            replies[-1].id = spans[0].trace
        for span in sorted(spans, key=lambda span: -len(above[span.id])):
            if span.kind == "model" or span is top or not above[span.id]:
                turn.metadata |= self._fields.metadata(span.metadata)
        return turn

    def _call(self, span: Span) -> Excerpt:
        written = decoded(span.system) or dig(span.output, "instructions")
        system = self._reader.system(self._fields.record({"system": written}))
        call = Excerpt(
            origin=span.origin,
            messages=system,
            agent=span.model,
            tools=read_tools(span.tools),
            order=span.start,
            id=as_text(dig(span.output, "id")),
            follows=as_text(dig(span.output, "previous_response_id")),
        )
        sent = span.input if span.kind == "model" else decoded(span.input)
        got = span.output if span.kind == "model" else decoded(span.output)
        return read_call(self._reader, call, sent, got, span.end)

    def _add_results(self, turn: Excerpt, spans: Sequence[Span]) -> None:
        """Gives the calls the results in the tools' own spans. With no calls, it adds those too."""
        new = turn.spoken()[turn.asked :]
        places = [(message.calls, at) for message in new for at in range(len(message.calls))]
        reported = bool(places)
        for span in spans:
            by_id = ((own, at) for own, at in places if span.call_id and own[at].id == span.call_id)
            by_name = ((own, at) for own, at in places if own[at].name == span.name)
            result = self._result(span)
            if place := next(by_id, None) or next(by_name, None):
                places = [other for other in places if other is not place]
                calls, at = place
                calls[at] = replace(calls[at], result=result, failed=bool(span.error))
            elif reported:
                self._left_out.add("tool's span", "no model in the chat itself called it.")
            elif not span.name:
                self._left_out.add("tool's span", "it does not name its tool.")
            else:
                given = decoded(span.input) or {}
                arguments = as_text(given if isinstance(given, dict) else {"input": given})
                call = ToolCall(span.name, arguments, result, span.call_id, failed=bool(span.error))
                end = len(turn.messages) - bool(new and new[-1].role == "assistant")
                turn.messages.insert(end, LoggedMessage("assistant", calls=[call], time=span.start))

    def _result(self, span: Span) -> str | None:
        output = span.output
        if isinstance(output, dict) and output.keys() == {"output"}:
            output = output["output"]
        if self._reader.is_message(message := decoded(output)):
            output = "".join(each.text for each in self._reader.from_item(message))
        return (span.error or None) if output is None else as_text(output)


def _whole(parts: Sequence[Span]) -> Span:
    """One span from its parts: its events, or the records that opened and closed it."""
    if len(parts) == 1:
        return parts[0]
    own = [part for part in parts if not part.event] or parts[:1]
    span = replace(own[0], **{k: v for part in own[::-1] for k, v in asdict(part).items() if v})
    if events := [part for part in parts if part.event]:
        sent = [message for event in events for message in event.input or ()]
        got = [message for event in events for message in event.output or ()]
        span = replace(span, kind="model", input=sent or span.input, output=got or span.output)
    return span


def _ancestors(span: Span, by_id: dict[str, Span]) -> list[Span]:
    found: list[Span] = []
    while (parent := by_id.get(span.parent)) and span.parent and len(found) < 64:
        found.append(span := parent)
    return found


def _rank(thread: Thread, root: Excerpt | None, depth: int) -> tuple[int, ...]:
    """Highest for the thread that the user saw: it has the trace's own question and answer."""
    said = {(message.role, message.text.strip()) for message in thread.messages}
    of_root = root.spoken() if root else []
    shared = sum((message.role, message.text.strip()) in said for message in of_root)
    answers = bool(root and thread.messages[-1].text == root.messages[-1].text)
    return shared + answers, len(thread.users()), -depth, len(thread.messages)
