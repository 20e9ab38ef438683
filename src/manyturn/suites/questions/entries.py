"""A file of questions as uniform records, whatever its format and its field names."""

import ast
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import chain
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
_CHOICE_COLUMNS = [
    [normalise_key(f"{prefix}{mark}") for mark in marks[:10]]
    for prefix in ("", "option_", "choice_")
    for marks in (LETTERS, "123456789")
    if prefix or marks is LETTERS
]
_HEADING = re.compile(r"(?:options|(?:answer )?choices):", re.IGNORECASE)

_Text = Annotated[str, Meta(max_length=LONGEST_TEXT)]
_Answers = list[tuple[str, list[str]]]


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
    _answers_to_letters(path, [entry for entry, _ in fields])
    return [(convert(entry, QuestionRecord, origin), origin) for entry, origin in fields]


def _rows(
    path: Path, names: Mapping[str, list[str]]
) -> Iterator[tuple[dict[str, Any], Origin, bool]]:
    if path.suffix.lower() not in (*tables.SUFFIXES, *tables.UNREADABLE):
        for record, origin in records.read_records(path):
            rows = list(_unwrapped(record, names)) or [_with_normal_keys(record)]
            yield from ((found, origin, False) for found in rows)
        return
    known = [names[field][0] for field in ("question", "answer", "context")]
    known += [name for group in (*names.values(), *_CHOICE_COLUMNS) for name in group]
    cure = ", or map your own with --column question=NAME --column answer=NAME"
    for row in tables.read_table(path, tables.Columns(known, open=True, cure=cure)):
        yield dict(reversed(row.cells)), row.origin, row.decimal_commas


def _unwrapped(
    record: Mapping[str, Any], names: Mapping[str, list[str]]
) -> Iterator[dict[str, Any]]:
    """The questions at any depth, each with the context of its enclosing records, as in SQuAD."""
    row = _with_normal_keys(record)
    if row.keys() & names["question"] and row.keys() & names["answer"]:
        yield row
        return
    shared = {name: row[name] for name in names["context"] if name in row}
    lists = (value for value in row.values() if isinstance(value, list))
    inner = [child for value in lists for child in value if isinstance(child, dict)]
    found = [shared | row for child in inner for row in _unwrapped(child, names)]
    # A question with no answer is kept, so that it is reported and not lost.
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
    choices = _choices_in_field(found["choices"]) or _choices_in_columns(row, origin)
    answer = _as_text(_as_list(found["answer"]))
    if not choices and isinstance(found["question"], str) and isinstance(answer, str):
        found["question"], choices = _choices_in_question(found["question"], answer)
    if isinstance(choices, dict):
        # The file's own labels, such as 1 to 4, are surer than any guess at positions.
        if answer in list(choices):
            answer = LETTERS[min(list(choices).index(answer), len(LETTERS) - 1)]
        choices = list(choices.values())
    if isinstance(choices, list):
        in_words = all(isinstance(choice, str) for choice in choices)
        found[_POSITION] = (in_words and bool(choices) and type(found["answer"]) is int) or None
        choices = _unlabelled(list(map(_as_text, choices)))
    found["choices"] = choices or None
    if answer is not None and not (isinstance(choices, list) and answer in choices):
        is_text = found["answer_type"] == "text"
        answer = answer if is_text else _with_decimal_point(answer, decimal_commas, origin)
    found["answer"] = answer
    return {field: value for field, value in found.items() if value is not None}


def _with_normal_keys(record: Mapping[str, Any]) -> dict[str, Any]:
    return {normalise_key(name): value for name, value in record.items()}


def _flat(nested: Any) -> list[Any]:
    return list(chain.from_iterable(map(_flat, nested))) if isinstance(nested, list) else [nested]


def _as_text(answer: Any) -> Any:
    if isinstance(answer, bool):
        return "yes" if answer else "no"
    if isinstance(answer, dict):
        named = _with_normal_keys(answer)
        held = [named[name] for name in ("text", "value", "aliases") if name in named]
        answer = _flat(held) if held else answer
    if isinstance(answer, list):
        return ALIAS.join(dict.fromkeys(filter(None, map(str, map(_as_text, answer)))))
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


