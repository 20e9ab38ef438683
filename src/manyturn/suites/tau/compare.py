"""The two ways to compare a database with the goal, and to find a fact in what the agent said."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import UNSET

from manyturn.environments.state import Change, State, changes_between
from manyturn.suites.tau.airline import NEW_CERTIFICATES, NEW_RESERVATIONS
from manyturn.suites.tau.domain import Record, net_payments, without

_NEW = "new"
_UNORDERED = ("passengers", "items")
# Not part of a code, a date, a time or a longer number.
_NUMBER = re.compile(r"(?<![\w.])(?<!\d[-:/])(?!0\d)\d+(?:\.\d+)?(?!\w|[-:/.]\d)")
_LIST_NUMBER = re.compile(r"^[ \t*#]*\d{1,2}[.)](?=[ *]+\w)", re.MULTILINE)


def exact_differences(goal: State, real: State) -> list[Change]:
    """The paper's comparison, in which only the order of keys is free, and null is absent."""
    blank = (None, UNSET)
    found = changes_between(goal, real)
    return [each for each in found if not (each.before in blank and each.after in blank)]


def strict_differences(goal: State, real: State) -> list[Change]:
    """The differences that remain once equivalent writes are written in one way."""
    places = [change.path[:2] for change in changes_between(goal, real)]
    return exact_differences(*(_standard_form(state, places) for state in (goal, real)))


def _standard_form(state: State, places: Iterable[tuple[Any, ...]]) -> State:
    """The records at these places, with new reservations numbered by their contents."""
    form: State = {table: {} for table in state}
    for table, key in places:
        if key in state[table] and key not in NEW_RESERVATIONS:
            form[table][key] = _standard(state[table][key])
    if reservations := state.get("reservations"):
        made = (reservations[key] for key in NEW_RESERVATIONS if key in reservations)
        form["reservations"] |= _numbered(made, "reservation_id")
    return form


def _numbered(records: Iterable[Record], id_field: str) -> dict[str, Record]:
    ordered = sorted((_standard(without(each, id_field)) for each in records), key=_as_text)
    return {f"{_NEW} {number}": record for number, record in enumerate(ordered, 1)}


def _standard(value: Any, field: str = "") -> Any:
    if field == "payment_history":
        return net_payments([_without_new_id(entry) for entry in value])
    if field == "payment_methods":
        made = (value[key] for key in NEW_CERTIFICATES if key in value)
        kept = {key: _standard(value[key]) for key in value if key not in NEW_CERTIFICATES}
        return kept | _numbered(made, "id")
    if isinstance(value, dict):
        return {name: _standard(inner, name) for name, inner in value.items()}
    if isinstance(value, list):
        items = [_NEW if item in NEW_RESERVATIONS else _standard(item) for item in value]
        return sorted(items, key=_as_text) if field in _UNORDERED else items
    return round(float(value), 2) if type(value) is float else value


def _without_new_id(entry: Record) -> Record:
    is_new = entry.get("payment_id") in NEW_CERTIFICATES
    return entry | {"payment_id": f"{_NEW} certificate"} if is_new else entry


def _as_text(value: Any) -> bytes:
    return msgspec.json.encode(value, order="sorted")


def occurs_in(fact: str, message: str) -> bool:
    """The paper's rule, by which 10 is in 2100."""
    return fact.lower() in message.lower().replace(",", "")


def is_stated_in(fact: str, message: str) -> bool:
    """The strict rule: a number by its value, and other text as whole words."""
    fact, message = _plain(fact), _plain(_LIST_NUMBER.sub("", message))
    if _NUMBER.fullmatch(fact):
        return Decimal(fact) in map(Decimal, _NUMBER.findall(message))
    return bool(re.search(rf"(?<!\w)(?<!\d\.){re.escape(fact)}s?(?!\w)", message))


def _plain(text: str) -> str:
    """The text in lower case, without commas, Markdown's stars or runs of spaces."""
    joined = re.sub(r"(?<=\d),(?=\d{3}(?!\d))|\*", "", text.lower())
    return " ".join(joined.replace(",", " ").split())
