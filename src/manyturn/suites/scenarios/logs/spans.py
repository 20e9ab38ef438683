"""The records of tracing tools as spans: OpenTelemetry, OpenInference, Langfuse and LangSmith."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct, field

from manyturn.files.shapes import Origin, normalise_key
from manyturn.suites.scenarios.logs.fields import (
    as_text,
    decoded,
    dig,
    objects,
    pick,
    read_time,
    snake,
)

_Raw = dict[str, Any]


class Span(Struct, kw_only=True):
    """One step of a trace. Several with one id are parts of the same step."""

    origin: Origin = field(default_factory=Origin)
    trace: str
    id: str
    parent: str = ""
    kind: str = ""
    """`model`, `tool`, or nothing for any other step."""
    name: str = ""
    start: float | None = None
    end: float | None = None
    conversation: str = ""
    input: Any = None
    output: Any = None
    system: Any = None
    tools: Any = None
    model: str = ""
    call_id: str = ""
    error: str = ""
    metadata: _Raw = {}
    event: bool = False
    """It is one message of its span, from a log record."""


class Feedback(NamedTuple):
    """A rating or score that is kept apart from what it is about."""

    about: str
    """The id of a trace, a message or a chat."""
    name: str
    value: Any
    automatic: bool = False
    message: str = ""
    """An id that may be of one message in that chat."""


# Where each tool keeps each field of a `Span`, best first. A slash leads into an object.
_LANGFUSE = {
    "trace": "trace_id id",
    "parent": "parent_observation_id",
    "kind": "type",
    "start": "start_time timestamp",
    "conversation": "session_id",
    "model": "model provided_model_name",
    "tools": "input/tools",
    "metadata": "user_id environment release version tags trace_name metadata",
}
_LANGSMITH = {
    "trace": "trace_id parent_run_id id",
    "parent": "parent_run_id",
    "kind": "run_type",
    "conversation": " ".join(
        f"{holder}/{key}_id"
        for holder in ("extra/metadata", "metadata")
        for key in ("thread", "session", "conversation")
    ),
    "input": "inputs",
    "output": "outputs",
    "model": "extra/metadata/ls_model_name extra/invocation_params/model inputs/model",
    "tools": "extra/invocation_params/tools inputs/tools",
    "call_id": "extra/tool_call_id outputs/output/tool_call_id",
    "metadata": "tags extra/metadata metadata",
}
_OPENTELEMETRY = {
    "trace": "trace_id context/trace_id context.trace_id",
    "id": "span_id context/span_id context.span_id",
    "parent": "parent_span_id parent_id",
    "kind": "openinference.span.kind span_kind gen_ai.operation.name llm.request.type "
    "traceloop.span.kind",
    "name": "gen_ai.tool.name tool.name traceloop.entity.name name",
    "start": "start_time_unix_nano start_time time_unix_nano observed_time_unix_nano",
    "end": "end_time_unix_nano end_time",
    "conversation": "gen_ai.conversation.id session.id langfuse.session.id "
    "traceloop.association.properties.session_id metadata/thread_id metadata/session_id",
    "input": "gen_ai.input.messages llm.input_messages gen_ai.prompt gen_ai.tool.call.arguments "
    "input.value traceloop.entity.input",
    "output": "gen_ai.output.messages llm.output_messages gen_ai.completion "
    "gen_ai.tool.call.result output.value traceloop.entity.output",
    "system": "gen_ai.system_instructions",
    "tools": "gen_ai.tool.definitions llm.tools llm.request.functions",
    "model": "gen_ai.request.model llm.model_name gen_ai.response.model",
    "call_id": "gen_ai.tool.call.id tool_call.id tool.id",
    "error": "error.type",
    "metadata": "user.id service.name service.version deployment.environment.name tag.tags "
    "gen_ai.agent.name metadata",
}
_USUAL = {"start": "start_time", "end": "end_time"}
_MODEL_KINDS = ("llm", "generation", "chat", "text_completion", "generate_content", "completion")
_KINDS = dict.fromkeys(_MODEL_KINDS, "model") | dict.fromkeys(("tool", "execute_tool"), "tool")
_ENVELOPES = ("message", "tool_call", "message_content", "tool", "json_schema", "annotation")
_STANDARD = tuple(
    "gen_ai. llm. input. output. openinference. traceloop. telemetry. server. http. url. tool. "
    "annotations. event. code. process. thread. graph. openai. error. service. otel.".split()
)
_LISTS = (
    *("llm.input_messages", "llm.output_messages", "gen_ai.prompt", "gen_ai.completion"),
    *("llm.tools", "llm.request.functions", "annotations"),
)
_COLUMN = "attributes."
"""A flat export has this before the name of each attribute."""
_REDACTED = "__REDACTED__"
_CONTENT = "gen_ai.event.content"


def traced(raw: _Raw) -> Iterator[Span | Feedback] | None:
    """What a tracing tool's record holds, or None if it is no such record."""
    keyed = snake(raw)
    keys = keyed.keys()
    if keys & {"resource_spans", "resource_logs", "batches"}:
        return _otlp(keyed)
    if "run_type" in keys:
        return _langsmith(keyed)
    if "observations" in keys and keys & {"trace", "session_id", "project_id", "html_path"}:
        return _langfuse_download(keyed)
    if keys & {"span_id", "context.span_id"} or dig(keyed, "context", "span_id"):
        return _opentelemetry(keyed, {}) if any("attributes" in key for key in keys) else None
    if {"trace_id", "type", "start_time"} <= keys or {"project_id", "bookmarked"} <= keys:
        return iter([_langfuse(keyed)])
    rated = keys & {"trace_id", "run_id", "session_id"} and keys & {"value", "score"}
    if rated and keys & {"name", "key"} and not keys & {"role", "from", "input", "content"}:
        return iter([_score(keyed)])
    return None