def _answers_to_letters(path: Path, entries: list[dict[str, Any]]) -> None:
    """Turns multiple-choice answers into letters, if the file gives positions or option texts."""
    numbered = [entry.pop(_POSITION, False) for entry in entries if "choices" in entry]
    entries = [entry for entry in entries if isinstance(entry.get("choices"), list)]
    entries = [row for row in entries if "answer" in row and len(row["choices"]) <= len(LETTERS)]
    answers = [(str(entry["answer"]), list(map(str, entry["choices"]))) for entry in entries]
    letters = _letters_of_positions(path, answers, all(numbered)) or _letters_of_texts(answers)
    for entry, letter in zip(entries, letters, strict=False):
        entry["answer"] = letter or entry["answer"]


def _letters_of_texts(answers: _Answers) -> list[str | None]:
    """Each answer's letter, if all are option texts. Among blood groups, even "A" is a text."""
    letters = [letter_of_text(*pair) for pair in answers]
    in_words = any(text not in list(LETTERS[: len(choices)]) for text, choices in answers)
    return letters if all(letters) and in_words else []


def _letters_of_positions(path: Path, answers: _Answers, numbered: bool) -> list[str | None]:
    """Each answer's letter, if all are positions. A file may count from 0 or from 1."""
    if not (answers and all(text.isdecimal() and len(text) < 3 for text, _ in answers)):
        return []
    # Among options that are strings, the number 1 is a position even if one of them is "1".
    positions = numbered and all(int(text) <= len(choices) for text, choices in answers)
    if not positions and all(letter_of(text, choices) for text, choices in answers):
        return []
    from_zero = any(int(text) == 0 for text, _ in answers)
    if from_zero == any(int(text) >= len(choices) for text, choices in answers):
        raise InputError(
            f"{path}: it is unclear whether its answers count the choices from 0 or from 1. "
            "Give each answer as a letter."
        )
    indices = ((int(text) - (not from_zero), choices) for text, choices in answers)
    return [LETTERS[index] if index < len(choices) else None for index, choices in indices]


def _choices_in_field(value: Any) -> Any:
    """The options as a list, or by label if the file gives labels. Other shapes are unchanged."""
    value = _as_list(value)
    if isinstance(value, str):
        return [text.strip() for text in re.split(r"[|\n]", value) if text.strip()]
    if isinstance(value, list) and value and all(isinstance(option, dict) for option in value):
        value = {name: [option.get(name) for option in value] for name in ("text", "label")}
    if not (isinstance(value, dict) and "text" in value):
        return value
    texts, labels = value["text"], value.get("label")
    if isinstance(texts, list) and isinstance(labels, list):
        by_label = dict(zip(map(str, labels), texts, strict=False))
        return by_label if len(by_label) == len(texts) else texts
    return texts


def _as_list(cell: Any) -> Any:
    """The list of strings that pandas wrote into a cell. Any other cell is unchanged."""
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


def _choices_in_columns(row: Mapping[str, Any], origin: Origin) -> list[Any]:
    for group in _CHOICE_COLUMNS:
        filled = [name for name in group if row.get(name) not in (None, "")]
        if len(filled) < 2:
            continue
        # Skipping a blank would move every later option to another letter.
        if blank := [name for name in group[: len(filled)] if name not in filled]:
            raise origin.error(
                f"the option {blank[0]!r} is blank, and a later one is not. Fill it in."
            )
        return [row[name] for name in filled]
    return []


def _choices_in_question(question: str, answer: str) -> tuple[str, list[str]]:
    """The question and its options: the lettered lines at its end, if the answer is among them."""
    lines = question.rstrip().split("\n")
    last = labelled(lines[-1])
    count = LETTERS.index(last[0]) + 1 if last else 0
    stem, tail = lines[: len(lines) - count], lines[len(lines) - count :]
    texts = _unlabelled(tail)
    if not 1 < count < len(lines) or texts == tail or not letter_of(answer, texts):
        return question, []
    return "\n".join(line for line in stem if not _HEADING.fullmatch(line.strip())), texts


def _unlabelled(texts: list[Any]) -> list[Any]:
    """The options without their own letters, which would otherwise be shown twice."""
    pairs = [pair for text in texts if isinstance(text, str) and (pair := labelled(text))]
    lettered = [letter for letter, _ in pairs] == list(LETTERS[: len(texts)])
    return [text for _, text in pairs] if lettered and len(pairs) == len(texts) else texts
