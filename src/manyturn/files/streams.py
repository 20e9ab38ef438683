"""JSON records from files of any size, where a bad record must not cost the others."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from manyturn.core.text import count, shorten, well_formed
from manyturn.files.shapes import Origin
from manyturn.files.text import MAX_BYTES, open_text

log = logging.getLogger("manyturn")

_CHUNK = 2**20
_REASONS_NAMED = 40
_BETWEEN = re.compile(r"[\s\ufeff,\x1e]*")
_UNREADABLE = re.compile("[\udc80-\udcff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class LeftOut:
    """Counts what a reader leaves out, by reason, and notes where each reason first came up."""

    def __init__(self) -> None:
        self.at = Origin()
        """Where the reader is."""
        self._counts: Counter[tuple[str, str]] = Counter()
        self._first: dict[tuple[str, str], Origin] = {}

    def add(self, noun: str, reason: str, number: int = 1, at: Origin | None = None) -> None:
        if number:
            self._counts[noun, reason] += number
            self._first.setdefault((noun, reason), at or self.at)

    def lines(self) -> list[str]:
        """A sentence for each reason, with whole files and records before fields."""
        ranked = sorted(self._counts.most_common(), key=lambda pair: pair[0][0] == "field")
        lines = []
        for (noun, reason), number in ranked[:_REASONS_NAMED]:
            place = self._first[noun, reason].place()
            where = f" ({'first at ' * (number > 1)}{place})" if place else ""
            lines.append(f"Left out {count(number, noun)}{where}: {shorten(reason, 400)}")
        if rest := sum(number for _, number in ranked[_REASONS_NAMED:]):
            lines.append(f"Left out {rest:,} more, for other reasons.")
        return lines

    def warn(self) -> None:
        for line in self.lines():
            log.warning("%s", line)


class Streamed(NamedTuple):
    value: Any
    origin: Origin
    array: int
    """The number of the last array that opened before it, or 0."""


def stream_records(path: Path, left_out: LeftOut) -> Iterator[Streamed]:
    """Each value in the file, whether in arrays, one a line, or one after another."""
    with open_text(path) as text:
        yield from _Scanner(path, text, left_out).records()


class _Scanner:
    """Holds only the part of the file that the next record needs."""

    def __init__(self, path: Path, file: TextIO, left_out: LeftOut) -> None:
        self._path, self._file, self._left_out = path, file, left_out
        self._decoder = json.JSONDecoder(object_pairs_hook=self._object, strict=False)
        self._text, self._at, self._line, self._indent = "", 0, 1, 0
        self._repeated: set[str] = set()

    def records(self) -> Iterator[Streamed]:
        arrays = depth = number = 0
        while mark := self._peek():
            if mark in "[]":
                arrays += mark == "["
                depth += 1 if mark == "[" else -1
                self._at += 1
                continue
            number += 1
            origin = self._left_out.at = Origin(self._path, self._line, number if depth else None)
            try:
                value = self._value()
            except (ValueError, RecursionError) as error:
                self._left_out.add("record", _problem(error, self._skip()))
                depth = depth if self._indent else 0
                continue
            for key in self._repeated:
                self._left_out.add("value", f"the key {key!r} comes twice, and the last counts.")
            yield Streamed(value, origin, arrays)
        if depth > 0:
            self._left_out.add("file's end", "an array is not closed. Was the file cut short?")

    def _value(self) -> Any:
        while True:
            self._repeated.clear()
            try:
                value, end = self._decoder.raw_decode(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 10
                if cut and len(self._text) - self._at > MAX_BYTES:
                    raise ValueError(f"it is over {MAX_BYTES // 2**20} MiB, the limit") from None
                if not (cut and self._read_on()):
                    raise
        if not isinstance(value, dict | str):
            raise ValueError("it is not a JSON object")
        if _UNREADABLE.search(self._text, self._at, end):
            raise ValueError("it has bytes in another encoding than the file's")
        escaped = _ESCAPED_SURROGATE.search(self._text, self._at, end)
        value = well_formed(value) if escaped else value
        self._move(end)
        return value

    def _object(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            self._repeated.update(key for key, value in pairs if found[key] != value)
        return found

    def _peek(self) -> str:
        """Moves past blanks and commas, and gives the next character."""
        while True:
            blank = _BETWEEN.match(self._text, self._at)
            assert blank
            if blank.end() < len(self._text) or not self._read_on():
                break
        if "\n" in blank[0]:
            self._indent = len(blank[0].rpartition("\n")[2])
        self._move(blank.end())
        return self._text[self._at : self._at + 1]

    def _skip(self) -> bool:
        """Moves to the next line that opens a record, and says whether there is one."""
        opening = re.compile(rf"\n[ \t\ufeff]{{0,{self._indent}}}[\[{{]")
        while not (found := opening.search(self._text, self._at)):
            self._move(max(self._at, len(self._text) - self._indent - 1))
            if not self._read_on():
                self._move(len(self._text))
                return False
        self._move(found.start())
        return True

    def _read_on(self) -> bool:
        if more := self._file.read(max(_CHUNK, len(self._text) - self._at)):
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to


def _problem(error: Exception, more: bool) -> str:
    problem = "it is not valid JSON" if isinstance(error, json.JSONDecodeError) else str(error)
    problem = "it is nested too deep" if isinstance(error, RecursionError) else problem
    return f"{problem}{'' if more else ', and nothing after it could be read'}. Mend or remove it."
