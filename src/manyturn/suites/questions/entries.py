"""A file of questions as uniform entries, whatever its format and its names for things."""

import ast
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from manyturn.core.errors import InputError, suggest, unknown
from manyturn.files import records, tables
from manyturn.files.shapes import Origin, convert, normalise_key
from manyturn.graders.answers.closed import LETTERS, labelled, letter_of, letter_of_text
from manyturn.graders.answers.key import AnswerType
from manyturn.graders.answers.words import ALIAS
from manyturn.graders.blocks import parse_python

COLUMNS = [
    [normalise_key(f"{prefix}{mark}") for mark in marks[:10]]
    for prefix in ("", "option_", "choice_")
    for marks in (LETTERS, "123456789")
    if prefix or marks is LETTERS
]
_HEADING = re.compile(r"(?:options|(?:answer )?choices):", re.IGNORECASE)


def listed(value: Any) -> Any:
    """As a list, or by label if the file gives labels. Any other shape is left as it is."""
    value = as_list(value)
    if isinstance(value, str):
        return [it.strip() for it in re.split(r"[|\n]", value) if it.strip()]
    if isinstance(value, list) and value and all(isinstance(it, dict) for it in value):
        value = {name: [it.get(name) for it in value] for name in ("text", "label")}
    if not (isinstance(value, dict) and "text" in value):
        return value
    texts, labels = value["text"], value.get("label")
    if isinstance(texts, list) and isinstance(labels, list):
        by_label = dict(zip(map(str, labels), texts, strict=False))
        return by_label if len(by_label) == len(texts) else texts
    return texts


def as_list(cell: Any) -> Any:
    """A list of strings in a cell, as pandas writes one."""
    if not (isinstance(cell, str) and re.fullmatch(r"\[\s*['\"].*['\"]\s*\]", cell, re.DOTALL)):
        return cell
    try:
        tree = parse_python(cell, "eval")
        assert isinstance(tree, ast.Expression)
        texts = ast.literal_eval(tree)
    except (ValueError, TypeError):
        return cell
    # NumPy leaves out the commas, and Python would then join the strings.
    return texts if len(texts) > 1 or not re.search(r"['\"]\s+['\"]", cell) else cell


def in_columns(row: Mapping[str, Any], origin: Origin) -> list[Any]:
    for group in COLUMNS:
        filled = [name for name in group if row.get(name) not in (None, "")]
        if len(filled) < 2:
            continue
        # To close a gap would move every later option to another letter.
        if blank := [name for name in group[: len(filled)] if name not in filled]:
            raise origin.error(
                f"the option {blank[0]!r} is blank, and a later one is not. Fill it in."
            )
        return [row[name] for name in filled]
    return []


def in_question(question: str, answer: str) -> tuple[str, list[str]]:
    """Lettered lines that end a question are its options, if the answer is one of them."""
    lines = question.rstrip().split("\n")
    last = labelled(lines[-1])
    count = LETTERS.index(last[0]) + 1 if last else 0
    stem, tail = lines[: len(lines) - count], lines[len(lines) - count :]
    texts = unlabelled(tail)
    if not 1 < count < len(lines) or texts == tail or not letter_of(answer, texts):
        return question, []
    return "\n".join(it for it in stem if not _HEADING.fullmatch(it.strip())), texts


def unlabelled(texts: list[Any]) -> list[Any]:
    """Without letters of their own, which would be shown twice."""
    pairs = [pair for it in texts if isinstance(it, str) and (pair := labelled(it))]
    lettered = [letter for letter, _ in pairs] == list(LETTERS[: len(texts)])
    return [text for _, text in pairs] if lettered and len(pairs) == len(texts) else texts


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
_DECIMAL_COMMA = re.compile(r"-?(?:\d+|\d{1,3}(?:\.\d{3})+),(\d+)(?= ?[^\d,]*$)")
_TWO_NUMBERS = re.compile(r"-?[1-9]\d*,[1-9]\d*")
_POSITION = "position"

_Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]