def _span(raw: _Raw, layout: dict[str, str]) -> Span:
    def found(name: str) -> Iterator[tuple[str, Any]]:
        for path in layout.get(name, _USUAL.get(name, name)).split():
            value = dig(raw, *path.split("/")) if "/" in path else raw.get(path)
            if value not in (None, "", [], {}, _REDACTED):
                yield path.rpartition("/")[2], value

    def best(name: str) -> Any:
        return next((value for _, value in found(name)), None)

    texts = ("trace", "id", "parent", "name", "conversation", "model", "call_id", "error")
    values: _Raw = {name: as_text(best(name)) for name in texts}
    values |= {name: best(name) for name in ("input", "output", "system", "tools")}
    values |= {name: read_time(best(name)) for name in ("start", "end")}
    kind = _KINDS.get(str(best("kind")).lower(), "")
    return Span(**values, kind=kind, metadata=dict(found("metadata")))


def _score(raw: _Raw) -> Feedback:
    about = as_text(pick(raw, "trace_id", "run_id", "session_id"))
    label = ("string_value",) if raw.get("data_type") == "CATEGORICAL" else ()
    value = pick(raw, *label, "score", "value")
    return Feedback(about, as_text(pick(raw, "name", "key")), value, raw.get("source") == "EVAL")


def _langfuse(raw: _Raw) -> Span:
    span = _span(raw, _LANGFUSE)
    if raw.get("level") == "ERROR":
        span.error = as_text(raw.get("status_message")) or "Error"
    if isinstance(own := decoded(span.metadata.get("metadata")), dict):  # The SDK adds to it.
        added = ("attributes", "resourceAttributes", "scope")
        span.metadata["metadata"] = {key: own[key] for key in own if key not in added}
    return span


def _langfuse_download(raw: _Raw) -> Iterator[Span | Feedback]:
    (trace,) = objects(raw.get("trace")) or [raw]
    yield (root := _langfuse(trace))
    for observation in objects(raw["observations"]) or objects(trace.get("observations")):
        span = _langfuse({"trace_id": root.trace} | observation)
        span.parent = span.parent or root.id
        yield span
    for score in objects(raw.get("scores") or trace.get("scores")):
        yield _score({"trace_id": root.trace} | score)


def _langsmith(raw: _Raw) -> Iterator[Span | Feedback]:
    span = _span(raw, _LANGSMITH)
    if isinstance(own := decoded(span.metadata.get("metadata")), dict):
        added = ("ls_", "langgraph_", "langsmith_", "langchain_", "checkpoint_")
        span.metadata["metadata"] = {k: own[k] for k in own if not k.lower().startswith(added)}
    yield span
    for name, stats in (decoded(raw.get("feedback_stats")) or {}).items():
        labels = dig(stats, "values") or [None]
        average = dig(stats, "avg")
        yield Feedback(span.trace, name, next(iter(labels)) if average is None else average)
    for child in objects(raw.get("child_runs")):
        yield from _langsmith({"trace_id": span.trace, "parent_run_id": span.id} | child)


def _otlp(raw: _Raw) -> Iterator[Span | Feedback]:
    scopes = "scope_spans instrumentation_library_spans scope_logs instrumentation_library_logs"
    for key in ("resource_spans", "batches", "resource_logs"):
        for batch in objects(raw.get(key)):
            resource = _attributes(dig(batch, "resource", "attributes"))
            for scope in objects(pick(batch, *scopes.split())):
                for record in objects(pick(scope, "spans", "log_records")):
                    yield from _opentelemetry(record, resource)


