"""A file of questions as uniform entries, whatever its format and its names for things."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from manyturn.core.errors import InputError, suggest, unknown
from manyturn.files import records, tables
from manyturn.files.origin import Origin
from manyturn.files.shapes import convert, fold
from manyturn.graders.answers.closed import LETTERS, letter_of
from manyturn.graders.answers.key import AnswerType
from manyturn.graders.answers.words import ALIAS

SUFFIXES = (*records.SUFFIXES, *tables.SUFFIXES)
LONGEST_TEXT = 100_000

_USUAL_NAMES = {
    "question": "question query prompt problem input instruction q",
    "answer": "answer answers answer_key correct_answer final_answer target gold expected "
    "expected_answer expected_output ground_truth ideal reference solution label output",
    "context": "context passage story document paragraph background",
    "choices": "choices options",
    "id": "id question_id qid uid",
    **{name: name for name in ("answer_type", "option", "status", "facts")},
}
_CHOICE_COLUMNS = [
    [fold(f"{prefix}{mark}") for mark in marks[:10]]
    for prefix in ("", "option_", "choice_")
    for marks in (LETTERS, "123456789")
    if prefix or marks is LETTERS
]
_DECIMAL_COMMA = re.compile(r"-?(?:\d+|\d{1,3}(?:\.\d{3})+),(\d+)(?= ?[^\d,]*$)")

_Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]


class Entry(Struct, frozen=True, kw_only=True):
    id: str = ""
    context: _Text = ""
    question: _Text = ""
    answer: _Text = ""
    choices: Annotated[tuple[str, ...], Meta(max_length=len(LETTERS))] = ()
    answer_type: AnswerType | None = None
    option: _Text = ""
    status: str = "pass"
    facts: tuple[str, ...] = ()


def read_entries(path: Path, columns: Mapping[str, str]) -> list[tuple[Entry, Origin]]:
    names = {field: usual.split() for field, usual in _USUAL_NAMES.items()}
    for field, own in columns.items():
        if fold(field) not in names:
            raise unknown("field to map", field, names)
        names[fold(field)] = [fold(own)]
    rows = list(_rows(path, names))
    present = dict.fromkeys(name for row, _, _ in rows for name in row)
    for field in ("question", "answer", *map(fold, columns)):
        if present.keys().isdisjoint(names[field]):
            hint = suggest(names[field][0], present)
            raise InputError(
                f"{path} has no column {names[field][0]!r}. Name the right one, as in "
                f"--column {field}=NAME. {hint}"
            )
    fields = [(_fields(row, names, commas, origin), origin) for row, origin, commas in rows]
    _letter_indices(path, [it for it, _ in fields if it.get("choices") and "answer" in it])
    return [(convert(it, Entry, origin), origin) for it, origin in fields]


def _rows(
    path: Path, names: Mapping[str, list[str]]
) -> Iterator[tuple[dict[str, Any], Origin, bool]]:
    if path.suffix.lower() not in (*tables.SUFFIXES, *tables.UNREADABLE):
        for record, origin in records.read_records(path):
            inner = list(record.values()) if "question" not in record else []
            wrapped = [it for it in inner if it and isinstance(it, list) and _is_record(it[0])]
            for it in filter(_is_record, wrapped[0]) if len(wrapped) == 1 else [record]:
                yield {fold(name): value for name, value in it.items()}, origin, False
        return
    known = [names[it][0] for it in ("question", "answer", "context")]
    known += [name for group in (*names.values(), *_CHOICE_COLUMNS) for name in group]
    cure = ", or map your own with --column question=NAME --column answer=NAME"
    for row in tables.read_table(path, tables.Columns(known, open=True, cure=cure)):
        yield dict(reversed(row.cells)), row.origin, row.decimal_commas


def _is_record(value: object) -> bool:
    """As against an option, where a list of objects is all that a file's one object holds."""
    usual = _USUAL_NAMES["question"].split()
    return isinstance(value, dict) and any(fold(name) in usual for name in value)


def _fields(
    row: Mapping[str, Any], names: Mapping[str, list[str]], decimal_commas: bool, origin: Origin
) -> dict[str, Any]:
    found = {
        field: next((row[name] for name in usual if row.get(name) not in (None, "")), None)
        for field, usual in names.items()
    }
    in_columns = ([row[it] for it in group if it in row] for group in _CHOICE_COLUMNS)
    found["choices"] = _listed(found["choices"]) or next(
        (it for it in in_columns if len(it) > 1), None
    )
    if isinstance(found["context"], list):
        found["context"] = " ".join(map(str, found["context"]))
    if (answer := found["answer"]) is not None:
        found["answer"] = _with_decimal_point(_written(answer), decimal_commas, origin)
    return {field: value for field, value in found.items() if value is not None}


def _listed(value: Any) -> Any:
    """From a list, from `{"text": […]}` or `{"A": …}`, or from a cell."""
    if isinstance(value, dict):
        value = value.get("text", list(value.values()))
    if isinstance(value, str):
        return [it.strip() for it in re.split(r"[|\n]", value) if it.strip()]
    if isinstance(value, list):
        return [_written(it.get("text", it) if isinstance(it, dict) else it) for it in value]
    return value


def _written(answer: Any) -> Any:
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    if isinstance(answer, dict) and "text" in answer:
        answer = answer["text"]
    if isinstance(answer, list):
        return ALIAS.join(dict.fromkeys(map(str, answer)))
    if isinstance(answer, float):
        return f"{answer:.12f}".rstrip("0").rstrip(".")
    return str(answer) if isinstance(answer, int) else answer


def _with_decimal_point(answer: Any, decimal_commas: bool, origin: Origin) -> Any:
    if not (isinstance(answer, str) and (found := _DECIMAL_COMMA.match(answer))):
        return answer
    if len(found[1]) == 3 and "." not in found[0] and not found[0].startswith("0"):
        if not decimal_commas:
            return answer
        raise origin.error(
            f"{answer!r} could have a decimal comma or a thousands mark. Write it as "
            f"{found[0].replace(',', '.')} or {found[0].replace(',', '')}."
        )
    return found[0].replace(".", "").replace(",", ".") + answer[found.end() :]


def _letter_indices(path: Path, entries: list[dict[str, Any]]) -> None:
    """A file may give its answers as positions, which it counts from 0 or from 1."""
    answers = [(str(it["answer"]), list(map(str, it["choices"]))) for it in entries]
    if not all(text.isdecimal() and len(text) < 3 for text, _ in answers) or all(
        letter_of(text, choices) for text, choices in answers
    ):
        return
    from_zero = any(int(text) == 0 for text, _ in answers)
    if from_zero == any(int(text) >= len(choices) for text, choices in answers):
        raise InputError(
            f"{path}: it is unclear whether its answers count the choices from 0 or from 1. "
            "Give each answer as a letter."
        )
    for entry, (text, choices) in zip(entries, answers, strict=True):
        if (index := int(text) - (not from_zero)) < min(len(choices), len(LETTERS)):
            entry["answer"] = LETTERS[index]
