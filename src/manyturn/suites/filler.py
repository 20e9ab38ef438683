"""Busywork that pushes a test's lines apart: questions with their answers, to be listed."""

import json
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeVar

from msgspec import Struct

from manyturn.core.tokens import count_tokens
from manyturn.files import tables
from manyturn.files.origin import Origin
from manyturn.files.records import read_records
from manyturn.files.shapes import convert, normalise_key

T = TypeVar("T")

_REQUEST = "Copy the answers below into one JSON list of strings."
_LONGEST_PAIR = 500

# Common words, which tokenizers agree on, and none that a scenario's answers use.
_TRAITS = (
    "ancient annual central civil common early federal formal grand inner joint late local lower "
    "major minor modern national outer public royal rural senior upper urban"
).split()
_FIELDS = (
    "banking building canal coin copper cotton farming glass grain labor language leather mining "
    "music paper poetry printing salt steel textile theater timber trade weather wool"
).split()
_BODIES = (
    "academy agency alliance assembly board bureau college commission committee company council "
    "court exchange federation foundation guild institute league office society union"
).split()
_NUMBERED = (
    ("In what year was the {} founded?", range(1500, 2000)),
    ("In what year did the {} publish its rules?", range(1500, 2000)),
    ("How many members had the {} at its height?", range(100, 1000)),
    ("How many volumes fill the records of the {}?", range(100, 1000)),
)
_NAMED = ("Which body replaced the {}?", "Who funded the {}?", "Which rival absorbed the {}?")


class Pair(NamedTuple):
    question: str
    answer: str


Trivia = Callable[[Random], Pair]


def invent(random: Random) -> Pair:
    subject, other = (" ".join(map(random.choice, (_TRAITS, _FIELDS, _BODIES))) for _ in range(2))
    if random.random() < 0.5:
        return Pair(random.choice(_NAMED).format(subject), f"the {other}")
    template, numbers = random.choice(_NUMBERED)
    return Pair(template.format(subject), str(random.choice(numbers)))


def compose(trivia: Trivia, random: Random, tokens: int) -> tuple[str, str]:
    """A message and its reply, which together just reach `tokens`."""
    lines = [_REQUEST]
    answers: list[str] = []
    tokens -= count_tokens(_REQUEST)
    while tokens > 0 or not answers:
        question, answer = trivia(random)
        lines.append(f"\nQ: {question} A: {answer}")
        answers.append(json.dumps(answer, ensure_ascii=False))
        tokens -= count_tokens(f"{lines[-1]} {answers[-1]},")
    return "".join(lines), f"[{', '.join(answers)}]"


class _Record(Struct):
    question: str
    answer: str


def read_trivia(path: Path) -> Trivia:
    """Rows or records with a question and an answer, or a file of TriviaQA as it is published."""
    if path.suffix.lower() in (*tables.SUFFIXES, *tables.UNREADABLE):
        rows = tables.read_table(path, tables.Columns(Pair._fields))
        pairs = [_pair(dict(it.cells), it.origin) for it in rows]
    else:
        pairs = [
            _pair(item, origin)
            for record, origin in read_records(path)
            for item in _unwrapped(record, "data", list) or [record]
        ]
    return lambda random: random.choice(pairs)


def _pair(item: object, origin: Origin) -> Pair:
    if isinstance(item, dict):
        item = {
            key: _unwrapped(value, "value", str) or value if isinstance(value, dict) else value
            for key, value in item.items()
        }
    record = convert(item, _Record, origin)
    pair = Pair(record.question.strip(), record.answer.strip())
    if not all(pair):
        raise origin.error("a question or its answer is empty. Fill it in, or remove the record.")
    if sum(map(count_tokens, pair)) > _LONGEST_PAIR:
        raise origin.error(f"a question and answer may have {_LONGEST_PAIR} tokens. Shorten them.")
    return pair


def _unwrapped(record: dict[str, object], name: str, kind: type[T]) -> T | None:
    return next(
        (it for key, it in record.items() if normalise_key(key) == name and isinstance(it, kind)),
        None,
    )
