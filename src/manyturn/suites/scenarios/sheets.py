"""Scenarios from a table, in which a row is a turn."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from manyturn.core.errors import suggest
from manyturn.core.text import read_json
from manyturn.files.shapes import Origin, Place, Trail, Unquoted, normalise_key
from manyturn.files.tables import Columns, SheetRow, read_table
from manyturn.graders.checks.registry import CHECKS, ON_TOOL_CALLS
from manyturn.graders.checks.text import plain

_OF_SCENARIO = (
    "description task critical system single tools variables environment state fail".split()
)
_OF_TURN = ("user", "kind", "gold")
_OF_PERSONA = ("goal", "persona", "facts", "max_turns")
_COLUMNS = ("scenario", "turn", *_OF_SCENARIO, *_OF_TURN, *_OF_PERSONA, *CHECKS)

_STRUCTURED = ("tools", "variables", "state", "fail", "outcome", "json", "stance", *ON_TOOL_CALLS)
_SWITCHES = ("critical", "json", *(name for name, kind in CHECKS.items() if kind.shape is bool))
_YES, _NO = ("true", "yes", "y", "x", "1"), ("false", "no", "n", "0")
_SCOPES = {"every": "every_turn", "every_turn": "every_turn", "overall": "overall"}


def read_sheet(path: Path) -> Iterator[tuple[dict[str, Any], Place]]:
    """The record of each scenario. A row with no name continues the one above, as if merged."""
    groups: dict[str, list[SheetRow]] = {}
    name, sheet = "", None
    for row in read_table(path, Columns(_COLUMNS)):
        name = row.get("scenario") or (name if row.origin.path == sheet else "")
        sheet = row.origin.path
        if not name:
            raise row.origin.error("the row names no scenario. Fill in a column `scenario`.")
        groups.setdefault(plain(name), []).append(row)  # A spreadsheet may capitalise a cell.
    return (_ScenarioRows(rows).finished() for rows in groups.values())


class _ScenarioRows:
    """The record that a YAML file would hold, and the line of each of its parts."""

    def __init__(self, rows: list[SheetRow]) -> None:
        name, self._first = rows[0].get("scenario"), rows[0].origin
        self._record: dict[str, Any] = {"id": name, "turns": [], "every_turn": [], "overall": []}
        self._lines: dict[Trail, int] = {}
        for row in _in_order(rows):
            self._add(row)

    def finished(self) -> tuple[dict[str, Any], Place]:
        return self._record, Place(Origin(self._first.path, self._first.line, lines=self._lines))

    def _add(self, row: SheetRow) -> None:
        turn: dict[str, Any] = {}
        checks = []
        for column, text in row.cells:
            value = _value(column, text, row)
            if column in CHECKS:
                checks += [{column: value}] if value is not False else []
            elif column in _OF_SCENARIO:
                _put(self._record, column, value, row)
                self._note(row, column)
            elif column == "facts":
                turn.setdefault("simulate", {}).setdefault(column, []).extend(_lines(text))
            elif column in _OF_PERSONA:
                _put(turn.setdefault("simulate", {}), column, value, row)
            elif column in _OF_TURN:
                _put(turn, column, value, row)

        if scope := _SCOPES.get(normalise_key(row.get("turn"))):
            if turn:
                raise row.origin.error(f"a row for {scope!r} holds only checks. Clear the rest.")
            for check in checks:
                self._append(row, scope, check)
        elif turn or checks:
            self._append(row, "turns", turn | {"expect": checks})

    def _append(self, row: SheetRow, key: str, item: dict[str, Any]) -> None:
        self._note(row, key, len(self._record[key]))
        self._record[key].append(item)

    def _note(self, row: SheetRow, *trail: str | int) -> None:
        assert row.origin.line is not None
        self._lines.setdefault(trail, row.origin.line)


def _in_order(rows: list[SheetRow]) -> list[SheetRow]:
    """The rows ordered by `turn`, if that is filled in, so that sorting a sheet does no harm."""
    scoped = [row for row in rows if normalise_key(row.get("turn")) in _SCOPES]
    turns = [row for row in rows if normalise_key(row.get("turn")) not in _SCOPES]
    if not any(row.get("turn") for row in turns):
        return rows
    numbered: dict[int, SheetRow] = {}
    for row in turns:
        if not re.fullmatch(r"[0-9]{1,6}", text := row.get("turn").removesuffix(".0")):
            hint = suggest(text, ["a number", "every", "overall"])
            raise row.origin.error(f"`turn` cannot be {text!r}. {hint}")
        if numbered.setdefault(int(text), row) is not row:
            raise row.origin.error(f"the scenario has two turns {text}. Renumber one.")
    return [*(numbered[number] for number in sorted(numbered)), *scoped]


def _put(record: dict[str, Any], key: str, value: Any, row: SheetRow) -> None:
    if record.setdefault(key, value) != value:
        raise row.origin.error(f"{key!r} is given twice, and differs. Keep one.")


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _value(column: str, text: str, row: SheetRow) -> Any:
    if column in _SWITCHES and text.lower() in (*_YES, *_NO):
        return text.lower() in _YES
    if column in ("number", "latency") and row.decimal_commas:
        return _with_point(text, row)
    if column in _STRUCTURED and text.startswith(("{", "[")) and not text.startswith("{{"):
        try:
            return read_json(text, parse_float=Unquoted, parse_constant=str)
        except (ValueError, RecursionError):
            raise row.origin.error(f"{column!r} is not valid JSON. Quote its keys.") from None
    return text


def _with_point(number: str, row: SheetRow) -> str:
    """The number with a decimal point: 1.250,5 and 1 250,5 are both 1250.5."""
    if re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", number):
        raise row.origin.error(
            f"{number} could be thousands or decimals. Drop the separator, or add a zero."
        )
    if re.fullmatch(r"-?(\d+|[1-9]\d{0,2}([.\s]\d{3})+)(,\d+)?", number):
        return re.sub(r"[.\s]", "", number).replace(",", ".")
    return number
