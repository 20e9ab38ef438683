"""The forms in which a file may hold the options of a question."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from manyturn.files.origin import Origin
from manyturn.files.shapes import normalise_key
from manyturn.graders.answers.closed import LETTERS, labelled, letter_of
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