class QuestionRecord(Struct, frozen=True, kw_only=True):
    id: str = ""
    context: _Text = ""
    question: _Text = ""
    answer: _Text = ""
    choices: Annotated[tuple[str, ...], Meta(max_length=len(LETTERS))] = ()
    answer_type: AnswerType | None = None
    option: _Text = ""
    status: str = "pass"
    facts: tuple[str, ...] = ()


def read_entries(path: Path, columns: Mapping[str, str]) -> list[tuple[QuestionRecord, Origin]]:
    names = {field: usual.split() for field, usual in _USUAL_NAMES.items()}
    for field, own in columns.items():
        if normalise_key(field) not in names:
            raise unknown("field to map", field, names)
        names[normalise_key(field)] = [normalise_key(own)]
    rows = list(_rows(path, names))
    present = dict.fromkeys(name for row, _, _ in rows for name in row)
    if "a" in present and "b" not in present and "answer" not in map(normalise_key, columns):
        names["answer"].append("a")  # As in "Q,A". Beside a B, it is an option.
    for field in ("question", "answer", *map(normalise_key, columns)):
        if present.keys().isdisjoint(names[field]):
            hint = suggest(names[field][0], present)
            raise InputError(
                f"{path} has no column {names[field][0]!r}. Name the right one, as in "
                f"--column {field}=NAME. {hint}"
            )
    fields = [(_fields(row, names, commas, origin), origin) for row, origin, commas in rows]
    chosen = [it for it, _ in fields if isinstance(it.get("choices"), list) and "answer" in it]
    chosen = [it for it in chosen if len(it["choices"]) <= len(LETTERS)]
    numbered = [it.pop(_POSITION, False) for it, _ in fields if "choices" in it]
    if not _letter_indices(path, chosen, all(numbered)):
        _letter_texts(chosen)
    return [(convert(it, QuestionRecord, origin), origin) for it, origin in fields]


def _rows(
    path: Path, names: Mapping[str, list[str]]
) -> Iterator[tuple[dict[str, Any], Origin, bool]]:
    if path.suffix.lower() not in (*tables.SUFFIXES, *tables.UNREADABLE):
        for record, origin in records.read_records(path):
            whole = {normalise_key(name): value for name, value in record.items()}
            yield from ((it, origin, False) for it in list(_unwrapped(record, names)) or [whole])
        return
    known = [names[it][0] for it in ("question", "answer", "context")]
    known += [name for group in (*names.values(), *COLUMNS) for name in group]
    cure = ", or map your own with --column question=NAME --column answer=NAME"
    for row in tables.read_table(path, tables.Columns(known, open=True, cure=cure)):
        yield dict(reversed(row.cells)), row.origin, row.decimal_commas


def _unwrapped(
    record: Mapping[str, Any], names: Mapping[str, list[str]]
) -> Iterator[dict[str, Any]]:
    """The questions at any depth, each with the context of what holds it, as in SQuAD."""
    row = {normalise_key(name): value for name, value in record.items()}
    if row.keys() & names["question"] and row.keys() & names["answer"]:
        yield row
        return
    shared = {name: row[name] for name in names["context"] if name in row}
    lists = (value for value in row.values() if isinstance(value, list))
    inner = [it for value in lists for it in value if isinstance(it, dict)]
    found = [shared | row for it in inner for row in _unwrapped(it, names)]
    # One with no answer is kept, so that it is reported and not lost.
    yield from found or [row] * bool(row.keys() & names["question"])


