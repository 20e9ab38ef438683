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
from manyturn.files.workbooks import NumberText
from manyturn.graders.answers.closed import LETTERS, labelled, letter_of_text
from manyturn.graders.answers.key import AnswerType
from manyturn.graders.answers.selection import BETWEEN, letters_of, listed
from manyturn.graders.answers.words import ALIAS
from manyturn.graders.blocks import parse_python
from manyturn.suites.questions.cells import AnswerColumn, refuse_day_count, refuse_error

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
_POSITION = "position"
_POSITIONS = re.compile(r"\d\d?(?:[|,;] ?\d\d?)*|\[\d\d?(?:, ?\d\d?)*\]")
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


def read_entries(
    path: Path, columns: Mapping[str, str], declared: AnswerType | None = None
) -> list[tuple[QuestionRecord, Origin]]:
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
    fields = [(_fields(row, names, origin), origin) for row, origin, _ in rows]
    _settle_cells(fields, declared, semicolons=any(semicolons for _, _, semicolons in rows))
    _answers_to_letters(path, [entry for entry, _ in fields])
    return [(convert(_with_plain_text(entry), QuestionRecord, at), at) for entry, at in fields]


def _rows(
    path: Path, names: Mapping[str, list[str]]
) -> Iterator[tuple[dict[str, Any], Origin, bool]]:
    if not tables.is_table(path):
        for record, origin in records.read_records(path):
            rows = list(_unwrapped(record, names)) or [_with_normal_keys(record)]
            yield from ((found, origin, False) for found in rows)
        return
    known = [names[field][0] for field in ("question", "answer", "context")]
    known += [name for group in (*names.values(), *_CHOICE_COLUMNS) for name in group]
    cure = ", or map your own with --column question=NAME --column answer=NAME"
    for row in tables.read_table(path, tables.Columns(known, open=True, cure=cure, by_value=True)):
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
    row: Mapping[str, Any], names: Mapping[str, list[str]], origin: Origin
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
        letters = dict(zip(choices, LETTERS, strict=False))
        for labels in [[answer], *listed(answer)] if isinstance(answer, str) else []:
            if labels and all(label in letters for label in labels):
                answer = BETWEEN.join(letters[label] for label in labels)
                break
        choices = list(choices.values())
    if isinstance(choices, list):
        in_words = all(isinstance(choice, str) for choice in choices)
        whole = all(type(position) is int for position in _flat(found["answer"]))
        found[_POSITION] = (in_words and bool(choices) and whole) or None
        choices = _unlabelled(list(map(_as_text, choices)))
    found["choices"] = choices or None
    found["answer"] = answer
    return {field: value for field, value in found.items() if value is not None}


def _with_normal_keys(record: Mapping[str, Any]) -> dict[str, Any]:
    return {normalise_key(name): value for name, value in record.items()}


def _with_plain_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _with_plain_text(item) for name, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_plain_text, value))
    return str(value) if isinstance(value, NumberText) else value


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
        texts = (text if isinstance(text, str) else str(text) for text in map(_as_text, answer))
        aliases = list(dict.fromkeys(filter(None, texts)))
        return aliases[0] if len(aliases) == 1 else ALIAS.join(aliases)
    if isinstance(answer, float):
        return NumberText(f"{Decimal(f'{answer:.15g}'):f}")
    return str(answer) if isinstance(answer, int) else answer


def _settle_cells(
    entries: list[tuple[dict[str, Any], Origin]], declared: AnswerType | None, semicolons: bool
) -> None:
    """Refuses error cells, and rewrites the answers that depend on a spreadsheet's locale."""
    written = [(entry, origin) for entry, origin in entries if entry.get("answer_type") != "text"]
    keyed = [
        (entry, origin)
        for entry, origin in written
        if isinstance(entry.get("answer"), str)
        and not isinstance(entry["answer"], NumberText)
        and not (isinstance(entry.get("choices"), list) and entry["answer"] in entry["choices"])
    ]
    for field, rows in (("question", written), ("context", written), ("answer", keyed)):
        for entry, origin in rows:
            refuse_error(field, str(entry.get(field, "")), origin)
    for entry, origin in entries:
        if not declared and entry.keys().isdisjoint(("answer_type", "choices")):
            refuse_day_count(str(entry.get("question")), str(entry.get("answer")), origin)
    column = AnswerColumn(
        (entry["answer"] for entry, _ in keyed if "choices" not in entry), semicolons
    )
    for entry, origin in keyed:
        if not isinstance(choices := entry.get("choices"), list):
            # Where every answer is declared text, only a decimal comma is rewritten.
            if declared != "text" or "," in entry["answer"]:
                entry["answer"] = column.key_of(entry["answer"], origin)
        elif (pointed := entry["answer"].replace(",", ".")) in choices:
            entry["answer"] = pointed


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
    if not (answers and all(_POSITIONS.fullmatch(text) for text, _ in answers)):
        return []
    picks = [(list(map(int, re.findall(r"\d+", text))), choices) for text, choices in answers]
    # Among options that are strings, the number 1 is a position even if one of them is "1".
    positions = numbered and all(max(picked) <= len(choices) for picked, choices in picks)
    if not positions and all(letters_of(text, choices) for text, choices in answers):
        return []
    from_zero = any(0 in picked for picked, _ in picks)
    if from_zero == any(max(picked) >= len(choices) for picked, choices in picks):
        raise InputError(
            f"{path}: it is unclear whether its answers count the choices from 0 or from 1. "
            "Give each answer as a letter."
        )
    first = 0 if from_zero else 1
    return [
        BETWEEN.join(LETTERS[position - first] for position in picked)
        if max(picked) - first < len(choices)
        else None
        for picked, choices in picks
    ]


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
    if not 1 < count < len(lines) or texts == tail or not letters_of(answer, texts):
        return question, []
    return "\n".join(line for line in stem if not _HEADING.fullmatch(line.strip())), texts


def _unlabelled(texts: list[Any]) -> list[Any]:
    """The options without their own letters, which would otherwise be shown twice."""
    pairs = [pair for text in texts if isinstance(text, str) and (pair := labelled(text))]
    lettered = [letter for letter, _ in pairs] == list(LETTERS[: len(texts)])
    return [text for _, text in pairs] if lettered and len(pairs) == len(texts) else texts
