"""Recognises each record's layout by its keys, and gathers the records into chats."""

import contextlib
import pickle
import tempfile
from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from msgspec.structs import replace

from manyturn.core.errors import InputError
from manyturn.core.table import group_by
from manyturn.files import records, tables
from manyturn.files.shapes import Origin
from manyturn.files.streams import LeftOut, stream_records
from manyturn.suites.scenarios.logs.chats import Excerpt, Log, combined, to_log
from manyturn.suites.scenarios.logs.exports import exported
from manyturn.suites.scenarios.logs.fields import (
    Columns,
    Fields,
    Record,
    as_text,
    decoded,
    dig,
    objects,
    pick,
    read_time,
    snake,
)
from manyturn.suites.scenarios.logs.histories import Chains, merged
from manyturn.suites.scenarios.logs.messages import (
    LoggedMessage,
    MessageReader,
    Unreadable,
    read_tools,
    with_whole_responses,
)
from manyturn.suites.scenarios.logs.ratings import as_shares, is_by_user, lowest, read_rating
from manyturn.suites.scenarios.logs.spans import Feedback, Span, traced
from manyturn.suites.scenarios.logs.traces import TraceReader, read_call

T = TypeVar("T")

SUFFIXES = (*records.SUFFIXES, *tables.SUFFIXES)
COUNTED = ("conversation", "turn", "user message", "assistant text", "tool call", "tool result")

_NAME_THEM = "Name its fields, as in --column role=who --column text=said."


