"""Records from JSON arrays and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from manyturn.core.errors import InputError
from manyturn.core.text import well_formed
from manyturn.files.shapes import Origin
from manyturn.files.text import MAX_BYTES, MAX_DEPTH, expand, read_text

SUFFIXES = (".json", ".jsonl", ".ndjson")
FAILED = "fail"

# Files that were joined end to end have byte order marks in the middle.
_BLANK = re.compile(r"[\s\ufeff]*")
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep, the limit. Flatten them."


def read_records(path: Path) -> list[tuple[dict[str, Any], Origin]]:
    """Every object in the file, whether in an array, one a line, or one after another."""
    return list(each_record(path))


def each_record(path: Path, limit: int = MAX_BYTES) -> Iterator[tuple[dict[str, Any], Origin]]:
    """A lazy `read_records`, for a file whose records would fill the memory."""
    records = _Scanner(path, limit).records()
    if not (first := next(records, None)):
        raise InputError(f"{path} holds no records. Give a JSON array of objects, or one a line.")
    yield first
    yield from records


def record_files(path: Path, is_wanted: Callable[[Path], bool]) -> list[Path]:
    """The wanted JSON files at a path. A folder that cannot be read as JSON has none."""
    try:
        return [file for file in expand(path, SUFFIXES) if is_wanted(file)]
    except InputError:
        if path.is_dir():
            return []
        raise


def is_rejected(record: Mapping[str, Any]) -> bool:
    """Whether a made case failed a check or a review. It stays in its file, but is not played."""
    return record.get("status") == FAILED


def format_records(records: Sequence[Mapping[str, Any]], path: Path) -> str:
    """The records as JSON Lines, or as an array if the file's name ends in .json."""
    if path.suffix.lower() == ".json":
        return json.dumps(records, ensure_ascii=False, indent=1) + "\n"
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


class _Scanner:
    """Decodes one record at a time, since a whole-file parse forgets their lines."""

    def __init__(self, path: Path, limit: int) -> None:
        self._path = path
        self._text = read_text(path, limit)
        self._decoder = json.JSONDecoder(object_pairs_hook=_without_repeats, strict=False)
        self._at = 0
        self._line = 1
        self._count = 0

    def records(self) -> Iterator[tuple[dict[str, Any], Origin]]:
        while self._peek():
            if self._take("["):
                yield from self._array()
            else:
                yield self._record()
            self._take(",")

    def _array(self) -> Iterator[tuple[dict[str, Any], Origin]]:
        while not self._take("]"):
            if not self._peek():
                raise Origin(self._path, self._line).error(
                    "the file ends before the array's closing ']'. Was it cut short?"
                )
            yield self._record()
            self._take(",")

    def _record(self) -> tuple[dict[str, Any], Origin]:
        self._count += 1
        origin = Origin(self._path, self._line, self._count)
        try:
            value, end = self._decoder.raw_decode(self._text, self._at)
            value = _checked(value, MAX_DEPTH)
        except json.JSONDecodeError as error:
            raise Origin(self._path, error.lineno, self._count).error(
                f"not valid JSON at column {error.colno} ({error.msg.removesuffix(' at')}). "
                "Give a JSON array of objects, or one object a line."
            ) from None
        except RecursionError:
            raise origin.error(TOO_DEEP) from None
        except ValueError as error:
            raise origin.error(str(error)) from None
        if not isinstance(value, dict):
            raise origin.error("each record must be a JSON object, in braces.")
        self._move(end)
        return value, origin

    def _peek(self) -> str:
        blank = _BLANK.match(self._text, self._at)
        self._move(blank.end() if blank else self._at)
        return self._text[self._at : self._at + 1]

    def _take(self, mark: str) -> bool:
        if found := self._peek() == mark:
            self._at += 1
        return found

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if found.setdefault(key, value) is not value and found[key] != value:
            raise ValueError(f"the key {key!r} has two different values. Remove one.")
    return found


def _checked(value: Any, depth: int) -> Any:
    if depth < 0:
        raise RecursionError
    if isinstance(value, dict):
        return {well_formed(key): _checked(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_checked(item, depth - 1) for item in value]
    return well_formed(value) if isinstance(value, str) else value
