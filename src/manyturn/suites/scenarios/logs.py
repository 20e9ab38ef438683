"""Reads chat logs in OpenAI's or ShareGPT's format, with ratings, and masks personal data."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from manyturn.core.errors import suggest
from manyturn.core.messages import Message, Role, make_reply, read_tool_calls
from manyturn.core.transcript import Round, Turn
from manyturn.files.records import SUFFIXES, read_records
from manyturn.files.shapes import Origin, normalise_key
from manyturn.files.text import expand
from manyturn.suites.scenarios.records import typed

_PERSONAL = re.compile(
    r"""(?P<email>[\w.%+'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8})
      | (?P<date>(?:19|20)\d\d[-/.][01]?\d[-/.][0-3]?\d(?![-/.]?\d)
          | [0-3]?\d[-/.][0-3]?\d[-/.](?:19|20)\d\d(?![-/.]?\d)
          | (?:19|20)\d\d\ ?[-–]\ ?(?:19|20)\d\d(?![-\ ]?\d))
      | \+?\(?\d(?:(?:[^\S\n]{0,2}[-‐‑–./()]?[^\S\n]?)\d){6,40}""",
    re.VERBOSE,
)
_AMOUNT = re.compile(r"[1-9]\d{0,7}(?:\.\d{1,2})?|\d{1,3}\.\d+|[1-9](?:[. ]\d{3}){2}")
_SHORTEST_CARD = 13


class Mask:
    """Replaces the e-mail addresses, phone and card numbers of one conversation with labels.

    A value keeps its numbered label throughout, so that memory of it can still be checked.
    """

    def __init__(self) -> None:
        self._numbers: dict[str, dict[str, int]] = defaultdict(dict)

    def text(self, text: str) -> str:
        return _PERSONAL.sub(self._label, text)

    def json(self, text: str) -> str:
        """Masks JSON value by value, so that escapes hide nothing and the result is still JSON."""
        try:
            return json.dumps(self._value(json.loads(text)), ensure_ascii=False)
        except (ValueError, RecursionError):
            return self.text(text)

    def turn(self, turn: Turn) -> Turn:
        masked = replace(turn, user=self.text(turn.user))
        return masked.with_rounds(list(map(self._round, turn.all_rounds())))

    def _round(self, response: Round) -> Round:
        calls = tuple(
            replace(call, arguments=self.json(call.arguments), result=self.json(call.result or ""))
            for call in response.tool_calls
        )
        return Round(self.text(response.reasoning), self.text(response.text), calls)

    def _value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self._value(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._value, value))
        masked = self.text(str(value))
        return value if masked == str(value) else masked

    def _label(self, found: re.Match[str]) -> str:
        if found["date"] or _AMOUNT.fullmatch(found[0]):
            return found[0]
        if found["email"]:
            kind, value = "email", found[0].lower()
        else:
            # No checksum: a card number that was mistyped is still worth hiding.
            value = "".join(filter(str.isdigit, found[0]))
            kind = "card" if len(value) >= _SHORTEST_CARD and found[0][0] != "+" else "phone"
        numbers = self._numbers[kind]
        return f"[{kind} {numbers.setdefault(value, len(numbers) + 1)}]"


class RatingNotes(Struct, frozen=True, omit_defaults=True):
    rating: float | None = None
    """The rating that the real user gave the reply, in 0–1."""


_ANY_FIELD = "rating"
_KEYS = ("rating", "feedback", "user_rating", "user_feedback", "thumbs", "vote", "stars", "csat")
_WORDS = {
    **dict.fromkeys("up thumbs_up good positive like liked helpful upvote true 👍".split(), 1.0),
    **dict.fromkeys(
        "down thumbs_down bad negative dislike disliked unhelpful downvote false 👎".split(), 0.0
    ),
}
_SCALES = ((0, 1), (-1, 1), (1, 5), (0, 5), (0, 10), (0, 100))
_FIVE_POINT = ("stars", "csat")
_OWN_SCALE = (*_FIVE_POINT, "thumbs", "vote")
"""Fields that each have their own scale. The other names imply none, and share one."""


def rating_in(record: Any, within: str = "") -> str | None:
    """A record's rating as it was written, such as "stars=4". Free text beside it is ignored."""
    for key, found in record.items() if isinstance(record, dict) else ():
        if (name := normalise_key(key)) not in (*_KEYS, *(("value", "score") if within else ())):
            continue
        name, text = name if name in _KEYS else within, str(found).strip()
        if isinstance(found, dict):
            if not within and (inner := rating_in(found, name)):
                return inner
        elif normalise_key(text) in _WORDS or _number(text) is not None:
            return f"{name}={text}"
    return None


def as_shares(written: Sequence[str]) -> dict[str, float]:
    """Each rating in 0–1. Numbers use the narrowest usual scale that fits all of their field."""
    shares = {}
    fields: dict[str, dict[str, float]] = defaultdict(dict)
    for rating in written:
        name, _, text = rating.partition("=")
        if (share := _WORDS.get(normalise_key(text))) is not None:
            shares[rating] = share
        elif (number := _number(text)) is not None:
            fields[name if name in _OWN_SCALE else _ANY_FIELD][rating] = number
    for name, numbers in fields.items():
        least, most = min(numbers.values()), max(numbers.values())
        scales = _SCALES[2:] if name in _FIVE_POINT and least >= 1 else _SCALES  # One star is bad.
        if fitting := [(low, high) for low, high in scales if low <= least and most <= high]:
            low, high = fitting[0]
            shares |= {rating: (number - low) / (high - low) for rating, number in numbers.items()}
    return shares


def _number(text: str) -> float | None:
    return float(text) if re.fullmatch(r"-?(\d+(\.\d*)?|\.\d+)", text, re.ASCII) else None


_LISTS = ("messages", "conversations", "conversation")
_CONTENTS = ("content", "value", "text")
_IDS = ("conversation_id", "session_id", "thread_id")
_SPEAKERS: dict[str, Role] = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(
        ("assistant", "gpt", "chatgpt", "bot", "model", "ai", "bard", "bing"), "assistant"
    ),
}
_RESULTS = ("tool", "function", "observation")
_CALL = "function_call"

_Record = tuple[dict[str, Any], Origin]


class Log(NamedTuple):
    name: str
    agent: str
    system: str
    turns: list[Turn]

    def masked(self) -> "Log":
        mask = Mask()
        turns = list(map(mask.turn, self.turns))
        return Log(mask.text(self.name), mask.text(self.agent), mask.text(self.system), turns)

    def without_reasoning(self) -> "Log":
        """The log with marked reasoning, as in `<think>`, moved out of its replies."""
        return self._replace(turns=list(map(_without_reasoning, self.turns)))


_RatedLog = tuple[Log, list[str | None]]


def read_chat_logs(path: Path) -> dict[Path, list[Log]]:
    """The logs of each file. A file that holds something else is left out."""
    found = {file: _with_ratings(list(_logs(file))) for file in expand(path, SUFFIXES)}
    return {file: logs for file, logs in found.items() if logs}


def _logs(file: Path) -> Iterator[_RatedLog]:
    records = read_records(file)
    if all(_speaker(record) for record, _ in records):
        records = _group_messages(records)
    if not any(isinstance(typed(record, *_LISTS), list) for record, _ in records):
        return
    for number, (record, origin) in enumerate(records, 1):
        if not isinstance(written := typed(record, *_LISTS), list):
            raise origin.error(
                "the record has no list of `messages`. Add it, or remove the record."
            )
        messages, by_position = _messages(written, origin)
        systems = [message.content for message in messages if message.role == "system"]
        systems.insert(0, typed(record, "system"))
        turns, ratings = _turns(messages, by_position)
        if ratings:  # A rating of the whole conversation goes to its last turn, if that has none.
            ratings[-1] = ratings[-1] or rating_in(record)
        log = Log(
            name=str(typed(record, "id", *_IDS) or f"{file.name.partition('.')[0]}-{number}"),
            agent=str(typed(record, "model", "agent") or "logs"),
            system="\n\n".join(text for text in systems if text and isinstance(text, str)),
            turns=turns,
        )
        yield log, ratings


def _group_messages(messages: Sequence[_Record]) -> list[_Record]:
    """Groups loose messages into conversations: by id, by the list on each line, or all in one."""
    lines = [len(list(run)) for _, run in itertools.groupby(origin.line for _, origin in messages)]
    listed = min(lines) > 1
    groups: dict[tuple[str, int | None], list[_Record]] = defaultdict(list)
    for message, origin in messages:
        line = origin.line if listed else None
        groups[str(typed(message, *_IDS) or ""), line].append((message, origin))
    return [
        ({"id": name, "messages": [message for message, _ in group]}, group[0][1])
        for (name, _), group in groups.items()
    ]


def _speaker(message: Any) -> str:
    speaker = typed(message, "role", "from") if isinstance(message, dict) else None
    return speaker.strip().lower() if isinstance(speaker, str) else ""


def _messages(written: Sequence[Any], origin: Origin) -> tuple[list[Message], dict[int, str]]:
    """The messages, and the ratings that they carry by position."""
    messages: list[Message] = []
    ratings = {}
    for number, message in enumerate(written, 1):
        try:
            _add(messages, message)
        except (TypeError, ValueError, RecursionError) as error:
            raise origin.error(f"message {number} cannot be read: {error}") from None
        if rating := rating_in(message):
            ratings[len(messages) - 1] = rating
    return messages, ratings


def _add(messages: list[Message], message: Any) -> None:
    speaker = _speaker(message)
    if speaker not in (known := (*_SPEAKERS, *_RESULTS, _CALL)):
        raise ValueError(f"its `role` is {speaker!r}. {suggest(speaker, known)}")
    content = typed(message, *_CONTENTS)
    if speaker in _RESULTS:
        result = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False)
        if messages:
            messages[-1] = _with_result(messages[-1], typed(message, "tool_call_id"), result)
    elif speaker == _CALL:
        calls = json.loads(content) if isinstance(content, str) else content
        messages.append(Message("assistant", "", read_tool_calls(calls, answered=False)))
    else:
        calls = read_tool_calls(typed(message, "tool_calls", _CALL), answered=False)
        if not (calls or any(normalise_key(key) in _CONTENTS for key in message)):
            raise ValueError("it has no `content`. Add it.")
        text = _text(typed(message, "refusal") or content)
        messages.append(Message(_SPEAKERS[speaker], text, calls))


def _with_result(message: Message, call_id: str | None, result: str) -> Message:
    calls = list(message.tool_calls)
    for index, call in enumerate(calls):
        if call.result is None and call_id in (None, call.id):
            calls[index] = replace(call, result=result)
            break
    return replace(message, tool_calls=tuple(calls))


def _text(content: Any) -> str:
    """The text of a message. Another part, such as an image, leaves only the name of its type."""
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if isinstance(content, dict):
        if "text" not in content and "type" not in content:
            raise ValueError("its content is neither text nor a list of parts. Make it text.")
        return _text(content.get("text", f"[{content.get('type')}]"))
    return "" if content is None else str(content)


def _turns(
    messages: Sequence[Message], by_position: Mapping[int, str]
) -> tuple[list[Turn], list[str | None]]:
    """The turns, and the rating of each as it was written.

    Messages in a row from one side are joined. A greeting or an unanswered end is no turn.
    """
    spoken = (at for at, message in enumerate(messages) if message.role != "system")
    runs = [list(run) for _, run in itertools.groupby(spoken, lambda at: messages[at].role)]
    turns, ratings = [], []
    for pair in itertools.pairwise(runs):
        asked, answered = ([messages[at] for at in run] for run in pair)
        if asked[0].role == "user":
            calls = tuple(call for message in answered for call in message.tool_calls)
            reply = make_reply(_joined(answered), strip_reasoning=False, tool_calls=calls)
            turn = Turn(user=_joined(asked) or "[empty]", reply="", flags=reply.flags)
            rounds = list(map(_round, answered)) if calls else [Round(text=reply.text)]
            turns.append(turn.with_rounds(rounds))
            ratings.append(next(filter(None, map(by_position.get, reversed(pair[1]))), None))
    return turns, ratings


def _round(message: Message) -> Round:
    return Round(text=message.content, tool_calls=message.tool_calls)


def _without_reasoning(turn: Turn) -> Turn:
    rounds = [
        Round(reply.reasoning, reply.text, response.tool_calls)
        for response in turn.all_rounds()
        for reply in [make_reply(response.text)]
    ]
    flags = make_reply(turn.reply, tool_calls=turn.tool_calls).flags
    return replace(turn.with_rounds(rounds), flags=flags)


def _with_ratings(rated: list[_RatedLog]) -> list[Log]:
    """One file's logs, with each turn's rating in its notes, on a scale that they all share."""
    shares = as_shares([rating for _, ratings in rated for rating in ratings if rating])

    def noted(turn: Turn, rating: str | None) -> Turn:
        return replace(turn, notes=to_builtins(RatingNotes(shares.get(rating or ""))))

    return [log._replace(turns=list(map(noted, log.turns, ratings))) for log, ratings in rated]


def _joined(messages: Sequence[Message]) -> str:
    return "\n\n".join(message.content for message in messages if message.content.strip())