class _Groups(Generic[T]):
    """Lists of values by key. They are kept in a temporary file, to save memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[Hashable, array[int]] = defaultdict(lambda: array("q"))

    def add(self, key: Hashable, value: T) -> None:
        self._places[key].append(self._file.seek(0, 2))
        pickle.dump(value, self._file)

    def drain(self, *, by_key: bool = False) -> Iterator[list[T]]:
        """Gives each list and forgets it, in the order first seen or else sorted by key."""
        keys: list[Any] = list(self._places)
        for key in sorted(keys) if by_key else keys:
            yield list(map(self._load, self._places.pop(key)))

    def each(self, key: Hashable) -> Iterator[T]:
        return map(self._load, self._places[key])

    def _load(self, place: int) -> T:
        self._file.seek(place)
        value: T = pickle.load(self._file)
        return value


class LogReader:
    """Reads chat logs. It counts what it finds in `counts`, and the rest in `left_out`."""

    def __init__(self, columns: Columns) -> None:
        self.left_out = LeftOut()
        self.counts: Counter[str] = Counter()
        self.fields = Fields(columns, self.left_out)
        self._messages = MessageReader(self.fields)
        self._feedback: dict[str, list[Feedback]] = defaultdict(list)
        self._ratings: dict[Path | None, set[str]] = defaultdict(set)
        self._chats_in_file: Counter[Path | None] = Counter()

    def read(self, files: Sequence[Path]) -> Iterator[Log]:
        """Every chat. One may be spread over files, so all are read before the first is given."""
        with tempfile.TemporaryFile() as temporary:
            self._chats: _Groups[Excerpt] = _Groups(temporary)
            self._rows: _Groups[Excerpt] = _Groups(temporary)
            self._calls: _Groups[Excerpt] = _Groups(temporary)
            self._spans: _Groups[Span] = _Groups(temporary)
            self._last_time = 0.0
            for file in files:
                self._read_file(file)
            self._gather_traces()
            self._gather_calls(_Groups(temporary))
            yield from self._logs()

    def _read_file(self, file: Path) -> None:
        found = False
        try:
            for value, origin, array_number in self._records(file):
                found = True
                with self._guard("record", origin):
                    self._add(decoded(value), origin, array_number)
        except InputError as error:
            self.left_out.add("file", f"{error}", at=Origin())
        else:
            problem = f"it has no records, or no heading that is known. {_NAME_THEM}"
            self.left_out.add("file", problem, not found, Origin(file))
        for rows in self._rows.drain():
            self._gather_rows(rows)

    def _records(self, file: Path) -> Iterator[tuple[Any, Origin, int]]:
        if not tables.is_table(file):
            yield from stream_records(file, self.left_out)
            return

        def skip(origin: Origin, problem: str) -> None:
            if "under no heading" in problem:  # Without the cell's text, such lines count together.
                problem = "It has more cells than the header. Quote a cell that holds a separator."
            self.left_out.add("line", f"it cannot be read as a row. {problem}", at=origin)

        columns = tables.Columns(dict.fromkeys(self.fields.names()), open=True, by_value=True)
        for row in tables.each_row(file, columns, skip):
            yield {key: str(text) for key, text in reversed(row.cells)}, row.origin, 0

    @contextlib.contextmanager
    def _guard(self, noun: str, origin: Origin) -> Iterator[None]:
        """Counts what cannot be read inside as left out, and goes on."""
        self.left_out.at = origin
        try:
            yield
        except Unreadable as error:
            self.left_out.add(noun, str(error))
        except RecursionError:
            self.left_out.add(noun, "it is nested too deep. Flatten it.")
        except (AttributeError, LookupError, TypeError, ValueError):
            self.left_out.add(noun, "a value is not of the type that its format has there.")

    def _add(self, raw: Any, origin: Origin, array_number: int) -> None:
        if not isinstance(raw, dict):
            raw = {"messages": raw} if isinstance(raw, list) else {}
        if (items := traced(raw)) is not None:
            for item in items:
                if isinstance(item, Span):
                    self._spans.add(item.trace, replace(item, origin=origin))
                else:
                    self._feedback[item.about].append(item)
            return
        for plain in exported(raw, self.left_out) or [raw]:
            self._add_plain(plain, origin, array_number)

    def _add_plain(self, raw: dict[str, Any], origin: Origin, array_number: int) -> None:
        """Adds a record that is no trace or export: a chat, a message, a call or an exchange."""
        if "shards" in raw:
            raise Unreadable("it is a case, and no log. Play it with `manyturn run sharded`.")
        record = self.fields.record(raw)
        listed = self._list_in(record)
        sent = record.items("user")[:1]
        chained = "previous_response_id" in raw or dig(raw, "response", "object") == "response"
        if listed is not None:
            self._add_list(record, listed, origin)
        elif self._messages.is_message(raw) and not (sent and record.has("assistant")):
            self._add_row(self._messages.unwrapped(raw), origin, array_number)
        elif sent and (chained or self._messages.structured(sent[0][1], "user") is not None):
            self._add_call(record, record.take("user"), origin)
        elif record.has("assistant") and (sent or record.has("text")):
            self._add_row(record, origin, 0, exchange=True)
        elif record.has("role") and record.items("text"):
            raise self._messages.no_role(record)
        elif sent and (record.has("conversation") or record.has("time")):
            self._add_row(record, origin, 0, exchange=True)
        else:
            self._add_other(record, origin)

    def _add_other(self, record: Record, origin: Origin) -> None:
        """A rating of a chat that is kept elsewhere, or an object around the real records."""
        about, message = record.name("conversation"), record.name("id")
        if (about or message) and (rated := record.items("rating")):
            message = as_text(snake(record.raw).get("message_id")) or message
            self._feedback[about or message].append(Feedback(about, *rated[0], message=message))
            return
        lists = {
            key: listed for key, value in record.raw.items() if _is_list(listed := decoded(value))
        }
        if not lists and (record.has("messages") or "scenario" in record.raw):
            raise Unreadable("its list of messages is missing or empty.")
        if not lists:
            keys = ", ".join(list(record.raw)[:8]) or "none"
            raise Unreadable(f"its keys ({keys}) are of no known layout. {_NAME_THEM}")
        for key, value in lists.items():
            has_messages = any(map(self._messages.is_message, value))
            has_ids = any(self.fields.record(row).has("conversation") for row in objects(value[0]))
            chat = {"id": about or (key if len(lists) > 1 else message), "messages": value}
            for item in [chat] if has_messages and not has_ids else value:
                with self._guard("record", origin):
                    self._add(item, origin, 0)

    def _list_in(self, record: Record) -> list[Any] | None:
        """The record's list of messages, or None if it has none or lists whole chats."""
        for key, written in record.items("messages"):
            value = decoded(written)
            if isinstance(value, dict) and (inner := self.fields.record(value)).has("messages"):
                value = decoded(inner.take("messages"))
                record.raw = record.raw | {key: inner.rest()}
            elif isinstance(value, list) and not any(map(self._is_chat, value[:3])):
                record.use(key)
            else:
                continue
            return value if isinstance(value, list) else None
        return None

    def _is_chat(self, item: Any) -> bool:
        if not isinstance(item, dict) or self._messages.is_message(item):
            return False
        lists = (value for _, value in self.fields.record(item).items("messages"))
        return "mapping" in item or any(isinstance(decoded(value), list) for value in lists)

    def _add_list(self, record: Record, listed: list[Any], origin: Origin) -> None:
        """Adds a whole chat, or a model call if a response stands beside the list."""
        messages = self._messages.system(record) + self._messages.from_list(listed)
        for item in (entry for entry in listed if isinstance(entry, dict) and "role" in entry):
            for key in self.fields.record(item).unknown():
                self.left_out.add("field", f"a message's {key!r} is not read.")
        if "choices" in record.raw or record.items("assistant"):
            asked = [value for key, value in record.items("user") if key != "user"][:1]
            open_ended = not messages or messages[-1].role != "assistant"
            if (open_ended or asked) and "chosen" not in record.raw:
                if not open_ended:
                    messages += self._messages.from_value(record.take("user"), "user")
                self._add_call(record, None, origin, messages)
                return
            if open_ended:  # A preference pair, whose `chosen` reply ends the chat.
                messages += self._messages.from_value(record.take("assistant"), "assistant")
                self.left_out.add("reply", "it is the `rejected` one.", "rejected" in record.raw)
                record.use("rejected")
        time = self.fields.time(record)
        if first := next((message for message in messages if message.role != "system"), None):
            first.time = time if first.time is None else first.time
        name = record.name("conversation") or record.name("id")
        rating = self.fields.rating(record)
        self._keep(self._excerpt(record, origin, messages=messages, name=name, rating=rating))

    def _add_call(
        self, record: Record, sent: Any, origin: Origin, history: list[LoggedMessage] | None = None
    ) -> None:
        """Adds a model call. Its id, time and model may be in the record, request or response."""
        raw = record.raw
        got = decoded(record.take("assistant"))
        got = {"choices": raw["choices"]} if "choices" in raw else got
        record.use("choices", "usage", "previous_response_id")
        sides = (dig(side, "body") or decoded(side) for side in (sent, got))
        inner = [self.fields.record(side) for side in sides if isinstance(side, dict)]
        whole = {key: value for side in inner[::-1] for key, value in side.raw.items() if value}
        about = self.fields.record(whole)
        tags = self.fields.record(next(iter(objects(pick(whole | raw, "metadata"))), {}))
        # A conversation that the provider keeps is sent only what is new, as after a response's id.
        hosted = as_text(dig(whole, "conversation", "id")) or about.name("conversation")
        links = ("previous_response_id", "conversation") if hosted else ("previous_response_id",)
        call = self._excerpt(
            record,
            origin,
            messages=history or self._messages.system(record),
            name=record.name("conversation") or hosted or tags.name("conversation"),
            order=self.fields.time(record) or self.fields.time(about),
            id=as_text(pick(raw | whole, "id")),
            follows=as_text(pick(whole | raw, *links)),
            rating=self.fields.rating(record),
        )
        call.agent = call.agent or about.name("agent")
        call.tools = call.tools or read_tools(about.take("tools"))
        call.metadata |= self.fields.metadata({key: whole.get(key) for key in ("metadata", "user")})
        end = read_time(whole.get("completed_at"))
        call = read_call(self._messages, call, sent, got, end)
        if call.messages:
            last = call.messages[-1]
            last.rating, call.rating = lowest(last.rating, call.rating), None
        self._keep_call(call)

    def _add_row(self, record: Record, origin: Origin, array: int, exchange: bool = False) -> None:
        """Adds a message or an exchange. Rows with no id are grouped by their JSON array."""
        messages = self._messages.from_record(record, exchange=exchange)
        if exchange:
            messages = self._messages.system(record) + messages
        name = record.name("conversation")
        name = name or (as_text(snake(record.raw).get("user_id")) if exchange else "")
        order = read_time(record.take("index" if record.has("index") else "time"))
        row = self._excerpt(record, origin, messages=messages, name=name, order=order)
        self._rows.add(name or array, replace(row, id=record.name("id")))

    def _excerpt(self, record: Record, origin: Origin, **known: Any) -> Excerpt:
        agent, tools = record.name("agent"), read_tools(record.take("tools"))
        metadata = self.fields.metadata(record.rest())
        return Excerpt(origin=origin, agent=agent, tools=tools, metadata=metadata, **known)

    def _gather_rows(self, rows: list[Excerpt]) -> None:
        """Makes a chat of a group's rows, or several if `id` recurs and so must name the chat."""
        chats = [rows]
        by_id = group_by(rows, lambda row: row.id)
        if not rows[0].name and "" not in by_id and 2 * len(by_id) <= len(rows):
            chats = [[replace(row, name=row.id) for row in own] for own in by_id.values()]
        for own in chats:
            if all(row.order is not None for row in own):
                own.sort(key=lambda row: row.order or 0)
            elif all(row.messages and row.messages[-1].time is not None for row in own):
                own.sort(key=lambda row: row.messages[-1].time or 0)
            chat = combined(
                own, with_whole_responses(message for row in own for message in row.messages)
            )
            rated = {message.rating for message in chat.spoken()}
            roles = {row.messages[-1].role for row in own if row.messages}
            if len(rated) == 1 and {"user", "assistant"} <= roles:  # Each row repeats the chat's.
                (chat.rating,) = rated
                chat.messages = [replace(message, rating=None) for message in chat.messages]
            self._keep(chat)

    def _gather_traces(self) -> None:
        reader = TraceReader(self.fields, self._messages)
        for spans in self._spans.drain():
            with self._guard("trace", spans[0].origin):
                for turn in reader.turns(spans):
                    self._keep_call(turn)

    def _keep_call(self, call: Excerpt) -> None:
        """Stores a call under its time. One with no time stays after the call before it."""
        self._last_time = call.order or self._last_time
        self._calls.add(self._last_time, call)

    def _gather_calls(self, chats: _Groups[Excerpt]) -> None:
        chains = Chains()
        for calls in self._calls.drain(by_key=True):
            for call in calls:
                chats.add(call.name or chains.chat_of(call), call)
        for calls in chats.drain():
            self._keep(merged(calls, self.left_out))

    def _keep(self, chat: Excerpt) -> None:
        path = chat.origin.path
        self._chats_in_file[path] += 1
        if not chat.spoken():
            self.left_out.add("conversation", "it has no messages.", at=chat.origin)
            return
        stem = path.name.partition(".")[0] if path else "chat"
        chat.name = chat.name or f"{stem}-{self._chats_in_file[path]}"
        for message in chat.messages:
            if (message.rating or "").startswith("csat="):  # It is asked of a whole chat.
                chat.rating, message.rating = lowest(chat.rating, message.rating), None
        self._ratings[path].update(
            filter(None, [chat.rating, *(message.rating for message in chat.messages)])
        )
        self._chats.add(None, chat)

    def _logs(self) -> Iterator[Log]:
        given = (
            read_rating(note.name, note.value)
            for own in self._feedback.values()
            for note in own
            if _is_rating(note)
        )
        apart = as_shares(set(filter(None, given)))
        shares = {path: apart | as_shares(own) for path, own in self._ratings.items()}
        for chat in self._chats.each(None):
            self.left_out.at = chat.origin
            self._add_feedback(chat)
            yield to_log(chat, shares[chat.origin.path], self.counts, self.left_out)
        stray = sum(map(len, self._feedback.values()))
        self.left_out.add("rating", "no chat here has the id that it names.", stray, Origin())

    def _add_feedback(self, chat: Excerpt) -> None:
        """Users' ratings go on their replies or the chat. Other scores become metadata."""
        replies = {
            reply.id: reply for reply in chat.messages if reply.id and reply.role == "assistant"
        }
        for about in (chat.name, *replies) if self._feedback else ():
            for note in self._feedback.pop(about, ()):
                if _is_rating(note) and (rating := read_rating(note.name, note.value)):
                    if reply := replies.get(note.message) or replies.get(about):
                        reply.rating = lowest(reply.rating, rating)
                    else:
                        chat.rating = lowest(chat.rating, rating)
                else:
                    chat.metadata |= self.fields.metadata({note.name: note.value}, "score.")


def _is_rating(note: Feedback) -> bool:
    return is_by_user(note.name) and not note.automatic


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)