def _opentelemetry(raw: _Raw, resource: _Raw) -> Iterator[Span | Feedback]:
    """A span with its events, or a log record."""
    columns = {key.removeprefix(_COLUMN): raw[key] for key in raw if key.startswith(_COLUMN)}
    own = _attributes(raw.get("attributes")) | columns
    resource = resource or _attributes(dig(raw, "resource", "attributes"))
    values = _with_lists(raw | resource | own)
    span = _span(values, _OPENTELEMETRY)
    span.trace = span.trace or span.id
    span.metadata = {k: v for k, v in own.items() if not k.startswith(_STANDARD)} | span.metadata
    status = pick(raw, "status_code") or pick(snake(raw.get("status") or {}), "code", "status_code")
    if status == 2 or "ERROR" in str(status):
        span.error = as_text(dig(raw, "status", "message")) or span.error or "Error"
    event = as_text(pick(values, "event_name", "event.name", "name"))
    if event == "gen_ai.evaluation.result":
        value = pick(own, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label")
        about = span.trace or as_text(own.get("gen_ai.response.id")) or span.conversation
        yield Feedback(about, as_text(own.get("gen_ai.evaluation.name")), value)
        return
    if event == "gen_ai.choice" or (event.startswith("gen_ai.") and event.endswith(".message")):
        span = _message_event(span, event, _value(raw.get("body")) or own.get(_CONTENT) or own)
    elif values.keys() & {"gen_ai.input.messages", "gen_ai.prompt", "llm.input_messages"}:
        span.kind = span.kind or "model"
    yield span
    for note in objects(values.get("annotations")):
        automatic = note.get("annotator_kind") in ("LLM", "CODE")
        name = as_text(note.get("name")) or "rating"
        yield Feedback(span.trace, name, pick(note, "score", "label"), automatic)
    for inner in objects(raw.get("events")):
        if as_text(inner.get("name")).startswith("gen_ai."):
            yield from _opentelemetry(inner | {"trace_id": span.trace, "span_id": span.id}, {})


def _message_event(span: Span, event: str, written: Any) -> Span:
    (body,) = objects(written) or [{"content": written}]
    said = Span(trace=span.trace, id=span.id, kind="model", start=span.start, event=True)
    if event != "gen_ai.choice":
        message = {"role": event.split(".")[1], "tool_call_id": body.pop("id", None)} | body
        said.input = [message] if message.keys() & {"content", "tool_calls"} else []
    elif not body.get("index"):
        (message,) = objects(body.get("message")) or [{"content": body.get("message")}]
        calls = {"tool_calls": body["tool_calls"]} if body.get("tool_calls") else {}
        said.output = [{"role": "assistant", "content": None} | calls | message]
    return said


def _attributes(written: Any) -> _Raw:
    """Attributes by their dotted names, from OTLP's list or from an object, flat or nested."""
    if isinstance(written := decoded(written), list):
        return {str(pair.get("key")): _value(pair.get("value")) for pair in objects(written)}
    flat: _Raw = {}
    for key, value in written.items() if isinstance(written, dict) else ():
        if isinstance(value, dict) and key != "metadata" and "." not in key:
            flat |= {f"{key}.{inner}": item for inner, item in _attributes(value).items()}
        else:
            flat[key] = value
    return flat


def _value(wrapped: Any) -> Any:
    """The plain value in one of OTLP's wrappers, such as `{"stringValue": "Hi"}`."""
    if not isinstance(wrapped, dict) or len(wrapped) != 1:
        return wrapped or None
    ((key, value),) = wrapped.items()
    match normalise_key(key):
        case "array_value":
            return list(map(_value, value.get("values", [])))
        case "kvlist_value":
            return _attributes(value.get("values", []))
        case "int_value":
            return int(value)
    return value if normalise_key(key).endswith("_value") else wrapped


def _with_lists(flat: _Raw) -> _Raw:
    """The attributes, with keys like `gen_ai.prompt.0.role` gathered into lists of objects."""
    for name in _LISTS:
        prefix = f"{name}."
        if inner := {key[len(prefix) :]: flat[key] for key in flat if key.startswith(prefix)}:
            flat[name] = _nested({k: v for k, v in inner.items() if k[:1].isdigit()})
        elif name in flat:
            flat[name] = _nested(flat[name])
    return flat


def _nested(value: Any) -> Any:
    """The value with dotted keys as objects, numbered keys as lists, and no envelopes."""
    if isinstance(value, list):
        return list(map(_nested, value))
    if not isinstance(value, dict):
        return None if value == _REDACTED else value
    tree: _Raw = {}
    for key, item in value.items():
        head, dot, rest = key.partition(".")
        if not dot:
            tree.setdefault(head, item)
        elif isinstance(branch := tree.setdefault(head, {}), dict):
            branch[rest] = item
    if tree and all(key.isdecimal() for key in tree):
        return [_nested(tree[key]) for key in sorted(tree, key=int)]
    if len(tree) == 1 and (only := next(iter(tree))) in _ENVELOPES:
        return _nested(decoded(tree[only]))
    if tree.keys() & {"role", "contents"}:
        tree["content"] = tree.pop("contents", None) or tree.get("content")
    return {key: item if key == "arguments" else _nested(item) for key, item in tree.items()}