def _fields(
    row: Mapping[str, Any], names: Mapping[str, list[str]], decimal_commas: bool, origin: Origin
) -> dict[str, Any]:
    found = {
        field: next((row[name] for name in usual if row.get(name) not in (None, "")), None)
        for field, usual in names.items()
    }
    if isinstance(stem := found["question"], dict) and "stem" in stem:
        found["question"], found["choices"] = stem["stem"], stem.get("choices")
    if "instruction" in names["question"] and row.get("instruction") not in (None, "", stem):
        found["question"] = f"{row['instruction']}\n\n{found['question']}"
    if isinstance(found["context"], list):
        found["context"] = " ".join(map(str, _flat(found["context"])))
    choices = listed(found["choices"]) or in_columns(row, origin)
    answer = _written(as_list(found["answer"]))
    if not choices and isinstance(found["question"], str) and isinstance(answer, str):
        found["question"], choices = in_question(found["question"], answer)
    if isinstance(choices, dict):
        # The file's own labels, such as 1 to 4, are surer than any guess at positions.
        if answer in list(choices):
            answer = LETTERS[min(list(choices).index(answer), len(LETTERS) - 1)]
        choices = list(choices.values())
    if isinstance(choices, list):
        in_words = all(isinstance(it, str) for it in choices)
        found[_POSITION] = (in_words and bool(choices) and type(found["answer"]) is int) or None
        choices = unlabelled(list(map(_written, choices)))
    found["choices"] = choices or None
    if answer is not None and not (isinstance(choices, list) and answer in choices):
        is_text = found["answer_type"] == "text"
        answer = answer if is_text else _with_decimal_point(answer, decimal_commas, origin)
    found["answer"] = answer
    return {field: value for field, value in found.items() if value is not None}


def _flat(nested: Any) -> list[Any]:
    return [leaf for it in nested for leaf in _flat(it)] if isinstance(nested, list) else [nested]


def _written(answer: Any) -> Any:
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    if isinstance(answer, dict):
        named = {normalise_key(name): value for name, value in answer.items()}
        held = [named[it] for it in ("text", "value", "aliases") if it in named]
        answer = _flat(held) if held else answer
    if isinstance(answer, list):
        return ALIAS.join(dict.fromkeys(filter(None, (str(_written(it)) for it in answer))))
    if isinstance(answer, float):
        return f"{Decimal(f'{answer:.15g}'):f}"
    return str(answer) if isinstance(answer, int) else answer


def _with_decimal_point(answer: Any, decimal_commas: bool, origin: Origin) -> Any:
    if not (isinstance(answer, str) and (found := _DECIMAL_COMMA.match(answer))):
        return answer
    pointed = found[0].replace(".", "").replace(",", ".")
    if len(found[1]) == 3 and "." not in found[0] and not found[0].startswith("0"):
        if not decimal_commas:
            return answer
        raise origin.error(
            f"{answer!r} could have a decimal comma or a thousands mark. Write it as "
            f"{pointed} or {found[0].replace(',', '')}."
        )
    if not decimal_commas and _TWO_NUMBERS.fullmatch(answer):
        raise origin.error(
            f"{answer!r} could be one number or two. Write it as {pointed} or as "
            f"{answer.replace(',', ', ')!r}."
        )
    return pointed + answer[found.end() :]


def _letter_texts(entries: list[dict[str, Any]]) -> None:
    """Among blood groups, "A" is an option's words, if the file's other answers are words."""
    pairs = [(str(it["answer"]), list(map(str, it["choices"]))) for it in entries]
    letters = [letter_of_text(*pair) for pair in pairs]
    if all(letters) and any(text not in list(LETTERS[: len(it)]) for text, it in pairs):
        for entry, letter in zip(entries, letters, strict=True):
            entry["answer"] = letter


def _letter_indices(path: Path, entries: list[dict[str, Any]], numbered: bool) -> bool:
    """A file may give its answers as positions, which it counts from 0 or from 1."""
    answers = [(str(it["answer"]), list(map(str, it["choices"]))) for it in entries]
    if not (answers and all(text.isdecimal() and len(text) < 3 for text, _ in answers)):
        return False
    # Among options that are strings, the number 1 is a position even if one of them is "1".
    positions = numbered and all(int(text) <= len(choices) for text, choices in answers)
    if not positions and all(letter_of(text, choices) for text, choices in answers):
        return False
    from_zero = any(int(text) == 0 for text, _ in answers)
    if from_zero == any(int(text) >= len(choices) for text, choices in answers):
        raise InputError(
            f"{path}: it is unclear whether its answers count the choices from 0 or from 1. "
            "Give each answer as a letter."
        )
    for entry, (text, choices) in zip(entries, answers, strict=True):
        if (index := int(text) - (not from_zero)) < min(len(choices), len(LETTERS)):
            entry["answer"] = LETTERS[index]
    return True
